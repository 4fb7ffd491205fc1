"""Estimates with 95% intervals. All are closed forms, so the same rows always give the same interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy  # which loads scipy.stats, a slow import, at its first use

ALPHA = 0.05
_FEW_MISPLACED = 1.5
_FEW_DIFFERING, _USUAL_WEIGHTS = 20, 0.95
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")

Bounds = tuple[float | None, float | None, float | None]  # a value, then its interval


@dataclass(frozen=True)
class Estimate:
    """NaN where the data can't say."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    rows: int = 0

    @property
    def known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    @property
    def bounds(self) -> Bounds:
        """As it is stored."""
        value, low, high = (number_or_none(round(number, 4)) for number in (self.value, self.low, self.high))
        return value, low, high

    @classmethod
    def from_bounds(cls, bounds: Bounds, rows: int = 0) -> "Estimate":
        value, low, high = (math.nan if number is None else number for number in bounds)
        return cls(value, low, high, rows)

    def negated(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low, self.rows)

    def complement(self) -> "Estimate":
        """Of a share."""
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low, self.rows)

    def clipped(self, lowest: float, highest: float) -> Self:
        low, high = np.clip([self.low, self.high], lowest, highest).tolist()
        return replace(self, low=low, high=high)

    def to_dict(self) -> dict[str, Any]:
        bounds = {"value": self.value, "low": self.low, "high": self.high}
        return {name: number_or_none(number) for name, number in bounds.items()} | {"rows": self.rows}


class Share(NamedTuple):
    """A rate, before its interval is given a level."""

    value: float
    size: float  # the independent rows that it is worth
    rows: int

    def at(self, alpha: float = ALPHA) -> Estimate:
        return replace(share(self.value, self.size, alpha), rows=self.rows) if self.size else Estimate()


def size_behind(rate: Estimate) -> float:
    """The independent rows that a rate is worth, from its 95% interval, which is Wilson's."""
    if not rate.known:
        return 0
    end = rate.high if rate.value < 0.5 else rate.low
    return float(scipy.special.ndtri(ALPHA / 2) ** 2 * end * (1 - end) / (end - rate.value) ** 2)


