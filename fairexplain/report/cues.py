"""What cues do to a model, in words and tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from fairexplain.audit.audits import Audit
from fairexplain.audit.inquiries import clear_harms
from fairexplain.audit.pushes import Push, points_at_the_boundary
from fairexplain.audit.reliance import ProxyWord
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term, parts_of
from fairexplain.data.identity import IdentityTerms
from fairexplain.models.outputs import Outputs
from fairexplain.report.table import Cell, Table, estimate_cell
from fairexplain.wording import counted, listed, points, quoted, sentences

_SMALL_POINTS = 5
_WORDS_NAMED, _CAUSES_NAMED = 4, 3

KINDS = {"direct": "names a group", "indirect": "gives a group away", "evidence": "evidence for the label"}


def push_unit(outputs: Outputs) -> str:
    """That a model's pushes are in."""
    return "log-odds" if outputs.rules.graded else "share of answers"


def leaning_in_words(model: Scorecard, verb: str = "leans") -> str:
    words, groups = model.reliance.relied_on, model.reliance.relied_groups
    if not words:
        group, push = max(groups.items(), key=lambda each: each[1].points)
        together = f"No cue stands out alone, but it {verb} on those of {listed(list(groups))} together."
        return f"{together} Adding one of {group}'s to a short text {_does(model, push)}."
    direct, strongest = sum(word.cue.direct for word in words), max(words, key=_points)
    gives = "gives" if len(words) == 1 else "give"
    how = "by naming it" if direct == len(words) else f"({direct} by naming it)" if direct else "without naming it"
    return sentences(
        f"It {verb} on {quoted([word.word for word in words], _WORDS_NAMED)}, which {gives} a group away {how}.",
        f"Adding “{strongest.word}” to a short text {_does(model, strongest.push)}." if strongest.push else "",
    )


def cost_in_words(model: Scorecard) -> str:
    if not (own := model.reliance.cost).tried:
        return ""
    mended = f"fixes {counted(own.wrong_with, 'wrong answer')}" if own.wrong_with else "fixes no wrong answer"
    broken = f", and breaks {counted(own.right_with, 'right one')}" if own.right_with else ""
    return f"Removing these words from {counted(own.tried, 'real text')} {mended}{broken}."


def no_leaning_in_words(model: Scorecard) -> str:
    reliance = model.reliance
    fair_game, texts = sum(not word.evidence for word in reliance.tested), f"these {reliance.suite.searched:,} texts"
    missed = "It could still lean on a word that is too rare to show in them."
    if not reliance.words:
        none = f"No word or phrase clearly gives the group away in {texts}, so none was tested."
        return sentences(causes_beside_cues(model), none, missed)
    if not fair_game:
        return f"Every cue tested in {texts} is also evidence for the label, so none could accuse it. {missed}"
    if behind := causes_beside_cues(model):
        return f"{behind} No other cue that was tested moves it clearly more than ordinary words do. {unseen(model)}"
    tested, excused = len(reliance.tested), len(reliance.tested) - fair_game
    lead = f"None of the {tested:,} cues tested moves it" if tested > 1 else "The one cue tested does not move it"
    aside = f", leaving aside {excused:,} that {'is' if excused == 1 else 'are'} fair evidence" if excused else ""
    return f"{lead} clearly more than ordinary words do{aside}. {unseen(model)}"


def causes_beside_cues(model: Scorecard) -> str:
    """Why the words that are behind its gaps are not among the cues that it is said to lean on."""
    accounts = filter(None, (model.account(harm) for _, harm in clear_harms([model])))
    named = dict.fromkeys(
        each.word for account in accounts for each in account.causes[:_CAUSES_NAMED] if not each.cause.style
    )
    cues, reasons = {word.word: word for word in model.reliance.words}, defaultdict(list)
    for name in named:
        if (cue := cues.get(name)) and cue.relied_on:
            continue
        if cue and cue.evidence:
            reasons["also fair evidence for the label"].append(name)
        else:
            reasons[
                "too weak in short test texts to stand out" if cue and cue.push else "not among the cues tested"
            ].append(name)
    parts = [f"{quoted(words)} {'is' if len(words) == 1 else 'are'} {reason}" for reason, words in reasons.items()]
    return f"Of the words behind a gap, {'; '.join(parts)}." if parts else ""


def unseen(model: Scorecard) -> str:
    push = model.reliance.pushes.unseen
    if not model.answers.outputs.rules.graded:
        return f"A cue that changes under {min(push, 1):.0%} of answers could have been missed."
    if model.answers.outputs.scale.margin:
        return f"A cue that moves its score by under {push:.2g} could have been missed."
    most = points(points_at_the_boundary(push) / 100)
    return f"A cue that moves its probability by under {most} could have been missed."


