"""What one model made of one text, and what an explainer that reads it declares."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from fairexplain.data.words import Word
from fairexplain.errors import FairexplainError
from fairexplain.models import similarity

OPERATIONS = ("sum", "mul", "mean", "max")


class Aggregation(NamedTuple):
    """How Algorithm 1 reduces attention over heads, then layers, then query positions."""

    heads: str = "sum"
    layers: str = "sum"
    queries: str = "sum"

    @classmethod
    def parse(cls, spelling: str) -> "Aggregation":
        operations = spelling.lower().replace(",", " ").split()
        if len(operations) != 3 or not set(operations) <= set(OPERATIONS):
            raise FairexplainError(
                f"{spelling!r} is not an aggregation. Give three of {', '.join(OPERATIONS)}, as in sum,max,mul."
            )
        return cls(*operations)

    def __str__(self) -> str:
        return ",".join(self)

    @property
    def distinct(self) -> "Aggregation":
        """The one of the 27 distinct aggregations that ranks words as this one does."""
        return Aggregation(*("sum" if operation == "mean" else operation for operation in self))


DEFAULT_AGGREGATION = Aggregation()
AGGREGATIONS = tuple(Aggregation(*operations) for operations in product(OPERATIONS, repeat=3))


def as_far_as_read(text: str, token_spans: np.ndarray, truncated: bool) -> str:
    """Edits are made to this part of a text, so that removing a word lets no unread one in."""
    return text[: token_spans[-1, 1]] if truncated else text


@dataclass(frozen=True)
class Reading:
    text: str
    words: list[Word]
    scores: np.ndarray  # [words]; NaN where the model did not read the word
    probabilities: np.ndarray  # [labels]
    token_spans: np.ndarray  # [tokens, 2] character offsets, without special tokens
    token_scores: np.ndarray | None  # [tokens]; occlusion scores whole words only
    truncated: bool
    signed: bool = False
    about: int | None = None  # the label that signed scores are about, where one was asked for

    @property
    def prediction(self) -> int:
        return int(self.probabilities.argmax()) if self.about is None else self.about

    @property
    def strength(self) -> np.ndarray:
        """What words are ranked by. Two models explain different classes, so signs don't compare."""
        return np.abs(self.scores) if self.signed else self.scores

    @property
    def read_text(self) -> str:
        return as_far_as_read(self.text, self.token_spans, self.truncated)

    def overlaps(self, other: "Reading") -> np.ndarray:
        return similarity.overlaps(self.words, self.strength, other.strength)

    def ranked_words(self) -> list[Word]:
        ranked = similarity.ranked_positions(self.words, self.scores)
        return [self.words[position] for position in similarity.strongest_first(self.strength, ranked)]
