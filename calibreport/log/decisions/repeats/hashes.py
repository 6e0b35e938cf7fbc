"""Finds the few rows that may be repeats, at eight bytes a row. Only those are ever compared."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from calibreport.log.parallel import in_parallel

Hashes = NDArray[np.int64]
_HASHES_AT_A_TIME = 500_000  # So few are sorted within the processor's cache.


def sorted_hashes(columns: Sequence[pl.Series]) -> Hashes:
    joined: Hashes = np.concatenate(
        [np.empty(0, np.int64), *(one.drop_nulls().to_numpy() for one in columns)]
    )
    joined.sort()
    return joined


def in_ranges(batches: Sequence[Hashes]) -> Iterator[Hashes]:
    """All the hashes of sorted batches in order, a range at a time, so as to need no second copy.

    Ranges are cut at high bits only, so hashes that differ in their low bits stay together.
    """
    bits = (sum(map(len, batches)) // _HASHES_AT_A_TIME).bit_length()
    starts = np.array([(step << (64 - bits)) - 2**63 for step in range(2**bits)], dtype=np.int64)
    cuts = [[*np.searchsorted(batch, starts), len(batch)] for batch in batches]

    def sorted_range(step: int) -> Hashes:
        parts = [batch[cut[step] : cut[step + 1]] for batch, cut in zip(batches, cuts, strict=True)]
        joined = np.concatenate([starts[:0], *parts])
        joined.sort()
        return joined

    return in_parallel(sorted_range, range(len(starts)))


def repeated_hashes(batches: Sequence[Hashes]) -> Hashes:
    """The hashes that occur more than once, in order."""
    return np.concatenate([hashes[1:][hashes[1:] == hashes[:-1]] for hashes in in_ranges(batches)])


def are_repeated(columns: Sequence[pl.Series], repeated: Hashes) -> pl.Series:
    """For each row, whether any of its hashes is among the repeated ones."""
    found = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        values = column.fill_null(0).to_numpy()
        order = np.argsort(values)  # Searching in order keeps to the processor's cache.
        positions = np.searchsorted(repeated, values[order]).clip(max=len(repeated) - 1)
        found[order] |= repeated[positions] == values[order]
    return pl.Series(found)
