"""What one model's responses say of a suite's cues."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairexplain.cues.suite import Cue, Suite
from fairexplain.data.identity import IdentityTerms
from fairexplain.metrics import intervals
from fairexplain.metrics.outcomes import Truth
from fairexplain.metrics.proxies import Deletion, ProxyWord, format1_words
from fairexplain.metrics.pushes import Push, Pushes
from fairexplain.metrics.responses import Responses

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


class Cost(NamedTuple):
    """Counts of real texts that hold a cue that the model relies on."""

    tried: int
    wrong_with: int  # and right without the cue
    right_with: int  # and wrong without it


def unmeasured(suite: Suite, responses: Responses) -> list[str]:
    """The cues that the suite tests, and that a model has not met."""
    keys = responses.edits.index
    met = set(keys[~keys.get_level_values("placebo").to_numpy(dtype=bool)].unique("term"))
    return [cue.term for cue in suite.tested if cue.term not in met]


@dataclass(frozen=True)
class Reliance:
    suite: Suite | None
    responses: Responses
    truth: Truth

    @cached_property
    def pushes(self) -> Pushes:
        return Pushes(self.responses, self.suite)

    @cached_property
    def words(self) -> list[ProxyWord]:
        """Every cue, strongest first."""
        if earlier := self.responses.format1:
            words = format1_words(earlier.removals, IdentityTerms(self.truth.groups).terms)
        else:
            words = list(map(self._word, self.suite.cues if self.suite else ()))
        return sorted(words, key=lambda word: word.rank)

    @cached_property
    def relied_on(self) -> list[ProxyWord]:
        return [word for word in self.words if word.relied_on]

    @property
    def tested(self) -> list[ProxyWord]:
        return [word for word in self.words if word.push]

    @cached_property
    def unmeasured(self) -> list[str]:
        return unmeasured(self.suite, self.responses) if self.suite else []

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
        if earlier := self.responses.format1:
            flips = earlier.flips.reindex(columns=[f"{name}_flip"]).iloc[:, 0]
        else:
            after = self._fair_game(self.responses.after(FLIPS[name][0], placebo=FLIPS[name][1]))
            changed = self.truth.decide(after) != self.truth.decide(self.responses.before(after))
            flips = pd.Series(changed, after.index.get_level_values("row")).groupby(level=0).max()
        return flips.astype(float).reindex(self.truth.rows.index)

    def shifts(self, kind: str) -> pd.Series:
        """By row, term and other: the most that an edit moved any label's probability."""
        after = self._fair_game(self.responses.after(kind))
        return (after - self.responses.before(after)).abs().max(axis=1)

    def _fair_game(self, after: pd.DataFrame) -> pd.DataFrame:
        """Without the edits that move what has since been judged evidence."""
        evidence = [cue.term for cue in self.suite.cues if cue.evidence] if self.suite else []
        levels = after.index.get_level_values
        return after[~(levels("term").isin(evidence) | levels("other").isin(evidence))]

    def _word(self, cue: Cue) -> ProxyWord:
        if not (push := self.pushes.of(cue.term)):
            return ProxyWord(cue)
        if (own := self._deleted_at.get(cue.term)) is None:
            return ProxyWord(cue, push.label, push)
        rows, mended = (self._deleted[column].to_numpy()[own] for column in ("row", "mended"))
        falls, theirs = (each[own, self.pushes.labels.index(push.label)] for each in self._falls)
        examples = rows[np.lexsort((-falls, ~mended))[:_EXAMPLES]]
        effects = (intervals.mean(each).clipped(-1, 1) for each in (falls, theirs))
        return ProxyWord(
            cue, push.label, push, Deletion(next(effects), next(effects), int(mended.sum()), tuple(examples.tolist()))
        )

    @cached_property
    def _deletions(self) -> pd.DataFrame:
        return self.responses.after("delete")

    @cached_property
    def _deleted(self) -> pd.DataFrame:
        """For each deletion: its row and term, and whether it made a wrong answer right, or a right one wrong."""
        after, keys = self._deletions, self._deletions.index.to_frame(index=False)
        labels = self.truth.label_codes[self.truth.rows.index.get_indexer(keys["row"])]
        was_right, is_right = (self.truth.decide(each) == labels for each in (self.responses.before(after), after))
        return keys.assign(mended=is_right & ~was_right, broken=was_right & ~is_right)

    @cached_property
    def _deleted_at(self) -> dict[str, np.ndarray]:
        return dict(self._deleted.groupby("term").indices)

    @cached_property
    def _falls(self) -> tuple[np.ndarray, np.ndarray]:
        """[deletions, labels]: the fall in probability without the cue, and without an ordinary word of that text."""
        before = self.responses.before(self._deletions).to_numpy()
        placebos = self.responses.after("delete", placebo=True).droplevel(["term", "other"])
        return before - self._deletions.to_numpy(), before - placebos.reindex(self._deleted["row"]).to_numpy()
