"""Clusters that fare far worse than the scatter of the others explains."""

import numpy as np
from scipy.special import ndtr, ndtri

from calibreport.statistics.arrays import Floats, Mask
from calibreport.statistics.clusters.dependence import t_score
from calibreport.statistics.clusters.residuals import Outcomes
from calibreport.statistics.rates import normal_density
from calibreport.statistics.sums import kish_size

# Past this share of the clusters, the bad ones are no exception.
_MOST_OUTLIERS = 1 / 3
_FEWEST_OTHERS = 8


def probit_shifts(outcomes: Outcomes, signs: Floats) -> tuple[Floats, Floats]:
    """Φ⁻¹(rate) − Φ⁻¹(stated) for each cluster, and its sampling variance. Shapes: (clusters,).

    A shock that a cluster's decisions share is about normal on this scale, and skewed in points.
    Half a hit and half a miss are added, so that no rate is 0 or 1. In the bands whose sign is
    negative, the misses count as the hits.
    """
    weight = outcomes.weight.sum(-1)
    n = kish_size(weight, outcomes.weight_squared.sum(-1))

    def probit(sums: Floats) -> Floats:
        share = np.where(signs < 0, outcomes.weight - sums, sums).sum(-1) / weight
        score: Floats = ndtri((share * n + 0.5) / (n + 1))
        return score

    real, promised = probit(outcomes.hits), probit(outcomes.stated)
    shifts = real - promised
    usual = promised + np.median(shifts)
    return shifts, ndtr(usual) * ndtr(-usual) / (n * normal_density(usual) ** 2)


def low_outliers(shifts: Floats, variances: Floats, may_be_one: Mask, tail: float) -> Mask:
    """The largest set of the lowest shifts whose highest is still far below all the others.

    The others' scatter is that of a random-effects model, and Student's t is corrected for the
    number of clusters. Sets are tried whole, since outliers would mask each other. All shapes are
    (clusters,).

    Sources: Rosner (1983), Technometrics 25; DerSimonian and Laird (1986), Controlled Clinical
    Trials 7.
    """
    distance = (shifts - np.median(shifts)) / np.sqrt(variances)
    order = np.argsort(distance, kind="stable")
    most = min(int(_MOST_OUTLIERS * len(shifts)), len(shifts) - _FEWEST_OTHERS)
    suspects = order[may_be_one[order] & (distance[order] < 0)][: max(most, 0)]
    is_outlier = np.zeros(len(shifts), dtype=bool)
    is_other = np.ones(len(shifts), dtype=bool)
    for size, suspect in enumerate(suspects, start=1):
        is_other[suspect] = False
        mean, between, of_mean = random_effects(shifts[is_other], variances[is_other])
        scores = (mean - shifts[suspects[:size]]) / np.sqrt(
            between + of_mean + variances[suspects[:size]]
        )
        if scores.min() > t_score(tail / len(shifts), is_other.sum() - 1):
            is_outlier = ~is_other
    return is_outlier


def random_effects(shifts: Floats, variances: Floats) -> tuple[float, float, float]:
    """The mean, the variance between clusters, and the variance of the mean."""
    precision = 1 / variances
    scatter = precision @ (shifts - np.average(shifts, weights=precision)) ** 2
    scale = precision.sum() - precision @ precision / precision.sum()
    between = max(float((scatter - len(shifts) + 1) / scale), 0.0)
    weights = 1 / (variances + between)
    return float(np.average(shifts, weights=weights)), between, float(1 / weights.sum())
