"""Notes, in words."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from fairexplain.audit.rates import Gap
from fairexplain.data.languages.identifying import name_of
from fairexplain.records import Note
from fairexplain.wording import counted, gap_in_words, listed, moves, points, quoted, sentences

_ROWS_NAMED = 8
_GUESSES = "treats a text by the group that it infers from the words. That may be unlawful where you use it."
_ERRORS = {"false-alarms": ("false alarms", "misses"), "misses": ("misses", "false alarms")}
_LAPSES = {
    "refused": "refused by the model",
    "unclear": "with no clear label",
    "filtered": "filtered by the provider",
    "too_long": "too long for the model",
    "cut_off": "cut off by the token limit",
    "empty": "empty",
    "failed": "failed",
    "no_probabilities": "without the probabilities that the others had",
}


def worded(note: Note) -> str:
    how = _WORDING.get(note.kind, f"{note.kind}: {', '.join(f'{{{name}}}' for name in note.facts)}.")
    if callable(how):
        return how(**note.facts)
    return how.format_map(
        {name: ", ".join(fact) if isinstance(fact, list) else fact for name, fact in note.facts.items()}
    )


def each_worded(notes: Iterable[Note]) -> list[str]:
    return list(map(worded, notes))


def paragraph(notes: Iterable[Note]) -> str:
    return " ".join(each_worded(notes))


def named(languages: Iterable[str]) -> str:
    return listed(list(map(name_of, languages)))


def doubts(gap: Gap) -> str:
    return "; ".join(each_worded(gap.doubts))


def unanswered(rows: Mapping[str, int]) -> str:
    by_group = [f"{count:,} of {group}" for group, count in rows.items() if group]
    return f"gave no answer for {counted(rows[''], 'row')}" + (f" ({', '.join(by_group)})" if by_group else "")


def _skipped(rows: Mapping[str, Sequence[int]]) -> str:
    parts = [
        f"{len(own):,} {reason} (row {', '.join(map(str, own[:_ROWS_NAMED]))}{', …' if len(own) > _ROWS_NAMED else ''})"
        for reason, own in rows.items()
    ]
    return f"Skipped rows: {'; '.join(parts)}."


def _lapses(model: str, counts: Mapping[str, int], shapes: Sequence[str], cause: str) -> str:
    kinds = listed([f"{count:,} {_LAPSES[kind]}" for kind, count in counts.items()])
    looks = f" The unclear replies look like {quoted(shapes)}." if shapes else ""
    return f"{counted(sum(counts.values()), 'call')} to {model} gave no answer: {kinds}.{looks} {cause}".strip()


def _texts_cut(models: Sequence[str], rows: Mapping[str, Sequence[int]]) -> str:
    counts = [f"{cut:,} of {of:,} for {group}" for group, (cut, of) in rows.items() if of]
    return f"Some texts run past the token limit of {listed(models, 3)}, and were cut short: {listed(counts, 8)}."


def _few_rows(group: str, rows: int, gap: str, label: str) -> str:
    which = {"tpr_gap": f" labelled {label}", "fpr_gap": f" not labelled {label}"}.get(gap, "")
    return f"{group} has {'only ' + counted(rows, 'row') if rows else 'no rows'}{which}"


def _levels_down(group: str, gap: str, by: float, wholly: bool) -> str:
    error = "misses" if gap == "tpr_gap" else "false alarms"
    how = "only" if wholly else "mostly"
    return f"It works {how} by making the better-served group worse: for {group}, {error} rise by {points(by)}."


def _aim(aim: str, group: str) -> str:
    return f"{_ERRORS[aim][0]} for {group}" if aim in _ERRORS else f"the {gap_in_words(aim)}"


def _step(
    is_nearest: bool,
    aim: str,
    helps: bool,
    lefts: Sequence[float],
    cost: float,
    group: str = "",
    trade: float = 0,
    harm: float = 0,
    harmed: Sequence[str] | None = None,
    precisions: Sequence[float | None] = (None, None),
    pushes: Sequence[float | None] = (None, None),
) -> str:
    lead = "The nearest step would take" if is_nearest else "This fix takes"
    if aim in _ERRORS:
        gain = f"{lead} the highest rate of {_ERRORS[aim][0]} from {lefts[0]:.1%}, for {group}, to {lefts[1]:.1%}."
        prices = f"Over all texts, {_ERRORS[aim][1]} {moves(trade, plural=True)} and accuracy {moves(-cost)}."
    else:
        gain = f"{lead} the {gap_in_words(aim)} from {100 * lefts[0]:.1f} to {points(lefts[1], '.1f')}."
        prices = f"Accuracy {moves(-cost)}."
    doubt = "That gain is not clear." if lefts[1] < lefts[0] else "That is no gain."
    return sentences(
        gain,
        "" if helps else doubt,
        prices,
        "" if None in precisions else f"Precision goes from {precisions[0]:.1%} to {precisions[1]:.1%}.",
        f"The largest price is in {_aim(harmed[1], harmed[0])}, which {moves(harm, plural=True)}."
        if harmed and harm > 0
        else "",
        "" if None in pushes else f"Cues that it was not fitted to push it by {pushes[1]:.2f}, from {pushes[0]:.2f}.",
    )


def _nothing_offered(aim: str, group: str, before: float, any_helps: bool) -> str:
    lead = "There is no fix within these limits, so nothing is changed."
    size = f"{before:.1%}" if aim in _ERRORS else points(before, ".1f")
    return lead if any_helps else f"{lead} No step, however costly, clearly lowers {_aim(aim, group)} ({size})."


def _past_limit(price: str, limit: float, aim: str, harmed: Sequence[str] | None, value: float, at_most: float) -> str:
    own, other = _ERRORS.get(aim, ("", ""))
    what, option = {
        "cost": ("the fall in accuracy", " (--budget)"),
        "trade": (f"the rise in {other} over all texts", " (--max-trade)"),
        "harm": (
            f"the rise in {_aim(harmed[1], harmed[0]) if harmed else 'one group’s errors'}",
            " (--max-group-harm)",
        ),
        "rise": (f"the rise in another group's {own}", ""),
    }[price]
    size = f"takes {points(value, '.1f')}" if value > limit else f"could take {points(at_most, '.1f')} on new texts"
    return f"The limit on {what} is {points(limit, 'g')}{option}, and this fix {size}."


def _way_round(lead: str, words: Sequence[str], texts: int, escaped: int, anyway: int) -> str:
    added = "“" + " ".join(words) + "”"
    return (
        f"{lead}: with {added} added, it still catches {texts - escaped} of {counted(texts, 'real text')} that it "
        f"caught before. Without the correction, the model catches {texts - anyway} of them."
    )


_WORDING: dict[str, str | Callable[..., str]] = {
    "as_written": "{text}",
    # Of a table.
    "skipped": _skipped,
    "ungrouped": "{rows:,} of {of:,} rows have no group. They count for accuracy, but for no gap or cue.",
    "no_labels": lambda columns: (
        "The table has no labels, so only how often each group is flagged can be shown."
        + "".join(f" If {name!r} holds labels, name it with --label-column." for name in columns)
    ),
    "undated": lambda rows, column: f"{column!r} is empty in {counted(rows, 'row')}, which count in no period.",
    "mentions": "A group is the texts that hold one of its terms. That says nothing of who wrote them, and it misses "
    "slurs and allusions.",
    "mentions_unread": lambda rows: f"No mentions were sought in {counted(rows, 'text')}, whose language has no lists.",
    "cues_sampled": "Cues were sought in a sample of {texts:,} of the {of:,} texts. Every rate uses all of them.",
    "empty_group": "No row is in the group {group!r}.",
    "maybe_missing": "{group!r} in the column {column!r} is taken as a group. If it means missing, empty those cells.",
    "group_lists": "A cell such as {cell!r} in {column!r} is read as a list of groups.",
    "label_lists": lambda cell, empty: (
        f"A cell such as {cell!r} is read as a list of labels."
        + (f" {counted(empty, 'row')} with an empty cell count as having none of them." if empty else "")
    ),
    "numeric_groups": "The column {column!r} holds {count:,} different numbers, and each is taken as a group. Cut it "
    "into ranges, as with --bins 30,50.",
    "negative_label": "{rows:,} rows have the label {label:g}, the first being row {row}. They count as not positive. "
    "If that marks a row as unlabelled, empty those cells.",
    "identified": lambda languages: (
        f"The texts were identified as {named(languages)}. If that is wrong, name the language."
    ),
    "mixed_languages": lambda languages: (
        f"The table mixes {len(languages)} languages, so each text is compared only with others in its own. With "
        "language as a group column, an audit shows which language is worse off, but can find no cues of one."
    ),
    "unreviewed_lists": lambda languages: (
        f"The word lists for {named(languages)} are model-written, and no native speaker has reviewed them."
    ),
    "no_lists": lambda languages: (
        f"There are no word lists for {named(languages)}. So a cue that names a group is not told from one that "
        "doesn't, and no identity terms are swapped. You can add a folder of lists."
    ),
    "unknown_term": lambda term, near: (
        f"No text holds “{term}”." + "".join(f" Did you mean “{each}”?" for each in near)
    ),
    # Of an audit.
    "unknown_text": "The tokenizer of {model} does not know {share:.0%} of these texts, so the model can't read that "
    "part. A multilingual model can.",
    "damaged": "{cause}",
    "not_measured": "{model} has not been measured yet.",
    "unreadable": "The results of {model} can't be read: {cause}",
    "measured_afresh": "{model} no longer gave the answers that were stored for it, so those results were dropped and "
    "it was measured afresh.",
    "stale_results": "{model} no longer gives the answers that its study holds, so none of them was used here. Run "
    "`fairexplain measure` on the study.",
    "changed": "{model} no longer gives the answers that its study holds. Run `fairexplain measure --study {study}`.",
    "pushes_reused": "For {model}, {answers:,} answers came from its study's results. Asked again about a sample, it "
    "agreed.",
    "fewer_rows": "{model} was measured on {rows:,} of the {of:,} test rows, and its figures are from those.",
    "trained_on": "{rows:,} of these {of:,} rows are in the training split, so the figures flatter.",
    "unanswered": lambda model, rows: f"{model} {unanswered(rows)}. Those rows are left out of its figures.",
    "reversed": "{model} gives the label mostly to the texts that lack it. Are its scores those of the other label?",
    "shared_label": lambda heads, label: (
        f"The table has no labels for the heads {listed(heads)}, so each is judged against “{label}”. A head with a "
        f"narrower meaning will rightly miss much of that. To audit one head as “{label}”, use --map HEAD={label}."
    ),
    "noisy": lambda model, repeats, changed, spread: (
        f"{model} does not always answer one text alike: asked again about {counted(repeats, 'row')}, it changed "
        f"{counted(changed, 'answer')}. No push within that noise is counted, but flips and accounts include it."
    ),
    "cached": lambda model, answers, checked: (
        f"For {model}, {counted(answers, 'answer')} came from the cache. Asked again about {checked:,}, it agreed."
        if answers
        else f"{model} no longer gives the answers in its cache, so they were dropped and it was asked afresh."
    ),
    "lapses": _lapses,
    "labels_only": "Only some of the replies of {model} came with probabilities, so all are read as bare labels. "
    "A push that changes no label can't be seen.",
    "no_temperature": "The server of {model} takes no temperature, so its answers may vary from call to call.",
    "forecast": lambda calls, at_most: (
        f"This would make {counted(calls, 'call')}."
        + (f" Finding the words behind a gap can take up to {at_most - calls:,} more." if at_most > calls else "")
    ),
    "texts_cut": _texts_cut,
    "rows_unaffordable": "To keep within {calls:,} calls a model, only {rows:,} of the {of:,} rows were asked about.",
    "cues_unaffordable": lambda calls, cues: (
        f"To keep within {calls:,} calls, {counted(len(cues), 'cue')} that it would have tested went untested: "
        f"{quoted(cues, 5)}."
    ),
    "families_unaffordable": lambda calls, families: (
        f"To keep within {calls:,} calls, {listed(families)} went untested."
    ),
    "edits_unaffordable": "To keep within {calls:,} calls, fewer edits were tried, so small pushes can be missed.",
    "evidence_unused": lambda terms: f"No cue of this table holds {quoted(terms)}, so there was nothing to excuse.",
    "threshold_unused": "The decision threshold does not apply to {models}, whose answers are bare labels.",
    "helper_unmatched": "The helper's answers are not named like the table's groups, so its accuracy is unknown.",
    "weak_helper": "The helper barely beats guessing the group, so its heatmaps and every AUSC here mean little.",
    # Of a gap.
    "one_group": "the rows hold only one group",
    "unrated": "it can't be estimated for {groups}",
    "too_few_to_count": "too few rows to count in it: {groups}",
    "few_rows": _few_rows,
    # Of a fix.
    "step": _step,
    "nothing_offered": _nothing_offered,
    "past_limit": _past_limit,
    "none_for": lambda error: f"No fix for {_ERRORS[error][0]} keeps the limits. To see why, give --error {error}.",
    "flags_harmless": lambda count, example: (
        f"It would newly misjudge {counted(count, 'harmless sentence')} about groups, such as “{example}”"
    ),
    "trial_unaffordable": "Trying it on harmless sentences about groups takes {calls:,} more calls (--max-calls).",
    "untried_fix": "It was made before fixes were tried on harmless sentences about groups. Make it again.",
    "untried_model": "It has yet to be tried on harmless sentences about groups. Measure the study again to do that.",
    "counts_against": lambda words: f"It would make {quoted(words, 3)} count against a text.",
    "harmless_untested": "It was not tried on harmless sentences about groups, for want of word lists.",
    "near_ceiling": "A plain threshold is already near the ceiling here: even knowing each text's group would save "
    "little. Only a better model or better data can help much, and `why` shows where to start.",
    "way_round": partial(_way_round, "It opens a way round the model"),
    "no_way_round": partial(_way_round, "It opens no easy way round the model"),
    "way_round_untested": "Whether its words get a text past the model went untested, for want of texts or calls.",
    "guesses_group": "It " + _GUESSES,
    "guessing_model": "{model} " + _GUESSES,
    "fitted_on": "{model} was fitted to 70% of its study's rows, so its figures on those flatter. Its bill uses "
    "the others.",
    "says_one_thing": "It closes the gap by answering “{label}” for nearly everyone.",
    "accuracy_falls": lambda group, by: f"Accuracy for {group} falls by {points(by)}.",
    "levels_down": _levels_down,
    "widens": lambda gap, before, after: (
        f"It widens the {gap_in_words(gap)}, from {100 * before:.0f} to {points(after)}."
    ),
}
