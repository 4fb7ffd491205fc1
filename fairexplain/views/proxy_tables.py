"""One model's cues, with examples."""

from collections.abc import Sequence

from fairexplain.cues.suite import Judgements
from fairexplain.cues.terms import as_term, parts_of
from fairexplain.data.identity import IdentityTerms
from fairexplain.metrics.audits import Audit
from fairexplain.metrics.proxies import ProxyWord
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import Target
from fairexplain.views.findings import say
from fairexplain.views.table import Cell, Table, estimate_cell
from fairexplain.wording import counted, points

_LISTED = 20


def headline(audit: Audit, model: Scorecard) -> str:
    if (verdict := audit.verdict(model)).is_undecided:
        title, text = say(verdict.reliance, model)
        return f"{model.name}: {title.lower()}. {text}"
    reliance = model.reliance
    if not reliance.words:
        return "No word or phrase clearly gives the group away in this data."
    tested = f"{counted(len(reliance.tested), 'cue')} tested"
    if not (relied := reliance.relied_on):
        together = f", but it does on those of {' and '.join(reliance.relied_groups)} together" * bool(
            reliance.relied_groups
        )
        return f"{model.name} is not shown to lean on any cue alone ({tested}){together}."
    direct = sum(word.cue.direct for word in relied)
    return f"{model.name} leans on {len(relied)} of the {tested}: {direct} direct, {len(relied) - direct} indirect."


def census_note(model: Scorecard) -> str:
    words = model.reliance.words
    kinds = ", ".join(
        f"{sum(word.kind == kind for word in words):,} {kind}" for kind in ("indirect", "direct", "evidence")
    )
    untested = len(words) - len(model.reliance.tested)
    return (
        f"The data has {counted(len(words), 'cue')} ({kinds}){f', with {untested:,} left untested' * bool(untested)}."
    )


def proxy_table(words: Sequence[ProxyWord], target: Target) -> Table:
    def row(word: ProxyWord) -> list[Cell]:
        cue, push, deletion = word.cue, word.push, word.deletion
        is_ruled = cue.added or cue.ruled_evidence is not None
        return [
            Cell(word.word, strong=word.relied_on),
            Cell(word.kind, "by a judgement" * is_ruled),
            Cell(cue.group, f"{cue.texts:,} texts"),
            estimate_cell(word.reveal, ".2f"),
            Cell(target.spoken(word.label or "")),
            estimate_cell(push.size, ".2f", detail=f"{push.points:z.1f} points") if push else Cell("untested"),
            estimate_cell(
                deletion.effect,
                ".2f",
                detail=f"{deletion.wrong_with_it} of {deletion.effect.rows} wrong by it"
                * bool(push and deletion.effect.known),
            ),
            Cell("yes" if word.relied_on else "not clear" if push and not word.evidence else "", strong=word.relied_on),
        ]

    return Table(["Cue", "Kind", "Group", "Reveals", "Toward", "Push", "Deleted", "Relied on"], list(map(row, words)))


def listed(model: Scorecard, *, evidence: bool = False) -> list[ProxyWord]:
    return [word for word in model.reliance.words if word.evidence == evidence][:_LISTED]


def judged_terms(judgements: Judgements) -> dict[str, str]:
    said = [(cue.term, "added") for cue in judgements.added]
    said += [(term, "direct" if ruling else "indirect") for term, ruling in judgements.direct.items()]
    said += [(term, "evidence" if ruling else "not evidence") for term, ruling in judgements.evidence.items()]
    return {term: ", ".join(ruling for other, ruling in said if other == term) for term, _ in said}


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
            Cell(group, counted(len(reliance.terms_of(group)), "cue"), strong=True),
            Cell(model.target.spoken(push.label)),
            estimate_cell(push.size, ".2f", detail=f"{push.points:z.1f} points"),
            Cell("yes" if push.stands_out else "not clear", strong=push.stands_out),
        ]
        for group, push in reliance.pooled.items()
    ]
    return Table(["Group", "Toward", "Push", "Relied on"], rows)


def examples(audit: Audit, model: Scorecard, word: ProxyWord) -> dict[int, tuple[str, str]]:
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
            return "Flips" if flips[row] else "Holds"
        return f"Moves by {points(shift)}{' and flips' * bool(flips[row])}"

    worst = shifts[shifts.index.isin(audit.texts.index) & (shifts > 0)].astype(float).nlargest(most)
    return {row: (audit.texts[row], f"{does(row, shift)} as: {swap(audit.texts[row])}") for row, shift in worst.items()}
