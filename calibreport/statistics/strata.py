"""Ranges of confidence within which decisions are equally likely to have a label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from calibreport.analysis.records import Record
from calibreport.statistics.arrays import Integers
from calibreport.tally import LADDER, Cells

# Log-likelihood that a cut must gain. Labels missing at random then split a log about once in a hundred audits.
_PRICE_OF_A_CUT = 7.0


@dataclass(frozen=True)
class Stratum(Record):
    low: float
    high: float
    n: int
    pending: int


def find_strata(cells: Cells) -> Integers:
    """The stratum of each position: the best partition of the label rates, by dynamic programming.

    Only counts of labelled and pending decisions enter, so neither outcomes nor the audit's options can move a cut.
    """
    starts = np.zeros(2 * len(LADDER), dtype=np.int64)
    if cells.labelled.all() or not cells.labelled.any():
        return starts
    totals = np.bincount(cells.position, cells.count, len(starts))
    levels = np.flatnonzero(totals)
    total = np.append(0, totals[levels].cumsum())
    labelled = np.append(
        0, np.bincount(cells.position, cells.count * cells.labelled, len(starts))[levels].cumsum()
    )
    best, previous = np.zeros(len(total)), np.zeros(len(total), dtype=np.int64)
    for end in range(1, len(total)):
        n, k = total[end] - total[:end], labelled[end] - labelled[:end]
        scores = best[:end] + xlogy(k, k / n) + xlogy(n - k, 1 - k / n) - _PRICE_OF_A_CUT
        previous[end], best[end] = scores.argmax(), scores.max()
    cut = previous[-1]
    while cut:
        starts[levels[cut]], cut = 1, previous[cut]
    return starts.cumsum()


def describe_strata(cells: Cells, strata: Integers) -> list[Stratum]:
    # Where each position starts. For an event, that is in the probability as stated.
    starts = np.append(1 - np.append(LADDER[1:], 1)[::-1], LADDER).round(6)
    edges = [0.0, *starts[1:][np.diff(strata) > 0], 1.0]
    total, labelled = (
        np.bincount(strata[cells.position], n) for n in (cells.count, cells.count * cells.labelled)
    )
    return [
        Stratum(float(edges[at]), float(edges[at + 1]), int(n), int(total[at] - n))
        for at, n in enumerate(labelled)
    ]
