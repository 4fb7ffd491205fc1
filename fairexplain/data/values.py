"""What a cell means, however it is spelled."""

import ast
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
import regex

_TRUTH = {"true": "1", "false": "0"}
_LARGEST_HALF, _LONGEST_TYPED = 65504, 10


def category_key(value: str) -> str:
    """Case, stray spaces, a full stop, 1 / 1.0 / true and the like make no difference; '007' and '7' do."""
    key = " ".join(unicodedata.normalize("NFKC", value).casefold().split()).removesuffix(".")
    return _TRUTH.get(key) or regex.sub(r"^(-?\d+)(?:[.,]0{1,2}|(?:[.,]0+)?e\+?0+)$", r"\1", key)


def matching(value: str, known: Iterable[str]) -> str | None:
    """The known value that this one is a spelling of."""
    return next((each for each in known if category_key(each) == category_key(value)), None)


def one_spelling(cells: pd.Series) -> pd.Series:
    """Each value under its commonest spelling, with whole numbers written without a point."""
    spellings: dict[str, str] = {}
    for value in cells.value_counts().sort_index(ascending=False).sort_values(ascending=False, kind="stable").index:
        key = category_key(value)
        is_word = regex.search(r"\p{L}", key) or value.isalpha()  # true has the key 1
        spellings.setdefault(key, " ".join(value.split()) if is_word else key)
    return cells.map({value: spellings[category_key(value)] for value in cells.unique()})


def as_numbers(cells: pd.Series) -> pd.Series:
    """NaN where a cell is not one. A decimal comma is a point."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    numbers = pd.to_numeric(distinct.astype(object).str.replace(",", ".").str.replace("−", "-"), errors="coerce")
    return pd.Series(np.asarray(numbers, dtype=float)[codes], cells.index, name=cells.name)


def may_be_missing(value: str, *, loosely: bool = False) -> bool:
    """Whether it is a usual way of writing that there is no value. `loosely` adds those that a label may well be."""
    markers = ("na", "n/a", "nan", "null", "-", "?", *(("none", "unknown", "missing", "<na>", "-1") if loosely else ()))
    return value.casefold() in markers or (value.startswith("#") and value.endswith(("!", "?", "A")))


def items_of(cell: str, alone: Collection[str]) -> list[str]:
    """Of a list in a cell. A comma parts one only if a part also stands `alone`: "White, non-Hispanic" is one item."""
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return [str(item).strip() for item in ast.literal_eval(cell) if str(item).strip()]
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = cell[1:-1]
    parts = [part.strip() for part in regex.split(r"[;|,]", cell) if part.strip()]
    is_list = regex.search(r"[;|]", cell) or any(category_key(part) in alone for part in parts)
    return parts if is_list and not regex.fullmatch(r"[\d,.]+", cell) else [cell]


def as_typed(number: float) -> float:
    """0.7 in single precision widens to 0.699999988079071, and so would fall short of a threshold of 0.7."""
    if abs(number) < _LARGEST_HALF and float(np.float32(number)) == number and len(repr(number)) > _LONGEST_TYPED:
        return float(str(np.float16(number) if float(np.float16(number)) == number else np.float32(number)))
    return number
