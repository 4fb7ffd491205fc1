"""From rows of cells, as text files and sheets have them, to a table under its header."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pandas as pd

from fairexplain import limits
from fairexplain.data.columns import roles_named
from fairexplain.data.reading import sizes

SAMPLE_ROWS = 50

Row = tuple[int, list[str]]  # a row's number as a spreadsheet shows it, and its cells


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    blank = cells_seen = 0
    for number, cells in rows:
        cells_seen += len(cells)
        sizes.check(cells_seen, limits.CELLS, "cells")
        if any(map(str.strip, filter(None, cells))):
            yield number, cells
        else:
            blank += 1
            sizes.check(blank, limits.BLANK_ROWS, "blank rows")


def under_header(rows: Iterator[Row], wanted: Sequence[str], *, is_sheet: bool = False) -> pd.DataFrame:
    """A cell beyond the header is a stray in a sheet. In a text file it shows that the row's cells have shifted."""
    sample = list(islice(rows, SAMPLE_ROWS))
    if len(sample) < 2:
        raise ValueError("it has no rows under a header")
    position = _header_position(sample, wanted, is_sheet)
    header = [cell.strip() for cell in sample[position][1]]
    while not header[-1]:
        header.pop()
    body, width, tally = {}, len(header), sizes.Tally()
    for number, cells in chain(sample[position + 1 :], rows):
        if not is_sheet and len(cells) > width and _filled(cells[width:]):
            raise ValueError(
                f"row {number} has more cells than the header's {width}; "
                "put quotes around any text that holds the separator"
            )
        body[number] = cells[:width] + [""] * (width - len(cells))
        tally.add_row(width, sum(map(len, body[number])))
    return pd.DataFrame(list(body.values()), index=list(body), columns=header, dtype=object)


def most_roles(sample: list[Row], wanted: Sequence[str]) -> int:
    most = max((_roles(cells, wanted) for _, cells in sample), default=0)
    return most if most >= 2 else 0


def usual_width(sample: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return Counter(len(cells) for _, cells in sample).most_common(1)[0] if sample else (0, 0)


def _header_position(sample: list[Row], wanted: Sequence[str], is_sheet: bool) -> int:
    """The first row that names the columns we look for or, failing that, that is as wide as the table."""
    roles = [_roles(cells, wanted) for _, cells in sample]
    if max(roles) >= 2:
        return roles.index(max(roles))
    width, fullest = usual_width(sample)[0], max(_filled(cells) for _, cells in sample)
    # A column of row numbers, as pandas and R write it, has no name.
    named = (_filled(cells) + (not cells[0].strip()) if is_sheet or len(cells) == width else 0 for _, cells in sample)
    return next((position for position, count in enumerate(named) if count >= 0.7 * fullest), 0)


def _roles(cells: list[str], wanted: Sequence[str]) -> int:
    return roles_named(filter(None, cells[: limits.COLUMNS]), wanted)


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