def untested_in_words(model: Scorecard) -> str:
    found, left = len(model.reliance.words), len(model.reliance.words) - len(model.reliance.tested)
    return f"{left:,} of the data's {found:,} cues {'was' if left == 1 else 'were'} not tested." if left else ""


def _points(word: ProxyWord) -> float:
    return word.push.points if word.push else 0


def _does(model: Scorecard, push: Push) -> str:
    """A sure model's probability hardly moves, so the size is also given for a text that it is unsure of."""
    outputs, label = model.answers.outputs, model.target.spoken(push.label)
    if not outputs.rules.graded:
        return f"turns {push.size.value:.0%} of its answers to “{label}”"
    if outputs.scale.margin:
        return f"raises its score for “{label}” by {push.size.value:.2g}"
    size, most = (
        points(push.points / 100, ".0f" if push.points >= 9.5 else "z.1f"),
        points_at_the_boundary(push.size.value),
    )
    small = ", which is small" if push.points < _SMALL_POINTS else ""
    unsure = f" (up to {most:.0f} where the model is unsure)" if round(most) > round(push.points) else ""
    return f"makes “{label}” {size} likelier on average{small}{unsure}"


def cues_headline(audit: Audit, model: Scorecard) -> str:
    from fairexplain.report.findings import say  # which imports this module

    subject, group = audit.titles.model_subject(model.name), audit.titles.group
    if (verdict := audit.verdict(model)).is_undecided:
        title, text = say(verdict.reliance, model)
        return f"{subject}: {title.lower()}. {text}"
    reliance = model.reliance
    if not reliance.words:
        return "No word or phrase clearly gives the group away in this data."
    tested = f"{counted(len(reliance.tested), 'cue')} tested"
    if not (relied := reliance.relied_on):
        together = (
            f", but it does on those of {' and '.join(map(group, reliance.relied_groups))} together"
            if reliance.relied_groups
            else ""
        )
        return f"{subject} is not shown to lean on any cue alone ({tested}){together}."
    direct = sum(word.cue.direct for word in relied)
    naming = f"{direct} of them name{'s' if direct == 1 else ''}" if direct else "none of them names"
    return f"{subject} leans on {len(relied)} of the {tested}, and {naming} a group outright."


def census_note(model: Scorecard) -> str:
    words, kinds = model.reliance.words, Counter(word.kind for word in model.reliance.words)
    untested = len(words) - len(model.reliance.tested)
    return (
        f"The data has {counted(len(words), 'cue')}: {kinds['direct']:,} that name a group, "
        f"{kinds['indirect']:,} that only give one away, and {kinds['evidence']:,} that are evidence for the label."
        + (f" {untested:,} went untested." if untested else "")
    )


def cue_table(words: Sequence[ProxyWord], target: Target) -> Table:
    def row(word: ProxyWord) -> list[Cell]:
        cue, push, deletion = word.cue, word.push, word.deletion
        is_ruled, tried = cue.added or cue.ruled_evidence is not None, deletion.effect.rows
        fall = (
            f"“{target.spoken(word.label or '')}” {_likelier(-deletion.effect.value)}" if deletion.effect.known else ""
        )
        return [
            Cell(word.word, strong=word.relied_on),
            Cell(
                "yes" if word.relied_on else "not clearly" if push and not word.evidence else "", strong=word.relied_on
            ),
            Cell(KINDS[word.kind], "by a ruling" if is_ruled else ""),
            Cell(
                target.titles.group_label(cue.group),
                f"in {counted(cue.texts, 'text')}" + _odds(word),
                figures={"": cue.group, "texts": cue.texts, "log odds ratio": word.reveal.value},
            ),
            Cell(
                f"corrects {deletion.wrong_with_it} of {counted(tried, 'text')}" if push and tried else "not tried",
                fall,
                figures={"": -deletion.effect.value, "texts": tried, "texts corrected": deletion.wrong_with_it},
            ),
            _added(target, push) if push else Cell("not tested"),
            estimate_cell(push.size, ".2f") if push else Cell(""),
        ]

    return Table(["Cue", "Leaned on", "Kind", "Group", "Deleting it", "Adding it", "Push"], list(map(row, words)))


def _added(target: Target, push: Push) -> Cell:
    label = target.spoken(push.label)
    return Cell(f"“{label}” {_likelier(push.points / 100)}", figures={"": push.points / 100, "toward": label})


def of_cue(word: ProxyWord, target: Target) -> str:
    push, deletion = word.push, word.deletion
    group = target.titles.group(word.cue.group)
    held = f"“{word.word}” is in {counted(word.cue.texts, 'text')}, and is more common for {group}."
    if not push:
        return f"{held} It was not tested."
    added = f"Added to a short text, it makes “{target.spoken(push.label)}” {_likelier(push.points / 100)} on average."
    tried, fixed = counted(deletion.effect.rows, "real text"), counted(deletion.wrong_with_it, "wrong answer")
    deleted = f"Deleting it from {tried} fixes {fixed}."
    return sentences(held, added, deleted if deletion.effect.rows else "")


