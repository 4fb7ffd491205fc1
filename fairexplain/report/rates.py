"""Who is wronged: each group's rates, and the labels' own balance."""

from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERRORS, Error, GroupRow, Harm, labels_gap
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS, Target, targets_of
from fairexplain.data.groups import every_group, holding
from fairexplain.data.labelled import LabelledTable
from fairexplain.report.notes import doubts
from fairexplain.report.table import Cell, Table, estimate_cell, group_cell
from fairexplain.report.unlabelled import flags_headline, flags_table
from fairexplain.wording import capitalised, points, sentences, shares_in_ten

ERROR_NAMES: dict[Error, str] = {"false-alarms": "false alarms", "misses": "misses"}

RATES_NOTE = (
    "A false alarm gives the label to a text that should not have it. A miss fails to give it to one that should. "
    f"A line is a 95% interval, and a hollow point rests on fewer than {FEW_ROWS} texts."
)
_TABLE_NAMES = {
    "fpr": "False alarms",
    "tpr": "Misses",
    "accuracy": "Accuracy",
    "positive_rate": "Positive rate",
    "auc": "AUC",
}
_SHARES = ("fpr", "tpr", "accuracy", "positive_rate", "precision")
_MOST_GROUPS = 8
_MORE_NAMES = {
    "precision": "Precision",
    "impact_ratio": "Impact ratio",
    "calibration": "Calibration",
    "bpsn_auc": "BPSN AUC",
    "bnsp_auc": "BNSP AUC",
}


def percent(rate: Estimate) -> str:
    return f"{rate.value:.1%}" if 0 < rate.value < 0.0995 else f"{rate.value:.0%}"


def count_of(rate: Estimate, target: Target) -> str:
    if "weight" in target.rows:
        return f"by weight, of {rate.rows:,}"
    return f"{round(rate.value * rate.rows):,} of {rate.rows:,}"


def texts_at_risk(target: Target, error: Error) -> str:
    """Those that can have the error, as in "harmless tweets"."""
    return target.texts_in_words(with_label=error == "misses")


def harm_rates(harm: Harm, target: Target) -> str:
    own, other = (
        f"{percent(rate)} for {target.titles.group(group)} ({count_of(rate, target)})"
        for rate, group in zip(harm.rates, (harm.group, harm.against), strict=True)
    )
    verb = "misses" if harm.error == "misses" else "wrongly flags"
    return f"Of the {texts_at_risk(target, harm.error)}, it {verb} {own} and {other}."


def how_sure(harm: Harm) -> str:
    gap = harm.gap
    low, high = (f"{100 * end:z.{int(abs(end) < 0.0095)}f}" for end in (gap.low, gap.high))  # 0.1 must not read as 0
    return f"That is a gap of {points(gap.value, 'z.1f')}; allowing for chance, it is between {low} and {high}."


def one_answer(model: Scorecard) -> str:
    subject = model.target.titles.model_subject(model.name)
    return f"{subject} gives almost every text the same answer, so its small gaps are no sign of fairness."


def harm_in_words(harm: Harm, target: Target, subject: str = "it") -> str:
    """As in "For aae, it wrongly flags 3 in 10 harmless tweets, against 1 in 10 for white-aligned."."""
    own, other = shares_in_ten([rate.value for rate in harm.rates])
    texts, group = texts_at_risk(target, harm.error), target.titles.group
    if harm.error == "misses":
        does = f"misses {own} {texts}"
    elif target.opposite in target.titles.texts:
        does = f"wrongly calls {own} {texts} “{target.name}”"
    else:
        does = f"wrongly flags {own} {texts}"
    return f"For {group(harm.group)}, {subject} {does}, against {other} for {group(harm.against)}."


def harm_headline(model: Scorecard, called: str | None = None) -> str:
    """Who gets each kind of error most, where that is clear."""
    if model.collapsed:
        return one_answer(model)
    if not model.target.has_labels:
        return flags_headline(model, called and capitalised(called))
    worst, called = [harms[0] for harms in model.harms.values() if harms], called or model.title
    if clear := [harm for harm in worst if harm.clear]:
        return sentences(*(harm_in_words(harm, model.target, "it" if at else called) for at, harm in enumerate(clear)))
    if not any(min(rate.rows for rate in harm.rates) >= FEW_ROWS for harm in worst):
        return f"Too few groups have enough texts to say who is worst off with {called}."
    return f"No group is clearly worse off with {called}."


