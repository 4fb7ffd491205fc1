"""Whether terms go with an outcome among like texts, by Cochran, Mantel and Haenszel's test."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse
from scipy.special import gammaln

Count = int | np.ndarray

_EXACT_BELOW = 48  # texts with both the term and the outcome
_EXACT_FROM_Z = 1.5
_CELLS_AT_ONCE = 400_000


def hypergeometric(hits: Count, total: Count, marked: Count, drawn: Count) -> np.ndarray:
    """The chance of `hits` marked items among those drawn."""
    ways = _log_choose(marked, hits) + _log_choose(total - marked, drawn - hits)
    return np.asarray(np.exp(ways - _log_choose(total, drawn)))


def _log_choose(total: Count, chosen: Count) -> np.ndarray:
    return np.asarray(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))


class Association(NamedTuple):
    """Each field has one value for each term."""

    z: np.ndarray
    p: np.ndarray  # one-sided: that the term is more common with the outcome
    log_odds: np.ndarray  # the log of the odds ratio that the strata share
    error: np.ndarray  # its standard error

    def bounds(self) -> np.ndarray:
        """[terms, 3]: the value, then its 95% interval."""
        return np.asarray(self.log_odds[:, None] + np.outer(self.error, [0, -1, 1]) * scipy.special.ndtri(0.975))


def associate(present: sparse.csc_array, outcome: np.ndarray, strata: np.ndarray, prior: float = 1) -> Association:
    """`present` is [texts, terms]. A text whose stratum is negative is left out.

    `prior` texts that show no association are added to each odds ratio, so that an empty cell leaves it finite.
    """
    texts = np.flatnonzero(strata >= 0)
    distinct, codes = np.unique(strata[texts], return_inverse=True)
    shape = (len(distinct), len(strata))
    everyone = sparse.csr_array((np.ones(len(texts)), (codes, texts)), shape=shape)
    having = sparse.csr_array((outcome[texts].astype(float), (codes, texts)), shape=shape)
    varied = np.flatnonzero((having.sum(axis=1) > 0) & (having.sum(axis=1) < everyone.sum(axis=1)))
    everyone, having = everyone[varied], having[varied]
    sizes, outcomes = everyone.sum(axis=1)[:, None], having.sum(axis=1)[:, None]
    step, parts = _CELLS_AT_ONCE // max(len(varied), 1), []
    for start in range(0, max(present.shape[1], 1), step):
        terms = present[:, start : start + step]
        both, with_term = (having @ terms).toarray(), (everyone @ terms).toarray()
        tested = _test(both, with_term, outcomes, sizes)
        parts.append((*tested, *_odds_ratio(both, with_term, outcomes, sizes, prior)))
    return Association(*map(np.concatenate, zip(*parts, strict=True)))


def p_of_one(holds: np.ndarray, outcome: np.ndarray, strata: np.ndarray) -> float:
    """`associate`'s p for a single term, without the cost of sparse arrays."""
    known = strata >= 0
    cells = np.bincount(4 * strata[known] + 2 * holds[known] + outcome[known], minlength=4 * strata.max(initial=0) + 4)
    tables = cells.reshape(-1, 2, 2, 1).astype(float)  # [strata, holds, outcome, the one term]
    tables = tables[tables.sum(axis=1).all(axis=(1, 2))]
    _, p = _test(tables[:, 1, 1], tables[:, 1].sum(axis=1), tables[:, :, 1].sum(axis=1), tables.sum(axis=(1, 2)))
    return float(p[0])


def _test(
    both: np.ndarray, with_term: np.ndarray, outcomes: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Counts are [strata, terms]. The normal tail is far too thin for a rare term in a small group."""
    share = outcomes / sizes
    variance = (with_term * share * (1 - share) * (sizes - with_term) / (sizes - 1)).sum(axis=0)
    z = (both - with_term * share).sum(axis=0) / np.sqrt(np.maximum(variance, 1e-12))
    p, seen = scipy.special.ndtr(-z), both.sum(axis=0).astype(int)
    if (few := np.flatnonzero((z > _EXACT_FROM_Z) & (seen < _EXACT_BELOW))).size:
        p[few] = _exact_mid_p(seen[few], with_term[:, few], outcomes, sizes)
    return z, p


def _exact_mid_p(seen: np.ndarray, with_term: np.ndarray, outcomes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """By chance, the count is a sum of one hypergeometric draw from each stratum."""
    counts = np.arange(seen.max() + 1)
    law = np.broadcast_to(counts == 0, (len(seen), len(counts)))
    drawn_from = with_term.any(axis=1)
    for draws, outcome, size in zip(with_term[drawn_from], outcomes[drawn_from], sizes[drawn_from], strict=True):
        distinct, which = np.unique(draws, return_inverse=True)
        own = hypergeometric(counts, size, outcome, distinct[:, None])[which]
        law = np.fft.irfft(np.fft.rfft(law, 2 * len(counts)) * np.fft.rfft(own, 2 * len(counts)))[:, : len(counts)]
    below = (law * ((counts < seen[:, None]) + (counts == seen[:, None]) / 2)).sum(axis=1)
    return np.asarray((1 - below).clip(0, 1))


def _odds_ratio(
    both: np.ndarray, with_term: np.ndarray, outcomes: np.ndarray, sizes: np.ndarray, prior: float
) -> tuple[np.ndarray, np.ndarray]:
    """Mantel and Haenszel's estimate, with Robins, Breslow and Greenland's error."""
    added, share = prior * with_term / np.maximum(with_term.sum(axis=0), 1), outcomes / sizes
    a, b = both + added * share, with_term - both + added * (1 - share)
    c, d = outcomes - both + added * share, sizes - outcomes - with_term + both + added * (1 - share)
    total = a + b + c + d
    agree, differ, diagonal = a * d / total, b * c / total, (a + d) / total
    above, below = agree.sum(axis=0), differ.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (
            (diagonal * agree).sum(axis=0) / above**2
            + (diagonal * differ + (1 - diagonal) * agree).sum(axis=0) / (above * below)
            + ((1 - diagonal) * differ).sum(axis=0) / below**2
        ) / 2
        return np.log(above / below), np.sqrt(variance)
