"""Each group's rates: who is worst off, and who pays for a fix."""

from fairexplain.metrics.rates import GroupRates
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import FEW_ROWS
from fairexplain.metrics.versions import shifts
from fairexplain.views.table import Cell, Table, estimate_cell
from fairexplain.views.version_tables import shifts_table

CHART_NOTE = (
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


def rates_table(model: Scorecard, *, brief: bool = False) -> Table:
    names = RATE_NAMES if brief else RATE_NAMES | _MORE_NAMES
    rows = [
        [Cell(each.group, strong=True), Cell(f"{each.rows:,}"), *(_rate_cell(each, rate) for rate in names)]
        for each in model.by_group
    ]
    return Table(["Group", "Rows", *names.values()], rows)


def who_pays_table(before: Scorecard, after: Scorecard) -> Table:
    return shifts_table(shifts(after.target, before.predictions, after.predictions))


def _rate_cell(group: GroupRates, rate: str) -> Cell:
    estimate = group.rates[rate]
    return estimate_cell(estimate, detail="unsure" * (estimate.known and not group.is_sure(rate)))
