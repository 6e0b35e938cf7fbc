"""Parses times by a pattern, with Polars's quick parser wherever the cells allow it.

That parser is six times as fast as the general one, but knows no offsets, and no fractions of any
length. So the cells that end alike get a pattern which spells their ending out.
"""

import re

import polars as pl

_WITH_FRACTION = re.compile(r"%Y-%m-%d[T ]%H:%M:%S%\.f")
_ISO_TIME = re.compile(
    r"\d{4}-\d\d-\d\d(?P<gap>[T ])\d\d:\d\d:\d\d(\.(?P<digits>\d{3}|\d{6}|\d{9}))?"
    r"(?P<ending>(?:[-+ Z][-+:\w]*)?)"
)
# So few cells are parsed as they are. Of more, so many are looked at for an example.
_FEW = 100


def parsed_times(text: pl.Series, pattern: str) -> pl.Series:
    """Datetimes in microseconds, and null where a cell does not fit."""
    if len(text) <= _FEW or not _WITH_FRACTION.match(pattern):
        return _parsed(text, pattern)
    # Databases drop a fraction's last zeros, so the longest cell is the usual one.
    example = max(text.drop_nulls().head(_FEW), key=len, default="")
    parts = _ISO_TIME.fullmatch(example)
    if not parts:
        return _parsed(text, pattern)
    fraction = f".%{len(parts['digits'])}f" if parts["digits"] else ""
    spelt_out = f"%Y-%m-%d{parts['gap']}%H:%M:%S{fraction}{parts['ending']}"
    is_alike = (text.str.len_bytes() == len(example)) & text.str.ends_with(parts["ending"])

    # The example shows what its offset does.
    meant, literal = (_parsed(pl.Series([example]), one) for one in (pattern, spelt_out))
    shift = meant.to_physical() - literal.to_physical()
    times = _parsed(text.set(~is_alike, None), spelt_out).to_physical() + shift
    others = (times.is_null() & text.is_not_null()).arg_true()
    times.scatter(others, _parsed(text.gather(others), pattern).to_physical())
    return times.cast(meant.dtype)


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
