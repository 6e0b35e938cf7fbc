"""Ranges of confidence within which decisions are equally likely to have a label."""

import numpy as np

from calibreport.analysis.records import Record, rounded
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Integers, sums_by
from calibreport.statistics.strata import find_strata
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Cells

# Where each position of `tally.position_of` starts. For an event, that is in the probability as
# stated: the steps under one half mirror those above it.
_STEP_ENDS = np.append(LADDER[1:], 1)
_POSITION_STARTS = np.append(1 - _STEP_ENDS[::-1], LADDER)


@frozen
class Stratum(Record):
    low: float
    high: float
    n: int
    pending: int


def strata_of(cells: Cells) -> Integers:
    """The stratum of each position.

    Only the counts of labelled and pending decisions enter, so neither the outcomes nor the audit's
    options can move a cut.
    """
    amounts = cells.count, cells.count * cells.labelled
    count, labelled = sums_by(cells.position, amounts, len(_POSITION_STARTS))
    return find_strata(count, labelled)


def describe_strata(strata: Integers, sums: Sums) -> list[Stratum]:
    """The records of the strata that `strata_of` found, given their sums."""
    cuts = _POSITION_STARTS[1:][np.diff(strata) > 0]
    edges = [0.0, *map(rounded, cuts), 1.0]
    pending = sums.count - sums.labelled_count
    return [
        Stratum(low=edges[at], high=edges[at + 1], n=int(labels), pending=int(pending[at]))
        for at, labels in enumerate(sums.labelled_count)
    ]
