"""Levelling up: the lowest error for the worst-off group, within limits on what everyone else pays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit.rates import GAP_OF, Error, error_rates, rated_groups, wrong
from fairexplain.audit.targets import Target
from fairexplain.audit.tradeoffs import DEFAULT_BUDGET, MOST_RISE, check_budget
from fairexplain.errors import FairexplainError
from fairexplain.records import FORMAT, Note, Record, note

Fix = Literal["threshold", "mend", "correct", "guess"]  # guess is a correction that also uses a guessed group
OPPOSITE: dict[Error, Error] = {"false-alarms": "misses", "misses": "false-alarms"}
DEFAULT_TRADE = 0.05
LEVELS = (0.93, 0.86, 0.79, 0.72, 0.65, 0.58, 0.5, 0.42, 0.33, 0.22)  # of the worst group's rate, that fits aim at
_MARGIN = 1.5  # standard errors
_LEAST_GAIN = 0.1  # of the worst group's rate


class Limits(Record):
    error: Error
    budget: float = DEFAULT_BUDGET  # of accuracy
    max_trade: float = DEFAULT_TRADE  # the rise in the opposite error, over all rows

    @classmethod
    def given(cls, error: Error, budget: float | None, max_trade: float | None) -> "Limits":
        trade = DEFAULT_TRADE if max_trade is None else max_trade
        if not (isinstance(trade, Real) and 0 <= trade <= 1):
            raise FairexplainError(f"The most trade is a share from 0 to 1, and not {trade!r}: write 5 points as 0.05.")
        return cls(error=error, budget=check_budget(DEFAULT_BUDGET if budget is None else budget), max_trade=trade)


class Price(NamedTuple):
    value: float = 0
    at_most: float = 0  # on the test rows, allowing for their noise and for that of these


class Outcome(Record):
    """Of one fix, on rows that it was not fitted to."""

    worst: float  # the highest of the groups' rates
    rise: Price = Price()
    trade: Price = Price()
    cost: Price = Price()
    payer: tuple[str, float] | None = None  # the group whose opposite error rises most, and by how much
    threshold: float | None = None  # on the model's scale, where the fix is to move it
    helps: bool = False  # whether the worst-off group clearly gains

    def overruns(self, limits: Limits) -> list[str]:
        allowed = {"rise": MOST_RISE, "trade": limits.max_trade, "cost": limits.budget}
        return [name for name, most in allowed.items() if getattr(self, name).at_most > most + 1e-9]


class Ladder(Record):
    """Ever stronger fixes of one kind. The first changes nothing."""

    format: int = FORMAT
    fix: Fix
    error: Error
    group: str  # the worst off, before
    steps: tuple[Outcome, ...]

    def choose(self, limits: Limits) -> int:
        allowed = [at for at, step in enumerate(self.steps) if step.helps and not step.overruns(limits)]
        return min(allowed, key=lambda at: (self.steps[at].worst, self.steps[at].trade.value), default=0)

    def summary(self, at: int, limits: Limits) -> tuple[Note, ...]:
        facts = {"error": self.error, "group": self.group, "before": self.steps[0].worst}

        def described(kind: str, step: Outcome) -> Note:
            prices = {"trade": step.trade.value, "cost": step.cost.value, "overruns": step.overruns(limits)}
            return note(kind, after=step.worst, payer=step.payer, **facts, **prices)

        if at:
            return (described("levelled", self.steps[at]),)
        mildest = min((step for step in self.steps if step.helps), key=lambda step: step.trade.value, default=None)
        none = note("no_fix", budget=limits.budget, max_trade=limits.max_trade, **facts)
        return (none, described("mildest_fix", mildest)) if mildest else (none,)


@dataclass(frozen=True)
class Judge:
    """The rows that fixes are chosen on, with the start's answers to them."""

    target: Target
    before: np.ndarray
    error: Error
    tested: int  # the rows that the limits must then hold on

    @classmethod
    def of(cls, parts: Sequence[Target], before: np.ndarray, error: Error, tested: int) -> "Judge":
        """Each part counts alike. A start's training rows are many but flatter it; its validation rows are few."""
        rows = pd.concat([each.rows.assign(weight=each.weights / each.weights.sum()) for each in parts])
        return cls(replace(parts[0], rows=rows), before, error, tested)

    @cached_property
    def groups(self) -> dict[str, np.ndarray]:
        return rated_groups(self.target, self.error)

    @cached_property
    def worst_group(self) -> str:
        rates = error_rates(self.target, self.before, self.error)
        return max(rates, key=rates.__getitem__)

    def ladder(self, fix: Fix, answers: Sequence[np.ndarray]) -> Ladder:
        steps = tuple(map(self.outcome, [self.before, *answers]))
        return Ladder(fix=fix, error=self.error, group=self.worst_group, steps=steps)

    def outcome(self, after: np.ndarray) -> Outcome:
        target, error, both = self.target, self.error, (after, self.before)
        errors, opposites = ([wrong(target, each, kind) for each in both] for kind in (error, OPPOSITE[error]))
        rises = [self._price(errors, rows) for group, rows in self.groups.items() if group != self.worst_group]
        worst, earlier = (max(error_rates(target, each, error).values()) for each in both)
        gain = target.change(errors[0], errors[1], self.groups[self.worst_group])
        now, then = (error_rates(target, each, OPPOSITE[error]) for each in both)
        paid = ((group, now[group] - rate) for group, rate in then.items() if now[group] > rate)
        return Outcome(
            worst=worst,
            payer=max(paid, key=lambda each: each[1], default=None),
            rise=max(rises, key=lambda each: each.at_most, default=Price()),
            trade=self._price(opposites, target.counted(GAP_OF[OPPOSITE[error]])),
            cost=self._price([each != target.label_codes for each in both], target.counted("risk_difference")),
            helps=gain.high < 0 and worst <= (1 - _LEAST_GAIN) * earlier,
        )

    def _price(self, is_wrong: Sequence[np.ndarray], rows: np.ndarray) -> Price:
        """`is_wrong` after, and before."""
        rose, fell = (self.target.rate(own & ~other, rows).value for own, other in (is_wrong, is_wrong[::-1]))
        if not rose > 0:
            return Price(-np.nan_to_num(fell), 0)
        inverse_sizes = 1 / self.target.size(rows) + 1 / (self.tested * rows.mean())
        return Price(rose - fell, rose - fell + _MARGIN * math.sqrt((rose + fell - (rose - fell) ** 2) * inverse_sizes))


def best_fix(ladders: Mapping[Fix, Ladder], limits: Limits) -> Fix:
    """The lowest worst rate within the limits. Another fix must beat the plain threshold by a tenth of the way."""
    worst = {fix: ladder.steps[ladder.choose(limits)].worst for fix, ladder in ladders.items()}
    best, start = min(worst, key=worst.__getitem__), next(iter(ladders.values())).steps[0].worst
    return (
        "threshold" if worst.get("threshold", math.inf) <= worst[best] + _LEAST_GAIN * (start - worst[best]) else best
    )
