"""The kinds of array that estimators take and return, and two operations that many share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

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


def sums_to_end(values: Floats, axis: int = 0) -> Floats:
    """At each index along the axis, the sum of the values from there to the end."""
    return np.flip(np.flip(values, axis).cumsum(axis), axis)
