"""A table of an event's probabilities, as cut-offs see it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from calibreport.analysis.weighting.table import WeightedTable
from calibreport.statistics.arrays import Integers, Mask, sums_by
from calibreport.statistics.mixtures import rate_of_mixture
from calibreport.statistics.rates import Rate, rate
from calibreport.statistics.strata import find_strata
from calibreport.statistics.sums import Sums
from calibreport.tally import Cells

# Passed, reviewed and flagged, in the order of their probabilities.
PATHS = 3


def path_of(cells: Cells) -> Integers:
    """0 for a cell that is passed, 1 for one that is reviewed, and 2 for one that is flagged."""
    path: Integers = 1 - cells.passed + cells.flagged.astype(np.int64)
    return path


def decided(table: WeightedTable) -> WeightedTable:
    """The table as decisions, in which a hit is a right one.

    A passed case is right if its event did not happen, and a flagged one if it did. Without
    cut-offs, this is the folded table.
    """
    cells = table.cells
    if not _has_sides(cells):
        return table.folded()
    says_no = np.where(cells.approved, cells.passed, cells.needs_folding)
    return turned(with_fine_strata(table), says_no)


def estimator_for(*tables: Cells) -> Callable[[Sums, float], Rate]:
    """How to estimate the rate of right decisions from the sums of `decided`.

    Flagged cases may be nearly all wrong and passed ones nearly all right, so that the rate mostly
    moves with how many happen to be flagged.
    """
    return rate_of_mixture if any(map(_has_sides, tables)) else rate


def turned(table: WeightedTable, turn: Mask) -> WeightedTable:
    """The table in which these cells have the opposite outcome, and the opposite probability."""
    return replace(table, cells=replace(table.cells, needs_folding=turn).folded())


def with_fine_strata(table: WeightedTable) -> WeightedTable:
    """Cut the strata again wherever the share of labels changes within one.

    Strata end at whole percentages. A team that reviews every alert from 0.3% up, and few other
    cases, has both in one stratum, and its alerts would stand for cases that were passed.
    """
    cells = table.cells
    if (cells.labelled | table.is_doubtful).all():
        return table
    position = cells.cut_off_step * PATHS + path_of(cells)
    stratum = np.zeros(len(cells), dtype=np.int64)
    first_free = 0
    for coarse in np.unique(table.stratum):
        is_member = table.stratum == coarse
        own_position, own_count = position[is_member], cells.count[is_member]
        amounts = own_count, own_count * cells.labelled[is_member]
        count, labelled = sums_by(own_position, amounts, own_position.max() + 1)
        stratum[is_member] = first_free + find_strata(count, labelled)[own_position]
        first_free = stratum.max() + 1
    return replace(table, stratum=stratum)


def _has_sides(cells: Cells) -> bool:
    return bool((cells.passed | cells.flagged).any())
