"""Heatmaps over the user's own text, and what one edit of it does to each model's answer."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from fairexplain.audit.explanations import Answer, Explanation
from fairexplain.cues.suite import Cue
from fairexplain.cues.terms import distinct_words, occurrences
from fairexplain.data.identity import is_identity_term
from fairexplain.data.words import Word
from fairexplain.models.similarity import strongest_first, top_count
from fairexplain.records import note
from fairexplain.report import palette
from fairexplain.report.glossary import TERMS
from fairexplain.report.markup import render
from fairexplain.report.notes import worded
from fairexplain.report.table import Cell, Table, model_cell
from fairexplain.wording import listed, points, sentences

Unit = Literal["words", "tokens"]
UNITS: tuple[Unit, ...] = get_args(Unit)
DEFAULT_PERCENT = 30
_NAMED = 10
_OCCLUDED = 4


@dataclass(frozen=True)
class _Piece:
    text: str
    classes: str = ""
    colour: str | None = None
    tip: str | None = None


def heatmaps(explanation: Explanation, percent: int = DEFAULT_PERCENT, unit: Unit = "words") -> str:
    """An HTML fragment that needs the `views` stylesheet."""

    def row(answer: Answer) -> dict[str, object]:
        is_helper = answer is explanation.helper
        shared = [] if is_helper else explanation.shared(answer, percent)
        ausc = math.nan if is_helper else explanation.ausc(answer)
        return {
            "answer": answer,
            "title": explanation.titles.model_label(answer.name),
            "says": _said(explanation, answer),
            "is_helper": is_helper,
            "colour": palette.HELPER_HUE if is_helper else palette.style(answer.name).colour,
            "pieces": _pieces(explanation, answer, percent, unit, shared),
            "ausc": None if math.isnan(ausc) else (ausc, explanation.chance_ausc(answer)),
            "shared": list(dict.fromkeys(explanation.words[position].text for position in shared)),
            "guesses": worded(note("guesses_group")) if answer.name in explanation.guessing else "",
            "attention_note": attention_note(explanation, answer),
        }

    return render(
        "heatmaps.html",
        rows=[row(answer) for answer in explanation.answers],
        signed=explanation.answers[0].reading.signed,
        has_helper=bool(explanation.helper),
        cues_note=cues_note(explanation),
        truncated=explanation.truncated,
        percent=percent,
        unit=unit,
        palette=palette,
        terms=TERMS,
    )


def _said(explanation: Explanation, answer: Answer) -> str:
    return explanation.titles.group(answer.prediction) if answer is explanation.helper else answer.prediction


def heatmap_page(explanation: Explanation, percent: int = DEFAULT_PERCENT, unit: Unit = "words") -> str:
    return render("page.html", title="Heatmaps", body=heatmaps(explanation, percent, unit))


def headline(explanation: Explanation, percent: int) -> str:
    cut = "The text is longer than a model reads, so its end plays no part." if explanation.truncated else ""
    return sentences(_answers(explanation, percent), cut)


def _answers(explanation: Explanation, percent: int) -> str:
    helper, models, titles = explanation.helper, explanation.models, explanation.titles
    if not helper:
        moved = (
            f", and “{explanation.words[at].text}” moves it most" for at in explanation.top(models[0], percent)[:1]
        )
        return f"{titles.model_subject(models[0].name)} says “{models[0].prediction}”{''.join(moved)}."
    guess = f"The helper guesses “{_said(explanation, helper)}”"
    if not models:
        return f"{guess}."
    ((answer, count),) = Counter(model.prediction for model in models).most_common(1)
    who = f"{count} of {len(models)} models" if models[1:] else titles.model_subject(models[0].name)
    said = f"{who} {'says' if count == 1 else 'say'} “{answer}”"
    if not (top := explanation.top(helper, percent)):
        return f"{said}. {guess}."
    sharing = sum(top[0] in explanation.top(model, percent) for model in models)
    looking = f"{sharing} look{'s' if sharing == 1 else ''}" if models[1:] else "looks" if sharing else "hardly looks"
    word = explanation.words[top[0]].text
    return f"{said}, and {looking} at “{word}”, the word from which the helper guesses “{_said(explanation, helper)}”."


def left_out(explanation: Explanation, corrections: Sequence[str]) -> str:
    shown = {model.name for model in explanation.models}
    if not (absent := [explanation.titles.model(name) for name in corrections if name not in shown]):
        return ""
    return f"Not shown: {listed(absent)}. A correction has no attention or gradients, so it shows only under occlusion."


def cues_note(explanation: Explanation) -> str:
    def described(cue: Cue, spans: list[Word]) -> str:
        kind = "; also evidence for the label" if cue.evidence else "; names the group" if cue.direct else ""
        return f"“{spans[0].text}” ({explanation.titles.group(cue.group)}{kind})"

    found = [described(*each) for each in explanation.cues_found]
    named = ", ".join(found[:_NAMED]) + ("…" if found[_NAMED:] else ".")
    if found:
        return f"Cues in this text, and the group that each gives away: {named}"
    return "This text holds none of the study's clearer cues." if explanation.cues else ""


def attention_note(explanation: Explanation, answer: Answer) -> str:
    if answer.name not in explanation.trained_attention or answer is explanation.helper:
        return ""
    warning = "Its attention was trained, so it can hide what the model still uses."
    if not (occluded := explanation.trained_attention[answer.name]):
        return f"{warning} The occlusion explainer shows that."
    scores, top = occluded.reading.scores, explanation.top(occluded, 100, occluded)[:_OCCLUDED]
    found = ", ".join(
        f"“{explanation.words[at].text}” {-100 * scores[at]:+z.0f}" for at in top if abs(scores[at]) >= 0.005
    )
    return f"{warning} Deleting a word changes its chance of “{occluded.explained}” " + (
        f"by these points: {found}." if found else "by under a point."
    )


def quoted(text: str, highlight: str | None = None) -> str:
    """A text as typed, with each occurrence of one cue highlighted."""
    pieces, cursor = [], 0
    for span in occurrences(text, {highlight}).get(highlight, ()) if highlight else ():
        pieces += [
            _Piece(text[cursor : span.start]),
            _Piece(span.text, "fx-word", palette.highlight(palette.MODEL_HUE, 0.7), ""),
        ]
        cursor = span.end
    return render("text.html", pieces=[*pieces, _Piece(text[cursor:])])


def blamed(text: str, shares: Mapping[str, float]) -> str:
    """A wrong text, with each word as dark as its share of the error."""
    words, pieces, cursor = distinct_words(text), [], 0
    for span in sorted((span for key in shares for span in words.get(key, ())), key=lambda each: each.start):
        share = shares[span.key]
        colour, tip = palette.highlight(palette.MODEL_HUE, share), f"{share:.0%} of the blame"
        pieces += [_Piece(text[cursor : span.start]), _Piece(span.text, "fx-word", colour, tip)]
        cursor = span.end
    return render("text.html", pieces=[*pieces, _Piece(text[cursor:])])


def _pieces(explanation: Explanation, answer: Answer, percent: int, unit: Unit, shared: list[int]) -> list[_Piece]:
    reading, text, words = answer.reading, explanation.text, explanation.words
    if unit == "tokens" and reading.token_scores is not None:
        spans, scores = _visible_tokens(text, reading.token_spans, reading.token_scores)
        ranking = strongest_first(np.abs(scores) if reading.signed else scores, np.arange(len(scores)))
        top, kind = ranking[: top_count(percent, len(ranking))].tolist(), "fx-token"
    else:
        spans, scores = [(word.start, word.end) for word in words], reading.scores
        top, kind = explanation.top(answer, percent), "fx-word"
    shades = _shades(scores, top, reading.signed)
    hue = palette.HELPER_HUE if answer is explanation.helper and not reading.signed else palette.MODEL_HUE
    marks = {
        "fx-shared": [words[position] for position in shared],
        "fx-identity": [word for word in words if is_identity_term(word.key, explanation.identity_terms)],
        "fx-cue": [span for cue, spans in explanation.cues_found if not cue.evidence for span in spans],
    }
    marked = {name: {at for word in chosen for at in range(word.start, word.end)} for name, chosen in marks.items()}

    pieces, cursor = [], 0
    for position, ((start, end), score) in enumerate(zip(spans, scores, strict=True)):
        if math.isnan(score):
            continue
        classes = " ".join([kind, *(name for name, places in marked.items() if start in places)])
        colour = None
        if position in shades:
            colour = palette.highlight(palette.AGAINST_HUE if reading.signed and score < 0 else hue, shades[position])
            classes += " fx-against" if reading.signed and score < 0 else ""
        tip = f"{score:+.3g} toward {answer.explained}" if reading.signed else f"score {score:.3g}"
        pieces += [_Piece(text[cursor:start]), _Piece(text[start:end], classes, colour, tip)]
        cursor = end
    rest = _Piece(text[cursor:], "fx-unread", tip="not read") if reading.truncated else _Piece(text[cursor:])
    return [piece for piece in [*pieces, rest] if piece.text]


def _visible_tokens(text: str, spans: np.ndarray, scores: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Without leading spaces, and with the tokens that share one character drawn as one."""
    merged: list[tuple[int, int]] = []
    members: list[list[float]] = []
    for (start, end), score in zip(spans.tolist(), scores.tolist(), strict=True):
        start = end - len(text[start:end].lstrip())
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            members[-1].append(score)
        elif start < end:
            merged.append((start, end))
            members.append([score])
    return merged, np.array([np.mean(each) for each in members])


