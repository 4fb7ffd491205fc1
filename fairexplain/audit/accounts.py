"""The account of a gap: its points, cause by cause. docs/method.md gives the rules."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Bounds, Estimate
from fairexplain.audit.rates import GAP_OF, Error, Harm, wrong, wrong_answer
from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Suite
from fairexplain.data.identity import is_identity_term, naming_terms
from fairexplain.records import FORMAT, Record

WordKind = Literal["direct", "indirect", "label", "other"]
WORD_KINDS: tuple[WordKind, ...] = get_args(WordKind)
Style = Literal["capitals", "punctuation", "length", "cut"]

FEWEST_HOLDERS = 5  # a word of fewer texts could give one of them away
MOST_CAUSES = 10
LEAST_EXPLAINED = 0.25  # of the gap; less is no answer


def style_name(style: Style, marks: Sequence[str] = ()) -> str:
    """No word is spelled so."""
    return f"<{style}>{''.join(marks)}"


def style_of(name: str) -> Style | None:
    return next((style for style in get_args(Style) if name.startswith(style_name(style))), None)


class Cause(Record):
    """A word with its other spellings, or a style."""

    name: str
    style: Style | None = None
    forms: tuple[str, ...] = ()  # the other spellings that may be named; of punctuation, the marks
    is_stem: bool = False  # every spelling is rare, so it goes by what they share
    exposure: tuple[float, float]  # how many of each side's rows hold it, by weight
    toward_error: bool = True  # else it pushes toward the right answer, and the worse-off group lacks it
    points: Bounds | None = None  # of a style that has no edit
    is_checked: bool = True
    is_rare: bool = False


class Check(Record):
    """Causes were picked without each part of the rows in turn, and then taken out of that part."""

    words: tuple[str, ...]
    gap: Bounds  # that remains
    placebo_gap: Bounds  # with as many other words deleted from the same texts
    beyond_placebo: Bounds  # how much more of the gap the causes closed, paired
    threshold_gap: float | None = None  # at a threshold that moves the two groups' joint rate as far
    rows: int

    @property
    def held(self) -> bool:
        return (self.beyond_placebo[1] or 0) > 0

    def explains(self, gap: float) -> bool:
        return self.held and self.gap[0] is not None and gap - self.gap[0] >= LEAST_EXPLAINED * gap


class Lean(Record):
    """How often training rows have the target's label, with a cause and without it."""

    name: str
    group: str | None = None  # None for all of them
    rows: int  # that hold it
    positive_with: float | None
    positive_without: float | None


class Blames(Record):
    """What taking the causes out of two groups' texts did. It holds no text."""

    format: int = FORMAT
    target: str
    threshold: float | None
    error: Error
    group: str
    against: str
    causes: tuple[Cause, ...]
    # By row, each cause's share of the change: +1 in all for an error that goes, and −1 for one that comes.
    changes: dict[int, dict[str, float]]
    untried: tuple[int, ...] | None = ()  # the rows that those stand for; None for every other wrong row
    label_words: tuple[str, ...] = ()  # the causes that predict the wrong answer's label
    check: Check | None = None  # None if no text was edited, and the changes are only a fit's
    leans: tuple[Lean, ...] = ()
    calls: int = 0
    is_of_a_sample: bool = False  # of a large log's rows, as `sampled_for` draws it
    is_partial: bool = False  # it was made under a cap on calls, or from the wrong texts alone

    @property
    def was_capped(self) -> bool:
        return self.is_partial and self.untried is not None

    def is_about(self, target: Target, harm: Harm) -> bool:
        asked = (target.name, target.threshold, harm.error, harm.group, harm.against)
        return (self.target, self.threshold, self.error, self.group, self.against) == asked


