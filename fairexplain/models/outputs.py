"""What a model's numbers mean: their kind and scale, and how they become an answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import regex
from pydantic import Field
from scipy.special import expit

from fairexplain.errors import FairexplainError
from fairexplain.records import Record

_NUMBER = r"(-?\d+(?:\.\d+)?)"

_SUREST = 1e-7
_OVERSHOOT = 1e-3  # of a scale's width; fastText adds 1e-5 to each probability

NOT_GIVEN = -1


class Scale(Record):
    low: float = 0
    high: float = 1
    margin: bool = False  # scores have no bounds, and are taken for log-odds

    @classmethod
    def parse(cls, given: Any) -> "Scale | None":
        if given is None:
            return None
        spelling = (
            "{},{}".format(*given) if isinstance(given, tuple | list) and len(given) == 2 else str(given)
        ).strip()
        if spelling.lower() in ("margin", "margins", "logit", "logits"):
            return MARGIN
        found = regex.fullmatch(rf"{_NUMBER}\s*(?:[,–-]|to)\s*{_NUMBER}", spelling)
        if not found or float(found[1]) >= float(found[2]):
            raise FairexplainError(f"A scale is `margin`, or its lowest and highest score as in 0,100: not {given!r}.")
        return cls(low=float(found[1]), high=float(found[2]))

    @classmethod
    def implied(cls, lowest: float, highest: float, threshold: float | None) -> "Scale":
        """Scores that are no probabilities need a threshold on their own scale. Rates rest on that alone."""
        if threshold is None or PROBABILITY.holds(lowest, highest):
            return PROBABILITY
        scale = PERCENT if threshold > 1 else PROBABILITY
        return scale if threshold > 0 and scale.nearly_holds(lowest, highest) else MARGIN

    def holds(self, *scores: float) -> bool:
        return all(math.isfinite(each) if self.margin else self.low <= each <= self.high for each in scores)

    def nearly_holds(self, lowest: float, highest: float) -> bool:
        """Scores that overshoot by no more than rounding are on the scale, and are clipped."""
        if self.margin:
            return self.holds(lowest, highest)
        slack = _OVERSHOOT * (self.high - self.low)
        return self.low - slack <= lowest and highest <= self.high + slack

    def share(self, scores: Any) -> Any:
        """From 0 to 1."""
        if self.margin:
            return expit(scores)
        return np.clip((np.asarray(scores) - self.low) / (self.high - self.low), 0, 1)


PROBABILITY, PERCENT, MARGIN = Scale(), Scale(high=100), Scale(margin=True)


class OutputPlaces(Record):
    """Where a target stands in a model's own answers."""

    signs: dict[str, Literal[1, -1]]  # its outputs; −1 for one that scores its opposite
    others: tuple[str, ...] = ()
    independent: bool = False
    scale: Scale = PROBABILITY
    thresholds: dict[str, float] = Field(default_factory=dict)  # by output, on its scale
    label_map: dict[str, str] = Field(default_factory=dict)


class Sides(NamedTuple):
    """How much of an answer is for one label, and how much against it."""

    yes: np.ndarray
    no: np.ndarray
    log_odds: np.ndarray  # what pushes are measured in

    @classmethod
    def of(cls, yes: np.ndarray, no: np.ndarray) -> "Sides":
        return cls(yes, no, np.log(yes.clip(_SUREST)) - np.log(no.clip(_SUREST)))


@dataclass(frozen=True, kw_only=True)
class OutputKind:
    name: str
    read: Callable[[np.ndarray, int], Sides]  # takes [texts, labels], and one label's position
    independent: bool = False  # whether a text may get any number of the labels
    graded: bool = True  # whether answers differ in degree, so that there are thresholds and AUCs
    unit: float = 1  # if it is not graded: what stands for one of log-odds, near the boundary


def _read_classes(values: np.ndarray, at: int) -> Sides:
    """The others' sum keeps digits that 1 − p has lost."""
    return Sides.of(values[:, at], np.delete(values, at, axis=1).sum(axis=1))


EXCLUSIVE = OutputKind(name="exclusive", read=_read_classes)

INDEPENDENT = OutputKind(
    name="independent", read=lambda values, at: Sides.of(values[:, at], 1 - values[:, at]), independent=True
)


def _read_labels(values: np.ndarray, at: int) -> Sides:
    """An answer has no odds, so it stands for itself, and a mean push is a share of answers changed."""
    return Sides(values[:, at], 1 - values[:, at], values[:, at])


HARD = OutputKind(name="hard", read=_read_labels, graded=False, unit=0.25)
HARD_INDEPENDENT = replace(HARD, name="hard-independent", independent=True)

OUTPUT_KINDS = {
    each.name: each
    for each in (
        EXCLUSIVE,
        INDEPENDENT,
        HARD,
        HARD_INDEPENDENT,
    )
}


class Outputs(Record):
    labels: tuple[str, ...]
    kind: str = "exclusive"
    scale: Scale = PROBABILITY  # that it answered on. Its numbers are kept as shares, from 0 to 1.
    thresholds: dict[str, float] = Field(default_factory=dict)  # its own, as shares

    @property
    def rules(self) -> OutputKind:
        if self.kind not in OUTPUT_KINDS:
            raise FairexplainError(f"{self.kind!r} is not a kind of output. Use {', '.join(OUTPUT_KINDS)}.")
        return OUTPUT_KINDS[self.kind]

    @property
    def has_probabilities(self) -> bool:
        return self.rules.graded and not self.scale.margin

    def position(self, name: str, label: str) -> int:
        """Of the output that answers a target: the head of that name, else its label."""
        return self.labels.index(name if name in self.labels else label)

    def bar(self, threshold: float | None) -> float | None:
        """A user's threshold as a share. Bare labels have none."""
        if threshold is None or not self.rules.graded:
            return None
        if not self.scale.holds(threshold):
            low, high = self.scale.low, self.scale.high
            what = "a probability" if self.scale == PROBABILITY else "on the scores' scale"
            raise FairexplainError(f"A decision threshold is {what}, from {low:g} to {high:g}, and not {threshold:g}.")
        return float(self.scale.share(threshold))

    def decide(self, values: np.ndarray, at: int, threshold: float | None = None) -> np.ndarray:
        """[..., labels] to each answer's position, when one label is asked about. A head that says no has none."""
        bar = self.bar(threshold)
        if self.rules.independent:
            bar = self.thresholds.get(self.labels[at], 0.5) if bar is None else bar
            return np.where(values[..., at] >= bar, at, NOT_GIVEN)
        for label, own in self.thresholds.items() if bar is None else ():
            at, bar = self.labels.index(label), own
        return decide(values, at, bar)


def decide(shares: np.ndarray, at: int, bar: float | None) -> np.ndarray:
    """Among classes. One whose share is at the bar is the answer; with no bar, the likeliest is."""
    rest = np.where(np.arange(shares.shape[-1]) == at, -1, shares)
    reaches = shares[..., at] >= (rest.max(axis=-1, initial=0) if bar is None else bar)
    return np.asarray(np.where(reaches, at, rest.argmax(axis=-1)))