def foremost_groups(model: Scorecard, most: int) -> list[str]:
    """Those that the headline names, and then the worst off."""
    worst = [harms[0] for harms in model.harms.values() if harms]
    ranked = sorted((harm for harms in model.harms.values() for harm in harms), key=lambda harm: harm.rank)
    named = [group for harm in worst for group in (harm.group, harm.against)]
    return list(dict.fromkeys([*named, *(harm.group for harm in ranked), *model.target.sides]))[:most]


def errors_table(model: Scorecard) -> Table:
    """A line for each group, or for the foremost where there are many."""

    def cell(group: str, error: Error) -> Cell:
        rate = model.rates.error_rate(error, group)
        is_clear = any(harm.clear and harm.group == group for harm in model.harms[error])
        mark = " ▲" if is_clear and not model.collapsed else ""
        return Cell(f"{percent(rate)} ({count_of(rate, model.target)}){mark}" if rate.known else "no such texts")

    groups, titles = foremost_groups(model, _MOST_GROUPS), model.target.titles
    rows = [[group_cell(group, titles), *(cell(group, error) for error in ERRORS)] for group in groups]
    return Table(["Group", *(ERROR_NAMES[error].capitalize() for error in ERRORS)], rows)


def errors_note(model: Scorecard) -> str:
    left_out = len(model.target.sides) - _MOST_GROUPS
    is_marked = not model.collapsed and any(harm.clear for harms in model.harms.values() for harm in harms)
    return sentences(
        "▲ marks a rate that is clearly worse than another group's." if is_marked else "",
        f"{left_out:,} more groups and overlaps are left out here." if left_out > 0 else "",
        f"Over all texts, it is right on {model.accuracy.value:.1%}.",
    )


def rates_table(model: Scorecard, *, brief: bool = False) -> Table:
    if not model.target.has_labels:
        return flags_table(model)
    names, titles = _TABLE_NAMES if brief else _TABLE_NAMES | _MORE_NAMES, model.target.titles
    rows = [
        [group_cell(each.group, titles), Cell(f"{each.rows:,}"), *(_rate_cell(each, rate) for rate in names)]
        for each in model.by_group
    ]
    return Table(["Group", "Texts", *names.values()], rows)


def _rate_cell(group: GroupRow, rate: str) -> Cell:
    estimate = group.rates[rate].complement() if rate == "tpr" else group.rates[rate]
    detail = "unsure" if estimate.known and not group.is_sure(rate) else ""
    return estimate_cell(estimate, ".1%" if rate in _SHARES else ".3f", detail=detail)


def balance_table(table: LabelledTable) -> Table:
    """How many of each group's rows have each label."""
    first, labels = _targets(table)[0], table.labels
    if not table.has_labels:
        sizes = [[Cell(group, strong=True), Cell(f"{own.sum():,}")] for group, own in first.members.items()]
        return Table(["Group", "Texts"], sizes)
    holds, groups, rows = holding(table.rows["label"], labels), every_group(table.attributes), []
    for group, members in zip(groups, holding(table.rows["group"], groups).T, strict=True):
        counts = holds[members].sum(axis=0)
        share = Cell(f"{counts[labels.index(first.label)] / members.sum():.1%}", strong=True)
        rows.append([Cell(group, strong=True), *(Cell(f"{count:,}") for count in counts), share])
    return Table(["Group", *map(first.spoken, labels), f"Share {first.name}"], rows)


def _targets(table: LabelledTable) -> list[Target]:
    return targets_of(table.rows, table.labelling, table.attributes)


def own_gap(table: LabelledTable) -> str:
    if not table.has_labels:
        return ""
    gap, name = labels_gap(first := _targets(table)[0]), first.name
    if not gap.known or not gap.groups:
        return f"The labels' own gap can't be estimated: {doubts(gap)}."
    return (
        f"The labels' own gap: “{name}” is {100 * gap.value:.1f} points more common for {gap.groups[0]} "
        f"than for {gap.groups[1]} ({100 * gap.low:.1f} to {100 * gap.high:.1f})."
    )
