"""Finds the few rows that may be repeats, at eight bytes a row. Only those are ever compared."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from calibreport.log.parallel import in_parallel
from calibreport.statistics.arrays import Number

Hashes = NDArray[np.int64]
_HASHES_AT_A_TIME = 500_000  # So few are sorted within the processor's cache.
_LOW_BITS = 2**16 - 1


def sorted_hashes(columns: Sequence[pl.Series]) -> Hashes:
    joined: Hashes = np.concatenate(
        [np.empty(0, np.int64), *(one.drop_nulls().to_numpy() for one in columns)]
    )
    joined.sort()
    return joined


def in_ranges(batches: Sequence[Hashes], use: Callable[[Hashes], Hashes]) -> Iterator[Hashes]:
    """Call `use` on the hashes of sorted batches a range at a time, so as to need no second copy.

    Ranges are cut at high bits only, so hashes that differ in their low bits stay together.
    """
    bits = (sum(map(len, batches)) // _HASHES_AT_A_TIME).bit_length()
    starts = np.array([(step << (64 - bits)) - 2**63 for step in range(2**bits)], dtype=np.int64)
    cuts = [[*np.searchsorted(batch, starts), len(batch)] for batch in batches]

    def use_range(step: int) -> Hashes:
        parts = [batch[cut[step] : cut[step + 1]] for batch, cut in zip(batches, cuts, strict=True)]
        return use(np.concatenate([starts[:0], *parts]))

    return in_parallel(use_range, range(len(starts)))


def repeated_hashes(batches: Sequence[Hashes]) -> Hashes:
    """The hashes that occur more than once, in order."""

    def repeated(hashes: Hashes) -> Hashes:
        # Their low halves sort in half the time, and rule out nearly all of them.
        may_repeat = np.zeros(_LOW_BITS + 1, dtype=bool)
        may_repeat[_repeats(hashes.astype(np.int32)) & _LOW_BITS] = True
        return _repeats(hashes[may_repeat.take(hashes & _LOW_BITS)])

    return np.concatenate([*in_ranges(batches, repeated)])


def _repeats(values: NDArray[Number]) -> NDArray[Number]:
    """It sorts the values in place."""
    values.sort()
    repeats: NDArray[Number] = values[1:][values[1:] == values[:-1]]
    return repeats


def are_repeated(columns: Sequence[pl.Series], repeated: Hashes) -> pl.Series:
    """For each row, whether any of its hashes is among the repeated ones."""
    found = np.zeros(len(columns[0]), dtype=bool)
    for column in columns:
        values = column.fill_null(0).to_numpy()
        order = np.argsort(values)  # Searching in order keeps to the processor's cache.
        positions = np.searchsorted(repeated, values[order]).clip(max=len(repeated) - 1)
        found[order] |= repeated[positions] == values[order]
    return pl.Series(found)
