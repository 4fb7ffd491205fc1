"""What a mitigation sees of one training step, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from fairexplain.data.words import Word, split_words
from fairexplain.explain.explainers import default_explainer, read
from fairexplain.metrics.readings import Reading
from fairexplain.models.classifier import Classifier
from fairexplain.models.tokens import Padded, Tokens


@dataclass(frozen=True)
class Step:
    texts: list[str]
    tokens: list[Tokens]
    padded: Padded
    labels: torch.Tensor  # [batch]
    groups: torch.Tensor  # [batch]
    logits: torch.Tensor  # [batch, labels]
    pooled: torch.Tensor  # [batch, hidden]: the last hidden state that the head reads
    layers: list[torch.Tensor]  # of [batch, heads, queries, keys]; empty unless a penalty reads attention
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


class Penalty:
    """A term that a mitigation adds to the cross-entropy, times `weight`."""

    name: str
    weight: float
    reads_attention = False

    def __call__(self, step: Step) -> torch.Tensor:
        raise NotImplementedError

    def on_validation(self, step: Step) -> torch.Tensor:
        return self(step)

    def state(self) -> dict[str, torch.Tensor]:
        """What must be checkpointed for a resumed run to go on as the first would have."""
        return {}

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        """Take back what `state` gave."""


@dataclass
class Guide:
    """The frozen helper. Its reading of a text can't change, so each is made once."""

    helper: Classifier
    _readings: dict[str, Reading] = field(default_factory=dict)

    def readings(self, texts: Sequence[str]) -> list[Reading]:
        if new := [text for text in texts if text not in self._readings]:
            self._readings.update(zip(new, read(self.helper, new, default_explainer(self.helper)), strict=True))
        return [self._readings[text] for text in texts]
