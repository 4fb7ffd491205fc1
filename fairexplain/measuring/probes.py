"""The edits that test behaviour. The helper chooses them, so every model meets the same ones."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from fairexplain.data.edits import match_case, remove_words, replace_words
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.words import Word
from fairexplain.metrics.proxies import frequent, revealing_words
from fairexplain.metrics.readings import Reading

_REMOVED_ALONE = 3
_REMOVED_TOGETHER = 2

Predict = Callable[[list[str]], np.ndarray]


@dataclass(frozen=True)
class Probes:
    originals: pd.Series  # by row: the text as far as the helper read it
    removals: pd.DataFrame  # row, word, text, reveal:<group>
    edits: dict[str, pd.Series]  # top, other, swap and identity; each by row

    def outcomes(
        self, predict: Predict, original: pd.DataFrame, labels: Sequence[str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What each edit did to one model, given its probabilities for the originals: by row, and by removal."""
        parts = {"removals": self.removals.set_index("row")["text"], **self.edits}
        predicted = predict([text for texts in parts.values() for text in texts])
        after = dict(zip(parts, np.split(predicted, np.cumsum([len(p) for p in parts.values()])[:-1]), strict=True))
        before = {kind: original.loc[texts.index].to_numpy() for kind, texts in parts.items()}
        columns = {
            f"{kind}_flip": pd.Series(before[kind].argmax(1) != after[kind].argmax(1), texts.index)
            for kind, texts in self.edits.items()
        }
        shift = np.abs(after["identity"] - before["identity"]).max(axis=1)
        columns["identity_shift"] = pd.Series(shift, self.edits["identity"].index)
        effects = _shifts("effect", labels, before["removals"] - after["removals"])
        removals = self.removals.drop(columns="text").join(effects)
        return pd.DataFrame({name: column.astype("float16") for name, column in columns.items()}), removals


def plan_probes(
    readings: dict[int, Reading],
    predict: Predict,
    groups: Sequence[str],
    identity: IdentityTerms,
    measured: pd.DataFrame | None = None,
) -> Probes:
    """`readings`, `predict` and `groups` are the helper's. Another model's `measured` removals spare it the work."""
    # Pronouns are stop words, and identity terms too.
    candidates = {row: _distinct(reading.ranked_content_words(identity.terms)) for row, reading in readings.items()}
    originals = {row: reading.read_text for row, reading in readings.items()}

    def without(row: int, keys: Sequence[str]) -> str:
        return remove_words(originals[row], [word for key in keys for word in candidates[row][key]])

    def each_without(removals: pd.DataFrame) -> list[str]:
        return [without(row, [key]) for row, key in zip(removals["row"], removals["word"], strict=True)]

    singles = [(row, key) for row, words in candidates.items() for key in list(words)[:_REMOVED_ALONE]]
    removals = frequent(pd.DataFrame(singles, columns=["row", "word"])).reset_index(drop=True)
    if measured is not None:
        removals = removals.merge(measured.filter(regex="^(row$|word$|reveal:)"))
    else:
        before = np.array([readings[row].probabilities for row in removals["row"]]).reshape(-1, len(groups))
        after = predict(each_without(removals))
        removals = removals.join(_shifts("reveal", groups, _log_odds(before) - _log_odds(after)))
    revealing = {word: (group, reveal.rows) for word, (group, reveal) in revealing_words(removals).items()}
    # No other word is ever reported, so no other is run on the models, or stored.
    removals = removals[removals["word"].isin(revealing)].reset_index(drop=True)
    removals["text"] = each_without(removals)

    edits: dict[str, dict[int, str]] = {"top": {}, "other": {}, "swap": {}, "identity": {}}
    for row, words in candidates.items():
        draw, keys = random.Random(originals[row]), list(words)
        if count := min(_REMOVED_TOGETHER, len(keys) // 2):
            edits["top"][row] = without(row, keys[:count])
            edits["other"][row] = without(row, draw.sample(keys[count:], count))
        if replacements := _other_groups_words(words, revealing, draw):
            edits["swap"][row] = replace_words(originals[row], replacements)
        if (swapped := identity.swap(originals[row])) != originals[row]:
            edits["identity"][row] = swapped
    return Probes(pd.Series(originals), removals, {kind: pd.Series(texts, dtype=str) for kind, texts in edits.items()})


def _distinct(ranked: list[Word]) -> dict[str, list[Word]]:
    """Each word's occurrences. They go together, or a repeat would hide what the first one does."""
    occurrences: dict[str, list[Word]] = {}
    for word in ranked:
        occurrences.setdefault(word.key, []).append(word)
    return occurrences


def _other_groups_words(
    words: dict[str, list[Word]], revealing: dict[str, tuple[str, int]], draw: random.Random
) -> dict[Word, str]:
    """For the text's strongest revealing word, one that reveals another group, drawn by how common it is."""
    key = next((key for key in list(words)[:_REMOVED_ALONE] if key in revealing), None)
    others = {word: count for word, (group, count) in revealing.items() if key and group != revealing[key][0]}
    if not key or not others:
        return {}
    (new,) = draw.choices(list(others), list(others.values()))
    return {word: match_case(new, word.text) for word in words[key]}


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    """With no clue a sure helper falls back on one group, whose words then barely move its probability."""
    return np.asarray(logit(probabilities.astype(float).clip(1e-6, 1 - 1e-6)))


def _shifts(kind: str, names: Sequence[str], values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values.astype("float16"), columns=[f"{kind}:{name}" for name in names])
