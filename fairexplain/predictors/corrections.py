"""A correction: a small table of words, and what each adds to a model's log-odds. docs/fixes.md has its file."""

from collections.abc import Collection, Iterable
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from fairexplain.cues.terms import words_in
from fairexplain.metrics.levelling import Ladder, Limits
from fairexplain.metrics.outputs.scales import PROBABILITY, Scale
from fairexplain.notes import Note
from fairexplain.records import FORMAT, Record


class Guess(Record):
    """A logistic model of whether a text is one group's."""

    bias: float
    words: dict[str, float]

    def of(self, held: Collection[str]) -> float:
        return float(expit(self.bias + sum(self.words.get(word, 0) for word in held)))


class Table(Record):
    """A text's shift is `offset`, plus its words' and its guessed groups' as far as `bound` allows."""

    words: dict[str, float] = Field(default_factory=dict)
    groups: dict[str, float] = Field(default_factory=dict)  # each times the chance that the text is that group's
    bound: float = Field(default=0, ge=0)
    offset: float = 0

    @property
    def is_empty(self) -> bool:
        return not (self.words or self.groups or self.offset)


class Reading(Record):
    """Where the target stands in the model's own answers."""

    signs: dict[str, Literal[1, -1]]  # its outputs; −1 for one that scores its opposite
    others: tuple[str, ...] = ()
    independent: bool = False
    scale: Scale = PROBABILITY
    thresholds: dict[str, float] = Field(default_factory=dict)  # by output, on its scale
    label_map: dict[str, str] = Field(default_factory=dict)


class Correction(Table):
    format: int = FORMAT
    kind: Literal["correction"] = "correction"
    model: str | None = None  # as `--model` takes it; None for one that was in memory
    study: str | None = None  # that holds the model
    id: str = ""
    target: str
    limits: Limits
    summary: tuple[Note, ...] = ()
    reading: Reading
    guesses: dict[str, Guess] = Field(default_factory=dict)

    @property
    def doubts(self) -> list[Note]:
        """What its user must not miss."""
        return [each for each in self.summary if each.kind in ("no_fix", "guesses_group", "way_round")]

    def shifts(self, texts: Iterable[str]) -> np.ndarray:
        return np.clip([self._total(words_in(text)) for text in texts], -self.bound, self.bound) + self.offset

    def _total(self, held: set[str]) -> float:
        by_group = (shift * self.guesses[group].of(held) for group, shift in self.groups.items())
        return sum(self.words[word] for word in sorted(held & self.words.keys())) + sum(by_group)


class Corrections(Record):
    ladder: Ladder
    tables: tuple[Table, ...] = ()  # for each step, where the fix is a correction
    guesses: dict[str, Guess] = Field(default_factory=dict)
