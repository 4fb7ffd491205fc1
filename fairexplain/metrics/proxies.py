"""Words that both reveal the group to the helper and move the model's prediction."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.data.identity import is_identity_term
from fairexplain.metrics import intervals
from fairexplain.metrics.intervals import Estimate

FEWEST_TEXTS = 5
# Less than these is no reason to name a word.
SMALLEST_REVEAL = math.log(1.5)  # in log-odds
SMALLEST_SHIFT = 0.05  # in probability
_EXAMPLES = 3


@dataclass(frozen=True)
class ProxyWord:
    word: str
    group: str  # that it points to
    reveal: Estimate  # the fall in the helper's log-odds of `group` when the word is removed
    label: str  # that it pushes toward
    effect: Estimate  # the fall in the model's probability of `label` when the word is removed
    direct: bool  # an identity term
    exempt: bool  # fair evidence for the label, by the user's judgement
    relied_on: bool
    example_rows: tuple[int, ...]

    @property
    def strength(self) -> float:
        """Means, so a frequent word gains nothing; their lower bounds, so a rare word can't win by luck."""
        return -math.expm1(-self.reveal.low) * max(self.effect.low, 0)

    def effect_on(self, label: str) -> Estimate:
        """Signed: positive toward `label`, and negative toward any other."""
        effect = self.effect
        return effect if label == self.label else Estimate(-effect.value, -effect.high, -effect.low, effect.rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "word": self.word,
            "count": self.effect.rows,
            "kind": "direct" if self.direct else "indirect",
            "group": self.group,
            "reveal": self.reveal.to_dict(),
            "label": self.label,
            "effect": self.effect.to_dict(),
            "relied_on": self.relied_on,
        }


def frequent(removals: pd.DataFrame) -> pd.DataFrame:
    return removals[removals.groupby("word")["row"].transform("size") >= FEWEST_TEXTS]


def revealing_words(removals: pd.DataFrame) -> dict[str, tuple[str, Estimate]]:
    """Each word that clearly points the helper to a group, with that group and by how much."""
    if removals.empty:
        return {}
    found, tried = {}, frequent(removals)
    reveals = _Shifts(tried, "reveal:")
    for word, positions in tried.groupby("word").indices.items():
        group, shifts = reveals.main_direction(positions)
        if (reveal := intervals.mean(shifts)).low > SMALLEST_REVEAL:
            found[str(word)] = (group, reveal)
    return found


def proxy_words(
    removals: pd.DataFrame, identity_terms: Collection[str] = (), exempt: Collection[str] = ()
) -> list[ProxyWord]:
    """The revealing words, strongest first. Calling one relied on is corrected for how many were tested."""
    if not (revealing := revealing_words(removals)):
        return []
    words, effects, positions = [], _Shifts(removals, "effect:"), removals.groupby("word").indices
    rows = removals["row"].to_numpy()
    for word, (group, reveal) in revealing.items():
        label, shifts = effects.main_direction(positions[word])
        corrected = intervals.mean(shifts, intervals.ALPHA / len(revealing))
        words.append(
            ProxyWord(
                word,
                group,
                reveal,
                label,
                intervals.mean(shifts).clipped(-1, 1),
                direct=is_identity_term(word, identity_terms),
                exempt=word in exempt,
                relied_on=corrected.low > SMALLEST_SHIFT and word not in exempt,
                example_rows=tuple(rows[positions[word][np.argsort(-shifts, kind="stable")[:_EXAMPLES]]].tolist()),
            )
        )
    return sorted(words, key=lambda each: (-each.strength, -each.effect.value))


def joint_push(removals: pd.DataFrame, words: Sequence[ProxyWord]) -> tuple[str, str, Estimate] | None:
    """The group whose words, pooled, most clearly move the model: the group, the label, and by how much.

    A model can lean on many words of which none is frequent enough to be named.
    """
    groups, pushes = sorted({word.group for word in words}), []
    for group in groups:
        positions = np.flatnonzero(removals["word"].isin([word.word for word in words if word.group == group]))
        label, shifts = _Shifts(removals, "effect:").main_direction(positions)
        by_text = pd.Series(shifts).groupby(removals["row"].to_numpy()[positions]).mean().to_numpy()
        pushes.append((group, label, intervals.mean(by_text, intervals.ALPHA / len(groups))))
    return max((push for push in pushes if push[2].low > SMALLEST_SHIFT), key=lambda push: push[2].low, default=None)


class _Shifts:
    """The columns with one prefix, as an array: pandas is too slow to be asked about each word."""

    def __init__(self, removals: pd.DataFrame, prefix: str) -> None:
        columns = [column for column in removals if column.startswith(prefix)]
        self._names = [column.removeprefix(prefix) for column in columns]
        self._values = removals[columns].to_numpy(dtype=float)

    def main_direction(self, positions: np.ndarray) -> tuple[str, np.ndarray]:
        """The group or label that these removals move most, and how far each moves it."""
        column = self._values[positions].mean(axis=0).argmax()
        return self._names[column], self._values[positions, column]
