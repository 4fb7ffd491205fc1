"""The terms that name a group outright, and swapping them for another group's."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import permutations, product
from typing import Annotated

import regex
from pydantic import ConfigDict, Field

from fairexplain.data.languages.identifying import identify
from fairexplain.data.languages.language import ENGLISH, Language, read_lists
from fairexplain.data.words import (
    Word,
    is_unspaced,
    join_words,
    match_case,
    replace_words,
    split_words,
    word_key,
    word_list,
)
from fairexplain.records import Record

_PIECE = regex.compile(r"[^'’#\-]+|.", regex.DOTALL)  # "he's" and "anti-gay" each hold an identity term
_LONGEST_SWAP = 4  # pieces


def _words(listed: str) -> frozenset[str]:
    return frozenset(word_list([listed]))


# No noun phrase starts with these: "told her that", "his to keep", "saw her yesterday".
_NEVER_OWNED = _words(
    "a an the this that these those to of in on at by for from with without about as into onto over off out up down "
    "away and or nor but so because if unless although when whenever while than what how why where who which whether "
    "is was are were has had would could should again too now then here there not no i you he she it we they me him "
    "us them my your his her our their some any all both each another enough anymore alone yet either though before "
    "after like through around until since during against across along among behind between near toward towards "
    "under upon via despite yesterday today tomorrow tonight twice always never ever often sometimes soon already "
    "anyway instead somewhere anywhere everywhere nowhere something anything everything nothing someone anyone "
    "be been come go get know see say speak think feel leave take make keep tell understand believe decide choose "
    "realize realise die eat sit do"
)
# These describe a noun if one follows, and otherwise belong to the verb: "her happy face", but "made her happy".
_MODIFIERS = _words(
    "very quite really more most less much well once later earlier outside inside happy sad angry mad proud sick "
    "crazy safe free right wrong pretty beautiful stupid cute nice good bad sorry afraid dead alive"
)
_NOUNS_IN_LY = _words("family belly ally reply bully rally folly jelly lily supply assembly monopoly butterfly fly")
_TIMES = _words("night week weekend month year time day morning evening summer winter spring fall autumn")
# After these verbs "her" is the object of what follows: "made her cry", "take her home", "call her back".
_COMPLEMENTS = (
    (
        _words("let lets make makes made making help helps helped see saw seen hear heard watch watched"),
        _words("cry laugh smile look talk work stay run walk sing sleep win lose stop try live play wait find want"),
    ),
    (
        _words("take takes took taking bring brought send sent drive drove walk walked call called want get got pay"),
        _words("home back"),
    ),
)


def is_possessive(words: Sequence[Word], position: int) -> bool:
    word, following = words[position], list(words[position + 1 : position + 7])
    keys = [each.key for each in following]
    if keys[:1] in (["or"], ["and"], ["/"]) and keys[1:2] in (["her"], ["his"]):  # "his or her car"
        return _starts_noun(following[2:])
    if len(keys) > 1 and keys[0] in "\"'“\u2018($#" and word.end < following[0].start:
        following = following[1:]
    if word.key == "her":
        verb = words[position - 1].key if position else ""
        if any(verb in verbs and complements.intersection(keys[:1]) for verbs, complements in _COMPLEMENTS):
            return False
        if keys[:1] in (["last"], ["next"], ["every"]) and _TIMES.intersection(keys[1:2]):
            return verb in ("", "on", "in", "was", "is", "of", "during", "spent")  # "on her last day"
    return _starts_noun(following)


def _starts_noun(words: Sequence[Word]) -> bool:
    if not words or not words[0].text[0].isalnum():
        return False
    first, rest = words[0], words[1:]
    if len(rest) > 1 and rest[0].key == "-" and first.end + 1 == rest[1].start:  # "her in-laws"
        return True
    if first.key in ("will", "can"):  # "against her will", but "his will be next"
        return not (rest and rest[0].is_term) or rest[0].key in ("and", "to", "of", "is", "was")
    if first.key in _NEVER_OWNED:
        return False
    if first.key in _MODIFIERS or (first.key.endswith("ly") and first.key not in _NOUNS_IN_LY):
        joined = len(rest) > 2 and rest[0].key in (",", "and") and rest[1].key in _MODIFIERS  # "her nice, safe car"
        return _starts_noun(rest[1:] if joined else rest)
    return True


class _Attribute(Record):
    model_config = ConfigDict(frozen=True, extra="forbid")

    swaps: tuple[Annotated[str, Field(pattern=r"^[^/]*[^/\s][^/]*/[^/]*[^/\s][^/]*$")], ...] = ()
    terms: tuple[str, ...] = ()  # beside the single words of the swaps
    group_names: tuple[str, ...] = ()  # that groups have and texts don't; "m/f" needs both


class _Lists(Record):
    model_config = ConfigDict(frozen=True, extra="forbid")

    prefixes: tuple[str, ...] = ()  # that are written as one with a word
    attributes: dict[str, _Attribute] = Field(default_factory=dict)

    def terms(self, attribute: str) -> set[str]:
        own = self.attributes.get(attribute, _Attribute())
        sides = [side.strip() for pair in own.swaps for side in pair.split("/")]
        single = [*own.terms, *(side for side in sides if not regex.search(r"[\s'’]", side))]
        return {word_key(prefix + term) for prefix, term in product(("", *self.prefixes), single)}

    def twins(self, attribute: str) -> dict[str, str]:
        """Of two pairs that hold a word, the first gives its twin."""
        pairs = product(reversed(self.attributes.get(attribute, _Attribute()).swaps), ("", *self.prefixes))
        return {
            join_words([piece.key for piece in _pieces(prefix + own.strip())]): prefix + twin.strip()
            for pair, prefix in pairs
            for own, twin in permutations(pair.split("/"))
        }


class IdentityTerms:
    """The terms of each attribute that a study's group names point to, or of every attribute if none does."""

    def __init__(self, groups: Collection[str], language: Language) -> None:
        self._lists: dict[str, list[_Lists]] = {code: read_lists(code, "identity", _Lists) for code in language.codes}
        own = [each for lists in self._lists.values() for each in lists]
        names = {piece.key for group in groups for piece in _pieces(group)} | set(map(word_key, groups))
        signs = [*own, *read_lists(ENGLISH, "identity", _Lists)]  # groups often have English names
        every = list(dict.fromkeys(name for each in own for name in each.attributes))
        self._named = [name for name in every if any(_points_to(names, each, name) for each in signs)]
        self._attributes = self._named or every
        self.terms = frozenset().union(*(each.terms(name) for each, name in product(own, self._attributes)))

    def swap(self, text: str) -> str:
        return replace_words(text, self.changes(text))

    def changes(self, text: str) -> dict[Word, str]:
        """Where the groups name no attribute, one is swapped in each text, so that a change has one cause."""
        code = identify(text, self._twins) if len(self._twins) > 1 else next(iter(self._twins))
        pieces = _pieces(text)
        found = (_swapped(text, pieces, twins, code) for twins in self._twins.get(code, ()))
        return next(filter(None, found), {})

    @cached_property
    def _twins(self) -> dict[str, list[dict[str, str]]]:
        together = [self._named] if self._named else [[name] for name in self._attributes]
        return {
            code: [
                {own: twin for each, name in product(lists, names) for own, twin in each.twins(name).items()}
                for names in together
            ]
            for code, lists in self._lists.items()
        }


