"""Who pays for a fix, and whether moving the threshold would do as well."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fairexplain.audit.comparison import Shift, shifts
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import GAP_OF, Error, error_rates, rated_groups, wrong
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import Target
from fairexplain.fixes.ladders import OPPOSITE
from fairexplain.models.outputs import Outputs

_PAST = 1e-6


class Control(NamedTuple):
    """The plain threshold at which the worst-off group does as well as with a fix."""

    threshold: float  # on the model's own scale
    opposite: Estimate  # the other error, over all rows
    extra: Estimate  # how much more of it than with the fix, paired

    @property
    def does_as_well(self) -> bool:
        return not self.extra.low > 0


@dataclass(frozen=True)
class Bill:
    target: Target
    start: Answers
    after: np.ndarray
    error: Error

    @property
    def before(self) -> np.ndarray:
        return np.asarray(self.start.rows["label"])

    @cached_property
    def shifts(self) -> list[Shift]:
        return shifts(self.target, self.before, self.after)

    @cached_property
    def worst(self) -> tuple[float, float]:
        """The highest of the groups' rates, before and after."""
        before, after = (max(error_rates(self.target, each, self.error).values()) for each in (self.before, self.after))
        return before, after

    @property
    def accuracy_change(self) -> Estimate:
        return self.target.change(self.after == self.target.label_codes, self.before == self.target.label_codes)

    def opposite(self, predictions: np.ndarray) -> Estimate:
        other = OPPOSITE[self.error]
        return self.target.rate(wrong(self.target, predictions, other), self.target.counted(GAP_OF[other]))

    @cached_property
    def control(self) -> Control | None:
        """None if the fix does not lower the worst rate, or the model has no threshold to move."""
        if not (self.worst[1] < self.worst[0] and self.start.outputs.rules.graded):
            return None
        bar, moved = threshold_for(self.target, self.start.rows, self.error, self.worst[1])
        other = OPPOSITE[self.error]
        errors = (wrong(self.target, each, other) for each in (moved, self.after))
        extra = self.target.change(next(errors), next(errors), self.target.counted(GAP_OF[other]))
        return Control(on_scale(self.start.outputs, bar), self.opposite(moved), extra)


def threshold_for(target: Target, answers: pd.DataFrame, error: Error, most: float) -> tuple[float, np.ndarray]:
    """The least move that leaves no group's rate above `most`: its bar in log-odds, and the answers at it."""
    sign = 1 if error == "false-alarms" else -1
    toward_error, bars = sign * answers["log_odds"].to_numpy(), []
    for rows in rated_groups(target, error).values():
        order = np.argsort(-toward_error[rows], kind="stable")
        past = np.cumsum(target.weights[rows][order]) > (most + 1e-9) * target.weights[rows].sum()
        bars += list(toward_error[rows][order][past][:1])
    bar = sign * (max(bars, default=-np.inf) + _PAST)
    return float(bar), answered(target, answers["label"].to_numpy(), sign * toward_error >= bar)


def answered(target: Target, before: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The answers, once these rows are flagged and no others. One that is let go is taken to get its own class."""
    other = np.where(target.flagged(target.label_codes), int(target.code == 0), target.label_codes)
    return np.where(flagged, target.code, np.where(target.flagged(before), other, before))


def on_scale(outputs: Outputs, log_odds: float) -> float:
    scale = outputs.scale
    return log_odds if scale.margin else float(scale.low + expit(log_odds) * (scale.high - scale.low))


def margins(values: np.ndarray, outputs: Outputs, target: Target) -> np.ndarray:
    """How far each answer, of [texts, labels], is past the point at which the target is flagged, in log-odds."""
    at, bar = outputs.position(target.name, target.label), outputs.bar(target.threshold)
    for label, own in outputs.thresholds.items() if bar is None else ():
        bar = own if label == outputs.labels[at] else bar if outputs.rules.independent else 1 - own
    sides = outputs.rules.read(values, at)
    if bar is None and not outputs.rules.independent:
        return sides.of(sides.yes, np.delete(values, at, axis=1).max(axis=1)).log_odds
    return np.asarray(sides.log_odds - logit(np.clip(0.5 if bar is None else bar, 1e-7, 1 - 1e-7)))
