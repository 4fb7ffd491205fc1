"""Parquet, and tables in memory. Other libraries' tables are known by what they can do, so none is imported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
from pandas.api.types import infer_dtype

from fairexplain import limits
from fairexplain.data.reading import sizes
from fairexplain.data.reading.json_files import Fields, cell_text, fields_of, from_records, rows_of_columns

_BATCH_ROWS = 1000


def read_parquet(file: IO[bytes]) -> pd.DataFrame:
    parquet = pyarrow.parquet.ParquetFile(file)
    sizes.check_shape(parquet.metadata.num_rows, parquet.metadata.num_columns)
    schema, batches = parquet.schema_arrow, parquet.iter_batches(_BATCH_ROWS)
    if parquet.metadata.num_rows and schema.names and not any(map(_may_nest, schema.types)):
        return _flat_batches(schema.names, batches)
    return from_records(enumerate(_arrow_rows(batches), 1))


def _may_nest(kind: Any) -> bool:
    return bool(pyarrow.types.is_nested(kind) or isinstance(kind, pyarrow.BaseExtensionType))


def _flat_batches(names: Sequence[str], batches: Iterable[Any]) -> pd.DataFrame:
    columns, characters = [list[str]() for _ in names], 0
    for batch in batches:
        for cells, column in zip(columns, batch.columns, strict=True):
            more = [str(each) if isinstance(each, str | int) else cell_text(each) for each in column.to_pylist()]
            characters += sum(map(len, more))
            sizes.check(characters, limits.TABLE_CHARACTERS, "characters")
            cells += more
    return _as_table(names, columns)


def _as_table(names: Iterable[object], columns: Sequence[Any]) -> pd.DataFrame:
    cells = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(1, len(columns[0]) + 1), dtype=object)
    return cells.set_axis([str(name).strip() for name in names], axis=1)


def read_object(data: Any) -> pd.DataFrame:
    if isinstance(data, list | tuple):
        return from_records(starmap(fields_of, enumerate(data, 1)))
    if isinstance(data, pd.DataFrame) and (cells := _flat_cells(data)) is not None:
        return cells
    return from_records(enumerate(_rows(data), 1))


def _flat_cells(frame: pd.DataFrame) -> pd.DataFrame | None:
    """A column at a time, which is many times quicker than by rows. None if a cell may hold further columns."""
    sizes.check_shape(*frame.shape)
    if frame.empty or not all(_is_flat(column) for _, column in frame.items()):
        return None
    columns = [_flat_column(column) for _, column in frame.items()]
    sizes.check(sum(sum(map(len, column)) for column in columns), limits.TABLE_CHARACTERS, "characters")
    return _as_table(frame.columns, columns)


def _is_flat(column: pd.Series) -> bool:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return column.dtype.kind in "biufM" or infer_dtype(column.cat.categories if is_categorical else column) == "string"


def _flat_column(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "OU":
        return np.asarray(column.astype(object).where(column.notna(), ""), dtype=object)
    codes, distinct = pd.factorize(column)
    written = distinct.astype(str).tolist() if column.dtype.kind == "M" else map(cell_text, distinct.tolist())
    return np.array([*written, ""], dtype=object)[codes]


def _rows(data: Any) -> Iterator[Fields]:
    if isinstance(data, pd.DataFrame):
        return rows_of_columns(data.columns, (column for _, column in data.items()))
    if isinstance(data, Mapping):
        _check_columns(data)
        return rows_of_columns(data, data.values())
    if _is_dataset(data):
        return _dataset_rows(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return _arrow_rows(pyarrow.RecordBatchReader.from_stream(data))
    raise ValueError(
        "give a file's path, a pandas or polars frame, an Arrow table, a datasets.Dataset, "
        "a list of records or a dict of columns"
    )


def _check_columns(columns: Mapping[Any, Any]) -> None:
    for name, column in columns.items():
        if _is_dataset(column) or isinstance(column, pd.DataFrame):
            raise ValueError(f"it holds whole tables; give one of them, such as data[{name!r}]")
        is_array = isinstance(column, Sequence | np.ndarray) or (hasattr(column, "dtype") and np.ndim(column) == 1)
        if not is_array or isinstance(column, str | bytes):
            raise ValueError(f"its {name!r} is not a list of values")
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise ValueError(f"its columns differ in length, from {min(lengths):,} to {max(lengths):,}")


def _is_dataset(data: Any) -> bool:
    return hasattr(data, "features") and hasattr(data, "with_format")


def _dataset_rows(dataset: Any) -> Iterator[Fields]:
    """A ClassLabel is stored as a position among its names, and as -1 where there is none."""
    features = dataset.features or {}
    classes = {name: dict(enumerate(kind.names)) for name, kind in features.items() if hasattr(kind, "int2str")}
    for fields in _arrow_rows(dataset.with_format("arrow").iter(_BATCH_ROWS)):
        yield ((name, classes[name].get(value) if name in classes else value) for name, value in fields)


def _arrow_rows(batches: Iterable[Any]) -> Iterator[Fields]:
    for batch in batches:
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            part = batch.slice(start, _BATCH_ROWS)
            yield from rows_of_columns(part.schema.names, (column.to_pylist() for column in part.columns))
