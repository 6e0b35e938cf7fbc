"""The extract as it might be if the rows that were left out had been readable."""

import math
from dataclasses import dataclass, replace

import numpy as np

from calibreport.origin import Mode
from calibreport.statistics.arrays import Integers
from calibreport.statistics.proportions import differ
from calibreport.tally import REJECTED, UNREADABLE, Cells, Tally

# A mean this many standard errors from another differs at the 1% level, as in `differ`.
_STANDARD_ERRORS_APART = 2.58
_SUMS = ("count", "weight", "weight_squared", "stated", "stated_squared", "routed")


@dataclass(frozen=True)
class LeftOutRows:
    n: float  # How many of them have, or may have had, an outcome.
    differ: bool  # Whether they provably differ from the rest, in outcome or in stated value.
    extremes: list[Cells]  # The extract with them put back, in each way that cannot be ruled out.


def put_back(tally: Tally) -> LeftOutRows | None:
    """None if nothing was left out, or only rows whose outcomes are known to be like the rest.

    An outcome that is unknown is taken as wrong, and then as right. A decision whose stated value
    is unknown is spread over the stated values like the labelled decisions.
    """
    labelled = tally.by_stated[tally.by_stated.labelled]
    rejected, unplaced = tally.tables[REJECTED], tally.unplaced
    if not labelled.weight.sum():
        return None
    known = rejected[rejected.outcome <= 1]
    unreadable = rejected[rejected.outcome == UNREADABLE]
    unknown = unplaced.unreadable + unplaced.garbled * tally.rows.labelled / tally.rows.in_extract

    def spread(n: float) -> Cells:
        share = n / labelled.count.sum()
        return replace(labelled, **{name: getattr(labelled, name) * share for name in _SUMS})

    # The top label's cells count right decisions, where the log and `unplaced` count events.
    def as_logged(cells: Cells, outcome: Integers | int) -> Integers:
        is_flipped = cells.below_half & (tally.counting.mode is Mode.TOP_LABEL)
        return np.where(is_flipped, 1 - outcome, outcome)

    def outcomes(cells: Cells) -> tuple[float, float]:
        zeros, ones = np.bincount(as_logged(cells, cells.outcome), cells.count, 2)
        return ones, zeros

    ones, zeros = outcomes(known)
    lost = (ones + unplaced.ones, zeros + unplaced.zeros)
    outcomes_differ = differ(outcomes(labelled), lost)
    certain = [tally.by_stated]
    if outcomes_differ:
        certain.append(known)
        for outcome, n in ((1, unplaced.ones), (0, unplaced.zeros)):
            certain.append(replace(spread(n), outcome=as_logged(labelled, outcome)))

    open_cells = Cells.joined([unreadable, spread(unknown)])
    n_open = float(open_cells.count.sum())
    if not n_open and not outcomes_differ:
        return None
    all_wrong = open_cells.needs_folding.astype(np.int64)
    ways = [all_wrong, 1 - all_wrong] if n_open else [all_wrong]
    return LeftOutRows(
        n=n_open + outcomes_differ * sum(lost),
        differ=outcomes_differ or _stated_differs(labelled.folded(), unreadable.folded()),
        extremes=[Cells.joined([*certain, replace(open_cells, outcome=way)]) for way in ways],
    )


def _stated_differs(kept: Cells, lost: Cells) -> bool:
    """Errors gather at low confidence, so unreadable outcomes that do too are likely errors."""
    if not lost.weight.sum():
        return False
    mean = kept.stated.sum() / kept.weight.sum()
    variance = max(kept.stated_squared.sum() / kept.weight.sum() - mean**2, 0)
    standard_error = math.sqrt(variance * lost.weight_squared.sum()) / lost.weight.sum()
    gap = abs(lost.stated.sum() / lost.weight.sum() - mean)
    return bool(gap > _STANDARD_ERRORS_APART * standard_error + 1e-6)
