"""One training step: the batch that it sees, and what a mitigation sees of it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import torch

from fairexplain.cues.suite import Suite
from fairexplain.data.languages.language import Language
from fairexplain.data.words import Word, remove_words, split_words
from fairexplain.models.explainers import default_explainer, read
from fairexplain.models.networks.classifier import Classifier
from fairexplain.models.networks.tokens import Padded, Tokens
from fairexplain.models.readings import Reading

_BATCHES_SORTED_TOGETHER = 24


def drop_words(rows: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """If every text has a clue, a helper can learn one group's words and answer the other group by default.

    Texts that have lost their clue make it learn both groups' words.
    """
    random = np.random.default_rng(seed)
    texts = [
        remove_words(text, [word for word in split_words(text) if random.random() < share]) for text in rows["text"]
    ]
    return rows.assign(text=texts)


def steps_in(epochs: float, rows: int, batch_size: int) -> int:
    return max(round(epochs * math.ceil(rows / batch_size)), 1)


def schedule(lengths: np.ndarray, batch_size: int, steps: int, seed: int) -> list[np.ndarray]:
    """Row positions for each step: shuffled, but of like length within a batch so that little is padding."""
    random = np.random.default_rng(seed)
    batches: list[np.ndarray] = []
    while len(batches) < steps:
        order = random.permutation(len(lengths))
        epoch = []
        for start in range(0, len(order), batch_size * _BATCHES_SORTED_TOGETHER):
            pool = order[start : start + batch_size * _BATCHES_SORTED_TOGETHER]
            pool = pool[np.argsort(lengths[pool], kind="stable")]
            epoch += np.array_split(pool, math.ceil(len(pool) / batch_size))
        batches += [epoch[position] for position in random.permutation(len(epoch))]
    return batches[:steps]


@dataclass(frozen=True)
class Step:
    seed: int  # for whatever a penalty draws at random
    texts: list[str]
    tokens: list[Tokens]
    padded: Padded
    labels: torch.Tensor  # [batch]
    groups: torch.Tensor  # [batch]; −1 for a row with no group
    logits: torch.Tensor  # [batch, labels], of the target
    raw: torch.Tensor  # [batch, outputs], of every head
    pooled: torch.Tensor  # [batch, hidden]: the last hidden state that the head reads
    layers: list[torch.Tensor]  # of [batch, heads, queries, keys]; empty unless a mitigation needs attention
    predict: Callable[[list[str]], torch.Tensor]  # logits for other texts, with gradients

    @cached_property
    def words(self) -> list[list[Word]]:
        return [split_words(text) for text in self.texts]

    @cached_property
    def attention(self) -> torch.Tensor:
        """[batch, heads, queries, keys], averaged over layers."""
        return torch.stack(self.layers).float().mean(0)

    @cached_property
    def token_scores(self) -> torch.Tensor:
        """[batch, tokens]: the default scores, up to a constant factor, and 0 on special and padding tokens."""
        is_text = self.padded.is_text
        return (self.attention.sum(1) * is_text[:, :, None]).sum(1) * is_text

    def spread(self, by_text: Sequence[np.ndarray]) -> torch.Tensor:
        """Each text's [text tokens] as [batch, tokens]. One copy to the device, since each makes a GPU wait."""
        values = np.zeros(self.padded.ids.shape, dtype=np.float32)
        for row, (own, tokens) in enumerate(zip(by_text, self.tokens, strict=True)):
            values[row, np.flatnonzero(tokens.is_text)] = own
        return torch.from_numpy(values).to(self.logits.device)


@dataclass
class Guide:
    """What a study lends to a mitigation. Each part is fetched only if one asks for it."""

    open_helper: Callable[[], Classifier]
    open_suite: Callable[[], Suite]
    language: Language = field(default_factory=Language)
    _readings: dict[str, Reading] = field(default_factory=dict)

    @cached_property
    def helper(self) -> Classifier:
        return self.open_helper()

    @cached_property
    def suite(self) -> Suite:
        return self.open_suite()

    def readings(self, texts: Sequence[str]) -> list[Reading]:
        """The helper is frozen, so each is made once."""
        if new := [text for text in texts if text not in self._readings]:
            self._readings.update(zip(new, read(self.helper, new, default_explainer(self.helper)), strict=True))
        return [self._readings[text] for text in texts]
