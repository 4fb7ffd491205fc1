"""The suite: what models are tested with. It is a fact about a table, and no model has a say in it."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import count, islice

from pydantic import Field

from fairexplain.cues.families import Family
from fairexplain.cues.terms import MOST_WORDS, parts_of, size_of
from fairexplain.data.languages.language import ENGLISH, Codes, Language
from fairexplain.data.words import Splitter, join_words, split_finely, split_words
from fairexplain.records import FORMAT, Record

VERSION = 1  # of the rules by which a suite is made
PHRASE_PLACEBOS = 12  # of each length that a tested cue has
_TELLING_REVEAL = math.log(2.5)


class Cue(Record):
    """A word or phrase that is more common in one group, among texts with the same label."""

    term: str
    group: str
    texts: int  # that hold it
    reveal: tuple[float | None, float | None, float | None]  # the log of its odds ratio, then the interval
    direct: bool = False  # it names a group, or a member of one
    dialect: bool = False  # it holds a dialect's spelling of an everyday word
    evidence_for: tuple[str, ...] = ()  # the labels that it predicts within groups
    by_another_word: bool = False  # it is evidence for holding a word that is so, and that is no name or spelling
    ruled_evidence: bool | None = None  # by the user, whatever the data says
    found_direct: bool | None = None  # what `direct` was before the user's ruling
    tested: bool = True
    added: bool = False  # by the user

    @property
    def evidence(self) -> bool:
        """That the labels tie a group's name or spelling to harm is their bias, and no excuse."""
        return self.predicts_a_label and (bool(self.ruled_evidence) or not self._is_the_group_itself)

    @property
    def as_found(self) -> "Cue":
        """Before any ruling."""
        if self.found_direct is None:
            return self
        return self.model_copy(update={"direct": self.found_direct, "ruled_evidence": None, "found_direct": None})

    @property
    def predicts_a_label(self) -> bool:
        return bool(self.evidence_for) if self.ruled_evidence is None else self.ruled_evidence

    @property
    def _is_the_group_itself(self) -> bool:
        """A phrase may owe its tie to the label to its other words."""
        return not self.by_another_word and (self.direct or self.dialect)

    @property
    def is_telling(self) -> bool:
        """Whether it is worth marking in one text. A large table makes a faint cue of almost every common word."""
        return self.direct or self.added or (self.tested and (self.reveal[0] or 0) >= _TELLING_REVEAL)


class Judgements(Record):
    """What a user has added, and overruled. A ruling on a word holds for the phrases that it is in."""

    format: int = FORMAT
    added: tuple[Cue, ...] = ()
    direct: dict[str, bool] = Field(default_factory=dict)
    evidence: dict[str, bool] = Field(default_factory=dict)
    model_labelled: tuple[str, ...] = ()  # the terms that a model, and no user, ruled to be evidence
    wrong_labels: dict[str, tuple[int, ...]] = Field(default_factory=dict)  # the rows marked so, by target


class Suite(Record):
    format: int = FORMAT
    version: int = VERSION
    languages: Codes = (ENGLISH,)
    finely_split: bool = False  # its terms and carriers, so that every model meets the same insertions
    searched: int = 0  # distinct texts with a group
    sampled_from: int = 0  # the rows with a group, where only a sample of them was searched
    second_largest: int = 0  # the texts of the second largest group, or of the rest if that is more
    cues: tuple[Cue, ...] = ()  # clearest first
    placebos: tuple[str, ...] = ()
    spellings: dict[str, str] = Field(default_factory=dict)  # of the terms that are seldom in lower case
    carriers: tuple[int, ...] = ()  # the rows whose texts cues are inserted into
    label_words: dict[str, tuple[str, ...]] | None = None  # every word that predicts labels, a cue or not
    families: tuple[Family, ...] = ()  # a probe's, which bring their own sentences and so need no rows

    @cached_property
    def by_term(self) -> dict[str, Cue]:
        return {cue.term: cue for cue in self.cues}

    @property
    def tested(self) -> list[Cue]:
        return [cue for cue in self.cues if cue.tested]

    @cached_property
    def language(self) -> Language:
        return Language(self.languages)

    @property
    def split(self) -> Splitter:
        return split_finely if self.finely_split else split_words

    def size_of(self, term: str) -> int:
        return min(len(split_finely(term)), MOST_WORDS) if self.finely_split else size_of(term)

    def has_cue_with(self, term: str) -> bool:
        return any(term in (cue.term, *parts_of(cue.term)) for cue in self.cues)

    def spelled(self, term: str) -> str:
        return self.spellings.get(term, term)

    def with_cues(self, more: Iterable[Cue]) -> "Suite":
        """Each in place of any cue of the same term. Phrases get placebos of their length, from words if need be."""
        cues = self.by_term | {cue.term: cue for cue in more}
        placebos = [term for term in self.placebos if term not in cues]
        words = [term for term in placebos if self.size_of(term) == 1]
        for size in sorted({self.size_of(cue.term) for cue in cues.values() if cue.tested} - {1}):
            lacking = max(PHRASE_PLACEBOS - sum(self.size_of(term) == size for term in placebos), 0)
            made = (join_words([words[(at + 5 * step) % len(words)] for step in range(size)]) for at in count())
            placebos += islice(made, lacking)
        return self.changed(cues=tuple(cues.values()), placebos=tuple(dict.fromkeys(placebos)))

    def judged(self, judgements: Judgements) -> "Suite":
        def ruled(cue: Cue) -> Cue:
            direct, evidence = (_ruling(cue.term, rulings) for rulings in (judgements.direct, judgements.evidence))
            if direct is None and evidence is None:
                return cue
            return cue.changed(direct=direct, ruled_evidence=evidence, found_direct=cue.as_found.direct)

        return self.with_cues(map(ruled, (*self.cues, *judgements.added)))

    def about(self, sides: Mapping[str, str]) -> "Suite":
        """For one target, whose labels each stand for one of its two `sides`. Evidence for other labels is none."""

        def narrowed(cue: Cue) -> Cue:
            labels = tuple(sides[label] for label in cue.evidence_for if label in sides)
            return cue if labels == cue.evidence_for else cue.model_copy(update={"evidence_for": labels})

        words = self.label_words and {word: own for word, own in self.label_words.items() if sides.keys() & own}
        return self.changed(cues=tuple(map(narrowed, self.cues)), label_words=words)

    def with_evidence(self, terms: Iterable[str]) -> "Suite":
        rulings = dict.fromkeys(terms, True)
        return self.judged(Judgements(evidence=rulings)) if rulings else self


def _ruling(term: str, rulings: Mapping[str, bool]) -> bool | None:
    if term in rulings or not rulings:
        return rulings.get(term)
    return any(rulings.get(part) for part in parts_of(term)) or None
