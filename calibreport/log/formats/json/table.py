"""JSON records as a table, with nested fields under dotted names."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from calibreport.log.formats.json.records import (
    UNREADABLE,
    FieldPath,
    JsonRecords,
    as_line,
    value_at,
)
from calibreport.log.formats.python_values import cells_of, field_values
from calibreport.log.formats.table import (
    Selection,
    Table,
    Values,
    are_numbers,
    batch_of,
    line_numbers,
)
from calibreport.origin import Fault

# Python collects garbage far faster when few parsed records are alive at once.
_VALUE_BLOCK_BYTES = 2**18
# Polars gives a nested value as text, but leaves these characters in it without their escapes.
_NEEDS_ESCAPE = r"[\\\x00-\x1f]"


class JsonTable(Table):
    def __init__(self, records: JsonRecords) -> None:
        self.name = records.name
        self.records = records
        self.columns = list(records.fields)

    @property
    def regular_columns(self) -> list[str]:
        return self.records.regular_fields()

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        paths = {cell: self.records.fields[name] for cell, name in selection.items()}
        wanted = {path for spellings in paths.values() for path in spellings}
        schema = _schema(wanted) | {UNREADABLE: pl.String}
        fault = pl.when(pl.col(UNREADABLE).is_not_null()).then(int(Fault.BAD_LINE))
        first_line = 1
        for block in self.records.blocks():
            every_line = line_numbers(first_line, block.count(b"\n"))
            fields, lines = self._parse(block, schema, every_line)
            cells = {cell: _field(fields, spellings) for cell, spellings in paths.items()}
            for cell in self._nested(paths) if b"\\" in block else ():
                cells |= self._with_escapes(cells, cell, paths, block, lines - first_line)
            first_line += len(every_line)
            yield batch_of(cells, lines, fields.select(fault).to_series())

    def _nested(self, paths: dict[str, list[FieldPath]]) -> list[str]:
        sample = self.records.sample
        types = {cell: set(map(type, field_values(sample, own))) for cell, own in paths.items()}
        return [cell for cell in paths if types[cell] & {dict, list}]

    def _with_escapes(
        self,
        cells: dict[str, pl.Series],
        nested: str,
        paths: dict[str, list[FieldPath]],
        block: bytes,
        positions: pl.Series,
    ) -> dict[str, pl.Series]:
        """A nested cell and those inside it, read again where Polars's text may be no JSON."""
        rows = cells[nested].str.contains(_NEEDS_ESCAPE).arg_true()
        if not len(rows):
            return {}
        lines = block.split(b"\n")
        records = [self.records.parse(lines[at]) or {} for at in positions.gather(rows)]
        return {
            cell: cells[cell].scatter(rows, cells_of(field_values(records, spellings)))
            for cell, spellings in paths.items()
            if any(path[: len(outer)] == outer for path in spellings for outer in paths[nested])
        }

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        # Polars would give a nested value as text, but does not escape all that JSON must.
        for numbers, lines in self._some_lines():
            parsed = map(self.records.parse, lines)
            records = [{UNREADABLE: True} if record is None else record for record in parsed]
            faults = [Fault.BAD_LINE if UNREADABLE in record else None for record in records]
            fields = self.records.fields
            cells = {
                cell: cells_of(field_values(records, fields[name]))
                for cell, name in selection.items()
            }
            batch = batch_of(cells, pl.Series(numbers), pl.Series(faults, dtype=pl.Int8))
            yield batch, {name: field_values(records, fields[name]) for name in names}

    def holds_numbers(self, column: str) -> bool:
        return are_numbers(field_values(self.records.sample, self.records.fields[column]))

    def is_sometimes_in_text(self, column: str) -> bool:
        """Whether some records have a string where others have an object around the column."""
        path = self.records.fields[column][0]
        around = [path[:end] for end in range(1, len(path))]
        sample = self.records.sample if around else []
        return any(type(value_at(record, outer)) is str for outer in around for record in sample)

    def _some_lines(self) -> Iterator[tuple[Sequence[int], Sequence[bytes]]]:
        """The lines that are not empty, with their numbers, few enough at a time to be parsed."""
        first = 1
        for block in self.records.blocks(_VALUE_BLOCK_BYTES):
            lines = block.split(b"\n")[:-1]
            numbered = [pair for pair in enumerate(lines, first) if pair[1].strip()]
            first += len(lines)
            step = max(len(lines) * _VALUE_BLOCK_BYTES // len(block), 1)
            for start in range(0, len(numbered), step):
                numbers, texts = zip(*numbered[start : start + step], strict=True)
                yield numbers, texts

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
