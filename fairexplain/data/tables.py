"""Reading a table as people save it, into cells of text. What the cells mean is for columns.py."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow

from fairexplain.data.reading.delimited import read_delimited
from fairexplain.data.reading.frames import read_object, read_parquet
from fairexplain.data.reading.json_files import read_json
from fairexplain.data.reading.text import Text
from fairexplain.data.reading.workbooks import read_workbook
from fairexplain.errors import FairexplainError
from fairexplain.progress import SILENT, Progress

_TEXT_TYPES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json")
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = (*_TEXT_TYPES, ".parquet", ".xlsx", *_UNPACKERS)

_REPORTED_BYTES = 2**20
_DAMAGED_PACKING = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_DAMAGED_CONTENT = (ValueError, LookupError, SyntaxError, pyarrow.ArrowException)


class _WatchedFile(io.FileIO):
    """Reports the farthest that it has been read."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress, self._size, self._farthest = progress, path.stat().st_size, 0

    def readinto(self, buffer: Any) -> int | None:
        if self._size and self.tell() >= self._farthest + _REPORTED_BYTES:
            self._farthest = self.tell()
            self._progress(min(self._farthest / self._size, 1))
        return super().readinto(buffer)


def read_table(
    path: Path, wanted: Sequence[str] = (), encoding: str | None = None, progress: Progress = SILENT
) -> pd.DataFrame:
    """Cells as typed, indexed by row number. `wanted` column names help to find the header under a title."""
    with reading(str(path)), io.BufferedReader(_WatchedFile(path, progress)) as file:
        return _read(file, path.name, wanted, encoding)


def parse_table(content: bytes, name: str, wanted: Sequence[str] = (), encoding: str | None = None) -> pd.DataFrame:
    with reading(name):
        return _read(io.BytesIO(content), name, wanted, encoding)


def from_memory(data: Any) -> pd.DataFrame:
    """Of a pandas or polars frame, an Arrow table, a datasets.Dataset, a list of records or a dict of columns."""
    with reading(f"the {type(data).__name__} as a table"):
        return read_object(data)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns what goes wrong with a table into a message."""
    try:
        yield
    except RecursionError as error:
        raise FairexplainError(f"Could not read {name}: it is nested too deeply to be a table.") from error
    except MemoryError as error:
        raise FairexplainError(f"Could not read {name}: it does not fit in memory. Drop rows or columns.") from error
    except (OSError, *_DAMAGED_PACKING, *_DAMAGED_CONTENT) as error:
        why = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise FairexplainError(f"Could not read {name}: {why}.") from error


def _read(file: IO[bytes], name: str, wanted: Sequence[str], encoding: str | None) -> pd.DataFrame:
    path = Path(name.lower())
    if path.suffix == ".parquet":
        return read_parquet(file)
    if path.suffix == ".xlsx":
        return read_workbook(file, wanted)
    if unpack := _UNPACKERS.get(path.suffix):
        file, path = unpack(file), Path(path.stem)
    if path.suffix not in _TEXT_TYPES:
        raise ValueError(
            f"its type is none of .parquet, .xlsx, or {', '.join(_TEXT_TYPES)} with or without {', '.join(_UNPACKERS)}"
        )
    text = Text(file, encoding)
    if "json" in path.suffix:
        return read_json(text, wanted, by_lines=path.suffix != ".json")
    return read_delimited(text, wanted)