@dataclass(frozen=True)
class Sample:
    """The rows that were tried. Each stands for the untried ones of its side that are right or wrong as it is."""

    target: Target
    sides: list[np.ndarray]
    scales: np.ndarray

    @classmethod
    def of(cls, target: Target, harm: Harm, is_wrong: np.ndarray, tried: np.ndarray, untried: np.ndarray) -> "Sample":
        sides, scales = sides_of(target, harm), tried.astype(float)
        kinds = strata(sides, is_wrong)
        for own in (kinds == kind for kind in np.unique(kinds[untried])):
            if seen := target.weights[own & tried].sum():
                scales[own & tried] = 1 + target.weights[own & untried].sum() / seen
        return cls(target, sides, scales)

    def by_side(self, changes: np.ndarray) -> list[Estimate]:
        """How far each side's rate falls, if each tried row's error falls by so much."""
        found, scaled = [], changes * self.scales
        for side, size in zip(self.sides, self._sizes, strict=True):
            fell, rose = (min(self.target.mean(each.clip(0), side), 1) for each in (scaled, -scaled))
            moved = np.abs(scaled[side])
            seen = moved.sum() / (moved @ self.scales[side]) if moved.any() else 1
            found.append(intervals.paired_change(fell, rose, size * seen))
        return found

    def points(self, changes: np.ndarray) -> Estimate:
        return intervals.difference(*self.by_side(changes))

    def remaining(self, harm: Harm, changes: np.ndarray) -> Estimate:
        falls = self.by_side(changes)
        rates = (
            intervals.share(float(np.clip(rate.value - fall.value, 0, 1)), min(size, fall.rows or size))
            for rate, fall, size in zip(harm.rates, falls, self._sizes, strict=True)
        )
        return intervals.difference(*rates)

    @cached_property
    def _sizes(self) -> list[float]:
        return list(map(self.target.size, self.sides))


def sides_of(target: Target, harm: Harm) -> list[np.ndarray]:
    return [target.counted(GAP_OF[harm.error], name) for name in (harm.group, harm.against)]


def strata(sides: list[np.ndarray], is_wrong: np.ndarray) -> np.ndarray:
    return np.asarray(sides[0] + 2 * sides[1] + 4 * is_wrong)


class Share(NamedTuple):
    """A cause's part of the gap."""

    cause: Cause
    kind: WordKind | Literal["style"]
    points: Estimate
    exposure: tuple[float, float]
    by_exposure: float  # the part of its points that come from one side's writing it more; the rest is harshness
    errors: tuple[int, int]  # of each side, that it has a share in

    @property
    def word(self) -> str:
        return self.cause.name


