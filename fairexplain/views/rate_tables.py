"""Each group's rates: who is worst off, and who pays for a fix."""

from fairexplain.metrics.rates import GroupRates
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import FEW_ROWS
from fairexplain.views.table import Cell, Table, estimate_cell

CHART_NOTE = (
    "A larger point marks the worst off, where there are rows enough to tell. "
    f"A rate is unsure if it rests on fewer than {FEW_ROWS} rows."
)
RATE_NAMES = {"accuracy": "Accuracy", "tpr": "TPR", "fpr": "FPR", "positive_rate": "Positive rate", "auc": "AUC"}
BORKAN_NAMES = {"bpsn_auc": "BPSN AUC", "bnsp_auc": "BNSP AUC"}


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

    label = before.target.name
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
