"""JSON Lines, and JSON that holds a table. Numbers stay as they are spelled."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, starmap
from typing import Any

import pandas as pd

from fairexplain.data.columns import roles_named
from fairexplain.data.reading.records import Number, fields_of, from_records
from fairexplain.data.reading.text import Text

_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)
_NOT_SPACE = re.compile(r"\S")

Numbered = Iterator[tuple[int, Any]]


def read_json(text: Text, wanted: Sequence[str], *, by_lines: bool) -> pd.DataFrame:
    if text.first_character() == "[":
        records = _items(text.whole())
    else:
        records = _lines(text) if by_lines else _objects(text.whole(), wanted)
    try:
        return from_records(starmap(fields_of, records))
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON ({error.msg})") from error


def _lines(text: Text) -> Numbered:
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line)
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number} is not valid JSON ({error.msg})") from error


def _items(document: str) -> Numbered:
    """A list's items one by one, so that the limits apply before the rest is parsed."""
    position = _skip_space(document, document.index("[") + 1)
    for number in count(1):
        if document.startswith("]", position):
            break
        if number > 1:
            if not document.startswith(",", position):
                raise json.JSONDecodeError("Expecting ',' delimiter", document, position)
            position = _skip_space(document, position + 1)
        item, end = _DECODER.raw_decode(document, position)
        position = _skip_space(document, end)
        yield number, item
    if (rest := _skip_space(document, position + 1)) < len(document):
        raise json.JSONDecodeError("Extra data", document, rest)


def _objects(document: str, wanted: Sequence[str]) -> Numbered:
    """One object after another, as rows, or a single one that holds the rows."""

    def values() -> Iterator[Any]:
        position = _skip_space(document, 0)
        while position < len(document):
            value, end = _DECODER.raw_decode(document, position)
            position = _skip_space(document, end)
            yield value

    first = list(islice(rest := values(), 2))
    is_alone = len(first) == 1 and isinstance(first[0], dict)
    yield from enumerate(_rows_in(first[0], wanted) if is_alone else chain(first, rest), 1)


def _rows_in(whole: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    if roles_named((name for name, value in whole.items() if isinstance(value, str)), wanted) >= 2:
        return [whole]
    values = list(whole.values())
    lists = {name: value for name, value in whole.items() if isinstance(value, list) and value}
    tables = [name for name, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) > 1:
        raise ValueError(f"the lists {', '.join(map(repr, tables))} could each be the table; save one alone")
    if len(lists) == len(whole) > 1 and len({len(value) for value in values}) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if tables:
        return lists[tables[0]]
    if values and all(isinstance(value, dict) and all(map(str.isdecimal, value)) for value in values):
        # What pandas' to_json writes unless told otherwise: each column, by row number.
        numbers = dict.fromkeys(chain.from_iterable(values))
        return [{name: column.get(number) for name, column in whole.items()} for number in numbers]
    return [whole]


def _skip_space(document: str, position: int) -> int:
    found = _NOT_SPACE.search(document, position)
    return found.start() if found else len(document)
