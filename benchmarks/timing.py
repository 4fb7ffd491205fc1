"""Timing work beside its baseline, and the lines of the table that reports it."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Line(NamedTuple):
    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""


def seconds(*works: Callable[[], Any], repeats: int) -> list[float]:
    """The median time of each. They take turns, so that a slow spell of the machine falls on all."""
    times = []
    for _ in range(repeats):
        for work in works:
            started = time.perf_counter()
            work()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[position :: len(works)]) for position in range(len(works))]


def faster(work: str, ours: float, baseline: float, least: float) -> Line:
    ratio = baseline / ours
    return Line(
        work, duration(ours), duration(baseline), f"{ratio:.2f}× as fast", target(f"≥ {least:g}×", ratio >= least)
    )


def within(work: str, ours: float, baseline: float, most: float, unit: str) -> Line:
    ratio = ours / baseline
    sizes = (duration(each) if unit == "s" else f"{each:,.0f} {unit}" for each in (ours, baseline))
    return Line(work, next(sizes), next(sizes), f"{ratio:.2f}×", target(f"≤ {most:g}×", ratio <= most))


def duration(time_taken: float) -> str:
    return f"{time_taken:.1f} s" if time_taken >= 1 else f"{1000 * time_taken:.1f} ms"


def target(wanted: str, met: bool) -> str:
    return f"{wanted}: {'met' if met else '**missed**'}"
