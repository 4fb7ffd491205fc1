"""JSON and JSON Lines, from rows of named values to cells of text. Numbers stay as they are spelled."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, count, islice, starmap
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.data.columns import header_key, roles_named
from fairexplain.data.reading import sizes
from fairexplain.data.reading.text import Text
from fairexplain.data.values import as_typed

Fields = Iterable[tuple[Any, Any]]

_column_key = lru_cache(maxsize=4096)(header_key)
_NOT_SPACE = re.compile(r"\S")

Numbered = Iterator[tuple[int, Any]]


class Number(str):
    """A number as its file spells it."""


def from_records(records: Iterable[tuple[int, Fields]]) -> pd.DataFrame:
    """Rows may spell a field's name differently. Two such fields in one row stay two columns."""
    names: list[str] = []
    positions: dict[str, int] = {}
    rows: dict[int, list[str]] = {}
    tally = sizes.Tally()
    for number, fields in records:
        cells: dict[int, str] = {}
        for name, cell in _cells(fields):
            key = _column_key(name)
            while positions.get(key) in cells:
                key += "\0"
            if key not in positions:
                positions[key] = len(names)
                names.append(name.strip())
                sizes.check_shape(len(rows), len(names))
            cells[positions[key]] = cell
        tally.add_row(len(names), sum(map(len, cells.values())))
        rows[number] = [cells.get(position, "") for position in range(len(names))]
    if not rows:
        raise ValueError("it has no rows")
    for row in rows.values():
        row += [""] * (len(names) - len(row))
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)


def fields_of(number: int, record: object) -> tuple[int, Fields]:
    if not isinstance(record, Mapping):
        raise ValueError(f"row {number} is not an object with named fields")
    return number, record.items()


def rows_of_columns(names: Iterable[Any], columns: Iterable[Iterable[Any]]) -> Iterator[Fields]:
    names = list(names)
    return (zip(names, row, strict=True) for row in zip(*columns, strict=True))


def _cells(fields: Fields, prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in fields:
        if not isinstance(value, str | int):
            value = _unwrapped(value)
            if isinstance(value, Mapping):
                yield from _cells(value.items(), f"{prefix}{name}.")
                continue
            value = cell_text(value)
        yield f"{prefix}{name}", str(value)


def _unwrapped(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return _unwrapped(value[0]) if isinstance(value, list | tuple) and len(value) == 1 else value


def cell_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return _json(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # a row whose text is then broken is skipped by name
    if pd.isna(value) is True:
        return ""
    return str(as_typed(float(value)) if isinstance(value, float) else value)


def _json(value: Any) -> str:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_json, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_json(str(name))}: {_json(each)}" for name, each in value.items()) + "}"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False, default=str)


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=lambda _: None)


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
