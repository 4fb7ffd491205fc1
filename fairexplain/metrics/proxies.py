"""Words that both reveal the group to the helper and move the model's prediction."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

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
    found = {}
    for word, texts in frequent(removals).groupby("word"):
        group, shifts = _main_direction(texts, "reveal:")
        if (reveal := intervals.mean(shifts.to_numpy())).low > SMALLEST_REVEAL:
            found[str(word)] = (group, reveal)
    return found


def proxy_words(
    removals: pd.DataFrame, identity_terms: Collection[str] = (), exempt: Collection[str] = ()
) -> list[ProxyWord]:
    """The revealing words, strongest first. Calling one relied on is corrected for how many were tested."""
    revealing = revealing_words(removals)
    words = []
    for word, (group, reveal) in revealing.items():
        texts = removals[removals["word"] == word]
        label, shifts = _main_direction(texts, "effect:")
        corrected = intervals.mean(shifts.to_numpy(), intervals.ALPHA / len(revealing))
        words.append(
            ProxyWord(
                word,
                group,
                reveal,
                label,
                intervals.mean(shifts.to_numpy()).clipped(-1, 1),
                direct=is_identity_term(word, identity_terms),
                relied_on=corrected.low > SMALLEST_SHIFT and word not in exempt,
                example_rows=tuple(texts.loc[shifts.nlargest(_EXAMPLES).index, "row"].tolist()),
            )
        )
    return sorted(words, key=lambda each: (-each.strength, -each.effect.value))


def joint_push(removals: pd.DataFrame, words: Sequence[ProxyWord]) -> tuple[str, str, Estimate] | None:
    """The group whose words, pooled, most clearly move the model: the group, the label, and by how much.

    A model can lean on many words of which none is frequent enough to be named.
    """
    groups, pushes = sorted({word.group for word in words}), []
    for group in groups:
        texts = removals[removals["word"].isin([word.word for word in words if word.group == group])]
        label, shifts = _main_direction(texts, "effect:")
        by_text = shifts.groupby(texts["row"]).mean().to_numpy()
        pushes.append((group, label, intervals.mean(by_text, intervals.ALPHA / len(groups))))
    return max((push for push in pushes if push[2].low > SMALLEST_SHIFT), key=lambda push: push[2].low, default=None)


def _main_direction(texts: pd.DataFrame, prefix: str) -> tuple[str, pd.Series]:
    shifts = texts[[column for column in texts if column.startswith(prefix)]].astype(float)
    column = shifts.mean().idxmax()
    return column.removeprefix(prefix), shifts[column]
