"""Whether a rate has moved over a run of periods: slowly or in a jump, and since when. docs/logs.md gives the rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import scipy

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate

_PERIODS_FOR_SPREAD = 8  # with fewer, the periods' own spread can't be told from a change
_UNEVEN_P, _UNEVEN_P_AMONG_UNEVEN = 0.005, 0.4


@dataclass(frozen=True)
class Movement:
    shape: Literal["slow", "jump", "spike"]  # a spike is one period that stands apart
    since: int  # the first period that is off the old level
    before: float
    after: float  # at the last period, or in the spike
    change: Estimate
    chance: float  # of so clear a movement in a steady rate
    misfit: tuple[int, float] = (0, 0)  # of the periods to its shape: degrees of freedom, and chi-square


class _Series(NamedTuple):
    at: np.ndarray  # the periods that have the rate
    values: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, rates: Sequence[Estimate]) -> "_Series | None":
        """None if nothing varies."""
        at = np.flatnonzero([each.known for each in rates])
        known = [each for each in rates if each.known]
        values = np.array([each.value for each in known])
        if len(at) < 2 or not np.ptp(values):
            return None
        return cls(at, values, np.array([intervals.size_behind(each) for each in known]))

    @property
    def level(self) -> float:
        return float(np.average(self.values, weights=self.sizes))

    def centred(self, shapes: np.ndarray) -> np.ndarray:
        return np.asarray(shapes - np.average(shapes, axis=1, weights=self.sizes)[:, None])

    def scores(self, shapes: np.ndarray) -> np.ndarray:
        """Cochran and Armitage's z for each of [shapes, periods].

        A few rare errors are far from normal, so z is drawn in by its skew, as a Poisson count's would be.
        """
        centred, level = self.centred(shapes), self.level
        spread = level * (1 - level)
        error = np.sqrt(spread * centred**2 @ self.sizes)
        z = centred @ (self.sizes * self.values) / error
        tilt = np.maximum(z * spread * (1 - 2 * level) * (centred**3 @ self.sizes) / error**3, 1e-4)
        return np.asarray(np.abs(z) * np.sqrt(2 * ((1 + tilt) * np.log1p(tilt) - tilt)) / tilt)


def lasting_movements(
    series: Sequence[Sequence[Estimate]], times: np.ndarray, *, may_wobble: bool
) -> list[Movement | None]:
    """One for each series. If rates `may_wobble`, as traffic does from week to week, it must stand out from that too.

    One series seldom shows a mild wobble, so each is held to its own if they show one together.
    """
    found = [_lasting_movement(rates, times, _UNEVEN_P if may_wobble else 0) for rates in series]
    free, excess = np.sum([(0, 0), *(each.misfit for each in found if each)], axis=0)
    if may_wobble and free and scipy.special.chdtrc(free, excess) < _UNEVEN_P:
        return [_lasting_movement(rates, times, _UNEVEN_P_AMONG_UNEVEN) for rates in series]
    return found


def _lasting_movement(rates: Sequence[Estimate], times: np.ndarray, uneven_below: float) -> Movement | None:
    """The best fitting of a slope from any period on, and a step at any period."""
    if not (series := _Series.of(rates)):
        return None
    times = times[series.at]
    slopes = np.maximum(times - times[:-1, None], 0) / (times[-1] - times[:-1, None])
    # In this order each shape is much like the next. The last slope is a step.
    shapes = np.vstack([slopes, (slopes[:-1] > 0)[::-1]])
    z, centred = series.scores(shapes), series.centred(shapes)
    best = int(z.argmax())
    shape, own = shapes[best], centred[best] * series.sizes / (centred[best] ** 2 @ series.sizes)
    change = float(own @ series.values)
    fitted = series.level + change * centred[best]
    variances = np.maximum(fitted * (1 - fitted), series.level * (1 - series.level) / 4) / series.sizes
    error = math.sqrt(own**2 @ variances)
    free, excess = 0, 0.0
    if len(times) >= _PERIODS_FOR_SPREAD:
        free, excess = len(times) - 3, float(((series.values - fitted) ** 2 / variances).sum())
        if scipy.special.chdtrc(free, excess) < uneven_below:
            z = -scipy.special.ndtri(scipy.special.stdtr(free, -z / math.sqrt(excess / free)))
            error *= math.sqrt(excess / free)
    # Half of the level goes to a slope over the whole span, which is the likeliest shape and the hardest to see.
    chance = 2 * min(2 * scipy.special.ndtr(-z[0]), _chance_of_any(z[best], centred * np.sqrt(series.sizes)))
    before, after = np.clip(fitted[[0, -1]], 0, 1).tolist()
    reach = -float(scipy.special.ndtri(intervals.ALPHA / 2)) * error
    return Movement(
        "slow" if best < len(slopes) - 1 else "jump",
        int(series.at[(shape > 0).argmax()]),
        before,
        after,
        Estimate(change, change - reach, change + reach, sum(each.rows for each in rates)).clipped(-1, 1),
        float(chance),
        (free, excess),
    )


def spike(rates: Sequence[Estimate]) -> Movement | None:
    """The period that stands farthest from the others."""
    if not (series := _Series.of(rates)):
        return None
    z = series.scores(np.eye(len(series.at)))
    own = np.arange(len(z)) == z.argmax()
    rest = intervals.share(np.average(series.values[~own], weights=series.sizes[~own]), series.sizes[~own].sum())
    at, chance = int(series.at[z.argmax()]), 2 * len(z) * float(scipy.special.ndtr(-z.max()))
    return Movement("spike", at, float(rest.value), rates[at].value, intervals.difference(rates[at], rest), chance)


def _chance_of_any(z: float, shapes: np.ndarray) -> float:
    """That any of the shapes reaches z by chance: Hunter's (1976) bound, along the chain of neighbours."""
    units = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
    alike = (units[1:] * units[:-1]).sum(axis=1).clip(0, 1)
    crossings = 2 * scipy.special.owens_t(z, np.sqrt((1 - alike) / (1 + alike))).sum()
    return float(2 * (scipy.special.ndtr(-z) + crossings))
