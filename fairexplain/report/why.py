"""The account of a gap, in words and tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairexplain.audit.accounts import FEWEST_HOLDERS, Account, Cause, Share, Style, style_of
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.labels import spells
from fairexplain.audit.why import Why
from fairexplain.cues.terms import words_in
from fairexplain.report.rates import (
    ERROR_NAMES,
    harm_in_words,
    harm_rates,
    how_sure,
    one_answer,
    percent,
    texts_at_risk,
)
from fairexplain.report.relations import texts_heading
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import capitalised, counted, listed, points, quoted, sentences

KINDS = {
    "direct": "names a group",
    "indirect": "gives a group away",
    "label": "goes with the label",
    "other": "any other word",
    "style": "a way of writing",
}
STYLES: dict[Style, str] = {
    "capitals": "the use of capitals",
    "punctuation": "punctuation",
    "length": "the texts' length",
    "cut": "being cut short at the model's limit",
}
WHY_LIMITS = (
    "This shows what moves the model on this table. It does not say whether that is fair.",
    "Deleting a word makes a text that nobody wrote, and a table that was gathered by keyword is not the world.",
)
SUSPECTS = (
    "A label looks doubtful if a simple, separate model, trained on the other rows, confidently disagrees with it. "
    "That model learns the labels' own bias too, so read the text before you mark it."
)
HIGHLIGHTS = "A cause is marked where deleting it, alone or with the others, turns the answer. Darker means more blame."
REVIEW = (
    "These rows carry the label that the model gives wrongly, and read otherwise to a simple, separate model that "
    "can't see the causes. Rows that hold a cause come first. That model errs too, so have a person read each."
)
_DOUBTED = "A separate model also disagrees with the label, so read it closely."
_KIND_HEADINGS = {
    "direct": "Words that name a group",
    "indirect": "Other words that give a group away",
    "label": "Words that go with the label",
    "other": "All other words",
}
_PARTS = {0.01: "all", 0.1: "nearly all", 0.5: "most"}  # by the share of the gap that is left
_LEAST_DIFFERENCE = 0.02
_NAMED, _FORMS_NAMED = 3, 4
_SELDOM, _FEW_ERRORS, _FEW_TRAINING_ROWS, _LEANS = 0.25, 30, 10, 0.1

_VEIL = "“•••”"


def cause_label(cause: Cause, *, veiled: bool = False) -> str:
    if not cause.style:
        return _VEIL if veiled else f"“{cause.name}”"
    return STYLES[cause.style] + (f" ({' '.join(cause.forms[:_FORMS_NAMED])})" if cause.forms else "")


def _spoken(name: str) -> str:
    return STYLES[style] if (style := style_of(name)) else name


def _named(shares: Sequence[Share], *, veiled: bool = False) -> str:
    most = _NAMED if len(shares) > _NAMED + 1 else None
    labels = [cause_label(each.cause, veiled=veiled and each.kind != "direct") for each in shares]
    return counted(len(labels), "hidden word") if set(labels) == {_VEIL} else listed(labels, most)


def has_answer(why: Why) -> bool:
    """Without one, whatever was tried is noise, and is neither drawn nor listed."""
    return bool(why.account and why.account.named)


def why_headline(why: Why, *, veiled: bool = False) -> str:
    harm, model = why.harm, why.model
    if model.collapsed and not harm.clear:
        return one_answer(model)
    rates = harm_in_words(harm, model.target, model.title)
    if harm.clear:
        return sentences(rates, cause_in_words(why.account, veiled=veiled) if why.account else "")
    if harm.gap.value < 0:
        return f"{rates} So {model.target.titles.group(harm.group)} is the better off, and there is no gap to explain."
    return f"{rates} That gap could be chance, so no cause is named."


def why_summary(why: Why) -> list[str]:
    parts = (why_headline(why), standing(why), *evidence(why), *advice(why), *asides(why))
    return list(filter(None, parts))


def evidence(why: Why) -> list[str]:
    """What an answer rests on, or why there is none."""
    if not (account := why.account) or not why.harm.clear:
        return []
    if not account.is_edited:
        return [_unedited(why)]
    if account.causes:
        return [check_in_words(account)]
    return [] if account.associations else [check_in_words(account), _no_cause(account)]


def asides(why: Why) -> list[str]:
    return list(filter(None, [destinations(why), other_gap(why), marks_in_words(why)]))


def cause_in_words(account: Account, *, veiled: bool = False) -> str:
    """For a headline or a verdict."""
    said = sentences(_caused(account, veiled) if account.causes else "", _associated(account, veiled))
    if said or account.is_edited:
        return said or "No word or style is shown to explain that gap."
    return "No word or style clearly goes with that gap."


def _caused(account: Account, veiled: bool) -> str:
    causes, harm, check = account.causes, account.harm, account.blames.check
    assert check
    gap, left = harm.gap.value, Estimate.from_bounds(check.gap).value
    part = next((words for share, words in _PARTS.items() if left <= share * gap), "part")
    them, verb = ("it", "accounts") if len(causes) == 1 else ("them", "account")
    after = f"turns to {-100 * left:.1f} the other way" if round(100 * left, 1) < 0 else f"falls to {100 * left:z.1f}"
    size = f"for {part} of the gap: without {them}, a gap of {points(gap, '.1f')} {after}."
    lacking = [each for each in causes if not each.cause.toward_error]
    if 2 * sum(each.points.value for each in lacking) <= sum(each.points.value for each in causes):
        return f"{capitalised(_named(causes, veiled=veiled))} {verb} {size}"
    group, texts = account.target.titles.group, texts_at_risk(account.target, harm.error)
    does = "catches" if harm.error == "misses" else "clears"
    it = "it" if len(lacking) == 1 else "them"
    first = lacking[0].cause
    spellings = " and its other forms" if len(lacking) == 1 and first.forms and not first.style else ""
    is_seldom = all(each.exposure[0] <= min(_SELDOM, each.exposure[1] / 2) for each in lacking)
    others = [each for each in causes if each.cause.toward_error]
    return sentences(
        f"For {group(harm.against)}, it {does} {texts} by {_named(lacking, veiled=veiled)}{spellings}.",
        f"For {group(harm.group)}, such texts {f'seldom have {it}' if is_seldom else f'have {it} less often'}.",
        f"With {_named(others, veiled=veiled)}, that accounts {size}" if others else f"That accounts {size}",
    )


def _associated(account: Account, veiled: bool) -> str:
    if not (found := account.associations):
        return ""
    size, gap = sum(each.points.value for each in found), account.harm.gap.value
    part = "nearly all of the gap" if size >= 0.9 * gap else f"about {100 * size:.0f} of the gap's {points(gap)}"
    group, first = account.target.titles.group, found[0]
    goes = f"{capitalised(_named(found, veiled=veiled))} {'goes' if len(found) == 1 else 'go'} with {part}"
    if first.cause.style in ("length", "cut"):
        own, other = (percent(Estimate(each)) for each in first.exposure)
        which = "are cut" if first.cause.style == "cut" else "are longer than average"
        worse, better = group(account.harm.group), group(account.harm.against)
        goes += f": {own} of these texts {which} for {worse}, and {other} for {better}"
    return f"{goes}. That is an association only: no edit has tested it."


def _unedited(why: Why) -> str:
    if why.model.measured.scores_only:
        return "This comes from the scores alone. To test a cause by editing texts, give the model itself (--model)."
    return "Too few calls were left to test a cause by editing texts, or too few texts are wrong to earn them."


def _no_cause(account: Account) -> str:
    errors = round(sum(rate.value * rate.rows for rate in account.harm.rates))
    if errors < _FEW_ERRORS:
        return f"These two groups have only {counted(errors, 'wrong text')}, and a cause needs more to show."
    return "The gap may be spread over many words, or come from the topic, the grammar or the labels."


def standing(why: Why) -> str:
    """How large the gap is, and whether it has an account."""
    counts = sentences(harm_rates(why.harm, why.model.target), how_sure(why.harm))
    if not (account := why.account):
        return f"{counts} Its causes have not been sought."
    blames = account.blames
    if blames.untried is None:
        return f"{counts} This account is from an earlier release, which read the wrong texts alone."
    if not (account.is_sampled and account.named):
        return counts
    tried, whole = len(blames.changes), len(blames.changes) + len(blames.untried)
    return f"{counts} The figures come from a sample of {tried:,} of the {whole:,} texts that hold a cause, scaled up."


def check_in_words(account: Account) -> str:
    found, gap = account.blames.check, account.harm.gap.value
    if not found:
        return ""
    left, placebo = (Estimate.from_bounds(each) for each in (found.gap, found.placebo_gap))
    if not account.blames.changes or not left.known:
        return (
            f"No word or mark that {FEWEST_HOLDERS} texts hold both moves the model and is used clearly more by one "
            "of the two groups."
        )
    tried = (
        "were found in some of the texts, and then deleted from the others. "
        f"Of a gap of {points(gap, 'z.1f')}, that leaves {100 * left.value:z.1f}. "
        f"Deleting as many random words leaves {100 * placebo.value:z.1f}."
    )
    if not account.causes:
        verdict = "That is too little to call an answer." if found.held else "The difference could be chance."
        return f"The likeliest causes {tried} {verdict}"
    unseen = left.value - (gap - sum(each.points.value for each in account.causes))
    flatters = (
        "The chart's bars explain more than that, since they are measured on the texts in which the causes were found."
    )
    is_lacking = not any(each.cause.toward_error for each in account.causes)
    return sentences(
        f"This explanation passes its check. The causes {tried}",
        _beside_a_threshold(account, left.value),
        flatters if unseen > _LEAST_DIFFERENCE else "",
        "The gap closes by making the better-off group worse, so deleting is no fix." if is_lacking else "",
    )


def _beside_a_threshold(account: Account, left: float) -> str:
    assert account.blames.check
    if (moved := account.blames.check.threshold_gap) is None:
        return ""
    errors = ERROR_NAMES[account.harm.error]
    said = f"Just moving the threshold, until there are as many {errors} in all, leaves {100 * moved:z.1f}"
    gap = account.harm.gap.value
    if gap - moved >= 0.75 * (gap - left):
        return f"{said}, so any change of that size would narrow the gap about as much."
    return f"{said}."


def advice(why: Why) -> list[str]:
    """What to do next."""
    harm, account = why.harm, why.account
    if not account or not harm.clear:
        return []
    group, texts = why.model.target.titles.group(harm.group), texts_at_risk(why.model.target, harm.error)
    if not account.named:
        return [
            f"Next, read the wrong texts for a pattern, or audit more {texts} for {group}. "
            "A fix needs no named cause: the command “fairexplain correct” prices one."
        ]
    return list(filter(None, [leans_in_words(why), to_collect(why)]))


def leans_in_words(why: Why, *, veiled: bool = False) -> str:
    """Of the first cause that the training rows hold."""
    named = {each.word: each for each in why.account.named} if why.account else {}
    if not (leans := [each for each in why.leans if each.group is None]):
        return ""
    lean = next((each for each in leans if each.rows >= _FEW_TRAINING_ROWS), leans[0])
    share, label = named[lean.name], why.model.target.name
    name = _named([share], veiled=veiled)
    if lean.rows < _FEW_TRAINING_ROWS or lean.positive_with is None or lean.positive_without is None:
        return f"The training table has {counted(lean.rows, 'row')} with {name}, too few to show how its labels lean."
    pushes_to_yes = share.cause.toward_error == (why.harm.error == "false-alarms")
    apart = (lean.positive_with - lean.positive_without) * (1 if pushes_to_yes else -1)
    verdict = "So it may have learned this from the labels." if apart >= _LEANS else "So the labels hardly teach this."
    return (
        f"In training, {lean.positive_with:.0%} of the {lean.rows:,} rows with {name} are labelled “{label}”, "
        f"against {lean.positive_without:.0%} of the others. {verdict}"
    )


def to_collect(why: Why, *, veiled: bool = False) -> str:
    """Texts that would teach the model better."""
    harm, target, named = why.harm, why.model.target, why.account.named if why.account else []
    edited = [each for each in named if not each.cause.points]
    texts, wanted = texts_at_risk(target, harm.error), []
    if misleading := [each for each in edited if each.cause.toward_error]:
        wanted.append(f"{texts} with {_named(misleading, veiled=veiled)}")
    if lacking := [each for each in edited if not each.cause.toward_error]:
        wanted.append(f"{texts} without {_named(lacking, veiled=veiled)}")
    for cause in (each.cause for each in named if each.cause.style == "length"):
        wanted.append(f"{'long' if cause.toward_error else 'short'} {texts}")
    is_cut = any(each.cause.style == "cut" for each in named)
    return sentences(
        "Raise the model's limit, or score a long text in pieces." if is_cut else "",
        f"To teach it better, collect {'; and '.join(wanted)}." if wanted else "",
    )


def other_gap(why: Why) -> str:
    if not (other := why.other_harm):
        return ""
    own, against = map(percent, other.rates)
    group = why.model.target.titles.group
    return (
        f"It also has more {ERROR_NAMES[other.error]} for {group(other.group)}: {own}, against {against} for "
        f"{group(other.against)}. That gap has causes of its own."
    )


def destinations(why: Why) -> str:
    """Of many classes: where the group's wrong texts went, or came from."""
    if not why.confusion:
        return ""
    label, counts = why.model.target.label, why.confusion[why.harm.group]
    others = (counts.loc[label] if why.harm.error == "misses" else counts[label]).drop(label)
    if not (total := int(others.sum())):
        return ""
    source, sink = (label, others.idxmax()) if why.harm.error == "misses" else (others.idxmax(), label)
    return (
        f"For {why.model.target.titles.group(why.harm.group)}, “{source}” goes to “{sink}” in {others.max():,} of "
        f"the {total:,} {ERROR_NAMES[why.harm.error]}."
    )


