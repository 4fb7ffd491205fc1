"""The limits on a table, checked as it is read: a small file can unpack to any size."""

from fairexplain import limits


class Tally:
    def __init__(self) -> None:
        self._rows = self._characters = 0

    def add_row(self, columns: int, characters: int) -> None:
        self._rows += 1
        self._characters += characters
        check_shape(self._rows, columns)
        check(self._characters, limits.TABLE_CHARACTERS, "characters")


def check_shape(rows: int, columns: int) -> None:
    check(rows, limits.ROWS, "rows")
    check(columns, limits.COLUMNS, "columns")
    check(rows * columns, limits.CELLS, "cells")


def check(so_far: int, limit: int, what: str) -> None:
    if so_far > limit:
        raise ValueError(f"it has too many {what}; the limit is {limit:,}")
