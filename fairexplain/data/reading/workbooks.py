"""Excel's xlsx, a row at a time. Read whole, a sheet takes memory for every cell up to its farthest."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import IO, Any

import pandas as pd

from fairexplain import limits
from fairexplain.data.reading import grids, sizes


def read_workbook(file: IO[bytes], wanted: Sequence[str]) -> pd.DataFrame:
    import openpyxl  # slow, and most commands read no workbook

    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    sizes.check(unpacked // 2**20, limits.WORKBOOK_MEGABYTES, "megabytes once unpacked")
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
        samples = {sheet.title: list(islice(_rows(sheet), grids.SAMPLE_ROWS)) for sheet in book.worksheets}
        fit = {name: (grids.most_roles(sample, wanted), len(sample) > 1) for name, sample in samples.items()}
        best = [name for name in fit if fit[name] == max(fit.values())]
        if len(best) > 1 and samples[best[0]]:
            raise ValueError(f"the sheets {', '.join(map(repr, best))} could each be the table; save one alone")
        return grids.under_header(_rows(book[best[0]]), wanted, is_sheet=True)


def _rows(sheet: Any) -> Iterator[grids.Row]:
    sheet.reset_dimensions()  # or every row is padded to the size that the sheet claims
    rows = (["" if cell.value is None else _text(cell) for cell in row] for row in sheet.iter_rows())
    return grids.filled_rows(enumerate(rows, 1))


def _text(cell: Any) -> str:
    if cell.data_type == "e":  # #N/A, #DIV/0! and the like
        return ""
    if isinstance(cell.value, str) and "_x" in cell.value:
        from openpyxl.utils.escape import unescape

        # Each escape is a UTF-16 unit, so an emoji takes two.
        return str(unescape(cell.value).encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass"))
    return str(int(cell.value) if isinstance(cell.value, float) and cell.value.is_integer() else cell.value)