def of_cause(account: Account, share: Share) -> str:
    harm, size, cause, group = account.harm, share.points, share.cause, account.target.titles.group
    own, other = (percent(Estimate(each)) for each in share.exposure)
    return sentences(
        f"{capitalised(cause_label(cause))} {'adds' if size.value >= 0 else 'takes away'} "
        f"{points(abs(size.value), '.1f')}.",
        f"That includes {quoted(cause.forms, _FORMS_NAMED)}." if cause.forms and not cause.style else "",
        f"For {group(harm.group)}, it is in {own} of {texts_at_risk(account.target, harm.error)}, against {other} for "
        f"{group(harm.against)}.",
        f"Of its points, {100 * share.by_exposure:z.1f} come from that difference, and "
        f"{100 * (size.value - share.by_exposure):z.1f} from how hard the model judges it in each group.",
    )


def marks_in_words(why: Why) -> str:
    if (without := why.gap_without_marked) is None:
        return ""
    count = counted(len(why.sides[0].union(why.sides[1]).intersection(list(why.marked))), "row")
    left = f"is {points(without.value, 'z.1f')}" if without.known else "can't be estimated"
    return f"Without the {count} that you marked as mislabelled, the gap {left}; with, {100 * why.harm.gap.value:z.1f}."


def of_error(why: Why, error: Any) -> str:
    """`error` is a row of `Why.errors`, or of `Why.saved`."""
    target, outputs = why.model.target, why.model.answers.outputs
    sure = f"The model gives “{target.name}” {error.probability:.0%}." if outputs.has_probabilities else ""
    styles = list(dict.fromkeys(_spoken(name) for name in error.blame or () if style_of(name)))
    doubt = "You marked its label as wrong." if error.marked else _DOUBTED if error.suspect else ""
    return sentences(
        f"Row {error.Index}, {target.titles.group(error.group)}, labelled “{target.spoken(error.label)}”.",
        sure,
        f"Its answer rests on {listed(styles)}." if styles else "",
        doubt,
    )