@dataclass(frozen=True)
class Account:
    harm: Harm
    blames: Blames
    target: Target
    predictions: np.ndarray
    suite: Suite
    is_private: bool = False  # rare words, which only an earlier release's account has, are then left unexplained

    @property
    def is_edited(self) -> bool:
        return self.blames.check is not None

    @property
    def is_sampled(self) -> bool:
        return self.blames.is_of_a_sample or bool(self.untried.any())

    @cached_property
    def untried(self) -> np.ndarray:
        """[rows]"""
        if self.blames.untried is None:
            return np.asarray(self._is_wrong & np.any(sides_of(self.target, self.harm), axis=0) & ~self._tried)
        return np.asarray(self.target.rows.index.isin(self.blames.untried))

    @cached_property
    def shares(self) -> list[Share]:
        """From the most points down."""
        shown = (cause for cause in self.blames.causes if not (cause.is_rare and self.is_private))
        return sorted(map(self._share, shown), key=lambda each: (-each.points.value, each.word))

    @property
    def words(self) -> list[Share]:
        return [each for each in self.shares if not each.cause.style]

    @property
    def styles(self) -> list[Share]:
        return [each for each in self.shares if each.cause.style]

    @cached_property
    def causes(self) -> list[Share]:
        """Those that may be named as behind the gap: only of a clear gap, and only if they passed the check."""
        check = self.blames.check
        if not (self.harm.clear and check and check.explains(self.harm.gap.value)):
            return []
        checked = (each for each in self.shares if each.cause.is_checked and not each.cause.is_rare)
        return [each for each in checked if each.points.value > 0][:MOST_CAUSES]

    @cached_property
    def associations(self) -> list[Share]:
        """Those that go with much of a clear gap, and that no edit has tested."""
        untested = [each for each in self.shares if each.cause.points or not self.is_edited]
        found = [each for each in untested if each.points.value > 0]
        is_much = sum(each.points.value for each in found) >= LEAST_EXPLAINED * self.harm.gap.value
        return found if self.harm.clear and is_much else []

    @property
    def named(self) -> list[Share]:
        return [*self.causes, *self.associations]

    def points_of(self, names: Collection[str]) -> Estimate:
        return self._sample.points(self._changes(names))

    @cached_property
    def by_kind(self) -> dict[WordKind, Estimate]:
        return {kind: self.points_of({each.word for each in self.words if each.kind == kind}) for kind in WORD_KINDS}

    @cached_property
    def unexplained(self) -> Estimate:
        """The rest of the gap."""
        rest = self._sample.remaining(self.harm, self._changes({each.word for each in self.shares}))
        value = self.harm.gap.value - math.fsum(each.points.value for each in self.shares)
        return replace(rest, value=value, low=rest.low + value - rest.value, high=rest.high + value - rest.value)

    def _share(self, cause: Cause) -> Share:
        sides, changes = self._sample.sides, self._changes({cause.name})
        own, other = (count / side.sum() for count, side in zip(cause.exposure, sides, strict=True))
        exposure, kind = (float(own), float(other)), self._kind(cause)
        if cause.points:
            points = Estimate.from_bounds(cause.points)
            return Share(cause, kind, points, exposure, points.value, (0, 0))
        falls = self._sample.by_side(changes)
        # Kitagawa's split. A side that never writes the word is taken to be judged as the other is.
        harshness = [fall.value / share for fall, share in zip(falls, exposure, strict=True) if share]
        by_exposure = (exposure[0] - exposure[1]) * float(np.mean(harshness or [0]))
        first, second = (int((side & self._is_wrong & (changes > 0)).sum()) for side in sides)
        return Share(cause, kind, intervals.difference(*falls), exposure, by_exposure, (first, second))

    def _changes(self, names: Collection[str]) -> np.ndarray:
        changes, by_row = np.zeros(len(self.target.rows)), self.blames.changes
        for row, at in self._places.items():
            changes[at] = sum(share for name, share in by_row[row].items() if name in names)
        return changes

    @cached_property
    def _places(self) -> dict[int, int]:
        rows = list(self.blames.changes)
        return {row: at for row, at in zip(rows, self.target.rows.index.get_indexer(rows), strict=True) if at >= 0}

    @cached_property
    def _tried(self) -> np.ndarray:
        return np.asarray(self.target.rows.index.isin(list(self.blames.changes)))

    @cached_property
    def _is_wrong(self) -> np.ndarray:
        return wrong(self.target, self.predictions, self.harm.error)

    @cached_property
    def _sample(self) -> Sample:
        return Sample.of(self.target, self.harm, self._is_wrong, self._tried, self.untried)

    @cached_property
    def _naming_terms(self) -> set[str]:
        return naming_terms(self.target.groups, self.suite.language)

    def _kind(self, cause: Cause) -> WordKind | Literal["style"]:
        if cause.style:
            return "style"
        if cue := self.suite.by_term.get(cause.name):
            fits = cue.ruled_evidence or pushed_answer(self.target, self.harm.error, cause) in cue.evidence_for
            return "label" if cue.evidence and fits else "direct" if cue.direct else "indirect"
        if is_identity_term(cause.name, self._naming_terms):
            return "direct"
        return "label" if cause.name in self.blames.label_words else "other"


def pushed_answer(target: Target, error: Error, cause: Cause) -> str:
    """A word that predicts one answer is no excuse for pushing toward the other."""
    mistaken = wrong_answer(target, error)
    if cause.toward_error:
        return mistaken
    return target.opposite if mistaken == target.label else target.label
