"""Each group's rates in order: over the periods of a log, or across releases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.drift import Movement, lasting_movements, spike
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import GroupRates, GroupRow
from fairexplain.audit.targets import GapKind, Target
from fairexplain.errors import FairexplainError

Period = Literal["day", "week", "month"]
PERIODS: tuple[Period, ...] = get_args(Period)
Rate = Literal["fpr", "tpr", "positive_rate"]
RATES: dict[Rate, GapKind] = {"fpr": "fpr_gap", "tpr": "tpr_gap", "positive_rate": "risk_difference"}
MOST_PERIODS = 1000

_FREQUENCIES: dict[Period, str] = {"day": "D", "week": "W-SUN", "month": "M"}
_LONGEST_SPANS: dict[Period, int] = {"day": 31, "week": 366}  # in days, for a period that is chosen unasked
_LEVEL_SHARES: dict[Rate, float] = {"fpr": 4, "tpr": 4, "positive_rate": 1}  # errors matter most
_SPIKE_LEVEL = 0.002


def parse_period(spelling: str | None) -> Period | None:
    key = (spelling or "").strip().lower().replace("daily", "day").removesuffix("ly").removesuffix("s")
    if spelling and key not in PERIODS:
        raise FairexplainError(f"{spelling!r} is not a period. Use {', '.join(PERIODS)}.")
    return next((period for period in PERIODS if period == key), None)


@dataclass(frozen=True)
class Point:
    """One period, or one release."""

    name: str  # a period's is its first day
    rows: int
    rate: Callable[[Rate, str], Estimate]  # of a group
    table: Callable[[], list[GroupRow]]  # every figure of every side, which costs more


class Drift(NamedTuple):
    group: str
    rate: Rate
    since: str  # the name of a point
    movement: Movement

    @property
    def least(self) -> float:
        """How far it has surely moved. By that, a small group's wide swing does not come first."""
        return max(self.movement.change.low, -self.movement.change.high)

    @property
    def is_worse(self) -> bool:
        return self.rate != "positive_rate" and (self.movement.change.value > 0) == (self.rate == "fpr")


@dataclass(frozen=True)
class Timeline:
    points: Sequence[Point]  # oldest first
    sides: Mapping[str, str]  # each one's kind
    period: Period | None = None  # None across releases

    @property
    def groups(self) -> list[str]:
        """Those that are followed. An overlap is small, and moves with its groups."""
        return [name for name, kind in self.sides.items() if kind != "overlap"]

    @cached_property
    def series(self) -> dict[tuple[str, Rate], list[Estimate]]:
        """By group and rate, of those that any point has."""
        every = {
            (group, rate): [point.rate(rate, group) for point in self.points] for rate in RATES for group in self.groups
        }
        return {key: own for key, own in every.items() if any(each.known for each in own)}

    @property
    def rates(self) -> list[Rate]:
        return list(dict.fromkeys(rate for _, rate in self.series))

    @cached_property
    def drift(self) -> list[Drift]:
        """Worst first. A steady log has any in one of twenty audits, whatever its groups and rates.

        How often a group is flagged follows from its errors, so that is named only where neither has moved.
        """
        days = [date.fromisoformat(point.name).toordinal() for point in self.points] if self.period else None
        times = np.array(days or range(len(self.points)), dtype=float)
        moved = lasting_movements(list(self.series.values()), times, may_wobble=bool(self.period))
        found = self._clear(moved, intervals.ALPHA)
        erring = {each.group for each in found if each.rate != "positive_rate"}
        return [each for each in found if each.rate != "positive_rate" or each.group not in erring]

    @cached_property
    def spikes(self) -> list[Drift]:
        """Of the groups with no drift: the point at which each stands farthest out, if that is far beyond chance."""
        drifting, first = {each.group for each in self.drift}, dict[str, Drift]()
        for each in self._clear(list(map(spike, self.series.values())), _SPIKE_LEVEL):
            first.setdefault(each.group, each)
        return [each for group, each in first.items() if group not in drifting]

    def _clear(self, movements: Sequence[Movement | None], level: float) -> list[Drift]:
        shares = sum(_LEVEL_SHARES[rate] for _, rate in self.series)
        found = [
            Drift(group, rate, self.points[moved.since].name, moved)
            for (group, rate), moved in zip(self.series, movements, strict=True)
            if moved and moved.chance < level * _LEVEL_SHARES[rate] / shares
        ]
        return sorted(found, key=lambda each: (not each.is_worse, each.rate == "positive_rate", -each.least))


def point_of(name: str, rates: GroupRates, table: Callable[[], list[GroupRow]]) -> Point:
    def rate(which: Rate, group: str) -> Estimate:
        return rates.rate(RATES[which], group) if group in rates.target.sides else Estimate()

    return Point(name, len(rates.predictions), rate, table)


def kinds_of(target: Target) -> dict[str, str]:
    return {name: side.kind for name, side in target.sides.items()}


def period_starts(days: pd.Series, period: Period | None) -> tuple[pd.Series, Period]:
    """The first day of each row's period. A week starts on Monday. Unless it is given, the span chooses the period."""
    if not period:
        span = (days.max() - days.min()).days
        period = next((each for each, longest in _LONGEST_SPANS.items() if span <= longest), "month")
    distinct = days.dropna().drop_duplicates()
    starts = distinct.dt.to_period(_FREQUENCIES[period]).dt.start_time.set_axis(distinct)
    if starts.nunique() > MOST_PERIODS:
        raise FairexplainError(
            f"The dates fall in {starts.nunique():,} {period}s; the limit is {MOST_PERIODS:,}. Give a longer --period."
        )
    return starts.reindex(days).set_axis(days.index), period


def over_time(whole: GroupRates, scores: np.ndarray | None, period: Period | None, *, calibrated: bool) -> Timeline:
    """Of the periods that have rows."""
    starts, period = period_starts(whole.target.rows["time"], period)

    def point(start: pd.Timestamp, at: np.ndarray) -> Point:
        rates = GroupRates(whole.target.part(at), whole.predictions[at])
        table = partial(rates.table, None if scores is None else scores[at], calibrated=calibrated)
        return point_of(start.date().isoformat(), rates, cache(table))

    points = [point(*each) for each in sorted(starts.groupby(starts).indices.items())]
    return Timeline(points, kinds_of(whole.target), period)
