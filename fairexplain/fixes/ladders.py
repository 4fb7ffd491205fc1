"""Every fix is a ladder of candidates with one price list, and one function chooses among them all."""

from collections.abc import Sequence
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import scipy

from fairexplain.audit.rates import ERROR_OF, Error
from fairexplain.audit.targets import GapKind
from fairexplain.errors import FairexplainError
from fairexplain.files import digest
from fairexplain.records import Note, Record, note

Fix = Literal["threshold", "correct", "guess", "mend", "retrain"]  # guess is a correction that uses a guessed group
Aim = Error | GapKind | Literal["attention"]  # to lower: the worst-off group's error, a gap, or AUSC
DEFAULT_BUDGET, DEFAULT_TRADE = 0.02, 0.05
MOST_RISE = 0.01  # in another group's rate of the error that a fix lowers
LEVELS = (0.93, 0.86, 0.79, 0.72, 0.65, 0.58, 0.5, 0.42, 0.33, 0.22)  # of the worst group's rate, that fits aim at
_BEATS_BY = 0.1  # of its gain: how far another fix must beat the threshold
_NEAR = 0.2  # of a threshold's trade
_PROBABILITY_PER_PUSH = 0.25  # at the boundary, which puts a push and a gap on one scale


def aim_for(kind: GapKind) -> Aim:
    """A gap in an error is best closed by lowering that error for the worst-off group."""
    return ERROR_OF.get(kind) or kind


def path_through(fits: np.ndarray, between: int) -> np.ndarray:
    """From no change through each fit in turn, with so many steps `between` two that a limit can be used up."""
    knots = np.concatenate([np.zeros_like(fits[:1]), fits])
    along = np.linspace(0, len(fits), between * len(fits) + 1)[1:]
    return np.asarray(scipy.interpolate.make_interp_spline(np.arange(len(knots)), knots, k=1)(along), fits.dtype)


class Limits(Record):
    budget: float = DEFAULT_BUDGET  # of accuracy
    max_trade: float = DEFAULT_TRADE  # the rise in the opposite error, over all rows
    max_group_harm: float = DEFAULT_TRADE  # the rise in either error, for any one group

    @classmethod
    def given(
        cls, budget: float | None = None, max_trade: float | None = None, max_group_harm: float | None = None
    ) -> "Limits":
        if budget is not None and not (isinstance(budget, Real) and 0 <= budget < 1):
            raise FairexplainError(
                f"A budget is a share of accuracy, from 0 to 1, and not {budget!r}: write 2 points as 0.02."
            )
        for name, limit in {"trade": max_trade, "harm to a group": max_group_harm}.items():
            if limit is not None and not (isinstance(limit, Real) and 0 <= limit <= 1):
                raise FairexplainError(
                    f"The most {name} is a share from 0 to 1, and not {limit!r}: write 5 points as 0.05."
                )
        harm = max_trade if max_group_harm is None else max_group_harm
        return cls().changed(budget=budget, max_trade=max_trade, max_group_harm=harm)


class Price(NamedTuple):
    value: float = 0
    at_most: float = 0  # on the test rows, allowing for their noise and for that of these


class Step(Record):
    """One candidate, on rows that it was not fitted to."""

    left: float  # of what its ladder aims to lower
    helps: bool = False  # whether that clearly falls
    cost: Price = Price()  # in accuracy
    harm: Price = Price()  # the most that either error rises for any one group
    harmed: tuple[str, Error] | None = None  # which group and error that is
    precision: float | None = None
    trade: Price = Price()  # of a ladder for an error: in the opposite one, over all rows
    rise: Price = Price()  # and in that error, for another group
    ceiling: float | None = None  # of a threshold: the trade that one for each true group would make
    push: float | None = None  # of the cues that were held out, where the fit was to calm cues too
    drawbacks: tuple[Note, ...] = ()
    objections: tuple[Note, ...] = ()  # from harmless sentences about groups. With any, it is not offered.
    setting: float | None = None  # a threshold on the model's scale, or λ
    model: str | None = None  # where it has been made

    @property
    def unfairness(self) -> float:
        return self.left + _PROBABILITY_PER_PUSH * (self.push or 0)

    @property
    def figures(self) -> tuple[float, ...]:
        return self.unfairness, self.trade.value, self.cost.value

    def overruns(self, limits: Limits) -> dict[str, float]:
        """The prices that may be past their limits on other rows, each with that limit."""
        allowed = {"harm": limits.max_group_harm, "trade": limits.max_trade, "cost": limits.budget, "rise": MOST_RISE}
        return {name: most for name, most in allowed.items() if getattr(self, name).at_most > most + 1e-9}

    def is_offered(self, limits: Limits) -> bool:
        return self.helps and not self.objections and not self.overruns(limits)

    def obstacles(self, aim: Aim, limits: Limits) -> tuple[Note, ...]:
        """Why it is not offered, even if it helps."""
        past = (
            note("past_limit", price=name, limit=most, aim=aim, harmed=self.harmed, **getattr(self, name)._asdict())
            for name, most in self.overruns(limits).items()
        )
        return (*self.objections, *past)

    def unmade(self) -> "Step":
        return self.model_copy(update={"model": None})


