"""Which fix to take, and what one costs."""

import numpy as np

from fairexplain.audit.bills import Bill
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERROR_OF
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import GapKind
from fairexplain.fixes import corrections
from fairexplain.fixes.ladders import OPPOSITE, Fix
from fairexplain.fixes.recommendation import Recommendation
from fairexplain.report.comparison import changes_headline
from fairexplain.report.notes import each_worded
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.table import Cell, Table
from fairexplain.wording import counted, listed, moves, points, sentences

REHEARSAL = (
    "Your model has not been retrained, so this is a rehearsal. A stand-in, TF-IDF with logistic regression, was "
    "trained on 70% of the rows, as they are and then rebalanced."
)
FIX_NAMES: dict[Fix, str] = {
    "threshold": "Move the threshold",
    "correct": "Correct words",
    "mend": "Mend the last layer",
    "guess": "Correct by a guessed group",
}
FIX_MEANINGS: dict[Fix, str] = {
    "threshold": "It changes the score from which a text is given the label, for everyone alike.",
    "correct": "It puts a small table of words around the model, which is left as it is.",
    "mend": "It refits the model's last layer, and makes a new Hugging Face model.",
    "guess": "It puts a table around the model, and also guesses each text's group from its words.",
}

_GAPS: dict[GapKind, str] = {
    "risk_difference": "how often a text is called “{}”",
    "tpr_gap": "how often a text that is “{}” is recognised",
    "fpr_gap": "how often a text is wrongly called “{}”",
}
_UNCONFIRMED = "The validation rows, which make the choice, don't confirm it, so check it on new texts."


def price_in_words(old: str, new: str, bill: Bill) -> list[str]:
    return list(
        filter(None, [changes_headline(old, new, bill.shifts), accuracy_in_words(bill), threshold_in_words(bill)])
    )


def accuracy_in_words(bill: Bill) -> str:
    change = bill.accuracy_change
    return (
        f"Accuracy {moves(change.value)} (the true change is likely between {100 * change.low:+z.1f} and "
        f"{100 * change.high:+z.1f})."
    )


def threshold_in_words(bill: Bill) -> str:
    own, other = ERROR_NAMES[bill.error], ERROR_NAMES[OPPOSITE[bill.error]]
    before, after = bill.worst
    if not (plain := bill.control):
        return f"It does not lower the worst-off group's {own} ({before:.1%} before, {after:.1%} after)." * (
            after >= before
        )
    said = (
        f"A plain threshold of {plain.threshold:.3g} also takes the worst-off group's {own} from {before:.1%} to "
        f"{after:.1%}. With it, {other} over all rows are {plain.opposite.value:.1%}, against "
        f"{bill.opposite(bill.after).value:.1%} with the fix."
    )
    if not plain.does_as_well:
        return f"{said} The fix is clearly better."
    if plain.extra.value <= 0:
        return f"{said} The threshold does as well, and is simpler, so prefer it to this fix."
    return f"{said} On these rows the fix is not clearly better, so the simpler threshold may do."


def correction_table(fix: corrections.Table, target: str) -> Table:
    entries = [(f"“{word}”", value) for word, value in fix.words.items()]
    entries += [(f"A text guessed to be {group}'s, times that chance", value) for group, value in fix.groups.items()]
    entries += [("Every text", fix.offset)] * bool(fix.offset)
    return Table(
        ["For", f"Added to the log-odds of “{target}”"],
        [[Cell(name), Cell(f"{value:+.2f}")] for name, value in entries],
    )


def correction_note(fix: corrections.Table) -> str:
    return f"Each word counts once in a text, and together they move it by {fix.bound:g} at most."


def of_corrected_word(fix: corrections.Table, word: str) -> str:
    if word in fix.words:
        return f"It moves every text that holds “{word}” by {fix.words[word]:+.2f} in log-odds."
    return f"It leaves “{word}” alone: correcting that word would cost more than it gains."


def serving(path: str) -> str:
    return f'from fairexplain import api\n\nfixed = api.load_fix({path!r})\nfixed(["A text to classify."])'


def advice_headline(advice: Recommendation) -> str:
    """The test rows have no say in the choice, but they do in how firmly it is put."""
    budget, start = f"{points(advice.budget, 'g')} of accuracy", advice.start.name
    if not advice.model or not (trade := advice.on_test):
        if promising := [model.name for model in advice.clear_on_test_only]:
            return f"No model is proven fairer than {start} yet, but the test rows favour {listed(promising)}."
        return f"No model is clearly fairer than {start} while losing at most {budget}."
    doubts = [
        f"{ERROR_NAMES[ERROR_OF[trade.kind]]} for {group} rise by {points(rise, '.1f')}"
        for group, rise in trade.levelled_down.items()
    ] or ["its gain is not clear"]
    doubts *= not trade.gains_clearly
    doubts += [f"it costs more than {budget}"] * (not trade.costs_at_most(advice.budget))
    if not doubts:
        return f"Ship {advice.model.name} in place of {start}."
    return f"{advice.model.name} is the best candidate to replace {start}, but on the test rows {' and '.join(doubts)}."


def advice_reasons(advice: Recommendation) -> dict[str, str]:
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


def advice_lines(advice: Recommendation) -> list[str]:
    return [advice_headline(advice), *(f"{heading}: {text}" for heading, text in advice_reasons(advice).items())]


def _worst_off(start: Scorecard, model: Scorecard) -> str:
    """A group can gain clearly while the gap does not, and a threshold may give it as much."""
    if not (error := ERROR_OF.get(start.gap_kind)):
        return ""
    bill = Bill(start.target, start.answers, model.predictions, error)
    own = max((each for each in bill.shifts if each.error == error), key=lambda each: np.nan_to_num(each.before.value))
    if not own.change.high < 0:
        return ""
    fall = (
        f"The {ERROR_NAMES[error]} of {own.group} clearly fall, from {own.before.value:.1%} to {own.after.value:.1%}."
    )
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
