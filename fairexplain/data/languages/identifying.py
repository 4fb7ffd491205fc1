"""Which language texts are in: as the user names it, or as CLD2 identifies it."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

import pandas as pd
import pycld2
import regex

from fairexplain.data.languages.language import ENGLISH
from fairexplain.data.splits import HANDLE_OR_LINK
from fairexplain.errors import FairexplainError

_LEAST_SHARE = 0.05  # of the identified texts, for a language to be one of a table's
_FEWEST_OF_ANOTHER = 10
_SAMPLED, _CHARACTERS_READ = 2000, 500
_RENAMED = {"iw": "he", "jw": "jv", "un": "", "xx": "", "nb": "no"}
_REFUSED = regex.compile(r"\p{C}")  # CLD2 raises on these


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
    return _NAMES.get(code, code)


def parse_language(spelling: object) -> str:
    """As in de, pt-BR or German."""
    typed = str(spelling).strip().casefold()
    if not regex.fullmatch("[a-z]{2,3}", code := _BY_NAME.get(typed) or _code(typed)):
        raise FairexplainError(f"{str(spelling)[:40]!r} is not a language. Give its code or its name: de, or German.")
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
    plain = _REFUSED.sub(" ", HANDLE_OR_LINK.sub(" ", text[:_CHARACTERS_READ]))
    found = (_code(each[1]) for each in pycld2.detect(plain, isPlainText=True, bestEffort=among is not None)[2])
    return next((code for code in found if among is None or code in among), "")


def commonest(codes: Iterable[str]) -> tuple[str, ...]:
    counts = Counter(filter(None, codes))
    ranked = sorted(counts, key=lambda code: (-counts[code], code))
    least = max(_LEAST_SHARE * counts.total(), _FEWEST_OF_ANOTHER)
    return (*ranked[:1], *(code for code in ranked[1:] if counts[code] >= least))


def languages_of(texts: Iterable[str]) -> tuple[str, ...]:
    """The commonest first. Texts that show no language are taken as English."""
    distinct = sorted(set(texts))
    found = list(map(identify, distinct[:: len(distinct) // _SAMPLED + 1]))
    return commonest(found) if any(found) and sum(map(bool, found)) >= _LEAST_SHARE * len(found) else (ENGLISH,)
