"""A target: one yes-or-no question, the rows that it is asked of, and the gaps between their groups."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.data.groups import Attribute, Attributes, every_group, holding
from fairexplain.data.labelling import Labelling, negated
from fairexplain.data.values import as_typed, matching
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import Outputs, decide
from fairexplain.records import Note, note

GapKind = Literal["risk_difference", "tpr_gap", "fpr_gap"]
GAP_KINDS: tuple[GapKind, ...] = get_args(GapKind)
DEFAULT_GAP: GapKind = "risk_difference"
Thresholds = float | Mapping[str, float] | None  # one for all targets, or each one's own
FEW_ROWS = 30
NO_GROUP = "everyone else"  # stands as a group for the rows that are known to be in none
_COLLAPSE_RATIO = 0.05


def parse_gap(spelling: str | None) -> GapKind | None:
    key = (spelling or "").strip().lower().replace("-", "_").replace(" ", "_")
    if key and key not in GAP_KINDS:
        raise FairexplainError(f"{spelling!r} is not a gap. Use {', '.join(GAP_KINDS)}.")
    return next((kind for kind in GAP_KINDS if kind == key), None)


def checked_thresholds(given: Any) -> float | dict[str, float] | None:
    def checked(threshold: Any) -> float:
        if not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise FairexplainError(f"A decision threshold is a number, such as 0.7, and not {threshold!r}.")
        return as_typed(float(threshold))

    if isinstance(given, Mapping):
        return {str(name): checked(each) for name, each in given.items()}
    return None if given is None else checked(given)


@dataclass(frozen=True)
class Gap(Estimate):
    """The first group's rate of positive predictions minus the second's."""

    groups: tuple[str, str] | None = None
    sizes: tuple[int, int] = (0, 0)
    doubts: tuple[Note, ...] = ()

    @property
    def higher_and_lower(self) -> tuple[str, str] | None:
        """Its groups, by their rates."""
        return self.groups and (self.groups if self.value > 0 else self.groups[::-1])


@dataclass(frozen=True)
class Target:
    rows: pd.DataFrame  # label and group; perhaps weight, and the hash that copies of a text share
    labels: Sequence[str]  # that a row can have
    label: str  # of the rows that it is true of
    attributes: Attributes
    threshold: float | None = None  # on the model's scale; None leaves the answer to the model
    alias: str | None = None  # the head or the column that it is about, where that is not named as the label is
    among: int = 1  # the targets that share an audit's chance of a false discovery

    @property
    def name(self) -> str:
        return self.alias or self.label

    @property
    def opposite(self) -> str:
        """The label, or the labels together, that it is false of."""
        return self.labels[1 - self.code] if len(self.labels) == 2 else negated(self.label)

    @property
    def sides_of_labels(self) -> dict[str, str]:
        return dict.fromkeys(self.labels, self.opposite) | {self.label: self.label}

    def spoken(self, label: str) -> str:
        """One of its labels, by the target's own name."""
        if self.name == self.label or label not in (self.label, self.opposite):
            return label
        return self.name if label == self.label else negated(self.name)

    def on(self, rows: pd.Index) -> "Target":
        kept = self.rows.index.intersection(rows)
        return self if len(kept) == len(self.rows) else replace(self, rows=self.rows.loc[kept])

    @property
    def groups(self) -> list[str]:
        return every_group(self.attributes)

    @property
    def code(self) -> int:
        return list(self.labels).index(self.label)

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
    def sides(self) -> list[dict[str, np.ndarray]]:
        """For each attribute, the rows that can be set against each other: its groups', and those in none of them."""
        found = []
        for each in self.attributes:
            own, outside = (
                {group: self.members[group] for group in each.groups},
                holding(self.rows["group"], [each.none]),
            )
            found.append(own | {NO_GROUP: outside[:, 0]} if outside.any() else own)
        return found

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
        """Of a network's probabilities for its labels."""
        return decide(np.asarray(probabilities), self.code, self.threshold)

    def accuracy(self, predictions: np.ndarray) -> Estimate:
        return self.rate(predictions == self.label_codes)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.asarray(self.rows.get("weight", np.ones(len(self.rows))), dtype=float)

    def size(self, rows: np.ndarray) -> float:
        """How many independent rows these are worth (Kish 1965). Copies of one text are one observation."""
        own = self.weights[rows] if self._texts is None else np.bincount(self._texts[rows], self.weights[rows])
        return float(own.sum() ** 2 / (own**2).sum()) if own.any() else 0

    def rate(self, outcomes: np.ndarray, rows: np.ndarray | None = None, alpha: float = intervals.ALPHA) -> Estimate:
        """The weighted share of true outcomes, among some rows."""
        rows = np.ones(len(self.rows), dtype=bool) if rows is None else rows
        if not (size := self.size(rows)):
            return Estimate()
        value = float(np.average(outcomes[rows], weights=self.weights[rows]))
        return replace(intervals.share(value, size, alpha), rows=int(rows.sum()))

    def change(self, after: np.ndarray, before: np.ndarray, rows: np.ndarray | None = None) -> Estimate:
        """In such a share, paired."""
        rose, fell = (self.rate(each, rows) for each in (after & ~before, before & ~after))
        size = self.size(np.ones(len(self.rows), dtype=bool) if rows is None else rows)
        return replace(intervals.paired_change(rose.value, fell.value, size), rows=rose.rows) if size else Estimate()

    @cached_property
    def _texts(self) -> np.ndarray | None:
        """A number for each row's text, if any text has copies."""
        numbers, distinct = pd.factorize(self.rows.get("hash", self.rows.index))
        return None if len(distinct) == len(numbers) else np.asarray(numbers)

    def collapsed(self, predictions: np.ndarray) -> bool:
        """Whether the model all but always gives one answer, where the labels don't."""
        usual = np.bincount(predictions, minlength=1).argmax()
        return bool((predictions != usual).sum() < _COLLAPSE_RATIO * (self.label_codes != usual).sum())

    def flagged(self, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(predictions == self.code)

    def counted(self, kind: GapKind, group: str | None = None) -> np.ndarray:
        """The rows that a gap of this kind rests on."""
        positive = self.flagged(self.label_codes)
        rows = {"risk_difference": np.ones_like(positive), "tpr_gap": positive, "fpr_gap": ~positive}[kind]
        return rows if group is None else rows & self.members[group]

    def unrated(self, kind: GapKind) -> list[str]:
        """The groups, intersections aside, that have no rows for this gap to rest on."""
        groups = every_group(each for each in self.attributes if not each.crossed)
        return [group for group in groups if not self.counted(kind, group).any()]

    def gap(self, kind: GapKind, predictions: np.ndarray) -> Gap:
        """Between the two groups or, with more, the widest pair within an attribute, its interval widened for that.

        A tiny group is set aside wherever two others are not.
        """
        if len(self.groups) < 2:
            return Gap(doubts=(note("one_group"),))
        flagged = self.flagged(predictions)
        rates = {group: self.rate(flagged, self.counted(kind, group)) for group in self.groups}
        compared = [self._compared(each, rates) for each in self.attributes]
        pairs = [(ranked[0], ranked[-1]) for ranked in compared if len(ranked) > 1]
        if len(self.groups) == 2 or not pairs:
            pairs = [(self.groups[0], self.groups[1])]
        alpha = intervals.ALPHA / max(sum(math.comb(len(ranked), 2) for ranked in compared), 1)
        gaps = [
            self._between(kind, pair, *(self.rate(flagged, self.counted(kind, group), alpha) for group in pair))
            for pair in pairs
        ]
        gap = max(gaps, key=lambda each: (min(each.sizes) >= FEW_ROWS, each.value))
        kept = {group for ranked in compared for group in ranked}
        tiny = [group for group in self.attributes[0].groups if rates[group].rows and group not in kept]
        left_out = {"unrated": self.unrated(kind), "too_few_to_count": tiny}
        doubts = tuple(note(reason, groups=groups) for reason, groups in left_out.items() if groups)
        return replace(gap, doubts=doubts) if doubts and gap.known else gap

    def gaps_from_the_rest(self, kind: GapKind, predictions: np.ndarray) -> list[Gap]:
        flagged, counted = self.flagged(predictions), self.counted(kind)
        sides = {group: (own & counted, self.others[group] & counted) for group, own in self.members.items()}
        return [
            self._between(kind, (group, "the rest"), *(self.rate(flagged, side) for side in both))
            for group, both in sides.items()
        ]

    def gap_change(self, kind: GapKind, after: np.ndarray, before: np.ndarray) -> Gap:
        """Paired on the same rows, between the groups of the gap before."""
        earlier = self.gap(kind, before)
        if not earlier.known or not earlier.groups:
            return earlier
        masks = [self.counted(kind, group) for group in earlier.groups]
        changes = (self.change(self.flagged(after), self.flagged(before), m) for m in masks)
        return self._between(kind, earlier.groups, *changes)

    def _compared(self, attribute: Attribute, rates: dict[str, Estimate]) -> list[str]:
        """Highest rate first."""
        rated = [group for group in attribute.groups if rates[group].rows]
        sure = [group for group in rated if rates[group].rows >= FEW_ROWS]
        chosen = sure if attribute.crossed or len(sure) > 1 else rated
        return sorted(chosen, key=lambda group: -rates[group].value)

    def _between(self, kind: GapKind, groups: tuple[str, str], first: Estimate, second: Estimate) -> Gap:
        rows, smaller = min(zip((first.rows, second.rows), groups, strict=True))
        doubts = (note("few_rows", group=smaller, rows=rows, gap=kind, label=self.name),) if rows < FEW_ROWS else ()
        gap = intervals.difference(first, second)
        return Gap(gap.value, gap.low, gap.high, gap.rows, groups, (first.rows, second.rows), doubts)


def targets_of(
    rows: pd.DataFrame, labelling: Labelling, attributes: Attributes, thresholds: Thresholds = None
) -> list[Target]:
    if isinstance(thresholds, Mapping):
        own: Mapping[str, float | None] = {labelling.named(name): each for name, each in thresholds.items()}
    else:
        own = dict.fromkeys(labelling.targets, thresholds)
    facts, count = rows.filter(["label", "group", "weight", "hash"]), len(labelling.targets)
    return [
        Target(labelling.rows_for(name, facts), labelling.classes(name), label, attributes, own.get(name), name, count)
        for name, label in labelling.targets.items()
    ]


def own_targets(model: str, outputs: Outputs, label: str | None = None, thresholds: Thresholds = None) -> list[Target]:
    """With no table: one of a model's labels, or else every one. They have no rows."""
    labelling = Labelling.of(outputs.labels, independent=outputs.rules.independent)
    if label is not None:
        if not (chosen := matching(label, outputs.labels)):
            raise FairexplainError(f"{model} has no label {label!r}. It answers {', '.join(outputs.labels)}.")
        labelling = labelling.changed(targets={chosen: chosen})
    return targets_of(no_rows(), labelling, (), thresholds)


def no_rows() -> pd.DataFrame:
    return pd.DataFrame(columns=["text", "label", "group"], dtype=str)
