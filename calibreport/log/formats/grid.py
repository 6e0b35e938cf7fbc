"""What delimited text and a workbook's sheets share: a header row above a grid of text."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.columns.names import normalised
from calibreport.log.formats.table import Hints, Selection, batch_of

HEADER_SEARCH_ROWS = 100
# A row with this many known names is the header, so the rows below it need no look.
_SURELY_THE_HEADER = 3
_NUMBER_START = re.compile(r"[-+]?[.,]?\d")


@frozen
class HeaderRow:
    index: int
    names: list[str]  # One for each position; it may be blank or repeated.
    known_names: int

    @property
    def score(self) -> tuple[int, int]:
        """How much the row looks like a header: by its known names, and then by its width."""
        return self.known_names, sum(map(bool, self.names))

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys(self.names) if name]


def find_header(rows: Iterable[Sequence[str | None]], hints: Hints) -> HeaderRow:
    """The header among the first rows; titles and export details may stand above it."""
    best = HeaderRow(0, [], 0)
    for index, row in enumerate(rows):
        names = [(cell or "").strip() for cell in row]
        known = {normalised(name) for name in names} & hints.names
        candidate = HeaderRow(index, names, len(known))
        # Cut at its decimal commas, a row of numbers may be wider than the header above it.
        numbers = sum(bool(_NUMBER_START.match(name)) for name in names)
        is_data = best.columns and not known and 2 * numbers >= sum(map(bool, names))
        if candidate.score > best.score and not is_data:
            best = candidate
        if len(known) >= _SURELY_THE_HEADER:
            break
    return best


@frozen
class Grid:
    """Rows of text below a header."""

    file: str
    header: HeaderRow
    fields: Sequence[pl.Series]
    lines: pl.Series

    def batch(self, selection: Selection, faults: pl.Series | None = None) -> pl.DataFrame:
        cells = {cell: self._column(name) for cell, name in selection.items()}
        return self._without_filler(batch_of(cells, self.lines, faults))

    def _column(self, name: str) -> pl.Series:
        """A name may stand twice, as after a join, so long as both columns say the same."""
        first, *others = (
            field for field, own in zip(self.fields, self.header.names, strict=False) if own == name
        )
        for other in others:
            differing = first.ne_missing(other).arg_true()
            if len(differing):
                row = differing[0]
                raise InputError(
                    f"{self.file} has several columns named {name!r}, and they differ: line "
                    f"{self.lines[row]} has {quoted([first[row], other[row]])}. Rename all but one."
                )
        return first

    def _without_filler(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Drop empty rows, and the header where joined exports repeat it."""
        pairs = zip(self.fields, self.header.names, strict=False)
        named = [(field, name) for field, name in pairs if name]
        first = pl.lit(named[0][0])
        # One cheap look at one column clears nearly every batch. Blank text sorts before "!".
        may_be_filler = (first < "!") | first.is_in(self.header.columns)
        if not pl.select(may_be_filler.fill_null(True).any()).item():
            return batch
        is_blank = [pl.lit(field.str.strip_chars().fill_null("") == "") for field in self.fields]
        is_name = [pl.lit(field.str.strip_chars().eq_missing(name)) for field, name in named]
        is_repeated_header = pl.all_horizontal(is_name)
        self._refuse_other_order([field for field, _ in named], is_repeated_header)
        return batch.filter(~(pl.all_horizontal(is_blank) | is_repeated_header))

    def _refuse_other_order(self, fields: list[pl.Series], is_repeated_header: pl.Expr) -> None:
        """Below a header with the columns in another order, each value would take a wrong role."""
        are_names = [pl.lit(field.str.strip_chars().is_in(self.header.columns)) for field in fields]
        is_other_header = pl.all_horizontal(are_names) & ~is_repeated_header
        lines = self.lines.filter(pl.select(is_other_header).to_series())
        if len(lines):
            raise InputError(
                f"{self.file}, line {lines[0]}: a second header has the columns in another order. "
                "Give the exports as separate files."
            )
