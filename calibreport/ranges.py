"""A range of numbers as the value of a segment, and round numbers for its ends."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import count
from math import inf
from typing import Self

_OPEN = (None, None)  # The ends of all numbers, which are no range.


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

    @property
    def ends(self) -> tuple[float, float]:
        """With an infinity for an open one."""
        return -inf if self.low is None else self.low, inf if self.high is None else self.high

    def __getnewargs__(self) -> tuple[float | None, float | None]:  # type: ignore[override]
        return self.low, self.high


def in_order(value: str) -> tuple[bool, float]:
    """A key that sorts ranges from the lowest up, ahead of all other values."""
    if not isinstance(value, Range):
        return True, 0
    return False, value.ends[0]


def roundest(above: float, at_most: float) -> float:
    """The roundest number between two others, and of equally round ones the most central."""
    # The last digits of a coarse number differ between engines, and must not move a cut.
    low, high = (Decimal(f"{end:.14g}") for end in (above, at_most))
    if low == high:
        return float(at_most)
    for step in _steps_down_from(max(abs(low), abs(high))):
        nearest = ((low + high) / 2 / step).to_integral_value() * step
        for multiple in (nearest, nearest + step):
            if low < multiple <= high:
                return float(multiple) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    raise AssertionError


def _steps_down_from(size: Decimal) -> Iterator[Decimal]:
    for power in count(size.adjusted() + 1, -1):
        yield from (Decimal(unit).scaleb(power) for unit in ("1", "0.5"))


def with_neighbours_joined(values: Sequence[str]) -> dict[str, list[str]]:
    """The values by a name for each, which adjacent ranges share. The first stay the first."""
    runs: list[list[str]] = []
    for value in sorted(values, key=in_order):
        last = runs[-1][-1] if runs else None
        if isinstance(value, Range) and isinstance(last, Range) and last.high == value.low:
            runs[-1].append(value)
        else:
            runs.append([value])
    named: dict[str, list[str]] = {}
    for run in sorted(runs, key=lambda run: min(map(values.index, run))):
        first, last = run[0], run[-1]
        if isinstance(first, Range) and isinstance(last, Range) and (first.low, last.high) != _OPEN:
            named[Range(first.low, last.high)] = run
        else:
            named |= {value: [value] for value in run}
    return named


def _digits(number: float | None) -> str:
    return f"{Decimal(repr(number)).normalize():f}"
