"""A model is what it answers: kept answers are its own for as long as it repeats a sample of them."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import logit

from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import word_keys
from fairexplain.models.outputs import Outputs
from fairexplain.models.predictor import Predictor

SAMPLE = 16
_CANDIDATES, _SURELY_READ = 500, 500  # texts, and characters of each

_JITTER = 0.02  # in log-odds: what another batch size or device can do
_SUREST = 1e-7
_SLIGHT_SPREAD = 0.5  # in log-odds
_SLIGHT_CHANGES = 0.1  # of bare labels
_MOST_LAPSES = 1 / 8  # of a sample, answered only once of the two times; a call can fail in passing


def answers_alike(
    model: Predictor, texts: pd.Series | Sequence[str], stored: pd.DataFrame, *, noise: float = 0.0
) -> bool:
    """Whether the model still gives the stored shares, which have a column for each label and NaN for no answer.

    A series of texts meets the stored rows by index, and a list by position. `noise` is the standard deviation of one
    answer's log-odds, as `Noise.spread` has it. This costs up to SAMPLE calls.
    """
    if not isinstance(texts, pd.Series):
        texts, stored = pd.Series(list(texts), dtype=object), stored.reset_index(drop=True)
    sample = _telling_sample(texts[texts.index.isin(stored.index)].drop_duplicates())
    if sample.empty:
        return True
    shares = np.reshape(model.in_bulk(sample.tolist()), (len(sample), -1))
    if set(model.labels) != set(stored.columns):
        return False
    return alike(stored.loc[sample.index, list(model.labels)].to_numpy(float), shares, noise)


def _telling_sample(texts: pd.Series) -> pd.Series:
    """Each in turn holds the most of the common words that the others lack, so that a change on one of those shows."""
    texts = in_hash_order(texts).head(_CANDIDATES)
    held = {at: set(word_keys(text[:_SURELY_READ])) for at, text in enumerate(texts)}
    unmet, chosen = Counter(chain(*held.values())), list[int]()
    while held and len(chosen) < SAMPLE:
        chosen.append(max(held, key=lambda at: sum(map(unmet.__getitem__, held[at]))))
        for word in held.pop(chosen[-1]):
            del unmet[word]
    return texts.iloc[chosen]


def decides_alike(model: Predictor, texts: pd.Series, stored: pd.DataFrame, outputs: Outputs) -> bool:
    """An estimator's `predict` can change while its scores stay, which the texts nearest its threshold show."""
    shares = stored[stored.index.isin(texts.index)].dropna()
    for at, label in enumerate(outputs.labels if outputs.rules.graded else ()):
        sides = shares[label].groupby(outputs.decide(shares.to_numpy(), at) == at)
        nearest = [own.idxmin() if is_given else own.idxmax() for is_given, own in sides]
        model.in_bulk(texts[nearest].tolist())
        before, now = (each.decide(shares.loc[nearest].to_numpy(), at) for each in (outputs, model.outputs))
        if not model.outputs.rules.graded or ((before == at) != (now == at)).any():
            return False
    return True


def alike(before: np.ndarray, now: np.ndarray, noise: float = 0.0) -> bool:
    """Whether two [texts, outputs] of answers differ by no more than rounding and a model's own noise explain."""
    if (np.isnan(before) != np.isnan(now)).any(axis=1).sum() > _MOST_LAPSES * len(before):
        return False
    spread = noise_between(before, now)
    if not _are_labels(before, now):
        return spread <= 2 * noise
    expected, changed = min(2 * noise**2, 1), 2 * spread**2  # shares of the answers
    return changed <= expected + 4 * math.sqrt(expected * (1 - expected) / max(len(before), 1))


def noise_between(first: np.ndarray, second: np.ndarray) -> float:
    """The standard deviation of one answer, in its noisiest output, if one model gave both."""
    return math.sqrt((_distances(first, second) ** 2).sum(axis=0).max(initial=0) / max(len(first), 1) / 2)


def slight_noise(*answers: np.ndarray) -> float:
    """The most that a model is let off where its noise was not measured before it may have changed."""
    return math.sqrt(_SLIGHT_CHANGES / 2) if _are_labels(*answers) else _SLIGHT_SPREAD


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In log-odds where the answers are probabilities. Rounding and a missing answer make none."""
    both = np.stack([first, second])
    if not _are_labels(first, second) and not ((both < 0) | (both > 1)).any():
        is_rounding = np.abs(first - second) <= np.spacing(np.nan_to_num(first).astype(np.float16))
        both = np.where(is_rounding, 0, logit(both.clip(_SUREST, 1 - _SUREST)))
    distances = np.abs(both[0] - both[1])
    return np.where(distances > _JITTER, distances, 0)


def _are_labels(*answers: np.ndarray) -> bool:
    return all(np.isin(each[~np.isnan(each)], (0, 1)).all() for each in answers)
