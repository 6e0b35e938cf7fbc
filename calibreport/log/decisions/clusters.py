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
# A dataframe's export spells 7 as 7.0 as soon as one value is missing.
_WHOLE_NUMBER = r"^\s*(-?\d+)(?:\.0+)?\s*$"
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
        firsts = [set(as_text(column.drop_nulls().head(LOOKED_AT))) for column in columns]
        if not are_named and _any_match(FRACTION, firsts[0]):
            continue
        names = tuple(f"{at}_{part}" for part in range(len(columns)))
        are_whole = [_any_match(_WHOLE_NUMBER, some) for some in firsts]
        for name, column, is_whole in zip(names, columns, are_whole, strict=True):
            texts[name] = _without_decimals(as_text(column)) if is_whole else as_text(column)
        numbers[str(at)] = _number(names, has_order=are_whole == [True])
    # A wide log has dozens of these columns, and each call to Polars has its price.
    found = _stripped(pl.DataFrame(texts).lazy()).select(**numbers).collect()
    none = nulls(len(clusters[0][0]), pl.Int64)
    return [found.get_column(str(at), default=none) for at in range(len(clusters))]


def _any_match(pattern: str, values: set[str]) -> bool:
    return any(map(re.compile(pattern).match, values))


def _without_decimals(text: pl.Series) -> pl.Series:
    has_point = text.str.contains(".", literal=True).any()
    return text.str.replace(_WHOLE_NUMBER, "$1") if has_point else text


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
