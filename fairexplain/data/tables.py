"""Reading a table as people save it, into cells of text. What the cells mean is for columns.py."""

import csv
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from fairexplain import limits
from fairexplain.data.columns import header_key, roles_named
from fairexplain.errors import FairexplainError

SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE_ROWS = 50

Line = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells

csv.field_size_limit(2**31 - 1)


def read_table(path: Path, wanted: Sequence[str] = ()) -> pd.DataFrame:
    """Cells as typed, indexed by row number. `wanted` column names help to find the header under a title."""
    try:
        return parse_table(path.read_bytes(), path.name, wanted)
    except OSError as error:
        raise FairexplainError(f"Could not read {path}: {error.strerror}.") from error


def parse_table(content: bytes, name: str, wanted: Sequence[str] = ()) -> pd.DataFrame:
    suffix = Path(name).suffix.lower()
    try:
        if suffix not in SUFFIXES:
            raise ValueError(f"its type is none of {', '.join(SUFFIXES)}")
        if suffix == ".parquet":
            return from_frame(pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable"))
        if suffix == ".xlsx":
            return _read_workbook(content, wanted)
        text = content.decode("utf-8-sig")
        return _read_json(text) if "json" in suffix else _read_delimited(text, wanted)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FairexplainError(f"{name} is not UTF-8 (see line {line}). Save it as 'CSV UTF-8'.") from error
    except (ValueError, KeyError, OSError, SyntaxError, zipfile.BadZipFile) as error:
        raise FairexplainError(f"Could not read {name}: {str(error).rstrip('.')}.") from error


def from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    limits.check(len(frame), limits.ROWS, "rows")
    cells = frame.astype(object).where(frame.notna(), "").map(str)
    return cells.set_axis([str(name).strip() for name in frame], axis=1).set_axis(range(1, len(frame) + 1))


def _read_json(text: str) -> pd.DataFrame:
    """JSON Lines, or one list of objects. Numbers stay as they are spelled."""
    records: dict[int, object] = {}
    is_list = text.lstrip().startswith("[")
    for number, line in enumerate([text] if is_list else io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                value = json.loads(line.rstrip(), parse_int=str, parse_float=str, parse_constant=lambda _: None)
            except json.JSONDecodeError as error:
                raise ValueError(f"line {number + error.lineno - 1} is not valid JSON ({error.msg})") from error
            records.update(enumerate(value, 1) if is_list else [(number, value)])
    if not records:
        raise ValueError("it has no rows")
    rows = []
    for number, record in records.items():
        if not isinstance(record, dict):
            raise ValueError(f"row {number} is not a JSON object")
        rows.append({header_key(key): cell for key, cell in record.items()})
    return from_frame(pd.DataFrame(rows, dtype=object)).set_axis(list(records))


def _read_workbook(content: bytes, wanted: Sequence[str]) -> pd.DataFrame:
    sheets = pd.read_excel(
        io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    lines = {
        name: [(number, cells) for number, cells in enumerate(sheet.map(str).to_numpy().tolist(), 1) if _filled(cells)]
        for name, sheet in sheets.items()
    }
    fit = {name: (_most_roles(rows[:_SAMPLE_ROWS], wanted), len(rows) > 1) for name, rows in lines.items()}
    best = [name for name in fit if fit[name] == max(fit.values())]
    if len(best) > 1 and lines[best[0]]:
        raise ValueError(f"the sheets {', '.join(map(repr, best))} could each be the table; save one alone")
    return _under_header(lines[best[0]], wanted)


def _read_delimited(text: str, wanted: Sequence[str]) -> pd.DataFrame:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"line {line} holds a NUL byte, so it is not UTF-8 text; save it as 'CSV UTF-8'")

    def fit(separator: str) -> tuple[int, bool, int, int]:
        sample = list(islice(_split(text, separator, strict=False), _SAMPLE_ROWS))
        width, rows = _usual_width(sample)
        return _most_roles(sample, wanted), width > 1, rows, width

    return _under_header(list(_split(text, max(_SEPARATORS, key=fit), strict=True)), wanted)


def _split(text: str, separator: str, *, strict: bool) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if _filled(cells):
                yield number, cells
    except csv.Error as error:
        raise ValueError(
            f"row {number + 1} has a quotation mark that is not closed at the end of its cell; "
            'put the whole cell in quotes and double the ones inside it ("")'
        ) from error


def _under_header(lines: list[Line], wanted: Sequence[str]) -> pd.DataFrame:
    if len(lines) < 2:
        raise ValueError("it has no rows under a header")
    limits.check(len(lines) - 1, limits.ROWS, "rows")
    position = _header_position(lines[:_SAMPLE_ROWS], wanted)
    header = [cell.strip() for cell in lines[position][1]]
    while not header[-1]:
        header.pop()
    body = {}
    for number, cells in lines[position + 1 :]:
        if _filled(cells[len(header) :]):
            raise ValueError(
                f"row {number} has more cells than the header's {len(header)}; "
                "put quotes around any text that holds the separator"
            )
        body[number] = cells[: len(header)] + [""] * (len(header) - len(cells))
    return pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)


def _header_position(sample: list[Line], wanted: Sequence[str]) -> int:
    """The first row that names the columns we look for or, failing that, that is as wide as the table."""
    roles = [roles_named(cells, wanted) for _, cells in sample]
    if max(roles) >= 2:
        return roles.index(max(roles))
    width, fullest = _usual_width(sample)[0], max(_filled(cells) for _, cells in sample)
    wide = (i for i, (_, cells) in enumerate(sample) if len(cells) == width and _filled(cells) >= 0.7 * fullest)
    return next(wide, 0)


def _most_roles(sample: list[Line], wanted: Sequence[str]) -> int:
    most = max((roles_named(cells, wanted) for _, cells in sample), default=0)
    return most if most >= 2 else 0


def _usual_width(sample: list[Line]) -> tuple[int, int]:
    return Counter(len(cells) for _, cells in sample).most_common(1)[0] if sample else (0, 0)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
