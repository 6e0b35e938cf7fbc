"""Finds, in a side's rows, the columns that its Tally and its Weighting know by name."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.uneven import stated_range
from calibreport.comparison.cases import Cases
from calibreport.log.counting.ranges import Cuts, in_ranges
from calibreport.log.decisions.clusters import cluster_numbers
from calibreport.log.decisions.schema import Field, cluster_field, collected, lazy, segment_field
from calibreport.log.decisions.values import as_group
from calibreport.origin import Role
from calibreport.shareable import SMALLEST_GROUP
from calibreport.statistics.arrays import Floats
from calibreport.tally import Segmentation, monday_of

# Each group takes a share of the budget of false alarms, which the smallest could never use.
_MOST_GROUPS = 200


class Groups(NamedTuple):
    column: str
    values: list[str]
    cuts: Cuts | None  # Where the values are ranges.

    @classmethod
    def of(cls, segmentation: Segmentation, cases: Cases) -> "Groups":
        position = list(cases.plan.layout.segments).index(segmentation.column)
        return cls(segmentation.column, segmentation.values, cases.plan.cuts.get(position))

    def in_rows(self, cases: Cases) -> pl.Series:
        """Each row's position among the values, or the number of those if it has none of them."""
        layout = cases.plan.layout
        position = list(layout.segments).index(self.column)
        rows = lazy(cases.rows.select(segment_field(position)))
        cells = collected(in_ranges(rows, {position: self.cuts} if self.cuts else {})).to_series()
        cells, values = as_group(cells.fill_null(""), self.values), [*map(str, self.values)]
        if position == layout.class_segment and layout.classes:  # The Tally may have respelt them.
            cells, values = cells.str.to_lowercase(), [name.lower() for name in values]
        numbers = {value: at for at, value in enumerate(values)}
        return cells.replace_strict(numbers, default=len(values), return_dtype=pl.Int64)

    def sizes(self, cases: Cases) -> Floats:
        count = cases.rows[Field.COUNT].to_numpy()
        return np.bincount(self.in_rows(cases), count, len(self.values) + 1)[:-1].astype(float)


def shared_groups(current: Cases, candidate: Cases) -> Iterator[Groups]:
    """For each column of --by, its largest groups on both sides. Shared files may name them all.

    Quantities are cut into the current side's ranges.
    """
    on_both = {one.column for one in candidate.tally.segmentations if not one.is_of_classes}
    for segmentation in current.tally.segmentations:
        if segmentation.is_of_classes or segmentation.column not in on_both:
            continue
        every = Groups.of(segmentation, current)
        sizes = np.minimum(every.sizes(current), every.sizes(candidate))
        largest = np.argsort(-sizes, kind="stable")[:_MOST_GROUPS]
        values = [every.values[at] for at in largest if sizes[at] >= SMALLEST_GROUP]
        if values:
            yield every._replace(values=values)


def split_of(cases: Cases, weighting: Weighting) -> pl.Series:
    """Each row's group in the column that labels are uneven over, as `uneven.groupings` has it."""
    column, rows, roles = weighting.split_by, cases.rows, cases.tally.origin.columns
    by_column = {one.column: one for one in cases.tally.segmentations}
    if column in by_column:
        return Groups.of(by_column[column], cases).in_rows(cases)
    if column is None or column == roles.get(Role.WEIGHT):  # A weight's class is a trait.
        return pl.zeros(len(rows), pl.Int64, eager=True)
    if column == roles.get(Role.TIME):
        return monday_of(rows[Field.DAY].cast(pl.Int64))
    return pl.Series(stated_range(rows[Field.STATED].to_numpy()))


def cluster_of(cases: Cases, column: str) -> pl.Series | None:
    """Each row's number in a column that errors go together by. None if this side lacks it."""
    plan, rows = cases.plan, cases.rows
    searched = [cluster.name for cluster in plan.clusters]
    if column in searched:
        return rows[cluster_field(searched.index(column))].cast(pl.Int64)
    if column in plan.layout.segments:
        cells = rows[segment_field(list(plan.layout.segments).index(column))]
        return cluster_numbers([cells])[0]
    is_time = column == cases.tally.origin.columns.get(Role.TIME)
    return rows[Field.DAY].cast(pl.Int64) if is_time else None