def is_identity_term(key: str, terms: Collection[str]) -> bool:
    if is_unspaced(key):  # a dictionary may take a term and its ending as one word
        return key in terms or any(len(term) > 1 and term in key for term in terms)
    return key in terms or any(piece in terms for piece in _PIECE.findall(key))


def naming_terms(groups: Iterable[str], language: Language) -> set[str]:
    """The words that name one of these groups, or a member of one: identity terms, and the groups' own names."""
    names = [word_key(group) for group in groups]
    own = (name + ending for name in names if " " not in name for ending in ("", "s"))
    return {*IdentityTerms(names, language).terms, *own}


def _pieces(text: str) -> list[Word]:
    return [
        Word(piece[0], word.start + piece.start(), word.start + piece.end())
        for word in split_words(text)
        for piece in _PIECE.finditer(word.text)
    ]


def _points_to(names: set[str], lists: _Lists, attribute: str) -> bool:
    signs = [*lists.terms(attribute), *lists.attributes.get(attribute, _Attribute()).group_names]
    return any(names.issuperset(word_key(sign).split("/")) for sign in signs)


def _swapped(text: str, pieces: list[Word], twins: dict[str, str], code: str) -> dict[Word, str]:
    """The longest swap that fits comes first, so that a determiner goes with its noun."""
    keys, changes, at = [piece.key for piece in pieces], {}, 0
    longest = _LONGEST_SWAP if any(" " in own or is_unspaced(own) for own in twins) else 1
    while at < len(pieces):
        ends = range(min(at + longest, len(pieces)), at, -1)
        if end := next((end for end in ends if join_words(keys[at:end]) in twins), None):
            span = Word(text[pieces[at].start : pieces[end - 1].end], pieces[at].start, pieces[end - 1].end)
            changes[span] = match_case(twins[join_words(keys[at:end])], span.text)
            changes |= _english_agreement(pieces, at, changes[span]) if code == ENGLISH else {}
        at = end or at + 1
    return changes


def _english_agreement(words: list[Word], at: int, twin: str) -> dict[Word, str]:
    """So that "his car" becomes "her car", and "an African" becomes "a European"."""
    word = words[at]
    if word.key in ("her", "his") and is_possessive(words, at):
        return {word: match_case("his" if word.key == "her" else "her", word.text)}
    if not at or (before := words[at - 1]).key not in ("a", "an"):
        return {}
    article = "an" if twin[0].lower() in "aeiou" and not twin.lower().startswith("eu") else "a"
    return {before: match_case(article, before.text * (1 + word.text.isupper()))}
