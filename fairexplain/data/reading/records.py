"""From rows of named values, which may be nested, to cells of text."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from fairexplain.data.columns import header_key
from fairexplain.data.reading import sizes
from fairexplain.data.values import as_typed

Fields = Iterable[tuple[Any, Any]]

_column_key = lru_cache(maxsize=4096)(header_key)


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
            value = _text(value)
        yield f"{prefix}{name}", str(value)


def _unwrapped(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return _unwrapped(value[0]) if isinstance(value, list | tuple) and len(value) == 1 else value


def _text(value: Any) -> str:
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
