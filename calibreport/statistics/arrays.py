"""The kinds of array that estimators take and return, and the operations that many share."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Number = TypeVar("Number", bound=np.number)
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# The last digits of a sum depend on the order of its terms. A value is rounded to this many
# decimals before it decides a tie or seeds a random draw.
STABLE_DECIMALS = 9


def ratio(top: ArrayLike, bottom: ArrayLike, empty: float = np.nan) -> Floats:
    """top / bottom, or `empty` where the bottom is not positive."""
    quotient = np.full(np.broadcast(top, bottom).shape, empty, dtype=float)
    np.divide(top, bottom, out=quotient, where=np.greater(bottom, 0))
    return quotient


def sums_by(group: NDArray[Any], amounts: Sequence[Floats], groups: int) -> Floats:
    """Add up each amount by group. Shapes: (rows,) and (amounts, rows) to (amounts, groups).

    `np.bincount` does the same for one amount, but takes half as long again.
    """
    index = group.astype(np.intp, copy=False)
    sums = np.zeros((len(amounts), groups))
    for own, amount in zip(sums, amounts, strict=True):
        # An unpickled array has a copy of its dtype, with which `at` is thirty times slower.
        np.add.at(own, index, np.asarray(amount, dtype=float))
    return sums


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's, where neither is NaN. It is 0 if either does not vary. Shapes: (rows,)."""
    is_known = ~(np.isnan(x) | np.isnan(y))
    x, y = x[is_known], y[is_known]
    if not (len(x) and np.ptp(x) and np.ptp(y)):
        return 0.0
    x -= x.mean()
    y -= y.mean()
    return float((x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()))


def sums_to_end(values: Floats, axis: int = 0) -> Floats:
    """At each index along the axis, the sum of the values from there to the end."""
    return np.flip(np.flip(values, axis).cumsum(axis), axis)


def sorted_distinct(values: NDArray[Number]) -> NDArray[Number]:
    """As `np.unique`, which hashes whole numbers and so takes many times as long."""
    ordered = np.sort(values)
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))
