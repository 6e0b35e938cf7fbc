"""The thresholds that a comparison tries for one side. Values are in millionths.

A fixed ladder would not do: a model that says 0.991 to 0.999 where another says 0.1 to 0.9 is
just as good, and must be given as many thresholds to choose from.
"""

from collections.abc import Sequence

import numpy as np

from calibreport.statistics.arrays import Floats, Integers

_UNITS = (10_000, 1_000, 100, 10, 1)
# A step that holds more of the traffic than this is cut into ten.
_LARGEST_STEP = 0.01
_SUM_NOISE = 1e-9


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
    for wanted in shares_below:
        starts_step[np.abs(below - wanted).round(12).argmin()] = True

    thresholds = _roundest(values)
    for threshold in given:
        at = np.searchsorted(values, threshold)
        starts_step[at], thresholds[at] = True, threshold
    return thresholds[starts_step]


def _roundest(values: Integers) -> Integers:
    """For each gap between values, and at either end, the highest number with the fewest digits."""
    coarsest = _UNITS[0]
    top = np.append(values, values[-1] + coarsest)
    bottom = np.append(-1, values)
    roundest = top
    for unit in reversed(_UNITS):
        rounded = top // unit * unit
        roundest = np.where(rounded > bottom, rounded, roundest)
    return roundest
