"""The rows that a version was judged on, counted so that neither copies nor weights can hide a change in them."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from fairexplain.audit.intervals import Estimate, Share
from fairexplain.audit.rates import ERRORS, GAP_OF, NO_ANSWER, Error, wrong
from fairexplain.audit.targets import Target

Scope = tuple[str, Error] | None  # one group's rows that could have an error or, for accuracy, all rows


class Tally(NamedTuple):
    rows: float  # answered or not
    weight: float
    texts: float
    wrong: float  # of the texts
    missing: float

    @classmethod
    def of(cls, target: Target, predictions: np.ndarray, scope: Scope) -> "Tally":
        at = np.flatnonzero(rows := rows_in(target, scope))
        once, is_missing = each_text_once(target, rows), predictions[at] == NO_ANSWER
        errors = mistaken(target, predictions, scope)[at]
        sums = (round(float(once @ each), 6) for each in (errors, is_missing))
        return cls(len(at), float(target.weights[at].sum()), round(once.sum()), *sums)

    def rate(self, *, with_missing: bool) -> Estimate:
        """Of the error, with each text once."""
        errors, size = (
            (self.wrong + self.missing, self.texts) if with_missing else (self.wrong, self.texts - self.missing)
        )
        return Share(min(errors / size, 1), size, int(self.rows)).at() if size > 0 else Estimate()


def tallies(target: Target, predictions: np.ndarray, groups: Iterable[str]) -> dict[Scope, Tally]:
    scopes: list[Scope] = [None, *product(groups, ERRORS)]
    return {scope: Tally.of(target, predictions, scope) for scope in scopes}


def rows_in(target: Target, scope: Scope) -> np.ndarray:
    if not scope or scope[0] not in target.sides:
        return np.full(len(target.rows), not scope)
    return target.counted(GAP_OF[scope[1]], scope[0])


def mistaken(target: Target, predictions: np.ndarray, scope: Scope) -> np.ndarray:
    """Within the scope's rows, those that got a wrong answer."""
    if scope:
        return wrong(target, predictions, scope[1])
    return np.asarray((predictions >= 0) & (predictions != target.label_codes))


def each_text_once(target: Target, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """A weight for each of these rows, by which a text's copies add up to 1."""
    texts = target.texts[rows]
    return np.asarray(1 / np.bincount(texts)[texts])
