"""Reads an option's value from a flag, from TOML or from Python.

Where a value is wrong, a parser raises a ValueError that says what it expected instead.
"""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from datetime import date
from enum import StrEnum
from functools import cache, partial
from typing import Any, Literal

from calibreport.frozen import frozen
from calibreport.options import addresses
from calibreport.resources import LOCALES

Pairs = tuple[tuple[str, str], ...]
# Confidences come as shares, percentages or, at the finest, parts in a million.
_LARGEST_SCALE = 1e6
_JSON_LITERAL = r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?"


@frozen
class Parser:
    """A function that checks a value, and the type that `help` and editors show for that value."""

    accepts: str
    parse: Callable[[Any], Any]

    def __call__(self, value: Any) -> Any:
        return self.parse(value)


def accepting(annotation: str) -> Callable[[Callable[[Any], Any]], Parser]:
    """Makes a Parser of the function that it decorates."""
    return partial(Parser, annotation)


@accepting("str")
def as_text(value: Any) -> str:
    if _is_list(value) or isinstance(value, Mapping):
        raise ValueError("one piece of text")
    # A command line may hold bytes that the locale could not decode, which JSON cannot store.
    return str(value).encode(errors="surrogateescape").decode(errors="replace")


@accepting("str | PathLike[str]")
def as_path(value: Any) -> str:
    path: str = as_location(value)
    if addresses.is_url(path):
        raise ValueError("a path on this machine")
    return path


@accepting("str | PathLike[str]")
def as_location(value: Any) -> str:
    """A path, or the URL of a database or of a store."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return addresses.usual_spelling(os.fsdecode(value))


@accepting("str")
def as_query(value: Any) -> str | None:
    """An empty one is none, so `--query ''` undoes a setting."""
    return as_text(value).strip() or None


@accepting("bool")
def as_switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def number_from(low: float, high: float, *, whole: bool = False) -> Parser:
    @accepting("int" if whole else "float")
    def as_number(value: Any) -> float:
        number = _number_or_nan(str(value))
        if not low <= number <= high or (whole and not number.is_integer()):
            kind = "whole number" if whole else "number"
            raise ValueError(f"a {kind} from {low:.15g} to {high:.15g}")
        return int(number) if whole else number

    return as_number


def one_of(*choices: str | StrEnum) -> Parser:
    """One of the choices, in any letter case. Given an enum's members, it returns the member."""
    by_text = {str(choice): choice for choice in choices}
    literals = ", ".join(f'"{text}"' for text in by_text)

    @accepting(f"Literal[{literals}]")
    def as_choice(value: Any) -> str:
        text = str(value).strip().lower()
        if text not in by_text:
            raise ValueError("one of " + ", ".join(by_text))
        return by_text[text]

    return as_choice


def many(parse: Parser, *, commas: bool = False) -> Parser:
    """One value or a list of them, as a tuple that holds each value once."""

    @accepting(f"{parse.accepts} | Sequence[{parse.accepts}]")
    def as_tuple(value: Any) -> tuple[Any, ...]:
        if commas and isinstance(value, str):
            value = value.split(",")
        items = value if _is_list(value) else [value]
        return tuple(dict.fromkeys(parse(item) for item in items))

    return as_tuple


as_texts = many(as_text)


@accepting(as_texts.accepts)
def as_names(value: Any) -> tuple[str, ...]:
    """Names of columns or sheets. An empty one names nothing, so `--id ''` undoes a setting."""
    return tuple(name for name in as_texts(value) if name)


@accepting("str | Collection[object]")
def as_listed(value: Any) -> tuple[str, ...]:
    """Names in order: as a list or an array, or in one text with commas between them."""
    if isinstance(value, str):
        return tuple(as_text(name).strip() for name in value.split(",") if value)
    names = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(names, Mapping):  # From position to name, as id2label is, or the other way.
        positions = [str(at) for at in range(len(names))]
        for pairs in (names.items(), zip(names.values(), names, strict=True)):
            by_position = {str(at): name for at, name in pairs}
            if by_position.keys() == set(positions):
                return tuple(as_text(by_position[at]) for at in positions)
    if isinstance(names, Mapping | Set) or not isinstance(names, Iterable):
        raise ValueError("names in order, such as a,b,c")
    return tuple(as_text(name) for name in names)


