"""The one thing that every model is: labels, and their probabilities for texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairexplain.data.labelling import Labelling
from fairexplain.data.words import Word, split_words
from fairexplain.errors import naming
from fairexplain.metrics.outputs.outputs import Outputs
from fairexplain.metrics.readings import as_far_as_read
from fairexplain.notes import Note
from fairexplain.predictors.matching import Match, match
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
    kind = "exclusive"  # of its outputs
    guesses_group = False  # whether it treats texts by a group that it infers

    @property
    @abstractmethod
    def labels(self) -> tuple[str, ...]: ...

    @abstractmethod
    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, labels], each from 0 to 1, and NaN for a text that gets no answer."""

    @property
    def outputs(self) -> Outputs:
        return Outputs(labels=tuple(self.labels), kind=self.kind)

    def aligned(self, labelling: Labelling, label_map: Mapping[str, str] | None = None) -> "Predictor":
        """This model, answering in a table's labels."""
        with naming(self.name):
            found = match(self.labels, self.outputs.rules.independent, labelling, label_map or {})
        return _Relabelled(self.name, self, found)

    @property
    def calls_left(self) -> int | None:
        """How many more texts it may be asked about, if there is a cap."""
        return None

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

    def doubts(self, texts: Iterable[str]) -> list[Note]:
        """What can be seen to be amiss with these texts before any is asked about."""
        return []

    def panel_with(self, others: Sequence["Predictor"], text: str) -> "Predictor | None":
        """This model and the others as one that answers a batch of copies of `text`, a row each, if they allow it."""
        return None


@dataclass(frozen=True, eq=False)
class _Relabelled(Predictor):
    name: str
    model: Predictor
    found: Match

    @property
    def labels(self) -> tuple[str, ...]:
        return self.found.labels

    @property
    def outputs(self) -> Outputs:
        own = self.model.outputs
        is_one_head = own.rules.independent and not self.found.is_independent(True)
        return own.changed(
            labels=self.labels, kind=("exclusive" if own.rules.graded else "hard") if is_one_head else None
        )

    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        return self.in_bulk(texts)

    def in_bulk(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        values = np.reshape(self.model.in_bulk(texts, progress), (len(texts), len(self.model.labels)))
        return self.found.apply(self.model.labels, values, independent=self.model.outputs.rules.independent)

    def encode(self, texts: Sequence[str]) -> Sequence[Extent]:
        return self.model.encode(texts)

    def visible(self, texts: Sequence[str]) -> list[str]:
        return self.model.visible(texts)
