"""Each group's rates: who is worst off, and who pays for a fix."""

from fairexplain.metrics.audits import Audit
from fairexplain.metrics.intervals import difference
from fairexplain.metrics.outcomes import FEW_ROWS
from fairexplain.metrics.rates import BORKAN_NAMES, RATE_NAMES, GroupRates, worst_off
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.views.table import Cell, Table, estimate_cell

CHART_NOTE = (
    "A larger point marks the worst off, where there are rows enough to tell. "
    f"A rate is unsure if it rests on fewer than {FEW_ROWS} rows."
)
_FINDINGS = {
    "fpr": "wrongly calls a text “{label}” most often for {worst} ({high}, against {low} for {best})",
    "tpr": "misses a text that is “{label}” most often for {worst} ({high}, against {low} for {best})",
}


def headline(audit: Audit, model: Scorecard) -> str:
    """Who gets each kind of error most, where the intervals tell them from who gets it least."""
    findings, compared = [], False
    for rate in ("tpr", "fpr") if audit.gap_kind == "tpr_gap" else ("fpr", "tpr"):
        if ends := worst_off(model.by_group, rate):
            compared, gap = True, model.gaps["fpr_gap" if rate == "fpr" else "tpr_gap"]
            if gap.excludes_zero and difference(*(end.rates[rate] for end in ends)).excludes_zero:
                high, low = (f"{abs((rate == 'tpr') - end.rates[rate].value):.0%}" for end in ends)
                names = {"worst": ends[0].group, "best": ends[1].group, "label": audit.truth.positive}
                findings.append(_FINDINGS[rate].format(high=high, low=low, **names))
    if not compared:
        return f"Too few groups have rows enough to say who is worst off with {model.name}."
    return (
        f"{model.name} {', and '.join(findings)}." if findings else f"No group is clearly worse off with {model.name}."
    )


def rates_table(model: Scorecard, *, brief: bool = False) -> Table:
    names = RATE_NAMES if brief else RATE_NAMES | BORKAN_NAMES
    rows = [
        [Cell(each.group, strong=True), Cell(f"{each.rows:,}"), *(_rate_cell(each, rate) for rate in names)]
        for each in model.by_group
    ]
    return Table(["Group", "Rows", *names.values()], rows)


def who_pays_table(before: Scorecard, after: Scorecard) -> Table:
    def cell(old: GroupRates, new: GroupRates, rate: str) -> Cell:
        if not old.rates[rate].known:
            return Cell("can't say")
        change = f"{100 * (new.rates[rate].value - old.rates[rate].value):+z.1f} points" + "; unsure" * (
            not old.is_sure(rate)
        )
        return Cell(f"{old.rates[rate].value:.0%} → {new.rates[rate].value:.0%}", change)

    label = before.truth.positive
    names = {
        "accuracy": "Right",
        "tpr": f"“{label}” recognised",
        "fpr": f"Wrongly called “{label}”",
        "positive_rate": f"Called “{label}”",
    }
    rows = [
        [Cell(old.group, f"{old.rows:,} rows", strong=True), *(cell(old, new, rate) for rate in names)]
        for old, new in zip(before.by_group, after.by_group, strict=True)
    ]
    return Table(["Group", *names.values()], rows)


def _rate_cell(group: GroupRates, rate: str) -> Cell:
    estimate = group.rates[rate]
    return estimate_cell(estimate, detail="unsure" * (estimate.known and not group.is_sure(rate)))
