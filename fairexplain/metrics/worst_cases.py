"""A model's figures for the gate, in which a text that got no answer counts against it."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from fairexplain.metrics import intervals
from fairexplain.metrics.harms import GAP_OF, Error
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.scorecards import Scorecard
from fairexplain.metrics.targets import FEW_ROWS, GapKind, Target


class Pair(NamedTuple):
    """How much more often one group may be given the label than another."""

    groups: tuple[str, str]
    gap: Estimate
    ratio: Estimate  # of the second's rate to the first's
    is_small: bool  # so that it counts only by its interval
    unanswered: int
    example: int


def pairs(model: Scorecard, kind: GapKind) -> list[Pair]:
    """Every two groups of an attribute, each way round; the rows that are in none of them count as a group."""
    target, found = model.target, []
    flagged, is_wrong = target.flagged(model.predictions), model.predictions != target.label_codes
    for attribute, sides in zip(target.attributes, target.sides, strict=True):
        rows = {group: own & target.counted(kind) for group, own in sides.items()}
        rows = {group: own for group, own in rows.items() if target.size(own)}
        small = {group for group, own in rows.items() if own.sum() < FEW_ROWS}
        if len(rows) - len(small) < 2 and not attribute.crossed:
            small = set()  # there is nothing else to go by
        alpha = intervals.ALPHA / max(len(small), 1)
        silent = {group: _rows_of(model.silent, group, kind) for group in rows}
        lowest, highest = (
            {group: _rate(model, flagged, own, silent[group], guess, alpha) for group, own in rows.items()}
            for guess in (0, 1)
        )
        for higher, lower in permutations(rows, 2):
            adding = (rows[higher] & flagged) | (rows[lower] & ~flagged)
            found.append(
                Pair(
                    (higher, lower),
                    intervals.difference(highest[higher], lowest[lower]),
                    intervals.ratio(lowest[lower], highest[higher]),
                    not small.isdisjoint((higher, lower)),
                    int((silent[higher] | silent[lower]).sum()),
                    int(np.argmax(adding * (1 + is_wrong))),
                )
            )
    return found


def accuracy(model: Scorecard) -> float:
    answered, silent = model.target.weights.sum(), model.silent.weights.sum()
    return model.accuracy.value * float(answered / (answered + silent))


def silence(model: Scorecard, group: str, error: Error) -> float:
    """The share of a group's rows that could have this error, and got no answer."""
    silent, answered = (
        each.weights[_rows_of(each, group, GAP_OF[error])].sum() for each in (model.silent, model.target)
    )
    return float(silent / (silent + answered)) if silent else 0


def _rows_of(target: Target, group: str, kind: GapKind) -> np.ndarray:
    own = next((sides[group] for sides in target.sides if group in sides), np.zeros(len(target.rows), dtype=bool))
    return np.asarray(own & target.counted(kind))


def _rate(
    model: Scorecard, flagged: np.ndarray, rows: np.ndarray, silent: np.ndarray, guess: int, alpha: float
) -> Estimate:
    """With `guess` for each answer that is missing."""
    weights, missing = model.target.weights[rows], model.silent.weights[silent].sum()
    value = (weights @ flagged[rows] + guess * missing) / (weights.sum() + missing)
    return intervals.share(float(value), model.target.size(rows) + model.silent.size(silent), alpha)
