"""What a candidate gains and costs, read from its comparison with the start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.pushes import SMALLEST_PUSH
from fairexplain.audit.rates import ERROR_OF, ERRORS, GAP_OF, OPPOSITE, Error, Gap, GroupRates, wrong
from fairexplain.audit.targets import FEW_ROWS, GAP_KINDS, GapKind, Target
from fairexplain.fixes.ladders import LEAST_GAIN, Aim, Fix, Ladder, Price, Step
from fairexplain.records import Note, note

_MARGIN = 1.5  # standard errors
_CLEARLY_LEFT = 0.75  # of a gap
_MOSTLY = 2 / 3
_OPENED = 0.05


@dataclass(frozen=True)
class Pricing:
    """The rows that candidates are priced on, with the start's answers to them."""

    target: Target
    before: np.ndarray
    aim: Aim
    tested: int | None = None  # the rows that the limits must then hold on; None if these are the test rows
    push: float | None = None  # the start's, of the cues that are held out

    @classmethod
    def of(cls, parts: Sequence[Target], before: np.ndarray, aim: Aim, tested: int) -> "Pricing":
        """Each part counts alike. A start's training rows are many but flatter it; its validation rows are few."""
        rows = pd.concat([each.rows.assign(weight=each.weights / each.weights.sum()) for each in parts])
        return cls(replace(parts[0], rows=rows), before, aim, tested)

    @cached_property
    def start(self) -> Step:
        return self.step(self.before, self.push)

    @cached_property
    def worst_group(self) -> str:
        if not self._error:
            return ""
        rates = GroupRates(self.target, self.before).error_rates(self._error)
        return max(rates, key=rates.__getitem__)

    def ladder(self, fix: Fix, steps: Sequence[Step]) -> Ladder:
        return Ladder(fix=fix, aim=self.aim, group=self.worst_group, steps=(self.start, *steps))

    def step(self, after: np.ndarray, push: float | None = None) -> Step:
        comparison, labels = Comparison(self.target, self.before, after), self.target.label_codes
        step = self._levelling(comparison, self._error) if self._error else self._narrowing(comparison, push)
        step = step.changed(cost=self._price(after != labels, self.before != labels, comparison.answered))
        if _says_one_thing(comparison):
            usual = self.target.labels[int(np.bincount(after[after >= 0]).argmax())]
            return step.changed(helps=False, drawbacks=(note("says_one_thing", label=self.target.spoken(usual)),))
        return step

    @property
    def _error(self) -> Error | None:
        return next((error for error in ERRORS if error == self.aim), None)

    def _levelling(self, comparison: Comparison, error: Error) -> Step:
        def price(kind: Error, group: str | None = None) -> Price:
            after, before = (wrong(self.target, each, kind) for each in (comparison.after, comparison.before))
            return self._price(after, before, comparison.new.rows(GAP_OF[kind], group))

        rates, other = comparison.new.error_rates(error), OPPOSITE[error]
        left, earlier = max(rates.values()), max(comparison.old.error_rates(error).values())
        rises = [price(error, group) for group in rates if group != self.worst_group]
        paid = [(group, price(other, group).value) for group in comparison.new.error_rates(other)]
        gain = comparison.error_change(error, self.worst_group)
        return Step(
            left=left,
            helps=gain.high < 0 and left <= (1 - LEAST_GAIN) * earlier,
            trade=price(other),
            rise=max(rises, key=lambda each: each.at_most, default=Price()),
            payer=max((each for each in paid if each[1] > 0), key=lambda each: each[1], default=None),
        )

    def _narrowing(self, comparison: Comparison, push: float | None) -> Step:
        kind = next(kind for kind in GAP_KINDS if kind == self.aim)
        before, left = comparison.old.gap(kind), _width(comparison.new.gap(kind))
        is_narrower = before.excludes_zero and left <= _CLEARLY_LEFT * _width(before)
        was_pushed = self.push or 0
        calms_cues = was_pushed >= SMALLEST_PUSH and (push or 0) <= was_pushed / 2 and left <= _width(before)
        return Step(
            left=left,
            helps=(is_narrower and comparison.gap_change(kind).excludes_zero) or calms_cues,
            push=push,
            drawbacks=(*_levelling_down(comparison, kind), *_opened(comparison, kind)),
        )

    def _price(self, is_wrong: np.ndarray, was_wrong: np.ndarray, rows: np.ndarray) -> Price:
        rose, fell = (self.target.mean(each, rows) for each in (is_wrong & ~was_wrong, was_wrong & ~is_wrong))
        if not rose > 0:
            return Price(-np.nan_to_num(fell), 0)
        noise = 1 / self.target.size(rows) + 1 / (self.tested * rows.mean()) if self.tested else 0
        return Price(rose - fell, rose - fell + _MARGIN * math.sqrt((rose + fell - (rose - fell) ** 2) * noise))


def _width(gap: Gap) -> float:
    return abs(gap.value) if gap.known else 1


def _says_one_thing(comparison: Comparison) -> bool:
    """Whether it has all but stopped giving the positive label, or withholding it. That closes any gap."""
    after, before = (each.rate("risk_difference", None).value for each in (comparison.new, comparison.old))
    return comparison.target.collapsed(comparison.after) or after < before / 3 or 1 - after < (1 - before) / 3


def _levelling_down(comparison: Comparison, kind: GapKind) -> list[Note]:
    gap = comparison.old.gap(kind)
    if not (groups := gap.higher_and_lower) or (closed := _width(gap) - _width(comparison.new.gap(kind))) <= 0:
        return []
    if kind == "risk_difference":  # neither rate is the better one, so it goes by who is judged worse
        falls = {group: comparison.accuracy_change(group) for group in groups}
        return [note("accuracy_falls", group=group, by=-fall.value) for group, fall in falls.items() if fall.high < 0]
    served = groups[0] if kind == "tpr_gap" else groups[1]
    harm = comparison.error_change(ERROR_OF[kind], served).value
    if harm < max(_MOSTLY * closed, 0.02):
        return []
    return [note("levels_down", group=served, gap=kind, by=harm, wholly=harm >= closed - 1e-9)]


def _opened(comparison: Comparison, narrowed: GapKind) -> list[Note]:
    gaps = {kind: (comparison.old.gap(kind), comparison.new.gap(kind)) for kind in GAP_KINDS if kind != narrowed}
    return [
        note("widens", gap=kind, before=abs(before.value), after=abs(after.value))
        for kind, (before, after) in gaps.items()
        if abs(after.value) > abs(before.value) + _OPENED and after.excludes_zero and min(after.sizes) >= FEW_ROWS
    ]
