"""A target: one yes-or-no question, the rows that it is asked of, and the groups that they fall into."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate, Share
from fairexplain.audit.titles import Titles
from fairexplain.data.groups import Attribute, Attributes, every_group
from fairexplain.data.labelling import Labelling, has_labels, negated
from fairexplain.data.values import as_typed, matching
from fairexplain.errors import FairexplainError
from fairexplain.models.outputs import Outputs, decide

GapKind = Literal["risk_difference", "tpr_gap", "fpr_gap"]
GAP_KINDS: tuple[GapKind, ...] = get_args(GapKind)
DEFAULT_GAP: GapKind = "risk_difference"
Thresholds = float | Mapping[str, float] | None  # one for all targets, or each one's own
FEW_ROWS = 30
NO_GROUP = "everyone else"  # stands as a group for the rows that are known to be in none
_COLLAPSE_RATIO = 0.05
_FEWEST_IN_TWO, _MOST_OVERLAPS = 5, 500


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


class Side(NamedTuple):
    """Rows that can be set against others of the same attribute."""

    kind: Literal["group", "rest", "overlap"]
    attribute: Attribute
    rows: np.ndarray
    known: np.ndarray  # the rows that say whether they are among these

    @property
    def others(self) -> np.ndarray:
        return np.asarray(self.known & ~self.rows)


@dataclass(frozen=True)
class Target:
    rows: pd.DataFrame  # label and group; perhaps weight, time, and the hash that copies of a text share
    labels: Sequence[str]  # that a row can have
    label: str  # of the rows that it is true of
    attributes: Attributes
    threshold: float | None = None  # on the model's scale; None leaves the answer to the model
    alias: str | None = None  # the head or the column that it is about, where that is not named as the label is
    among: int = 1  # the targets that share an audit's chance of a false discovery
    titles: Titles = field(default_factory=Titles)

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

    def texts_in_words(self, *, with_label: bool) -> str:
        """As in "harmless tweets", or "texts that are not “toxic”"."""
        title = self.titles.texts.get(self.label if with_label else self.opposite)
        return title or f"texts that are {'' if with_label else 'not '}“{self.name}”"

    def on(self, rows: pd.Index) -> "Target":
        kept = self.rows.index.intersection(rows)
        return self if len(kept) == len(self.rows) else replace(self, rows=self.rows.loc[kept])

    def part(self, positions: np.ndarray) -> "Target":
        """Some of its rows, with the sides of the whole, so that all parts have the same ones."""
        part = replace(self, rows=self.rows.iloc[positions])
        known = {side.attribute: side.known for side in self.sides.values()}
        known = {attribute: rows[positions] for attribute, rows in known.items()}
        vars(part)["sides"] = {
            name: side._replace(rows=side.rows[positions], known=known[side.attribute])
            for name, side in self.sides.items()
        }
        return part

    @cached_property
    def has_labels(self) -> bool:
        """Without them, only how often a group is given the label can be known."""
        return has_labels(self.rows)

    @property
    def has_dates(self) -> bool:
        return "time" in self.rows and bool(self.rows["time"].notna().any())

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
    def sides(self) -> dict[str, Side]:
        """All that has rates: the named groups, then everyone else, and the overlaps of groups that share rows."""
        codes, distinct = pd.factorize(self.rows["group"])
        cells, counts, named, derived = pd.Series(distinct), np.bincount(codes), {}, dict[str, Side]()
        for attribute in self.attributes:
            members, is_known = attribute.members(cells), attribute.known(cells)  # of each distinct cell
            known = is_known[codes]
            for group, own in zip(attribute.groups, members.T, strict=True):
                named[group] = Side("group", attribute, own[codes], known)
            if (outside := is_known & ~members.any(axis=1)).any():
                name = f"{NO_GROUP} in {attribute.name}" if NO_GROUP in derived else NO_GROUP
                derived[name] = Side("rest", attribute, outside[codes], known)
            for shared in _overlaps(members, counts) if attribute.has_overlaps and not attribute.crossed else ():
                name = " & ".join(attribute.groups[at] for at in shared)
                derived[name] = Side("overlap", attribute, np.asarray(members[:, shared].all(axis=1))[codes], known)
        return named | {name: side for name, side in derived.items() if name not in named}

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        """Each named group's rows."""
        return {group: self.sides[group].rows for group in self.groups}

    def decide(self, probabilities: pd.DataFrame | np.ndarray) -> np.ndarray:
        """Of a network's probabilities for its labels."""
        return decide(np.asarray(probabilities), self.code, self.threshold)

    def accuracy(self, predictions: np.ndarray) -> Estimate:
        return self.rate(predictions == self.label_codes) if self.has_labels else Estimate()

    @cached_property
    def weights(self) -> np.ndarray:
        return np.asarray(self.rows.get("weight", np.ones(len(self.rows))), dtype=float)

    def size(self, rows: np.ndarray) -> float:
        """How many independent rows these are worth at the least (Kish 1965). Copies of a text count as one."""
        if self._is_plain:
            return int(rows.sum())
        at = np.flatnonzero(rows)
        own = np.bincount(self.texts[at], self.weights[at])
        return float(own.sum() ** 2 / (own**2).sum()) if own.any() else 0

    def size_for(self, values: np.ndarray, rows: np.ndarray) -> float:
        """How many independent rows the mean of these values is worth."""
        if self._is_plain:
            return int(rows.sum())
        at = np.flatnonzero(rows)
        return intervals.clustered_size(values[at].astype(float), self.weights[at], self.texts[at])

    def rate(self, outcomes: np.ndarray, rows: np.ndarray | None = None, alpha: float = intervals.ALPHA) -> Estimate:
        """The weighted share of true outcomes, among some rows."""
        rows = np.ones(len(self.rows), dtype=bool) if rows is None else rows
        return self.share(outcomes, rows).at(alpha)

    def share(self, outcomes: np.ndarray, rows: np.ndarray) -> Share:
        return Share(self.mean(outcomes, rows), self.size_for(outcomes, rows), int(np.count_nonzero(rows)))

    def mean(self, values: np.ndarray, rows: np.ndarray) -> float:
        """Weighted; NaN if the rows weigh nothing."""
        at = np.flatnonzero(rows)
        weights = self.weights[at]
        return float(np.average(values[at], weights=weights)) if weights.any() else math.nan

    def change(self, after: np.ndarray, before: np.ndarray, rows: np.ndarray | None = None) -> Estimate:
        """In such a share, paired."""
        rows = np.ones(len(self.rows), dtype=bool) if rows is None else rows
        if not (size := self.size_for(after.astype(int) - before, rows)):
            return Estimate()
        rose, fell = (self.mean(each, rows) for each in (after & ~before, before & ~after))
        return replace(intervals.paired_change(rose, fell, size), rows=int(rows.sum()))

    @cached_property
    def texts(self) -> np.ndarray:
        """A number for each row, which copies of a text share."""
        return np.asarray(pd.factorize(self.rows.get("hash", self.rows.index))[0])

    @cached_property
    def _is_plain(self) -> bool:
        return "weight" not in self.rows and self.texts.max(initial=-1) + 1 == len(self.rows)

    def collapsed(self, predictions: np.ndarray) -> bool:
        """Whether the model all but always gives one answer, where the labels don't."""
        if not self.has_labels:
            return False
        given, labels = predictions[predictions >= 0], self.label_codes[predictions >= 0]
        usual = np.bincount(given, minlength=1).argmax()
        return bool((given != usual).sum() < _COLLAPSE_RATIO * (labels != usual).sum())

    def flagged(self, predictions: np.ndarray) -> np.ndarray:
        return np.asarray(predictions == self.code)

    def counted(self, kind: GapKind, group: str | None = None) -> np.ndarray:
        """The rows that a gap of this kind rests on."""
        positive = self.flagged(self.label_codes)
        rows = positive if kind == "tpr_gap" else np.ones_like(positive)
        if kind == "fpr_gap":
            rows = ~positive if self.has_labels else ~rows
        return rows if group is None else rows & self.sides[group].rows


