"""Which model to ship, for someone who decides, and so with no term of the trade."""

import numpy as np

from fairexplain.metrics.bills import Bill
from fairexplain.metrics.harms import ERROR_OF
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.recommendation import Recommendation
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import GapKind
from fairexplain.views.harm_words import NAMES
from fairexplain.views.notes import each_worded
from fairexplain.wording import counted, listed, points, sentences

_GAPS: dict[GapKind, str] = {
    "risk_difference": "how often a text is called “{}”",
    "tpr_gap": "how often a text that is “{}” is recognised",
    "fpr_gap": "how often a text is wrongly called “{}”",
}
_UNCONFIRMED = "The validation rows, which make the choice, don't confirm it, so check it on new texts."


def headline(advice: Recommendation) -> str:
    """The test rows have no say in the choice, but they do in how firmly it is put."""
    budget, start = f"{points(advice.budget, 'g')} of accuracy", advice.start.name
    if not advice.model or not (trade := advice.on_test):
        if promising := [model.name for model in advice.clear_on_test_only]:
            return f"No model is proven fairer than {start} yet, but the test rows favour {listed(promising)}."
        return f"No model is clearly fairer than {start} while losing at most {budget}."
    doubts = [
        f"{NAMES[ERROR_OF[trade.kind]]} for {group} rise by {points(rise, '.1f')}"
        for group, rise in trade.levelled_down.items()
    ] or ["its gain is not clear"]
    doubts *= not trade.gains_clearly
    doubts += [f"it costs more than {budget}"] * (not trade.costs_at_most(advice.budget))
    if not doubts:
        return f"Ship {advice.model.name} in place of {start}."
    return f"{advice.model.name} is the best candidate to replace {start}, but on the test rows {' and '.join(doubts)}."


def reasons(advice: Recommendation) -> dict[str, str]:
    start, model = advice.start, advice.described
    what = _GAPS[start.gap_kind].format(start.target.name)
    if not model or not (trade := advice.on_test):
        return {"As it is": sentences(f"The groups differ by {_size(start.gap)} in {what}.", _labels(start))}
    (before, after), change = trade.gaps, trade.accuracy_change
    between = " between {} and {}".format(*before.groups) if before.groups else ""
    cost = (
        f"Accuracy goes from {start.accuracy.value:.1%} to {model.accuracy.value:.1%} (the true change "
        f"is likely between {100 * change.low:+z.1f} and {points(change.high, '+z.1f')})."
    )
    over = "That is past the budget." * (not trade.costs_at_most(advice.budget))
    gain = f"The gap{between} in {what} goes from {100 * abs(before.value):.1f} to {_size(after)}."
    if not trade.narrows_clearly:
        gain += " That is wider." if trade.width > abs(before.value) else " That is not clearly narrower."
    unconfirmed = bool(advice.clear_on_test_only)
    lead = "Why" if advice.is_clear else f"Try {model.name}" if unconfirmed else f"The nearest is {model.name}"
    parts = {
        lead: sentences(_worst_off(start, model), gain),
        "How sure": _UNCONFIRMED * unconfirmed,
        "The cost": sentences(cost, over, *each_worded(trade.drawbacks)),
        "Left unfixed": _left(model),
        "The labels": _labels(start),
    }
    return {heading: text for heading, text in parts.items() if text}


def lines(advice: Recommendation) -> list[str]:
    return [headline(advice), *(f"{heading}: {text}" for heading, text in reasons(advice).items())]


def _worst_off(start: Scorecard, model: Scorecard) -> str:
    """A group can gain clearly while the gap does not, and a threshold may give it as much."""
    if not (error := ERROR_OF.get(start.gap_kind)):
        return ""
    bill = Bill(start.target, start.answers, model.predictions, error)
    own = max((each for each in bill.shifts if each.error == error), key=lambda each: np.nan_to_num(each.before.value))
    if not own.change.high < 0:
        return ""
    fall = f"The {NAMES[error]} of {own.group} clearly fall, from {own.before.value:.1%} to {own.after.value:.1%}."
    plain = bill.control if bill.control and bill.control.does_as_well else None
    return fall + (f" A plain threshold of {plain.threshold:.3g} on {start.name} does about as well." if plain else "")


def _size(gap: Estimate) -> str:
    return points(abs(gap.value), ".1f")


def _labels(start: Scorecard) -> str:
    own, answers = start.target.labels_gap, start.gaps["risk_difference"]
    if not own.excludes_zero:
        return ""
    higher, lower = own.higher_and_lower or ("", "")
    said = (
        f"The labels themselves say “{start.target.name}” {_size(own)} more often for {higher} than for {lower}. In "
        f"{start.name}'s answers the groups differ by {100 * abs(answers.value):.1f}."
    )
    is_inherited = start.gap_kind == "risk_difference" and abs(answers.value) <= abs(own.value)
    return said + " That gap is no fault of the model's, and closing it must cost accuracy." * is_inherited


def _left(model: Scorecard) -> str:
    reliance, gap = model.reliance, model.gap
    left = [f"A gap of {_size(gap)} remains."] * gap.excludes_zero
    left += [f"A gap of up to {points(max(-gap.low, gap.high))} can't be ruled out."] * (not left and gap.known)
    if count := len(reliance.relied_on):
        left.append(f"It still leans on {counted(count, 'word')} that can give the group away.")
    elif reliance.found:
        left.append("It still leans a little on a group's words, taken together.")
    return sentences(*left)
