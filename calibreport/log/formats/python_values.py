"""Takes a column's values from parsed records, and makes cells of them."""

from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl

from calibreport.log.columns.paths import opened
from calibreport.log.formats.json.records import FieldPath

_LARGEST_WHOLE = 2**53  # Past this, a float no longer holds every whole number.
_PLAIN = {str, int, float, bool, type(None)}


def cells_of(values: Sequence[Any]) -> pl.Series:
    """As text, like the fields of a JSON file, with JSON for an object or a list."""
    types = set(map(type, values))
    if not types <= _PLAIN:
        values = [value if type(value) in _PLAIN else _as_text(value) for value in values]
    if float in types:  # Polars reads 1.0 in a JSON file as "1".
        values = [
            int(one)
            if type(one) is float and one.is_integer() and abs(one) < _LARGEST_WHOLE
            else one
            for one in values
        ]
    return pl.Series(values, dtype=pl.String, strict=False)


def field_values(records: Sequence[dict[Any, Any]], spellings: Sequence[FieldPath]) -> list[Any]:
    """A field of each record, under the first of its spellings that the record has."""
    first, *inner = spellings[0]
    values = [record.get(first) for record in records]
    for key in inner:
        objects = (one if type(one) is dict or one is None else opened(one) for one in values)
        values = [one.get(key) if type(one) is dict else None for one in objects]
    if len(spellings) == 1:
        return values
    pairs = zip(values, field_values(records, spellings[1:]), strict=True)
    return [other if value is None else value for value, other in pairs]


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
