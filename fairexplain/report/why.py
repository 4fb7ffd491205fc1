"""The account of a gap, in words and tables."""

from typing import Any

import pandas as pd

from fairexplain.audit.accounts import Account, WordKind, WordPoints
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.why import Why
from fairexplain.report.rates import ERROR_NAMES, harm_rates, how_sure, one_answer, percent
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import counted, points, quoted, sentences

WORD_KINDS: dict[WordKind, str] = {
    "direct": "names a group",
    "indirect": "gives a group away",
    "label": "goes with the label",
    "other": "any other word",
}
WHY_LIMITS = (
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

_KIND_HEADINGS = {
    "direct": "Words that name a group",
    "indirect": "Other words that give a group away",
    "label": "Words that go with the label",
    "other": "All other words",
}


def why_headline(why: Why, *, veiled: bool = False) -> str:
    harm, causes = why.harm, why.account.causes if why.account else []
    own, other = map(percent, harm.rates)
    rates = f"{own} {ERROR_NAMES[harm.error]} for {harm.group}, against {other} for {harm.against}"
    if why.model.collapsed and not harm.clear:
        return one_answer(why.model)
    if not harm.clear:
        doubt = f"so {harm.group} is the better off" if harm.gap.value < 0 else "but that gap could be chance"
        return f"{why.model.name} has {rates}, {doubt}."
    return sentences(
        f"{why.model.name} has {rates}.", cause_in_words(why.account, veiled=veiled) if why.account and causes else ""
    )


def why_summary(why: Why) -> list[str]:
    association = ASSOCIATION if why.common_words else ""
    return list(
        filter(
            None,
            [
                why_headline(why),
                standing(why),
                check_in_words(why.account) if why.account else association,
                marks_in_words(why),
            ],
        )
    )


def cause_in_words(account: Account, *, veiled: bool = False) -> str:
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
    sample = f"Going by {examined}, " if account.is_sampled else ""
    return f"{sample}{quoted(words)} {verb} for {size}."


def standing(why: Why) -> str:
    """What the account rests on, or why there is none."""
    harm, account = why.harm, why.account
    counts = sentences(harm_rates(harm, why.model.target), how_sure(harm))
    if not account:
        if why.model.measured.scores_only:
            return f"{counts} Past answers can't show which words cause it: that needs the model."
        return f"{counts} Its wrong texts have not been examined for this gap."
    examined = len(account.blames.texts)
    sampled = f"The words come from a sample of {examined:,} of the {len(why.errors):,} wrong texts, scaled up."
    return sentences(counts, sampled * account.is_sampled)


def check_in_words(account: Account) -> str:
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
    own, other = (percent(Estimate(each)) for each in word.exposure)
    texts = "texts with the label" if harm.error == "misses" else "texts without the label"
    return (
        f"“{word.word}” {'adds' if size.value >= 0 else 'takes away'} {points(abs(size.value), '.1f')}, and is "
        f"blamed in {counted(word.errors[0], 'wrong text')} of {harm.group} and {word.errors[1]:,} of {harm.against}. "
        f"Among {texts}, {own} hold it for {harm.group}, and {other} for {harm.against}. That difference in use "
        f"explains {points(word.by_exposure, '+z.1f')}. The model judging the word more harshly in one group explains "
        f"{100 * (size.value - word.by_exposure):+z.1f}."
    )


def marks_in_words(why: Why) -> str:
    if (without := why.gap_without_marked) is None:
        return ""
    count = counted(len(why.sides[0].union(why.sides[1]).intersection(list(why.marked))), "row")
    left = f"is {points(without.value, 'z.1f')}" if without.known else "can't be estimated"
    return f"Without the {count} that you marked as mislabelled, the gap {left}; with, {100 * why.harm.gap.value:z.1f}."


def of_error(why: Why, error: Any) -> str:
    """`error` is a row of `Why.errors`."""
    target, outputs = why.model.target, why.model.answers.outputs
    sure = f"The model gives “{target.name}” {error.probability:.0%}." if outputs.has_probabilities else ""
    unexplained = "Deleting its three strongest words does not correct it." if error.blame == {} else ""
    doubt = "You marked its label as wrong." if error.marked else _DOUBTED if error.suspect else ""
    return sentences(
        f"Row {error.Index}, group {error.group}, labelled “{target.spoken(error.label)}”.", sure, unexplained, doubt
    )


def words_table(account: Account, most: int | None = None) -> Table:
    harm = account.harm

    def row(word: WordPoints) -> list[Cell]:
        return [
            Cell(word.word, WORD_KINDS[word.kind], strong=True),
            _in_points(word.points),
            *(Cell(f"{share:.1%}") for share in word.exposure),
            *(Cell(f"{100 * part:+z.1f}") for part in (word.by_exposure, word.points.value - word.by_exposure)),
        ]

    written = [f"Written by {group}" for group in (harm.group, harm.against)]
    return Table(
        ["Word", "Points", *written, "From being used more", "From being judged harder"],
        list(map(row, account.words[:most])),
    )


def kinds_table(account: Account) -> Table:
    parts = {_KIND_HEADINGS[kind]: each for kind, each in account.by_kind.items()}
    parts |= {"Unexplained": account.unexplained, "The whole gap": account.harm.gap}
    return Table(["Part", "Points"], [[Cell(name, strong=True), _in_points(each)] for name, each in parts.items()])


def common_table(why: Why) -> Table:
    rows = [
        [Cell(each.word, strong=True), Cell(f"{each.in_wrong:.0%}"), Cell(f"{each.in_right:.0%}")]
        for each in why.common_words
    ]
    return Table(["Word", f"In wrong texts of {why.harm.group}", "In its right ones"], rows)


def chosen_errors(
    why: Why, word: str | None = None, group: str | None = None, search: str = "", *, doubtful: bool = False
) -> pd.DataFrame:
    """Those that words explain come first."""
    errors = why.errors.sort_values("blame", key=lambda blames: ~blames.astype(bool), kind="stable")
    if word is not None:
        errors = errors[errors["blame"].map(lambda shares: word in (shares or ())).astype(bool)]
    if search.strip():
        errors = errors[errors["text"].astype(str).str.casefold().str.contains(search.strip().casefold(), regex=False)]
    errors = errors[errors["suspect"].eq(True) | errors["marked"]] if doubtful else errors
    return errors[errors["group"] == group] if group else errors


def errors_frame(errors: pd.DataFrame) -> pd.DataFrame:
    """For a spreadsheet."""

    def blamed(shares: dict[str, float] | None) -> str:
        if shares is None:
            return "not examined"
        return "; ".join(f"{word} {share:.0%}" for word, share in shares.items()) or "unexplained"

    columns = ["row", "text", "group", "label", "probability", "blame", "suspect", "marked"]
    return errors.assign(row=errors.index, blame=errors["blame"].map(blamed))[columns]


def _in_points(estimate: Estimate) -> Cell:
    return estimate_cell(Estimate(100 * estimate.value, 100 * estimate.low, 100 * estimate.high), "+.1f")
