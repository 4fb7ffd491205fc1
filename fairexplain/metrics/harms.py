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
        {group: is_wrong[own & counted] for group, own in sides.items() if (own & counted).any()}
        for sides in target.sides
    ]
    alpha = intervals.ALPHA / max(sum(math.comb(len(each), 2) for each in by_attribute), 1) / target.among
    for outcomes in by_attribute:
        best_first = sorted(outcomes, key=lambda each: (len(outcomes[each]) < FEW_ROWS, outcomes[each].mean(), each))
        for group in sorted(outcomes) if len(outcomes) > 1 else ():
            against = best_first[best_first[0] == group]
            usual, strict = (
                [intervals.rate(outcomes[each], level) for each in (group, against)]
                for level in (intervals.ALPHA, alpha)
            )
            found.append(Harm(error, group, against, (usual[0], usual[1]), intervals.difference(*strict).low > 0))
    return sorted(found, key=lambda harm: harm.rank)
