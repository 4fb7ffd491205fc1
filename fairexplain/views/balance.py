"""A table's own balance, before any model."""

from fairexplain.data.labelled import LabelledTable
from fairexplain.metrics.outcomes import Truth
from fairexplain.views.table import Cell, Table


def balance_table(table: LabelledTable) -> Table:
    labels, rows = table.rows["label"], []
    for group, members in _truth(table).members.items():
        own = {label: int((labels[members] == label).sum()) for label in table.labels}
        share = Cell(f"{own[table.positive] / sum(own.values()):.1%}", strong=True)
        rows.append([Cell(group, strong=True), *(Cell(f"{count:,}") for count in own.values()), share])
    return Table(["Group", *table.labels, f"Share {table.positive}"], rows)


def _truth(table: LabelledTable) -> Truth:
    return Truth(table.rows, table.labels, table.positive, table.attributes)


def own_gap(table: LabelledTable) -> str:
    gap = _truth(table).labels_gap
    if not gap.known or not gap.groups:
        return f"The labels' own gap can't be estimated: {gap.note}."
    return (
        f"The labels' own gap: “{table.positive}” is {100 * gap.value:.1f} points more common for {gap.groups[0]} "
        f"than for {gap.groups[1]} ({100 * gap.low:.1f} to {100 * gap.high:.1f})."
    )
