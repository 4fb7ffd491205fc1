"""Groups for a table that has none: the texts that mention each identity, by each language's lists."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
import regex
from pydantic import ConfigDict, Field

from fairexplain.data.languages.identifying import name_of
from fairexplain.data.languages.language import ENGLISH, Language, read_lists
from fairexplain.data.words import is_unspaced
from fairexplain.errors import FairexplainError
from fairexplain.records import Note, Record, note
from fairexplain.wording import listed

# These patterns are RE2's, which Arrow runs over a whole column at once. Its \b and \w know only ASCII.
_HANDLE_OR_LINK = r"https?://\S+|\bwww\.\S+|@\w+"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_START, _END = (rf"(?:{edge}|[^\pL\pN\pM]|[{_UNSPACED}])" for edge in "^$")


class _Lists(Record):
    model_config = ConfigDict(frozen=True, extra="forbid")

    unless: tuple[str, ...] = ()  # phrases that hold a term and mention nobody
    prefixes: tuple[str, ...] = ()  # that are written as one with a word
    attributes: dict[str, dict[str, tuple[str, ...]]] = Field(default_factory=dict)  # each group's terms


class Mentions(NamedTuple):
    held: pd.DataFrame  # a column for each group that some text mentions
    known: pd.Series  # False for a text in a language that has no lists
    notes: list[Note]


def find_mentions(texts: pd.Series, codes: pd.Series, language: Language, attributes: Sequence[str]) -> Mentions:
    """`codes` are the texts' languages. A text that has none is read by the lists of all of the table's."""
    wanted = _checked(attributes, language)
    lists = {code: read_lists(code, "mentions", _Lists) for code in sorted({*language.codes, *codes.unique()} - {""})}
    plain = texts.astype("str")
    if not (is_ascii := plain.str.isascii()).all():
        plain = plain.where(is_ascii, plain[~is_ascii].str.normalize("NFKC"))
    plain = plain.str.lower().str.replace(_HANDLE_OR_LINK, " ", regex=True)
    held: dict[str, pd.Series] = {}
    known = pd.Series(False, texts.index)
    for code, own in lists.items():
        if not (terms := _terms(own, wanted)):
            continue
        spoken = (codes == code) | ((codes == "") & (code in language.codes))
        known |= spoken
        prefixes = [prefix for each in own for prefix in each.prefixes]
        some = plain[spoken]
        some = some[some.str.contains(_pattern((term for each in terms.values() for term in each), prefixes))]
        if unless := [phrase for each in own for phrase in each.unless]:
            some = some.str.replace(_pattern(unless, prefixes), " ", regex=True)
        for group, each in terms.items():
            found = some.str.contains(_pattern(each, prefixes)).reindex(texts.index, fill_value=False)
            held[group] = held.get(group, False) | found
    if not known.any():
        raise FairexplainError(
            f"There are no lists of mentions for {listed(list(map(name_of, language.codes)))}. Add them, or name the "
            "language whose lists should serve, as in --language en."
        )
    if not (mentioned := {group: rows for group, rows in held.items() if rows.any()}):
        raise FairexplainError(f"No text mentions a group of {' or '.join(wanted)}, by the lists' terms.")
    notes = [note("mentions")]
    if not known.all():
        notes.append(note("mentions_unread", rows=int((~known).sum())))
    return Mentions(pd.DataFrame(mentioned), known, notes)


def mentionable(language: Language) -> list[str]:
    """The attributes that have lists."""
    lists = (each for code in (ENGLISH, *language.codes) for each in read_lists(code, "mentions", _Lists))
    return list(dict.fromkeys(name for each in lists for name in each.attributes))


def _checked(attributes: Sequence[str], language: Language) -> list[str]:
    known = {name.casefold(): name for name in mentionable(language)}
    typed = [name.strip() for each in attributes for name in each.split(",")]
    if unknown := [name for name in typed if name.casefold() not in known]:
        raise FairexplainError(f"There are no lists of mentions of {unknown[0]!r}. Use {', '.join(known.values())}.")
    return list(dict.fromkeys(known[name.casefold()] for name in typed))


def _terms(lists: Sequence[_Lists], attributes: Sequence[str]) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {}
    for attribute in attributes:
        for each in lists:
            for group, own in each.attributes.get(attribute, {}).items():
                terms.setdefault(" ".join(group.split()), []).extend(term for term in own if term.strip("* "))
    return {group: own for group, own in terms.items() if own}


def _pattern(terms: Iterable[str], prefixes: Sequence[str]) -> str:
    """A term is a whole word, except in a script without spaces. Its own spaces also match hyphens."""
    spaced, unspaced = list[str](), list[str]()
    for term in (unicodedata.normalize("NFKC", each).lower().strip() for each in terms):
        stem = r"[\s\-]+".join(map(_literal, regex.split(r"[\s\-]+", term.removesuffix("*"))))
        (unspaced if is_unspaced(term) else spaced).append(stem + (r"\pL*" if term.endswith("*") else ""))
    before = f"(?:{'|'.join(map(_literal, prefixes))})?" if prefixes else ""
    whole = [f"{_START}{before}(?:{'|'.join(spaced)}){_END}"] if spaced else []
    return "|".join([*whole, *unspaced])


def _literal(word: str) -> str:
    return regex.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", word)
