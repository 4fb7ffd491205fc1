"""Which model to ship. It is chosen on the validation rows, and described on the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairexplain.audit.responses import Responses
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import Target
from fairexplain.audit.tradeoffs import TradeOff


@dataclass(frozen=True)
class Validation:
    targets: Mapping[str, Target]  # by name
    responses: Mapping[str, Responses]  # by model


@dataclass(frozen=True)
class Recommendation:
    start: Scorecard  # what would be shipped otherwise
    nearest: Scorecard | None  # what helps most within the budget
    is_clear: bool
    budget: float
    others: Sequence[Scorecard] = ()  # that it was chosen from

    @property
    def model(self) -> Scorecard | None:
        return self.nearest if self.is_clear else None

    @property
    def described(self) -> Scorecard | None:
        """The one model whose figures are given."""
        return next(iter(self.clear_on_test_only), self.nearest)

    @cached_property
    def on_test(self) -> TradeOff | None:
        return self._tested(self.described) if self.described else None

    @cached_property
    def clear_on_test_only(self) -> list[Scorecard]:
        """Where none is chosen, those that a reader of the test rows would have chosen."""
        trades = ((model, self._tested(model)) for model in self.others if not self.is_clear)
        return [model for model, trade in trades if trade.gains_clearly and trade.costs_at_most(self.budget)]

    def _tested(self, model: Scorecard) -> TradeOff:
        return TradeOff(self.start.target, self.start.gap_kind, self.start.predictions, model.predictions)


def recommend(
    models: Sequence[Scorecard], start: Scorecard, validation: Validation, budget: float
) -> Recommendation | None:
    """None if there is nothing to choose between."""
    target, shares = validation.targets[start.target.name], validation.responses
    allowed = (model for model in models if not model.collapsed and not model.measured.guesses_group)  # a user's choice
    others = [model for model in allowed if model is not start and model.name in shares]
    if start.name not in shares or not others or not start.gap.known:
        return None
    before, *after = (shares[each.name].about(target).rows["label"].to_numpy() for each in (start, *others))
    trades = [(TradeOff(target, start.gap_kind, before, own), each) for own, each in zip(after, others, strict=True)]
    within = [(trade, model) for trade, model in trades if trade.costs_at_most(budget) and trade.helps]
    if not within:
        return Recommendation(start, None, False, budget, others)
    trade, best = min(within, key=lambda each: (not each[0].gains_clearly, each[0].remaining[1], each[0].width))
    return Recommendation(start, best, trade.gains_clearly, budget, others)


def dominated(models: Sequence[Scorecard]) -> dict[str, str]:
    """Each model that another equals or beats in accuracy, gap and swap flips all at once, with that other."""
    merits = {
        model.name: np.nan_to_num([model.accuracy.value, -abs(model.gap.value), -model.flips("swap").value])
        for model in models
        if not model.collapsed
    }
    beaten = (
        (name, other)
        for name, own in merits.items()
        for other, theirs in merits.items()
        if (theirs >= own).all() and (theirs > own).any()
    )
    return dict(beaten)
