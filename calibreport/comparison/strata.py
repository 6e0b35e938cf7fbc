"""Where two sides share their labels, one side's confidence may decide what the other gets.

A team reviews all that the current model is unsure of. Those labels then lean to hard cases at
every confidence of the candidate, which the candidate's own strata cannot see.
"""

from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from calibreport.analysis.weighting.strata import strata_of
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.statistics.arrays import Integers, ratio

# The stratum of the leading side, for a decision that it has no counterpart of.
UNLINKED = -1


def fit_of_strata(table: WeightedTable) -> float:
    """The log-likelihood of which decisions have labels. The side with the higher one leads."""
    sums = table.sums()
    labelled, pending = sums.labelled_count, sums.count - sums.labelled_count
    share = ratio(labelled, sums.count, 0)
    return float((xlogy(labelled, share) + xlogy(pending, 1 - share)).sum())


def within(table: WeightedTable, leading: Integers, *, keeps_own: bool) -> WeightedTable:
    """The table with the leading side's strata, cut again where its own labels call for it.

    `keeps_own` is for strata that depend on more than the confidence, and so cannot be found again.
    """
    own = table.stratum.copy()
    if not keeps_own:
        for stratum in np.unique(leading):
            members = table.cells[leading == stratum]
            own[leading == stratum] = strata_of(members)[members.position]
    _, crossed = np.unique(leading * (own.max() + 1) + own, return_inverse=True)
    return replace(table, stratum=crossed)
