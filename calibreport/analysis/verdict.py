"""The grade of an ECE, and how many more labels would settle one that is still open."""

import math

import numpy as np
from scipy.special import ndtr

from calibreport.analysis.budget import MOST_DOUBTFUL, MOST_UNKNOWN
from calibreport.analysis.records import Interval
from calibreport.grades import Verdict
from calibreport.statistics.calibration import Calibration
from calibreport.statistics.rates import Rate

# The ECEs that are negligible, acceptable and misleading.
Limits = tuple[float, float, float]

# A smaller unknown share cannot be what keeps a verdict open. From the larger one on, the gaps
# seen so far say too little about the whole.
_NEGLIGIBLE_UNKNOWN = 0.01
_MOSTLY_UNKNOWN = 0.5
# Strata without labels need at least this many, and need never be known more closely than this.
_FEWEST_FOR_UNKNOWN = 30.0
_FINEST_PRECISION = 0.01
# The multiples of the present labels that are tried, each 15% more than the last.
_GROWTH = 1.15 ** np.arange(200)
# A 95% interval reaches about this many standard errors to each side.
_STANDARD_ERRORS = 2
# The labels that are asked for aim to settle the verdict this often, in order to do so four times
# in five, at each of this many ECEs within this many standard errors of the one seen.
_CHANCE_TO_SETTLE, _ECES_TRIED, _PLAUSIBLE_ERRORS = 0.9, 21, 1.0
_LEAST_SPREAD = 1e-12
# Asking for fewer labels than these, or for a smaller increase, would change nothing.
_FEWEST_TO_ASK = 20
_LEAST_INCREASE = 0.2


def grade(ece: float, limits: Limits) -> Verdict:
    """The verdict that an ECE would get if it were certain."""
    _, acceptable, misleading = limits
    if ece <= acceptable:
        return Verdict.WELL_CALIBRATED
    return Verdict.MISLEADING if ece > misleading else Verdict.NEEDS_ATTENTION


def verdict(
    ece: float | None, bounds: Interval, unknown: float, limits: Limits, doubtful: float = 0.0
) -> Verdict:
    """The grade, unless the interval leaves room for the opposite one."""
    if ece is None:
        return Verdict.INCONCLUSIVE
    negligible, _, misleading = limits
    low, high = bounds
    if doubtful > MOST_DOUBTFUL:
        # The labels mislead, so only a grade that the whole interval earns will do.
        is_earned = grade(low, limits).is_adverse or not grade(high, limits).is_adverse
        return grade(low, limits) if is_earned else Verdict.INCONCLUSIVE
    # Where much is unknown, the known part is blamed only for its own share of the traffic.
    blamed = ece * (1 - unknown) if unknown > MOST_UNKNOWN else ece
    graded = grade(blamed, limits)
    is_open = low <= negligible if graded.is_adverse else high > misleading
    return Verdict.INCONCLUSIVE if is_open else graded


def labels_needed(
    calibration: Calibration, accuracy: Rate, noise_floor: float, labels: int, limits: Limits
) -> int:
    """How many more labels would end an inconclusive verdict four times in five."""
    _, acceptable, _ = limits
    unknown = float(calibration.unknown)
    needed = 0.0
    if labels and unknown < _MOSTLY_UNKNOWN:
        needed = labels * (_growth_that_settles(calibration, accuracy, noise_floor, limits) - 1)
    if unknown > _NEGLIGIBLE_UNKNOWN:
        # Enough to know those strata within the acceptable limit, at the worst possible variance.
        precision = max(acceptable, _FINEST_PRECISION)
        needed += max(_FEWEST_FOR_UNKNOWN, (unknown / precision) ** 2)
    else:
        needed = max(needed, _LEAST_INCREASE * labels, _FEWEST_TO_ASK)
    return _round_up(needed)


def _growth_that_settles(
    calibration: Calibration, accuracy: Rate, noise_floor: float, limits: Limits
) -> float:
    """The least multiple of the labels that will likely settle the verdict.

    The real ECE is not known, and one near a limit takes most labels. So the multiple must do for
    every ECE that could well have given the one seen.
    """
    negligible, acceptable, misleading = limits
    ece = float(calibration.ece)
    # The buckets' own bounds would overstate it, since some have only a few labels so far.
    margin = float(accuracy.up + accuracy.down) / 2
    standard_error = margin / _STANDARD_ERRORS
    # The interval's upper end also holds the unknown strata, which are provided for separately.
    headroom = margin if calibration.unknown else max(float(calibration.high) - ece, margin)

    # The ECE is a real part and a noise floor in quadrature. Only the floor shrinks with labels.
    seen = ece + np.linspace(-1, 1, _ECES_TRIED)[:, None] * _PLAUSIBLE_ERRORS * standard_error
    real_squared = (seen.clip(0) ** 2 - noise_floor**2).clip(0)
    shrunk = 1 / np.sqrt(_GROWTH)
    expected = np.sqrt(real_squared + (noise_floor * shrunk) ** 2)
    spread = np.maximum(standard_error * shrunk, _LEAST_SPREAD)
    good_under = np.minimum(acceptable, misleading - headroom * shrunk)
    adverse_over = np.maximum(acceptable, negligible + math.hypot(noise_floor, margin) * shrunk)
    chance = ndtr((good_under - expected) / spread) + ndtr((expected - adverse_over) / spread)
    return float(_GROWTH[(chance.min(0) >= _CHANCE_TO_SETTLE).argmax()])


def _round_up(number: float) -> int:
    """To two significant digits, and at least to tens."""
    step: int = 10 ** max(int(math.log10(number)) - 1, 1)
    return math.ceil(number / step) * step
