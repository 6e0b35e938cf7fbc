"""Finds the rows that share a key, and tests whether they are about the same case."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from calibreport.log.decisions.schema import Field
from calibreport.statistics.arrays import Integers, Mask

# An event happened or not, whoever forecast it. Past this, the ids cannot be of the same cases.
_MOST_DISAGREEMENT = 0.02
# Agreement is measured from chance, 0, to full, 1. A few cells may have been corrected since.
_AGREES, _DISAGREES = 0.8, 0.5
# A column says nothing unless chance would make it differ in this many pairs.
_FEWEST_DIFFERENCES = 10
# Unrelated rows reach this many standard errors of correlation once in 4,000 times.
_STANDARD_ERRORS = 3.5


class Pairing(StrEnum):
    """How the two sides' decisions were matched, or why they were not."""

    BY_ID = "by_id"
    BY_ID_ALONE = "by_id_alone"  # Nothing else shows that the cases are the same.
    BY_ROW = "by_row"
    NO_ID = "no_id"
    FEW_SHARED = "few_shared"
    OTHER_CASES = "other_cases"  # The ids are the same, but what happened under them is not.
    REUSED_IDS = "reused_ids"  # Their times or other columns differ, and nothing goes together.

    @property
    def is_paired(self) -> bool:
        return self in (Pairing.BY_ID, Pairing.BY_ID_ALONE, Pairing.BY_ROW)


class Overlap(NamedTuple):
    """Both fields have an array for each side."""

    is_shared: list[Mask]  # Whether the other side has the row's key.
    # Parallel: the rows whose key each side has once, in the order of the current side.
    pairs: list[Integers]


def overlap_of(current: pl.Series, candidate: pl.Series) -> Overlap:
    """From the key of each row. A null matches nothing."""
    own_rows, own = _in_order(current)
    other_rows, other = _in_order(candidate)
    first, copies = _places(own, other)
    own_shared, other_shared = np.zeros(len(current), bool), np.zeros(len(candidate), bool)
    own_shared[own_rows] = copies > 0
    other_shared[other_rows] = _places(other, own)[1] > 0

    is_pair = (copies == 1) & (_places(own, own)[1] == 1)
    counterpart = np.full(len(current), -1)
    counterpart[own_rows[is_pair]] = other_rows[first[is_pair]]
    paired = np.flatnonzero(counterpart >= 0)
    return Overlap([own_shared, other_shared], [paired, counterpart[paired]])


def _in_order(keys: pl.Series) -> tuple[Integers, Integers]:
    """The rows that have a key, sorted by it, and their keys. Sorting is quicker than joining."""
    rows = keys.arg_sort(nulls_last=True).head(keys.count())
    return rows.to_numpy(), keys.gather(rows).to_numpy()


def _places(keys: Integers, among: Integers) -> tuple[Integers, Integers]:
    """Where each key first stands among the sorted ones, and how many times."""
    first = np.searchsorted(among, keys)
    return first, np.searchsorted(among, keys, side="right") - first


def pairing_by_id(
    own: pl.DataFrame, other: pl.DataFrame, columns: Sequence[str], *, are_events: bool
) -> Pairing:
    """Ids may restart in each export. The frames are parallel, in the current side's order.

    A candidate that scores the same cases later has other times, and columns of its own such as
    its latency. So those only raise a doubt, which anything that goes together lifts.
    """
    differs = (own[Field.OUTCOME] != other[Field.OUTCOME]).drop_nulls()
    if are_events and differs.sum() > _MOST_DISAGREEMENT * len(differs):
        return Pairing.OTHER_CASES
    agreements = {
        name: agreement
        for name in (Field.ACTUAL, Field.TIME, *columns)
        if (agreement := _agreement(own[name], other[name])) is not None
    }
    if agreements.get(Field.ACTUAL, 1) < _DISAGREES:
        return Pairing.OTHER_CASES
    if any(agreement >= _AGREES for agreement in agreements.values()):
        return Pairing.BY_ID
    if any(_go_together(own[name], other[name]) for name in (Field.OUTCOME, Field.STATED)):
        return Pairing.BY_ID
    is_later = (own[Field.TIME] != other[Field.TIME]).drop_nulls()
    times_differ = is_later.sum() > _DISAGREES * len(is_later)
    columns_differ = any(agreement < _DISAGREES for agreement in agreements.values())
    return Pairing.REUSED_IDS if times_differ or columns_differ else Pairing.BY_ID_ALONE


def _with_chance(own: pl.Series, other: pl.Series) -> pl.DataFrame:
    """Each pair, and a nearby row for chance. Logs that are sorted alike match there too."""
    pairs = pl.DataFrame({"own": own, "other": other}).drop_nulls()
    nearby = pl.col("other").shift(math.isqrt(len(pairs)))
    return pairs.with_columns(nearby=nearby).drop_nulls()


def _agreement(own: pl.Series, other: pl.Series) -> float | None:
    """As Cohen's kappa. None for a column that hardly varies, or whose values are a side's own."""
    pairs = _with_chance(own, other)
    equal, by_chance = (int((pairs["own"] == pairs[name]).sum()) for name in ("other", "nearby"))
    if not equal + by_chance or len(pairs) - by_chance < _FEWEST_DIFFERENCES:
        return None
    return (equal - by_chance) / (len(pairs) - by_chance)


def _go_together(own: pl.Series, other: pl.Series) -> bool:
    pairs = _with_chance(own, other)
    if len(pairs) <= _STANDARD_ERRORS**2:
        return False
    correlations = (
        pl.corr("own", name, method="spearman").fill_nan(0).alias(name)
        for name in ("other", "nearby")
    )
    paired, by_chance = pairs.select(correlations).row(0)
    return bool(paired - max(by_chance, 0) > _STANDARD_ERRORS / math.sqrt(len(pairs)))
