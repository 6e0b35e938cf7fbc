"""JSON records as a table, with nested fields under dotted names."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from calibreport.log.columns.paths import path_of
from calibreport.log.formats.json_records import (
    UNREADABLE,
    FieldPath,
    JsonRecords,
    as_line,
    value_at,
)
from calibreport.log.formats.table import (
    LINE,
    VALUE_ROWS,
    Selection,
    Table,
    Values,
    batch_of,
    line_numbers,
)
from calibreport.log.sources.opening import BLOCK_BYTES
from calibreport.origin import Fault

# As Python's objects, records take about ten times the room of their text.
_VALUE_BLOCK_BYTES = 2**20


class JsonTable(Table):
    def __init__(self, records: JsonRecords) -> None:
        self.name = records.name
        self.records = records
        self.columns = list(records.fields)

    @property
    def regular_columns(self) -> list[str]:
        return self.records.regular_fields()

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        return (batch for batch, _, _ in self._blocks(selection, BLOCK_BYTES))

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        # Polars gives a nested value as text, but does not escape all that JSON needs escaped.
        for batch, block, first_line in self._blocks(selection, _VALUE_BLOCK_BYTES):
            lines = block.split(b"\n")
            for part in batch.iter_slices(VALUE_ROWS):
                records = [self.records.parse(lines[line - first_line]) for line in part[LINE]]
                yield part, {name: [*map(path_of(name).follow, records)] for name in names}

    def is_sometimes_in_text(self, column: str) -> bool:
        """Whether some records have a string where others have an object around the column."""
        path = self.records.fields[column][0]
        around = [path[:end] for end in range(1, len(path))]
        sample = self.records.sample if around else []
        return any(type(value_at(record, outer)) is str for outer in around for record in sample)

    def _blocks(self, selection: Selection, size: int) -> Iterator[tuple[pl.DataFrame, bytes, int]]:
        """Each batch, with its text and the number of the first line of that."""
        paths = {cell: self.records.fields[name] for cell, name in selection.items()}
        wanted = {path for spellings in paths.values() for path in spellings}
        schema = _schema(wanted) | {UNREADABLE: pl.String}
        fault = pl.when(pl.col(UNREADABLE).is_not_null()).then(int(Fault.BAD_LINE))
        first_line = 1
        for block in self.records.blocks(size):
            lines = line_numbers(first_line, block.count(b"\n"))
            next_line = first_line + len(lines)
            fields, lines = self._parse(block, schema, lines)
            cells = {cell: _field(fields, spellings) for cell, spellings in paths.items()}
            yield batch_of(cells, lines, fields.select(fault).to_series()), block, first_line
            first_line = next_line

    def _parse(
        self, block: bytes, schema: dict[str, Any], lines: pl.Series
    ) -> tuple[pl.DataFrame, pl.Series]:
        """A row for each line of the block that is not empty, and the numbers of those lines."""
        try:
            fields = pl.read_ndjson(block, schema=schema, ignore_errors=True)
        except pl.exceptions.PolarsError:
            fields = pl.DataFrame()
        if len(fields) == len(lines):
            return fields, lines
        texts = block.split(b"\n")[:-1]
        lines = lines.filter(pl.Series([bool(text.strip()) for text in texts]))
        if not len(lines):
            return pl.DataFrame(schema=schema), lines
        if len(fields) != len(lines):
            # Put a marker in place of each line that is no record, so that it costs that line only.
            mended = b"\n".join(as_line(self.records.parse(text)) for text in texts if text.strip())
            fields = pl.read_ndjson(mended, schema=schema, ignore_errors=True)
        return fields, lines


def _schema(paths: set[FieldPath]) -> dict[str, Any]:
    """Every field is read as text, so that ids keep their zeros and types may be mixed."""
    inner: dict[str, set[FieldPath]] = {}
    for path in sorted(paths):
        inner.setdefault(path[0], set()).add(path[1:])
    return {
        key: pl.String if () in rests else pl.Struct(_schema(rests)) for key, rests in inner.items()
    }


def _field(fields: pl.DataFrame, paths: list[FieldPath]) -> pl.Series:
    spellings = []
    for first, *inner in paths:
        column = fields.get_column(first)
        for key in inner:
            if isinstance(column.dtype, pl.Struct):
                column = column.struct.unnest().get_column(key)
            else:  # The object around it was wanted too, and so came as JSON text.
                column = column.str.json_path_match(f"$[{json.dumps(key, ensure_ascii=False)}]")
        spellings.append(pl.lit(column))
    return pl.select(pl.coalesce(spellings)).to_series()
