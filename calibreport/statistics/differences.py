"""The difference between two estimates, which may have been made from the same cases."""

import numpy as np
from scipy.special import stdtrit

from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.rates import Rate, z_score


def rate_difference(new: Rate, old: Rate, correlation: Floats) -> tuple[Floats, Floats]:
    """The bounds of new − old, from each rate's own bounds and the correlation r of the two.

    Distances a and b from the estimates to their bounds join as √(a² + b² − 2rab). What a rate's
    unknown strata could hold is added in full. All shapes broadcast.

    Sources: method 10 of Newcombe (1998), Statistics in Medicine 17, 2635; Zou and Donner (2008),
    Statistics in Medicine 27.
    """

    def joined(a: Floats, b: Floats) -> Floats:
        distance: Floats = np.sqrt((a - b) ** 2 + 2 * (1 - correlation) * a * b)
        return distance

    def unknown_above(rate: Rate) -> Floats:
        return (rate.high - rate.estimate - rate.up).clip(0)

    def unknown_below(rate: Rate) -> Floats:
        return (rate.estimate - rate.down - rate.low).clip(0)

    difference = new.estimate - old.estimate
    down = joined(new.down, old.up) + unknown_below(new) + unknown_above(old)
    up = joined(new.up, old.down) + unknown_above(new) + unknown_below(old)
    return difference - down, difference + up


def correlation_of(covariance: Floats, variance: Floats, other_variance: Floats) -> Floats:
    """It is 0 where either side does not vary. All shapes broadcast."""
    return ratio(covariance, np.sqrt(variance * other_variance), 0).clip(-1, 1)


def few_clusters_factor(clusters: Floats, tail: float) -> Floats:
    """What a variance that was measured on K clusters is multiplied by, to be used as if known.

    It is K / (K − 1) · (t / z)², with Student's t at K − 1 degrees of freedom. One cluster counts
    as two.

    Source: Cameron and Miller (2015), Journal of Human Resources 50.
    """
    freedom = np.maximum(clusters - 1, 1)
    factor: Floats = (freedom + 1) / freedom * (stdtrit(freedom, tail) / z_score(tail)) ** 2
    return factor
