"""Narrow ranges of approved decisions, whose faults a bucket could dilute with safer ones."""

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, MOST_DOUBTFUL, Gap, shortfall
from calibreport.analysis.records import Interval, Record, figure, interval
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER

# The band at the threshold grows until it has this many labels, and this share of all approved.
_ENOUGH_LABELS = 400
_ENOUGH_SHARE = 0.05
# It stops at this width, where safer decisions would dilute it, once it has the fewest labels that
# can be measured.
_WIDEST = 0.05
_FEWEST_LABELS = 30
# If more of the nearest decisions are unknown, those further up cannot stand in for them.
_MOST_UNKNOWN_IN_BAND = 0.5
# The worst band is sought among runs of this many steps of the ladder.
_SEARCHED_STEPS = (1, 2, 5)


@frozen
class Band(Record):
    """The approved decisions in a narrow range of confidence."""

    n: int
    confidence: float | None = None
    accuracy: float | None = None
    interval: Interval | None = None
    shortfall: Gap | None = None


def nearest_band(approved: WeightedTable) -> Band:
    """The approved decisions that are nearest to the threshold."""
    labels = approved.by_step().labelled_count.sum(-1)
    steps = np.flatnonzero(labels)
    if not steps.size:
        return Band(0)
    gathered = labels[steps].cumsum()
    has_enough = gathered >= max(_ENOUGH_LABELS, _ENOUGH_SHARE * gathered[-1])
    width_with_next = np.append(LADDER[steps[1:]], np.inf) - LADDER[steps[0]]
    next_is_far = width_with_next.round(STABLE_DECIMALS) >= _WIDEST
    can_stop = has_enough | (next_is_far & (gathered >= _FEWEST_LABELS))
    last_step = steps[can_stop.argmax()] if can_stop.any() else steps[-1]

    sums = approved[approved.cells.step <= last_step].sums()
    if rate(sums, TAIL).unknown > _MOST_UNKNOWN_IN_BAND:
        return Band(0)
    return _band(sums, FALSE_ALARMS.at_threshold)


def worst_band(approved: WeightedTable) -> Band | None:
    """The run of steps that most surely falls short of its confidence."""
    by_step = approved.by_step()
    starts = np.flatnonzero(by_step.labelled_count.sum(-1))
    if not starts.size:
        return None
    steps = np.arange(len(LADDER))
    runs = [
        (steps >= start) & (steps < start + width) for start in starts for width in _SEARCHED_STEPS
    ]
    by_run = by_step.gathered(np.array(runs))
    tail = FALSE_ALARMS.bands / len(runs)
    tested = rate(by_run, tail)
    # A run whose labels have no weight gets -1, the least that a gap can be.
    gap_at_least = np.nan_to_num(tested.gap - tested.up, nan=-1)
    return _band(by_run[gap_at_least.round(STABLE_DECIMALS).argmax()], tail)


def _band(sums: Sums, tail: float) -> Band:
    accuracy = rate(sums, TAIL)
    return Band(
        n=int(sums.labelled_count.sum()),
        confidence=figure(accuracy.stated),
        accuracy=None if accuracy.doubtful > MOST_DOUBTFUL else figure(accuracy.estimate),
        interval=interval(accuracy.low, accuracy.high),
        shortfall=shortfall(rate(sums, tail)),
    )
