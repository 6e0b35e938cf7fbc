"""What all results have in common: plain, repeatable figures."""

import math
from typing import Any

Interval = tuple[float, float]

# The digits past these depend on the order in which the engine added up the rows.
_SIGNIFICANT_DIGITS = "%.11g"
_DECIMALS = 12


class Record:
    """A base for frozen results. A field reads as `result.name` or as `result["name"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def rounded(value: Any) -> float:
    """A plain float, without the digits that are only noise."""
    significant = float(_SIGNIFICANT_DIGITS % value)
    return round(significant, _DECIMALS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def figure(value: Any) -> float | None:
    """As `rounded`, with None for an undefined figure."""
    return rounded(value) if math.isfinite(value) else None


def interval(low: Any, high: Any) -> Interval | None:
    return (rounded(low), rounded(high)) if math.isfinite(low) and math.isfinite(high) else None
