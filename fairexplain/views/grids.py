"""Every target at once: a grid of targets and groups, worst first."""

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.harms import ERRORS, Harm
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views import findings, harm_words
from fairexplain.views.table import Cell, Table
from fairexplain.wording import counted, points, quoted

NOTE = (
    "Each cell gives a group's false alarms, and below them its misses. A marked cell is clearly worse than the "
    "best-off group's, even allowing for so many comparisons."
)
_MOST_GROUPS = 12


def worst_first(audit: Audit, model: str) -> list[Audit]:
    def rank(each: Audit) -> tuple[object, ...]:
        card = each.model(model)
        worst = min((harm.rank for harm in _harms(card)), default=(True, True, 0))
        return worst[0], not card.reliance.found, *worst[1:]

    return sorted(audit.by_target, key=rank)


def headline(audit: Audit, model: str) -> str:
    cards = [each.model(model) for each in worst_first(audit, model)]
    wronging = [card.target.name for card in cards if any(harm.clear for harm in _harms(card))]
    among = f"of its {counted(len(cards), 'target')}"
    if not wronging:
        return f"{model} is not shown to wrong a group more often on any {among}."
    return f"{model} wrongs a group more often on {len(wronging)} {among}: {quoted(wronging, 6)}."


def grid(audit: Audit, model: str) -> Table:
    audits = worst_first(audit, model)
    harms = [[harm for own in each.model(model).harms.values() for harm in own] for each in audits]
    ranked = sorted((harm for own in harms for harm in own), key=lambda harm: harm.rank)
    groups = list(dict.fromkeys(harm.group for harm in ranked))[:_MOST_GROUPS]

    def cell(own: list[Harm], group: str) -> Cell:
        by_error = {harm.error: harm for harm in own if harm.group == group}
        said = [
            f"{'▲ ' * harm.clear}{harm_words.percent(harm.rates[0])} {harm_words.NAMES[error]}"
            if (harm := by_error.get(error))
            else f"no rows for {harm_words.NAMES[error]}"
            for error in ERRORS
        ]
        return Cell(said[0], said[1], marked=any(harm.clear for harm in by_error.values()))

    def verdict(each: Audit) -> Cell:
        card = each.model(model)
        leaning = f"leans on {counted(len(card.reliance.relied_on), 'cue')}" * bool(card.reliance.relied_on)
        return Cell(findings.verdict(each, card).title, leaning, wraps=True)

    rows = [
        [Cell(each.target.name, strong=True), *(cell(own, group) for group in groups), verdict(each)]
        for each, own in zip(audits, harms, strict=True)
    ]
    return Table(["Target", *groups, "Verdict"], rows)


def other_targets(audit: Audit, before: str, after: str) -> Table:
    """What making one model from another did to every target, including those that it was not aimed at."""

    def row(each: Audit) -> list[Cell]:
        old, new = each.model(before), each.model(after)
        flagged = [each.target.flagged(card.predictions) for card in (old, new)]
        accuracy = f"{old.accuracy.value:.1%} → {new.accuracy.value:.1%}"
        return [
            Cell(each.target.name, strong=True),
            Cell(f"{(flagged[0] != flagged[1]).sum():,} of {len(flagged[0]):,}"),
            Cell(f"{flagged[0].mean():.1%} → {flagged[1].mean():.1%}"),
            Cell(accuracy, points(new.accuracy.value - old.accuracy.value, "+z.1f")),
        ]

    return Table(["Target", "Answers that changed", "Texts given it", "Accuracy"], list(map(row, audit.by_target)))


def _harms(model: Scorecard) -> list[Harm]:
    return [] if model.collapsed else [harm for harms in model.harms.values() for harm in harms]
