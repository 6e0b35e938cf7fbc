"""Typed tables: Parquet files, and dataframes and arrays in memory."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.log.formats.table import BATCH_ROWS, Selection, Table, batch_of, line_numbers
from calibreport.log.sources.opening import Source


class FrameTable(Table):
    def __init__(self, frame: pl.LazyFrame, name: str = "data") -> None:
        self.name, self._frame = name, frame
        schema = frame.collect_schema()
        self._fields = dict(
            _leaves({name: (pl.nth(at), dtype) for at, (name, dtype) in enumerate(schema.items())})
        )
        self.columns = list(self._fields)
        self.dialect = tuple(schema.dtypes())

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        line = 1
        selected = self._frame.select(
            **{alias: self._fields[name] for alias, name in selection.items()}
        )
        for batch in selected.collect_batches(chunk_size=BATCH_ROWS):
            yield batch_of(batch.to_dict(), line_numbers(line, len(batch)))
            line += len(batch)


class ParquetTable(FrameTable):
    def __init__(self, source: Source) -> None:
        self._source = source
        content = b"".join(source.pieces()) if source.is_gzipped else source.path
        try:
            super().__init__(
                pl.scan_parquet(content, glob=False, hive_partitioning=False), source.name
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise self._damaged() from None

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        before = self._version()
        with ThreadPoolExecutor(1) as background:
            fingerprinted = background.submit(lambda: all(self._source.pieces()))
            try:
                yield from super().batches(selection)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
                raise self._damaged() from None
            fingerprinted.result()
        if self._version() != before:
            raise self._source.changed()

    def _version(self) -> tuple[int, int]:
        status = self._source.path.stat()
        return status.st_size, status.st_mtime_ns

    def _damaged(self) -> InputError:
        return InputError(
            f"{self._source.name} is a truncated or damaged Parquet file. Copy or export it again."
        )


class ArrayTable(Table):
    """Columns of pandas, numpy or plain Python, converted only when they are wanted."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.name, self._arrays, self.columns = "data", arrays, list(arrays)

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        columns = {alias: _series(name, self._arrays[name]) for alias, name in selection.items()}
        if len({len(column) for column in columns.values()}) > 1:
            lengths = ", ".join(
                f"{selection[alias]} has {len(column):,}" for alias, column in columns.items()
            )
            raise InputError(
                f"The arrays differ in length ({lengths}). Give one value of each for every decision."
            )
        arrays = [self._arrays[name] for name in selection.values()]
        indexes = [array.index for array in arrays if hasattr(array, "reindex")]
        if any(not index.equals(indexes[0]) and index.isin(indexes[0]).all() for index in indexes):
            raise InputError(
                "The series have the same index in different orders. Align them, or put them in one frame."
            )
        whole = batch_of(columns, line_numbers(1, len(next(iter(columns.values())))))
        yield from whole.iter_slices(BATCH_ROWS)


def table_of(data: Any) -> Table:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return FrameTable(data.lazy())
    if hasattr(data, "items"):  # A pandas frame, or a dict of arrays.
        return ArrayTable({str(name): column for name, column in data.items()})
    raise InputError(
        f"Cannot audit a {type(data).__name__}. Give a path, a dataframe, or confidences and outcomes."
    )


def _leaves(fields: Mapping[str, tuple[pl.Expr, Any]]) -> Iterator[tuple[str, pl.Expr]]:
    """Every plain column, with the fields of structs under dotted names."""
    for name, (value, dtype) in fields.items():
        if isinstance(dtype, pl.Struct):
            yield from _leaves(
                {
                    f"{name}.{f.name}": (value.struct[at], f.dtype)
                    for at, f in enumerate(dtype.fields)
                }
            )
        elif not dtype.is_nested() and dtype not in (pl.Object, pl.Binary, pl.Duration):
            yield name, value


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if getattr(getattr(values, "dtype", None), "tz", None):
        return _series(name, values.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if np.ma.is_masked(values):
        return _series(name, values.data).set(pl.Series(np.ma.getmaskarray(values)), None)
    if hasattr(values, "isna") and np.asarray(values).dtype.kind == "O":
        values = values.astype(object).where(values.notna(), None)
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.empty((0, 0))
    if array.ndim != 1:
        raise InputError(
            f"{name} must be a flat array, one value a decision. From class probabilities, take the top."
        )
    if array.dtype.kind == "M":
        return pl.Series(array.astype("datetime64[us]"))
    if array.dtype.kind in "biuf":
        return pl.Series(array)
    return pl.Series(
        [None if value is None else str(value) for value in array.tolist()], dtype=pl.String
    )
