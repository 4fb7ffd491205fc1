"""CSV and its relatives."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from fairexplain import limits
from fairexplain.data.reading import grids
from fairexplain.data.reading.grids import Row
from fairexplain.data.reading.text import Text

_SEPARATORS = (",", ";", "\t", "|")
_QUOTE_IT = 'put the whole cell in quotes and double the ones inside it ("")'

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))


class _QuotingError(ValueError):
    """The file's quotation marks don't enclose cells."""


def read_delimited(text: Text, wanted: Sequence[str]) -> pd.DataFrame:
    def fit(separator: str) -> tuple[int, bool, int, int]:
        sample = list(islice(grids.filled_rows(_split(text.lines(), separator, strict=False)), grids.SAMPLE_ROWS))
        width, rows = grids.usual_width(sample)
        return grids.most_roles(sample, wanted), width > 1, rows, width

    separator = max(_SEPARATORS, key=fit)
    try:
        return _read_quoted(text, separator, wanted)
    except _QuotingError:
        if separator == "\t" and (table := _read_unquoted(text, wanted)) is not None:
            return table
        raise


def _read_quoted(text: Text, separator: str, wanted: Sequence[str]) -> pd.DataFrame:
    row_lines: list[str] = []
    suspects: dict[int, list[list[str]]] = {}  # rows of several lines, each of which is as wide as a row

    def lines() -> Iterator[str]:
        for line in text.lines():
            row_lines.append(line)
            yield line

    def rows() -> Iterator[Row]:
        for number, cells in _split(lines(), separator, strict=True):
            if len(row_lines) > 1:
                apart = [line.split(separator) for line in row_lines if line.strip()]
                if all(len(line) == len(cells) for line in apart):
                    suspects[number] = apart
            row_lines.clear()
            yield number, cells

    table = grids.under_header(grids.filled_rows(rows()), wanted)
    _check_none_swallowed(table, suspects)
    return table


def _check_none_swallowed(table: pd.DataFrame, suspects: dict[int, list[list[str]]]) -> None:
    """Two stray quotation marks make the rows between them one valid cell. Their labels give them away."""
    for position in range(table.shape[1] if suspects else 0):
        values = set(table.iloc[:, position].str.strip()) - {""}
        for number, lines in suspects.items():
            if sum(line[position].strip() in values for line in lines if position < len(line)) > 1:
                raise _QuotingError(
                    f"row {number} has a quotation mark that makes one cell of {len(lines)} lines which look like "
                    f"rows; {_QUOTE_IT} or, if they are one text, save the table as xlsx or JSON Lines"
                )


def _read_unquoted(text: Text, wanted: Sequence[str]) -> pd.DataFrame | None:
    """Many programs write TSV with no quoting, a row to a line. None if a line is too short for that to be so."""
    widths = {}

    def rows() -> Iterator[Row]:
        for number, line in enumerate(text.lines(), 1):
            cells = line.rstrip("\r\n").split("\t")
            widths[number] = len(cells)
            yield number, cells

    table = grids.under_header(grids.filled_rows(rows()), wanted)
    return table if all(widths[number] >= table.shape[1] for number in table.index) else None


def _split(lines: Iterator[str], separator: str, *, strict: bool) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), 1):
            yield number, cells
    except csv.Error as error:
        if strict:
            raise _QuotingError(
                f"row {number + 1} has a quotation mark that is not closed at the end of its cell; {_QUOTE_IT}"
            ) from error
