"""The language of each row of a table."""

from functools import partial
from typing import NamedTuple

import pandas as pd

from fairexplain.data.columns import find_column, header_key
from fairexplain.data.languages import identifying
from fairexplain.data.languages.language import ENGLISH, Language
from fairexplain.errors import FairexplainError, naming
from fairexplain.records import Note, note

LANGUAGE = "language"


class RowLanguages(NamedTuple):
    codes: pd.Series  # empty where it is unknown
    language: Language
    notes: list[Note]


def language_of_rows(cells: pd.DataFrame, texts: pd.Series, given: str | None, column: str | None) -> RowLanguages:
    """As it is given, or as a column has it, or else as the texts show it."""
    if given and column:
        raise FairexplainError("Give the language of every text, or a column of languages, and not both.")
    codes = pd.Series(identifying.parse_language(given), texts.index) if given else _of_column(cells, column)
    if codes is not None and (found := identifying.commonest(codes)):
        notes = []
    else:
        found = identifying.languages_of(texts)
        codes = texts.map(partial(identifying.identify, among=found)) if found[1:] else pd.Series(found[0], texts.index)
        notes = [note("identified", languages=list(found))] if found != (ENGLISH,) else []
    notes += [note("mixed_languages", languages=list(found))] if len(found) > 1 else []
    return RowLanguages(codes, Language(found), [*notes, *Language(found).notes])


def _of_column(cells: pd.DataFrame, name: str | None) -> pd.Series | None:
    if name:
        column = find_column(cells, LANGUAGE, name)
        with naming(f"The column {name!r}"):
            return identifying.read_languages(_without_headers(column))
    likely = (_without_headers(own) for heading, own in cells.items() if header_key(str(heading)) in (LANGUAGE, "lang"))
    return next(map(identifying.read_languages, filter(identifying.names_languages, likely)), None)


def _without_headers(column: pd.Series) -> pd.Series:
    """Files that were joined repeat theirs."""
    return column.where(column.str.strip() != str(column.name).strip(), "")
