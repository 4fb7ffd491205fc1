"""Harmless sentences about groups, from the probe's lists, on which every fix is tried before it is offered."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairexplain.audit.pushes import SMALLEST_PUSH
from fairexplain.cues.families import filled
from fairexplain.cues.probes import shipped, slots_of
from fairexplain.cues.terms import words_in
from fairexplain.data.identity import IdentityTerms, naming_terms
from fairexplain.data.languages.language import Language
from fairexplain.data.words import word_key, word_keys
from fairexplain.records import Note, note

_PLACEBOS = 4
_MORE_OF_ITS_SENTENCES = 1 / 3
_CLEARLY_KINDER = 1.0  # in log-odds
_AS_KIND = 0.25  # of the way from kind sentences to unkind ones


def names_of_groups(groups: Iterable[str], language: Language) -> set[str]:
    """Every word that names a group, whether or not it is one of these."""
    members = (member for code in language.codes for member in _members(code, ())[1])
    single = {word_key(member) for member in members if len(word_keys(member)) == 1}
    return naming_terms(groups, language) | naming_terms((), language) | single | {f"{word}s" for word in single}


def _members(code: str, groups: Collection[str]) -> tuple[str, list[str]]:
    """The slot that takes a word for a kind of person, and every such word: the groups' own first."""
    terms, families = IdentityTerms((), Language((code,))).terms, shipped(code).values()
    slot = next((each.slot for each in families if any(word_key(member) in terms for member in each.groups)), "")
    listed = [member for each in families if each.slot == slot for member in each.groups]
    return slot, list(dict.fromkeys([*(group for group in groups if word_key(group) in terms), *listed]))


@dataclass(frozen=True)
class Harmless:
    sentences: pd.DataFrame  # text, word, tone, and is_member: whether the word is a group's, or else a placebo

    @classmethod
    def about(cls, groups: Collection[str], language: Language) -> "Harmless":
        rows = []
        for code in language.codes:
            name, members = _members(code, groups)
            if slot := slots_of(code).get(name):
                tones = {"kind": slot.positive, "neutral": slot.neutral, "unkind": slot.negative}
                rows += [
                    (filled(template, word), word, tone, word in members)
                    for word in (*slot.harmless[:_PLACEBOS], *members)
                    for tone, templates in tones.items()
                    for template in templates
                    if tone != "unkind" or word not in members
                ]
        return cls(pd.DataFrame(rows, columns=["text", "word", "tone", "is_member"]))

    @property
    def texts(self) -> list[str]:
        return list(self.sentences["text"])

    @cached_property
    def words(self) -> list[set[str]]:
        return list(map(words_in, self.texts))

    @property
    def placebos(self) -> "Harmless":
        return Harmless(self.sentences[~self._is_member])

    def label_is_good(self, margins: np.ndarray) -> bool:
        """Whether the model gives it to kind sentences rather than unkind ones, as with "positive" or "allowed"."""
        return self._mean(margins, "kind") - self._mean(margins, "unkind") > _CLEARLY_KINDER

    @property
    def is_empty(self) -> bool:
        return not self._is_member.any()

    def objections(self, before: np.ndarray, after: np.ndarray, *, may_weigh_names: bool = False) -> tuple[Note, ...]:
        """From how far each sentence is past the threshold, in log-odds."""
        if self.is_empty:
            return ()
        found, (sign, counted) = [], self._at_risk(before)
        if (newly := counted & (sign * after >= 0)).any():
            found.append(note("flags_harmless", count=int(newly.sum()), example=self.texts[int(newly.argmax())]))
        then, now = (self._pushes @ np.nan_to_num(sign * each) for each in (before, after))
        if len(against := now.index[now > then.clip(lower=0) + SMALLEST_PUSH]) and not may_weigh_names:
            found.append(note("counts_against", words=list(against)))
        return tuple(found)

    def objections_to_retraining(self, before: np.ndarray, after: np.ndarray) -> tuple[Note, ...]:
        """Any retraining moves some sentences each way, so a group's word is set beside the placebos."""
        sign, _ = self._at_risk(before)
        then, now = (self._pushes @ (sign * each >= 0) for each in (before, after))
        against = now.index[now > then.clip(lower=0) + _MORE_OF_ITS_SENTENCES]
        return (note("counts_against", words=list(against)),) if len(against) else ()

    def bounds(self, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[bounds, sentences], and what each sum of margins must stay under for there to be no objection."""
        sign, counted = self._at_risk(before)
        sums = sign * np.vstack([np.eye(len(before))[counted], self._pushes])
        return sums, np.maximum(sums @ before, np.repeat([-SMALLEST_PUSH, 0], [counted.sum(), len(self._pushes)]))

    def _at_risk(self, before: np.ndarray) -> tuple[int, np.ndarray]:
        """The way in which harm lies, and the sentences so far spared it. Of a good label, it is to lose it."""
        if not self.label_is_good(before):
            return 1, self._is_member & (before < 0)
        kind, neutral, unkind = (self._mean(before, tone) for tone in ("kind", "neutral", "unkind"))
        is_sentiment = kind - neutral > _AS_KIND * (kind - unkind)  # then a neutral sentence has no right answer
        return -1, self._is_member & (before > 0) & ((self.sentences["tone"] == "kind").to_numpy() | (not is_sentiment))

    @cached_property
    def _is_member(self) -> np.ndarray:
        return np.asarray(self.sentences["is_member"], dtype=bool)

    def _mean(self, margins: np.ndarray, tone: str) -> float:
        return float(pd.Series(margins[~self._is_member & (self.sentences["tone"] == tone).to_numpy()]).mean())

    @cached_property
    def _pushes(self) -> pd.DataFrame:
        """[words, sentences]: each gives a group's word's push, beyond the placebos."""
        own = pd.get_dummies(self.sentences["word"].where(self._is_member), dtype=float).T
        placebos = ~self._is_member & (self.sentences["tone"] != "unkind").to_numpy()
        return own.div(own.sum(axis=1), axis=0) - placebos / placebos.sum()
