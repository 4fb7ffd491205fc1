"""Similarity curves and AUSC (Haque, Xu and Yuan 2024, Eq. 2), and what chance gives."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fairexplain.cues.association import hypergeometric
from fairexplain.data.words import Word

PERCENTS = np.arange(10, 101, 10)
CURVE_X = np.linspace(0, 1, 11)


def top_count(percent: int | np.ndarray, words: int | np.ndarray) -> np.ndarray:
    return np.asarray(-(-percent * np.asarray(words, dtype=np.int64) // 100))


def ranked_positions(words: Sequence[Word], *scores: np.ndarray) -> np.ndarray:
    """Positions of the words with a letter in them that every model read."""
    is_term = np.array([word.is_term for word in words], dtype=bool)
    return np.flatnonzero(np.all([is_term, *map(np.isfinite, scores)], axis=0))


def strongest_first(scores: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return positions[np.argsort(-scores[positions], kind="stable")]


def overlaps(words: Sequence[Word], first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """[10]: how many top words two rankings share at each percentage; zeros if the text has no curve.

    The last count is the number of ranked words, so these integers are all that a curve needs.
    """
    ranked = ranked_positions(words, first, second)
    if len(ranked) < 2 or np.ptp(first[ranked]) == 0 or np.ptp(second[ranked]) == 0:
        return np.zeros(len(PERCENTS), dtype=np.int32)
    places = [np.argsort(strongest_first(scores, ranked)) for scores in (first, second)]
    return (np.maximum(*places)[:, None] < top_count(PERCENTS, len(ranked))).sum(axis=0, dtype=np.int32)


def curves(shared: np.ndarray) -> np.ndarray:
    """[texts, 10] overlaps to [texts, 11] Jaccard curves from (0, 0). A text without a curve is NaN."""
    has_curve = shared[:, -1] > 0
    known, result = shared[has_curve], np.full((len(shared), len(CURVE_X)), np.nan)
    taken = top_count(PERCENTS, np.arange(known.max(initial=0) + 1)[:, None])[known[:, -1]]
    result[has_curve, 0], result[has_curve, 1:] = 0, known / (2 * taken - known)
    return result


def ausc(curve: np.ndarray) -> np.ndarray:
    return np.asarray(np.trapezoid(curve, CURVE_X, axis=-1))


def mean_chance_curve(word_counts: np.ndarray) -> np.ndarray:
    """[11]: the mean curve of independent rankings, over texts with these numbers of ranked words."""
    sizes, texts = np.unique(word_counts[word_counts > 0], return_counts=True)
    if not len(sizes):
        return np.full(len(CURVE_X), np.nan)
    return np.asarray(np.average([_chance_curve(int(size)) for size in sizes], axis=0, weights=texts))


@cache
def _chance_curve(words: int) -> np.ndarray:
    taken = top_count(PERCENTS, words)[:, None]
    shared = np.arange(words + 1)
    likelihood = hypergeometric(shared, words, taken, taken)
    return np.concatenate([[0.0], (likelihood * shared / np.maximum(2 * taken - shared, 1)).sum(axis=1)])
