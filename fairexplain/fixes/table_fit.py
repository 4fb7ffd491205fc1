"""Fitting a correction's table, and its guess of a text's group. docs/fixes.md gives the loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import sparse
from scipy.special import expit

from fairexplain.audit.rates import GAP_OF, OPPOSITE, Error, rated_groups
from fairexplain.audit.targets import FEW_ROWS, Target
from fairexplain.fixes.corrections import Guess

_MOST_WORDS = 2000  # for each group, so that the file stays small
_C = 0.3

# In units of the margins' root mean square, so that the scale of a model's logits is moot.
_SHARPNESS, _BOUND = 5.0, 1.0
_SUREST = 0.99  # a quantile of the margins
_CAP_WEIGHT = 30
_RIDGE = 2.0  # over the number of rows
_ITERATIONS = 30


def fit_guesses(
    words: Sequence[str], present: sparse.csr_array, target: Target, folds: np.ndarray
) -> tuple[dict[str, Guess], np.ndarray]:
    """With [rows, groups]: each row's chances by a model that left its fold out, as a new text's will be."""
    from sklearn.linear_model import LogisticRegression  # a second to import

    guesses, chances = {}, []
    for group in target.attributes[0].groups:
        own, other = target.members[group], target.sides[group].others
        if min(own.sum(), other.sum()) < FEW_ROWS or not words:
            continue

        def fitted(rows: np.ndarray, own: np.ndarray = own) -> LogisticRegression:
            # Each mix of group and label weighs alike, or the label's own words would be taken for the group's.
            cells = (2 * own + target.flagged(target.label_codes))[rows]
            weights = len(cells) / 4 / np.bincount(cells)[cells]
            model = LogisticRegression(C=_C, solver="liblinear", dual=True, random_state=0, max_iter=500)
            return model.fit(present[rows], own[rows], weights)

        chances.append(np.empty(len(folds)))
        for fold in np.unique(folds):
            chances[-1][folds == fold] = fitted((own | other) & (folds != fold)).predict_proba(present[folds == fold])[
                :, 1
            ]
        whole = fitted(own | other)
        strongest = np.argsort(-np.abs(whole.coef_[0]), kind="stable")[:_MOST_WORDS]
        weights = {str(words[at]): round(whole.coef_[0, at], 2) for at in strongest}
        guesses[group] = Guess(bias=round(whole.intercept_[0], 2), words=weights)
    return guesses, np.array(chances).reshape(-1, len(folds)).T


@dataclass(frozen=True)
class TableFit:
    """Every entry moves texts away from the error, so no group's rate of it can rise."""

    features: sparse.csr_array  # [rows, entries], from 0 to 1
    most: np.ndarray  # [entries]: the furthest that each may move a text
    margins: np.ndarray
    target: Target
    error: Error

    @property
    def sign(self) -> int:
        """Of every entry."""
        return -1 if self.error == "false-alarms" else 1

    @cached_property
    def unit(self) -> float:
        return float(np.sqrt(np.mean(self.margins**2))) or 1

    def bound(self, offset: float) -> float:
        """A network's log-odds level off, so its words' pushes do not add up as their corrections would.

        With every word added, a text may lose only half of the way from the model's surest flags to the new threshold.
        """
        room = (np.quantile(self.margins, _SUREST) + offset) / 2 if self.error == "false-alarms" else np.inf
        return round(float(np.clip(room, 0, _BOUND * self.unit)), 2)

    def shifts(self, entries: np.ndarray) -> np.ndarray:
        """[rows]. The last entry is the offset."""
        bound = self.bound(entries[-1])
        return np.asarray(np.clip(self.features @ entries[:-1], -bound, bound) + entries[-1])

    def climb(self, levels: Sequence[float], rows: np.ndarray, allowed: np.ndarray) -> list[np.ndarray]:
        """The entries for each level, fitted to some rows, each from the last. Those not `allowed` stay at 0."""
        target, toward_error = self.target, -self.sign * self.margins / self.unit
        groups = [own & rows for own in rated_groups(target, self.error).values() if (own & rows).any()]
        sides = np.array([*groups, target.counted(GAP_OF[OPPOSITE[self.error]]) & rows]) * target.weights
        sides /= sides.sum(axis=1, keepdims=True).clip(1e-12)
        near = np.flatnonzero(sides.any(axis=0) & (toward_error > -1))  # the rest are out of reach
        features, toward_error, sides = self.features[near], toward_error[near], sides[:, near]
        transposed, ridge = features.T.tocsr(), _RIDGE / rows.sum() * (np.arange(len(allowed) + 1) < len(allowed))
        rates = sides[:-1] @ expit(_SHARPNESS * toward_error)

        def loss(entries: np.ndarray, caps: np.ndarray) -> tuple[float, np.ndarray]:
            total = features @ entries[:-1]
            soft = expit(_SHARPNESS * (toward_error - np.minimum(total, _BOUND) - entries[-1]))
            over = np.maximum(sides[:-1] @ soft - caps, 0) / rates.max()
            slopes = np.append(2 * _CAP_WEIGHT * over / rates.max(), -1) @ sides * -_SHARPNESS * soft * (1 - soft)
            value = _CAP_WEIGHT * over @ over - sides[-1] @ soft + ridge @ entries**2
            return value, np.append(transposed @ (slopes * (total < _BOUND)), slopes.sum()) + 2 * ridge * entries

        limits = scipy.optimize.Bounds(0, np.append(np.minimum(self.most / self.unit, _BOUND) * allowed, np.inf))
        found = [np.zeros(len(allowed) + 1)]
        for level in levels if rates.any() else ():
            caps, options = np.minimum(rates, level * rates.max()), {"maxiter": _ITERATIONS, "ftol": 1e-5}
            found.append(
                scipy.optimize.minimize(loss, found[-1], (caps,), "L-BFGS-B", True, bounds=limits, options=options).x
            )
        return [(self.sign * self.unit * each).round(2) for each in found[1:] or found * len(levels)]
