"""A comparison's waist: the counts and sums that both sides' decisions are reduced to."""

import pickle
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.assessment import Claims, claims_of
from calibreport.comparison.pairing import Pairing
from calibreport.frozen import frozen
from calibreport.options.matchup import Side
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Floats, Integers
from calibreport.tally import Tally


class Gate(StrEnum):
    """A way to skip review. Each value is the option that sets it."""

    THRESHOLD = "threshold"
    PASS = "pass_below"
    FLAG = "flag_above"


class ClusterSums(NamedTuple):
    """The weight that each cell has in each cluster, as parallel arrays."""

    cell: Integers
    cluster: Integers  # From 0, and the same on both sides.
    weight: Floats


class Links(NamedTuple):
    """For the cases that both sides decided: their cell on each, and Σ of the weights' product."""

    current: Integers
    candidate: Integers
    product: Floats


@frozen
class SideTable:
    """One side's cells. The arrays are parallel to them."""

    table: WeightedTable
    step: Integers  # The highest of the side's `thresholds` that the cell reaches.
    group: Integers
    weight_squared: Floats  # As counted. The table's own allows for dependence.
    clusters: Mapping[str, ClusterSums]  # By each column that errors go together by.


@frozen
class Joint:
    """Both sides, as a whole or by the values of one column."""

    current: SideTable
    candidate: SideTable
    links: Links  # Empty where the sides are not paired.
    column: str | None
    groups: list[str]  # A cell of none of these has the group `len(groups)`.


@frozen
class SideCounts:
    whole: Tally  # Of the side's whole extract.
    tally: Tally  # Of the decisions that are compared.
    weighting: Weighting  # Of those too.
    thresholds: Integers  # In millionths; see `thresholds_for`.

    def claims(self, options: Parameters) -> Claims:
        """What an audit of the side's whole extract would claim."""
        if self.tally is self.whole:
            return claims_of(self.whole, self.weighting, options)
        return claims_of(self.whole, Weighting(self.whole, options.first_day), options)


@frozen
class Counts:
    """What `read_sides` makes of two logs, and `assess_sides` takes."""

    pairing: Pairing
    sides: Mapping[Side, SideCounts]
    gates: list[Gate]
    overall: Joint
    by_group: list[Joint]

    def save(self, path: Path) -> None:
        """As `Tally.save`."""
        path.write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, path: str) -> Self:
        counts: Self = pickle.loads(Path(path).read_bytes())
        return counts