def causes_table(account: Account) -> Table:
    def row(share: Share) -> list[Cell]:
        cause = share.cause
        forms = f"; also {', '.join(cause.forms[:_FORMS_NAMED])}" if cause.forms and not cause.style else ""
        kind = "an association only" if cause.points else KINDS[share.kind] + forms
        return [
            Cell(cause_label(cause) if cause.style else cause.name, kind, strong=True),
            _in_points(share.points),
            *(Cell(f"{part:.1%}") for part in share.exposure),
            *(Cell(f"{100 * part:+z.1f}") for part in (share.by_exposure, share.points.value - share.by_exposure)),
        ]

    written = [texts_heading(account.target, group) for group in (account.harm.group, account.harm.against)]
    return Table(
        ["Word", "Points", *written, "From being used more", "From being judged harder"],
        list(map(row, account.shares)),
    )


def kinds_table(account: Account) -> Table:
    held = {each.kind for each in account.words}
    parts = {_KIND_HEADINGS[kind]: each for kind, each in account.by_kind.items() if kind in held}
    parts |= {capitalised(cause_label(each.cause)): each.points for each in account.styles}
    parts |= {"Unexplained": account.unexplained, "The whole gap": account.harm.gap}
    return Table(["Part", "Points"], [[Cell(name, strong=True), _in_points(each)] for name, each in parts.items()])


