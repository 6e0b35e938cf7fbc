"""Reads an option's value from a flag, TOML or Python. A ValueError says what was expected instead."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any

from calibreport.resources import LOCALES

Parser = Callable[[Any], Any]
Pairs = tuple[tuple[str, str], ...]


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        raise ValueError("one piece of text")
    # Bytes of a command line that the locale could not decode.
    return str(value).encode(errors="surrogateescape").decode(errors="replace")


def as_path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("a path")
    return str(value)


def as_switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def number_from(low: float, high: float, *, whole: bool = False) -> Parser:
    def parse(value: Any) -> float:
        text = str(value).strip().replace(",", ".")
        try:
            number = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
        except ValueError:
            number = float("nan")
        if not low <= number <= high or (whole and not number.is_integer()):
            raise ValueError(f"a {'whole ' if whole else ''}number from {low:g} to {high:g}")
        return int(number) if whole else number

    return parse


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if (choice := str(value).strip().lower()) not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return choice

    return parse


def many(parse: Parser, *, commas: bool = False) -> Parser:
    def parse_each(value: Any) -> tuple[Any, ...]:
        if commas and isinstance(value, str):
            value = value.split(",")
        return tuple(
            dict.fromkeys(map(parse, value if isinstance(value, list | tuple) else [value]))
        )

    return parse_each


def as_pairs(value: Any) -> Pairs:
    """Accept "name=value", a list of those, or a table whose values may be lists."""
    if isinstance(value, Mapping):
        return tuple(
            (str(key), one) for key, given in value.items() for one in many(as_text)(given)
        )
    split = [item.partition("=") for item in many(as_text)(value)]
    if not all(name and sign for name, sign, _ in split):
        raise ValueError("NAME=VALUE")
    return tuple((name.strip(), text) for name, _, text in split)


def as_extra(value: Any) -> dict[str, Any]:
    import json

    if isinstance(value, Mapping):
        extra: dict[str, Any] = json.loads(json.dumps(dict(value), default=str))
    else:
        extra = {}
        for name, text in as_pairs(value):
            is_literal = re.fullmatch(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?", text)
            extra[name] = json.loads(text) if is_literal else text
    if not all(name.isidentifier() for name in extra):
        raise ValueError("NAME=VALUE, with a Python name")
    return extra


def as_month(value: Any) -> str:
    text = str(value).strip().lower()
    if not re.fullmatch(r"last|(19|2[01])[0-9]{2}-(0[1-9]|1[0-2])", text):
        raise ValueError("a month such as 2026-12, or last")
    return text


def as_day(value: Any) -> str:
    try:
        return date.fromisoformat(str(value).strip()).isoformat()
    except ValueError:
        raise ValueError("a day such as 2026-12-31") from None


def as_timezone(value: Any) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo("UTC" if str(value).upper() == "UTC" else str(value)).key
    except (KeyError, ValueError, OSError):
        raise ValueError("a time zone such as UTC or Europe/Madrid") from None


def as_encoding(value: Any) -> str:
    try:
        "".encode(str(value))
    except LookupError:
        raise ValueError("an encoding such as utf-8 or cp1251") from None
    return str(value)


def as_date_format(value: Any) -> str:
    if "%Z" in str(value):
        raise ValueError(
            "a pattern without %Z, since zone names are ambiguous; spell the name out and give --timezone"
        )
    return as_text(value) if "%" in str(value) else str(one_of("dmy", "mdy", "ymd")(value))


def as_language(value: Any) -> str:
    return str(one_of("en", *sorted(file.stem for file in LOCALES.glob("*.po")))(value))


def as_ece_limits(value: Any) -> tuple[float, ...]:
    limits: tuple[float, ...] = many(number_from(0, 1), commas=True)(value)
    if len(limits) != 3 or list(limits) != sorted(limits):
        raise ValueError("three rising numbers, such as 0.03,0.05,0.10")
    return limits
