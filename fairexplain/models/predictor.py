"""The one thing that every model is: labels, and their probabilities for texts."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from fairexplain.data.labelling import Labelling
from fairexplain.data.values import category_key, matching
from fairexplain.data.words import Word, split_words
from fairexplain.errors import FairexplainError, naming
from fairexplain.models.outputs import Outputs
from fairexplain.models.readings import as_far_as_read
from fairexplain.progress import SILENT, Progress
from fairexplain.records import Note

Ability = Literal["attention", "gradients", "training"]


class OutputNames(NamedTuple):
    names: tuple[str, ...]
    is_complete: bool = True  # a model that names one label at a time may have others


@dataclass(frozen=True)
class Match:
    labels: tuple[str, ...]  # that the model is to answer in
    meanings: Mapping[str, str]  # of each output that counts

    def is_independent(self, outputs_are: bool) -> bool:
        """One head, set against its own absence, makes two classes."""
        return outputs_are and set(self.labels) <= set(self.meanings.values())

    def apply(self, outputs: Sequence[str], values: np.ndarray, *, independent: bool) -> np.ndarray:
        """[texts, outputs] to [texts, labels]. Classes that share a label add up; of heads, the surest speaks."""
        picks = [[at for at, each in enumerate(outputs) if self.meanings.get(each) == label] for label in self.labels]
        combine = np.max if independent else np.sum
        if all(picks):
            return np.stack([combine(values[:, own], axis=1) for own in picks], axis=1)
        share = combine(values[:, max(picks)], axis=1)
        return np.stack([share if own else 1 - share for own in picks], axis=1)


def meaning(output: str, labelling: Labelling, label_map: Mapping[str, str]) -> str | None:
    mapped = matching(output, label_map)
    name = label_map[mapped] if mapped else output
    by_column = matching(name, labelling.targets) if len(labelling.targets) == 1 else None
    return matching(name, labelling.labels) or labelling.targets.get(by_column or "")


def match(outputs: Sequence[str], independent: bool, labelling: Labelling, label_map: Mapping[str, str]) -> Match:
    labels = labelling.labels
    found = {output: label for output in outputs if (label := meaning(output, labelling, label_map))}
    covered = set(found.values())
    if labelling.independent:
        if independent and covered == set(labels):
            return Match(labels, found)
        need = "Each label column needs an output that answers for itself, as a sigmoid does. Map one to each"
    elif independent:
        if labelling.is_binary and len(covered) == 1:
            return Match(labels, found)
        if labelling.is_binary and not covered and len(outputs) > 1 and all(a == b for a, b in label_map.items()):
            return Match(tuple(outputs), {output: output for output in outputs})
        need = "Its outputs are independent: they don't add up to 1. Map one or more of them to one of two labels"
    else:
        if covered == set(labels) and len(found) == len(outputs):
            return Match(labels, found)
        # Classes 1 and 2 share a name with the labels 0 and 1, and no meaning.
        by_number = any(
            category_key(output).lstrip("-").isdigit() and not matching(output, label_map) for output in found
        )
        if labelling.is_binary and len(covered) == 1 and len(found) < len(outputs) and not by_number:
            return Match(labels, dict.fromkeys(outputs, labels[labels[0] in covered]) | found)
        need = "Map each of its outputs to one of those, so that all are covered"
    raise FairexplainError(
        f"The model answers {', '.join(outputs)}, and the table has {', '.join(labels)}. "
        f"{need}, in the form {outputs[-1]}=VALUE (--map on the command line)."
    )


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

    @property
    def output_names(self) -> OutputNames:
        """Its own, by which they are mapped to a table's labels."""
        return OutputNames(tuple(self.labels))

    def aligned(self, labelling: Labelling, label_map: Mapping[str, str] | None = None) -> "Predictor":
        """This model, answering in a table's labels."""
        with naming(self.name):
            found = match(self.labels, self.outputs.rules.independent, labelling, label_map or {})
        return _Relabelled(self.name, self, found)

    @property
    def calls_left(self) -> int | None:
        """How many more texts it may be asked about, if there is a cap."""
        return None

    @property
    def notes(self) -> list[Note]:
        """What its user should know of how its answers so far were got."""
        return []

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
    def output_names(self) -> OutputNames:
        return self.model.output_names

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
