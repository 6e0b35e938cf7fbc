"""Python's values as a column of cells."""

from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl

from calibreport.log.columns.paths import opened

_PLAIN = {str, int, float, bool, type(None)}


def cells_of(values: Sequence[Any]) -> pl.Series:
    """As text, like the fields of a JSON file, with JSON for an object or a list."""
    if not set(map(type, values)) <= _PLAIN:
        values = [value if type(value) in _PLAIN else _as_text(value) for value in values]
    return pl.Series(values, dtype=pl.String, strict=False)


def _as_text(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode() if value.isascii() else value.hex()
    value = opened(value)
    if not isinstance(value, dict | list):
        return value if type(value) in _PLAIN else str(value)
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
    try:
        return orjson.dumps(value, str, options).decode()
    except orjson.JSONEncodeError:  # It holds a whole number of more than 64 bits.
        return str(value)
