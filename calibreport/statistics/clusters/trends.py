"""Steps and slopes in the days' residuals, judged against how much the days vary anyway."""

from typing import NamedTuple

import numpy as np

from calibreport.statistics.arrays import Floats, Mask, ratio
from calibreport.statistics.clusters.dependence import serial_inflation, t_score
from calibreport.statistics.clusters.residuals import Strays

# Fewer days cannot show both a pattern and the scatter around it.
FEWEST_DAYS = 5
# Days vary more than by chance once their dispersion is this many standard errors over 1.
_CHANCE_DISPERSION = 2


class Step(NamedTuple):
    first_after: int  # An index into the days.
    size: float  # The mean residual from that day on, less the one before.
    at_least: float  # A lower bound on its absolute value.


def largest_step(days: Strays, may_start: Mask, tail: float) -> Step | None:
    """The clearest change of level, with a bound that allows for all the days that were tried.

    Each day must have a variance. `may_start` has the shape (days,).

    Source: the likelihood-ratio scan of Hinkley (1970), Biometrika 57, with Bonferroni's bound.
    """
    starts = np.flatnonzero(may_start[1:]) + 1
    if len(days) < FEWEST_DAYS or not len(starts):
        return None
    is_after = np.arange(len(days)) >= starts[:, None]
    sizes = _mean(days.total, days, is_after) - _mean(days.total, days, ~is_after)
    # Where the errors grow, so does their variance, which the pooled one would understate.
    variances = _variance_of_mean(days, is_after) + _variance_of_mean(days, ~is_after)
    best = int((sizes**2 / variances).argmax())
    level = is_after[best] * sizes[best]
    scatter, degrees = _scatter(days, level)
    margin = t_score(tail / 2 / len(starts), degrees) * np.sqrt(variances[best] * scatter)
    return Step(int(starts[best]), float(sizes[best]), float(abs(sizes[best]) - margin))


def clear_slope(days: Strays, along: Floats, tail: float) -> float:
    """The weighted least-squares slope of the days' mean residuals, or 0 if it may be chance."""
    if len(days) < FEWEST_DAYS or not np.ptp(along):
        return 0.0
    centred = along - np.average(along, weights=days.weight)
    spread = days.weight @ centred**2
    slope = days.total @ centred / spread
    variance = max(days.variance @ centred**2, days.squares @ centred**2) / spread**2
    scatter, degrees = _scatter(days, slope * centred)
    is_clear = abs(slope) > t_score(tail / 2, degrees) * np.sqrt(variance * scatter)
    return float(slope) if is_clear else 0.0


def _mean(amount: Floats, days: Strays, members: Mask) -> Floats:
    return ratio(members @ amount, members @ days.weight)


def _variance_of_mean(days: Strays, members: Mask) -> Floats:
    larger = np.maximum(members @ days.variance, members @ days.squares)
    return ratio(larger, (members @ days.weight) ** 2)


def _scatter(days: Strays, fitted: Floats) -> tuple[float, float]:
    """How many times more than by chance the days vary around a fit, and its degrees of freedom."""
    left = days.total - fitted * days.weight
    left -= days.weight * left.sum() / days.weight.sum()
    standardised = left / np.sqrt(np.maximum(days.variance, days.squares))
    degrees = len(days) - 2
    dispersion = float(standardised @ standardised) / degrees
    # What neighbours have in common can only lie in the part that chance does not explain.
    if dispersion <= 1 + _CHANCE_DISPERSION * np.sqrt(2 / degrees):
        return max(dispersion, 1.0), degrees
    inflation = serial_inflation(standardised)
    return dispersion * inflation, degrees / inflation
