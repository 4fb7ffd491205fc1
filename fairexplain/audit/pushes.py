"""How far each cue moves a model beyond what placebos do. docs/method.md gives the rules."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
import scipy

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.responses import Answers
from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Suite

# In log-odds, for a model of the usual sureness. Near the boundary, 0.2 is five points of probability.
SMALLEST_PUSH = 0.2
SMALLEST_POOLED_PUSH = 0.1
FEWEST_CARRIERS = 8
_FEWEST_PLACEBOS = 10
_FEWEST_POOLED = 3
_ALPHA = intervals.ALPHA / 2  # one half for single cues, and one for groups of them
_TAIL_ALLOWED = 10  # times the level: the share of placebos that may push harder than an accused cue
_MOST_BEYOND = 0.1
TAIL_MARGIN = 1.25
_MAD_EFFICIENCY = 0.37
_NOISE_ALLOWED = 3  # standard errors


@dataclass(frozen=True)
class Push:
    label: str  # that it pushes toward: the target's, or its opposite
    size: Estimate  # in the log-odds of that label; of bare labels, in the share of answers
    points: float  # in its probability, on the carriers
    stands_out: bool  # clear across carriers, beyond the placebos, and large enough to matter

    def toward(self, label: str) -> Estimate:
        """Signed: positive toward `label`, and negative toward any other."""
        return self.size if label == self.label else self.size.negated()


@dataclass(frozen=True, eq=False)
class Placebos:
    """Their pushes, on the scale of one word."""

    pushes: np.ndarray

    @cached_property
    def spread(self) -> float:
        """Robust, since a few placebos push hard."""
        return float(scipy.stats.median_abs_deviation(self.pushes, scale="normal"))

    @cached_property
    def reach(self) -> Callable[[float], float]:
        """Kept for each level, since every cue asks."""
        return cache(self._reach)

    def _reach(self, alpha: float) -> float:
        """How far a word may push by chance, at this level. Their tail is often heavier than the normal's."""
        normal = scipy.special.stdtrit(_MAD_EFFICIENCY * len(self.pushes), 1 - alpha / 2) * self.spread
        tail = np.quantile(np.abs(self.pushes), 1 - min(_TAIL_ALLOWED * alpha, _MOST_BEYOND))
        return float(max(normal, TAIL_MARGIN * tail))


