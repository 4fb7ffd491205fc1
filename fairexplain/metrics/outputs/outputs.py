"""A model's labels and their kind, and how its numbers become an answer."""

import numpy as np
from pydantic import Field

from fairexplain.errors import FairexplainError
from fairexplain.metrics.outputs.kind import OutputKind
from fairexplain.metrics.outputs.registry import OUTPUT_KINDS
from fairexplain.metrics.outputs.scales import PROBABILITY, Scale
from fairexplain.records import Record

NOT_GIVEN = -1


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
