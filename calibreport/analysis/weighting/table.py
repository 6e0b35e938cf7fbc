"""A table of the Tally with its strata: the one way from cells to what the estimators take."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_to_end
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Cells

# Weighting a confidence up and dividing again leaves noise past this many decimals.
_CONFIDENCE_DECIMALS = 14


class Axis(NamedTuple):
    """One way to group a table's cells."""

    group: Integers | Mask  # Of each cell.
    length: int


@dataclass(frozen=True)
class WeightedTable:
    """Cells, and the stratum of each. Ask `Weighting` for one."""

    cells: Cells
    stratum: Integers
    is_doubtful: Mask  # Whether a cell is pending, and may be unlike the labelled ones.
    # The design effect on decisions, as a share of the one on events that the cells hold.
    folded_effect: float = 1.0

    def __getitem__(self, keep: Mask | slice) -> "WeightedTable":
        parts = self.cells[keep], self.stratum[keep], self.is_doubtful[keep]
        return WeightedTable(*parts, self.folded_effect)

    @staticmethod
    def joined(parts: list["WeightedTable"]) -> "WeightedTable":
        """The parts in one table. Their strata stay apart only along an axis of the parts."""
        cells = Cells.joined([part.cells for part in parts])
        stratum = np.concatenate([part.stratum for part in parts])
        is_doubtful = np.concatenate([part.is_doubtful for part in parts])
        return WeightedTable(cells, stratum, is_doubtful, parts[0].folded_effect)

    @property
    def stratum_count(self) -> int:
        return int(self.stratum.max(initial=0)) + 1

    def folded(self) -> "WeightedTable":
        """The table as decisions, in which a hit is a right one. See `Cells.folded`."""
        cells = self.cells.folded()
        cells = replace(cells, weight_squared=cells.weight_squared * self.folded_effect)
        return replace(self, cells=cells, folded_effect=1.0)

    def sums(self, *axes: Axis, strata: int | None = None) -> Sums:
        """Add up the cells, to the shape (*axes, strata). By default, those that the cells have."""
        cells = self.cells
        axes = (*axes, Axis(self.stratum, strata or self.stratum_count))
        shape = tuple(axis.length for axis in axes)
        flat = np.ravel_multi_index([axis.group.astype(np.intp) for axis in axes], shape)
        is_labelled = cells.labelled
        is_hit = cells.outcome == 1

        def added(amount: Floats) -> Floats:
            return np.bincount(flat, amount, math.prod(shape)).astype(float).reshape(shape)

        return Sums(
            count=added(cells.count),
            weight=added(cells.weight),
            weight_squared=added(cells.weight_squared),
            stated=added(cells.stated),
            labelled_count=added(cells.count * is_labelled),
            labelled_weight=added(cells.weight * is_labelled),
            labelled_weight_squared=added(cells.weight_squared * is_labelled),
            labelled_stated=added(cells.stated * is_labelled),
            hit_count=added(cells.count * is_hit),
            hit_weight=added(cells.weight * is_hit),
            hit_weight_squared=added(cells.weight_squared * is_hit),
            doubtful_weight=added(cells.weight * self.is_doubtful),
        )

    def by_step(self, *axes: Axis) -> Sums:
        """The sums of each step of the ladder, in the shape (steps, *axes, strata)."""
        return self.sums(Axis(self.cells.step, len(LADDER)), *axes)

    def at_or_above(self) -> Sums:
        """The sums of the decisions that each threshold of the ladder approves: (steps, strata)."""
        return self.folded().by_step().map(sums_to_end)

    @cached_property
    def factors(self) -> Floats:
        """What each cell is multiplied by to stand for its whole stratum; 0 if it is pending."""
        sums = self.sums()
        by_stratum = stratum_factors(sums.weight, sums.labelled_weight)
        factors: Floats = by_stratum[self.stratum] * self.cells.labelled
        return factors

    @cached_property
    def curve(self) -> Curve:
        """The labelled decisions of a table by stated probability, weighted up."""
        kept = self.factors * self.cells.weight > 0
        cells, factors = self.cells[kept], self.factors[kept]
        keys, point = np.unique(cells.key, return_inverse=True)

        def by_outcome(amount: Floats) -> Floats:
            flat = np.bincount(2 * point + cells.outcome, amount, 2 * len(keys))
            return flat.astype(float).reshape(-1, 2)

        weight = by_outcome(cells.weight * factors)
        stated = np.bincount(point, cells.stated * factors, len(keys))
        return Curve(
            p=ratio(stated, weight.sum(1)).round(_CONFIDENCE_DECIMALS).clip(0, 1),
            count=by_outcome(cells.count),
            weight=weight,
            weight_squared=by_outcome(cells.weight_squared * factors**2),
        )