class Pushes:
    """From the insertions. A carrier's baseline is its median placebo among those as long as the cue."""

    def __init__(self, answers: Answers, suite: Suite, target: Target, level: Callable[[], float]) -> None:
        cues, placebos = (answers.after("insert", placebo=each).droplevel("other") for each in (False, True))
        # A placebo that the user has since made a cue is one no longer.
        placebos = placebos[placebos.index.get_level_values("term").isin(suite.placebos)]
        cues = cues[cues.index.get_level_values("term").isin(suite.by_term)]
        self._target, self._level, self._unit = target, level, answers.unit
        self._noise = answers.noise.spread if answers.noise else 0
        self.carriers = placebos.index.unique("row").sort_values()
        self.terms, self._placebos = (list(each.index.unique("term")) for each in (cues, placebos))
        # As the data has it, so that a ruling on one cue changes no other's verdict.
        self.fair_game = [term for term in self.terms if not suite.by_term[term].as_found.evidence]
        self._kept: dict[str, Push | None] = {}
        self.possible = len(self.carriers) >= FEWEST_CARRIERS and len(self._placebos) >= _FEWEST_PLACEBOS
        terms = [*self.terms, *self._placebos] if self.possible else []
        self._at = {term: at for at, term in enumerate(terms)}
        self._sizes = np.array([suite.size_of(term) for term in terms])
        grid = pd.concat([cues, placebos]).reindex(pd.MultiIndex.from_product([self.carriers, terms]))
        self._raw, yes, no = (
            grid[name].to_numpy(dtype=float).reshape(len(self.carriers), len(terms))
            for name in ("log_odds", "yes", "no")
        )
        self._unedited = answers.rows["log_odds"].reindex(self.carriers).to_numpy(dtype=float)
        self._odds = self._less_placebos(self._raw)
        self._points = {1: self._less_placebos(yes), -1: self._less_placebos(no)}

    def of(self, term: str) -> Push | None:
        """None if the cue was not tested, or in too few carriers."""
        if term not in self._kept:
            self._kept[term] = self.at_level(term, self._level())
        return self._kept[term]

    def at_level(self, term: str, alpha: float) -> Push | None:
        if term not in self._at or np.isfinite(self._odds[:, self._at[term]]).sum() < FEWEST_CARRIERS:
            return None
        at = self._at[term]
        sign, label = self._side(np.nanmean(self._odds[:, at]))
        size = intervals.mean(sign * self._odds[:, at])
        stands_out = size.value > self.bar(self._sizes[at], alpha) and (
            intervals.mean(sign * self._odds[:, at], alpha).low > 0
        )
        return Push(label, size, 100 * float(np.nanmean(self._points[sign][:, at])), stands_out)

    def pooled(self, terms: Sequence[str], among: int) -> Push | None:
        """Of one group's cues, out of `among` groups. The word is the unit: Welch's test against the placebos."""
        at = [self._at[term] for term in terms if self.of(term)]
        if len(at) < _FEWEST_POOLED:
            return None
        sign, label = self._side(np.nanmean(self._odds[:, at]))
        size, corrected = (
            intervals.difference_of_means(
                sign * np.nanmean(self._odds[:, at], axis=0), sign * self._placebo_means, alpha
            )
            for alpha in (intervals.ALPHA, _ALPHA / among / self._target.among)
        )
        across_carriers = intervals.mean(self.by_carrier(dict.fromkeys(terms, label)).to_numpy())
        # Ordinary words may all nudge a model one way. Words that it ignores then differ from them, and move nothing.
        moves = pd.Series(np.abs(self._raw[:, at] - self._unedited[:, None]).ravel())
        is_ignored = moves.mean() < SMALLEST_POOLED_PUSH * self._unit
        clear = corrected.low > 0 and across_carriers.low > 0 and not is_ignored
        points = np.nanmean(self._points[sign][:, at]) - np.nanmean(self._points[sign][:, len(self.terms) :])
        return Push(label, size, 100 * float(points), clear and size.value > SMALLEST_POOLED_PUSH * self._unit)

    def by_carrier(self, toward: Mapping[str, str]) -> pd.Series:
        """In each carrier: the mean push of some cues, each toward its own label."""
        tested = [term for term in toward if term in self._at]
        signs = np.array([1 if toward[term] == self._target.label else -1 for term in tested])
        return pd.DataFrame(signs * self._odds[:, [self._at[term] for term in tested]], self.carriers).mean(axis=1)

    @cached_property
    def placebos(self) -> Placebos:
        return Placebos(self._placebo_means / np.sqrt(self._sizes[len(self.terms) :]))

    def bar(self, words: int = 1, alpha: float | None = None) -> float:
        """The push that a cue must pass to stand out."""
        by_noise = _NOISE_ALLOWED * self._noise / math.sqrt(len(self.carriers))
        return max(SMALLEST_PUSH * self._unit, by_noise, self.placebos.reach(alpha or self._level()) * math.sqrt(words))

    @cached_property
    def unseen(self) -> float:
        """The push of one word that this test could have missed: past it, four in five would stand out."""
        errors = pd.DataFrame(self._odds[:, : len(self.terms)]).sem().median()
        by_chance = scipy.special.stdtrit(len(self.carriers) - 1, 1 - self._level() / 2) * errors
        return float(max(self.bar(), by_chance) + scipy.special.ndtri(0.8) * errors)

    @cached_property
    def scale(self) -> float:
        """How far apart the model sets the carriers. One that is merely less sure of everything has smaller pushes."""
        return float(np.nanmedian(self._raw[:, len(self.terms) :], axis=1).std())

    def _side(self, push: float) -> tuple[int, str]:
        is_up = push > 0 or (push == 0 and self._target.code == 0)
        return (1, self._target.label) if is_up else (-1, self._target.opposite)

    @cached_property
    def _placebo_means(self) -> np.ndarray:
        return np.asarray(np.nanmean(self._odds[:, len(self.terms) :], axis=0))

    def _less_placebos(self, values: np.ndarray) -> np.ndarray:
        is_placebo, result = np.arange(len(self._sizes)) >= len(self.terms), values.copy()
        for size in set(self._sizes.tolist()):
            alike = is_placebo & (self._sizes == size)
            theirs = np.ma.masked_invalid(values[:, alike if alike.any() else is_placebo])
            result[:, self._sizes == size] -= np.ma.median(theirs, axis=1).filled(np.nan)[:, None]
        return result


def shared_level(by_target: Sequence[Pushes]) -> float:
    """Benjamini and Hochberg's level, over every cue that could accuse the model, on every target."""
    standing = [(pushes, term) for pushes in by_target for term in pushes.fair_game]
    each = _ALPHA / max(len(standing), 1)
    while True:
        alpha = each * max(len(standing), 1)
        still = [(own, term) for own, term in standing if (push := own.at_level(term, alpha)) and push.stands_out]
        if still == standing:
            return alpha
        standing = still


def points_at_the_boundary(push: float) -> float:
    """The most that a push in log-odds can move a probability."""
    return 100 * math.tanh(abs(push) / 4)
