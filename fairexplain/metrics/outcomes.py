"""Gaps in a model's outcomes between groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate

GapKind = Literal["risk_difference", "tpr_gap", "fpr_gap"]
GAP_KINDS: tuple[GapKind, ...] = get_args(GapKind)
DEFAULT_GAP: GapKind = "risk_difference"
GAP_NAMES: dict[GapKind, str] = {"risk_difference": "Risk difference", "tpr_gap": "TPR gap", "fpr_gap": "FPR gap"}
FEW_ROWS = 30
_COLLAPSE_RATIO = 0.05


def gap_in_words(kind: GapKind) -> str:
    """Its name in the middle of a sentence."""
    return GAP_NAMES[kind].replace("Risk", "risk")


@dataclass(frozen=True)
class Gap(Estimate):
    """The first group's rate of positive predictions minus the second's."""

    groups: tuple[str, str] | None = None
    sizes: tuple[int, int] = (0, 0)
    note: str | None = None

    def to_dict(self) -> dict[str, Any]:
        groups = list(self.groups) if self.groups else None
        return super().to_dict() | {"groups": groups, "sizes": list(self.sizes), "note": self.note}


@dataclass(frozen=True)
class Truth:
    """The rows that models are judged on."""

    rows: pd.DataFrame  # label, group
    labels: Sequence[str]
    positive: str
    groups: Sequence[str]

    @cached_property
    def label_codes(self) -> np.ndarray:
        return np.asarray(pd.Index(self.labels).get_indexer(self.rows["label"]))

    @cached_property
    def group_codes(self) -> np.ndarray:
        return np.asarray(pd.Index(self.groups).get_indexer(self.rows["group"]))

    def accuracy(self, predictions: np.ndarray) -> Estimate:
        return intervals.rate(predictions == self.label_codes)

    def collapsed(self, predictions: np.ndarray) -> bool:
        """Whether the model all but always gives one answer, where the labels don't."""
        usual = np.bincount(predictions).argmax()
        return bool((predictions != usual).sum() < _COLLAPSE_RATIO * (self.label_codes != usual).sum())

    def gap(self, kind: GapKind, predictions: np.ndarray) -> Gap:
        """Between the two groups or, with more, the widest pair, its interval widened for having been chosen."""
        flagged = self._flagged(predictions)
        outcomes = {group: flagged[self._counted(kind, group)] for group in self.groups}
        if len(outcomes) < 2:
            return Gap(note="the rows hold only one group")
        rated = [group for group in outcomes if len(outcomes[group])]
        if len(outcomes) == 2 or len(rated) < 2:
            pair = (self.groups[0], self.groups[1])
        else:
            by_rate = sorted(rated, key=lambda group: -outcomes[group].mean())
            pair = (by_rate[0], by_rate[-1])
        alpha = intervals.ALPHA / max(math.comb(len(rated), 2), 1)
        gap = self._between(kind, pair, *(intervals.rate(outcomes[group], alpha) for group in pair))
        unrated = ", ".join(group for group in outcomes if group not in rated)
        return replace(gap, note=f"it can't be estimated for {unrated}") if unrated and gap.known else gap

    def gaps_from_the_rest(self, kind: GapKind, predictions: np.ndarray) -> list[Gap]:
        flagged, everyone = self._flagged(predictions), self._counted(kind)
        masks = {group: self._counted(kind, group) for group in self.groups}
        return [
            self._between(kind, (group, "the rest"), *(intervals.rate(flagged[m]) for m in (own, everyone & ~own)))
            for group, own in masks.items()
        ]

    def gap_change(self, kind: GapKind, after: np.ndarray, before: np.ndarray) -> Gap:
        """Paired on the same rows, between the groups of the gap before."""
        earlier = self.gap(kind, before)
        if not earlier.known or not earlier.groups:
            return earlier
        masks = [self._counted(kind, group) for group in earlier.groups]
        changes = (intervals.paired_rate_change(self._flagged(after)[m], self._flagged(before)[m]) for m in masks)
        return self._between(kind, earlier.groups, *changes)

    def _flagged(self, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(predictions == list(self.labels).index(self.positive))

    def _counted(self, kind: GapKind, group: str | None = None) -> np.ndarray:
        positive = self._flagged(self.label_codes)
        rows = {"risk_difference": np.ones_like(positive), "tpr_gap": positive, "fpr_gap": ~positive}[kind]
        return rows if group is None else rows & (self.group_codes == list(self.groups).index(group))

    def _between(self, kind: GapKind, groups: tuple[str, str], first: Estimate, second: Estimate) -> Gap:
        counted = {"tpr_gap": f" labelled {self.positive}", "fpr_gap": f" not labelled {self.positive}"}.get(kind, "")
        rows, smaller = min(zip((first.rows, second.rows), groups, strict=True))
        note = None
        if rows < FEW_ROWS:
            note = f"{smaller} has {f'only {rows}' if rows else 'no'} row{'s' * (rows != 1)}{counted}"
        gap = intervals.difference(first, second)
        return Gap(gap.value, gap.low, gap.high, gap.rows, groups, (first.rows, second.rows), note)
