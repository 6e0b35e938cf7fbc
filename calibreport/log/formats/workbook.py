"""Excel workbooks."""

from collections.abc import Iterator

import fastexcel
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.names import normalised
from calibreport.log.formats.grid import HEADER_SEARCH_ROWS, Grid, find_header
from calibreport.log.formats.table import Hints, Selection, Table, line_numbers
from calibreport.log.sources.opening import Source


class SheetTable(Table):
    def __init__(self, file: str, book: fastexcel.ExcelReader, sheet: str, hints: Hints) -> None:
        self._book = book
        cells = pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string"))
        self.name = f"{file}, sheet {sheet!r}," if hints.sheets else file
        self.sheet = sheet
        self.header_row = find_header(cells.head(HEADER_SEARCH_ROWS).rows(), hints)
        self.columns = self.header_row.columns
        self._cells = cells.slice(self.header_row.index + 1)

    def has_shares(self) -> bool:
        numbers = self._cells.head(HEADER_SEARCH_ROWS).cast(pl.Float64, strict=False)
        fractions = numbers.select(pl.all().is_between(0, 1, closed="none").sum())
        return max(fractions.row(0), default=0) > HEADER_SEARCH_ROWS / 2

    def holds_numbers(self, column: str) -> bool:
        at = self.header_row.names.index(column)
        # The types take a second reading of the sheet, and only matter for fractions.
        if not self._cells.to_series(at).str.contains(r"^-?\d+\.\d+$").any():
            return False
        typed = self._book.load_sheet(
            self.sheet, header_row=None, skip_rows=self.header_row.index + 1, use_columns=[at]
        )
        return typed.selected_columns[0].dtype in ("int", "float")

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        lines = line_numbers(self.header_row.index + 2, len(self._cells))
        yield Grid(self.name, self.header_row, self._cells.get_columns(), lines).batch(selection)


def open_workbook(source: Source, hints: Hints) -> list[Table]:
    """The sheets that the user named, or else the only one that can be meant."""
    try:
        book = fastexcel.read_excel(b"".join(source.pieces()))
        names = _chosen(book.sheet_names, source.name, hints)
        sheets = [SheetTable(source.name, book, name, hints) for name in names]
    except fastexcel.FastExcelError:
        raise InputError(
            f"{source.name} is not a readable workbook: it is damaged, locked with a password, "
            "or an archive within an archive. Unzip it, or save it again as .xlsx or .csv."
        ) from None
    if not hints.sheets and sheets:
        sheets = [_only_candidate(sheets, source.name, hints)]
    return [sheet for sheet in sheets if sheet.columns]


def _chosen(names: list[str], file: str, hints: Hints) -> list[str]:
    present = {normalised(name) for name in names}
    for name in hints.sheets:
        if normalised(name) not in present:
            raise InputError(
                f"{file} has no sheet {name!r}. Give {hints.sheet_flag} one of {quoted(names)}."
            )
    wanted = {normalised(name) for name in hints.sheets} or present
    return [name for name in names if normalised(name) in wanted]


def _may_go_on(log: SheetTable, other: SheetTable) -> bool:
    """A sheet of the same width, with a column of shares, may be more of the log renamed."""
    return len(other.columns) == len(log.columns) and other.has_shares()


def _only_candidate(sheets: list[SheetTable], file: str, hints: Hints) -> SheetTable:
    def is_candidate(sheet: SheetTable) -> bool:
        # A sheet of notes may mention one name, but has no row with two.
        names = {normalised(name) for name in sheet.columns}
        return bool(names & hints.essential_names) and sheet.header_row.known_names > 1

    best = max(sheets, key=lambda sheet: sheet.header_row.score)
    most_known = best.header_row.known_names
    candidates = [sheet for sheet in sheets if is_candidate(sheet)]
    if not candidates and most_known:
        candidates = [sheet for sheet in sheets if sheet.header_row.known_names == most_known]
    if len(candidates) == 1:
        candidates = [one for one in sheets if one in candidates or _may_go_on(candidates[0], one)]
    if len(candidates) > 1:
        raise InputError(
            f"{file} has several sheets that could be meant: "
            f"{quoted(sheet.sheet for sheet in candidates)}. "
            f"Choose with {hints.sheet_flag}, once for each sheet that should be read."
        )
    return candidates[0] if candidates else best
