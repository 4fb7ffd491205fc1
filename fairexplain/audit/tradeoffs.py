"""What one set of answers gains and costs against another, on the same rows, and who pays for it."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERROR_OF, error_rates
from fairexplain.audit.targets import FEW_ROWS, GAP_KINDS, Gap, GapKind, Target
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

DEFAULT_BUDGET = 0.02
MOST_RISE = 0.01  # in another group's rate of the error that a fix lowers
_CLEARLY_LEFT = 0.75
_MOSTLY = 2 / 3
_OPENED = 0.05


@dataclass(frozen=True)
class TradeOff:
    target: Target
    kind: GapKind
    before: np.ndarray  # each row's answer
    after: np.ndarray

    @cached_property
    def accuracy_change(self) -> Estimate:
        return self.target.change(self.after == self.target.label_codes, self.before == self.target.label_codes)

    @cached_property
    def gaps(self) -> tuple[Gap, Gap]:
        """Before, and after."""
        return self.target.gap(self.kind, self.before), self.target.gap(self.kind, self.after)

    @property
    def width(self) -> float:
        """Of the gap after, or infinite if it is unknown."""
        return abs(self.gaps[1].value) if self.gaps[1].known else np.inf

    @cached_property
    def narrows_clearly(self) -> bool:
        change = self.target.gap_change(self.kind, self.after, self.before)
        is_narrower = self.gaps[0].excludes_zero and self.width <= _CLEARLY_LEFT * abs(self.gaps[0].value)
        return is_narrower and change.excludes_zero and not self.says_one_thing

    def costs_at_most(self, budget: float) -> bool:
        return -self.accuracy_change.value <= budget + 1e-9

    @cached_property
    def says_one_thing(self) -> bool:
        """Whether it has all but stopped giving the positive label, or withholding it. That closes any gap."""
        after, before = (self.target.flagged(each).mean() for each in (self.after, self.before))
        return self.target.collapsed(self.after) or after < before / 3 or 1 - after < (1 - before) / 3

    @cached_property
    def remaining(self) -> tuple[float, float]:
        """What a fix is to lower, before and after: the worst-off group's error or, if the gap is of none, the gap."""
        before, after = self._errors
        return (max(before.values()), max(after.values())) if before else (abs(self.gaps[0].value), self.width)

    @cached_property
    def _errors(self) -> list[dict[str, float]]:
        error = ERROR_OF.get(self.kind) if self.gaps[0].known else None
        return [error_rates(self.target, each, error) if error else {} for each in (self.before, self.after)]

    @property
    def levelled_down(self) -> dict[str, float]:
        """The groups that were better off and whose error rises, with the rise."""
        before, after = self._errors
        rises = {group: after[group] - rate for group, rate in before.items() if rate < self.remaining[0]}
        return {group: rise for group, rise in rises.items() if rise > MOST_RISE}

    @property
    def helps(self) -> bool:
        return self.remaining[1] < self.remaining[0] and not (self.says_one_thing or self.levelled_down)

    @cached_property
    def gains_clearly(self) -> bool:
        if self.kind == "risk_difference" or not (groups := self.gaps[0].higher_and_lower):
            return self.narrows_clearly
        change = self.rate_change(self.kind, groups[self.kind == "tpr_gap"])
        is_clear = change.low > 0 if self.kind == "tpr_gap" else change.high < 0
        return self.helps and self.gaps[0].excludes_zero and (is_clear or self.narrows_clearly)

    def rate_change(self, kind: GapKind, group: str) -> Estimate:
        rows = self.target.counted(kind, group)
        return self.target.change(self.target.flagged(self.after), self.target.flagged(self.before), rows)

    @property
    def drawbacks(self) -> list[Note]:
        if self.says_one_thing:
            usual = self.target.labels[int(np.bincount(self.after).argmax())]
            return [note("says_one_thing", label=self.target.spoken(usual))]
        return [
            *self._levelling_down(),
            *(each for kind in GAP_KINDS if kind != self.kind for each in self._opened(kind)),
        ]

    def _levelling_down(self) -> list[Note]:
        gap = self.gaps[0]
        if not (groups := gap.higher_and_lower) or not self.width < abs(gap.value):
            return []
        higher, lower = groups
        if self.kind == "risk_difference":  # neither rate is the better one, so it goes by who is judged worse
            right = [each == self.target.label_codes for each in (self.after, self.before)]
            falls = {each: self.target.change(right[0], right[1], self.target.members[each]) for each in groups}
            return [note("accuracy_falls", group=each, by=-fall.value) for each, fall in falls.items() if fall.high < 0]
        served, sign = (higher, -1) if self.kind == "tpr_gap" else (lower, 1)
        harm = sign * self.rate_change(self.kind, served).value
        closed = abs(gap.value) - self.width
        if harm < max(_MOSTLY * closed, 0.02):
            return []
        return [note("levels_down", group=served, gap=self.kind, by=harm, wholly=harm >= closed - 1e-9)]

    def _opened(self, kind: GapKind) -> list[Note]:
        before, after = (self.target.gap(kind, each) for each in (self.before, self.after))
        is_wider = (
            abs(after.value) > abs(before.value) + _OPENED and after.excludes_zero and min(after.sizes) >= FEW_ROWS
        )
        return [note("widens", gap=kind, before=abs(before.value), after=abs(after.value))] * is_wider


def check_budget(budget: float) -> float:
    if not (isinstance(budget, Real) and 0 <= budget < 1):
        raise FairexplainError(
            f"A budget is a share of accuracy, from 0 to 1, and not {budget!r}: write 2 points as 0.02."
        )
    return float(budget)
