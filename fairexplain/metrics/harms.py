"""Who is wronged: each group's rate of one kind of error, against the group that is best off."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.errors import FairexplainError
from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.targets import FEW_ROWS, GapKind, Target

Error = Literal["false-alarms", "misses"]
ERRORS: tuple[Error, ...] = get_args(Error)
GAP_OF: dict[Error, GapKind] = {"false-alarms": "fpr_gap", "misses": "tpr_gap"}
ERROR_OF = {gap: error for error, gap in GAP_OF.items()}


@dataclass(frozen=True)
class Harm:
    error: Error
    group: str
    against: str  # the best off of the others
    rates: tuple[Estimate, Estimate]
    clear: bool  # allowing for every pair of groups, and every target

    @property
    def gap(self) -> Estimate:
        return intervals.difference(*self.rates)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """For sorting, worst first."""
        return not self.clear, self.rates[0].rows < FEW_ROWS, -self.gap.value


def parse_error(spelling: str | None) -> Error | None:
    key = "-".join((spelling or "").lower().replace("_", " ").split())
    if key and key not in ERRORS:
        raise FairexplainError(f"{spelling!r} is not a kind of error. Use {' or '.join(ERRORS)}.")
    return next((error for error in ERRORS if error == key), None)


def wrong(target: Target, predictions: np.ndarray, error: Error) -> np.ndarray:
    """The rows with this error."""
    return np.asarray(target.counted(GAP_OF[error]) & (target.flagged(predictions) == (error == "false-alarms")))


def wrong_answer(target: Target, error: Error) -> str:
    return target.label if error == "false-alarms" else target.opposite


def side_rows(target: Target, harm: Harm) -> list[pd.Index]:
    """Of its group, and of the one that it is set against: the rows that could have its error."""
    counted, sides = (
        target.counted(GAP_OF[harm.error]),
        {name: own for each in target.sides for name, own in each.items()},
    )
    return [target.rows.index[sides[name] & counted] for name in (harm.group, harm.against)]


def harms(target: Target, predictions: np.ndarray, error: Error) -> list[Harm]:
    """Of each group that has rows for it, worst first. A small group is never the one that others are set against."""
    counted, is_wrong, found = target.counted(GAP_OF[error]), wrong(target, predictions, error), []
    by_attribute = [
        {group: own & counted for group, own in sides.items() if target.size(own & counted)} for sides in target.sides
    ]
    alpha = intervals.ALPHA / max(sum(math.comb(len(each), 2) for each in by_attribute), 1) / target.among
    for sides in by_attribute:
        usual, strict = (
            {group: target.rate(is_wrong, rows, level) for group, rows in sides.items()}
            for level in (intervals.ALPHA, alpha)
        )
        best_first = sorted(sides, key=lambda each: (usual[each].rows < FEW_ROWS, usual[each].value, each))
        for group in sorted(sides) if len(sides) > 1 else ():
            against = best_first[best_first[0] == group]
            is_clear = intervals.difference(strict[group], strict[against]).low > 0
            found.append(Harm(error, group, against, (usual[group], usual[against]), is_clear))
    return sorted(found, key=lambda harm: harm.rank)


def rated_groups(target: Target, error: Error) -> dict[str, np.ndarray]:
    """Each group's rows that could have the error. Small groups are left out, unless all are small."""
    counted = target.counted(GAP_OF[error])
    found = {
        group: own & counted for sides in target.sides for group, own in sides.items() if target.size(own & counted)
    }
    if not found:
        raise FairexplainError(
            f"No group has rows that could be {error.replace('-', ' ')}, so there is nothing to fix."
        )
    return {group: own for group, own in found.items() if own.sum() >= FEW_ROWS} or found


def group_rates(target: Target, predictions: np.ndarray, error: Error) -> dict[str, float]:
    is_wrong = wrong(target, predictions, error)
    return {group: target.rate(is_wrong, rows).value for group, rows in rated_groups(target, error).items()}
