"""CSV and its relatives: commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.layout import cell_of
from calibreport.log.formats.grid import HEADER_SEARCH_ROWS, Grid, find_header
from calibreport.log.formats.table import Hints, Selection, Table, line_numbers
from calibreport.log.sources.decoding import MAX_LINE_BYTES, Text
from calibreport.origin import Fault, Role

MAX_COLUMNS = 10_000
_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**16
# Each batch has a fixed cost. Past 32 MB, though, the allocator gives each block fresh pages.
_BLOCK_BYTES = 30 * 2**20
_MAX_LINES_IN_FIELD = 10_000


@frozen
class _Parsed:
    cells: pl.DataFrame  # It has one column more than the header, to catch surplus fields.
    lines: pl.Series  # The line on which each row starts.
    next_line: int


class DelimitedTable(Table):
    def __init__(self, text: Text, hints: Hints) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        self.name = text.name
        self._text = text
        head = b"".join(islice(text.blocks(_HEAD_BYTES), 2)).decode(errors="replace")
        lines = head.split("\n", HEADER_SEARCH_ROWS)[:HEADER_SEARCH_ROWS]
        separators = [separator for separator in _SEPARATORS if separator in head] or [","]
        headers = {
            separator: find_header((_cells(line, separator) for line in lines), hints)
            for separator in separators
        }
        self._separator = max(headers, key=lambda separator: headers[separator].score)
        self._header = headers[self._separator]
        if len(self._header.names) > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has more than {MAX_COLUMNS:,} columns. "
                "Export only those that you need."
            )
        self.columns = self._header.columns
        self.dialect = self._separator
        self._is_regular = True

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        return self._batches(selection, _BLOCK_BYTES)

    def _first_batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        return self._batches(selection, _HEAD_BYTES)

    def _batches(self, selection: Selection, size: int) -> Iterator[pl.DataFrame]:
        stated = selection.get(cell_of(Role.CONFIDENCE)) or selection.get(cell_of(Role.PROBABILITY))
        lines_to_skip = self._header.index + 1
        line = lines_to_skip + 1
        for block, has_quotes in self._whole_records(size):
            if lines_to_skip:
                *skipped, block = block.split(b"\n", lines_to_skip)
                lines_to_skip -= len(skipped)
            if not block:
                continue
            parsed = self._parse(block, line, has_quotes=has_quotes)
            has_long_fields = parsed.next_line - line > len(parsed.cells)
            if stated and has_long_fields:
                self._check_no_row_is_swallowed(parsed, self._header.names.index(stated))
            line = parsed.next_line
            *fields, surplus = parsed.cells.get_columns()
            grid = Grid(self.name, self._header, fields, parsed.lines)
            yield grid.batch(selection, _surplus_faults(surplus))

    def _check_no_row_is_swallowed(self, parsed: _Parsed, stated_position: int) -> None:
        """Two stray quotation marks are valid CSV, and make one field of the rows between them."""
        cut = r"\t" if self._separator == "\t" else re.escape(self._separator)
        fields_before = rf"([^{cut}\n]*{cut}){{{stated_position}}}"
        start_of_row = rf"\n{fields_before}[01][.,]\d+({cut}|\r?\n|$)"
        is_as_wide = pl.all().str.count_matches(cut) >= len(self._header.names) - 1
        holds_rows = pl.any_horizontal(pl.all().str.contains(start_of_row) & is_as_wide)
        lines = parsed.lines.filter(parsed.cells.select(holds_rows).to_series())
        if len(lines):
            raise InputError(
                f"{self.name}, line {lines[0]}: a quotation mark opens a field that takes in the "
                "next rows. Export the file with its text quoted, or without that column."
            )

    def _whole_records(self, size: int) -> Iterator[tuple[bytes, bool]]:
        """Blocks that do not end inside a quoted field, and whether they may have quotes."""
        rest = b""
        for lines in self._text.blocks(size):
            block = rest + lines
            has_quotes = b'"' in block
            end = (has_quotes and _start_of_open_record(block)) or len(block)
            yield block[:end], has_quotes
            rest = block[end:]
        yield rest, True

    def _parse(self, block: bytes, line: int, *, has_quotes: bool) -> _Parsed:
        names = [str(position) for position in range(len(self._header.names) + 1)]
        spaced_quote = f'{self._separator} "'.encode()
        if has_quotes and (block.count(b'"') % 2 or spaced_quote in block):
            return self._parse_loosely(block, line, names)
        try:
            cells = self._parse_strictly(block, names, has_quotes=has_quotes)
        except pl.exceptions.PolarsError:
            return self._parse_loosely(block, line, names)
        if not has_quotes or block.count(b"\n") == len(cells):
            return _Parsed(cells, line_numbers(line, len(cells)), line + len(cells))
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        heights = cells.select(breaks + 1).to_series().cast(pl.Int64)
        return _Parsed(cells, heights.cum_sum() - heights + line, line + block.count(b"\n"))

    def _parse_strictly(self, block: bytes, names: list[str], *, has_quotes: bool) -> pl.DataFrame:
        scan = partial(
            pl.scan_csv,
            block,
            has_header=False,
            separator=self._separator,
            quote_char='"' if has_quotes else None,
        )
        # The column for surplus fields takes time, so it is parsed only once a row has needed it.
        if self._is_regular:
            with suppress(pl.exceptions.PolarsError):
                cells = scan(schema=dict.fromkeys(names[:-1], pl.String)).collect()
                return cells.hstack([pl.repeat(None, len(cells), dtype=pl.String, eager=True)])
            self._is_regular = False
        return scan(
            schema=dict.fromkeys(names, pl.String),
            truncate_ragged_lines=True,
            # These two are unstable: https://github.com/pola-rs/polars/issues/21996.
            missing_columns="insert",
            extra_columns="ignore",
        ).collect()

    def _parse_loosely(self, block: bytes, line: int, names: list[str]) -> _Parsed:
        """Read the quotes that Polars refuses: 5" disk, or a space before a quoted field."""
        text = io.StringIO(block.decode(errors="replace"), newline="")
        reader = csv.reader(text, delimiter=self._separator, skipinitialspace=True, strict=True)
        rows, starts = [], [line]
        try:
            for row in reader:
                padded = row + [""] * len(names)
                rows.append(padded[: len(names)])
                starts.append(line + reader.line_num)
        except csv.Error:
            raise InputError(
                f"{self.name}, line {starts[-1]}: a quotation mark opens a field that is not "
                'closed properly. Close it, or double it ("") if it is part of the text.'
            ) from None
        cells = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
        return _Parsed(cells, pl.Series(starts[:-1], dtype=pl.Int64), starts[-1])


def _start_of_open_record(block: bytes) -> int | None:
    """Where the last record starts, if a quoted field is still open at the end of the block."""
    if block.count(b'"') % 2 == 0:
        return None
    end, quotes = len(block), 0
    for _ in range(_MAX_LINES_IN_FIELD):
        start = block.rfind(b"\n", 0, max(end - 1, 0)) + 1
        quotes += block.count(b'"', start, end)
        if quotes % 2:
            return start
        end = start
    return None


def _surplus_faults(surplus: pl.Series) -> pl.Series | None:
    """An unquoted separator has shifted such a row's values, so none of them can be trusted."""
    if not surplus.count():
        return None
    has_surplus = surplus.str.strip_chars() != ""
    return pl.select(pl.when(has_surplus).then(int(Fault.EXTRA_FIELDS))).to_series()


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))
