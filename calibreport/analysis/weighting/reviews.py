"""Where new reviews would teach the audit most."""

from dataclasses import dataclass

from calibreport.statistics.allocation import allocate
from calibreport.statistics.arrays import Integers
from calibreport.statistics.strata import find_strata
from calibreport.tally import Tally


@dataclass(frozen=True)
class ReviewPlan:
    strata: Integers  # The stratum of each position; see `tally.position_of`.
    quotas: Integers  # How many pending decisions to draw from each stratum.


def plan_reviews(tally: Tally, size: int) -> ReviewPlan:
    strata = find_strata(tally.by_stated)
    return ReviewPlan(strata, allocate(tally.by_stated, strata, size))
