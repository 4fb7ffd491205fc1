"""A fix's bill, its plain control, and a correction's table."""

from fairexplain.metrics.bills import Bill
from fairexplain.metrics.levelling import OPPOSITE, Fix
from fairexplain.predictors import corrections
from fairexplain.views import version_tables
from fairexplain.views.harm_words import NAMES
from fairexplain.views.table import Cell, Table
from fairexplain.wording import moves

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


def verdict(old: str, new: str, bill: Bill) -> list[str]:
    return list(filter(None, [version_tables.headline(old, new, bill.shifts), accuracy(bill), control(bill)]))


def accuracy(bill: Bill) -> str:
    change = bill.accuracy_change
    return (
        f"Accuracy {moves(change.value)} (the true change is likely between {100 * change.low:+z.1f} and "
        f"{100 * change.high:+z.1f})."
    )


def control(bill: Bill) -> str:
    own, other = NAMES[bill.error], NAMES[OPPOSITE[bill.error]]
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


def of_word(fix: corrections.Table, word: str) -> str:
    if word in fix.words:
        return f"It moves every text that holds “{word}” by {fix.words[word]:+.2f} in log-odds."
    return f"It leaves “{word}” alone: correcting that word would cost more than it gains."


def serving(path: str) -> str:
    return f'from fairexplain import api\n\nfixed = api.load_fix({path!r})\nfixed(["A text to classify."])'
