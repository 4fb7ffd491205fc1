"""Who gains and who pays when one version of a model takes another's place."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairexplain.audit.comparison import Shift
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERRORS
from fairexplain.audit.targets import FEW_ROWS, Target
from fairexplain.data.groups import in_words
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.table import Cell, Table
from fairexplain.wording import counted, listed, points

BASELINE = "the baseline"
CHANGES_NOTE = "Each change is in points, with its 95% interval. One that is marked is clearly for the worse."


def shifts_table(shifts: Sequence[Shift]) -> Table:
    def cells(shift: Shift) -> list[Cell]:
        change = shift.change
        if not change.known:
            return [Cell("no rows"), Cell("")]
        span = f"{100 * change.low:+z.1f} to {100 * change.high:+z.1f}" + "; few rows" * (shift.after.rows < FEW_ROWS)
        scaled = Estimate(100 * change.value, 100 * change.low, 100 * change.high)
        rates = Cell(f"{shift.before.value:.1%} → {shift.after.value:.1%}", f"of {counted(shift.after.rows, 'text')}")
        return [
            rates,
            Cell(f"{scaled.value:+z.1f}", span, strong=change.excludes_zero, estimate=scaled, marked=change.low > 0),
        ]

    rows, is_paired = [], all(each.newly_wrong is not None for each in shifts)
    for group in dict.fromkeys(each.group for each in shifts):
        own = [each for each in shifts if each.group == group]
        newly = [sum(len(each.newly_wrong or ()) for each in own), sum(len(each.newly_right or ()) for each in own)]
        rows.append([Cell(group, strong=True), *(cell for each in own for cell in cells(each))])
        rows[-1] += [Cell(f"{count:,}") for count in newly * is_paired]
    columns = [
        name for error in ERRORS for name in (ERROR_NAMES[error].capitalize(), f"Change in {ERROR_NAMES[error]}")
    ]
    return Table(["Group", *columns, *["Newly wrong", "Newly right"] * is_paired], rows)


def changes_headline(old: str | None, new: str, shifts: Sequence[Shift]) -> str:
    def said(chosen: list[Shift], verb: str) -> str:
        largest = sorted(chosen, key=lambda each: -abs(each.change.value))
        return listed(
            [f"{ERROR_NAMES[e.error]} for {e.group} {verb} by {points(abs(e.change.value), '.1f')}" for e in largest], 3
        )

    better, worse = [each for each in shifts if each.change.high < 0], [each for each in shifts if each.change.low > 0]
    parts = [said(chosen, verb) for chosen, verb in ((better, "fall"), (worse, "rise")) if chosen]
    changes = "; but ".join(parts) or "no group's false alarms or misses clearly change"
    unpaired = " The two had different rows, so the intervals are wide." * any(
        each.newly_wrong is None for each in shifts
    )
    return f"From {old or BASELINE} to {new}, {changes}.{unpaired}"


def changed_texts(shifts: Sequence[Shift], target: Target, texts: pd.Series | None) -> pd.DataFrame:
    """By row, the newly wrong first."""
    changes = {row: "newly wrong" for each in shifts for row in each.newly_wrong or ()}
    changes |= {row: "newly right" for each in shifts for row in each.newly_right or ()}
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
