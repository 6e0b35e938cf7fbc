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
    texts = [pl.lit(as_text(column).str.strip_chars()) for column in columns]
    is_blank = pl.all_horizontal(text.is_in(BLANKS).fill_null(True) for text in texts)
    whole = texts[0].hash()
    for seed, text in enumerate(texts[1:], start=1):
        whole ^= text.hash(seed)
    number = (whole % HASH_RANGE).cast(pl.Int64) + 2 * SMALL_NUMBERS
    if len(columns) == 1 and some.str.contains(r"^-?\d+$").any():
        value = texts[0].cast(pl.Int64, strict=False)
        number = pl.when(value.abs() < SMALL_NUMBERS).then(value + SMALL_NUMBERS).otherwise(number)
    return pl.select(pl.when(~is_blank).then(number)).to_series()
