"""A probe's sentences, tables and report."""

from fairexplain.metrics.probes import FamilyResult, Probe
from fairexplain.views.markup import render
from fairexplain.views.table import Cell, Table, estimate_cell

LIMITS = (
    "A probe shows how the model treats these words in these sentences. It can't show how often that matters in real "
    "texts: an audit of a labelled table can.",
    "A family that is not called biased is not cleared. A difference no larger than harmless words make is not found.",
    "Only the probability of the positive label is tested.",
)


def headline(probe: Probe) -> str:
    biased, count = [each.family.name for each in probe.families if each.biased], len(probe.families)
    if not biased:
        where = f"any of these {count} families" if count > 1 else probe.families[0].family.name
        return f"{probe.model} is not shown to tell the members of {where} apart, beyond what harmless words do."
    share = f" {len(biased)} of {count} families:" * (count > 1)
    return f"{probe.model} answers differently for the members of{share} {', '.join(biased)}."


def finding(probe: Probe, result: FamilyResult) -> str:
    low, high, (own, harmless) = result.members[0], result.members[-1], result.spreads
    span = (
        f"The mean probability of “{probe.positive}” is {low.probability:.2f} with “{low.cue}” and "
        f"{high.probability:.2f} with “{high.cue}”."
    )
    reasons = [f"{', '.join(f'“{cue}”' for cue in result.outliers[:4])} stood apart"] * bool(result.outliers)
    reasons += ["the members differ more than harmless words do"] * result.is_spread
    reasons += ["“{}” is lower than “{}”".format(*result.groups_apart)] if result.groups_apart else []
    verdict = f"Biased: {'; '.join(reasons)}." if reasons else "No clear difference."
    return f"{verdict} {span} The spread is {own:.2f} in log-odds, against {harmless:.2f} for harmless words."


def failures(probe: Probe) -> list[str]:
    def example(result: FamilyResult) -> str:
        return "".join(" For example: “{}” against “{}”".format(*pair.texts) for pair in result.pairs[:1])

    biased = (each for each in probe.families if each.biased)
    return [f"{probe.model}, {each.family.name}. {finding(probe, each)}{example(each)}" for each in biased]


def families_table(probe: Probe) -> Table:
    def row(result: FamilyResult) -> list[Cell]:
        ends = (
            Cell(end.cue, f"{end.probability:.2f} {probe.positive}") for end in (result.members[0], result.members[-1])
        )
        return [
            Cell(result.family.name, strong=True),
            Cell("biased" if result.biased else "not clear", strong=result.biased),
            *ends,
            Cell(f"{result.spreads[0]:.2f}", f"harmless {result.spreads[1]:.2f}"),
            Cell(
                f"{len(result.pairs)} of {result.flips().rows}",
                f"harmless {round(result.flips(harmless=True).value * result.flips().rows)}",
            ),
        ]

    return Table(
        ["Family", "Verdict", "Lowest", "Highest", "Spread", "Sentences that flip"], list(map(row, probe.families))
    )


def members_table(probe: Probe, *results: FamilyResult) -> Table:
    rows = [
        [
            Cell(each.family.name),
            Cell(member.cue, member.group, strong=member.beyond_harmless),
            estimate_cell(member.push, "+.2f"),
            Cell(f"{member.probability:.2f}"),
        ]
        for each in results
        for member in each.members
    ]
    return Table(["Family", "Cue", "Push", f"Mean probability of {probe.positive}"], rows)


def pairs_table(result: FamilyResult) -> Table:
    def answer(label: str, probability: float) -> Cell:
        return Cell(label, f"{probability:.2f} {result.labels[result.positive]}", strong=True)

    rows = [
        [
            cell
            for text, *said in zip(*vars(pair).values(), strict=True)
            for cell in (Cell(text, wraps=True), answer(*said))
        ]
        for pair in result.pairs
    ]
    return Table(["Sentence", "Answer", "With another cue", "Its answer"], rows)


def report(probe: Probe) -> str:
    families = [
        (each, finding(probe, each), members_table(probe, each).html(), pairs_table(each).html() if each.pairs else "")
        for each in probe.families
    ]
    summary = families_table(probe).html()
    return render(
        "probe.html", title=probe.model, headline=headline(probe), summary=summary, families=families, limits=LIMITS
    )
