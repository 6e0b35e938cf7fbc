"""Stretches of an ordered column whose residuals differ by more than its values do anyway."""

import numpy as np

from calibreport.statistics.arrays import Mask, ratio
from calibreport.statistics.clusters.dependence import t_score
from calibreport.statistics.clusters.outliers import random_effects
from calibreport.statistics.clusters.residuals import Strays

# Fewer neighbours may well be alike by chance, where shocks are skewed.
_SHORTEST = 3
# Of more values than this, only so many are tried as an end.
_MOST_ENDS = 100


def clearest_stretch(values: Strays, tail: float) -> Mask | None:
    """The run of neighbours that differs most from the rest, unless that may be chance.

    A step is a run that reaches an end, and a run round the clock is the rest of one in the middle.
    Each value weighs as in a random-effects model, so one large cluster makes no stretch.

    Source of the scan: Olshen, Venkatraman, Lucito and Wigler (2004), Biostatistics 5.
    """
    used = np.flatnonzero(values.variance > 0)
    if len(used) < 2 * _SHORTEST:
        return None
    own = values[used]
    means, variances = own.total / own.weight, own.variance / own.weight**2
    mean, between, _ = random_effects(means, variances)
    precision, centred = 1 / (variances + between), means - mean

    places = np.unique(np.linspace(0, len(used), _MOST_ENDS + 1).round().astype(np.int64))
    start, end = (places[at] for at in np.triu_indices(len(places), 1))
    is_long = np.minimum(end - start, len(used) - (end - start)) >= _SHORTEST
    start, end = start[is_long], end[is_long]
    sums, sizes = (np.append(0, terms.cumsum()) for terms in (precision * centred, precision))
    size = sizes[end] - sizes[start]
    explained = ratio((sums[end] - sums[start]) ** 2, size * (1 - size / sizes[-1]), 0)

    best, degrees = explained.argmax(), len(used) - 2
    scatter = (precision @ centred**2 - explained[best]) / degrees
    if explained[best] <= scatter * t_score(tail / 2 / len(start), degrees) ** 2:
        return None
    place = np.arange(len(values))
    is_inside: Mask = (place >= used[start[best]]) & (place <= used[end[best] - 1])
    return is_inside
