"""Estimates with 95% intervals. All are closed forms, so the same rows always give the same interval."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import scipy  # which loads scipy.stats, a slow import, at its first use

ALPHA = 0.05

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
    def from_bounds(cls, bounds: Bounds) -> "Estimate":
        value, low, high = (math.nan if number is None else number for number in bounds)
        return cls(value, low, high)

    def clipped(self, lowest: float, highest: float) -> Self:
        low, high = np.clip([self.low, self.high], lowest, highest).tolist()
        return replace(self, low=low, high=high)

    def to_dict(self) -> dict[str, Any]:
        bounds = {"value": self.value, "low": self.low, "high": self.high}
        return {name: number_or_none(number) for name, number in bounds.items()} | {"rows": self.rows}


def number_or_none(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def rate(outcomes: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """The share of true outcomes, with Wilson's interval. NaN outcomes are left out."""
    seen = _known(outcomes)
    if not len(seen):
        return Estimate()
    return Estimate(float(seen.mean()), *_wilson(int(seen.sum()), len(seen), alpha), len(seen))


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


def paired_rate_change(after: np.ndarray, before: np.ndarray, alpha: float = ALPHA) -> Estimate:
    """Of two rates on the same rows, by Agresti and Min's interval, which keeps its width if no row differs."""
    changes = _known(np.asarray(after, dtype=float) - np.asarray(before, dtype=float))
    if not len(changes):
        return Estimate()
    gained, lost, rows = (changes > 0).sum() + 0.5, (changes < 0).sum() + 0.5, len(changes) + 2
    centre = (gained - lost) / rows
    reach = scipy.special.ndtri(1 - alpha / 2) * math.sqrt(gained + lost - (gained - lost) ** 2 / rows) / rows
    return Estimate(float(changes.mean()), float(centre - reach), float(centre + reach), len(changes)).clipped(-1, 1)


@lru_cache(maxsize=4096)
def _wilson(count: int, rows: int, alpha: float) -> tuple[float, float]:
    low, high = scipy.stats.binomtest(count, rows).proportion_ci(1 - alpha, "wilson")
    return float(low), float(high)


def _known(values: np.ndarray) -> np.ndarray:
    numbers = np.asarray(values, dtype=float)
    return numbers[~np.isnan(numbers)]
