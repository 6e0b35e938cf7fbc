"""A table with a row for each item of another table's records."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from calibreport.errors import InputError, did_you_mean
from calibreport.log.columns.layout import cell_of
from calibreport.log.columns.paths import opened, path_of
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.python_values import cells_of, field_values
from calibreport.log.formats.table import ROW_FAULT, Selection, Table, Values, are_numbers
from calibreport.log.paths.item_columns import (
    LONGEST_NAME,
    RECORD_LEVEL,
    ItemColumns,
    Place,
    Survey,
    is_bulky,
)
from calibreport.log.paths.items import Entries, Entry, item_level, items_of
from calibreport.log.paths.messages import dead_end
from calibreport.log.paths.routes import route_to
from calibreport.origin import TRUTH_ROLES, Fault, Role

# In these cells, an object of the record has a value for each item, under the item's key.
_CELLS_BY_KEY = {cell_of(role) for role in (*TRUTH_ROLES, Role.PREDICTED)}
_NO_ENTRY = Entry(None, {})


class ItemTable(Table):
    """It has no columns until `name_columns` is called, once every file has been surveyed."""

    def __init__(self, table: Table, survey: Survey, *, keeps_empty: bool) -> None:
        """With `keeps_empty`, a record without items has a row too, so that it is accounted for."""
        self._keeps_empty = keeps_empty
        self.name = table.name
        self.dialect = table.dialect
        self.survey = survey
        self.has_items = False
        self.is_one_record = isinstance(table, JsonTable) and table.records.is_one_record
        self._table = table
        self._route = route_to(survey.each, table)
        sample = table.records.sample if isinstance(table, JsonTable) else None
        for holder in self._holders(sample):
            for entries, fault in self._items(holder):
                survey.see(entries)
                self.has_items |= fault is None
        self._offer_record_columns(sample or [])

    def name_columns(self, columns: ItemColumns) -> None:
        self._columns = columns
        self.columns = columns.names
        self.inherited_columns = columns.inherited

    @property
    def regular_columns(self) -> list[str]:
        return self._columns.regular

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        return (batch for batch, _ in self.with_values(selection, []))

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        places = self._columns.places
        own = {name: self._own_column(places[name]) for name in (*selection.values(), *names)}
        # Most of the record's cells keep their types, and are only repeated.
        repeated = {
            cell: column
            for cell, name in selection.items()
            if (column := own[name]) in self._table.columns and cell not in _CELLS_BY_KEY
        }
        computed = {cell: name for cell, name in selection.items() if cell not in repeated}
        wanted = list(dict.fromkeys([*computed.values(), *names]))
        root = self._route.root if self._route else None
        asked = [column for column in dict.fromkeys([root, *map(own.get, wanted)]) if column]

        for records, values in self._table.with_values(repeated, asked):
            batch, record_of, rows = self._exploded(records, values[root] if root else None)
            columns = {}
            for name in wanted:
                column = own[name]
                if column:
                    columns[name] = [values[column][record] for record in record_of]
                else:
                    columns[name] = _values_at(places[name], rows)
            cells = []
            for cell, name in computed.items():
                is_by_key = cell in _CELLS_BY_KEY and name in self.inherited_columns
                found = self._by_key(columns[name], rows) if is_by_key else columns[name]
                cells.append(cells_of(found).alias(cell))
            yield batch.with_columns(cells), columns

    def holds_numbers(self, column: str) -> bool:
        _, values = next(self.with_values({}, [column]), (None, {column: []}))
        return are_numbers(values[column])

    def refusal(self) -> InputError:
        """For a log in which no record has an item."""
        each = self.survey.each
        if self._route:
            return dead_end(self._table, each, self._route, is_each=True)
        columns = [*self._table.columns, *self._table.nested_columns]
        remedy = f"{did_you_mean(each, columns)} Give --each the path of a list or an object."
        return self._table.header.only(columns).lacks(f"column {each!r}", remedy.strip())

    @property
    def steps_found(self) -> int:
        return self._route.at if self._route else 0

    def _holders(self, sample: list[Any] | None) -> Iterator[Any]:
        """What holds each record's items. Only JSON has a sample that shows late fields too."""
        if not self._route:
            return
        root = self._route.root
        sampled = list(map(path_of(root).follow, sample or []))
        # That sample goes by the keys on each line, and cannot see those inside a string.
        if sampled and not any(isinstance(holder, str) for holder in sampled):
            yield from sampled
        else:
            for _, values in self._table.with_values({}, [root]):
                yield from values[root]

    def _items(self, holder: Any) -> Iterator[tuple[Entries, Fault | None]]:
        return items_of(self.survey.path, holder, self.steps_found, {})

    def _offer_record_columns(self, sample: list[Any]) -> None:
        table = self._table
        root = self._route.root if self._route else ""
        columns = [*table.columns, *table.nested_columns]
        columns = [column for column in columns if not column.startswith(f"{root}.")]
        if self.steps_found == len(self.survey.path.steps):
            columns.remove(root)
        regular = {*table.regular_columns, *table.outer_columns} - {root}
        plain = [
            column
            for column in columns
            if column in regular and not any(map(is_bulky, map(path_of(column).follow, sample)))
        ]
        self.survey.see_record(columns, plain)

    @cached_property
    def _record_columns(self) -> set[str]:
        return {*self._table.columns, *self._table.nested_columns}

    def _own_column(self, place: Place) -> str | None:
        """This file's name for a column of the record, if it has that."""
        spellings = [path[0] for path in place.spellings] if place.level == RECORD_LEVEL else []
        return next((column for column in spellings if column in self._record_columns), None)

    def _exploded(
        self, records: pl.DataFrame, holders: list[Any] | None
    ) -> tuple[pl.DataFrame, list[int], list[Entries]]:
        """The records' cells once for each item, the position of each one's record, and them."""
        record_of: list[int] = []
        rows: list[Entries] = []
        faults: list[Fault | None] = []
        for record, holder in enumerate(holders or [None] * len(records)):
            for entries, fault in self._items(holder):
                if fault is Fault.NO_ITEMS and not self._keeps_empty:
                    continue
                record_of.append(record)
                rows.append(entries)
                faults.append(fault)
        batch = _shortened(records)[pl.Series(record_of, dtype=pl.UInt32)]
        if any(faults):
            batch = batch.with_columns(
                pl.col(ROW_FAULT).fill_null(pl.Series(faults, dtype=pl.Int8))
            )
        return batch, record_of, rows

    def _by_key(self, values: list[Any], rows: list[Entries]) -> list[Any]:
        level = item_level(self.survey.path)
        found = []
        last = inner = None
        for value, entries in zip(values, rows, strict=True):
            if value is not last:
                last, inner = value, opened(value)
            key = entries.get(level, _NO_ENTRY).key
            found.append(inner.get(str(key)) if isinstance(inner, dict) else value)
        return found


def _values_at(place: Place, rows: list[Entries]) -> list[Any]:
    entries = [row.get(place.level, _NO_ENTRY) for row in rows]
    if not place.spellings:
        return [entry.key for entry in entries]
    return field_values([entry.fields for entry in entries], place.spellings)


def _shortened(records: pl.DataFrame) -> pl.DataFrame:
    """Long texts as hashes. Repeated whole, they would cost the square of a record's size."""
    hashed = []
    for cells in records.iter_columns():
        if cells.dtype == pl.String and cells.estimated_size() > LONGEST_NAME:
            is_long = (cells.str.len_bytes() > LONGEST_NAME).fill_null(False)
            if is_long.any():
                hashed.append(cells.hash().cast(pl.String).zip_with(is_long, cells))
    return records.with_columns(hashed) if hashed else records
