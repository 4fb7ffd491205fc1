"""What a candidate gains and costs, read from its comparison with the start."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.intervals import number_or_none
from fairexplain.audit.pushes import SMALLEST_PUSH
from fairexplain.audit.rates import ERROR_OF, ERRORS, GAP_OF, OPPOSITE, Error, Gap, GroupRates, rated_groups
from fairexplain.audit.tallies import each_text_once
from fairexplain.audit.targets import FEW_ROWS, GAP_KINDS, GapKind, Target
from fairexplain.fixes.ladders import Aim, Fix, Ladder, Price, Step
from fairexplain.records import Note, note

_MARGIN = 1.5  # standard errors
_LEAST_GAIN = 0.05  # of the worst group's rate
_CLEARLY_LEFT = 0.75  # of a gap
_MOSTLY = 2 / 3
_FEWEST_IN_AN_OVERLAP = 150  # they are many, and the noise of a smaller one's price would rule out any fix
_OPENED = 0.05

Cell = tuple[str | None, Error]  # a group, or all rows


class _Rows(NamedTuple):
    at: np.ndarray
    shares: np.ndarray  # of their weight
    noise: float  # the variance of a mean of them, and of as many test rows, for each unit of one row's

    def rate(self, is_wrong: np.ndarray) -> float:
        return float(self.shares @ is_wrong[self.at])

    def price(self, is_wrong: np.ndarray, was_wrong: np.ndarray) -> Price:
        now, then = is_wrong[self.at], was_wrong[self.at]
        rose, fell = float(self.shares @ (now & ~then)), float(self.shares @ (then & ~now))
        variance = max(rose + fell - (rose - fell) ** 2, 0) * self.noise
        return Price(rose - fell, rose - fell + _MARGIN * math.sqrt(variance) if rose else 0)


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
        rows = pd.concat(
            each.rows.assign(
                weight=each.weights / each.weights.sum(), once=each_text_once(each) / each_text_once(each).sum()
            )
            for each in parts
        )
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
        """A missing answer is a wrong one."""
        target, comparison = self.target, Comparison(self.target, self.before, after)
        errs, erred = self._errs(after), self._errs(self.before)
        prices = {cell: rows.price(errs, erred) for cell, rows in self._cells.items()}
        harms = [(price, cell) for cell, price in prices.items() if cell[0]]
        harms += [(rows.price(errs, erred), cell) for cell, rows in self._each_text_once.items()]
        harm, harmed = max(harms, key=lambda each: each[0].at_most, default=(Price(), None))
        aimed = self._levelling(comparison, self._error, prices) if self._error else self._narrowing(comparison, push)
        step = aimed.changed(
            cost=self._everyone.price(after != target.label_codes, self.before != target.label_codes),
            harm=harm,
            harmed=harmed if harm.at_most > 0 else None,
            precision=number_or_none(precision(target, after)),
        )
        if _says_one_thing(comparison):
            usual = target.labels[int(np.bincount(after[after >= 0]).argmax())]
            return step.changed(helps=False, drawbacks=(note("says_one_thing", label=target.spoken(usual)),))
        return step

    def trade(self, after: np.ndarray) -> float | None:
        """The rise in the opposite error alone."""
        rows = self._cells.get((None, OPPOSITE[self._error])) if self._error else None
        return rows.price(self._errs(after), self._errs(self.before)).value if rows else None

    def _errs(self, answers: np.ndarray) -> np.ndarray:
        target = self.target
        return np.asarray((target.flagged(answers) != target.flagged(target.label_codes)) | (answers < 0))

    @cached_property
    def _aimed_at(self) -> list[str]:
        return list(rated_groups(self.target, self._error)) if self._error else []

    @cached_property
    def _cells(self) -> dict[Cell, _Rows]:
        """Each error over all rows, and for every side with rows enough to be judged by its rate."""
        target, cells = self.target, dict[Cell, np.ndarray]()
        fewest = {"group": FEW_ROWS, "rest": FEW_ROWS, "overlap": _FEWEST_IN_AN_OVERLAP}
        for error in ERRORS:
            rows = {side: target.counted(GAP_OF[error], side) for side in target.sides}
            sure = {side: own for side, own in rows.items() if own.sum() >= fewest[target.sides[side].kind]}
            cells |= {
                (side, error): own for side, own in ({None: target.counted(GAP_OF[error])} | (sure or rows)).items()
            }
        cells |= {
            (side, self._error): target.counted(GAP_OF[self._error], side) for side in self._aimed_at if self._error
        }
        return {cell: self._rows(own) for cell, own in cells.items() if target.weights[own].any()}

    @cached_property
    def _each_text_once(self) -> dict[Cell, _Rows]:
        """The groups' cells as the gate also counts them."""
        once = np.asarray(self.target.rows.get("once", each_text_once(self.target)))
        groups = {cell: rows for cell, rows in self._cells.items() if cell[0]}
        return {cell: rows._replace(shares=once[rows.at] / once[rows.at].sum()) for cell, rows in groups.items()}

    @cached_property
    def _everyone(self) -> _Rows:
        return self._rows(self.target.counted("risk_difference"))

    def _rows(self, rows: np.ndarray) -> _Rows:
        weights = self.target.weights[rows]
        noise = 1 / self.target.size(rows) + 1 / (self.tested * rows.mean()) if self.tested else 0
        return _Rows(np.flatnonzero(rows), weights / weights.sum(), noise)

    @property
    def _error(self) -> Error | None:
        return next((error for error in ERRORS if error == self.aim), None)

    def _levelling(self, comparison: Comparison, error: Error, prices: Mapping[Cell, Price]) -> Step:
        left, earlier = (
            max(self._cells[group, error].rate(errs) for group in self._aimed_at)
            for errs in map(self._errs, (comparison.after, self.before))
        )
        rises = [prices[group, error] for group in self._aimed_at if group != self.worst_group]
        return Step(
            left=left,
            helps=left <= (1 - _LEAST_GAIN) * earlier and comparison.error_change(error, self.worst_group).high < 0,
            trade=prices.get((None, OPPOSITE[error]), Price()),
            rise=max(rises, key=lambda each: each.at_most, default=Price()),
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


def _width(gap: Gap) -> float:
    return abs(gap.value) if gap.known else 1


def precision(target: Target, answers: np.ndarray) -> float:
    """The share of flags that are right."""
    return target.mean(target.flagged(target.label_codes), target.flagged(answers))


def _says_one_thing(comparison: Comparison) -> bool:
    """Whether it has all but stopped giving the positive label, or withholding it. That closes any gap."""
    target = comparison.target
    after, before = (target.flagged(each).mean() for each in (comparison.after, comparison.before))
    return bool(target.collapsed(comparison.after) or after < before / 3 or 1 - after < (1 - before) / 3)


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
