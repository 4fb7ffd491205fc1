"""Logs whose rates are known, for the benchmark of drift and for its tests."""

from collections.abc import Callable

import numpy as np
import pandas as pd

FIRST_DAY = pd.Timestamp("2026-01-05")  # a Monday
GROUPS = ("a", "b", "c")

Change = Callable[[np.ndarray], np.ndarray | float]  # from each row's week to how far a rate of group a has moved


def steady(weeks: np.ndarray) -> float:
    return 0


def simulated_log(
    seed: int,
    false_alarms: Change = steady,
    misses: Change = steady,
    *,
    weeks: int = 12,
    rows: int = 2000,
    positive: float = 0.3,
    usual: tuple[float, float] = (0.1, 0.2),
    wobble: float = 0,
) -> pd.DataFrame:
    """`rows` are a week's, and `usual` the rates of false alarms and of misses.

    `wobble` is the standard deviation of a shift that each group's errors get afresh each week.
    """
    draw, count = np.random.default_rng(seed), weeks * rows
    week, group = np.repeat(np.arange(weeks), rows), draw.integers(len(GROUPS), size=count)
    is_true, moved = draw.random(count) < positive, group == 0
    chance = np.where(is_true, usual[1] + moved * misses(week), usual[0] + moved * false_alarms(week))
    flagged = is_true != (draw.random(count) < chance + draw.normal(0, wobble, (weeks, len(GROUPS)))[week, group])
    return pd.DataFrame(
        {
            "text": np.char.add("comment ", np.arange(count).astype(str)),
            "label": is_true.astype(int),
            "group": np.array(GROUPS)[group],
            "score": (flagged * 0.5 + draw.uniform(0.01, 0.49, count)).round(3),
            "at": FIRST_DAY + pd.to_timedelta(week * 7 * 24 + draw.integers(7 * 24, size=count), unit="h"),
        }
    )
