"""Notices that files overlap although no ids show it.

Where the time and the stated value nearly identify a row within its file, the same pair in two
files is no accident.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from calibreport.log.decisions.repeats.hashes import Hashes, in_ranges
from calibreport.log.decisions.schema import LINES_PER_TABLE, MICROSECONDS_PER_DAY, Field, signed

# A fingerprint's low bits hold its table's number.
_TABLES = 2**16
# With more accidents than this share of the rows, an overlap could not be told from them.
_MOST_ACCIDENTS = 0.2
_FEWEST_MATCHES = 5


def fingerprints(decisions: pl.DataFrame) -> pl.Series:
    """A hash of each row that could be a copy unnoticed, with the number of its table.

    Ids and partitions tell rows apart, unless the rows agree to the second: an export may have
    spelt its ids differently, and a partition may be a snapshot.
    """
    has_clock = pl.col(Field.TIME) % MICROSECONDS_PER_DAY != 0
    may_be_copy = pl.col(Field.ID).is_null() | has_clock
    rows = decisions.lazy().filter(may_be_copy & pl.col(Field.FAULT).is_null())
    facts = [
        pl.col(Field.TIME) // 10**6,
        pl.col(Field.STATED).cast(pl.Float32),
        pl.when(~has_clock.fill_null(False)).then(Field.PARTITION),
        *map(pl.col, (Field.PREDICTED, Field.QUESTION, Field.MODEL)),
    ]
    whole = facts[0].hash()
    for seed, fact in enumerate(facts[1:], start=1):
        whole ^= fact.hash(seed)
    table = (pl.col(Field.PLACE) // LINES_PER_TABLE % _TABLES).cast(pl.UInt64)
    return rows.select(signed(whole // _TABLES * _TABLES + table)).collect().to_series()


def overlapping_tables(batches: Sequence[Hashes]) -> tuple[int, int] | None:
    """The numbers of two tables that share far more rows than chance explains."""
    sizes = np.zeros(_TABLES)
    accidents = 0
    matches = []
    for hashes in in_ranges(batches, np.sort):
        rows, tables = np.divmod(hashes, _TABLES)
        sizes += np.bincount(tables, minlength=_TABLES)
        is_same_row, is_same_table = rows[1:] == rows[:-1], tables[1:] == tables[:-1]
        accidents += int((is_same_row & is_same_table).sum())
        matches.append((tables[:-1] * _TABLES + tables[1:])[is_same_row & ~is_same_table])
    pairs, counts = np.unique(np.concatenate(matches), return_counts=True)
    if not len(pairs) or accidents > _MOST_ACCIDENTS * sizes.sum():
        return None
    first, second = np.divmod(pairs, _TABLES)
    # Accidents grow with the number of pairs of rows, within a table and between two alike.
    rate = (accidents + 1) / max((sizes * (sizes - 1) / 2).sum(), 1)
    expected = rate * sizes[first] * sizes[second]
    excess = counts - (2 * expected + 3 * np.sqrt(expected))
    excess[counts < _FEWEST_MATCHES] = 0
    worst = int(excess.argmax())
    return (int(first[worst]), int(second[worst])) if excess[worst] > 0 else None
