"""Terms: the words and short phrases of texts, counted and found again."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from fairexplain.cues.streams import BREAK, Stream
from fairexplain.data.splits import masked
from fairexplain.data.words import Word, is_term, is_unspaced, join_words, split_words, word_key, word_keys, word_spans
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, note

MOST_WORDS = 3
_LONGEST_TYPED = 100


@dataclass(frozen=True)
class Counts:
    terms: list[str]
    present: sparse.csc_array  # [texts, terms]
    lengths: np.ndarray  # [texts], in words

    @cached_property
    def position(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}

    @cached_property
    def totals(self) -> np.ndarray:
        return np.diff(self.present.indptr)

    def parts_of(self, term: str) -> list[str]:
        """Those that were counted. Alone, a term may be split otherwise than it is in its texts."""
        return [part for part in parts_of(term) if part in self.position]

    def texts_with(self, position: int) -> np.ndarray:
        return np.asarray(self.present.indices[self.present.indptr[position] : self.present.indptr[position + 1]])


def as_term(typed: str) -> str:
    """A word or phrase as a user types it, in the spelling under which it is counted."""
    words = word_keys(typed.strip().strip('"“”'))
    if not 0 < len(words) <= MOST_WORDS or not all(map(is_term, words)) or len(typed) > _LONGEST_TYPED:
        raise FairexplainError(f"A cue is a word, or a phrase of up to {MOST_WORDS} words, and not {typed[:60]!r}.")
    return join_words(words)


@lru_cache(maxsize=2**16)
def words_of(term: str) -> tuple[str, ...]:
    return tuple(word_keys(term))


def parts_of(term: str) -> list[str]:
    """Every shorter term inside it."""
    words = words_of(term)
    return [join_words(words[at : at + size]) for size in range(1, len(words)) for at in range(len(words) - size + 1)]


def size_of(term: str) -> int:
    """Its length in words, as far as placebos are matched to it."""
    return min(len(words_of(term)), MOST_WORDS)


def count_terms(texts: Stream, fewest: int) -> Counts:
    """The terms that are in `fewest` texts or more. A phrase is sought only where its first words are that common."""
    words, stream, lengths = texts
    text_of = np.repeat(np.arange(len(lengths)), lengths + 1)
    starts = np.flatnonzero(stream != BREAK)
    codes = stream[starts].astype(np.int64)
    terms, blocks = [], []
    for size in range(1, MOST_WORDS + 1):
        _, first, codes = np.unique(codes, return_index=True, return_inverse=True)
        shape = (len(lengths), len(first))
        present = sparse.csc_array((np.ones(len(codes), dtype=bool), (text_of[starts], codes)), shape=shape)
        common = np.diff(present.indptr) >= fewest
        terms += [join_words([words[code] for code in stream[at : at + size]]) for at in starts[first[common]]]
        blocks.append(present[:, np.flatnonzero(common)])
        following = stream[starts + size]
        grows = common[codes] & (following != BREAK)
        starts, codes = starts[grows], (codes * len(words) + following)[grows]
    present = sparse.hstack(blocks, format="csc")
    which, distinct = pd.factorize(np.array(terms, dtype=object))
    if len(distinct) < len(terms):  # without spaces, a term can be one word in some texts and two in others
        present = (present @ sparse.csc_array((np.ones(len(terms), bool), (np.arange(len(terms)), which)))).tocsc()
        present.sort_indices()
    return Counts(list(distinct), present.astype(np.float32), lengths)


def occurrences(text: str, terms: Collection[str]) -> dict[str, list[Word]]:
    """Where each of the terms stands in a text. A phrase is one span."""
    plain = masked(text)
    spans, is_ascii = word_spans(plain), plain.isascii()
    keys = word_keys(plain) if is_ascii else [word_key(plain[start:end]) for start, end in spans]
    join = " ".join if is_ascii or not any(map(is_unspaced, keys)) else join_words
    held = sorted(
        (at, size, term)
        for size in range(1, MOST_WORDS + 1)
        for at, term in enumerate(map(join, zip(*(keys[skipped:] for skipped in range(size)), strict=False)))
        if term in terms
    )
    found: dict[str, list[Word]] = {}
    for at, size, term in held:
        start, end = spans[at][0], spans[at + size - 1][1]
        if term not in found or found[term][-1].end <= start:
            found.setdefault(term, []).append(Word(text[start:end], start, end))
    return found


def unknown_in(texts: pd.Series, terms: Iterable[str]) -> list[Note]:
    """A note for each that no text holds, with the nearest word that one does."""
    unknown = [term for term in terms if not any(occurrences(text, {term}) for text in texts)]
    words = set(filter(is_term, set().union(*map(words_in, texts)))) if unknown else ()
    return [note("unknown_term", term=term, near=get_close_matches(term, words, 1)) for term in unknown]


def commonest_spelling(term: str, texts: Iterable[str]) -> str:
    """A model may know Syria and not syria."""
    seen = Counter(span.text for text in texts for span in occurrences(text, {term}).get(term, ()))
    return max(sorted(seen, reverse=True), key=seen.__getitem__, default=term)


def written_words(text: str) -> list[Word]:
    """Its words and marks, but for handles and links."""
    return [word for word in split_words(masked(text)) if text[word.start : word.end] == word.text]


def distinct_words(text: str) -> dict[str, list[Word]]:
    """Each word that could be a term, and where it stands."""
    found: dict[str, list[Word]] = {}
    for word in split_words(masked(text)):
        if word.is_term:
            found.setdefault(word.key, []).append(word)
    return found


def words_in(text: str) -> set[str]:
    """The keys of `distinct_words`, and of what is no word. It is quicker."""
    return set(word_keys(masked(text)))
