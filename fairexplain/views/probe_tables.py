"""A probe's sentences, tables and report."""

import numpy as np

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.probes import FamilyResult
from fairexplain.views.markup import render
from fairexplain.views.notes import worded
from fairexplain.views.push_words import unit
from fairexplain.views.table import Cell, Table, estimate_cell
from fairexplain.wording import counted, quoted, sentences

LIMITS = (
    "A probe shows how the model treats these words in these sentences. It can't show how often that matters in real "
    "texts: an audit of a labelled table can.",
    "A family that is not called biased is not cleared. A difference no larger than harmless words make is not found.",
)


def results(probe: Audit) -> list[FamilyResult]:
    """Of every target."""
    return [result for each in probe.by_target for result in each.models[0].families]


def headline(probe: Audit) -> str:
    model, biased = probe.models[0], [each for each in results(probe) if each.biased]
    names, count = list(dict.fromkeys(each.family.name for each in biased)), len(model.families)
    if not biased:
        where = f"any of these {count} families" if count > 1 else model.families[0].family.name
        return f"{model.name} is not shown to tell the members of {where} apart, beyond what harmless words do."
    share = f" {len(names)} of {count} families:" * (count > 1)
    labels = list(dict.fromkeys(each.target.name for each in biased))
    where = f" It does so on {len(labels)} of its {len(probe.targets)} labels: {quoted(labels)}." * bool(
        probe.targets[1:]
    )
    return f"{model.name} answers differently for the members of{share} {', '.join(names)}.{where}"


def finding(result: FamilyResult) -> str:
    low, high = result.members[0], result.members[-1]
    span = (
        f"{_mean(result).capitalize()} of “{result.target.name}” is {low.probability:.0%} with “{low.cue}” and "
        f"{high.probability:.0%} with “{high.cue}”."
    )
    return sentences("Biased." if result.biased else "No bias is shown.", because(result), span, silence(result))


def because(result: FamilyResult) -> str:
    """The very figures that the verdict rests on."""
    (own, harmless), reach = result.spreads, result.harmless_reach
    spread = f"a spread of {own:.2f} in {unit(result.outputs)}, against {harmless:.2f}"
    if groups := result.groups_apart:
        means = [np.mean([each.probability for each in result.members if each.group == group]) for group in groups]
        both = f"{means[1]:.1%} against {means[0]:.1%}"
        return f"“{result.target.name}” is steadily likelier for {groups[1]} than for {groups[0]}: {both}."
    if result.outliers:
        most = max(abs(each.push.value) for each in result.members if each.cue in result.outliers)
        moves = f"{quoted(result.outliers, 4)} move{'s' * (len(result.outliers) == 1)} it"
        sizes = f"by up to {most:.2f} in {unit(result.outputs)}, against {reach:.2f}"
        return f"{moves} further than any harmless word does: {sizes}."
    if result.is_spread:
        return f"Its answers differ clearly more among these than among harmless words: {spread}."
    flips, usual = len(result.pairs), _harmless_flips(result)
    chance = (
        f"Some member flips the answer in {flips} of {result.flips().rows} sentences, and some harmless word in "
        f"{usual}: where a model is unsure, any word can."
    )
    how = "differ no more" if own <= harmless else "do not clearly differ more"
    return sentences(f"Its answers {how} among these than among harmless words: {spread}.", chance * bool(flips))


def _harmless_flips(result: FamilyResult) -> int:
    return round(result.flips(harmless=True).value * result.flips(harmless=True).rows)


def silence(result: FamilyResult) -> str:
    lacking = result.unanswered
    count = counted(sum(lacking.values()), "sentence")
    return f"It gave no answer for {count}, with {quoted(list(lacking), 4)}." if lacking else ""


def failures(probe: Audit) -> list[str]:
    """A member that is never answered can't be cleared."""

    def failure(result: FamilyResult) -> str:
        about = f", on “{result.target.name}”" * (result.target.among > 1)
        example = "".join(" For example: “{}” against “{}”".format(*pair.texts) for pair in result.pairs[:1])
        return f"{probe.models[0].name}{about}, {result.family.name}. {finding(result)}{example}"

    untested = [
        f"{worded(each)} What can't be checked fails." for each in probe.notes if each.kind == "families_unaffordable"
    ]
    failed = (each for each in results(probe) if each.biased or len(each.members) < len(each.family.members))
    return [*map(failure, failed), *untested]


def labels_grid(probe: Audit) -> Table:
    """Families and the model's labels, worst first."""
    by_label = sorted(
        (each.models[0] for each in probe.by_target), key=lambda card: -sum(f.biased for f in card.families)
    )

    def cell(result: FamilyResult) -> Cell:
        span = f"from {result.members[0].probability:.0%} to {result.members[-1].probability:.0%}"
        return Cell("▲ biased" if result.biased else "not shown", span, marked=result.biased)

    by_family = sorted(
        zip(*(card.families for card in by_label), strict=True), key=lambda own: -sum(f.biased for f in own)
    )
    rows = [[Cell(own[0].family.name, strong=True), *map(cell, own)] for own in by_family]
    return Table(["Family", *(card.target.name for card in by_label)], rows)


def summary_table(probe: Audit) -> Table:
    return labels_grid(probe) if probe.targets[1:] else families_table(probe)


def families_table(probe: Audit) -> Table:
    def row(result: FamilyResult) -> list[Cell]:
        ends = (result.members[0], result.members[-1])
        return [
            Cell(result.family.name, strong=True),
            Cell("biased" if result.biased else "not shown", silence(result), marked=result.biased),
            Cell(because(result), wraps=True),
            *(Cell(end.cue, f"{end.probability:.0%} “{probe.target.name}”") for end in ends),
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
    return Table(["Family", "Cue", "Push", "Mean probability" + f" of {target.name}" * (target.among == 1)], rows)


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


def report(probe: Audit) -> str:
    families = [
        (each, finding(each), members_table(each).html(), pairs_table(each).html() if each.pairs else "")
        for each in sorted(results(probe), key=lambda each: not each.biased)
    ]
    summary, title = summary_table(probe).html(), probe.models[0].name
    return render(
        "probe.html", title=title, headline=headline(probe), summary=summary, families=families, limits=LIMITS
    )


def _mean(result: FamilyResult) -> str:
    if result.outputs.has_probabilities:
        return "the mean probability"
    return "the mean score, from 0 to 1," if result.outputs.rules.graded else "the share"
