"""Making the account of a gap: sharing each wrong answer among its words by deleting them, and checking that."""

import heapq
import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.accounts import Blames, Check, Side
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.rates import Error, Harm, side_rows, wrong, wrong_answer
from fairexplain.audit.responding import announce
from fairexplain.audit.responses import Answers, read_answers
from fairexplain.audit.scorecards import Scorecard
from fairexplain.audit.targets import Target
from fairexplain.cues.terms import distinct_words, words_in
from fairexplain.data.splits import in_hash_order, text_hash
from fairexplain.data.words import Word, is_term, remove_words
from fairexplain.models.predictor import Predictor
from fairexplain.progress import SILENT, Progress

MOST_BLAMED = 3  # words of one text
CHECKED_FOR_AN_ERROR = 3  # texts, in an account's check
_LONG, _SPAN, _SPANS_OPENED = 40, 8, 3  # in distinct words
_ROWS_AT_ONCE = 250

Deletion = tuple[int, tuple[str, ...]]  # a row, and words of it

_MOST_CHECKED = 10  # words picked on each half


def account_size(*, is_network: bool) -> int:
    """The wrong texts that an account examines, wherever it is asked for. Each costs a network a pass for each word."""
    return 100 if is_network else 400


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


@dataclass
class Blamer:
    model: Predictor
    texts: pd.Series  # by row number
    card: Scorecard
    harm: Harm

    def blames(self, most: int, progress: Progress = SILENT) -> Blames:
        """Of up to `most` wrong texts."""
        rows = self._sample(most)
        announce(self.model, sum(calls_for(self.texts[row]) for row in rows), "at most, to find the words behind a gap")
        texts = self._deleter.blamed(rows, progress.part(0, 0.8))
        blamed = set(chain(*texts.values()))
        held = {row: words_in(self.texts[row]) & blamed for row in self._counted}
        held |= {row: held[row].union(keys) for row, keys in texts.items()}
        counts = [self._exposure(side, held) for side in self._sides]
        check = self._check(texts, held, progress.part(0.8, 1))
        return Blames(
            target=self.card.target.name,
            threshold=self.card.target.threshold,
            error=self.harm.error,
            group=self.harm.group,
            against=self.harm.against,
            texts=dict(sorted(texts.items())),
            exposure={word: (round(counts[0][word], 4), round(counts[1][word], 4)) for word in sorted(blamed)},
            label_words=tuple(sorted(filter(self._predicts_the_wrong_answer, blamed))),
            check=check,
            calls=self._deleter.calls,
        )

    @property
    def wrong_rows(self) -> pd.Index:
        return self._counted.intersection(self._deleter.errors)

    def _predicts_the_wrong_answer(self, word: str) -> bool:
        target, labels = self.card.target, (self.card.reliance.suite.label_words or {}).get(word, ())
        return wrong_answer(target, self.harm.error) in map(target.sides_of_labels.get, labels)

    @cached_property
    def _sides(self) -> list[pd.Index]:
        return side_rows(self.card.target, self.harm)

    @cached_property
    def _counted(self) -> pd.Index:
        """The rows of either side whose texts are at hand."""
        return self._sides[0].union(self._sides[1]).intersection(self.texts.index)

    @cached_property
    def _deleter(self) -> Deleter:
        return Deleter(self.model, self.texts, self.card.target, self.card.answers, self.harm.error)

    def _exposure(self, side: pd.Index, held: dict[int, set[str]]) -> Counter[str]:
        weights, counts = pd.Series(self.card.target.weights, self.card.target.rows.index)[side], Counter[str]()
        for row, weight in (weights / weights.mean()).items():
            counts.update(dict.fromkeys(held.get(row, ()), weight))
        return counts

    def _sample(self, most: int) -> list[int]:
        """No more than the model may be asked."""
        rows = self._in_turn(in_hash_order(self.texts[self.wrong_rows])).head(most)
        if (allowed := self.model.calls_left) is not None:
            rows = rows[rows.map(calls_for).cumsum() <= allowed]
        return list(rows.index.tolist())

    def _in_turn(self, wrong: pd.Series) -> pd.Series:
        """Each side gets turns by its rate, since one wrong text of a small group stands for many points."""
        own = [wrong.index.intersection(side, sort=False) for side in self._sides]
        if len(own[0].intersection(own[1])):  # rows in both would then be drawn too often for one of them
            return wrong
        turns = (
            pd.Series(np.arange(len(rows)) * len(side) / max(len(rows), 1), rows)
            for rows, side in zip(own, self._sides, strict=True)
        )
        return wrong[pd.concat(turns).sort_values(kind="stable").index]

    def _check(self, texts: dict[int, tuple[str, ...]], held: dict[int, set[str]], progress: Progress) -> Check:
        hashes = self.texts[list(held)].map(lambda text: int(text_hash(text), 16)).sort_values(kind="stable")
        halves = hashes.map(lambda number: number % 2)
        picked = [self._picked(texts, halves.index[halves == half]) for half in (0, 1)]
        deleted = {row: held[row].intersection(picked[1 - half]) for row, half in halves.items()}
        # Where the words are common, the check is made on the first rows of both sides.
        holding = np.cumsum([bool(each) for each in deleted.values()])
        most = CHECKED_FOR_AN_ERROR * len(texts)
        if self.model.calls_left is not None:
            most = min(most, self.model.calls_left // 2)
        rows = halves.index[holding <= most]
        changed = [row for row in rows.tolist() if deleted[row]]
        seen = self.model.visible(self.texts[changed].tolist())
        edits = [_and_its_placebo(text, deleted[row]) for row, text in zip(changed, seen, strict=True)]
        answers = self._deleter.ask(changed * 2, [pair[which] for which in (0, 1) for pair in edits], progress)["wrong"]
        target = self.card.target
        before, places = target.rows.index.isin(self._deleter.errors), target.rows.index.get_indexer(changed)
        real, placebo = before.copy(), before.copy()
        real[places], placebo[places] = np.split(answers.to_numpy(dtype=bool), 2)
        sides = [target.rows.index.isin(side.intersection(rows)) for side in self._sides]

        def gap(is_wrong: np.ndarray) -> Estimate:
            return intervals.difference(*(target.rate(is_wrong, side) for side in sides))

        def remaining(is_wrong: np.ndarray) -> Estimate:
            """On the scale of the whole gap, where only some rows were tried."""
            own, shift = gap(is_wrong), self.harm.gap.value - gap(before).value
            return replace(own, value=own.value + shift, low=own.low + shift, high=own.high + shift)

        closed = (target.change(placebo, real, side) for side in sides)
        return Check(
            words=tuple(dict.fromkeys(chain(*picked))),
            gap=remaining(real).bounds,
            placebo_gap=remaining(placebo).bounds,
            beyond_placebo=intervals.difference(*closed).bounds,
            rows=len(rows),
        )

    def _picked(self, texts: dict[int, tuple[str, ...]], half: pd.Index) -> list[str]:
        """The words with the most points in one half. One that is blamed once is picked only for want of others."""
        sides = [
            Side.of(self.card.target, side.intersection(half), self._deleter.errors, texts) for side in self._sides
        ]
        if not all(side.size for side in sides):
            return []
        own, other = (side.blame(texts) for side in sides)
        times = Counter(word for row in sides[0].examined for word in texts[row])
        points = {word: sides[0].rate(own[word]).value - sides[1].rate(other[word]).value for word in own}
        ranked = sorted((word for word in points if points[word] > 0), key=lambda word: (-points[word], word))
        return [word for at, word in enumerate(ranked) if times[word] > 1 or at < MOST_BLAMED][:_MOST_CHECKED]


def _and_its_placebo(text: str, keys: set[str]) -> tuple[str, str]:
    """The text without these words, and without as many others."""
    words = distinct_words(text)
    own, others = [key for key in words if key in keys], [key for key in words if key not in keys]
    drawn = random.Random(text).sample(others, min(len(own), len(others)))
    return remove_words(text, spans_of(words, own)), remove_words(text, spans_of(words, drawn))
