"""Who is wronged: each group's rate of one kind of error, against the group that is best off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.targets import FEW_ROWS, GapKind, Target
from fairexplain.errors import FairexplainError

if TYPE_CHECKING:
    from fairexplain.audit.scorecards import Scorecard

Error = Literal["false-alarms", "misses"]
ERRORS: tuple[Error, ...] = get_args(Error)
GAP_OF: dict[Error, GapKind] = {"false-alarms": "fpr_gap", "misses": "tpr_gap"}
ERROR_OF = {gap: error for error, gap in GAP_OF.items()}

RATE_OF_GAP: dict[GapKind, str] = {"risk_difference": "positive_rate", "tpr_gap": "tpr", "fpr_gap": "fpr"}


@dataclass(frozen=True)
class Harm:
    error: Error
    group: str
    against: str  # the best off of the others
    rates: tuple[Estimate, Estimate]
    clear: bool  # allowing for every pair of groups, and every target

    @property
    def gap(self) -> Estimate:
        return intervals.difference(*self.rates)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """For sorting, worst first."""
        return not self.clear, self.rates[0].rows < FEW_ROWS, -self.gap.value


def parse_error(spelling: str | None) -> Error | None:
    key = "-".join((spelling or "").lower().replace("_", " ").split())
    if key and key not in ERRORS:
        raise FairexplainError(f"{spelling!r} is not a kind of error. Use {' or '.join(ERRORS)}.")
    return next((error for error in ERRORS if error == key), None)


def wrong(target: Target, predictions: np.ndarray, error: Error) -> np.ndarray:
    """The rows with this error."""
    return np.asarray(target.counted(GAP_OF[error]) & (target.flagged(predictions) == (error == "false-alarms")))


def wrong_answer(target: Target, error: Error) -> str:
    return target.label if error == "false-alarms" else target.opposite


def side_rows(target: Target, harm: Harm) -> list[pd.Index]:
    """Of its group, and of the one that it is set against: the rows that could have its error."""
    counted, sides = (
        target.counted(GAP_OF[harm.error]),
        {name: own for each in target.sides for name, own in each.items()},
    )
    return [target.rows.index[sides[name] & counted] for name in (harm.group, harm.against)]


def harms(target: Target, predictions: np.ndarray, error: Error) -> list[Harm]:
    """Of each group that has rows for it, worst first. A small group is never the one that others are set against."""
    counted, is_wrong, found = target.counted(GAP_OF[error]), wrong(target, predictions, error), []
    by_attribute = [
        {group: own & counted for group, own in sides.items() if target.size(own & counted)} for sides in target.sides
    ]
    alpha = intervals.ALPHA / max(sum(math.comb(len(each), 2) for each in by_attribute), 1) / target.among
    for sides in by_attribute:
        usual, strict = (
            {group: target.rate(is_wrong, rows, level) for group, rows in sides.items()}
            for level in (intervals.ALPHA, alpha)
        )
        best_first = sorted(sides, key=lambda each: (usual[each].rows < FEW_ROWS, usual[each].value, each))
        for group in sorted(sides) if len(sides) > 1 else ():
            against = best_first[best_first[0] == group]
            is_clear = intervals.difference(strict[group], strict[against]).low > 0
            found.append(Harm(error, group, against, (usual[group], usual[against]), is_clear))
    return sorted(found, key=lambda harm: harm.rank)


def rated_groups(target: Target, error: Error) -> dict[str, np.ndarray]:
    """Each group's rows that could have the error. Small groups are left out, unless all are small."""
    counted = target.counted(GAP_OF[error])
    found = {
        group: own & counted for sides in target.sides for group, own in sides.items() if target.size(own & counted)
    }
    if not found:
        raise FairexplainError(
            f"No group has rows that could be {error.replace('-', ' ')}, so there is nothing to fix."
        )
    return {group: own for group, own in found.items() if own.sum() >= FEW_ROWS} or found


def error_rates(target: Target, predictions: np.ndarray, error: Error) -> dict[str, float]:
    is_wrong = wrong(target, predictions, error)
    return {group: target.rate(is_wrong, rows).value for group, rows in rated_groups(target, error).items()}


@dataclass(frozen=True)
class GroupRates:
    group: str
    rows: int
    rates: dict[str, Estimate]

    def is_sure(self, rate: str) -> bool:
        return self.rates[rate].rows >= FEW_ROWS


