"""Lists that users bring: a line for each entry, or a column of a table."""

from os import PathLike
from pathlib import Path
from typing import Any

from fairexplain.data.columns import find_column, header_key, suggest_columns
from fairexplain.data.labelled import load_cells
from fairexplain.data.text_files import read_text
from fairexplain.data.words import check_text
from fairexplain.errors import FairexplainError

_LINES = (".txt", "")


def read_columns(path: Path, needed: str, optional: str) -> list[tuple[str, str]]:
    """A plain text file gives the first alone."""
    if path.suffix.lower() in _LINES:
        return [(line, "") for line in read_text(path).splitlines() if line.strip()]
    cells = load_cells(path, [needed])
    headings = [header_key(name) for name in cells.columns]
    if needed not in headings:
        raise FairexplainError(f"{path.name} has no column named {needed!r}. Add that heading, or save it as .txt.")
    second = (
        find_column(cells, optional, None).str.strip().str.casefold() if optional in headings else [""] * len(cells)
    )
    return [
        (first, other) for first, other in zip(find_column(cells, needed, None), second, strict=True) if first.strip()
    ]


def load_texts(data: Any) -> list[str]:
    """From a file of lines, a table, or a list."""
    if isinstance(data, str | PathLike) and Path(data).suffix.lower() in _LINES:
        texts = read_text(Path(data)).splitlines()
    elif (
        not isinstance(data, str | PathLike)
        and not hasattr(data, "columns")
        and all(isinstance(each, str) for each in data)
    ):
        texts = list(data)
    else:
        cells = load_cells(data, ["text"])
        texts = find_column(cells, "text", suggest_columns(cells)["text"]).tolist()
    texts = [text.strip() for text in texts if text.strip()]
    for text in texts:
        check_text(text)
    return texts
