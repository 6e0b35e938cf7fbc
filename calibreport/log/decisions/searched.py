"""The cells of the searched columns, and the hash by which the sample is drawn."""

from collections.abc import Mapping, Sequence
from zlib import crc32

import polars as pl

from calibreport.log.decisions.schema import Field, signed
from calibreport.log.decisions.values import as_text

# Longer cells are free text. They are cut short, so that the sample stays small.
LONGEST_VALUE = 100
# Polars keeps a longer text in a buffer that it shares with the rest of its column.
_LONGEST_IN_PLACE = 12


def draws(decisions: pl.DataFrame, cells: Mapping[str, pl.Series], *, ids_differ: bool) -> pl.Expr:
    """Each row's DRAW. The outcome has no part in it. `cells` are by their column's name."""
    key = pl.col(Field.KEY)
    if ids_differ and not decisions[Field.KEY].has_nulls():
        return key.alias(Field.DRAW)
    fields = (Field.KEY, Field.STATED, Field.TIME, Field.WEIGHT, Field.PREDICTED)
    content = pl.struct(fields).hash()
    for name, column in cells.items():
        plain = column if column.dtype.is_numeric() else as_text(column)
        content ^= pl.lit(plain).hash(crc32(name.encode()))
    draw = key.fill_null(signed(content)) if ids_differ else signed(content)
    return draw.alias(Field.DRAW)


def with_short_texts(rows: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """The rows with these fields as text of their own, which holds on to nothing of its batch."""
    texts = [
        as_text(rows[field]).alias(field) for field in fields if rows[field].dtype != pl.String
    ]
    whole = rows.with_columns(texts)
    longest = whole.select(pl.col(fields).str.len_bytes().max())
    shared = pl.col([one.name for one in longest if (one[0] or 0) > _LONGEST_IN_PLACE])
    # A slice would keep the whole text in memory, and joining makes a copy.
    is_long = shared.str.len_chars() > LONGEST_VALUE
    ending = pl.when(is_long).then(pl.lit("…")).otherwise(pl.lit(""))
    return whole.with_columns(shared.str.head(LONGEST_VALUE) + ending)
