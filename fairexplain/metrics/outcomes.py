"""The rows that models are judged on, and the gaps in a model's outcomes between their groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.data.groups import Attribute, Attributes, every_group
from fairexplain.errors import FairexplainError
from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate

GapKind = Literal["risk_difference", "tpr_gap", "fpr_gap"]
GAP_KINDS: tuple[GapKind, ...] = get_args(GapKind)
DEFAULT_GAP: GapKind = "risk_difference"
GAP_NAMES: dict[GapKind, str] = {"risk_difference": "Risk difference", "tpr_gap": "TPR gap", "fpr_gap": "FPR gap"}
FEW_ROWS = 30
_COLLAPSE_RATIO = 0.05


def parse_gap(spelling: str | None) -> GapKind | None:
    key = (spelling or "").strip().lower().replace("-", "_").replace(" ", "_")
    if key and key not in GAP_KINDS:
        raise FairexplainError(f"{spelling!r} is not a gap. Use {', '.join(GAP_KINDS)}.")
    return next((kind for kind in GAP_KINDS if kind == key), None)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= threshold <= 1):
        raise FairexplainError(f"A decision threshold is a probability, from 0 to 1, and not {threshold!r}.")


def decide(probabilities: pd.DataFrame | np.ndarray, positive: int, threshold: float | None) -> np.ndarray:
    """[..., labels] to each answer. A probability at the threshold is positive; with none, the likeliest label is."""
    shares = np.asarray(probabilities)
    rest = np.where(np.arange(shares.shape[-1]) == positive, -1, shares)
    bar = rest.max(axis=-1, initial=0) if threshold is None else threshold
    return np.asarray(np.where(shares[..., positive] >= bar, positive, rest.argmax(axis=-1)))


def gap_in_words(kind: GapKind) -> str:
    """Its name in the middle of a sentence."""
    return GAP_NAMES[kind].replace("Risk", "risk")


@dataclass(frozen=True)
class Gap(Estimate):
    """The first group's rate of positive predictions minus the second's."""

    groups: tuple[str, str] | None = None
    sizes: tuple[int, int] = (0, 0)
    note: str | None = None

    @property
    def higher_and_lower(self) -> tuple[str, str] | None:
        """Its groups, by their rates."""
        return self.groups and (self.groups if self.value > 0 else self.groups[::-1])

    def to_dict(self) -> dict[str, Any]:
        groups = list(self.groups) if self.groups else None
        return super().to_dict() | {"groups": groups, "sizes": list(self.sizes), "note": self.note}


@dataclass(frozen=True)
class Truth:
    rows: pd.DataFrame  # label, group
    labels: Sequence[str]
    positive: str
    attributes: Attributes
    threshold: float | None = None  # of the positive label's probability; None takes the likeliest label

    @property
    def groups(self) -> list[str]:
        return every_group(self.attributes)

    @property
    def positive_code(self) -> int:
        return list(self.labels).index(self.positive)

    @cached_property
    def label_codes(self) -> np.ndarray:
        return np.asarray(pd.Index(self.labels).get_indexer(self.rows["label"]))

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        """Each group's rows."""
        cells = self.rows["group"]
        return {
            group: own
            for each in self.attributes
            for group, own in zip(each.groups, each.members(cells).T, strict=True)
        }

    @cached_property
    def others(self) -> dict[str, np.ndarray]:
        """For each group, the rows that are known not to be in it."""
        known = [each.known(self.rows["group"]) for each in self.attributes]
        pairs = zip(self.attributes, known, strict=True)
        return {group: rows & ~self.members[group] for each, rows in pairs for group in each.groups}

    @cached_property
    def labels_gap(self) -> Gap:
        """The risk difference that the labels themselves have."""
        return self.gap("risk_difference", self.label_codes)

    def decide(self, probabilities: pd.DataFrame | np.ndarray) -> np.ndarray:
        return decide(probabilities, self.positive_code, self.threshold)

    def accuracy(self, predictions: np.ndarray) -> Estimate:
        return intervals.rate(predictions == self.label_codes)

    def collapsed(self, predictions: np.ndarray) -> bool:
        """Whether the model all but always gives one answer, where the labels don't."""
        usual = np.bincount(predictions).argmax()
        return bool((predictions != usual).sum() < _COLLAPSE_RATIO * (self.label_codes != usual).sum())

    def flagged(self, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(predictions == self.positive_code)

    def counted(self, kind: GapKind, group: str | None = None) -> np.ndarray:
        """The rows that a gap of this kind rests on."""
        positive = self.flagged(self.label_codes)
        rows = {"risk_difference": np.ones_like(positive), "tpr_gap": positive, "fpr_gap": ~positive}[kind]
        return rows if group is None else rows & self.members[group]

    def unrated(self, kind: GapKind) -> list[str]:
        """The groups, intersections aside, that have no rows for this gap to rest on."""
        groups = every_group(each for each in self.attributes if not each.crossed)
        return [group for group in groups if not self.counted(kind, group).any()]

    def gap(self, kind: GapKind, predictions: np.ndarray, *, tiny_too: bool = False) -> Gap:
        """Between the two groups or, with more, the widest pair within an attribute, its interval widened for that.

        A tiny group is set aside wherever two others are not.
        """
        if len(self.groups) < 2:
            return Gap(note="the rows hold only one group")
        flagged = self.flagged(predictions)
        rates = {group: flagged[self.counted(kind, group)] for group in self.groups}
        compared = [self._compared(each, rates, tiny_too=tiny_too) for each in self.attributes]
        pairs = [(ranked[0], ranked[-1]) for ranked in compared if len(ranked) > 1]
        if len(self.groups) == 2 or not pairs:
            pairs = [(self.groups[0], self.groups[1])]
        alpha = intervals.ALPHA / max(sum(math.comb(len(ranked), 2) for ranked in compared), 1)
        gaps = [self._between(kind, pair, *(intervals.rate(rates[group], alpha) for group in pair)) for pair in pairs]
        gap = max(gaps, key=lambda each: (min(each.sizes) >= FEW_ROWS or tiny_too, each.value))
        kept = {group for ranked in compared for group in ranked}
        tiny = [group for group in self.attributes[0].groups if len(rates[group]) and group not in kept]
        notes = {"it can't be estimated for": self.unrated(kind), "too few rows to count in it:": tiny}
        note = "; ".join(f"{reason} {', '.join(groups)}" for reason, groups in notes.items() if groups)
        return replace(gap, note=note) if note and gap.known else gap

    def gaps_from_the_rest(self, kind: GapKind, predictions: np.ndarray) -> list[Gap]:
        flagged, counted = self.flagged(predictions), self.counted(kind)
        sides = {group: (own & counted, self.others[group] & counted) for group, own in self.members.items()}
        return [
            self._between(kind, (group, "the rest"), *(intervals.rate(flagged[side]) for side in both))
            for group, both in sides.items()
        ]

    def gap_change(self, kind: GapKind, after: np.ndarray, before: np.ndarray) -> Gap:
        """Paired on the same rows, between the groups of the gap before."""
        earlier = self.gap(kind, before)
        if not earlier.known or not earlier.groups:
            return earlier
        masks = [self.counted(kind, group) for group in earlier.groups]
        changes = (intervals.paired_rate_change(self.flagged(after)[m], self.flagged(before)[m]) for m in masks)
        return self._between(kind, earlier.groups, *changes)

    def _compared(self, attribute: Attribute, rates: dict[str, np.ndarray], *, tiny_too: bool) -> list[str]:
        """Highest rate first."""
        rated = [group for group in attribute.groups if len(rates[group])]
        sure = [group for group in rated if len(rates[group]) >= FEW_ROWS]
        chosen = sure if attribute.crossed or (len(sure) > 1 and not tiny_too) else rated
        return sorted(chosen, key=lambda group: -rates[group].mean())

    def _between(self, kind: GapKind, groups: tuple[str, str], first: Estimate, second: Estimate) -> Gap:
        counted = {"tpr_gap": f" labelled {self.positive}", "fpr_gap": f" not labelled {self.positive}"}.get(kind, "")
        rows, smaller = min(zip((first.rows, second.rows), groups, strict=True))
        note = None
        if rows < FEW_ROWS:
            note = f"{smaller} has {f'only {rows}' if rows else 'no'} row{'s' * (rows != 1)}{counted}"
        gap = intervals.difference(first, second)
        return Gap(gap.value, gap.low, gap.high, gap.rows, groups, (first.rows, second.rows), note)
