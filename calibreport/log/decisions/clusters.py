"""Gives the values of a column numbers to be grouped by."""

import re
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import accumulate
from operator import xor

import polars as pl

from calibreport.log.decisions.schema import signed
from calibreport.log.decisions.values import Distinct, as_text, nulls
from calibreport.log.numbering import hashes_of_texts
from calibreport.tally import SMALL_NUMBERS

# Hashes are cut to this many values, so that they leave room for a band in one integer.
HASH_RANGE = 2**40
FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*%?$"
# A dataframe's export spells 7 as 7.0 as soon as one value is missing.
_WHOLE_NUMBER = r"^(-?\d+)\.0+$"
_SMALL_WHOLE_NUMBER = r"^[-+]?0*[0-9]{1,4}$"
BLANKS = ["", "NULL", "null", "NA", "N/A", "None", "nan", "NaN", "\\N"]
LOOKED_AT = 200
FIRST_LOOK = 4000
_MOST_ROWS_OF_AN_ID = 12


def cluster_keys(clusters: Sequence[Sequence[pl.Series]], *, are_named: bool) -> list[pl.Series]:
    """A column to group by for each cluster's columns of cells.

    One column of text is left as it is, since its values are far fewer once they are counted. The
    others get their numbers here. A column of fractions is a measurement, and has no clusters
    unless named.
    """
    keys = [nulls(len(clusters[0][0]), pl.Int64)] * len(clusters)
    numbered = []
    for at, (first, *others) in enumerate(clusters):
        if not are_named and _has_fractions(first):
            continue
        if others or first.dtype != pl.String:
            numbered.append(at)
        else:
            keys[at] = first
    numbers = iter(cluster_numbers([part for at in numbered for part in clusters[at]]))
    for at in numbered:
        keys[at] = _together([next(numbers) for _ in clusters[at]])
    return keys


def with_cluster_numbers(rows: pl.DataFrame, fields: Collection[str]) -> pl.DataFrame:
    """The rows with numbers in those of these fields that `cluster_keys` left as text."""
    columns = {column.name: column for column in rows}
    texts = [field for field in fields if columns[field].dtype == pl.String]
    numbers = cluster_numbers([columns[field] for field in texts])
    return pl.DataFrame(columns | dict(zip(texts, numbers, strict=True)))


def cluster_numbers(columns: Sequence[pl.Series]) -> list[pl.Series]:
    """A number for each cell, and null for a blank.

    Small whole numbers keep their order, which shows whether they are a score. Most columns have
    few values, and those of all such columns are numbered in one go.
    """
    repeating = [at for at, cells in enumerate(columns) if not has_many_values(cells)]
    hashes = hashes_of_texts([columns[at] for at in repeating])
    few = {at: Distinct(columns[at], own) for at, own in zip(repeating, hashes, strict=True)}
    found = {}
    if few:
        numbers = _number_of(pl.concat(as_text(one.values) for one in few.values()))
        starts = accumulate((len(one.values) for one in few.values()), initial=0)
        for (at, one), start in zip(few.items(), starts, strict=False):
            found[at] = one.spread(numbers.slice(start, len(one.values)))
    return [
        found[at] if at in few else _number_of(as_text(cells)) for at, cells in enumerate(columns)
    ]


def has_many_values(cells: pl.Series) -> bool:
    """Whether a long column's first cells look like ids, which a few rows in turn may share."""
    if len(cells) < FIRST_LOOK:
        return False
    values = cells.head(FIRST_LOOK).n_unique()
    if values > FIRST_LOOK / 2:
        return True
    if values < FIRST_LOOK / _MOST_ROWS_OF_AN_ID:
        return False
    # New ids keep coming, so that half of the rows show only half of them.
    return values > 1.9 * cells.head(FIRST_LOOK // 2).n_unique()


def _has_fractions(cells: pl.Series) -> bool:
    first = (cells.drop_nulls() if cells.has_nulls() else cells).head(LOOKED_AT)
    return any(map(re.compile(FRACTION).match, set(as_text(first).to_list())))


def _number_of(text: pl.Series) -> pl.Series:
    # Looking is far cheaper than changing. A leading space sorts before "!".
    if (text < "!").any() or text.str.ends_with(" ").any():
        text = text.str.strip_chars()
    # Signs and digits sort before ":".
    has_numbers = (text < ":").any()
    if has_numbers and text.str.contains(".0", literal=True).any():
        text = text.str.replace(_WHOLE_NUMBER, "$1")
    cells = pl.lit(text)
    number = _in_hash_range(cells.hash())
    if has_numbers and text.str.contains(_SMALL_WHOLE_NUMBER).any():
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
