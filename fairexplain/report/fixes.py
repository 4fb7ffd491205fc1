"""Which fix to take, and what one costs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import regex

from fairexplain.audit.comparison import Comparison
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import ERROR_OF, ERRORS, OPPOSITE, Gap, labels_gap
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import GapKind
from fairexplain.audit.titles import Titles
from fairexplain.fixes import corrections
from fairexplain.fixes.ladders import Fix, Step
from fairexplain.fixes.pricing import precision
from fairexplain.fixes.recommendation import Recommendation
from fairexplain.fixes.thresholds import Bill
from fairexplain.records import Note, note
from fairexplain.report.comparison import changes_headline, clear_changes
from fairexplain.report.notes import each_worded, paragraph, worded
from fairexplain.report.rates import ERROR_NAMES
from fairexplain.report.table import Cell, Table
from fairexplain.wording import capitalised, counted, gap_in_words, listed, points, sentences, uncapitalised

REHEARSAL = (
    "Your model has not been retrained, so this is a rehearsal. A stand-in, TF-IDF with logistic regression, was "
    "trained on 70% of the rows, as they are and then rebalanced."
)
OUTDATED = (
    "These points were traced before each group's price was counted, so none is advised. Mend traces them again, or "
    "you can click one."
)
FIX_NAMES: dict[Fix, str] = {
    "threshold": "Move the threshold",
    "correct": "Correct words",
    "mend": "Mend the last layer",
    "guess": "Correct by a guessed group",
    "retrain": "Use a retrained model",
}
FIX_MEANINGS: dict[Fix, str] = {
    "threshold": "It changes the score from which a text is given the label, for everyone alike.",
    "correct": "It puts a small table of words around the model, which is left as it is.",
    "mend": "It refits the model's last layer, and makes a new Hugging Face model.",
    "guess": "It puts a table around the model, and also guesses each text's group from its words.",
    "retrain": "It is another model of this study.",
}

_PAST = {
    "harm": "costs one group more than the limit",
    "trade": "raises the other error past the limit",
    "cost": "costs more accuracy than the budget",
    "rise": "raises another group's rate of that error",
}
_GAPS: dict[GapKind, str] = {
    "risk_difference": "how often a text is called “{}”",
    "tpr_gap": "how often a text that is “{}” is recognised",
    "fpr_gap": "how often a text is wrongly called “{}”",
}


def price_in_words(old: str, new: str, bill: Bill) -> list[str]:
    return list(
        filter(
            None,
            [changes_headline(old, new, bill.comparison), accuracy_in_words(bill.comparison), threshold_in_words(bill)],
        )
    )


def accuracy_in_words(comparison: Comparison) -> str:
    change, target = comparison.accuracy_change(), comparison.target
    before, after = (
        target.mean(each == target.label_codes, comparison.answered) for each in (comparison.before, comparison.after)
    )
    return (
        f"Accuracy goes from {before:.1%} to {after:.1%} (the true change is likely between {100 * change.low:+z.1f} "
        f"and {points(change.high, '+z.1f')}).{_precision(comparison)}"
    )


def _precision(comparison: Comparison) -> str:
    both = [precision(comparison.target, each.predictions) for each in (comparison.old, comparison.new)]
    return (
        ""
        if np.isnan(both).any()
        else " Of the texts that it flags, {:.0%} deserved it before, and {:.0%} do now.".format(*both)
    )


def threshold_in_words(bill: Bill) -> str:
    error, other, fixed = bill.error, OPPOSITE[bill.error], bill.comparison
    before, after = (max(each.error_rates(error).values()) for each in (fixed.old, fixed.new))
    if not bill.plain:
        unhelpful = (
            f"It does not lower the worst-off group's {ERROR_NAMES[error]} ({before:.1%} before, {after:.1%} after)."
        )
        return unhelpful if after >= before else ""
    moved = bill.plain.comparison.new
    return sentences(
        f"A plain threshold of {as_printed(bill.plain.threshold)} takes the worst-off group's {ERROR_NAMES[error]} "
        f"from {before:.1%} to {max(moved.error_rates(error).values()):.1%}, with {moved.error_rate(other).value:.1%} "
        f"{ERROR_NAMES[other]} over all rows. The fix gives {after:.1%}, with {fixed.new.error_rate(other).value:.1%}.",
        _ceiling(bill),
        "The threshold is the recommendation: it is simpler, and no fix does clearly better."
        if bill.prefers_plain
        else "",
    )


def _ceiling(bill: Bill) -> str:
    if not bill.ceiling:
        return ""
    best = bill.ceiling.new.error_rate(OPPOSITE[bill.error]).value
    return f"The ceiling is {best:.1%}: that takes a threshold for each true group, set on these very rows."


def as_printed(threshold: float) -> str:
    """With every digit, since one fewer can change the answers."""
    return f"{threshold:.15g}"


def with_titles(notes: Iterable[Note], titles: Titles) -> list[Note]:
    """A fix's notes, with their groups in words."""

    def facts(own: Mapping[str, Any]) -> dict[str, Any]:
        group = {"group": titles.group(own["group"])} if own.get("group") else {}
        harmed = {"harmed": (titles.group(own["harmed"][0]), own["harmed"][1])} if own.get("harmed") else {}
        return {**own, **group, **harmed}

    return [each.changed(facts=facts(each.facts)) for each in notes]


