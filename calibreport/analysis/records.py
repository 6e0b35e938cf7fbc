"""What all results have in common: plain, repeatable figures."""

import math
from typing import Any

Interval = tuple[float, float]


class Record:
    """A base for frozen results. A field reads as `result.name` or, as in the JSON, `result["name"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def rounded(value: Any) -> float:
    """A number without its last digits, which depend on the order in which the engine added up the rows."""
    return round(float(f"{float(value):.11g}"), 12) + 0.0


def figure(value: Any) -> float | None:
    """As `rounded`, with None for an undefined figure."""
    return rounded(value) if math.isfinite(value) else None


def interval(low: Any, high: Any) -> Interval | None:
    return (rounded(low), rounded(high)) if math.isfinite(low) and math.isfinite(high) else None
