"""How the hits divide between a group and the rest, as events do between passed and flagged."""

from typing import NamedTuple

import numpy as np

from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.rates import Rate


class ShareOfHits(NamedTuple):
    """Every array has the shape (...). The estimate is NaN where no hit is known."""

    estimate: Floats
    low: Floats
    high: Floats


def share_of_hits(
    group: Rate, group_weight: Floats, rest: Rate, rest_weight: Floats
) -> ShareOfHits:
    """A / (A + B), where A and B are the hit rate times the weight of the group and of the rest.

    The lower end takes A at its lowest and B at its highest, and the upper end the reverse. That is
    wider than sampling alone needs, but it also holds where the rates' bounds allow for labels that
    are missing, whose effects need not cancel. All shapes are (...).
    """

    def hits(rate: Rate, weight: Floats) -> tuple[Floats, Floats, Floats]:
        # Without any label a rate is NaN, and it could be anything from 0 to 1.
        has_labels = (weight > 0) & ~np.isnan(rate.estimate)
        return (
            weight * np.where(has_labels, rate.estimate, 0),
            weight * np.where(has_labels, rate.low, 0),
            weight * np.where(has_labels, rate.high, 1),
        )

    own, own_low, own_high = hits(group, group_weight)
    other, other_low, other_high = hits(rest, rest_weight)
    return ShareOfHits(
        estimate=ratio(own, own + other),
        low=ratio(own_low, own_low + other_high, 1),
        high=ratio(own_high, own_high + other_low, 0),
    )
