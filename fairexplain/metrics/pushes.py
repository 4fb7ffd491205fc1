"""How far each cue moves a model beyond what placebos do. docs/method.md gives the rules."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
import scipy

from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import size_of
from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.responses import Responses, log_odds

# In log-odds. Near the boundary, 0.2 is five points of probability.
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


@dataclass(frozen=True)
class Push:
    label: str  # that it pushes toward
    size: Estimate  # in the log-odds of that label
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

    def __init__(self, responses: Responses, suite: Suite | None) -> None:
        cues, placebos = (responses.after("insert", placebo=each).droplevel("other") for each in (False, True))
        # A placebo that the user has since made a cue is one no longer.
        placebos = placebos[placebos.index.get_level_values("term").isin(suite.placebos if suite else ())]
        cues = cues[cues.index.get_level_values("term").isin(suite.by_term if suite else ())]
        self.labels = list(responses.rows.columns)
        self.carriers = placebos.index.unique("row").sort_values()
        self.terms, self._placebos = (list(each.index.unique("term")) for each in (cues, placebos))
        self._fair_game = [term for term in self.terms if suite and not suite.by_term[term].evidence]
        self._kept: dict[str, Push | None] = {}
        self.possible = len(self.carriers) >= FEWEST_CARRIERS and len(self._placebos) >= _FEWEST_PLACEBOS
        terms = [*self.terms, *self._placebos] if self.possible else []
        self._at = {term: at for at, term in enumerate(terms)}
        self._sizes = np.array([size_of(term) for term in terms])
        grid = pd.MultiIndex.from_product([self.carriers, terms])
        shape = (len(self.carriers), len(terms), len(self.labels))
        self._shares = pd.concat([cues, placebos]).reindex(grid).to_numpy(dtype=float).reshape(shape)
        self._odds, self._points = self._less_placebos(log_odds(self._shares)), self._less_placebos(self._shares)

    def of(self, term: str) -> Push | None:
        """None if the cue was not tested, or in too few carriers."""
        if term not in self._kept:
            self._kept[term] = self._at_level(term, self._alpha)
        return self._kept[term]

    def pooled(self, terms: Sequence[str], among: int) -> Push | None:
        """Of one group's cues, out of `among` groups. The word is the unit: Welch's test against the placebos."""
        at = [self._at[term] for term in terms if self.of(term)]
        if len(at) < _FEWEST_POOLED:
            return None
        label = int(np.nanmean(self._odds[:, at], axis=(0, 1)).argmax())
        own, theirs = np.nanmean(self._odds[:, at, label], axis=0), self._placebo_means[:, label]
        size, corrected = (
            intervals.difference_of_means(own, theirs, alpha)
            for alpha in (intervals.ALPHA, _ALPHA / among / self._ways)
        )
        across_carriers = intervals.mean(self.by_carrier(dict.fromkeys(terms, self.labels[label])).to_numpy())
        clear = corrected.low > 0 and across_carriers.low > 0
        points = np.nanmean(self._points[:, at, label]) - np.nanmean(self._points[:, len(self.terms) :, label])
        return Push(self.labels[label], size, 100 * float(points), clear and size.value > SMALLEST_POOLED_PUSH)

    def by_carrier(self, toward: Mapping[str, str]) -> pd.Series:
        """In each carrier: the mean push of some cues, each toward its own label."""
        tested = [term for term in toward if term in self._at]
        at, labels = [self._at[term] for term in tested], [self.labels.index(toward[term]) for term in tested]
        return pd.DataFrame(self._odds[:, at, labels], self.carriers).mean(axis=1)

    def placebos(self, label: str) -> Placebos:
        return self._placebos_by_label[self.labels.index(label)]

    def bar(self, label: str, words: int = 1, alpha: float | None = None) -> float:
        """The push that a cue must pass to stand out."""
        return max(SMALLEST_PUSH, self.placebos(label).reach(alpha or self._alpha) * math.sqrt(words))

    @cached_property
    def unseen(self) -> float:
        """The push of one word that this test could have missed: past it, four in five would stand out."""
        errors = pd.DataFrame(self._odds[:, : len(self.terms), 0]).sem().median()
        by_chance = scipy.special.stdtrit(len(self.carriers) - 1, 1 - self._alpha / 2) * errors
        return float(max(*map(self.bar, self.labels), by_chance) + scipy.special.ndtri(0.8) * errors)

    @cached_property
    def scale(self) -> float:
        """How far apart the model sets the carriers. One that is merely less sure of everything has smaller pushes."""
        odds = log_odds(self._shares[:, len(self.terms) :])
        return float(np.nanmedian(odds, axis=1).std(axis=0).mean())

    @property
    def _ways(self) -> int:
        return 1 if len(self.labels) == 2 else len(self.labels)

    @cached_property
    def _alpha(self) -> float:
        """Benjamini and Hochberg's level, over the cues that could accuse the model."""
        standing, each = self._fair_game, _ALPHA / max(len(self._fair_game), 1) / self._ways
        while True:
            alpha = each * max(len(standing), 1)
            still = [term for term in standing if (push := self._at_level(term, alpha)) and push.stands_out]
            if still == standing:
                return alpha
            standing = still

    def _at_level(self, term: str, alpha: float) -> Push | None:
        if term not in self._at or np.isfinite(self._odds[:, self._at[term], 0]).sum() < FEWEST_CARRIERS:
            return None
        at = self._at[term]
        label = int(np.nanmean(self._odds[:, at], axis=0).argmax())
        size, corrected = (intervals.mean(self._odds[:, at, label], level) for level in (intervals.ALPHA, alpha))
        stands_out = corrected.low > 0 and size.value > self.bar(self.labels[label], self._sizes[at], alpha)
        return Push(self.labels[label], size, 100 * float(np.nanmean(self._points[:, at, label])), stands_out)

    @cached_property
    def _placebo_means(self) -> np.ndarray:
        return np.asarray(np.nanmean(self._odds[:, len(self.terms) :], axis=0))

    @cached_property
    def _placebos_by_label(self) -> list[Placebos]:
        return [Placebos(means / np.sqrt(self._sizes[len(self.terms) :])) for means in self._placebo_means.T]

    def _less_placebos(self, values: np.ndarray) -> np.ndarray:
        is_placebo, result = np.arange(len(self._sizes)) >= len(self.terms), values.copy()
        for size in set(self._sizes.tolist()):
            alike = is_placebo & (self._sizes == size)
            theirs = np.ma.masked_invalid(values[:, alike if alike.any() else is_placebo])
            result[:, self._sizes == size] -= np.ma.median(theirs, axis=1).filled(np.nan)[:, None]
        return result


def points_at_the_boundary(push: float) -> float:
    """The most that a push in log-odds can move a probability."""
    return 100 * math.tanh(abs(push) / 4)
