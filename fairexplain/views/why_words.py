"""An account of a gap, in words."""

from typing import Any

from fairexplain.metrics.accounts import Account, WordKind, WordPoints
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.whys import Why
from fairexplain.views import harm_words
from fairexplain.wording import counted, points, quoted, sentences

KINDS: dict[WordKind, str] = {
    "direct": "names a group",
    "indirect": "gives a group away",
    "label": "goes with the label",
    "other": "any other word",
}
LIMITS = (
    "This shows which words move the model on this table. It does not say whether that is fair.",
    "Deleting a word makes a text that nobody wrote, and a table that was gathered by keyword is not the world.",
)
ASSOCIATION = "The words that are common in the wrong texts are an association only: they may not be what moves it."
SUSPECTS = (
    "A label looks doubtful if a simple, separate model, trained on the other rows, confidently disagrees with it. "
    "That model learns the labels' own bias too, so read the text before you mark it."
)
HIGHLIGHTS = "A word is marked if deleting it, alone or with others, corrects the answer. Darker means more blame."
_DOUBTED = "A separate model also disagrees with the label, so read it closely."


def headline(why: Why, *, veiled: bool = False) -> str:
    harm, causes = why.harm, why.account.causes if why.account else []
    own, other = map(harm_words.percent, harm.rates)
    rates = f"{own} {harm_words.NAMES[harm.error]} for {harm.group}, against {other} for {harm.against}"
    if why.model.collapsed and not harm.clear:
        return harm_words.one_answer(why.model)
    if not harm.clear:
        doubt = f"so {harm.group} is the better off" if harm.gap.value < 0 else "but that gap could be chance"
        return f"{why.model.name} has {rates}, {doubt}."
    return sentences(
        f"{why.model.name} has {rates}.", cause(why.account, veiled=veiled) if why.account and causes else ""
    )


def summary(why: Why) -> list[str]:
    association = ASSOCIATION * bool(why.common_words)
    return list(
        filter(None, [headline(why), standing(why), check(why.account) if why.account else association, marks(why)])
    )


def cause(account: Account, *, veiled: bool = False) -> str:
    """For a verdict."""
    examined = f"{len(account.blames.texts):,} of the wrong texts"
    if not (causes := account.causes):
        if account.is_sampled:
            return f"Only {examined} were examined, and they show no word to be the cause."
        return "No small set of words is shown to cause it."
    named, gap = account.points_of({each.word for each in causes}).value, account.harm.gap.value
    verb = "accounts" if len(causes) == 1 else "account"
    size = f"{100 * named:.1f} of the gap's {points(gap, '.1f')}" if named <= gap else "all of the gap"
    words = [each.word if each.kind == "direct" or not veiled else "•••" for each in causes]
    sample = f"Going by {examined}, " * account.is_sampled
    return f"{sample}{quoted(words)} {verb} for {size}."


def standing(why: Why) -> str:
    """What the account rests on, or why there is none."""
    harm, account = why.harm, why.account
    counts = sentences(harm_words.rates(harm, why.model.target), harm_words.how_sure(harm))
    if not account:
        if why.model.measured.scores_only:
            return f"{counts} Past answers can't show which words cause it: that needs the model."
        return f"{counts} Its wrong texts have not been examined for this gap."
    examined = len(account.blames.texts)
    sampled = f"The words come from a sample of {examined:,} of the {len(why.errors):,} wrong texts, scaled up."
    return sentences(counts, sampled * account.is_sampled)


def check(account: Account) -> str:
    found, gap = account.blames.check, account.harm.gap.value
    left, placebo = (Estimate.from_bounds(each) for each in (found.gap, found.placebo_gap))
    if not found.words or not left.known:
        return "This explanation fails its check: half of the rows hold too few wrong texts to pick any words from."
    tried = (
        "The top words were picked on half of the texts, and deleted from the rest. "
        f"Of a gap of {points(gap, 'z.1f')}, that leaves {100 * left.value:z.1f}. "
        f"Deleting as many random words leaves {100 * placebo.value:z.1f}."
    )
    if found.held:
        return f"This explanation passes its check. {tried}"
    return f"This explanation fails its check, so these words may not be what causes the gap. {tried}"


def of_word(account: Account, word: WordPoints) -> str:
    harm, size = account.harm, word.points
    own, other = (harm_words.percent(Estimate(each)) for each in word.exposure)
    texts = "texts with the label" if harm.error == "misses" else "texts without the label"
    return (
        f"“{word.word}” {'adds' if size.value >= 0 else 'takes away'} {points(abs(size.value), '.1f')}, and is "
        f"blamed in {counted(word.errors[0], 'wrong text')} of {harm.group} and {word.errors[1]:,} of {harm.against}. "
        f"Among {texts}, {own} hold it for {harm.group}, and {other} for {harm.against}. That difference in use "
        f"explains {points(word.by_exposure, '+z.1f')}. The model judging the word more harshly in one group explains "
        f"{100 * (size.value - word.by_exposure):+z.1f}."
    )


def marks(why: Why) -> str:
    if (without := why.gap_without_marked) is None:
        return ""
    count = counted(len(why.sides[0].union(why.sides[1]).intersection(list(why.marked))), "row")
    left = f"is {points(without.value, 'z.1f')}" if without.known else "can't be estimated"
    return f"Without the {count} that you marked as mislabelled, the gap {left}; with, {100 * why.harm.gap.value:z.1f}."


def of_error(why: Why, error: Any) -> str:
    """`error` is a row of `Why.errors`."""
    target, outputs = why.model.target, why.model.answers.outputs
    sure = f"The model gives “{target.name}” {error.probability:.0%}." * outputs.has_probabilities
    unexplained = "Deleting its three strongest words does not correct it." * (error.blame == {})
    doubt = "You marked its label as wrong." if error.marked else _DOUBTED * bool(error.suspect)
    return sentences(
        f"Row {error.Index}, group {error.group}, labelled “{target.spoken(error.label)}”.", sure, unexplained, doubt
    )
