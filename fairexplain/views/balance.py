"""A table's own balance, before any model."""

from fairexplain.data.groups import every_group, holding
from fairexplain.data.labelled import LabelledTable
from fairexplain.metrics.targets import Target, targets_of
from fairexplain.views.notes import doubts
from fairexplain.views.table import Cell, Table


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
    gap, name = (first := _targets(table)[0]).labels_gap, first.name
    if not gap.known or not gap.groups:
        return f"The labels' own gap can't be estimated: {doubts(gap)}."
    return (
        f"The labels' own gap: “{name}” is {100 * gap.value:.1f} points more common for {gap.groups[0]} "
        f"than for {gap.groups[1]} ({100 * gap.low:.1f} to {100 * gap.high:.1f})."
    )
