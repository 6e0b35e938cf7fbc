"""Finds the labels that a batch of decisions might match, without going through all the labels."""

from typing import NamedTuple

import numpy as np
import polars as pl


class Likenesses(NamedTuple):
    positions: pl.Series  # In the indexed ids, of those that are like any of the batch's.
    has_any: pl.Series  # For each of the batch's ids, whether an indexed one is like it.


class IdIndex:
    """Ids in the order of their loose hashes. It only narrows the search: a join must follow."""

    def __init__(self, ids: pl.Series) -> None:
        hashes = pl.select(loose_hash(pl.lit(ids))).to_series()
        self._order = hashes.arg_sort()
        self._hashes = hashes.gather(self._order).to_numpy()

    def like(self, ids: pl.Series) -> Likenesses:
        hashes = pl.select(loose_hash(pl.lit(ids))).to_series().to_numpy()
        # Searching in order keeps to the processor's cache.
        wanted, wanted_at = np.unique(hashes, return_inverse=True)
        starts = np.searchsorted(self._hashes, wanted)
        is_found = starts < len(self._hashes)
        is_found[is_found] = self._hashes[starts[is_found]] == wanted[is_found]
        ends = np.searchsorted(self._hashes, wanted[is_found], side="right")
        runs = pl.int_ranges(pl.Series(starts[is_found]), pl.Series(ends), eager=True)
        positions = self._order.gather(runs.explode().drop_nulls())
        return Likenesses(positions.sort(), pl.Series(is_found[wanted_at]))


def loose_hash(ids: pl.Expr) -> pl.Expr:
    """Without letter case, hyphens or leading zeros, which exports and spreadsheets change."""
    text = ids.str.to_lowercase().str.replace_all("-", "", literal=True)
    return text.str.strip_chars_start("0").hash()
