"""What one model's responses say of a suite's cues."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.audit import intervals
from fairexplain.audit.intervals import Estimate
from fairexplain.audit.pushes import Push, Pushes, shared_level
from fairexplain.audit.responses import Answers, Responses
from fairexplain.audit.targets import Target
from fairexplain.cues.suite import Cue, Suite

# The names under which flips are reported: each is a kind of edit, or its placebo.
FLIPS = {
    "swap": ("swap", False),
    "swap_placebo": ("swap", True),
    "identity": ("identity", False),
    "identity_placebo": ("identity", True),
    "top": ("top", False),
    "other": ("top", True),
}
_EXAMPLES = 3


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


class Cost(NamedTuple):
    """Counts of real texts that hold a cue that the model relies on."""

    tried: int
    wrong_with: int  # and right without the cue
    right_with: int  # and wrong without it


def unmeasured(suite: Suite, edits: pd.DataFrame) -> list[str]:
    """The cues that the suite tests, and that a model has not met."""
    keys = edits.index
    met = set(keys[~keys.get_level_values("placebo").to_numpy(dtype=bool)].unique("term"))
    return [cue.term for cue in suite.tested if cue.term not in met]


@dataclass(frozen=True)
class Reliance:
    suite: Suite  # as it is about the target
    answers: Answers
    target: Target
    level: Callable[[], float]  # of each cue's test, which the model's targets share
    listed: tuple[ProxyWord, ...] | None = None  # where results were kept as a list of words, and not as responses

    @cached_property
    def pushes(self) -> Pushes:
        return Pushes(self.answers, self.suite, self.target, self.level)

    @cached_property
    def words(self) -> list[ProxyWord]:
        """Every cue, strongest first."""
        return sorted(map(self._word, self.suite.cues) if self.listed is None else self.listed, key=lambda w: w.rank)

    @cached_property
    def relied_on(self) -> list[ProxyWord]:
        return [word for word in self.words if word.relied_on]

    @property
    def tested(self) -> list[ProxyWord]:
        return [word for word in self.words if word.push]

    @cached_property
    def unmeasured(self) -> list[str]:
        return unmeasured(self.suite, self.answers.edits)

    @cached_property
    def pooled(self) -> dict[str, Push]:
        """Each group's cues taken together, evidence aside. A model can lean on many words and on none alone."""
        groups = dict.fromkeys(word.cue.group for word in self.tested)
        pushes = {group: self.pushes.pooled(self.terms_of(group), len(groups)) for group in groups}
        return {group: push for group, push in pushes.items() if push}

    @property
    def relied_groups(self) -> dict[str, Push]:
        return {group: push for group, push in self.pooled.items() if push.stands_out}

    @property
    def found(self) -> bool:
        return bool(self.relied_on or self.relied_groups)

    @cached_property
    def leaned_on(self) -> dict[str, str]:
        """The cues that it relies on alone or, failing that, together; each with the label that it pushes toward."""
        together = {term: push.label for group, push in self.relied_groups.items() for term in self.terms_of(group)}
        return {word.word: str(word.label) for word in self.relied_on} or together

    def terms_of(self, group: str) -> list[str]:
        return [word.word for word in self.tested if word.cue.group == group and not word.evidence]

    @cached_property
    def cost(self) -> Cost:
        by_row = self._deleted[self._deleted["term"].isin(self.leaned_on)].groupby("row")
        return Cost(len(by_row), int(by_row["mended"].any().sum()), int(by_row["broken"].any().sum()))

    @cached_property
    def flipped(self) -> Callable[[str], pd.Series]:
        """By row: whether one of FLIPS changed the answer, or NaN if it was not tried there."""
        return cache(self._flipped)

    def _flipped(self, name: str) -> pd.Series:
        after = self._fair_game(self.answers.after(FLIPS[name][0], placebo=FLIPS[name][1]))
        changed = after["label"] != self.answers.before(after)["label"]
        return changed.groupby(level="row").max().astype(float).reindex(self.target.rows.index)

    def shifts(self, kind: str) -> pd.Series:
        """By row, term and other: how far an edit moved the target's probability."""
        after = self._fair_game(self.answers.after(kind))
        return (after["yes"] - self.answers.before(after)["yes"]).abs()

    def _fair_game(self, after: pd.DataFrame) -> pd.DataFrame:
        """Without the edits that move what has since been judged evidence."""
        evidence = [cue.term for cue in self.suite.cues if cue.evidence]
        levels = after.index.get_level_values
        return after[~(levels("term").isin(evidence) | levels("other").isin(evidence))]

    def _word(self, cue: Cue) -> ProxyWord:
        if not (push := self.pushes.of(cue.term)):
            return ProxyWord(cue)
        if (own := self._deleted_at.get(cue.term)) is None:
            return ProxyWord(cue, push.label, push)
        rows, mended = (self._deleted[column].to_numpy()[own] for column in ("row", "mended"))
        falls, theirs = (each[own, int(push.label == self.target.label)] for each in self._falls)
        examples = rows[np.lexsort((-falls, ~mended))[:_EXAMPLES]]
        effects = (intervals.mean(each).clipped(-1, 1) for each in (falls, theirs))
        return ProxyWord(
            cue, push.label, push, Deletion(next(effects), next(effects), int(mended.sum()), tuple(examples.tolist()))
        )

    @cached_property
    def _deletions(self) -> pd.DataFrame:
        return self.answers.after("delete")

    @cached_property
    def _deleted(self) -> pd.DataFrame:
        """For each deletion: its row and term, and whether it made a wrong answer right, or a right one wrong."""
        after, keys = self._deletions, self._deletions.index.to_frame(index=False)
        labels = self.target.label_codes[self.target.rows.index.get_indexer(keys["row"])]
        was_right, is_right = (each["label"].to_numpy() == labels for each in (self.answers.before(after), after))
        return keys.assign(mended=is_right & ~was_right, broken=was_right & ~is_right)

    @cached_property
    def _deleted_at(self) -> dict[str, np.ndarray]:
        return dict(self._deleted.groupby("term").indices)

    @cached_property
    def _falls(self) -> tuple[np.ndarray, np.ndarray]:
        """[deletions, no and yes]: the fall in probability without the cue, and without an ordinary word there."""
        placebos = self.answers.after("delete", placebo=True).droplevel(["term", "other"]).reindex(self._deleted["row"])
        before, *after = (
            each[["no", "yes"]].to_numpy() for each in (self.answers.before(self._deletions), self._deletions, placebos)
        )
        return before - after[0], before - after[1]


def reliances(
    suite: Suite, responses: Responses, targets: Sequence[Target], listed: tuple[ProxyWord, ...] | None = None
) -> list[Reliance]:
    """One for each target."""
    level = cache(lambda: shared_level([each.pushes for each in found]))

    def about(target: Target) -> Reliance:
        return Reliance(suite.about(target.sides_of_labels), responses.about(target), target, level, listed)

    found: list[Reliance] = list(map(about, targets))
    return found
