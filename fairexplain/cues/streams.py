"""Texts as numbers, one for each word, so that a table is split into words once."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import compress, count
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairexplain.data.splits import masked
from fairexplain.data.words import is_term, word_keys

BREAK = 0
_FEWEST_IN_A_COPY = 7  # distinct words; shorter texts are often alike by chance


class Lexicon:
    """It keeps each text's words and marks, which the search for cues and every gap's account read in turn."""

    def __init__(self) -> None:
        self._numbers = defaultdict[str, int](count().__next__)
        self._texts: dict[str, np.ndarray] = {}

    def numbered(self, texts: Iterable[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
        """These texts' keys as they first come, every word's place among those, and each text's length."""
        parts = list(map(self._split, texts))
        places, used = pd.factorize(np.concatenate([np.empty(0, np.int32), *parts]))
        keys = list(self._numbers)
        return [keys[number] for number in used.tolist()], places, np.fromiter(map(len, parts), int, len(parts))

    def _split(self, text: str) -> np.ndarray:
        if text not in self._texts:
            self._texts[text] = np.fromiter(map(self._numbers.__getitem__, word_keys(masked(text))), np.int32)
        return self._texts[text]


class Stream(NamedTuple):
    words: list[str]
    numbers: np.ndarray  # of every text's words in turn, each text ended by a break
    lengths: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str], lexicon: Lexicon | None = None) -> "Stream":
        """A mark or a number is a break too."""
        keys, numbers, lengths = (lexicon or Lexicon()).numbered(texts)
        is_word = np.fromiter(map(is_term, keys), bool, len(keys))
        numbers = np.where(is_word, is_word.cumsum(dtype=np.int32), BREAK)[numbers]
        return cls(["", *compress(keys, is_word)], np.insert(numbers, lengths.cumsum(), BREAK), lengths)

    def only(self, texts: np.ndarray) -> "Stream":
        return Stream(self.words, self.numbers[np.repeat(texts, self.lengths + 1)], self.lengths[texts])

    def first_of_near_copies(self, kinds: np.ndarray) -> np.ndarray:
        """[texts]: False for one whose words are an earlier text's of its kind, but for one word of either.

        A text's mark is the sum of its words' random marks, so leaving a word out is one subtraction.
        """
        count, starts = len(self.lengths), np.append(0, (self.lengths + 1).cumsum())
        held = sparse.csr_array((self.numbers != BREAK, self.numbers, starts), (count, len(self.words)), copy=True)
        held.sum_duplicates()
        held.eliminate_zeros()
        sizes, marks = np.diff(held.indptr), np.random.default_rng(0).integers(2**63, size=len(self.words) + count)
        whole = held.astype(np.int64) @ marks[: len(self.words)] + marks[len(self.words) :][kinds]
        long = np.flatnonzero(sizes >= _FEWEST_IN_A_COPY)
        held, whole, sizes = held[long], whole[long], sizes[long]
        keys = np.insert(np.repeat(whole, sizes) - marks[held.indices], held.indptr[:-1], whole)
        return np.asarray(~np.isin(np.arange(count), np.repeat(long, sizes + 1)[came_earlier(keys)]))


def came_earlier(keys: np.ndarray) -> np.ndarray:
    """By sorting, since a hash table of every word's key takes several times the memory."""
    order, found = np.argsort(keys, kind="stable"), np.zeros(len(keys), dtype=bool)
    keys = keys[order]
    found[order[1:][keys[1:] == keys[:-1]]] = True
    return found
