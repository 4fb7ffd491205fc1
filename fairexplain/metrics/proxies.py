"""A cue, with what it does to one model."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.cues.suite import Cue
from fairexplain.data.identity import is_identity_term
from fairexplain.metrics import intervals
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
        against = self.stands_out and self.cue.ruled_evidence is None and self.label != self.cue.evidence_for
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

    def to_dict(self, positive: str) -> dict[str, Any]:
        return {
            "word": self.word,
            "count": self.cue.texts,
            "kind": "direct" if self.cue.direct else "indirect",
            "group": self.cue.group,
            "reveal": self.reveal.to_dict(),
            "label": self.label,
            "effect": self.deletion.effect.to_dict(),
            "placebo_effect": self.deletion.placebo.to_dict(),
            "wrong_with_it": self.deletion.wrong_with_it,
            "tested": self.push is not None,
            "push": self.push_toward(positive).to_dict(),
            "evidence": self.evidence,
            "relied_on": self.relied_on,
        }


def format1_words(removals: pd.DataFrame, identity_terms: Collection[str]) -> list[ProxyWord]:
    """The words that format 1 listed, with its figures. No placebo was run beside them, so none is accused."""
    words = []
    for word, own in removals.groupby("word") if len(removals) else ():
        (group, reveals), (label, effects) = (_main_column(own, prefix) for prefix in ("reveal:", "effect:"))
        if len(own) >= 5 and (reveal := intervals.mean(reveals)).low > np.log(1.5):
            direct = is_identity_term(word, identity_terms)
            cue = Cue(term=word, group=group, texts=len(own), reveal=reveal.bounds, direct=direct, tested=False)
            examples = tuple(own["row"].to_numpy()[np.argsort(-effects, kind="stable")[:3]].tolist())
            words.append(
                ProxyWord(cue, label, None, Deletion(intervals.mean(effects).clipped(-1, 1), example_rows=examples))
            )
    return words


def _main_column(removals: pd.DataFrame, prefix: str) -> tuple[str, np.ndarray]:
    shifts = removals[[column for column in removals if column.startswith(prefix)]].astype(float)
    main = shifts.mean().idxmax()
    return main.removeprefix(prefix), shifts[main].to_numpy()
