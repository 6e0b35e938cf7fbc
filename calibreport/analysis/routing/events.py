"""The share of all events that fall among some of the cases, such as those that go through."""

from typing import NamedTuple

import numpy as np

from calibreport.analysis.budget import is_known
from calibreport.analysis.records import Interval, figure, interval
from calibreport.analysis.weighting.sides import turned
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.origin import Mode
from calibreport.statistics.arrays import Mask
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.shares import share_of_hits
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER


class Share(NamedTuple):
    """The estimate is None if no event is known, or if too many cases have no label near them."""

    estimate: float | None = None
    interval: Interval | None = None


def shares_of_events(by_part: Sums, membership: Mask) -> list[Share]:
    """One for each group of parts, as in `Sums.gathered`. A hit is an event."""
    inside, outside = by_part.gathered(membership), by_part.gathered(~membership)
    group, rest = rate(inside, TAIL), rate(outside, TAIL)
    share = share_of_hits(group, inside.weight.sum(-1), rest, outside.weight.sum(-1))
    estimates = np.where(is_known(group) & is_known(rest), share.estimate, np.nan)
    return [
        Share(figure(estimate), interval(low, high))
        for estimate, low, high in zip(estimates, share.low, share.high, strict=True)
    ]


def missed_share(table: WeightedTable, mode: Mode) -> Share:
    """The events that go through as "no", by the threshold or by the cut-offs."""
    if not mode.states_event:
        return Share()
    cells = table.cells
    says_no = cells.passed | (cells.approved & cells.below_half & ~cells.flagged)
    by_fate = _as_events(table, mode).sums(Axis(says_no, 2))
    (own,) = shares_of_events(by_fate, np.array([[False, True]]))
    return own


def missed_by_threshold(table: WeightedTable, mode: Mode) -> tuple[Share, list[Share]]:
    """The events that go through as "no": at the audit's threshold, and at each of the ladder."""
    if not mode.states_event:
        return Share(), [Share()] * len(LADDER)
    cells = table.cells
    # The cases that lean to "yes" are one more part, which no threshold passes as "no".
    steps = len(LADDER)
    part = np.where(cells.below_half, cells.step, steps)
    parts, thresholds = np.arange(steps + 1), np.arange(steps)[:, None]
    is_passed = (parts >= thresholds) & (parts < steps)
    by_part = _as_events(table, mode).sums(Axis(part, steps + 1))
    return missed_share(table, mode), shares_of_events(by_part, is_passed)


def _as_events(table: WeightedTable, mode: Mode) -> WeightedTable:
    """The top label's cells count right decisions, and not events."""
    return turned(table, table.cells.below_half) if mode is Mode.TOP_LABEL else table
