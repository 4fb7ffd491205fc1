"""What an edit is, and what its kind plans it from."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import occurrences, words_of
from fairexplain.data.edits import replace_words
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import Word, split_words

KEY = ["kind", "placebo", "row", "term", "other"]  # which tells one edit from every other
_MOST_ROWS = 4000
_LONGEST_CHARGED = 1200  # characters: about as far as a model reads


@dataclass(frozen=True)
class Edit:
    row: int
    changes: Mapping[Word, str]
    term: str = ""  # the cue or placebo that it is about
    other: str = ""  # what takes its place
    placebo: bool = False
    end: int | None = None  # where the text is cut first
    sentence: str | None = None  # a text of its own, in place of a change to the row's

    def applied(self, text: str) -> tuple[str, int] | None:
        """The edited text, and how far a model must read to meet the edit. None if `text` stops short of it."""
        if not (changes := {word: new for word, new in self.changes.items() if word.end <= len(text)}):
            return None
        edited, first = replace_words(text[: self.end], changes), min(changes, key=lambda word: word.start)
        return edited, min(first.start + len(changes[first].rstrip()), len(edited.rstrip()))


@dataclass(frozen=True)
class Material:
    suite: Suite
    texts: pd.Series  # by row
    groups: Sequence[str]
    ranked: Callable[[str], list[str]] | None = None  # a text's words, as the helper ranks them
    sparing: bool = False  # whether each cue is deleted from a few texts only
    _cues: dict[int, dict[str, list[Word]]] = field(default_factory=dict)

    @cached_property
    def in_order(self) -> pd.Series:
        return in_hash_order(self.texts).head(_MOST_ROWS)

    def cues_in(self, row: int) -> dict[str, list[Word]]:
        if row not in self._cues:
            self._cues[row] = occurrences(self.texts[row], self.suite.by_term)
        return self._cues[row]

    def ordinary_words(self, row: int, count: int = 1) -> list[Word]:
        """Some words of a text, drawn at random, that are part of no cue that the data gave."""
        text = self.texts[row]
        taken = {word for term in self.cues_in(row) if not self.suite.by_term[term].added for word in words_of(term)}
        free = [word for word in split_words(text[:_LONGEST_CHARGED]) if word.is_term and word.key not in taken]
        return random.Random(text).sample(free, min(count, len(free)))

    def cost(self, row: int) -> int:
        return min(len(self.texts[row]), _LONGEST_CHARGED)

    def within(self, characters: int, plan: Callable[[int], list[Edit]]) -> Iterator[Edit]:
        """Each row's edits, until the rows that got some hold this many characters."""
        for row in self.in_order.index:
            if characters <= 0:
                return
            edits = plan(row)
            characters -= self.cost(row) * bool(edits)
            yield from edits


@dataclass(frozen=True)
class EditKind:
    name: str
    description: str
    plan: Callable[[Material], Iterable[Edit]]
