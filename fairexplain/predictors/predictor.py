"""The one thing that every model is: labels, and their probabilities for texts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairexplain.data.words import Word, split_words
from fairexplain.metrics.readings import as_far_as_read
from fairexplain.progress import SILENT, Progress

Ability = Literal["attention", "gradients", "training"]


@dataclass(frozen=True)
class Extent:
    """The part of a text that a model reads."""

    spans: np.ndarray  # [text tokens, 2] character offsets
    truncated: bool

    def membership(self, words: Sequence[Word]) -> np.ndarray:
        """[words, text tokens]: True where a token and a word share a character."""
        bounds = np.array([(word.start, word.end) for word in words]).reshape(-1, 2)
        return (self.spans[:, 0] < bounds[:, 1:]) & (self.spans[:, 1] > bounds[:, :1])

    def visible(self, text: str) -> str:
        return as_far_as_read(text, self.spans, self.truncated)


class Predictor(ABC):
    """Whatever needs more than probabilities asks `can` first."""

    name: str

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]: ...

    @abstractmethod
    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, labels]."""

    @abstractmethod
    def aligned(self, labels: Sequence[str], label_map: Mapping[str, str] | None = None) -> "Predictor":
        """This model, answering in `labels`. Its outputs match by name or as `label_map` says; never by position."""

    def can(self, ability: Ability) -> bool:
        return False

    @property
    def is_network(self) -> bool:
        """Whether it runs here, so that a text costs nothing but time."""
        return self.can("training") or self.can("attention") or self.can("gradients")

    @property
    def causal(self) -> bool:
        """Whether each token sees only the ones before it."""
        return False

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        """`probabilities` of so many texts that the wait needs reporting."""
        return self.probabilities(texts)

    def encode(self, texts: Sequence[str]) -> Sequence[Extent]:
        """Unless a model says otherwise, it is taken to read every word."""
        spans = ([(word.start, word.end) for word in split_words(text)] for text in texts)
        return [Extent(np.array(each, dtype=int).reshape(-1, 2), truncated=False) for each in spans]

    def visible(self, texts: Sequence[str]) -> list[str]:
        """Each text as far as the model reads it."""
        return list(texts)

    def panel_with(self, others: Sequence["Predictor"], text: str) -> "Predictor | None":
        """This model and the others as one that answers a batch of copies of `text`, a row each, if they allow it."""
        return None
