"""Every fix is a ladder of candidates with one price list, and one function chooses among them all."""

from collections.abc import Sequence
from numbers import Real
from typing import Literal, NamedTuple

from fairexplain.audit.rates import ERROR_OF, ERRORS, Error
from fairexplain.audit.targets import GapKind
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, Record, note

Fix = Literal["threshold", "correct", "guess", "mend", "retrain"]  # guess is a correction that uses a guessed group
Aim = Error | GapKind | Literal["attention"]  # to lower: the worst-off group's error, a gap, or AUSC
DEFAULT_BUDGET, DEFAULT_TRADE = 0.02, 0.05
MOST_RISE = 0.01  # in another group's rate of the error that a fix lowers
LEVELS = (0.93, 0.86, 0.79, 0.72, 0.65, 0.58, 0.5, 0.42, 0.33, 0.22)  # of the worst group's rate, that fits aim at
LEAST_GAIN = 0.1  # as a share of what there is to gain
_PROBABILITY_PER_PUSH = 0.25  # at the boundary, which puts a push and a gap on one scale


def aim_for(kind: GapKind) -> Aim:
    """A gap in an error is best closed by lowering that error for the worst-off group."""
    return ERROR_OF.get(kind) or kind


class Limits(Record):
    budget: float = DEFAULT_BUDGET  # of accuracy
    max_trade: float = DEFAULT_TRADE  # the rise in the opposite error, over all rows

    @classmethod
    def given(cls, budget: float | None = None, max_trade: float | None = None) -> "Limits":
        if budget is not None and not (isinstance(budget, Real) and 0 <= budget < 1):
            raise FairexplainError(
                f"A budget is a share of accuracy, from 0 to 1, and not {budget!r}: write 2 points as 0.02."
            )
        if max_trade is not None and not (isinstance(max_trade, Real) and 0 <= max_trade <= 1):
            raise FairexplainError(
                f"The most trade is a share from 0 to 1, and not {max_trade!r}: write 5 points as 0.05."
            )
        return cls().changed(budget=budget, max_trade=max_trade)


class Price(NamedTuple):
    value: float = 0
    at_most: float = 0  # on the test rows, allowing for their noise and for that of these


class Step(Record):
    """One candidate, on rows that it was not fitted to."""

    left: float  # of what its ladder aims to lower
    helps: bool = False  # whether that clearly falls
    cost: Price = Price()  # in accuracy
    trade: Price = Price()  # of a ladder for an error: in the opposite one
    rise: Price = Price()  # and in that error, for another group
    payer: tuple[str, float] | None = None  # the group whose opposite error rises most, and by how much
    push: float | None = None  # of the cues that were held out, where the fit was to calm cues too
    drawbacks: tuple[Note, ...] = ()
    setting: float | None = None  # a threshold on the model's scale, or λ
    model: str | None = None  # where it has been made

    @property
    def unfairness(self) -> float:
        return self.left + _PROBABILITY_PER_PUSH * (self.push or 0)

    def overruns(self, limits: Limits, *, surely: bool = True) -> list[str]:
        """The limits that it breaks or, with `surely`, may break on other rows."""
        allowed = {"rise": MOST_RISE, "trade": limits.max_trade, "cost": limits.budget}
        prices = {name: getattr(self, name).at_most if surely else getattr(self, name).value for name in allowed}
        return [name for name, most in allowed.items() if prices[name] > most + 1e-9]

    def unmade(self) -> "Step":
        return self.model_copy(update={"model": None})


class Ladder(Record):
    """Fixes of one kind. The first changes nothing."""

    fix: Fix
    aim: Aim
    group: str = ""  # the worst off before, where the aim is an error
    held_out: tuple[str, ...] = ()  # the cues that no fit saw
    steps: tuple[Step, ...]


class Choice(NamedTuple):
    ladder: Ladder
    at: int

    @property
    def step(self) -> Step:
        return self.ladder.steps[self.at]

    @property
    def share_left(self) -> float:
        """Ladders are priced on different rows, so each is measured from its own start."""
        return self.step.unfairness / (self.ladder.steps[0].unfairness or 1) if self.at else 1

    def summary(self, limits: Limits) -> tuple[Note, ...]:
        ladder = self.ladder
        if self.at:
            return (self._described("levelled", limits), *self.step.drawbacks)
        facts = {"before": self.step.left, "budget": limits.budget}
        if ladder.aim in ERRORS:
            none = note("no_fix", error=ladder.aim, group=ladder.group, max_trade=limits.max_trade, **facts)
        else:
            none = note("no_narrowing", gap=ladder.aim, **facts)
        helping = [Choice(ladder, at) for at, step in enumerate(ladder.steps) if step.helps]
        mildest = min(helping, key=lambda each: (each.step.trade.value, each.step.cost.value), default=None)
        return (none, mildest._described("mildest_fix", limits)) if mildest else (none,)

    def _described(self, kind: str, limits: Limits) -> Note:
        ladder, step, start = self.ladder, self.step, self.ladder.steps[0]
        if ladder.aim in ERRORS:
            prices = {"trade": step.trade.value, "cost": step.cost.value, "payer": step.payer}
            facts = {"error": ladder.aim, "group": ladder.group, "before": start.left, "after": step.left}
            return note(kind, overruns=step.overruns(limits), **facts, **prices)
        return note(
            "point",
            gap=ladder.aim,
            is_better=step.helps,
            gaps=[start.left, step.left],
            pushes=[start.push, step.push],
            accuracy=-step.cost.value,
            is_mildest=kind == "mildest_fix",
            overruns=step.overruns(limits),
        )


def choose(ladders: Sequence[Ladder], limits: Limits) -> Choice:
    """The step that leaves least, of those that help within the limits; else the first ladder's start.

    The plain threshold is the simplest, so another fix must beat it by a tenth of the way.
    """
    steps = (Choice(ladder, at) for ladder in ladders for at in range(1, len(ladder.steps)))
    allowed = [each for each in steps if each.step.helps and not each.step.overruns(limits)]
    ranked = sorted(allowed, key=lambda each: (each.share_left, each.step.trade.value))
    if not ranked:
        return Choice(ladders[0], 0)
    enough = ranked[0].share_left + LEAST_GAIN * (1 - ranked[0].share_left)
    return next((each for each in ranked if each.ladder.fix == "threshold" and each.share_left <= enough), ranked[0])
