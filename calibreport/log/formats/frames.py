"""Typed tables: Polars dataframes, and through them Parquet files."""

import json
import os
from abc import abstractmethod
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.layout import class_cell
from calibreport.log.formats.table import (
    BATCH_PROBABILITIES,
    BATCH_ROWS,
    FIRST_ROWS,
    LINE,
    Selection,
    Table,
    batch_of,
    line_numbers,
)
from calibreport.log.progress import is_watched
from calibreport.log.sources.opening import Source

_READ_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# pandas stores an index without a name under this one.
_PANDAS_INDEX = "__index_level_0__"
# Lists of class probabilities may be thousands long. Short ones are joined into larger batches.
_ROWS_OF_LISTS = 4096


class FrameTable(Table):
    def __init__(
        self, frame: pl.LazyFrame, name: str = "data", numbers: Collection[str] = ()
    ) -> None:
        """`numbers` are columns that hold numbers as text."""
        self._numbers = numbers
        self.name = name
        self._frame = frame
        schema = frame.collect_schema()
        self._fields: dict[str, pl.Expr] = {}
        for position, (column, dtype) in enumerate(schema.items()):
            self._fields.update(_plain_columns(column, pl.nth(position), dtype))
        if schema.get(_PANDAS_INDEX) == pl.Datetime and "time" not in schema:
            self._fields["time"] = self._fields.pop(_PANDAS_INDEX)
            self.outer_columns = ("time",)
        self.columns = list(self._fields)
        self.dialect = tuple(schema.dtypes())
        for position, (column, dtype) in enumerate(schema.items()):
            nested = dict(_nested_columns(column, pl.nth(position), dtype))
            self.nested_columns += tuple(nested)
            self._fields = nested | self._fields

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        size = BATCH_ROWS
        if class_cell(0) in selection:
            is_list = selection[class_cell(0)] in self.nested_columns
            size = _ROWS_OF_LISTS if is_list else max(BATCH_PROBABILITIES // len(selection), 1)
        line = 1
        # This is unstable, and has changed before: https://github.com/pola-rs/polars/issues/26930.
        for batch in self._selected(selection).collect_batches(chunk_size=size):
            yield batch_of(batch.to_dict(), line_numbers(line, len(batch)))
            line += len(batch)

    def _first_batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        yield self._selected(selection).head(FIRST_ROWS).collect()

    def holds_numbers(self, column: str) -> bool:
        (dtype,) = self._frame.select(self._fields[column]).collect_schema().dtypes()
        return dtype.is_numeric() or column in self._numbers

    def _selected(self, selection: Selection) -> pl.LazyFrame:
        return self._frame.select(**{cell: self._fields[name] for cell, name in selection.items()})


class ScannedTable(FrameTable):
    """A file that Polars reads by itself."""

    kind: str  # The format's name, for messages.

    def __init__(self, source: Source) -> None:
        # Without this, Polars panics on a zone such as +05:30. Only the instant is read anyway.
        # See https://github.com/pola-rs/polars/issues/18104.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        self._source = source
        content = b"".join(source.pieces()) if source.is_compressed else source.path
        try:
            super().__init__(self._scan(content), source.name)
        except _READ_ERRORS:
            raise self._damaged() from None

    @abstractmethod
    def _scan(self, content: bytes | Path) -> pl.LazyFrame: ...

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        # Polars reads the file by itself, so the fingerprint needs a reading of its own.
        before = self._version()
        with ThreadPoolExecutor(1) as background:
            fingerprinted = background.submit(self._source.take_fingerprint)
            try:
                rows = self._frame.select(pl.len()).collect().item() if is_watched() else 0
                for batch in super().batches(selection):
                    if rows and len(batch):
                        self._source.share_read = batch[LINE][-1] / rows
                    yield batch
            except _READ_ERRORS:
                raise self._damaged() from None
            fingerprinted.result()
        if self._version() != before:
            raise self._source.changed()

    def _first_batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        try:
            yield from super()._first_batches(selection)
        except _READ_ERRORS:
            raise self._damaged() from None

    def _version(self) -> tuple[int, int]:
        status = self._source.path.stat()
        return status.st_size, status.st_mtime_ns

    def _damaged(self) -> InputError:
        return InputError(
            f"{self._source.name} is a truncated or damaged {self.kind} file. "
            "Copy or export it again."
        )


class ParquetTable(ScannedTable):
    kind = "Parquet"

    def _scan(self, content: bytes | Path) -> pl.LazyFrame:
        return pl.scan_parquet(content, glob=False, hive_partitioning=False)


def _plain_columns(name: str, value: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    """A column in a type that can be read, or the fields of a struct under dotted names."""
    if isinstance(dtype, pl.Extension):
        if dtype.ext_name() == "pandas.period":
            frequency = json.loads(dtype.ext_metadata() or "{}").get("freq", "")
            yield name, _period_text(value.ext.storage(), frequency)
        else:
            yield from _plain_columns(name, value.ext.storage(), dtype.ext_storage())
    elif isinstance(dtype, pl.Struct):
        for position, field in enumerate(dtype.fields):
            yield from _plain_columns(f"{name}.{field.name}", value.struct[position], field.dtype)
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
        yield name, value.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    elif dtype == pl.Duration:
        yield name, value.to_physical()
    elif not dtype.is_nested() and dtype != pl.Object:
        yield name, value


def _nested_columns(name: str, value: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if dtype.is_nested() or dtype == pl.Object:
        yield name, value
    if isinstance(dtype, pl.Struct):
        for position, field in enumerate(dtype.fields):
            yield from _nested_columns(f"{name}.{field.name}", value.struct[position], field.dtype)


def _period_text(ordinal: pl.Expr, frequency: str) -> pl.Expr:
    """A pandas period as pandas prints it. It is stored as a number of periods since 1970."""
    if frequency == "D":
        return ordinal.cast(pl.Date)
    if frequency == "M":
        month = (ordinal % 12 + 1).cast(pl.String).str.zfill(2)
        return pl.format("{}-{}", ordinal // 12 + 1970, month)
    if frequency.startswith("Q"):
        return pl.format("{}Q{}", ordinal // 4 + 1970, ordinal % 4 + 1)
    if frequency.startswith(("Y", "A")):
        return (ordinal + 1970).cast(pl.String)
    return pl.format(f"{frequency} {{}}", ordinal)  # As text, it is not mistaken for a time.
