"""What every format is read into: named columns, in batches of rows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from math import isnan
from typing import Any

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import class_cell

BATCH_ROWS = 300_000
# A batch of class probabilities has about this many of them, however many classes there are.
BATCH_PROBABILITIES = 1_000_000
FIRST_ROWS = 200
SAMPLE_COLUMNS, _SAMPLE_ROWS = 200, 5_000
# Beside the selected cells, every batch has each row's line, and its `Fault` or null.
LINE = "line"
ROW_FAULT = "row_fault"

# The wanted columns: the name to deliver each under, and its name in the table.
Selection = Mapping[str, str]
# For each of some columns, the Python value in each row of a batch.
Values = Mapping[str, list[Any]]
# Python's objects take many times the room of cells, so they are made for this many rows at once.
VALUE_ROWS = 5_000
_FRACTION = re.compile(r"\s*-?\d+\.\d+\s*")


@frozen
class Hints:
    """What the user's options say about a file before it is opened."""

    names: frozenset[str]  # Normalised column names that may matter. They reveal the header row.
    essential_names: frozenset[str]  # A sheet with one of these may be the one that is meant.
    response_fields: frozenset[str]  # A service's response has one of these.
    is_response: Callable[[dict[str, Any]], bool]
    encoding: str | None
    sheets: tuple[str, ...]
    sheet_flag: str
    each: str | None = None  # A JSON document that has this path is one record.
    given_names: tuple[str, ...] = ()  # As the user spelt them, with any accents and signs.


class Table(ABC):
    """It keeps nothing from one pass to the next, so that it can be read any number of times."""

    name: str
    columns: list[str]
    outer_columns: tuple[str, ...] = ()  # As in `Header`.
    inherited_columns: frozenset[str] = frozenset()  # As in `Header`.
    nested_columns: tuple[str, ...] = ()  # Further columns, for paths and class probabilities.
    # Consecutive tables of one dialect and with the same columns may be joined into one batch.
    dialect: object = None

    @property
    def header(self) -> Header:
        return Header(self.name, self.columns, self.outer_columns, self.inherited_columns)

    @property
    def regular_columns(self) -> list[str]:
        """The plain columns that rows usually have. In JSON, each record may have its own too."""
        return self.columns

    @abstractmethod
    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        """The selected cells, with LINE and ROW_FAULT. Empty rows are left out."""

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        """As `batches`, each with the values of the named columns, for a path to go into."""
        cells = {f"values_{at}": name for at, name in enumerate(names)}
        for batch in self.batches({**selection, **cells}):
            for part in batch.iter_slices(VALUE_ROWS):
                yield (
                    part.drop(*cells),
                    {name: part[cell].to_list() for cell, name in cells.items()},
                )

    def holds_numbers(self, column: str) -> bool:
        """Whether the source types the column's values as numbers, so that 12.50 is 12.5."""
        return False

    def first_rows(self, columns: Sequence[str]) -> list[pl.Series]:
        """The first cells of these columns, to see whether they hold class probabilities."""
        selection = {class_cell(at): column for at, column in enumerate(columns)}
        rows = next(filter(len, self._first_batches(selection)), None)
        if rows is None:
            return [pl.Series(dtype=pl.String) for _ in columns]
        return rows.head(FIRST_ROWS).select(*selection).get_columns()

    def sample(self) -> dict[str, pl.Series]:
        """Rows from all over the first batch, since a log may be sorted by its outcome."""
        columns = self.regular_columns[:SAMPLE_COLUMNS]
        selection = {f"cell_{at}": name for at, name in enumerate(columns)}
        batch = next(filter(len, self.batches(selection)), None) if selection else None
        if batch is None:
            return {}
        rows = batch.gather_every(len(batch) // _SAMPLE_ROWS + 1)
        return {
            name: rows[cell] for cell, name in selection.items() if not rows[cell].dtype.is_nested()
        }

    def _first_batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        """As `batches`. A table that can give a few rows for less work does that here."""
        return self.batches(selection)


class PartitionTable(Table):
    """A table with the keys of its partition as further columns."""

    def __init__(self, table: Table, keys: Mapping[str, str | None]) -> None:
        self.table = table
        self.keys = {name: value for name, value in keys.items() if name not in table.columns}
        self.name = table.name
        self.columns = [*table.columns, *self.keys]
        self.outer_columns = (*table.outer_columns, *self.keys)
        self.inherited_columns = table.inherited_columns
        self.nested_columns = table.nested_columns
        self.dialect = table.dialect

    @property
    def regular_columns(self) -> list[str]:
        return self.table.regular_columns

    def holds_numbers(self, column: str) -> bool:
        return column not in self.keys and self.table.holds_numbers(column)

    def first_rows(self, columns: Sequence[str]) -> list[pl.Series]:
        has_keys = any(column in self.keys for column in columns)
        return super().first_rows(columns) if has_keys else self.table.first_rows(columns)

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        own = {cell: name for cell, name in selection.items() if name not in self.keys}
        keys = [
            pl.lit(self.keys[name], pl.String).alias(cell)
            for cell, name in selection.items()
            if name in self.keys
        ]
        for batch in self.table.batches(own):
            yield batch.with_columns(keys)


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether some are numbers, and none is text like "1.10". Objects give their values."""
    plain = [
        one for value in values for one in (value.values() if type(value) is dict else [value])
    ]
    has_numbers = any(
        type(one) in (int, Decimal) or (isinstance(one, float) and not isnan(one)) for one in plain
    )
    return has_numbers and not any(type(one) is str and _FRACTION.fullmatch(one) for one in plain)


def batch_of(
    cells: Mapping[str, pl.Series], lines: pl.Series, faults: pl.Series | None = None
) -> pl.DataFrame:
    faults = pl.Series(dtype=pl.Int8).clear(len(lines)) if faults is None else faults.cast(pl.Int8)
    return pl.DataFrame({**cells, LINE: lines.cast(pl.Int64), ROW_FAULT: faults})


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)
