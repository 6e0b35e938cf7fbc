"""A table of the Tally with its strata: the one way from cells to what the estimators take."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_by, sums_to_end
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Cells

# Weighting a confidence up and dividing again leaves noise past this many decimals.
_CONFIDENCE_DECIMALS = 14
# Many groups are judged in batches of about this many sums, so that memory stays flat.
_SUMS_AT_A_TIME = 500_000


class Axis(NamedTuple):
    """One way to group a table's cells."""

    group: Integers | Mask  # Of each cell.
    length: int


@frozen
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
        flat = np.ravel_multi_index([axis.group for axis in axes], shape)
        size = math.prod(shape)
        # One pass adds up the misses, the hits and the pending decisions, each by themselves.
        kind = (cells.outcome == 1) + 2 * ~cells.labelled
        amounts = cells.count, cells.weight, cells.weight_squared, cells.stated
        by_kind = sums_by(kind * size + flat, amounts, 3 * size).reshape(len(amounts), 3, *shape)
        misses, hits, pending = by_kind.swapaxes(0, 1)
        labelled = misses + hits
        doubtful = np.flatnonzero(self.is_doubtful)
        doubtful_weight = sums_by(flat[doubtful], [cells.weight[doubtful]], size).reshape(shape)
        # `Sums` has the four amounts for all, the same for the labelled, and three for the hits.
        return Sums(*chain(labelled + pending, labelled, hits[:3], [doubtful_weight]))

    def batches(self, keys: int, bins: int) -> Iterator[tuple[slice, "WeightedTable", Axis]]:
        """The first `keys` keys, a few at a time: their range, their cells, and their axis."""
        size = max(_SUMS_AT_A_TIME // (bins * self.stratum_count), 1)
        for first in range(0, keys, size):
            end = min(first + size, keys)
            batch = self[slice(*np.searchsorted(self.cells.key, [first, end]))]
            yield slice(first, end), batch, Axis(batch.cells.key - first, end - first)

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
        amounts = cells.count, cells.weight * factors, cells.weight_squared * factors**2
        by_outcome = sums_by(2 * point + cells.outcome, amounts, 2 * len(keys))
        count, weight, weight_squared = by_outcome.reshape(len(amounts), len(keys), 2)
        stated = np.bincount(point, cells.stated * factors, len(keys))
        return Curve(
            p=ratio(stated, weight.sum(1)).round(_CONFIDENCE_DECIMALS).clip(0, 1),
            count=count,
            weight=weight,
            weight_squared=weight_squared,
        )
