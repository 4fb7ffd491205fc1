"""Which model to ship. It is chosen on the validation rows, and described on the test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.metrics.outcomes import GapKind, Truth
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.tradeoffs import TradeOff, points
from fairexplain.wording import counted

_GAPS: dict[GapKind, str] = {
    "risk_difference": "how often a text is called “{}”",
    "tpr_gap": "how often a text that is “{}” is recognised",
    "fpr_gap": "how often a text is wrongly called “{}”",
}


@dataclass(frozen=True)
class Validation:
    truth: Truth
    shares: Mapping[str, pd.DataFrame]  # by model


@dataclass(frozen=True)
class Recommendation:
    """Its sentences are for someone who decides, and so use no term of the trade."""

    start: Scorecard  # what would be shipped otherwise
    nearest: Scorecard | None  # the narrowest gap within the budget
    is_clear: bool
    budget: float

    @property
    def model(self) -> Scorecard | None:
        return self.nearest if self.is_clear else None

    @cached_property
    def on_test(self) -> TradeOff | None:
        start, nearest = self.start, self.nearest
        return TradeOff(start.truth, start.gap_kind, start.predictions, nearest.predictions) if nearest else None

    @property
    def headline(self) -> str:
        """The test rows have no say in the choice, but they do in how firmly it is put."""
        budget = f"{100 * self.budget:g} points of accuracy"
        if not self.model or not (trade := self.on_test):
            return f"None is clearly better than {self.start.name} for up to {budget}."
        doubts = ["its gain is not clear"] * (not trade.narrows_clearly)
        doubts += [f"it costs more than {budget}"] * (not trade.costs_at_most(self.budget))
        if not doubts:
            return f"Ship {self.model.name} in place of {self.start.name}."
        best = f"{self.model.name} is the best candidate to replace {self.start.name}"
        return f"{best}, but on the test rows {' and '.join(doubts)}."

    @property
    def reasons(self) -> dict[str, str]:
        if not self.nearest or not (trade := self.on_test):
            as_it_is = f"The groups differ by {points(self.start.gap)} points in {self._gap}. {self._labels}"
            return {"As it is": as_it_is.strip()}
        (before, after), change = trade.gaps, trade.accuracy_change
        between = " between {} and {}".format(*before.groups) if before.groups else ""
        cost = (
            f"Accuracy goes from {self.start.accuracy.value:.1%} to {self.nearest.accuracy.value:.1%} (the true change "
            f"is likely between {100 * change.low:+z.1f} and {100 * change.high:+z.1f} points)."
        )
        over = " That is past the budget." * (not trade.costs_at_most(self.budget))
        gain = f"The gap{between} in {self._gap} goes from {points(before)} to {points(after)} points."
        if not trade.narrows_clearly:
            gain += " That is wider." if trade.width > abs(before.value) else " That is no clear gain."
        parts = {
            "Why" if self.is_clear else f"The nearest is {self.nearest.name}": gain,
            "The cost": " ".join([cost + over, *trade.drawbacks]),
            "Left unfixed": self._left(self.nearest),
            "The labels": self._labels,
        }
        return {heading: text for heading, text in parts.items() if text}

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.model and self.model.name,
            "nearest": self.nearest and self.nearest.name,
            "against": self.start.name,
            "budget": self.budget,
            "text": " ".join([self.headline, *(f"{heading}: {text}" for heading, text in self.reasons.items())]),
        }

    @property
    def _gap(self) -> str:
        return _GAPS[self.start.gap_kind].format(self.start.truth.positive)

    @property
    def _labels(self) -> str:
        truth = self.start.truth
        own, answers = truth.labels_gap, self.start.gaps["risk_difference"]
        if not own.excludes_zero:
            return ""
        said = (
            f"“{truth.positive}” differs between the groups by {points(own)} points in the labels themselves, and by "
            f"{points(answers)} in {self.start.name}'s answers."
        )
        is_inherited = self.start.gap_kind == "risk_difference" and abs(answers.value) <= abs(own.value)
        return said + " That gap is no fault of the model's, and closing it must cost accuracy." * is_inherited

    @staticmethod
    def _left(model: Scorecard) -> str:
        reliance, gap = model.reliance, model.gap
        left = [f"A gap of {points(gap)} points remains."] * gap.excludes_zero
        left += [f"A gap of up to {100 * max(-gap.low, gap.high):.0f} points can't be ruled out."] * (
            not left and gap.known
        )
        if count := len(reliance.relied_on):
            left.append(f"It still leans on {counted(count, 'word')} that can give the group away.")
        elif reliance.found:
            left.append("It still leans a little on a group's words, taken together.")
        return " ".join(left)


def recommend(
    models: Sequence[Scorecard], start: Scorecard, validation: Validation, budget: float
) -> Recommendation | None:
    """None if there is nothing to choose between."""
    truth, shares = validation.truth, validation.shares
    others = [model for model in models if model is not start and model.name in shares and not model.collapsed]
    if start.name not in shares or not others or not start.gap.known:
        return None
    before = truth.decide(shares[start.name])
    trades = [(TradeOff(truth, start.gap_kind, before, truth.decide(shares[each.name])), each) for each in others]
    within = [
        (trade, model)
        for trade, model in trades
        if trade.costs_at_most(budget)
        and trade.width < abs(trade.gaps[0].value)
        and not (trade.says_one_thing or trade.harms_the_worst_off)
    ]
    if not within:
        return Recommendation(start, None, False, budget)
    trade, best = min(within, key=lambda each: (not each[0].narrows_clearly, each[0].width))
    return Recommendation(start, best, trade.narrows_clearly, budget)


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