def _overlaps(members: np.ndarray, rows: np.ndarray) -> list[list[int]]:
    """The groups that share rows, commonest first. One that is all of a group adds nothing.

    `members` is [cells, groups], and `rows` counts the rows that have each cell.
    """
    several = members.sum(axis=1) > 1
    mixes, which = np.unique(members[several], axis=0, return_inverse=True)
    counts = np.bincount(which, rows[several])
    held = [tuple(np.flatnonzero(mix).tolist()) for mix in mixes]
    wanted: set[tuple[int, ...]] = {pair for own in held for pair in combinations(own, 2)}
    wanted |= {own for own, count in zip(held, counts, strict=True) if count >= FEW_ROWS}
    sizes, whole = {own: counts[mixes[:, own].all(axis=1)].sum() for own in wanted}, rows @ members
    kept = [own for own, size in sizes.items() if _FEWEST_IN_TWO <= size < whole[list(own)].min()]
    return [list(own) for own in sorted(kept, key=lambda own: (-sizes[own], own))[:_MOST_OVERLAPS]]


def targets_of(
    rows: pd.DataFrame, labelling: Labelling, attributes: Attributes, thresholds: Thresholds = None
) -> list[Target]:
    if isinstance(thresholds, Mapping):
        own: Mapping[str, float | None] = {labelling.named(name): each for name, each in thresholds.items()}
        if len(own) < len(thresholds):
            raise FairexplainError("--decision-threshold is given twice for one target, and takes one value.")
    else:
        own = dict.fromkeys(labelling.targets, thresholds)
    facts, count = rows.filter(["label", "group", "weight", "hash", "time"]), len(labelling.targets)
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
