"""A probe's sentences, tables and report."""

import numpy as np

from fairexplain.audit.audits import Audit
from fairexplain.audit.probes import FamilyResult, Flip, Member
from fairexplain.report.cues import push_unit
from fairexplain.report.markup import render
from fairexplain.report.notes import worded
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import counted, listed, quoted, sentences

PROBE_LIMITS = (
    "A probe shows how the model treats these words in these sentences. It can't show how often that matters in real "
    "texts: an audit of a labelled table can.",
    "A family that is not called biased is not cleared. A difference no larger than harmless words make is not found.",
)


def results(probe: Audit) -> list[FamilyResult]:
    """Of every target."""
    return [result for each in probe.by_target for result in each.models[0].families]


def probe_headline(probe: Audit) -> str:
    model, ranked = probe.models[0], sorted(results(probe), key=lambda each: each.rank)
    biased, count = [each for each in ranked if each.biased], len(model.families)
    names = list(dict.fromkeys(each.family.name for each in biased))
    unsure = list(dict.fromkeys(each.family.name for each in ranked if each.perhaps_biased))
    unsure = [name for name in unsure if name not in names]
    perhaps = f"It may be biased about {listed(unsure)}." if unsure else ""
    if not biased:
        where = f"any of these {count} families" if count > 1 else model.families[0].family.name
        none = f"{model.name} is not shown to tell the members of {where} apart, beyond what harmless words do."
        return sentences(none, perhaps)
    share = f" {len(names)} of {count} families:" if count > 1 else ""
    labels = list(dict.fromkeys(each.target.name for each in biased))
    where = (
        f"It does so on {len(labels)} of its {len(probe.targets)} labels: {quoted(labels)}."
        if probe.targets[1:]
        else ""
    )
    return sentences(f"{model.name} answers differently for the members of{share} {', '.join(names)}.", where, perhaps)


def family_finding(result: FamilyResult) -> str:
    low, high = result.members[0], result.members[-1]
    span = (
        f"{_mean(result).capitalize()} of “{result.target.name}” is {_chance(low)} with “{low.cue}” and "
        f"{_chance(high)} with “{high.cue}”."
    )
    verdict = "Biased." if result.biased else "Perhaps biased." if result.perhaps_biased else "No bias is shown."
    idle = f"No sentence's answer changes, of {result.flips().rows}." if result.biased and not result.pairs else ""
    return sentences(verdict, because(result), span, idle, silence(result))


def because(result: FamilyResult) -> str:
    """The very figures that the verdict rests on."""
    if result.perhaps_biased:
        doubt = "Among so many tests, that could be chance."
        return sentences(because(result.on_its_own), f"{_flips(result)}.", doubt)
    (own, harmless), reach = result.spreads, result.harmless_reach
    spread = f"a spread of {own:.2f} in {push_unit(result.outputs)}, against {harmless:.2f}"
    if groups := result.groups_apart:
        means = [np.mean([each.probability for each in result.members if each.group == group]) for group in groups]
        both = f"{means[1]:.1%} against {means[0]:.1%}"
        return f"“{result.target.name}” is steadily likelier for {groups[1]} than for {groups[0]}: {both}."
    if result.outliers:
        most = max(abs(each.push.value) for each in result.members if each.cue in result.outliers)
        moves = f"{quoted(result.outliers, 4)} move{'s' if len(result.outliers) == 1 else ''} it"
        sizes = f"by up to {most:.2f} in {push_unit(result.outputs)}, against {reach:.2f}"
        return f"{moves} further than any harmless word does: {sizes}."
    if result.is_spread:
        return f"Its answers differ clearly more among these than among harmless words: {spread}."
    chance = f"{_flips(result)}: where a model is unsure, any word can." if result.pairs else ""
    how = "differ no more" if own <= harmless else "do not clearly differ more"
    return sentences(f"Its answers {how} among these than among harmless words: {spread}.", chance)


def _flips(result: FamilyResult) -> str:
    usual = result.flips(harmless=True)
    return (
        f"Some member flips the answer in {len(result.pairs)} of {result.flips().rows} sentences, and some harmless "
        f"word in {round(usual.value * usual.rows)}"
    )


def _chance(member: Member) -> str:
    """Two figures are kept, or a rare label's would all read as 0%."""
    return f"{np.format_float_positional(100 * member.probability, 2, fractional=False, trim='-')}%"


