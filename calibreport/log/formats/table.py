"""What every format is read into: named columns, in batches of rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from calibreport.log.columns.names import normalised

BATCH_ROWS = 300_000
HEADER_SEARCH_ROWS = 100
_SURELY_THE_HEADER = 3  # Known names in one row.

# Wanted columns: the name to deliver each under, and its name in the table.
Selection = Mapping[str, str]


@dataclass(frozen=True)
class Hints:
    """What the user's options say about a file before it is opened."""

    names: frozenset[str]  # Normalised column names that may matter. They reveal the header row.
    sheet: str | None = None
    may_be_jev: bool = True
    sheet_flag: str = "--sheet"


@dataclass(frozen=True)
class HeaderRow:
    score: tuple[int, int]  # Known names, and cells.
    index: int
    names: list[str]


class Table(ABC):
    name: str
    columns: list[str]
    # Consecutive tables of one dialect and with the same columns may be joined into one batch.
    dialect: object = None

    @abstractmethod
    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        """The selected columns, with each row's `line` and its `fault` (a Status, or null). Omits empty rows."""


def batch_of(
    columns: Mapping[str, pl.Series], lines: pl.Series, faults: pl.Series | None = None
) -> pl.DataFrame:
    batch = pl.DataFrame({**columns, "line": lines.cast(pl.Int64)})
    return batch.with_columns(
        fault=pl.lit(None, pl.Int8) if faults is None else faults.cast(pl.Int8)
    )


def line_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def _header_score(row: Sequence[str | None], hints: Hints) -> tuple[int, int]:
    """How much a row looks like the header: most of all by the known names in it, then by its width."""
    cells = [cell for cell in row if cell and not cell.isspace()]
    return len({normalised(cell) for cell in cells} & hints.names), len(cells)


def find_header(rows: Iterable[Sequence[str | None]], hints: Hints) -> HeaderRow:
    """The header among a sheet's first rows; titles and export details may stand above it."""
    best: tuple[tuple[int, int], int, Sequence[str | None]] = (0, 0), 0, ()
    for index, row in enumerate(rows):
        if (score := _header_score(row, hints)) > best[0]:
            best = score, index, row
        if score[0] >= _SURELY_THE_HEADER:
            break
    return HeaderRow(best[0], best[1], [(name or "").strip() for name in best[2]])


def without_filler(
    batch: pl.DataFrame, cells: Sequence[pl.Series], header: Sequence[str]
) -> pl.DataFrame:
    """Drop the empty rows of a sheet, and the header where joined exports repeat it."""
    named = [(column, name) for column, name in zip(cells, header, strict=False) if name]
    first, first_name = named[0]
    # One cheap look at one column clears nearly every batch. Blank text sorts before "!".
    suspects = ((first < "!") | (first == first_name)).fill_null(True)
    if not suspects.any():
        return batch
    blank = pl.all_horizontal(
        pl.lit(column.str.strip_chars().fill_null("") == "") for column in cells
    )
    repeated = pl.all_horizontal(
        pl.lit(column.str.strip_chars().eq_missing(name)) for column, name in named
    )
    return batch.filter(~(blank | repeated))
