"""The rate of a group whose strata fare very differently, as passed and flagged cases do."""

from dataclasses import replace

import numpy as np

from calibreport.statistics.arrays import ratio
from calibreport.statistics.rates import Rate, rate, z_score
from calibreport.statistics.sums import Sums


def rate_of_mixture(sums: Sums, tail: float) -> Rate:
    """As `rate`, which takes the strata's shares as fixed, but allowing for chance in those too.

    That adds the variance Σ (Σ w²)ₕ·(rₕ − r)² / (Σ w)², over all decisions of the strata that have
    labels. With one stratum it is 0. Shapes: (..., strata) to (...).
    """
    within = rate(sums, tail)
    is_known = sums.labelled_weight > 0
    distance = sums.hit_rate() - within.estimate[..., None]
    scatter = (sums.weight_squared * is_known * distance**2).sum(-1)
    margin = z_score(tail) * ratio(np.sqrt(scatter), (sums.weight * is_known).sum(-1))
    return replace(within, down=np.hypot(within.down, margin), up=np.hypot(within.up, margin))
