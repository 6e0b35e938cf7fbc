"""Excel workbooks."""

from collections.abc import Iterator

import fastexcel
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.names import normalised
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
from calibreport.log.sources.opening import Source


class WorkbookTable(Table):
    def __init__(self, source: Source, hints: Hints) -> None:
        self.name = source.name
        try:
            book = fastexcel.read_excel(b"".join(source.pieces()))
            names = [
                name
                for name in book.sheet_names
                if normalised(name) == normalised(hints.sheet or name)
            ]
            sheets = {
                name: pl.DataFrame(
                    book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                )
                for name in names
            }
        except fastexcel.FastExcelError:
            raise InputError(
                f"{self.name} is not a readable workbook: it is damaged, locked with a password, or a zip archive. "
                "Save it again as .xlsx or .csv."
            ) from None
        if not sheets:
            raise InputError(
                f"{self.name} has no sheet {hints.sheet!r}. Give {hints.sheet_flag} one of {quoted(book.sheet_names)}."
            )
        headers = {
            name: find_header(sheet.head(HEADER_SEARCH_ROWS).rows(), hints)
            for name, sheet in sheets.items()
        }
        best = max(headers, key=lambda name: headers[name].score)
        rivals = [
            name
            for name, header in headers.items()
            if header.score[0] == headers[best].score[0] > 0
        ]
        if len(rivals) > 1:
            raise InputError(
                f"{self.name} has several sheets that look like logs: {quoted(rivals)}. Choose with {hints.sheet_flag}."
            )
        index, self._header = headers[best].index, headers[best].names
        self._cells, self._first_line = sheets[best].slice(index + 1), index + 2
        self.columns = [name for name in self._header if name]

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        fields = self._cells.get_columns()
        selected = {alias: fields[self._header.index(name)] for alias, name in selection.items()}
        yield without_filler(
            batch_of(selected, line_numbers(self._first_line, len(self._cells))),
            fields,
            self._header,
        )
