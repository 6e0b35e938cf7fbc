"""Gives the values of a column numbers to be grouped by."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import xor

import numpy as np
import polars as pl

from calibreport.log.decisions.schema import signed
from calibreport.log.decisions.values import Distinct, as_text, nulls
from calibreport.tally import SMALL_NUMBERS

# Hashes are cut to this many values, so that they leave room for a band in one integer.
HASH_RANGE = 2**40
FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*%?$"
# A dataframe's export spells 7 as 7.0 as soon as one value is missing.
_WHOLE_NUMBER = r"^(-?\d+)\.0+$"
_SMALL_WHOLE_NUMBER = r"^[-+]?0*[0-9]{1,4}$"
BLANKS = ["", "NULL", "null", "NA", "N/A", "None", "nan", "NaN", "\\N"]
LOOKED_AT = 200
_ROWS_LOOKED_AT, _STEP = 2000, 4


def cluster_numbers(clusters: Sequence[Sequence[pl.Series]], *, are_named: bool) -> list[pl.Series]:
    """A column of numbers for each cluster's columns of cells. A blank gives null.

    A column of fractions is a measurement, and has no clusters unless named. Small whole numbers
    keep their order, which shows whether they are a score.
    """
    kept = [at for at, parts in enumerate(clusters) if are_named or not _has_fractions(parts[0])]
    numbers = iter(_numbers([part for at in kept for part in clusters[at]]))
    found = {at: _together([next(numbers) for _ in clusters[at]]) for at in kept}
    none = nulls(len(clusters[0][0]), pl.Int64)
    return [found.get(at, none) for at in range(len(clusters))]


def _has_fractions(cells: pl.Series) -> bool:
    first = set(as_text(cells.drop_nulls().head(LOOKED_AT)).to_list())
    return any(map(re.compile(FRACTION).match, first))


def _numbers(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """Most columns have few values. Those of all such columns are numbered once, in one go."""
    few = {at: Distinct(cells) for at, cells in enumerate(columns) if _has_repeats(cells)}
    found = {}
    if few:
        numbers = _number_of(pl.concat(as_text(one.values) for one in few.values()))
        starts = accumulate((len(one.values) for one in few.values()), initial=0)
        for (at, one), start in zip(few.items(), starts, strict=False):
            found[at] = one.spread(numbers.slice(start, len(one.values)))
    return [
        found[at] if at in few else _number_of(as_text(cells)) for at, cells in enumerate(columns)
    ]


def _has_repeats(cells: pl.Series) -> bool:
    # Neighbours may share an id that no other row has, so most rows are stepped over.
    some = cells.slice(0, _STEP * _ROWS_LOOKED_AT).hash().to_numpy()[::_STEP]
    return bool(np.count_nonzero(np.diff(np.sort(some))) < len(some) / 2)


def _number_of(text: pl.Series) -> pl.Series:
    # Looking is far cheaper than changing. A leading space sorts before "!".
    if (text < "!").any() or text.str.ends_with(" ").any():
        text = text.str.strip_chars()
    if text.str.contains(".0", literal=True).any():
        text = text.str.replace(_WHOLE_NUMBER, "$1")
    cells = pl.lit(text)
    number = _in_hash_range(cells.hash())
    if text.str.contains(_SMALL_WHOLE_NUMBER).any():
        value = cells.cast(pl.Int64, strict=False)
        is_small = value.is_between(-SMALL_NUMBERS, SMALL_NUMBERS, closed="none")
        number = pl.when(is_small).then(value + SMALL_NUMBERS).otherwise(number)
    return pl.select(pl.when(~cells.is_in(BLANKS)).then(number)).to_series()


def _together(parts: list[pl.Series]) -> pl.Series:
    if len(parts) == 1:
        return parts[0]
    hashes = [pl.lit(part).hash(seed) for seed, part in enumerate(parts)]
    is_filled = pl.any_horizontal(pl.lit(part).is_not_null() for part in parts)
    return pl.select(pl.when(is_filled).then(_in_hash_range(reduce(xor, hashes)))).to_series()


def _in_hash_range(hashes: pl.Expr) -> pl.Expr:
    return (signed(hashes) & (HASH_RANGE - 1)) + 2 * SMALL_NUMBERS
