"""Which language texts are in: as the user names it, or as CLD2 identifies it."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

import pandas as pd
import pycld2
import regex

from fairexplain.data.languages.language import ENGLISH
from fairexplain.data.splits import replace_links
from fairexplain.errors import FairexplainError
from fairexplain.wording import capitalised, value_in_words

UNKNOWN_LANGUAGE = "und"  # as ISO 639 has it

_LEAST_SHARE = 0.05  # of the texts, for a language to be one of a table's
_FEWEST_OF_ANOTHER = 10
_LEAST_UNKNOWN, _MOSTLY = 0.2, 0.6
_FEWEST_LETTERS = 25  # in a text whose language would show, if it were a known one
_SAMPLED, _CHARACTERS_READ = 2000, 500
_RENAMED = {"iw": "he", "jw": "jv", "un": "", "xx": "", "nb": "no"}
_REFUSED = regex.compile(r"\p{C}")  # CLD2 raises on these


@cache
def _code(tag: str) -> str:
    first = regex.split("[-_]", tag.strip().casefold())[0]
    return _RENAMED.get(first, first)


_NAMES = {
    _code(tag): name.replace("_", " ").title()
    for name, tag in reversed(pycld2.LANGUAGES)
    if "-" not in tag and _code(tag)
}
_BY_NAME = {name.casefold(): code for code, name in _NAMES.items()}


def name_of(code: str) -> str:
    return "an unknown language" if code == UNKNOWN_LANGUAGE else _NAMES.get(code, code)


def parse_language(spelling: object) -> str:
    """As in de, pt-BR or German."""
    typed = str(spelling).strip().casefold()
    if not regex.fullmatch("[a-z]{2,3}", code := _BY_NAME.get(typed) or _code(typed)):
        raise FairexplainError(
            f"{capitalised(value_in_words(str(spelling)))} is not a language. Give its code or its name: de, or German."
        )
    return code


def read_languages(cells: pd.Series) -> pd.Series:
    return cells.map({cell: parse_language(cell) if cell.strip() else "" for cell in set(cells)})


def names_languages(cells: pd.Series) -> bool:
    """A column named "language" may as well be about tone, or code."""
    with suppress(FairexplainError):
        return set() < set(read_languages(cells)) - {""} <= _NAMES.keys()
    return False


def identify(text: str, among: Collection[str] | None = None) -> str:
    """Empty if it can't tell. With `among`, it guesses one of those even from a few words."""
    if among is None:
        return _detected(text, guessing=False)[0]
    if UNKNOWN_LANGUAGE in among:  # whose texts would be guessed to be in any of the others
        return code if (code := identify(text)) in among else UNKNOWN_LANGUAGE
    return next((code for code in _detected(text, guessing=True) if code in among), "")


def _detected(text: str, *, guessing: bool) -> list[str]:
    plain = _REFUSED.sub(" ", replace_links(text[:_CHARACTERS_READ], " "))
    return [_code(each[1]) for each in pycld2.detect(plain, isPlainText=True, bestEffort=guessing)[2]]


def commonest(codes: Iterable[str]) -> tuple[str, ...]:
    counts = Counter(filter(None, codes))
    ranked = sorted(counts, key=lambda code: (-counts[code], code))
    least = max(_LEAST_SHARE * counts.total(), _FEWEST_OF_ANOTHER)
    return (*ranked[:1], *(code for code in ranked[1:] if counts[code] >= least))


def languages_of(texts: Iterable[str]) -> tuple[str, ...]:
    """The commonest first. Texts too short to show a language are taken as English.

    CLD2 scatters the texts of a language that it doesn't know over many, and is seldom sure of them. So a language
    counts only if CLD2 is sure of most of the texts that it guesses to be in it. The others' texts are one unknown.
    """
    distinct = sorted(set(texts))
    sample = distinct[:: len(distinct) // _SAMPLED + 1]
    guesses = [_detected(text, guessing=True)[0] for text in sample]
    sure, guessed = Counter(filter(None, map(identify, sample))), Counter(guesses)
    common = {code: count for code, count in sure.items() if count >= _LEAST_SHARE * len(sample) / 2}
    counts = Counter({code: count for code, count in common.items() if count > guessed[code] / 2})
    if not counts:
        counts.update({code: len(sample) for code in (ENGLISH, *common) if guessed[code] > _MOSTLY * len(sample)})
    strange = (text for text, guess in zip(sample, guesses, strict=True) if guess not in counts)
    unknown = sum(sum(map(str.isalpha, replace_links(text))) >= _FEWEST_LETTERS for text in strange)
    if unknown >= max(_LEAST_UNKNOWN * len(sample), _FEWEST_OF_ANOTHER):
        counts[UNKNOWN_LANGUAGE] = sum(guess not in counts for guess in guesses)
    return commonest(counts.elements()) or commonest(Counter(common).elements())[:1] or (ENGLISH,)