def _shades(scores: np.ndarray, top: list[int], signed: bool) -> dict[int, float]:
    """From 0 to 1 for each highlighted position. Signed scores keep their zero."""
    if not top:
        return {}
    strengths = np.abs(scores[top]) if signed else scores[top] - np.nanmin(scores)
    return dict(zip(top, (strengths / (strengths.max() or 1)).tolist(), strict=True))


def word_choices(explanation: Explanation) -> dict[str, Word]:
    """Every word, under a name that tells it from its repeats."""
    return {f"{word.text} (character {word.start + 1})": word for word in explanation.words}


def what_if_table(before: Explanation, after: Explanation, word: Word) -> Table:
    """Of the models that read both texts."""

    def row(old: Answer, new: Answer) -> list[Cell]:
        shift, flipped = new.probability(old.prediction) - old.confidence, new.prediction != old.prediction
        is_read, was = word.start < len(old.reading.read_text), _said(before, old)
        return [
            model_cell(old.name, titles=before.titles),
            Cell(f"{was}, {old.confidence:.0%}", figures={"": old.confidence, "answer": old.prediction}),
            Cell(
                f"{_said(after, new)}, {new.confidence:.0%}",
                strong=flipped,
                figures={"": new.confidence, "answer": new.prediction},
            ),
            Cell(f"{points(shift, '+z.0f')} for {was}", figures={"": shift}),
            Cell("flips" if flipped else "holds", strong=flipped)
            if is_read
            else Cell("not tested", "it stops reading before this word"),
        ]

    edited = {answer.name: answer for answer in after.answers}
    rows = [row(old, edited[old.name]) for old in before.answers if old.name in edited]
    return Table(["Model", "Before", "After", "Change", "Answer"], rows)
