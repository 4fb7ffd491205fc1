"""Readings of a study's example texts, stored so that the first screen need not wait for the models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairexplain import files
from fairexplain.audit.explanations import Answer
from fairexplain.audit.intervals import number_or_none
from fairexplain.cues.terms import occurrences
from fairexplain.data.groups import in_words
from fairexplain.data.words import split_words
from fairexplain.fixes.mitigations.registry import HELPER
from fairexplain.models.outputs import Outputs
from fairexplain.models.readings import Reading
from fairexplain.records import FORMAT, Record
from fairexplain.workspace import results
from fairexplain.workspace.loader import read_record
from fairexplain.workspace.results import load_suite
from fairexplain.workspace.study import StoredModel, StoredStudy

_TRIED = 100


class _StoredReading(Record):
    scores: list[float | None]
    probabilities: list[float]
    token_spans: list[int]  # start, end, start, end, ...
    token_scores: list[float] | None
    truncated: bool
    signed: bool = False


class _Examples(Record):
    format: int = FORMAT
    readings: dict[str, _StoredReading]


def save_examples(study: StoredStudy, model: StoredModel, explainer: str, readings: Sequence[Reading]) -> None:
    stored = {
        reading.text: _StoredReading(
            scores=[number_or_none(round(score, 5)) for score in reading.scores],
            probabilities=reading.probabilities.astype(float).round(6).tolist(),
            token_spans=reading.token_spans.ravel().tolist(),
            token_scores=None if reading.token_scores is None else reading.token_scores.astype(float).round(5).tolist(),
            truncated=reading.truncated,
            signed=reading.signed,
        )
        for reading in readings
    }
    path = study.output / results.key(study, model.record.id, _file(explainer))
    files.write_record(path, _Examples(readings=stored), indent=None)


def stored_answer(study: StoredStudy, model: StoredModel, text: str, explainer: str = "attention") -> Answer | None:
    """With the default aggregation."""
    path = results.find(study, model.record.id, _file(explainer)) if text in study.manifest.examples else None
    if not path or not (stored := read_record(path, _Examples).readings.get(text)):
        return None
    if len(words := split_words(text)) != len(stored.scores):  # an earlier release split it otherwise
        return None
    reading = Reading(
        text,
        words,
        np.array(stored.scores, dtype=float),
        np.array(stored.probabilities),
        np.array(stored.token_spans).reshape(-1, 2),
        None if stored.token_scores is None else np.array(stored.token_scores),
        stored.truncated,
        stored.signed,
    )
    return Answer(
        model.name, Outputs(labels=model.record.labels), reading, None if model.name == HELPER else study.target()
    )


def opening_text(study: StoredStudy, texts: pd.Series) -> str:
    """One of a user's own test texts: short, and with a cue if any has. It is not labelled abusive, if any isn't."""
    rows, suite = study.rows.join(texts.rename("text"), how="inner"), load_suite(study)
    rows = rows.iloc[np.argsort(rows["split"] != "test", kind="stable")[:_TRIED]]
    cues = {cue.term for cue in suite.cues if not cue.evidence} if suite else set()

    def drawbacks(row: Any) -> tuple[bool, ...]:
        offends = study.manifest.may_offend and (
            bool(in_words(row.label)) if study.labelling.independent else row.label == study.labelling.first_label
        )
        return offends, not 30 <= len(row.text) <= 300, not occurrences(row.text[:300], cues)

    return str(min(rows.itertuples(), key=drawbacks).text)


def _file(explainer: str) -> str:
    return "examples.json" if explainer == "attention" else f"examples-{explainer}.json"
