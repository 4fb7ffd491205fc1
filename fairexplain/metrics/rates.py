"""Each group's own rates, and who is worst off."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.targets import FEW_ROWS, GapKind, Target

RATE_OF_GAP: dict[GapKind, str] = {"risk_difference": "positive_rate", "tpr_gap": "tpr", "fpr_gap": "fpr"}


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
