"""Takes a field from each of many decoded records, and converts its values."""

from io import BytesIO
from operator import attrgetter
from typing import Any

import polars as pl
from msgspec.json import Encoder

from calibreport.log.formats.json.records import FieldPath

_WORDS = ("false", "true")
_ENCODER = Encoder()
_WORTH_A_QUERY = 50_000  # In bytes. A folder may hold thousands of files with one response each.


def attribute_of(key: str) -> str:
    """The name under which a struct holds the field with this key."""
    return f"field_{key.encode(errors='replace').hex()}"


def field_of_each(records: list[Any], path: FieldPath) -> list[Any]:
    """`value_at` for each record, without a call for each. Objects may be dicts or structs."""
    for key in path:
        name = attribute_of(key)
        try:
            records = list(map(attrgetter(name), records))
        except AttributeError:
            records = [
                one.get(key) if type(one) is dict else getattr(one, name, None) for one in records
            ]
    return records


def spelt_field_of_each(records: list[Any], spellings: list[FieldPath]) -> list[Any]:
    """A field of each record, under the first of its spellings that the record has."""
    values = field_of_each(records, spellings[0])
    for path in spellings[1:]:
        if None in values:
            others = field_of_each(records, path)
            values = [
                other if value is None else value
                for value, other in zip(values, others, strict=True)
            ]
    return values


def texts_of(values: list[Any]) -> list[str | None]:
    """JSON values as the text of cells."""
    return [
        one if type(one) is str or one is None else _WORDS[one] if type(one) is bool else f"{one}"
        for one in values
    ]


def number_of(value: Any) -> float:
    """A JSON value as a number, or NaN."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")


def numbers_of(values: list[Any]) -> pl.Series:
    """As `number_of`, but null stays null."""
    try:
        return pl.Series(values, dtype=pl.Float64)
    except (TypeError, OverflowError):
        numbers = [None if value is None else number_of(value) for value in values]
        return pl.Series(numbers, dtype=pl.Float64)


class JsonColumn:
    """Values as lines of JSON. Writing them takes far less time than looking at each in Python."""

    def __init__(self) -> None:
        self._text = BytesIO()

    @property
    def size(self) -> int:
        return self._text.tell()

    @property
    def has_escapes(self) -> bool:
        return b"\\" in self._text.getvalue()

    def extend(self, values: list[Any]) -> None:
        self._text.write(_ENCODER.encode_lines(values))

    def lines(self) -> pl.Series:
        text = self._text.getvalue()
        if len(text) < _WORTH_A_QUERY:
            return pl.Series(text.decode().split("\n")[:-1], dtype=pl.String)
        # The CSV reader cuts text into lines three times as fast as Polars's `str.split` does.
        lines = pl.read_csv(
            text,
            has_header=False,
            separator="\0",  # JSON has this character only as an escape.
            quote_char=None,
            schema={"line": pl.String},
        )
        return lines.to_series().rechunk()
