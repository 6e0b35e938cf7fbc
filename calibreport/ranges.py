"""A range of numbers as the value of a segment."""

from decimal import Decimal
from typing import Self


class Range(str):
    """The numbers from `low` up to, but without, `high`. An end that is None is open.

    It is text, as every segment's value is. `Wording` spells it in the report's language.
    """

    low: float | None
    high: float | None

    def __new__(cls, low: float | None, high: float | None) -> Self:
        if low is None:
            text = f"under {_digits(high)}"
        elif high is None:
            text = f"{_digits(low)} or more"
        else:
            text = f"{_digits(low)} to {_digits(high)}"
        made = super().__new__(cls, text)
        made.low, made.high = low, high
        return made

    def __getnewargs__(self) -> tuple[float | None, float | None]:  # type: ignore[override]
        return self.low, self.high


def in_order(value: str) -> tuple[bool, float]:
    """A key that sorts ranges from the lowest up, ahead of all other values."""
    if not isinstance(value, Range):
        return True, 0
    return False, float("-inf") if value.low is None else value.low


def _digits(number: float | None) -> str:
    return f"{Decimal(repr(number)).normalize():f}"
