"""Gives a column's values small numbers, so that numpy can look them up and add up by position."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Positions = NDArray[np.intp]
# Most columns show all their values within so many rows, and a table for those fits in the cache.
_FIRST_LOOK_BITS = 12
# A table has 2 to this power times as many places as values were looked at, so that few clash.
_ROOM_BITS = 2
# Multiplying by an odd number keeps different values different. This one, 2**64 over the golden
# ratio, also spreads near ones far apart (Knuth, The Art of Computer Programming, section 6.4).
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Numbering(NamedTuple):
    numbers: Positions  # For each row, the number of its value.
    cells: pl.Series
    examples: Positions  # For each number, where `cells` has its value.

    @property
    def values(self) -> pl.Series:
        return self.cells[self.examples]

    @classmethod
    def constant(cls, column: pl.Series) -> "Numbering":
        zeros = np.broadcast_to(np.intp(0), len(column))
        return cls(zeros, column, zeros[:1])

    @classmethod
    def of(cls, column: pl.Series, hashes: pl.Series | None = None) -> "Numbering":
        """Each of the values occurs in the column, and is listed once. Null is one of them.

        All but whole numbers are told apart by their hash of 64 bits, which may be given. Among
        100,000 different values, the chance that any two share it is 3 in 10 billion.
        """
        if column.null_count() == len(column):
            return cls.constant(column)
        if hashes is None:
            hashes = column if _is_whole(column) else column.hash()
        numbers, examples = numbered(hashes.to_numpy())
        return cls(numbers, column, examples)

    @classmethod
    def within_range(cls, column: pl.Series, longest: int) -> "Numbering":
        """Whole numbers in a range up to this long need no looking up. Its gaps are listed too."""
        if _is_whole(column) and len(column):
            whole = column.to_numpy()
            first, last = int(whole.min()), int(whole.max())
            if last == first:
                return cls.constant(column)
            if last - first < longest:
                values = pl.Series(column.name, np.arange(first, last + 1, dtype=whole.dtype))
                return cls(np.subtract(whole, first, dtype=np.intp), values, np.arange(len(values)))
        return cls.of(column)


def hashes_of_texts(columns: Sequence[pl.Series]) -> list[pl.Series | None]:
    """For `Numbering.of`, or None for a column that is no text. One call to Polars is quickest."""
    texts = [at for at, column in enumerate(columns) if column.dtype == pl.String]
    hashes = pl.select(pl.lit(columns[at]).hash().alias(str(at)) for at in texts).to_dict()
    return [hashes.get(str(at)) for at in range(len(columns))]


def distinct_rows(rows: pl.DataFrame) -> tuple[Positions, pl.DataFrame]:
    """As `Numbering.of`, for whole rows."""
    numbers, examples = numbered(rows.hash_rows().to_numpy())
    return numbers, rows[examples]


def numbered(
    codes: NDArray[np.integer], look_bits: int = _FIRST_LOOK_BITS
) -> tuple[Positions, Positions]:
    """The same number for equal codes, from 0 up; and for each number, a row that has it.

    Codes are looked up in a table of the first ones, by their highest bits once spread. Those that
    it lacks get another round, with a larger table.
    """
    spread = np.multiply(codes, _SPREAD, dtype=np.uint64, casting="unsafe")
    table_bits = look_bits + _ROOM_BITS
    places = (spread >> np.uint64(64 - table_bits)).view(np.int64)
    looked_at = places[: 2**look_bits]
    rows = np.arange(len(looked_at))
    number_at = np.zeros(2**table_bits, np.intp)
    # Of the rows that share a place, the one that is left in it becomes the example.
    number_at[looked_at] = rows
    examples = np.flatnonzero(number_at[looked_at] == rows)
    number_at[places[examples]] = np.arange(len(examples))
    numbers = number_at.take(places)

    lacking = np.flatnonzero(spread[examples].take(numbers) != spread)
    if not len(lacking):
        return numbers, examples
    more_bits = min(look_bits + 4, len(lacking).bit_length())
    more_numbers, more_examples = numbered(spread[lacking], more_bits)
    numbers[lacking] = more_numbers + len(examples)
    return numbers, np.concatenate([examples, lacking[more_examples]])


def _is_whole(column: pl.Series) -> bool:
    return type(column.dtype) in {pl.Int8, pl.Int16, pl.Int32, pl.Int64} and not column.has_nulls()
