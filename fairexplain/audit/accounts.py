"""The account of a gap: its points, word by word. docs/method.md gives the rules."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Bounds, Estimate
from fairexplain.audit.rates import Error, Harm, side_rows, wrong, wrong_answer
from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Suite
from fairexplain.data.identity import is_identity_term, naming_terms
from fairexplain.records import FORMAT, Record

WordKind = Literal["direct", "indirect", "label", "other"]
WORD_KINDS: tuple[WordKind, ...] = get_args(WordKind)
_MOST_NAMED = 3
_LEAST_NAMED = 0.25  # of the first word's points


class Check(Record):
    """Words that were picked on one half of the rows were deleted from the other, each half in turn."""

    words: tuple[str, ...]
    gap: Bounds  # that remains
    placebo_gap: Bounds  # with as many other words deleted from the same texts
    beyond_placebo: Bounds  # how much more of the gap the words closed, paired
    rows: int

    @property
    def held(self) -> bool:
        return (self.beyond_placebo[1] or 0) > 0


class Blames(Record):
    """What deleting words from the wrong texts of two groups did. It holds no text."""

    format: int = FORMAT
    target: str
    threshold: float | None
    error: Error
    group: str
    against: str
    texts: dict[int, tuple[str, ...]]  # by row: the words that share its error; none if no three words clear it
    exposure: dict[str, tuple[float, float]]  # how many of each side's rows hold a word, by weight
    label_words: tuple[str, ...] = ()  # those blamed that predict the wrong answer's label
    check: Check
    calls: int

    def is_about(self, target: Target, harm: Harm) -> bool:
        asked = (target.name, target.threshold, harm.error, harm.group, harm.against)
        return (self.target, self.threshold, self.error, self.group, self.against) == asked


@dataclass(frozen=True)
class Side:
    """One group's rows that could be wrong. Its numbers are shares of their weight."""

    rows: int
    size: float  # as independent rows
    errors: float
    examined: dict[int, float]  # the wrong rows whose words were tried

    @classmethod
    def of(cls, target: Target, rows: pd.Index, errors: pd.Index, examined: Collection[int]) -> "Side":
        own = target.rows.index.isin(rows)
        weights = pd.Series(target.weights[own] / (target.weights[own].sum() or 1), target.rows.index[own])
        wrong = weights[weights.index.isin(errors)]
        return cls(len(rows), target.size(own), float(wrong.sum()), dict(wrong[wrong.index.isin(examined)].items()))

    def blame(self, texts: Mapping[int, Collection[str]]) -> Counter[str]:
        total: Counter[str] = Counter()
        for row, weight in self.examined.items():
            total.update(dict.fromkeys(texts[row], weight / max(len(texts[row]), 1)))
        return total

    @cached_property
    def seen(self) -> float:
        """The share of its errors that were examined."""
        return min(sum(self.examined.values()) / self.errors, 1) if any(self.examined.values()) else 1

    def rate(self, blame: float) -> Estimate:
        """The part of its rate that so much blame, among the examined errors, stands for."""
        return intervals.share(blame / self.seen, self.size * self.seen)


class WordPoints(NamedTuple):
    word: str
    kind: WordKind
    points: Estimate
    exposure: tuple[float, float]
    by_exposure: float  # the part of its points that come from one side's writing it more; the rest is harshness
    errors: tuple[int, int]  # of each side, that it has a share in


@dataclass(frozen=True)
class Account:
    harm: Harm
    blames: Blames
    target: Target
    predictions: np.ndarray
    suite: Suite
    fewest_holders: int = 0  # a word of fewer texts is left unexplained, where it could give one of them away

    @cached_property
    def sides(self) -> list[Side]:
        errors = self.target.rows.index[wrong(self.target, self.predictions, self.harm.error)]
        return [Side.of(self.target, rows, errors, self.blames.texts) for rows in side_rows(self.target, self.harm)]

    @property
    def is_sampled(self) -> bool:
        return any(side.seen < 1 - 1e-9 or (side.errors and not side.examined) for side in self.sides)

    @cached_property
    def words(self) -> list[WordPoints]:
        """From the most points down."""
        totals = self._blame
        counts = [Counter(word for row in side.examined for word in self.blames.texts[row]) for side in self.sides]

        def of(word: str) -> WordPoints:
            own, other = (side.rate(total[word]) for side, total in zip(self.sides, totals, strict=True))
            held = [count / side.rows for count, side in zip(self.blames.exposure[word], self.sides, strict=True)]
            # Kitagawa's split. A side that never writes the word is taken to be judged as the other is.
            harshness = [rate.value / share for rate, share in zip((own, other), held, strict=True) if share]
            by_exposure = (held[0] - held[1]) * float(np.mean(harshness))
            points = intervals.difference(own, other)
            return WordPoints(
                word, self._kind(word), points, (held[0], held[1]), by_exposure, (counts[0][word], counts[1][word])
            )

        blamed = totals[0].keys() | totals[1].keys()
        named = (word for word in blamed if sum(self.blames.exposure[word]) >= self.fewest_holders)
        return sorted(map(of, named), key=lambda each: (-each.points.value, each.word))

    def points_of(self, words: Collection[str]) -> Estimate:
        blame = (sum(share for word, share in own.items() if word in words) for own in self._blame)
        return intervals.difference(*(side.rate(own) for side, own in zip(self.sides, blame, strict=True)))

    @cached_property
    def by_kind(self) -> dict[WordKind, Estimate]:
        return {kind: self.points_of({each.word for each in self.words if each.kind == kind}) for kind in WORD_KINDS}

    @cached_property
    def unexplained(self) -> Estimate:
        """The rest of the gap."""

        def rate(side: Side) -> Estimate:
            blamed = sum(weight for row, weight in side.examined.items() if self.blames.texts[row])
            return side.rate(max(side.errors * side.seen - blamed, 0))

        rest = intervals.difference(*map(rate, self.sides))
        return replace(rest, value=self.harm.gap.value - math.fsum(each.points.value for each in self.words))

    @property
    def causes(self) -> list[WordPoints]:
        """The words that may be named as behind the gap: only of a clear gap, and only if the check held."""
        if not (self.harm.clear and self.blames.check.held):
            return []
        checked = [each for each in self.words if each.word in self.blames.check.words and each.points.value > 0]
        if self.is_sampled:  # scaled up, one or two texts can put any word first
            checked = [each for each in checked if each.points.low > 0]
        return [each for each in checked if each.points.value >= _LEAST_NAMED * checked[0].points.value][:_MOST_NAMED]

    @cached_property
    def _blame(self) -> list[Counter[str]]:
        return [side.blame(self.blames.texts) for side in self.sides]

    @cached_property
    def _naming_terms(self) -> set[str]:
        return naming_terms(self.target.groups, self.suite.language)

    def _kind(self, word: str) -> WordKind:
        if cue := self.suite.by_term.get(word):
            # A word that predicts the right answer is no excuse for the wrong one.
            fits = cue.ruled_evidence or wrong_answer(self.target, self.harm.error) in cue.evidence_for
            return "label" if cue.evidence and fits else "direct" if cue.direct else "indirect"
        if is_identity_term(word, self._naming_terms):
            return "direct"
        return "label" if word in self.blames.label_words else "other"


def shares_of(words: Collection[str]) -> dict[str, float]:
    return {word: 1 / len(words) for word in words}
