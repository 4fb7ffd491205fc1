"""The plain threshold: the simplest fix, which every other is set against."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import OPPOSITE, Error, rated_groups
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import Target
from fairexplain.fixes.ladders import Ladder
from fairexplain.fixes.pricing import Pricing
from fairexplain.models.outputs import Outputs
from fairexplain.records import Note

_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 15
_LEVELS = np.linspace(0.98, 0.2, 60)  # of the worst group's rate

Objections = Callable[[float], tuple[Note, ...]]  # to a threshold


def has_threshold(outputs: Outputs, target: Target) -> bool:
    """A model that picks the likeliest of many classes has none to move."""
    rules = outputs.rules
    return rules.graded and (rules.independent or len(outputs.labels) == 2 or target.threshold is not None)


class Moved(NamedTuple):
    threshold: float  # on the model's own scale
    comparison: Comparison


@dataclass(frozen=True)
class Thresholding:
    """One model's scores on some rows, and the thresholds that would lower an error for the worst-off group."""

    target: Target
    answers: Answers
    error: Error

    def ladder(self, pricing: Pricing, harmless: Objections | None = None) -> Ladder:
        """`pricing` is on the same rows."""
        thresholds = dict.fromkeys(self.threshold_for(pricing.start.left * level) for level in _LEVELS)
        steps = []
        for threshold in (each for each in thresholds if each is not None):
            step = pricing.step(self.moved_to(threshold).comparison.after)
            ceiling = pricing.trade(self.ceiling(step.left))
            steps.append(step.changed(setting=threshold, ceiling=ceiling, objections=harmless and harmless(threshold)))
        return pricing.ladder("threshold", steps)

    def moved_to(self, threshold: float) -> Moved:
        flagged = self.answers.rows["yes"].to_numpy() >= self.answers.outputs.bar(threshold)
        return Moved(threshold, Comparison(self.target, self._before, self._answering(flagged)))

    def threshold_for(self, most: float) -> float | None:
        """The least move that leaves no group's rate above `most`. It is between two scores, so it holds as printed."""
        if not (bars := self._bars(most)):
            return None
        bar, scale, scores = max(bars.values()), self.answers.outputs.scale, self._toward_error
        end = math.inf if scale.margin else max(self._sign * scale.low, self._sign * scale.high)
        between = _short_number_between(bar, scores[scores > bar].min(initial=end))
        return None if between is None else self._sign * between + 0

    def ceiling(self, most: float) -> np.ndarray:
        """The answers with a threshold for each true group, set on these very rows and never loosened.

        No usable fix of the same scores leaves the worst rate at `most` for much less.
        """
        target, is_alarm = self.target, self.error == "false-alarms"
        spared = np.zeros(len(self._before), dtype=bool)
        for group, bar in self._bars(most).items():
            spared |= target.sides[group].rows & (self._toward_error <= bar)
        return self._answering(np.where(spared, not is_alarm, target.flagged(self._before)))

    def _answering(self, flagged: np.ndarray) -> np.ndarray:
        return np.where(flagged, self.target.code, self.answers.rows["otherwise"])

    def _bars(self, most: float) -> dict[str, float]:
        """For each group, the highest score that must not err."""
        places = {group: np.searchsorted(shares, most + 1e-9, "right") for group, (_, shares) in self._ranked.items()}
        return {group: self._ranked[group][0][at] for group, at in places.items() if at < len(self._ranked[group][0])}

    @cached_property
    def _ranked(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each group's scores from the most erring, and its rate if the errors reach that far."""
        found = {}
        for group, rows in rated_groups(self.target, self.error).items():
            order, weights = np.argsort(-self._toward_error[rows], kind="stable"), self.target.weights[rows]
            found[group] = self._toward_error[rows][order], np.cumsum(weights[order]) / weights.sum()
        return found

    @cached_property
    def _toward_error(self) -> np.ndarray:
        scale, shares = self.answers.outputs.scale, self.answers.rows["yes"].to_numpy()
        scores = logit(shares.clip(1e-15, 1 - 1e-15)) if scale.margin else scale.low + shares * (scale.high - scale.low)
        return np.asarray(self._sign * scores)

    @property
    def _sign(self) -> int:
        return 1 if self.error == "false-alarms" else -1

    @property
    def _before(self) -> np.ndarray:
        return np.asarray(self.answers.rows["label"])


class Bill(NamedTuple):
    """A fix's comparison with its start on the test rows, with the plain threshold's and the ceiling's beside it."""

    comparison: Comparison
    error: Error
    plain: Moved | None = None  # the threshold that is advised, or else that which does as much for the worst off
    ceiling: Comparison | None = None  # at the same worst rate as that threshold
    prefers_plain: bool = False

    @classmethod
    def of(cls, comparison: Comparison, start: Answers, error: Error, advised: float | None = None) -> "Bill":
        """`start` holds the old version's answers. `advised` is the threshold, if `choose` takes that."""
        target, threshold = comparison.target.on(comparison.target.rows.index[comparison.answered]), advised
        moving = Thresholding(target, replace(start, rows=start.rows.loc[target.rows.index]), error)
        before, after = (max(each.error_rates(error).values()) for each in (comparison.old, comparison.new))
        if advised is None and after < before and has_threshold(start.outputs, target):
            threshold = moving.threshold_for(after)
        if threshold is None:
            return cls(comparison, error)
        plain = moving.moved_to(threshold)
        best = moving.ceiling(after if advised is None else max(plain.comparison.new.error_rates(error).values()))
        return cls(comparison, error, plain, replace(plain.comparison, after=best), advised is not None)

    @property
    def share(self) -> float | None:
        """How far the fix's opposite error lies from the threshold's toward the ceiling's, at the same worst rate."""
        if not (self.plain and self.ceiling) or self.prefers_plain:
            return None
        plain, own, best = (
            each.new.error_rate(OPPOSITE[self.error]).value
            for each in (self.plain.comparison, self.comparison, self.ceiling)
        )
        return (plain - own) / (plain - best) if plain > best else None


def _short_number_between(low: float, high: float) -> float | None:
    """The nearest above `low` of those with few decimals. It stays clear of both, as scores may be single floats."""
    room = min(1e-6 * abs(low) + 1e-12, (high - low) / 4)
    for decimals in range(_FEWEST_DECIMALS, _MOST_DECIMALS):
        number = float(Decimal(low + room).quantize(Decimal(10) ** -decimals, ROUND_CEILING))
        if low < number < high - room:
            return number
    return None


def margins(values: np.ndarray, outputs: Outputs, target: Target) -> np.ndarray:
    """How far each answer, of [texts, labels], is past the point at which the target is flagged, in log-odds."""
    at, bar = outputs.position(target.name, target.label), outputs.bar(target.threshold)
    for label, own in outputs.thresholds.items() if bar is None else ():
        bar = own if label == outputs.labels[at] else bar if outputs.rules.independent else 1 - own
    sides = outputs.rules.read(values, at)
    if bar is None and not outputs.rules.independent:
        return sides.of(sides.yes, np.delete(values, at, axis=1).max(axis=1)).log_odds
    return np.asarray(sides.log_odds - logit(np.clip(0.5 if bar is None else bar, 1e-7, 1 - 1e-7)))
