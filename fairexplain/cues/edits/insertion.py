"""Inserting every cue and placebo into the same texts, at the same places."""

import random
from collections.abc import Iterator

import pandas as pd

from fairexplain.cues.edits.edit import Edit, EditKind, Material
from fairexplain.cues.suite import Suite
from fairexplain.cues.terms import occurrences
from fairexplain.data.edits import replace_words
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import Splitter, Word, gap_between, is_spaced, is_unspaced, split_words

CARRIERS = 24
_WORDS = (5, 20)  # a longer text is cut
_LAST_PLACE = 10
_CANDIDATES = 2000


def choose_carriers(rows: pd.DataFrame, suite: Suite) -> tuple[int, ...]:
    """Short texts with few cues of their own. The labels take turns, so that a push either way has room to show."""

    def drawbacks(text: str) -> tuple[bool, int, bool]:
        carrier = as_carrier(text)
        too_short = sum(word.is_term for word in split_words(carrier)) < _WORDS[0]
        return too_short, len(occurrences(carrier, suite.by_term)), carrier != text

    texts = in_hash_order(rows["text"].drop_duplicates()).head(_CANDIDATES)
    best = sorted(texts.index, key=lambda row: drawbacks(texts[row]))
    turns = rows.loc[best].groupby("label").cumcount()
    return tuple(turns.sort_values(kind="stable").index[:CARRIERS].tolist())


def inserting(
    text: str, term: str, draw: random.Random, last_place: int | None = None, split: Splitter = split_words
) -> dict[Word, str]:
    """The change that puts a term after one of the text's words."""
    words, spaced = split(text, last_place), is_spaced(text)
    ends = [
        word for word in words if not text[word.end : word.end + 1].strip() or (is_unspaced(word.text) and not spaced)
    ]
    if not ends:
        return {Word("", 0, 0): term + " " * spaced}
    word = draw.choice(ends)
    following = text[word.end : word.end + 1].strip()
    if spaced:
        return {Word("", word.end, word.end): f" {term}"}
    after = gap_between(term, following) if following.isalnum() else ""
    return {Word("", word.end, word.end): gap_between(word.text, term) + term + after}


def with_term(text: str, term: str) -> str:
    """The text as a carrier, with the term in it."""
    carrier = as_carrier(text)
    return replace_words(carrier, inserting(carrier, term, random.Random(carrier), _LAST_PLACE))


def as_carrier(text: str, split: Splitter = split_words) -> str:
    words = split(text[:1000], _WORDS[1] + 1)
    return text[: words[_WORDS[1] - 1].end if len(words) > _WORDS[1] else 1000]


def _plan(material: Material) -> Iterator[Edit]:
    suite = material.suite
    terms = [*(cue.term for cue in suite.tested), *suite.placebos] if suite.tested else []
    for row in material.texts.index.intersection(suite.carriers):
        carrier = as_carrier(material.texts[row], suite.split)
        held = occurrences(carrier, set(terms))
        for term in (term for term in terms if term not in held):
            changes = inserting(carrier, suite.spelled(term), random.Random(carrier), _LAST_PLACE, suite.split)
            yield Edit(row, changes, term, placebo=term not in suite.by_term, end=len(carrier))


KIND = EditKind("insert", "A cue is inserted into a short text. Its placebo is an ordinary word.", _plan)
