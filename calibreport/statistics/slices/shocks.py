"""How much of a slice's contrast may be the luck of the clusters that fell into it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_by
from calibreport.statistics.clusters.dependence import t_score
from calibreport.statistics.rates import normal_density, z_score
from calibreport.statistics.slices.contrast import Contrast, Labels

# The scatter of clusters is measured in the rest, and in the slice too if it has this many.
_FEWEST_IN_REST, _FEWEST_IN_SLICE = 3, 10
# Without enough of them, clusters are taken to differ as much as single decisions do.
_UNKNOWN_SCATTER = 1.0
_ITERATIONS = 4


class Clustering(NamedTuple):
    cluster: Integers  # Of each row, from 0.
    is_alone: Mask  # Whether the row has none, so that each of its decisions stands by itself.


def score_with_shocks(
    found: Contrast, labels: Labels, inside: Mask, rest: Mask, clustering: Clustering, tail: float
) -> float:
    """The slice's score, where each cluster shifts its decisions' probits by a normal shock.

    The shocks add τ²·Σ (a − b)² to the variance of the slice's shift, where a and b are a cluster's
    shares of the slice and of the rest. τ² is measured apart from the slice's own fault, so a
    column that is the cause does not excuse itself. It is raised for the `tail` of the test.
    """
    half = 0.5 / found.n
    rates = np.clip([found.hit_rate, found.hit_rate - found.excess], half, 1 - half)
    shift = float(np.subtract(*ndtri(rates)))
    if not shift * found.score > 0:
        return 0.0
    scatters = [
        _scatter(labels.only(part), clustering, fewest, tail)
        for part, fewest in ((rest, _FEWEST_IN_REST), (inside, _FEWEST_IN_SLICE))
    ]
    scatter = max((one for one in scatters if one is not None), default=_UNKNOWN_SCATTER)
    sensitivity = labels.count * _sensitivity(labels)
    own, other = sensitivity * inside, sensitivity * ~inside
    shares = ratio(own, own.sum(), 0) - ratio(other, other.sum(), 0)
    imbalance = np.bincount(clustering.cluster, shares * ~clustering.is_alone)
    return shift / math.sqrt((shift / found.score) ** 2 + scatter * imbalance @ imbalance)


def _scatter(labels: Labels, clustering: Clustering, fewest: int, tail: float) -> float | None:
    """An upper estimate of τ², by moments with the weights of a random-effects model.

    Sources: Paule and Mandel (1982), Journal of Research of the National Bureau of Standards 87;
    Satterthwaite (1946), Biometrics Bulletin 2.
    """
    count, usual = labels.count * ~clustering.is_alone, labels.usual
    terms = (1, labels.outcome - usual, _sensitivity(labels), usual * (1 - usual))
    clusters = clustering.cluster.max() + 1
    sums = sums_by(clustering.cluster, [count * term for term in terms], clusters)
    _, surplus, sensitivity, variance = sums[:, (sums[0] > 1) & (sums[3] > 0)]
    if len(surplus) < fewest:
        return None
    shifts, noise = surplus / sensitivity, variance / sensitivity**2
    scatter = 0.0
    for _ in range(_ITERATIONS):
        weight = 1 / (noise + scatter)
        others = 1 - weight / weight.sum()  # Centring takes a large cluster's own share away.
        squares = (shifts - np.average(shifts, weights=weight)) ** 2 / others
        scatter = max(float(np.average(squares - noise, weights=weight**2)), 0.0)
    weight = 1 / (noise + scatter)
    typical, degrees = weight.sum() / (weight @ weight), weight.sum() ** 2 / (weight @ weight) - 1
    margin = (t_score(tail, degrees) / z_score(tail)) ** 2
    return scatter + float(typical) * (margin - 1)


def _sensitivity(labels: Labels) -> Floats:
    """How far each row's usual rate moves with its probit."""
    return normal_density(ndtri(labels.band_rates))[labels.band]