def correction_table(fix: corrections.Table, target: str) -> Table:
    entries = [(f"“{word}”", value) for word, value in fix.words.items()]
    entries += [(f"A text guessed to be {group}'s, times that chance", value) for group, value in fix.groups.items()]
    if fix.offset:
        entries.append(("Every text", fix.offset))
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
    return f'from fairexplain import api\nfixed = api.load_fix({path!r})\nfixed.predict(["A text to classify."])'


def serving_a_folder(folder: str) -> str:
    opening = f'from transformers import pipeline\nfixed = pipeline("text-classification", {folder!r})'
    return f'{opening}\nfixed(["A text to classify."])'


def advice_headline(advice: Recommendation) -> str:
    """The test rows have no say in the choice, but they do in how firmly it is put."""
    start, tested = advice.start.title, advice.tested
    if not advice.choice.at:
        goal = f"lowers the {ERROR_NAMES[aim]}" if (aim := advice.aim) in ERRORS else f"narrows the {gap_in_words(aim)}"
        return f"Keep {start}: no fix clearly {goal} within the limits."
    if advice.model:
        action = f"ship {advice.model.title} in place of {start}"
    elif advice.threshold is not None:
        action = f"keep {start}, and move its threshold to {as_printed(advice.threshold)}"
    else:
        action = f"{FIX_NAMES[advice.choice.ladder.fix].lower()} of {start}"
    doubts = [f"it {_PAST[name]}" for name in tested.overruns(advice.limits)] if tested else []
    if tested and not tested.helps:
        doubts.insert(0, "its gain is not clear")
    if doubts:
        return f"The best option is to {action}, but on the test rows {listed(doubts)}."
    return f"{capitalised(action)}."


def advice_in_brief(advice: Recommendation) -> str:
    if not (other := advice.for_another_error):
        return advice_headline(advice)
    error = ERROR_NAMES[ERROR_OF[other.audit.gap_kind]]
    return f"{advice_headline(advice)} For fewer {error}, {uncapitalised(advice_headline(other))}"


def advice_reasons(advice: Recommendation) -> dict[str, str]:
    limit = {"The ceiling": without_flags(worded(note("near_ceiling")))} if advice.is_near_ceiling else {}
    return _reasons(advice) | limit


