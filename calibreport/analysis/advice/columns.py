"""The columns whose values might deserve thresholds of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from calibreport.analysis.advice.proposal import Proposal, step_of
from calibreport.analysis.causes.columns import searchable, searched_rows
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.analysis.weighting.uneven import Grouping, finer_strata
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.statistics.arrays import Floats, Integers, sums_by
from calibreport.statistics.policies import Labels, unlike_groups
from calibreport.statistics.rates import z_score
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Sample, SampledColumn, Segmentation, Tally

# A value with fewer labels stays under the general threshold, and so do all but the commonest.
_FEWEST_LABELS = 50
_MOST_VALUES = 30
# The chance that any column of an evenly behaved log is looked into at all.
_FALSE_LEADS = 0.005
_MOST_COLUMNS = 3
# A sampled column gets a table only if a quick look puts a value this many standard errors apart.
_STANDARD_ERRORS_OF_A_LEAD = 3
_RANGES = 5


@frozen
class Column:
    """The extract by a column's common values. The other values are one more, last, group."""

    name: str
    values: list[str]
    table: WeightedTable
    group: Integers  # Of each cell.
    unlike: Sequence[int] = ()  # The groups whose errors surely differ from those of the rest.

    def sums(self) -> Sums:
        """Of the decisions, in the shape (steps, groups, strata)."""
        return self.table.folded().by_step(Axis(self.group, len(self.values) + 1))

    def parts(self, own: Sequence[int]) -> Integers:
        """For each group, 0 if it is under the general threshold, or 1 more than its place."""
        part = np.zeros(len(self.values) + 1, dtype=np.int64)
        part[list(own)] = 1 + np.arange(len(own))
        return part

    def proposal(self, own: Sequence[int], thresholds: Sequence[float | None]) -> Proposal:
        """The policy with one threshold for each of the `parts`."""
        # No option sends just the rest to review.
        general = float(LADDER[-1]) if thresholds[0] is None else thresholds[0]
        steps = np.array([*map(step_of, [general, *thresholds[1:]])])
        cells = self.table.cells
        passes = cells.step >= steps[self.parts(own)[self.group]]
        groups = [
            GroupThreshold(self.name, self.values[group], threshold)
            for group, threshold in sorted(zip(own, thresholds[1:], strict=True))
            if threshold != general
        ]
        table = replace(self.table, cells=replace(cells, approved=passes))
        return Proposal(table, general, tuple(groups))


def find_columns(tally: Tally, weighting: Weighting) -> list[Column]:
    """The few columns in which, at the same confidence, some value's errors differ most surely."""
    columns = [
        _column(segmentation, table)
        for segmentation, table in weighted_columns(tally, weighting)
        # --threshold-for can name neither such a column nor a range.
        if "=" not in segmentation.column and not segmentation.has_ranges
    ]
    sampled = tally.sample.columns if tally.sample else []
    searched = sum(len(column.values) for column in sampled if _has_few_values(column))
    tests = 2 * max(sum(len(column.values) for column in columns), searched)
    found = []
    for column in columns:
        if column.values:
            unlike = unlike_groups(Labels.of(column.sums()), z_score(_FALSE_LEADS / tests))
            if unlike:
                found.append((max(unlike.values()), replace(column, unlike=list(unlike))))
    found.sort(key=lambda pair: -pair[0])
    return [column for _strength, column in found[:_MOST_COLUMNS]]


def uneven_tables(columns: list[Column], tally: Tally, weighting: Weighting) -> list[WeightedTable]:
    """Of these columns, the tables of the sampled ones that need strata of their own."""
    counted = {one.column for one in tally.segmentations}
    return [
        column.table
        for column in columns
        if column.name not in counted
        and (column.table.stratum != weighting.strata[column.table.cells.position]).any()
    ]


def weighted_columns(
    tally: Tally, weighting: Weighting, *, with_ranges: bool = False
) -> Iterator[tuple[Segmentation, WeightedTable]]:
    """The segment columns, and the sampled ones that may matter, under the strata that they need.

    `with_ranges` adds the sampled columns of many numbers, cut into a few ranges.
    """
    if weighting.timeline.onset is not None or weighting.selection:
        return  # These tables have no days, and selective labels speak for no group.
    for segmentation in [*tally.segmentations, *_leads(tally, with_ranges)]:
        if weighting.split_by not in (None, segmentation.column):
            continue
        table = weighting.by_segment(segmentation)
        if not table.cells.labelled.all():
            grouping = Grouping(segmentation.column, table.cells, table.cells.key)
            stratum = finer_strata(grouping, table)
            table = table if stratum is None else replace(table, stratum=stratum)
        yield segmentation, table


def _leads(tally: Tally, with_ranges: bool) -> list[Segmentation]:
    """The few other columns whose values seem to differ most. A table of each would take long."""
    sample = tally.sample
    if sample is None:
        return []
    counted = {one.column for one in tally.segmentations}
    # A column that may be a result would not be known when the decision is routed.
    others = [
        one for one in sample.columns if one.name not in counted and not one.has_doubtful_name
    ]
    columns = [one for one in others if _has_few_values(one)]
    if with_ranges:
        many = [one for one in others if not _has_few_values(one)]
        columns += [_in_ranges(one, one.numbers) for one in many if one.numbers is not None]
    strengths = _strengths(sample, columns) if columns else {}
    if not strengths:
        return []
    as_sampled = {one.name: one for one in others}
    as_cut = {one.name: one for one in columns}
    strongest_first = sorted(strengths, key=lambda name: -strengths[name])
    leads = searchable((as_sampled[name] for name in strongest_first), sample)
    return [sample.segmentation(as_cut[one.sampled.name]) for one in islice(leads, _MOST_COLUMNS)]


def _strengths(sample: Sample, columns: list[SampledColumn]) -> dict[str, float]:
    """How far apart each column's most unlike value is, where that makes it a lead."""
    rows = searched_rows(sample)
    cells = sample.cells[rows].folded()
    amounts = (cells.count, cells.weight, cells.weight_squared, cells.weight * cells.outcome)
    strengths = {}
    for column in columns:
        groups = len(column.values) + 1
        place = cells.step * groups + column.code[rows]
        sums = sums_by(place, amounts, len(LADDER) * groups)
        labels = Labels(*sums.reshape(len(amounts), len(LADDER), groups))
        if unlike := unlike_groups(labels, _STANDARD_ERRORS_OF_A_LEAD):
            strengths[column.name] = max(unlike.values())
    return strengths


def _has_few_values(column: SampledColumn) -> bool:
    return 0 < len(column.values) <= _MOST_VALUES and column.has_few_values


def _in_ranges(column: SampledColumn, numbers: Floats) -> SampledColumn:
    """In ranges of equal size, which need no names. Blanks join the highest."""
    in_order = np.sort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
    edges = in_order[(len(in_order) - 1) * np.arange(1, _RANGES) // _RANGES]
    code = len(edges) - (numbers <= edges[:, None]).sum(0, dtype=np.int16)
    return replace(column, values=[""] * _RANGES, code=code)


def _column(segmentation: Segmentation, table: WeightedTable) -> Column:
    cells = table.cells
    labels = np.bincount(cells.key, cells.count * cells.labelled, len(segmentation.values))
    commonest = np.argsort(-labels, kind="stable")[:_MOST_VALUES]
    common = np.sort(commonest[labels[commonest] >= _FEWEST_LABELS])
    group = np.full(len(labels), len(common))
    group[common] = np.arange(len(common))
    values = [segmentation.values[at] for at in common]
    return Column(segmentation.column, values, table, group[cells.key])
