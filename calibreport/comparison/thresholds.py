"""The thresholds that a comparison tries for one side. Values are in millionths.

A fixed ladder would not do: a model that says 0.991 to 0.999 where another says 0.1 to 0.9 is
just as good, and must be given as many thresholds to choose from.
"""

from collections.abc import Sequence

import numpy as np

from calibreport.statistics.arrays import Floats, Integers, Mask

_UNITS = (10_000, 1_000, 100, 10, 1)
# A step that holds more of the traffic than this is cut into ten.
_LARGEST_STEP = 0.01
_SUM_NOISE = 1e-9
# Fewer digits are worth this share of the traffic, or this share of what is let through if less.
_ROUNDING, _ROUNDING_SHARE = 0.0025, 0.02


def thresholds_for(
    values: Integers, weight: Floats, shares_below: Sequence[float], given: Sequence[int]
) -> Integers:
    """Rising thresholds. The first is reached by every value, and the last by none.

    `values` are distinct and sorted. The thresholds include the `given` ones, and those that come
    nearest to leaving each of `shares_below` under them. No two let the same values through.
    """
    share = weight / weight.sum()
    starts_step = np.ones(len(values) + 1, dtype=bool)
    starts_step[1:-1] = np.diff(values // _UNITS[0]) > 0
    for unit in _UNITS[1:]:
        step = starts_step[:-1].cumsum()
        is_large = np.bincount(step, share)[step] > _LARGEST_STEP + _SUM_NOISE
        starts_step[1:-1] |= (np.diff(values // unit) > 0) & is_large[1:]
    below = np.append(0, share.cumsum())
    thresholds = _threshold_of_each_gap(values)
    for wanted in shares_below:
        nearest = int(np.abs(below - wanted).round(12).argmin())
        starts_step[nearest] = True
        for is_beside in (below <= below[nearest], below >= below[nearest]):
            starts_step[roundest_near(thresholds, below, nearest, is_beside)] = True

    for threshold in given:
        at = np.searchsorted(values, threshold)
        starts_step[at], thresholds[at] = True, threshold
    return thresholds[starts_step]


def roundest_near(thresholds: Integers, shares: Floats, at: int, is_allowed: Mask) -> int:
    """The place of the allowed threshold with the fewest digits that does much the same as `at`.

    `shares` are of the traffic, on one side of each threshold.
    """
    distance = np.abs(shares - shares[at])
    slack = min(_ROUNDING, _ROUNDING_SHARE * min(shares[at], 1 - shares[at]))
    near = np.append(at, np.flatnonzero(is_allowed & (distance <= slack)))
    digits = (thresholds[near, None] % _UNITS > 0).sum(1)
    return int(near[np.lexsort((distance[near], digits))[0]])


def _threshold_of_each_gap(values: Integers) -> Integers:
    """For each gap between values, and at either end, the highest number with the fewest digits."""
    coarsest = _UNITS[0]
    top = np.append(values, values[-1] + coarsest)
    bottom = np.append(-1, values)
    roundest = top
    for unit in reversed(_UNITS):
        rounded = top // unit * unit
        roundest = np.where(rounded > bottom, rounded, roundest)
    return roundest