class Ladder(Record):
    """Fixes of one kind. The first changes nothing."""

    fix: Fix
    aim: Aim
    group: str = ""  # the worst off before, where the aim is an error
    held_out: tuple[str, ...] = ()  # the cues that no fit saw
    steps: tuple[Step, ...]
    is_outdated: bool = False  # it lacks prices that a fix must now keep, and is traced again before it is chosen from

    @property
    def id(self) -> str:
        """By which a model that was made from a step finds it again."""
        return "" if self.is_outdated else digest(*(f"{step.left:.6f} {step.cost.value:.6f}" for step in self.steps))

    @property
    def is_near_ceiling(self) -> bool:
        """Of a threshold, where it takes a third off: whether knowing each text's true group would save little."""
        step = min(self.steps, key=lambda each: abs(each.left - 2 / 3 * self.steps[0].left))
        return step.ceiling is not None and step.trade.value - step.ceiling <= max(_NEAR * step.trade.value, 0.005)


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
        """What it gains and costs or, of the start, the nearest step and what stands in its way."""
        ladder, step = self.ladder, self.step
        if self.at:
            return (self._described(), *step.obstacles(ladder.aim, limits), *step.drawbacks)
        nearest = _nearest([ladder], limits)
        none = note("nothing_offered", aim=ladder.aim, group=ladder.group, before=step.left, any_helps=bool(nearest))
        if not nearest:
            return (none,)
        return (none, nearest._described(is_nearest=True), *nearest.step.obstacles(ladder.aim, limits))

    def _described(self, *, is_nearest: bool = False) -> Note:
        ladder, step, start = self.ladder, self.step, self.ladder.steps[0]
        return note(
            "step",
            is_nearest=is_nearest,
            aim=ladder.aim,
            group=ladder.group,
            helps=step.helps,
            lefts=[start.left, step.left],
            pushes=[start.push, step.push],
            precisions=[start.precision, step.precision],
            harmed=step.harmed,
            **{name: getattr(step, name).value for name in ("cost", "trade", "harm")},
        )


def choose(ladders: Sequence[Ladder], limits: Limits) -> Choice:
    """The step that leaves least, of those that help within the limits; else the start of the nearest ladder.

    The plain threshold is the simplest, so another fix must beat it by a tenth of the way.
    """
    steps = (Choice(ladder, at) for ladder in ladders for at in range(1, len(ladder.steps)))
    allowed = [each for each in steps if each.step.is_offered(limits) and not each.ladder.is_outdated]
    ranked = sorted(allowed, key=lambda each: (each.share_left, each.step.trade.value))
    if not ranked:
        return Choice(nearest.ladder if (nearest := _nearest(ladders, limits)) else ladders[0], 0)
    enough = ranked[0].share_left + _BEATS_BY * (1 - ranked[0].share_left)
    best = next((each for each in ranked if each.ladder.fix == "threshold" and each.share_left <= enough), ranked[0])
    # Neighbouring steps often give the same answers, and the first of them only just does.
    alike = [each for each in ranked if each.ladder is best.ladder and each.step.figures == best.step.figures]
    return next((each for each in alike if each.step.model), alike[len(alike) // 2])


def _nearest(ladders: Sequence[Ladder], limits: Limits) -> Choice | None:
    """Of the steps that help, that which is least past the limits."""

    def excess(choice: Choice) -> tuple[bool, float]:
        step = choice.step
        return bool(step.objections), sum(
            getattr(step, name).at_most - most for name, most in step.overruns(limits).items()
        )

    helping = (Choice(ladder, at) for ladder in ladders for at, step in enumerate(ladder.steps) if step.helps)
    return min(helping, key=excess, default=None)
