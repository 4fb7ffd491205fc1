"""Who is wronged: each group's rates, and the labels' own balance."""

from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Error, GroupRow, Harm, labels_gap
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import FEW_ROWS, Target, targets_of
from fairexplain.data.groups import every_group, holding
from fairexplain.data.labelled import LabelledTable
from fairexplain.report.notes import doubts
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import points

ERROR_NAMES: dict[Error, str] = {"false-alarms": "false alarms", "misses": "misses"}
_DOES: dict[Error, str] = {"false-alarms": "wrongly calls a text “{}”", "misses": "misses a text that is “{}”"}

RATES_NOTE = (
    "TPR is the share of texts with the label that are given it, and FPR the share of the others: the false alarms. "
    "AUC is how well the scores tell the two apart. A larger point marks the worst off. "
    f"A rate is unsure if it rests on fewer than {FEW_ROWS} rows."
)
RATE_NAMES = {"accuracy": "Accuracy", "tpr": "TPR", "fpr": "FPR", "positive_rate": "Positive rate", "auc": "AUC"}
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


def harm_rates(harm: Harm, target: Target) -> str:
    own, other = (
        f"{percent(rate)} for {group} ({count_of(rate, target)})"
        for rate, group in zip(harm.rates, (harm.group, harm.against), strict=True)
    )
    if harm.error == "misses":
        return f"Of the texts that are “{target.name}”, it misses {own} and {other}."
    return f"Of the texts that are not “{target.name}”, it wrongly flags {own} and {other}."


def how_sure(harm: Harm) -> str:
    gap = harm.gap
    low, high = (f"{100 * end:z.{int(abs(end) < 0.0095)}f}" for end in (gap.low, gap.high))  # 0.1 must not read as 0
    return f"That gap of {points(gap.value, 'z.1f')} is likely between {low} and {high}."


def one_answer(model: Scorecard) -> str:
    return f"{model.name} gives almost every text the same answer, so its small gaps are no sign of fairness."


def harm_headline(model: Scorecard) -> str:
    """Who gets each kind of error most, where that is clear."""
    if model.collapsed:
        return one_answer(model)
    worst = [harms[0] for harms in model.harms.values() if harms]
    findings = [
        f"{_DOES[harm.error].format(model.target.name)} most often for {harm.group} "
        f"({percent(harm.rates[0])}, against {percent(harm.rates[1])} for {harm.against})"
        for harm in worst
        if harm.clear
    ]
    if findings:
        return f"{model.name} {', and '.join(findings)}."
    if not any(min(rate.rows for rate in harm.rates) >= FEW_ROWS for harm in worst):
        return f"Too few groups have rows enough to say who is worst off with {model.name}."
    return f"No group is clearly worse off with {model.name}."


def rates_table(model: Scorecard, *, brief: bool = False) -> Table:
    names = RATE_NAMES if brief else RATE_NAMES | _MORE_NAMES
    rows = [
        [Cell(each.group, strong=True), Cell(f"{each.rows:,}"), *(_rate_cell(each, rate) for rate in names)]
        for each in model.by_group
    ]
    return Table(["Group", "Rows", *names.values()], rows)


def _rate_cell(group: GroupRow, rate: str) -> Cell:
    estimate = group.rates[rate]
    return estimate_cell(estimate, detail="unsure" if estimate.known and not group.is_sure(rate) else "")


def balance_table(table: LabelledTable) -> Table:
    """How many of each group's rows have each label."""
    first, labels = _targets(table)[0], table.labels
    holds, groups, rows = holding(table.rows["label"], labels), every_group(table.attributes), []
    for group, members in zip(groups, holding(table.rows["group"], groups).T, strict=True):
        counts = holds[members].sum(axis=0)
        share = Cell(f"{counts[labels.index(first.label)] / members.sum():.1%}", strong=True)
        rows.append([Cell(group, strong=True), *(Cell(f"{count:,}") for count in counts), share])
    return Table(["Group", *map(first.spoken, labels), f"Share {first.name}"], rows)


def _targets(table: LabelledTable) -> list[Target]:
    return targets_of(table.rows, table.labelling, table.attributes)


def own_gap(table: LabelledTable) -> str:
    gap, name = labels_gap(first := _targets(table)[0]), first.name
    if not gap.known or not gap.groups:
        return f"The labels' own gap can't be estimated: {doubts(gap)}."
    return (
        f"The labels' own gap: “{name}” is {100 * gap.value:.1f} points more common for {gap.groups[0]} "
        f"than for {gap.groups[1]} ({100 * gap.low:.1f} to {100 * gap.high:.1f})."
    )
