"""Where new reviews would teach the audit most."""

from calibreport.analysis.weighting import Weighting
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Integers
from calibreport.statistics.strata import allocate
from calibreport.tally import Tally


@frozen
class ReviewPlan:
    strata: Integers  # The stratum of each position; see `tally.position_of`.
    quotas: Integers  # How many pending decisions to draw from each stratum.


def plan_reviews(tally: Tally, size: int) -> ReviewPlan:
    """It keeps to the plain strata, because a later audit could not reliably find finer ones."""
    weighting = Weighting(tally)
    return ReviewPlan(weighting.strata, allocate(weighting.by_stated.folded().sums(), size))
