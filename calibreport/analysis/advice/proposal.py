"""A policy under consideration, with the decisions that it would let through."""

from dataclasses import replace
from typing import Self

import numpy as np

from calibreport.analysis.records import Interval
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.statistics.arrays import ratio
from calibreport.tally import LADDER

# The step past the ladder's end, which no decision reaches.
REVIEW_STEP = len(LADDER)
# Letting a smaller share of the traffic more through is not worth a change to production.
WORTHWHILE_COVERAGE = 0.03


@frozen
class Proposal:
    table: WeightedTable  # Its cells are marked as `approved` by this policy.
    threshold: float | None
    threshold_for: tuple[GroupThreshold, ...] = ()
    pass_below: float | None = None
    flag_above: float | None = None
    is_proven: bool = True
    # Under the costs: what it saves against the audited policy, on labels that did not pick it.
    saving: float = 0.0
    saving_interval: Interval | None = None  # Set only where that saving is clear.

    @classmethod
    def of_threshold(cls, table: WeightedTable, threshold: float | None) -> Self:
        """For a threshold of the ladder, or None to review everything."""
        passes = table.cells.step >= step_of(threshold)
        return cls(replace(table, cells=replace(table.cells, approved=passes)), threshold)

    @property
    def coverage(self) -> float:
        cells = self.table.cells
        return float(ratio(cells.weight[cells.approved].sum(), cells.weight.sum(), 0))

    @property
    def policy(self) -> tuple[object, ...]:
        return self.threshold, set(self.threshold_for), self.pass_below, self.flag_above

    def lets_more_through(self, other: "Proposal | None") -> bool:
        """Whether it does so by enough to be worth it. None lets nothing through."""
        return self.coverage >= (other.coverage if other else 0) + WORTHWHILE_COVERAGE


def step_of(threshold: float | None) -> int:
    return REVIEW_STEP if threshold is None else int(np.searchsorted(LADDER, threshold))


def threshold_at(step: int) -> float | None:
    return None if step == REVIEW_STEP else float(LADDER[step])