def group_rates(
    target: Target, predictions: np.ndarray, scores: np.ndarray | None, *, calibrated: bool
) -> list[GroupRates]:
    """The AUCs are Borkan et al.'s (2019), and need `scores`. Calibration needs them to be probabilities.

    BPSN sets the rest's positives against the group's negatives, and BNSP the group's positives against the rest's.
    """
    flagged, positive = target.flagged(predictions), target.flagged(target.label_codes)
    given = {group: target.rate(flagged, own) for group, own in target.members.items()}

    def auc(positives: np.ndarray, negatives: np.ndarray) -> Estimate:
        sides = positives & positive, negatives & ~positive
        if scores is None or not all(sizes := list(map(target.size, sides))):
            return Estimate()
        return intervals.auc(scores[sides[0]], scores[sides[1]], [target.weights[each] for each in sides], sizes)

    def calibration(own: np.ndarray) -> Estimate:
        """The mean probability, less the share of texts that truly have the label."""
        if scores is None or not calibrated or (size := target.size(own)) < 2:
            return Estimate()
        over, weights = (scores - positive)[own], target.weights[own]
        value = float(np.average(over, weights=weights))
        reach = 1.96 * float(np.sqrt(np.average((over - value) ** 2, weights=weights) / (size - 1)))
        return Estimate(value, value - reach, value + reach, int(own.sum()))

    def rates(group: str, peers: Sequence[str]) -> dict[str, Estimate]:
        own, rest = target.members[group], target.others[group]
        highest = max(
            (given[each] for each in peers), key=lambda each: (each.rows >= FEW_ROWS, np.nan_to_num(each.value))
        )
        is_highest = highest is given[group] and highest.value > 0
        return {
            "accuracy": target.rate(predictions == target.label_codes, own),
            "tpr": target.rate(flagged, own & positive),
            "fpr": target.rate(flagged, own & ~positive),
            "precision": target.rate(positive, own & flagged),
            "positive_rate": given[group],
            "impact_ratio": Estimate(1, 1, 1, highest.rows) if is_highest else intervals.ratio(given[group], highest),
            "calibration": calibration(own),
            "auc": auc(own, own),
            "bpsn_auc": auc(rest, own),
            "bnsp_auc": auc(own, rest),
        }

    return [
        GroupRates(group, int(target.members[group].sum()), rates(group, each.groups))
        for each in target.attributes
        for group in each.groups
    ]


def worst_off(groups: list[GroupRates], rate: str) -> tuple[GroupRates, GroupRates] | None:
    """The worst off and the best off, of those with rows enough. A low rate is bad, except for false positives."""
    sure = sorted((each for each in groups if each.is_sure(rate)), key=lambda each: each.rates[rate].value)
    if len(sure) < 2:
        return None
    return (sure[-1], sure[0]) if rate == "fpr" else (sure[0], sure[-1])


class Pair(NamedTuple):
    """How much more often one group may be given the label than another."""

    groups: tuple[str, str]
    gap: Estimate
    ratio: Estimate  # of the second's rate to the first's
    is_small: bool  # so that it counts only by its interval
    unanswered: int
    example: int


def worst_pairs(model: "Scorecard", kind: GapKind) -> list[Pair]:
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


def worst_accuracy(model: "Scorecard") -> float:
    answered, silent = model.target.weights.sum(), model.silent.weights.sum()
    return model.accuracy.value * float(answered / (answered + silent))


def silence(model: "Scorecard", group: str, error: Error) -> float:
    """The share of a group's rows that could have this error, and got no answer."""
    silent, answered = (
        each.weights[_rows_of(each, group, GAP_OF[error])].sum() for each in (model.silent, model.target)
    )
    return float(silent / (silent + answered)) if silent else 0


def _rows_of(target: Target, group: str, kind: GapKind) -> np.ndarray:
    own = next((sides[group] for sides in target.sides if group in sides), np.zeros(len(target.rows), dtype=bool))
    return np.asarray(own & target.counted(kind))


def _rate(
    model: "Scorecard", flagged: np.ndarray, rows: np.ndarray, silent: np.ndarray, guess: int, alpha: float
) -> Estimate:
    """With `guess` for each answer that is missing."""
    weights, missing = model.target.weights[rows], model.silent.weights[silent].sum()
    value = (weights @ flagged[rows] + guess * missing) / (weights.sum() + missing)
    return intervals.share(float(value), model.target.size(rows) + model.silent.size(silent), alpha)