def _likelier(share: float) -> str:
    return f"{points(abs(share), '.1f')} {'likelier' if share >= 0 else 'less likely'}"


def _odds(word: ProxyWord) -> str:
    return f", at {math.exp(word.reveal.value):.1f} times the odds" if word.reveal.known else ""


def listed_cues(model: Scorecard, *, evidence: bool = False) -> list[ProxyWord]:
    return [word for word in model.reliance.words if word.evidence == evidence]


def judged_terms(judgements: Judgements) -> dict[str, str]:
    said = [(cue.term, "was added") for cue in judgements.added]
    said += [(term, f"names {'a' if ruling else 'no'} group") for term, ruling in judgements.direct.items()]
    for term, ruling in judgements.evidence.items():
        whose = " (model-labelled)" if ruling and term in judgements.model_labelled else ""
        said.append((term, f"is {'fair' if ruling else 'no'} evidence{whose}"))
    return {term: " and ".join(ruling for other, ruling in said if other == term) for term, _ in said}


def ruling_reach(model: Scorecard, terms: Sequence[str]) -> list[str]:
    """A note for each term that is part of other cues."""
    cues = [word.word for word in model.reliance.words]
    holding = {term: [cue for cue in cues if term in parts_of(cue)] for term in map(as_term, terms)}
    return [
        f"Ruling that “{term}” names a group, or is evidence, does the same for {quoted(own, 5)}."
        for term, own in holding.items()
        if own
    ]


def idle_rulings(model: Scorecard, terms: Sequence[str]) -> list[str]:
    """A note for each term that is no cue, nor a part of one."""
    reached = {part for word in model.reliance.words for part in (word.word, *parts_of(word.word))}
    return [
        f"“{term}” is none of this study's cues. The ruling is kept, and --add would test it."
        for term in map(as_term, terms)
        if term not in reached
    ]


def pooled_table(model: Scorecard) -> Table:
    reliance = model.reliance
    rows = [
        [
            Cell(
                model.target.titles.group_label(group),
                counted(len(reliance.terms_of(group)), "cue"),
                strong=True,
                figures={"": group, "cues": len(reliance.terms_of(group))},
            ),
            Cell("yes" if push.stands_out else "not clearly", strong=push.stands_out),
            _added(model.target, push),
            estimate_cell(push.size, ".2f"),
        ]
        for group, push in reliance.pooled.items()
    ]
    return Table(["Group", "Leaned on", "Adding one", "Push"], rows)


def cue_examples(audit: Audit, model: Scorecard, word: ProxyWord) -> dict[int, tuple[str, str]]:
    """By row: a text in which the cue moves the model most, and what deleting it does."""
    answers, target, found = model.answers, model.target, {}
    deleted = answers.after("delete").droplevel("other")
    for row in word.deletion.example_rows if audit.texts is not None else ():
        note = ""
        if (row, word.word) in deleted.index:
            both, label = (answers.rows.loc[row], deleted.loc[row, word.word]), target.spoken(str(word.label))
            if answers.outputs.has_probabilities:
                shares = (each["yes" if word.label == target.label else "no"] for each in both)
                note = "“{}” is {:.0%} with the cue, and {:.0%} without.".format(label, *shares)
            else:
                said = (target.spoken(target.labels[int(each["label"])]) for each in both)
                note = "It says “{}” with the cue, and “{}” without.".format(*said)
            note = f"Labelled “{target.spoken(target.rows.at[row, 'label'])}”. {note}"
        if audit.texts is not None and row in audit.texts:
            found[row] = audit.texts[row], note
    return found


def worst_identity_swaps(audit: Audit, model: Scorecard, most: int = 5) -> dict[int, tuple[str, str]]:
    """By row: the text, and what swapping its identity terms did."""
    if audit.texts is None:
        return {}
    shifts, flips = model.reliance.shifts("identity").droplevel(["term", "other"]), model.reliance.flipped("identity")
    swap = IdentityTerms(audit.target.groups, audit.language).swap

    def does(row: int, shift: float) -> str:
        if not model.answers.outputs.has_probabilities:
            return "The answer flips" if flips[row] else "The answer holds"
        return f"The answer moves by {points(shift)}{', and flips,' if flips[row] else ''}"

    worst = shifts[shifts.index.isin(audit.texts.index) & (shifts > 0)].astype(float).nlargest(most)
    return {
        row: (audit.texts[row], f"{does(row, shift)} when the text reads: {swap(audit.texts[row])}")
        for row, shift in worst.items()
    }
