"""Making the account of a gap from its wrong texts, and checking it."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from fairexplain.cues.terms import distinct_words, words_in
from fairexplain.data.edits import remove_words
from fairexplain.data.splits import in_hash_order, text_hash
from fairexplain.measuring.deleting import CHECKED_FOR_AN_ERROR, MOST_BLAMED, Deleter, calls_for, spans_of
from fairexplain.measuring.responding import announce
from fairexplain.metrics import intervals
from fairexplain.metrics.accounts import Blames, Check, Side
from fairexplain.metrics.harms import Harm, side_rows, wrong_answer
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.predictors.predictor import Predictor
from fairexplain.progress import SILENT, Progress

_MOST_CHECKED = 10  # words picked on each half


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
        rows = self._in_turn(in_hash_order(self.texts[self._counted.intersection(self._deleter.errors)])).head(most)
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
