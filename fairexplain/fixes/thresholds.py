"""The plain threshold: the simplest fix, which every other is set against."""

import math
from dataclasses import replace
from decimal import ROUND_CEILING, Decimal
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.rates import Error, rated_groups
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import Target
from fairexplain.fixes.ladders import LEVELS, Ladder
from fairexplain.fixes.pricing import Pricing
from fairexplain.models.outputs import Outputs

_FEWEST_DECIMALS, _MOST_DECIMALS = 3, 15


class Moved(NamedTuple):
    threshold: float  # on the model's own scale
    comparison: Comparison


class Bill(NamedTuple):
    """A fix's comparison with its start on the test rows, and the plain threshold's beside it."""

    comparison: Comparison
    error: Error
    plain: Moved | None  # the threshold that is advised, or else that which does as much for the worst-off group
    prefers_plain: bool = False

    @classmethod
    def of(cls, comparison: Comparison, start: Answers, error: Error, advised: float | None = None) -> "Bill":
        """`start` holds the old version's answers. `advised` is the threshold, if `choose` takes that."""
        target, threshold = comparison.target.on(comparison.target.rows.index[comparison.answered]), advised
        start = replace(start, rows=start.rows.loc[target.rows.index])
        before, after = (max(each.error_rates(error).values()) for each in (comparison.old, comparison.new))
        if advised is None and after < before and has_threshold(start.outputs, target):
            threshold = threshold_for(target, start, error, after)
        return cls(
            comparison, error, None if threshold is None else moved_to(threshold, target, start), advised is not None
        )


def has_threshold(outputs: Outputs, target: Target) -> bool:
    """A model that picks the likeliest of many classes has none to move."""
    rules = outputs.rules
    return rules.graded and (rules.independent or len(outputs.labels) == 2 or target.threshold is not None)


def threshold_ladder(pricing: Pricing, answers: Answers, error: Error) -> Ladder:
    """`answers` are the start's, to the rows of `pricing`."""
    target, worst = pricing.target, pricing.start.left
    thresholds = [threshold_for(target, answers, error, worst * level) for level in LEVELS]
    moved = [moved_to(each, target, answers) for each in thresholds if each is not None]
    steps = [pricing.step(each.comparison.after).changed(setting=each.threshold) for each in moved]
    return pricing.ladder("threshold", steps)


def moved_to(threshold: float, target: Target, answers: Answers) -> Moved:
    before = answers.rows["label"].to_numpy()
    flagged = answers.rows["yes"].to_numpy() >= answers.outputs.bar(threshold)
    return Moved(threshold, Comparison(target, before, answered(target, before, flagged)))


def threshold_for(target: Target, answers: Answers, error: Error, most: float) -> float | None:
    """The least move that leaves no group's rate above `most`. It lies between two scores, so it holds as printed."""
    sign, scale, shares = 1 if error == "false-alarms" else -1, answers.outputs.scale, answers.rows["yes"].to_numpy()
    scores = logit(shares.clip(1e-15, 1 - 1e-15)) if scale.margin else scale.low + shares * (scale.high - scale.low)
    toward_error, bars = sign * scores, []
    for rows in rated_groups(target, error).values():
        order = np.argsort(-toward_error[rows], kind="stable")
        past = np.cumsum(target.weights[rows][order]) > (most + 1e-9) * target.weights[rows].sum()
        bars += list(toward_error[rows][order][past][:1])
    if not bars:
        return None
    end = math.inf if scale.margin else max(sign * scale.low, sign * scale.high)
    between = _short_number_between(max(bars), toward_error[toward_error > max(bars)].min(initial=end))
    return None if between is None else sign * between + 0


def _short_number_between(low: float, high: float) -> float | None:
    """The nearest above `low` of those with few decimals. It stays clear of both, as scores may be single floats."""
    room = min(1e-6 * abs(low) + 1e-12, (high - low) / 4)
    for decimals in range(_FEWEST_DECIMALS, _MOST_DECIMALS):
        number = float(Decimal(low + room).quantize(Decimal(10) ** -decimals, ROUND_CEILING))
        if low < number < high - room:
            return number
    return None


def answered(target: Target, before: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """The answers, once these rows are flagged and no others. One that is let go is taken to get its own class."""
    other = np.where(target.flagged(target.label_codes), int(target.code == 0), target.label_codes)
    return np.where(flagged, target.code, np.where(target.flagged(before), other, before))


def margins(values: np.ndarray, outputs: Outputs, target: Target) -> np.ndarray:
    """How far each answer, of [texts, labels], is past the point at which the target is flagged, in log-odds."""
    at, bar = outputs.position(target.name, target.label), outputs.bar(target.threshold)
    for label, own in outputs.thresholds.items() if bar is None else ():
        bar = own if label == outputs.labels[at] else bar if outputs.rules.independent else 1 - own
    sides = outputs.rules.read(values, at)
    if bar is None and not outputs.rules.independent:
        return sides.of(sides.yes, np.delete(values, at, axis=1).max(axis=1)).log_odds
    return np.asarray(sides.log_odds - logit(np.clip(0.5 if bar is None else bar, 1e-7, 1 - 1e-7)))
