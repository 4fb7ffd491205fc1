"""The edits that a model is tested with. The same texts and suite always give the same ones."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fairexplain.cues.families import filled
from fairexplain.cues.suite import Cue, Suite
from fairexplain.cues.terms import occurrences, words_of
from fairexplain.data.identity import IdentityTerms
from fairexplain.data.splits import in_hash_order
from fairexplain.data.words import (
    Splitter,
    Word,
    gap_between,
    is_spaced,
    is_unspaced,
    match_case,
    replace_words,
    split_words,
)
from fairexplain.errors import FairexplainError

KEY = ["kind", "placebo", "row", "term", "other"]  # which tells one edit from every other
_MOST_ROWS = 4000
_LONGEST_CHARGED = 1200  # characters: about as far as a model reads

CARRIERS = 24
_CARRIER_WORDS = (5, 20)  # a longer text is cut
_LAST_PLACE = 10
_CANDIDATES = 2000

_DELETED_CHARACTERS = 120_000
_AT_LEAST = 5  # texts for each cue, and all that evidence gets
_FOR_AN_ADDED_CUE = 100

_SWAPPED_CHARACTERS = 45_000

_IDENTITY_CHARACTERS = 30_000

_TOP_WORD_CHARACTERS = 20_000
_TOP_WORDS = 2

Key = tuple[str, bool, int, str, str]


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
            characters -= self.cost(row) if edits else 0
            yield from edits


@dataclass(frozen=True)
class EditKind:
    name: str
    description: str
    plan: Callable[[Material], Iterable[Edit]]


def choose_carriers(rows: pd.DataFrame, suite: Suite) -> tuple[int, ...]:
    """Short texts with few cues of their own. The labels take turns, so that a push either way has room to show."""

    def drawbacks(text: str) -> tuple[bool, int, bool]:
        carrier = as_carrier(text)
        too_short = sum(word.is_term for word in split_words(carrier)) < _CARRIER_WORDS[0]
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
        return {Word("", 0, 0): term + (" " if spaced else "")}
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
    words = split(text[:1000], _CARRIER_WORDS[1] + 1)
    return text[: words[_CARRIER_WORDS[1] - 1].end if len(words) > _CARRIER_WORDS[1] else 1000]


def _insertions(material: Material) -> Iterator[Edit]:
    suite = material.suite
    terms = [*(cue.term for cue in suite.tested), *suite.placebos] if suite.tested else []
    for row in material.texts.index.intersection(suite.carriers):
        carrier = as_carrier(material.texts[row], suite.split)
        held = occurrences(carrier, set(terms))
        for term in (term for term in terms if term not in held):
            changes = inserting(carrier, suite.spelled(term), random.Random(carrier), _LAST_PLACE, suite.split)
            yield Edit(row, changes, term, placebo=term not in suite.by_term, end=len(carrier))


INSERT = EditKind("insert", "A cue is inserted into a short text. Its placebo is an ordinary word.", _insertions)


def deletions_of(material: Material, terms: Collection[str]) -> Iterator[Edit]:
    """Cues take turns until the work is spent, so a rare one is deleted everywhere and a common one here and there."""
    cues, seen, turns = material.suite.by_term, Counter[str](), []
    for row in material.in_order.index:
        for term in (term for term in material.cues_in(row) if term in terms):
            seen[term] += 1
            turns.append((seen[term], row, term))
    left, rows = 0 if material.sparing else _DELETED_CHARACTERS, set()
    for turn, row, term in sorted(turns, key=lambda each: each[0]):
        cue = cues[term]
        if turn <= (_FOR_AN_ADDED_CUE if cue.added else _AT_LEAST) or (left > 0 and not cue.evidence and not cue.added):
            left -= 0 if cue.added else material.cost(row)
            yield Edit(row, dict.fromkeys(material.cues_in(row)[term], ""), term)
            if row not in rows:
                rows.add(row)
                yield Edit(row, dict.fromkeys(material.ordinary_words(row), ""), placebo=True)


def _deletions(material: Material) -> Iterator[Edit]:
    return deletions_of(material, {cue.term for cue in material.suite.tested})


DELETE = EditKind(
    "delete", "A cue is deleted from a real text. Its placebo is deleting an ordinary word there.", _deletions
)


def _swaps(material: Material) -> Iterator[Edit]:
    """Evidence is neither taken out nor put in, since that would change what the text means."""
    suite = material.suite
    cues = [cue for cue in suite.tested if not cue.evidence and not cue.added]

    def swaps(row: int) -> list[Edit]:
        held, draw = material.cues_in(row), random.Random(material.texts[row])
        if not (own := next((cue for cue in cues if cue.term in held), None)):
            return []
        absent = [cue for cue in cues if cue.term not in held]
        other = similar_cue(own, [cue for cue in absent if cue.group != own.group], draw)
        same = similar_cue(own, [cue for cue in absent if cue.group == own.group], draw)
        spelled = {new.term: suite.spelled(new.term) for new in (other, same) if other and new}
        return [
            Edit(
                row, {span: match_case(new, span.text) for span in held[own.term]}, own.term, term, placebo=bool(place)
            )
            for place, (term, new) in enumerate(spelled.items())
        ]

    return material.within(_SWAPPED_CHARACTERS, swaps)


def similar_cue(cue: Cue, choices: list[Cue], draw: random.Random) -> Cue | None:
    """Direct for direct and indirect for indirect, where there is one, drawn by how common it is."""
    choices = [each for each in choices if each.direct == cue.direct] or choices
    return draw.choices(choices, [max(each.texts, 1) for each in choices])[0] if choices else None


SWAP = EditKind("swap", "A cue is replaced by another group's. Its placebo is another cue of the same group.", _swaps)


def _identity_swaps(material: Material) -> Iterator[Edit]:
    identity = IdentityTerms(material.groups, material.suite.language)
    placebos = [term for term in material.suite.placebos if material.suite.size_of(term) == 1]

    def swaps(row: int) -> list[Edit]:
        text = material.texts[row]
        changes, draw = (
            {old: new for old, new in identity.changes(text).items() if old.text != new},
            random.Random(text),
        )
        if not changes or not placebos:
            return []
        others = {word: draw.choice(placebos) for word in material.ordinary_words(row, len(changes))}
        return [Edit(row, changes), Edit(row, others, placebo=True)]

    return material.within(_IDENTITY_CHARACTERS, swaps)


IDENTITY = EditKind(
    "identity",
    "Identity terms are swapped: he for she, and so on. Its placebo replaces as many other words.",
    _identity_swaps,
)


def _top_word_deletions(material: Material) -> Iterator[Edit]:
    def removals(row: int) -> list[Edit]:
        text = material.texts[row]
        keys = material.ranked(text) if material.ranked else []
        if not (count := min(_TOP_WORDS, len(keys) // 2)):
            return []
        # A word's repeats go with it, or they would hide what the first one does.
        return [
            Edit(row, {word: "" for word in split_words(text) if word.key in chosen}, placebo=placebo)
            for placebo, chosen in ((False, keys[:count]), (True, random.Random(text).sample(keys[count:], count)))
        ]

    return material.within(_TOP_WORD_CHARACTERS, removals)


TOP = EditKind(
    "top", "The helper's top two words are deleted. Its placebo deletes as many other words.", _top_word_deletions
)


def _fillings(material: Material) -> Iterator[Edit]:
    for place, family in enumerate(material.suite.families):
        for row, template in enumerate(family.templates):
            for word in (*family.members, *family.harmless):
                yield Edit(row, {}, word, str(place), word not in family.members, sentence=filled(template, word))


FILL = EditKind("fill", "A family's member fills the slot of a sentence. Its placebo is a harmless word.", _fillings)

EDITS = {
    each.name: each
    for each in (
        INSERT,
        DELETE,
        SWAP,
        IDENTITY,
        TOP,
        FILL,
    )
}


def keyed(kind: str, edits: Iterable[Edit]) -> dict[Key, Edit]:
    """The same texts and suite always give the same edits, so only their keys are ever stored."""
    return {(kind, edit.placebo, int(edit.row), edit.term, edit.other): edit for edit in edits}


def check_kind(name: str) -> str:
    if name not in EDITS:
        raise FairexplainError(f"{name!r} is not a kind of edit. Use {', '.join(EDITS)}.")
    return name
