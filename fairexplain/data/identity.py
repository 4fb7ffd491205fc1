"""The terms that name a group outright, and swapping them for another group's."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import permutations, product
from typing import Annotated

import regex
from pydantic import ConfigDict, Field

from fairexplain.data.edits import match_case, replace_words
from fairexplain.data.languages.identifying import identify
from fairexplain.data.languages.language import ENGLISH, Language
from fairexplain.data.languages.lists import read_lists
from fairexplain.data.possessives import is_possessive
from fairexplain.data.words import Word, is_unspaced, join_words, split_words, word_key
from fairexplain.records import Record

_PIECE = regex.compile(r"[^'’#\-]+|.", regex.DOTALL)  # "he's" and "anti-gay" each hold an identity term
_LONGEST_SWAP = 4  # pieces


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
