"""Each group's own rates, and who is worst off."""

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


def group_rates(target: Target, predictions: np.ndarray, scores: np.ndarray | None) -> list[GroupRates]:
    """The AUCs are Borkan et al.'s (2019), and need `scores`, the probabilities of the positive label.

    BPSN sets the rest's positives against the group's negatives, and BNSP the group's positives against the rest's.
    """
    flagged, positive = target.flagged(predictions), target.flagged(target.label_codes)

    def auc(positives: np.ndarray, negatives: np.ndarray) -> Estimate:
        return (
            Estimate() if scores is None else intervals.auc(scores[positives & positive], scores[negatives & ~positive])
        )

    def rates(own: np.ndarray, rest: np.ndarray) -> dict[str, Estimate]:
        return {
            "accuracy": intervals.rate((predictions == target.label_codes)[own]),
            "tpr": intervals.rate(flagged[own & positive]),
            "fpr": intervals.rate(flagged[own & ~positive]),
            "positive_rate": intervals.rate(flagged[own]),
            "auc": auc(own, own),
            "bpsn_auc": auc(rest, own),
            "bnsp_auc": auc(own, rest),
        }

    return [
        GroupRates(group, int(own.sum()), rates(own, target.others[group])) for group, own in target.members.items()
    ]


def worst_off(groups: list[GroupRates], rate: str) -> tuple[GroupRates, GroupRates] | None:
    """The worst off and the best off, of those with rows enough. A low rate is bad, except for false positives."""
    sure = sorted((each for each in groups if each.is_sure(rate)), key=lambda each: each.rates[rate].value)
    if len(sure) < 2:
        return None
    return (sure[-1], sure[0]) if rate == "fpr" else (sure[0], sure[-1])
