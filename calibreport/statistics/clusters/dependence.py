"""Whether the decisions in a cluster stand or fall together, and what that costs in evidence."""

import math

import numpy as np
from scipy.special import gammaincc, stdtrit

from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.clusters.residuals import Strays
from calibreport.statistics.rates import z_score

# A variance that rests on few clusters is widened as Student's t is against the normal, at this
# tail. It lies between that of the intervals and those of the tests.
_T_TAIL = 0.01
_FEWEST_DEGREES = 2.0
_LARGE_CLUSTERS = 12
# A month has too few days to show a correlation between neighbours that already matters, so the
# one that is found is raised by this many standard errors.
_SERIAL_STANDARD_ERRORS = 0.75
_HIGHEST_SERIAL_CORRELATION = 0.85
# A gamma distribution with less skewness than this is as good as normal.
_LEAST_SKEWNESS = 1e-3


def chance_if_independent(strays: Strays) -> float:
    """The p-value of the products of residuals that share a cluster, whose mean would be 0.

    Each cluster's products are divided by the root of its variance, so that neither the largest
    clusters nor the smallest decide alone. With rare errors their sum is very skewed, so it is
    referred to the gamma distribution that has its first three cumulants.

    Sources: the score test of Commenges and Jacqmin-Gadda (1997), Journal of the Royal Statistical
    Society B 59; Pearson (1959), Biometrika 46.
    """
    strays = strays[strays.variance > 0]
    variance = strays.variance
    scale = variance**-0.5
    # Of all the products in a cluster's square, this share is of two different decisions.
    paired = strays.pairs / (strays.pairs + variance)
    second = float((scale**2 * 2 * variance**2 * paired).sum())
    third = float((scale**3 * (8 * variance**3 + 4 * strays.skew**2) * paired).sum())
    if second <= 0:
        return 1.0
    standardised = float(scale @ _products(strays)) / math.sqrt(second)
    shape = 4 / max(third / second**1.5, _LEAST_SKEWNESS) ** 2
    return float(gammaincc(shape, max(shape + standardised * math.sqrt(shape), 0)))


def design_effect(strays: Strays, *, is_series: bool = False) -> float:
    """How many times the variance of a mean is that of independent decisions, with a margin.

    It is the larger of two estimates. The sandwich assumes nothing, but falls short where a few
    clusters hold much of the traffic, since it rests on those few. The other takes the correlation
    of pairs from more of the large clusters. With equal clusters, they agree. In a series,
    neighbours may be alike too.

    Sources: Liang and Zeger (1986), Biometrika 73; Kish (1965), Survey Sampling; Satterthwaite
    (1946), Biometrics Bulletin 2.
    """
    strays = strays[strays.variance > 0]
    if len(strays) < 2:
        return 1.0
    # The largest clusters get an equal say. Small ones get little, because a large cluster that is
    # made of such parts has a lower correlation than they do.
    large = np.sort(strays.pairs)[-_LARGE_CLUSTERS:][0]
    say = ratio(1.0, np.maximum(strays.pairs, large), 0)
    correlation = ratio(say @ _products(strays), say @ strays.pairs, 0).clip(0, 1)
    variances = strays.variance + correlation * strays.pairs
    effect = max(sandwich(strays), variances.sum() / strays.variance.sum())
    clusters = float(ratio((say @ variances) ** 2, say**2 @ variances**2, len(strays)))
    inflation = 1.0
    if is_series:
        # Neighbours can share only the part of their variance that chance does not explain.
        of_shocks = 1 - 1 / max(effect, 1)
        inflation = serial_inflation(strays.total / np.sqrt(variances), of_shocks)
    return float(effect * inflation * _few_clusters_margin(clusters / inflation - 1))


def sandwich(strays: Strays) -> float:
    """The variance of the clusters' totals, against that of the single decisions."""
    return 1 + float(ratio(_products(strays).sum(), strays.squares.sum(), 0))


def serial_inflation(series: Floats, shared: float = 1.0) -> float:
    """(1 + r) / (1 − r), by which a correlation r between neighbours widens a mean's variance.

    At most the part `shared` of the variance can carry over to a neighbour.

    Source of the correction for short series: Marriott and Pope (1954), Biometrika 41.
    """
    centred = series - series.mean()
    r = float(ratio(centred[1:] @ centred[:-1], centred @ centred, 0))
    r += (1 + 3 * r) / len(series) + _SERIAL_STANDARD_ERRORS / math.sqrt(len(series))
    r = min(max(r, 0), _HIGHEST_SERIAL_CORRELATION * shared)
    return (1 + r) / (1 - r)


def t_score(tail: float, degrees: float) -> float:
    return float(-stdtrit(max(degrees, _FEWEST_DEGREES), tail))


def _few_clusters_margin(degrees: float) -> float:
    return (t_score(_T_TAIL, degrees) / z_score(_T_TAIL)) ** 2


def _products(strays: Strays) -> Floats:
    """Twice the products of each cluster's pairs. Centring took a large cluster's share away."""
    others = 1 - ratio(strays.weight, strays.weight.sum(), 0)
    return ratio(strays.total**2 - strays.squares * others, others, 0)