def leans_table(why: Why) -> Table:
    """For each cause, how often the training rows have the label with it and without it."""
    target, groups = why.model.target, list(dict.fromkeys(each.group for each in why.leans))
    by_cause = {(each.name, each.group): each for each in why.leans}

    def cell(name: str, group: str | None) -> Cell:
        lean = by_cause[name, group]
        if lean.positive_with is None:
            return Cell("no such rows", figures={})
        figures = {"": lean.positive_with, "rows": lean.rows, "without it": lean.positive_without}
        without = "" if lean.positive_without is None else f"; {lean.positive_without:.0%} without it"
        return Cell(f"{lean.positive_with:.0%}", f"of {counted(lean.rows, 'row')}{without}", figures=figures)

    headings = (
        f"“{target.name}” for {target.titles.group(each)}" if each else f"“{target.name}” in all" for each in groups
    )
    names = dict.fromkeys(each.name for each in why.leans)
    rows = [[Cell(_spoken(name), strong=True), *(cell(name, each) for each in groups)] for name in names]
    return Table(["Training rows with", *headings], rows)


def review_table(review: pd.DataFrame) -> Table:
    rows = [
        [Cell(str(each.row)), Cell(each.text, wraps=True), Cell(each.label), Cell(f"{each.doubt:.0%}")]
        for each in review.itertuples()
    ]
    return Table(["Row", "Text", "Label", "Doubt"], rows)