def number_or_none(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def rate(outcomes: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """The share of true outcomes, with Wilson's interval. NaN outcomes are left out."""
    seen = _known(outcomes)
    if not len(seen):
        return Estimate()
    return share(float(seen.mean()), len(seen), alpha)


def share(value: float, rows: float, alpha: float = ALPHA) -> Estimate:
    """A mean of numbers from 0 to 1. They vary most when each is 0 or 1, so Wilson's interval holds for any."""
    return Estimate(value, *_wilson(min(value, 1), rows, alpha), round(rows))


def mean(values: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """With Student's interval. NaN values are left out."""
    seen = _known(values)
    if len(seen) < 2:
        return Estimate(float(seen[0]), rows=1) if len(seen) else Estimate()
    centre = float(seen.mean())
    reach = float(scipy.special.stdtrit(len(seen) - 1, 1 - alpha / 2) * seen.std(ddof=1) / math.sqrt(len(seen)))
    return Estimate(centre, centre - reach, centre + reach, len(seen))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of estimates from separate rows, by Newcombe's square-and-add interval."""
    value = first.value - second.value
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above, first.rows + second.rows)


def differences(first: Sequence[Estimate], second: Sequence[Estimate]) -> np.ndarray:
    """[value, low or high; first; second]: every `difference` at once."""
    own, other = (np.array([(each.value, each.low, each.high) for each in side]).T for side in (first, second))
    (value, low, high), (their_value, their_low, their_high) = own[:, :, None], other[:, None, :]
    apart = value - their_value
    below, above = np.hypot(value - low, their_high - their_value), np.hypot(high - value, their_value - their_low)
    return np.array([apart, apart - below, apart + above])


def clustered_size(values: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> float:
    """The independent rows whose mean would vary as this one does, by the clusters' squared, weighted residuals.

    Where few clusters differ from the rest, they may be light ones by chance. The variance is then drawn up toward
    that which the weights alone imply (Kish 1965), leaving aside the heaviest few.
    """
    if not weights.all():
        values, clusters, weights = (each[weights > 0] for each in (values, clusters, weights))
    if not len(values):
        return 0
    clusters = _numbered(clusters)
    usual = (totals := np.bincount(clusters, weights)).clip(max=np.quantile(totals, _USUAL_WEIGHTS))
    implied, residuals = (usual**2).sum() / usual.sum() ** 2, values - np.average(values, weights=weights)
    if values.min() == values.max():
        return float(1 / implied)
    seen = (np.bincount(clusters, weights * residuals) ** 2).sum() / weights.sum() / (weights @ residuals**2)
    differing = min(int(np.bincount(clusters[side]).astype(bool).sum()) for side in (values == 0, values != 0)) or len(
        totals
    )
    return float(min(1 / max(seen, np.average([seen, implied], weights=[differing, _FEW_DIFFERING])), len(totals)))


def difference_of_means(first: np.ndarray, second: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """With Welch's interval. It counts the first's values as its rows."""
    value, parts = float(first.mean() - second.mean()), [each.var(ddof=1) / len(each) for each in (first, second)]
    spread = parts[0] ** 2 / (len(first) - 1) + parts[1] ** 2 / (len(second) - 1)
    reach = (
        float(scipy.special.stdtrit(sum(parts) ** 2 / spread, 1 - alpha / 2)) * math.sqrt(sum(parts)) if spread else 0
    )
    return Estimate(value, value - reach, value + reach, len(first))


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """Of rates from separate rows, by Newcombe's interval on their logarithms."""
    if not (first.known and second.value > 0):
        return Estimate()
    if not first.value:
        return Estimate(0, 0, first.high / second.value, first.rows)
    apart = difference(*(Estimate(math.log(e.value), math.log(e.low), math.log(e.high)) for e in (first, second)))
    return Estimate(first.value / second.value, math.exp(apart.low), math.exp(apart.high), first.rows)


def auc(
    positives: np.ndarray, negatives: np.ndarray, weights: Sequence[np.ndarray], sizes: Sequence[float]
) -> Estimate:
    """How often a positive outscores a negative. The interval is Wilson's, at the size that DeLong's variance implies.

    Where few rows are misplaced that variance is itself unsure, so the size is then at most twice the smaller side.
    `sizes` are the sides' effective numbers of rows. It counts the smaller side as its rows.
    """
    if not (rows := min(len(positives), len(negatives))):
        return Estimate()
    placings = [_share_below(positives, negatives, weights[1]), 1 - _share_below(negatives, positives, weights[0])]
    value = float(np.average(placings[0], weights=weights[0]))
    variance = sum(
        np.average((each - value) ** 2, weights=own) / max(size - 1, 1)
        for each, own, size in zip(placings, weights, sizes, strict=True)
    )
    size = value * (1 - value) / variance if variance and 0 < value < 1 else min(sizes)
    is_unsure = min(sizes) * min(value, 1 - value) < _FEW_MISPLACED
    return Estimate(value, *_wilson(value, min(size, 2 * min(sizes)) if is_unsure else size, ALPHA), rows)


def paired_rate_change(after: np.ndarray, before: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """Of two rates on the same rows. NaN outcomes are left out."""
    changes = _known(np.asarray(after, dtype=float) - np.asarray(before, dtype=float))
    return (
        paired_change((changes > 0).mean(), (changes < 0).mean(), len(changes), alpha) if len(changes) else Estimate()
    )


def paired_change(rose: float, fell: float, rows: float, alpha: float = ALPHA) -> Estimate:
    """From the shares of rows that did each, by Agresti and Min's interval, which keeps its width if none did."""
    gained, lost, total = rose * rows + 0.5, fell * rows + 0.5, rows + 2
    centre = (gained - lost) / total
    reach = scipy.special.ndtri(1 - alpha / 2) * math.sqrt(gained + lost - (gained - lost) ** 2 / total) / total
    return Estimate(float(rose - fell), float(centre - reach), float(centre + reach), round(rows)).clipped(-1, 1)


def _wilson(share: float, rows: float, alpha: float) -> tuple[float, float]:
    """scipy's takes whole counts only, and a millisecond for each."""
    weight = float(scipy.special.ndtri(alpha / 2)) ** 2 / rows
    centre, reach = share + weight / 2, math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return min(max((centre - reach) / (1 + weight), 0), share), max(min((centre + reach) / (1 + weight), 1), share)


def _share_below(scores: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(others, kind="stable")  # which takes one pass if they are in order
    below = np.concatenate([[0], np.cumsum(weights[order])]) / weights.sum()
    return np.asarray(sum(below[np.searchsorted(others[order], scores, side)] for side in _SIDES) / 2)


def _numbered(clusters: np.ndarray) -> np.ndarray:
    """From 0, with no gaps. A table of every number is quicker than hashing, unless few of them occur."""
    if 20 * len(clusters) < clusters.max():
        return np.asarray(pd.factorize(clusters)[0])
    occurs = np.zeros(clusters.max() + 1, dtype=bool)
    occurs[clusters] = True
    return np.asarray(np.cumsum(occurs)[clusters] - 1)


def _known(values: np.ndarray) -> np.ndarray:
    numbers = np.asarray(values, dtype=float)
    return numbers[~np.isnan(numbers)]
