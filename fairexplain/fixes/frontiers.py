"""A frontier of refits, with their figures on rows and cues that they were not fitted to, and choosing among them."""

from fairexplain.audit.pushes import SMALLEST_PUSH
from fairexplain.audit.targets import GapKind
from fairexplain.records import FORMAT, Note, Record, note

_PROBABILITY_PER_PUSH = 0.25  # at the boundary, which puts a push and a gap on one scale


class Point(Record):
    accuracy_change: float = 0
    gap: float  # its absolute value
    push: float | None  # of the cues that were held out
    narrows_clearly: bool = False
    says_one_thing: bool = False
    drawbacks: tuple[Note, ...] = ()

    @property
    def unfairness(self) -> float:
        return self.gap + _PROBABILITY_PER_PUSH * (self.push or 0)


class Frontier(Record):
    format: int = FORMAT
    kind: GapKind
    held_out: tuple[str, ...]
    start: Point
    points: tuple[Point, ...]

    def choose(self, budget: float) -> int:
        """The fairest point within the budget, one that is clearly better first. If none is within it, the nearest."""

        def rank(at: int) -> tuple[bool, float, bool, float]:
            point = self.points[at]
            return (
                point.says_one_thing,
                max(-point.accuracy_change - budget, 0),
                not self.is_better(point),
                point.unfairness,
            )

        return min(range(len(self.points)), key=rank)

    def is_better(self, point: Point) -> bool:
        before, after = self.start.push or 0, point.push or 0
        calms_cues = before >= SMALLEST_PUSH and after <= before / 2 and point.gap <= self.start.gap
        return (point.narrows_clearly or calms_cues) and not point.says_one_thing

    def is_worth(self, at: int, budget: float) -> bool:
        return self.is_better(self.points[at]) and -self.points[at].accuracy_change <= budget

    def summary(self, at: int, budget: float | None = None) -> tuple[Note, ...]:
        """With a budget, the point is the one that was chosen for it."""
        point, start = self.points[at], self.start
        facts = {"gaps": [start.gap, point.gap], "pushes": [start.push, point.push], "accuracy": point.accuracy_change}
        missed = None if budget is None or self.is_worth(at, budget) else budget
        return note("point", gap=self.kind, is_better=self.is_better(point), missed=missed, **facts), *point.drawbacks