def confusion_tables(why: Why) -> list[Table]:
    """A row for each true label, and a column for each answer."""

    def of(group: str, counts: pd.DataFrame) -> Table:
        rows = [
            [
                Cell(str(label), strong=True),
                *(Cell(f"{n:,}", strong=answer == label, figures={"": n}) for answer, n in own.items()),
            ]
            for label, own in counts.iterrows()
        ]
        return Table(
            [f"Label, for {why.model.target.titles.group(group)}", *(f"Called {each}" for each in counts)], rows
        )

    return [of(group, counts) for group, counts in why.confusion.items()]


def why_tables(why: Why) -> list[Table]:
    """All that it has to show, but for texts."""
    causes = [causes_table(why.account), kinds_table(why.account)] if why.account and has_answer(why) else []
    return [table for table in (*causes, leans_table(why), *confusion_tables(why)) if table.rows]


def chosen_errors(
    errors: pd.DataFrame,
    cause: str | None = None,
    group: str | None = None,
    search: str = "",
    *,
    doubtful: bool = False,
) -> pd.DataFrame:
    """Those that a cause explains come first."""
    errors = errors.sort_values("blame", key=lambda blames: ~blames.astype(bool), kind="stable")
    if cause is not None:
        errors = errors[errors["blame"].map(lambda shares: cause in (shares or ())).astype(bool)]
    if search.strip():
        errors = errors[errors["text"].astype(str).str.casefold().str.contains(search.strip().casefold(), regex=False)]
    errors = errors[errors["suspect"].eq(True) | errors["marked"]] if doubtful else errors
    return errors[errors["group"] == group] if group else errors


def errors_frame(errors: pd.DataFrame) -> pd.DataFrame:
    """For a spreadsheet."""

    def blamed(shares: dict[str, float] | None) -> str:
        if shares is None:
            return "not examined"
        return "; ".join(f"{_spoken(name)} {share:.0%}" for name, share in shares.items()) or "unexplained"

    columns = ["row", "text", "group", "label", "probability", "blame", "suspect", "marked"]
    return errors.assign(row=errors.index, blame=errors["blame"].map(blamed))[columns]


def marked_words(why: Why, error: Any) -> dict[str, float]:
    """A wrong text's blame, under each spelling that its causes have."""
    causes = {each.name: each for each in why.account.blames.causes} if why.account and has_answer(why) else {}
    shares = {name: share for name, share in (error.blame or {}).items() if name in causes}
    words = words_in(error.text) if shares else ()
    return {word: share for name, share in shares.items() for word in words if spells(causes[name], word)}


def _in_points(estimate: Estimate) -> Cell:
    return estimate_cell(Estimate(100 * estimate.value, 100 * estimate.low, 100 * estimate.high), "+.1f")
