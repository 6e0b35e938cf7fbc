"""The extract as it might be if the rows that were left out had been readable."""

import math
from dataclasses import replace

import numpy as np

from calibreport.frozen import frozen
from calibreport.origin import Mode
from calibreport.statistics.arrays import Integers
from calibreport.statistics.proportions import differ
from calibreport.tally import REJECTED, UNREADABLE, Cells, Tally

# A mean this many standard errors from another differs at the 1% level, as in `differ`.
_STANDARD_ERRORS_APART = 2.58
# Means that are closer than stated values are rounded do not differ, however little they vary.
_LEAST_GAP = 1e-6
_SUMS = ("count", "weight", "weight_squared", "stated", "stated_squared", "routed")


@frozen
class LeftOutRows:
    n: float  # How many of them have, or may have had, an outcome.
    differ: bool  # Whether they provably differ from the rest, in outcome or in stated value.
    extremes: list[Cells]  # The extract with them put back, in each way that cannot be ruled out.


def put_back(tally: Tally) -> LeftOutRows | None:
    """None if nothing was left out, or only rows whose outcomes are known to be like the rest.

    An outcome that is unknown is taken as wrong, and then as right. Decisions whose stated value is
    unknown are spread like the labelled ones, and then all put among the surest.
    """
    labelled = tally.by_stated[tally.by_stated.labelled & (tally.by_stated.weight > 0)]
    if not len(labelled):
        return None
    rejected, unplaced = tally.tables[REJECTED], tally.unplaced
    known = rejected[rejected.outcome <= 1]
    unreadable = rejected[rejected.outcome == UNREADABLE]

    ones, zeros = _outcomes(known, tally)
    lost = (ones + unplaced.ones, zeros + unplaced.zeros)
    outcomes_differ = differ(_outcomes(labelled, tally), lost)
    unknown = float(unreadable.count.sum()) + unplaced.unreadable + unplaced.garbled
    if not unknown and not outcomes_differ:
        return None

    extremes = []
    for lowest_step in (0, labelled.step.max()):
        like = labelled[labelled.step >= lowest_step]
        certain = [tally.by_stated]
        if outcomes_differ:
            certain.append(known)
            for outcome, n in ((1, unplaced.ones), (0, unplaced.zeros)):
                certain.append(replace(_scaled(like, n), outcome=_as_logged(like, outcome, tally)))
        # A garbled row is as likely to have had a label as the decisions that it is put among.
        labelled_share = (
            like.count.sum() / tally.by_stated.count[tally.by_stated.step >= lowest_step].sum()
        )
        spread = _scaled(like, unplaced.unreadable + unplaced.garbled * labelled_share)
        open_cells = Cells.joined([unreadable, spread])
        all_wrong = open_cells.needs_folding.astype(np.int64)
        for way in (all_wrong, 1 - all_wrong) if unknown else (all_wrong,):
            extremes.append(Cells.joined([*certain, replace(open_cells, outcome=way)]))
    return LeftOutRows(
        n=unknown + outcomes_differ * sum(lost),
        differ=outcomes_differ or _stated_differs(labelled.folded(), unreadable.folded()),
        extremes=extremes,
    )


def _scaled(cells: Cells, n: float) -> Cells:
    """The same mix of decisions, but n of them."""
    share = n / cells.count.sum()
    return replace(cells, **{name: getattr(cells, name) * share for name in _SUMS})


def _as_logged(cells: Cells, outcome: Integers | int, tally: Tally) -> Integers:
    """The top label's cells count right decisions, where the log counts events. This swaps them."""
    is_flipped = cells.below_half & (tally.counting.mode is Mode.TOP_LABEL)
    return np.where(is_flipped, 1 - outcome, outcome)


def _outcomes(cells: Cells, tally: Tally) -> tuple[float, float]:
    zeros, ones = np.bincount(_as_logged(cells, cells.outcome, tally), cells.count, 2)
    return ones, zeros


def _stated_differs(kept: Cells, lost: Cells) -> bool:
    """Errors gather at low confidence, so unreadable outcomes that do too are likely errors."""
    if not lost.weight.sum():
        return False
    mean = kept.stated.sum() / kept.weight.sum()
    variance = max(kept.stated_squared.sum() / kept.weight.sum() - mean**2, 0)
    standard_error = math.sqrt(variance * lost.weight_squared.sum()) / lost.weight.sum()
    gap = abs(lost.stated.sum() / lost.weight.sum() - mean)
    return bool(gap > _STANDARD_ERRORS_APART * standard_error + _LEAST_GAP)