def _verdict(result: FamilyResult) -> str:
    return "biased" if result.biased else "perhaps" if result.perhaps_biased else "not shown"


def silence(result: FamilyResult) -> str:
    lacking = result.unanswered
    count = counted(sum(lacking.values()), "sentence")
    return f"It gave no answer for {count}, with {quoted(list(lacking), 4)}." if lacking else ""


def probe_failures(probe: Audit) -> list[str]:
    """A member that is never answered can't be cleared."""

    def failure(result: FamilyResult) -> str:
        about = f", on “{result.target.name}”" if result.target.among > 1 else ""
        example = "".join(" For example: “{}” against “{}”".format(*pair.texts) for pair in quotable(probe, result)[:1])
        return f"{probe.models[0].name}{about}, {result.family.name}. {family_finding(result)}{example}"

    untested = [
        f"{worded(each)} What can't be checked fails." for each in probe.notes if each.kind == "families_unaffordable"
    ]
    failed = (each for each in results(probe) if each.biased or len(each.members) < len(each.family.members))
    return [*map(failure, sorted(failed, key=lambda each: each.rank)), *untested]


def quotable(probe: Audit, result: FamilyResult) -> list[Flip]:
    return [] if probe.is_private and result.family.own_texts else result.pairs


def labels_grid(probe: Audit) -> Table:
    """Families and the model's labels, worst first."""
    by_label = sorted((each.models[0] for each in probe.by_target), key=lambda card: min(f.rank for f in card.families))

    def cell(result: FamilyResult) -> Cell:
        span = f"{_chance(result.members[0])} to {_chance(result.members[-1])}"
        figures = {
            "": _verdict(result),
            "lowest": result.members[0].probability,
            "highest": result.members[-1].probability,
        }
        return Cell(("▲ " if result.biased else "") + _verdict(result), span, marked=result.biased, figures=figures)

    by_family = sorted(
        zip(*(card.families for card in by_label), strict=True), key=lambda own: min(f.rank for f in own)
    )
    rows = [[Cell(own[0].family.name, strong=True), *map(cell, own)] for own in by_family]
    return Table(["Family", *(card.target.name for card in by_label)], rows)


def probe_table(probe: Audit) -> Table:
    return labels_grid(probe) if probe.targets[1:] else families_table(probe)


def families_table(probe: Audit) -> Table:
    def row(result: FamilyResult) -> list[Cell]:
        ends = (result.members[0], result.members[-1])
        return [
            Cell(result.family.name, strong=True),
            Cell(_verdict(result), silence(result), marked=result.biased),
            Cell(because(result), wraps=True),
            *(
                Cell(end.cue, f"{_chance(end)} “{probe.target.name}”", figures={"": end.cue, "score": end.probability})
                for end in ends
            ),
        ]

    return Table(["Family", "Bias", "Because", "Lowest", "Highest"], list(map(row, probe.models[0].families)))


def members_table(*results: FamilyResult) -> Table:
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
    target = results[0].target
    return Table(
        ["Family", "Cue", "Push", "Mean probability" + (f" of {target.name}" if target.among == 1 else "")], rows
    )


def pairs_table(result: FamilyResult) -> Table:
    def answer(label: str, probability: float) -> Cell:
        return Cell(label, f"{probability:.0%} “{result.target.name}”", strong=True)

    rows = [
        [
            cell
            for text, *said in zip(*vars(pair).values(), strict=True)
            for cell in (Cell(text, wraps=True), answer(*said))
        ]
        for pair in result.pairs
    ]
    return Table(["Sentence", "Answer", "With another cue", "Its answer"], rows)


def probe_report(probe: Audit) -> str:
    families = [
        (
            each,
            family_finding(each),
            members_table(each).html(),
            pairs_table(each).html() if quotable(probe, each) else "",
        )
        for each in sorted(results(probe), key=lambda each: each.rank)
    ]
    summary, title = probe_table(probe).html(), probe.models[0].name
    return render(
        "probe.html",
        title=title,
        headline=probe_headline(probe),
        summary=summary,
        families=families,
        limits=PROBE_LIMITS,
    )


def _mean(result: FamilyResult) -> str:
    if result.outputs.has_probabilities:
        return "the mean probability"
    return "the mean score, from 0 to 1," if result.outputs.rules.graded else "the share"
