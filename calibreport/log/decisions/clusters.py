"""Gives the values of a column numbers to be grouped by."""

import re
from collections.abc import Sequence
from functools import cache, reduce
from operator import xor

import polars as pl

from calibreport.log.decisions.schema import signed
from calibreport.log.decisions.values import as_text, nulls
from calibreport.tally import SMALL_NUMBERS

# Hashes are cut to this many values, so that they leave room for a band in one integer.
HASH_RANGE = 2**40
FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*%?$"
_WHOLE_NUMBER = r"^-?\d+$"
BLANKS = ["", "NULL", "null", "NA", "N/A", "None", "nan", "NaN", "\\N"]
LOOKED_AT = 200


def cluster_numbers(clusters: Sequence[Sequence[pl.Series]], *, are_named: bool) -> list[pl.Series]:
    """A column of numbers for each cluster's columns of cells. A blank gives null.

    A column of fractions is a measurement, and has no clusters unless named. Small whole numbers
    keep their order, which shows whether they are a score.
    """
    texts: dict[str, pl.Series] = {}
    numbers: dict[str, pl.Expr] = {}
    for at, columns in enumerate(clusters):
        some = set(as_text(columns[0].drop_nulls().head(LOOKED_AT)))
        if are_named or not _any_match(FRACTION, some):
            own = {f"{at}_{part}": as_text(column) for part, column in enumerate(columns)}
            has_order = len(columns) == 1 and _any_match(_WHOLE_NUMBER, some)
            texts |= own
            numbers[str(at)] = _number(tuple(own), has_order=has_order)
    # A wide log has dozens of these columns, and each call to Polars has its price.
    found = _stripped(pl.DataFrame(texts).lazy()).select(**numbers).collect()
    none = nulls(len(clusters[0][0]), pl.Int64)
    return [found.get_column(str(at), default=none) for at in range(len(clusters))]


def _any_match(pattern: str, values: set[str]) -> bool:
    return any(map(re.compile(pattern).match, values))


@cache
def _number(columns: tuple[str, ...], *, has_order: bool) -> pl.Expr:
    hashes = [pl.col(column).hash(seed) for seed, column in enumerate(columns)]
    is_blank = pl.all_horizontal(pl.col(columns).is_in(BLANKS).fill_null(True))
    number = (signed(reduce(xor, hashes)) & (HASH_RANGE - 1)) + 2 * SMALL_NUMBERS
    if has_order:
        value = pl.col(columns[0]).cast(pl.Int64, strict=False)
        number = pl.when(value.abs() < SMALL_NUMBERS).then(value + SMALL_NUMBERS).otherwise(number)
    return pl.when(~is_blank).then(number)


def _stripped(texts: pl.LazyFrame) -> pl.LazyFrame:
    """Looking is far cheaper than stripping. A leading space sorts before "!"."""
    has_spaces = texts.select(((pl.all() < "!") | pl.all().str.ends_with(" ")).any()).collect()
    return texts.with_columns(pl.col(one.name).str.strip_chars() for one in has_spaces if one[0])
