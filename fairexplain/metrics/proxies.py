"""A cue, with what it does to one model."""

from dataclasses import dataclass, field

from fairexplain.cues.suite import Cue
from fairexplain.metrics.intervals import Estimate
from fairexplain.metrics.pushes import Push


@dataclass(frozen=True)
class Deletion:
    """What deleting a cue from real texts does."""

    effect: Estimate = field(default_factory=Estimate)  # the fall in the probability of the cue's label
    placebo: Estimate = field(default_factory=Estimate)  # the same, for an ordinary word of those texts
    wrong_with_it: int = 0  # texts that are wrong with the cue and right without
    example_rows: tuple[int, ...] = ()


@dataclass(frozen=True)
class ProxyWord:
    cue: Cue
    label: str | None = None  # that it moves the model toward
    push: Push | None = None  # None if it was not tested
    deletion: Deletion = Deletion()

    @property
    def word(self) -> str:
        return self.cue.term

    @property
    def reveal(self) -> Estimate:
        return Estimate.from_bounds(self.cue.reveal, self.cue.texts)

    @property
    def stands_out(self) -> bool:
        return bool(self.push and self.push.stands_out)

    @property
    def evidence(self) -> bool:
        """Evidence for one label is no excuse for a clear push toward another."""
        against = self.stands_out and self.cue.ruled_evidence is None and self.label not in self.cue.evidence_for
        return self.cue.evidence and not against

    @property
    def relied_on(self) -> bool:
        return self.stands_out and not self.evidence

    @property
    def kind(self) -> str:
        return "evidence" if self.evidence else "direct" if self.cue.direct else "indirect"

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """For sorting, strongest first."""
        size = self.push.size if self.push else self.deletion.effect
        return not self.relied_on, not self.push, self.evidence, -size.value if size.known else 1

    def push_toward(self, label: str) -> Estimate:
        return self.push.toward(label) if self.push else Estimate()
