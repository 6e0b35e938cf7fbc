"""Gives the values of a column numbers to be grouped by."""

from collections.abc import Sequence

import polars as pl

from calibreport.log.decisions.values import as_text, nulls
from calibreport.tally import SMALL_NUMBERS

# Hashes are cut to this many values, so that they leave room for a band in one integer.
HASH_RANGE = 2**40
FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?\s*%?$"
BLANKS = ["", "NULL", "null", "NA", "N/A", "None", "nan", "NaN", "\\N"]
LOOKED_AT = 200


def cluster_numbers(columns: Sequence[pl.Series], *, is_named: bool) -> pl.Series:
    """Null for a blank. A column of fractions is a measurement, and has no clusters unless named.

    Small whole numbers keep their order, which shows whether they are a score.
    """
    cells = columns[0]
    some = as_text(cells.drop_nulls().head(LOOKED_AT))
    if not is_named and some.str.contains(FRACTION).any():
        return nulls(len(cells), pl.Int64)
    texts = [_stripped(as_text(column)) for column in columns]
    whole, is_blank = pl.lit(0, pl.UInt64), pl.lit(True)
    for seed, text in enumerate(texts):
        hashes = pl.lit(text.hash(seed))
        whole ^= hashes
        # Hashes are much faster to look up than text.
        is_blank &= hashes.is_in(pl.Series([*BLANKS, None]).hash(seed).implode())
    number = (whole % HASH_RANGE).cast(pl.Int64) + 2 * SMALL_NUMBERS
    if len(columns) == 1 and some.str.contains(r"^-?\d+$").any():
        value = pl.lit(texts[0].cast(pl.Int64, strict=False))
        number = pl.when(value.abs() < SMALL_NUMBERS).then(value + SMALL_NUMBERS).otherwise(number)
    return pl.select(pl.when(~is_blank).then(number)).to_series()


def _stripped(text: pl.Series) -> pl.Series:
    """Looking is far cheaper than stripping. A leading space sorts before "!"."""
    return text.str.strip_chars() if ((text < "!") | text.str.ends_with(" ")).any() else text
