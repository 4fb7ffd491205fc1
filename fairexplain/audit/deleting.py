"""Sharing a wrong answer among its words by deleting them, for a correction."""

import heapq
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from fairexplain.audit.rates import Error, wrong
from fairexplain.audit.responses import Answers, read_answers
from fairexplain.audit.targets import Target
from fairexplain.cues.terms import distinct_words, words_in
from fairexplain.data.words import Word, is_term, remove_words
from fairexplain.models.predictor import Predictor
from fairexplain.progress import SILENT, Progress

MOST_BLAMED = 3  # words of one text
CHECKED_FOR_AN_ERROR = 3  # texts, in an account's check
_LONG, _SPAN, _SPANS_OPENED = 40, 8, 3  # in distinct words
_ROWS_AT_ONCE = 250

Deletion = tuple[int, tuple[str, ...]]  # a row, and words of it


def calls_for(text: str) -> int:
    """The most that one wrong text takes, with its part of the check."""
    words = sum(map(is_term, words_in(text)))
    size = _span_size(words)
    tried = words if words <= _LONG else math.ceil(words / size) + _SPANS_OPENED * size
    return tried + MOST_BLAMED - 1 + 2 * CHECKED_FOR_AN_ERROR


def most_calls(texts: Iterable[str], wrong: int) -> int:
    """If so many of them turn out wrong."""
    return sum(heapq.nlargest(wrong, map(calls_for, texts)))


@dataclass
class Deleter:
    model: Predictor
    texts: pd.Series  # by row number
    target: Target
    answers: Answers
    error: Error
    calls: int = field(default=0, init=False)

    @cached_property
    def errors(self) -> pd.Index:
        return self.target.rows.index[wrong(self.target, self.answers.rows["label"].to_numpy(), self.error)]

    def blamed(self, rows: list[int], progress: Progress = SILENT) -> dict[int, tuple[str, ...]]:
        """The words that share each row's error."""
        parts = [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
        found = (self._blamed_together(part, progress.nth(at, len(parts))) for at, part in enumerate(parts))
        return {row: words for each in found for row, words in each.items()}

    def _blamed_together(self, rows: list[int], progress: Progress) -> dict[int, tuple[str, ...]]:
        """The fewest of a text's strongest words that clear its error share it, equally."""
        seen = dict(zip(rows, self.model.visible(self.texts[rows].tolist()), strict=True))
        words = {row: distinct_words(text) for row, text in seen.items()}

        def ask(deletions: Sequence[Deletion], step: Progress) -> pd.DataFrame:
            edited = [remove_words(seen[row], spans_of(words[row], keys)) for row, keys in deletions]
            return self.ask([row for row, _ in deletions], edited, step).assign(keys=[keys for _, keys in deletions])

        candidates = {row: list(own) for row, own in words.items()}
        spans = [(row, span) for row, own in candidates.items() if len(own) > _LONG for span in _cut(own)]
        for row, own in ask(spans, progress.part(0, 0.15)).groupby("row"):
            candidates[row] = list(chain(*own.nlargest(_SPANS_OPENED, "relief")["keys"]))
        alone = ask([(row, (key,)) for row, own in candidates.items() for key in own], progress.part(0.15, 0.9))
        helping = alone[alone["relief"] > 0].sort_values("relief", ascending=False, kind="stable")
        ranked: dict[int, dict[str, float]] = {}
        for row, (key,), relief in helping[["row", "keys", "relief"]].itertuples(index=False):
            ranked.setdefault(row, {})[key] = relief
        blamed: dict[int, Sequence[str]] = dict.fromkeys(rows, ())
        for row in helping.loc[~helping["wrong"], "row"].unique().tolist():
            # Of bare labels, every word that turns the answer does as much.
            blamed[row] = [key for key, each in ranked[row].items() if each == max(ranked[row].values())]
        for count in range(2, MOST_BLAMED + 1):
            together = [
                (row, tuple(own)[:count]) for row, own in ranked.items() if not blamed[row] and len(own) >= count
            ]
            found = ask(together, progress.part(0.9, 1))
            blamed |= dict(found.loc[~found["wrong"], ["row", "keys"]].itertuples(index=False))
        return {row: tuple(keys) for row, keys in blamed.items()}

    def ask(self, rows: list[int], edited: list[str], progress: Progress) -> pd.DataFrame:
        """For each edited text: how far it moved toward the right answer, and whether it has the error."""
        before, target = self.answers.rows["log_odds"][rows].to_numpy(), self.target
        distinct, outputs = list(dict.fromkeys(edited)), self.answers.outputs
        self.calls += len(distinct)
        values = pd.DataFrame(self.model.in_bulk(distinct, progress) if rows else None, distinct, outputs.labels, float)
        answers = read_answers(values, outputs, target).loc[edited]
        sign, is_answered = 1 if self.error == "false-alarms" else -1, answers["yes"].notna().to_numpy()
        has_error = target.flagged(answers["label"].to_numpy()) == (sign == 1)
        facts = {"row": rows, "relief": sign * (before - answers["log_odds"].to_numpy())}
        is_wrong = np.where(is_answered, has_error, np.isin(rows, self.errors))  # no answer changes nothing
        return pd.DataFrame(facts | {"wrong": is_wrong})


def _span_size(words: int) -> int:
    return max(_SPAN, math.isqrt(words // _SPANS_OPENED))


def _cut(keys: list[str]) -> list[tuple[str, ...]]:
    size = _span_size(len(keys))
    return [tuple(keys[start : start + size]) for start in range(0, len(keys), size)]


def spans_of(words: dict[str, list[Word]], keys: Iterable[str]) -> list[Word]:
    return [span for key in keys for span in words[key]]