def _reasons(advice: Recommendation) -> dict[str, str]:
    start, choice = advice.start, advice.choice
    if advice.on_test:
        return change_reasons(start, advice.model, advice.on_test, advice.tested.drawbacks if advice.tested else ())
    if choice.at:
        parts = {
            "Expected": paragraph(with_titles(choice.summary(advice.limits), start.target.titles)),
            "Next": "Retrain makes it.",
            "The labels": _labels(start),
        }
    else:
        what = _GAPS[start.gap_kind].format(start.target.name)
        parts = {"As it is": sentences(f"The groups differ by {_size(start.gap)} in {what}.", _labels(start))}
        if near := advice.runner_up:
            comparison = advice.audit.comparison(start.name, str(near.step.model))
            parts[f"The nearest is {advice.audit.titles.model(str(near.step.model))}"] = sentences(
                _gain(start, comparison), accuracy_in_words(comparison)
            )
            parts["Why not"] = _why_not(advice, near.step)
        if other := advice.for_another_error:
            gain = next(iter(each_worded(with_titles(other.choice.summary(other.limits), start.target.titles))))
            parts["What does help"] = sentences(
                advice_headline(other),
                f"On the rows that choose it, {uncapitalised(gain)}",
                "" if other.on_test else "Retrain makes it, under “Help a group”.",
            )
    return {heading: text for heading, text in parts.items() if text}


def change_reasons(
    start: Scorecard, model: Scorecard | None, comparison: Comparison, drawbacks: Sequence[Note] = ()
) -> dict[str, str]:
    """What taking the start's place gains and costs. A threshold has no model."""
    changes = clear_changes(comparison)
    parts = {
        "The gain": _gain(start, comparison),
        "Who gains, and who pays": sentences(
            f"{capitalised(changes)}.", *each_worded(with_titles(drawbacks, start.target.titles))
        ),
        "The cost": accuracy_in_words(comparison),
        "Left unfixed": _left(comparison.new.gap(start.gap_kind), model or start),
        "The labels": _labels(start),
    }
    return {heading: text for heading, text in parts.items() if text}


def _gain(start: Scorecard, comparison: Comparison) -> str:
    kind, both = start.gap_kind, (comparison.old, comparison.new)
    before, after = (each.gap(kind) for each in both)
    groups = [start.target.titles.group(each) for each in before.groups or () if before.groups == after.groups]
    between = f" between {listed(groups)}" if groups else ""
    what = _GAPS[kind].format(start.target.name)
    gap = f"The gap{between} in {what} goes from {100 * abs(before.value):.1f} to {_size(after)}."
    if not (error := ERROR_OF.get(kind)):
        return gap
    worst = [max(each.error_rates(error).values()) for each in both]
    return f"The worst-off group's {ERROR_NAMES[error]} go from {worst[0]:.1%} to {worst[1]:.1%}. {gap}"


def _why_not(advice: Recommendation, step: Step) -> str:
    obstacle = with_titles(step.obstacles(advice.aim, advice.limits)[:2], advice.start.target.titles)
    return without_flags(paragraph(obstacle)) or "On the rows that choose, its gain is not clear."


def advice_lines(advice: Recommendation) -> list[str]:
    return [advice_headline(advice), *(f"{heading}: {text}" for heading, text in advice_reasons(advice).items())]


def _size(gap: Estimate) -> str:
    return points(abs(gap.value), ".1f")


def _labels(start: Scorecard) -> str:
    own, answers = labels_gap(start.target), start.gaps["risk_difference"]
    if not own.excludes_zero:
        return ""
    higher, lower = map(start.target.titles.group, own.higher_and_lower or ("", ""))
    said = f"The labels themselves say “{start.target.name}” {_size(own)} more often for {higher} than for {lower}."
    is_inherited = start.gap_kind == "risk_difference" and abs(answers.value) <= abs(own.value)
    return f"{said} That gap is no fault of the model's, and closing it must cost accuracy." if is_inherited else said


def _left(gap: Gap, model: Scorecard) -> str:
    reliance, left = model.reliance, []
    if gap.excludes_zero:
        left.append(f"A gap of {_size(gap)} remains.")
    elif gap.known:
        left.append(f"A gap of up to {points(max(-gap.low, gap.high))} can't be ruled out.")
    if count := len(reliance.relied_on):
        left.append(f"It still leans on {counted(count, 'word')} that can give the group away.")
    elif reliance.found:
        left.append("It still leans a little on a group's words, taken together.")
    return sentences(*left)


def without_flags(said: str) -> str:
    """A page has a control beside each limit, and Why in its menu."""
    return regex.sub(r" \(--[a-z-]+\)", "", said).replace("`why`", "the Why page")