@accepting("str | Sequence[str] | Mapping[str, object]")
def as_pairs(value: Any) -> Pairs:
    """Accepts "name=value", a list of those, or a table whose values may be lists."""
    if isinstance(value, Mapping):
        return tuple((str(name), text) for name in value for text in as_texts(value[name]))
    pairs = []
    for item in as_texts(value):
        name, sign, text = item.partition("=")
        if not name or not sign:
            raise ValueError("NAME=VALUE")
        pairs.append((name.strip(), text))
    return tuple(pairs)


@accepting(as_pairs.accepts)
def as_extra(value: Any) -> dict[str, Any]:
    """Variables for the notebook, as plain JSON values."""
    import json

    extra: dict[str, Any] = {}
    if isinstance(value, Mapping):
        extra = json.loads(json.dumps(dict(value), default=str))
    else:
        for name, text in as_pairs(value):
            if name in extra:
                raise ValueError(f"given one value for {name}")
            extra[name] = json.loads(text) if re.fullmatch(_JSON_LITERAL, text) else text
    if not all(name.isidentifier() for name in extra):
        raise ValueError("NAME=VALUE, with a Python name")
    return extra


@accepting("str | float | bool")
def as_cell_value(value: Any) -> str:
    """A value of the log, spelt as a text file would have it."""
    text: str = str(value).lower() if isinstance(value, bool) else as_text(value)
    if not text.strip():
        raise ValueError("a value that is not blank")
    return text


@accepting('float | Literal["log"]')
def as_scale(value: Any) -> float | Literal["log"]:
    if str(value).strip().lower() == "log":
        return "log"
    try:
        return float(number_from(1, _LARGEST_SCALE)(value))
    except ValueError as expected:
        raise ValueError(f"{expected}, or log") from None


@accepting("str")
def as_month(value: Any) -> str:
    text = str(value).strip().lower()
    if not re.fullmatch(r"last|(19|2[01])[0-9]{2}-(0[1-9]|1[0-2])", text):
        raise ValueError("a month such as 2026-12, or last")
    return text


@accepting("str | date")
def as_day(value: Any) -> str:
    try:
        return date.fromisoformat(str(value).strip()).isoformat()
    except ValueError:
        raise ValueError("a day such as 2026-12-31") from None


@accepting("str")
def as_timezone(value: Any) -> str:
    try:
        return _time_zones()[str(value).strip().lower()]
    except KeyError:
        raise ValueError("an IANA time zone such as UTC or Europe/Madrid") from None


@accepting("str")
def as_encoding(value: Any) -> str:
    try:
        "".encode(str(value))
    except LookupError:
        raise ValueError("an encoding such as utf-8 or cp1251") from None
    return str(value)


@accepting("str")
def as_date_format(value: Any) -> str:
    if "%Z" in str(value):
        raise ValueError(
            "a pattern without %Z, since zone names are ambiguous; "
            "spell the name out and give --timezone"
        )
    parse = as_text if "%" in str(value) else one_of("dmy", "mdy", "ymd")
    return str(parse(value))


@accepting("str")
def as_language(value: Any) -> str:
    """A locale, spelled as catalogues are named: es-mx gives es_MX."""
    translated = ["en", *sorted(catalogue.stem for catalogue in LOCALES.glob("*.po"))]
    if value == "en":
        return "en"
    from babel.core import Locale, UnknownLocaleError, get_locale_identifier, parse_locale

    try:
        locale = get_locale_identifier(parse_locale(as_text(value).strip().replace("-", "_")))
        Locale.parse(locale)
    except (ValueError, UnknownLocaleError):
        raise ValueError(f"{', '.join(translated)}, or a locale such as es_MX or pt_BR") from None
    return locale


@accepting("str | Sequence[float]")
def as_ece_limits(value: Any) -> tuple[float, ...]:
    limits: tuple[float, ...] = many(number_from(0, 1), commas=True)(value)
    if len(limits) != 3 or list(limits) != sorted(limits):
        raise ValueError("three rising numbers, such as 0.03,0.05,0.10")
    return limits


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _number_or_nan(text: str) -> float:
    """Reads 0.9, 0,9 and 90% alike."""
    text = text.strip().replace(",", ".")
    try:
        if text.endswith("%"):
            # Rounding makes 7% exactly the 0.07 that could have been typed.
            return round(float(text[:-1]) / 100, 12)
        return float(text)
    except ValueError:
        return float("nan")


@cache
def _time_zones() -> dict[str, str]:
    """The IANA zones, by their names in lower case.

    `zoneinfo` would also open `localtime`, `posixrules` or `right/UTC`, which are files of this
    one machine. "Factory" is IANA's placeholder for a zone that has not been set.
    """
    from importlib.resources import files

    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {name.lower(): name for name in names if name != "Factory"}
