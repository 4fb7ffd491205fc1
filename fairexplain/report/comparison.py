"""Who gains and who pays when one version of a model takes another's place."""

from typing import Any

import pandas as pd

from fairexplain.audit.comparison import Comparison, GroupChange
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERRORS
from fairexplain.audit.targets import FEW_ROWS
from fairexplain.audit.titles import Titles
from fairexplain.data.groups import in_words
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.table import Cell, Table, group_cell
from fairexplain.wording import counted, listed, points, sentences

BASELINE = "the baseline"
CHANGES_NOTE = "Each change is in points, with its 95% interval. A marked one is clearly for the worse."


def who_pays_table(comparison: Comparison | None) -> Table:
    def cells(each: GroupChange) -> list[Cell]:
        change = each.change
        if not change.known:
            return [Cell("no rows", figures={}), Cell("", figures={})]
        few = "; few rows" if each.after.rows < FEW_ROWS else ""
        span = f"{100 * change.low:+z.1f} to {100 * change.high:+z.1f}{few}"
        rates = {"before": each.before.value, "after": each.after.value, "texts": each.after.rows}
        scaled = Estimate(100 * change.value, 100 * change.low, 100 * change.high)
        return [
            Cell(
                f"{each.before.value:.1%} → {each.after.value:.1%}",
                f"of {counted(each.after.rows, 'text')}",
                figures=rates,
            ),
            Cell(f"{scaled.value:+z.1f}", span, strong=change.excludes_zero, estimate=scaled, marked=change.low > 0),
        ]

    changes, titles = (_worth_a_row(comparison), comparison.target.titles) if comparison else ([], Titles())
    rows, is_paired = [], all(each.newly_wrong is not None for each in changes)
    for group in dict.fromkeys(each.group for each in changes):
        own = [each for each in changes if each.group == group]
        rows.append([group_cell(group, titles), *(cell for each in own for cell in cells(each))])
        if is_paired:
            newly = sum(len(each.newly_wrong or ()) for each in own), sum(len(each.newly_right or ()) for each in own)
            rows[-1] += [Cell(f"{count:,}") for count in newly]
    columns = [
        name for error in ERRORS for name in (ERROR_NAMES[error].capitalize(), f"Change in {ERROR_NAMES[error]}")
    ]
    return Table(["Group", *columns, *(["Newly wrong", "Newly right"] if is_paired else [])], rows)


def _worth_a_row(comparison: Comparison) -> list[GroupChange]:
    """A small overlap is left to the JSON, unless it clearly changes."""
    overlaps = {name for name, side in comparison.target.sides.items() if side.kind == "overlap"}
    telling = {each.group for each in comparison.changes if each.after.rows >= FEW_ROWS or each.change.excludes_zero}
    return [each for each in comparison.changes if each.group in telling or each.group not in overlaps]


def changes_headline(old: str | None, new: str, comparison: Comparison) -> str:
    before, after = map(comparison.target.titles.model, (old or BASELINE, new))
    return sentences(f"From {before} to {after}, {clear_changes(comparison)}.", _other_rows(comparison))


def clear_changes(comparison: Comparison) -> str:
    def size(each: GroupChange) -> str:
        return f"{points(abs(each.change.value), '.1f')} for {comparison.target.titles.group(each.group)}"

    def said(chosen: list[GroupChange], verb: str) -> str:
        largest = sorted(chosen, key=lambda each: -abs(each.change.value))
        by_error = {error: [size(each) for each in largest if each.error == error] for error in ERRORS}
        return ", and ".join(
            f"{ERROR_NAMES[error]} {verb} by {listed(own, 3)}" for error, own in by_error.items() if own
        )

    if not comparison.target.has_labels:
        return "no change in errors can be seen without labels"
    changes = comparison.changes
    better, worse = (
        [each for each in changes if each.change.high < 0],
        [each for each in changes if each.change.low > 0],
    )
    parts = [said(chosen, verb) for chosen, verb in ((better, "fall"), (worse, "rise")) if chosen]
    return "; but ".join(parts) or "no group's false alarms or misses clearly change"


def _other_rows(comparison: Comparison) -> str:
    shared = int(comparison.shared.sum())
    if not shared:
        return "The two have no row in common, so the intervals are wide."
    rest = {
        "added since": comparison.added,
        "lost": comparison.lost,
        "left unanswered by one or both": shared - int(comparison.answered.sum()),
    }
    parts = [f"{count:,} {'was' if count == 1 else 'were'} {what}" for what, count in rest.items() if count]
    return f"They are paired on {counted(int(comparison.answered.sum()), 'row')}; {listed(parts)}." if parts else ""


def changed_texts(comparison: Comparison, texts: pd.Series | None) -> pd.DataFrame:
    """By row, the newly wrong first."""
    target, changes = (
        comparison.target,
        {row: "newly wrong" for each in comparison.changes for row in each.newly_wrong or ()},
    )
    changes |= {row: "newly right" for each in comparison.changes for row in each.newly_right or ()}
    rows = target.rows.loc[list(changes)]
    return pd.DataFrame(
        {
            "row": rows.index,
            "change": list(changes.values()),
            "group": rows["group"].map(in_words),
            "label": rows["label"].astype(str).map(target.spoken),
            "text": None if texts is None else texts.reindex(rows.index),
        },
        rows.index,
    )


def changed_counts(changed: pd.DataFrame) -> str:
    worse = int((changed["change"] == "newly wrong").sum())
    return f"{counted(worse, 'text')} newly wrong, and {len(changed) - worse:,} newly right"


def of_change(changed: Any) -> str:
    """`changed` is a row of `changed_texts`."""
    return f"{changed.change.capitalize()}. Row {changed.row}, group {changed.group}, labelled “{changed.label}”."
