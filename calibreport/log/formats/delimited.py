"""CSV and its relatives: commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from calibreport.errors import InputError
from calibreport.log.decisions.schema import Status
from calibreport.log.formats.table import (
    HEADER_SEARCH_ROWS,
    Hints,
    Selection,
    Table,
    batch_of,
    find_header,
    line_numbers,
    without_filler,
)
from calibreport.log.sources.opening import MAX_LINE_BYTES, Source

MAX_COLUMNS = 10_000
_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**16
_MAX_LINES_IN_FIELD = 10_000


class DelimitedTable(Table):
    def __init__(self, source: Source, hints: Hints) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        self.name, self._source = source.name, source
        head = b"".join(islice(source.blocks(_HEAD_BYTES), 2)).decode(errors="replace")
        lines = head.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
        headers = {
            separator: find_header((_cells(line, separator) for line in lines), hints)
            for separator in [separator for separator in _SEPARATORS if separator in head] or ","
        }
        self.dialect = self._separator = max(
            headers, key=lambda separator: headers[separator].score
        )
        self._header_index, self._header = (
            headers[self._separator].index,
            headers[self._separator].names,
        )
        if len(self._header) > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has more than {MAX_COLUMNS:,} columns. Export only those that you need."
            )
        self.columns = [name for name in self._header if name]

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        line, to_skip = self._header_index + 2, self._header_index + 1
        for block in self._whole_records():
            if to_skip:
                *skipped, block = block.split(b"\n", to_skip)
                to_skip -= len(skipped)
            if not block:
                continue
            cells, lines, line = self._parse(block, line)
            *fields, surplus = cells.get_columns()
            if "stated" in selection and line - lines[0] > len(cells):
                self._check_no_row_is_swallowed(
                    cells, lines, self._header.index(selection["stated"])
                )
            # An unquoted separator has shifted the row's values, so none of them can be trusted.
            faults = None
            if surplus.null_count() < len(surplus):
                faults = pl.select(
                    pl.when(surplus.str.strip_chars() != "").then(int(Status.EXTRA_FIELDS))
                ).to_series()
            selected = {
                alias: fields[self._header.index(name)] for alias, name in selection.items()
            }
            yield without_filler(batch_of(selected, lines, faults), fields, self._header)

    def _check_no_row_is_swallowed(
        self, cells: pl.DataFrame, lines: pl.Series, position: int
    ) -> None:
        """Two stray quotation marks are valid CSV, and make one field of all the rows between them."""
        cut = re.escape(self._separator) if self._separator != "\t" else r"\t"
        row = rf"\n([^{cut}\n]*{cut}){{{position}}}[01][.,]\d+({cut}|\r?\n|$)"
        holds_rows = pl.all().str.contains(row) & (
            pl.all().str.count_matches(cut) >= len(self._header) - 1
        )
        if len(found := lines.filter(cells.select(pl.any_horizontal(holds_rows)).to_series())):
            raise InputError(
                f"{self.name}, line {found[0]}: a quotation mark opens a field that takes in the next rows. "
                "Export the file with its text quoted, or without that column."
            )

    def _whole_records(self) -> Iterator[bytes]:
        """Blocks that do not end inside a quoted field."""
        rest = b""
        for block in self._source.blocks():
            block, rest = rest + block, b""
            if b'"' in block and block.count(b'"') % 2:
                end, quotes = len(block), 0
                for _ in range(_MAX_LINES_IN_FIELD):
                    start = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
                    quotes, end = quotes + block.count(b'"', start, end), start
                    if quotes % 2:
                        block, rest = (block[:end], block[end:]) if end else (block, b"")
                        break
            yield block
        yield rest

    def _parse(self, block: bytes, line: int) -> tuple[pl.DataFrame, pl.Series, int]:
        """A block's cells, with one surplus column; the line where each row starts; and the next block's line."""
        schema = {str(position): pl.String for position in range(len(self._header) + 1)}
        has_quotes = b'"' in block
        if has_quotes and (block.count(b'"') % 2 or f'{self._separator} "'.encode() in block):
            return self._parse_loosely(block, line, list(schema))
        try:
            cells = pl.scan_csv(
                block,
                has_header=False,
                separator=self._separator,
                schema=schema,
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
            ).collect()
        except pl.exceptions.PolarsError:
            return self._parse_loosely(block, line, list(schema))
        if not has_quotes or block.count(b"\n") == len(cells):
            return cells, line_numbers(line, len(cells)), line + len(cells)
        heights = cells.select(
            pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)) + 1
        ).to_series()
        return cells, (heights.cum_sum() - heights).cast(pl.Int64) + line, line + block.count(b"\n")

    def _parse_loosely(
        self, block: bytes, line: int, names: list[str]
    ) -> tuple[pl.DataFrame, pl.Series, int]:
        """Read quotes as people type them (5" disk, or a space before a quoted field), which Polars refuses."""
        text = io.StringIO(block.decode(errors="replace"), newline="")
        reader = csv.reader(text, delimiter=self._separator, skipinitialspace=True, strict=True)
        rows, starts = [], [line]
        try:
            for row in reader:
                rows.append((row + [""] * len(names))[: len(names)])
                starts.append(line + reader.line_num)
        except csv.Error:
            raise InputError(
                f"{self.name}, line {starts[-1]}: a quotation mark opens a field that is not closed properly. "
                'Close it, or double it ("") if it is part of the text.'
            ) from None
        cells = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
        return cells, pl.Series(starts[:-1], dtype=pl.Int64), starts[-1]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))
