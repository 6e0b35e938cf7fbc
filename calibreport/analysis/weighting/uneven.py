"""Finds what the chance of a label depends on besides the confidence, and whether that matters."""

from collections.abc import Iterator

import numpy as np

from calibreport.analysis.weighting.strata import strata_of
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.origin import Role
from calibreport.statistics.arrays import Floats, Integers, ratio
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.strata import stratum_factors
from calibreport.tally import Cells, Tally, monday_of

# A group is set apart when its part in the figures is this many standard errors from its due, which
# thousands of groups rarely reach by chance, and also off by this share of it.
_STANDARD_ERRORS_APART = 4.5
_SHARE_APART = 0.2
# Groups that are over- or under-checked by the same power of two, up to this one, share strata.
_HIGHEST_POWER = 4
# The class of a group without any label, below that of all the others.
_UNLABELLED_CLASS = -(_HIGHEST_POWER + 1)
# Finer strata matter when they move a rate by this much, or leave this much more traffic unknown.
_MATERIAL_SHIFT = 0.01
_MATERIAL_UNKNOWN = 0.05
# Where routing looks at another column, the stated values are grouped in this many ranges.
_STATED_RANGES = 10
# As in the counting, a stated value is rounded to millionths before it is put in a range.
_RANGE_DECIMALS = 6


@frozen
class Grouping:
    """Something that the chance of a label may depend on."""

    column: str
    cells: Cells  # A table of the whole extract that tells the groups apart.
    group: Integers  # Of each cell.
    # A week without labels is one whose labels are still to come. Any other group is unknown.
    unlabelled_is_unknown: bool = True


def groupings(tally: Tally, days: Cells) -> Iterator[Grouping]:
    """All that the Tally lets the audit check. `days` is the extract by day."""
    by_stated, columns = tally.by_stated, tally.origin.columns
    if len(days) and not tally.origin.undated:
        yield Grouping(columns[Role.TIME], days, monday_of(days.key), unlabelled_is_unknown=False)
    for segmentation in tally.segmentations:
        yield Grouping(segmentation.column, segmentation.cells, segmentation.cells.key)
    if Role.WEIGHT in columns:
        yield Grouping(columns[Role.WEIGHT], by_stated, by_stated.weight_class)
    if tally.origin.has_routing_axis:
        stated = ratio(by_stated.stated, by_stated.weight, 0)
        column = (
            columns.get(Role.CONFIDENCE)
            or columns.get(Role.PROBABILITY)
            or columns[Role.PROBABILITIES]
        )
        yield Grouping(column, by_stated, stated_range(stated))


def stated_range(stated: Floats) -> Integers:
    return (stated * _STATED_RANGES).round(_RANGE_DECIMALS).astype(np.int64)


def finer_strata(grouping: Grouping, plain: WeightedTable) -> Integers | None:
    """Each cell's stratum, where groups with too many or too few labels have strata of their own.

    `plain` is the grouping's table with the plain strata. If those fit every group, this is None.
    """
    classes = _classes(grouping, plain)
    if not classes.any():
        return None
    stratum = np.zeros(len(grouping.cells), dtype=np.int64)
    first_free = 0
    for value in np.unique(classes):
        is_member = classes == value
        members = grouping.cells[is_member]
        stratum[is_member] = first_free + strata_of(members)[members.position]
        first_free = stratum.max() + 1
    return stratum


def disagreement(plain: WeightedTable, finer: WeightedTable) -> float:
    """How far finer strata move the overall figures. Over 1, the plain strata mislead."""
    usual = rate(plain.folded().sums(), TAIL)
    found = rate(finer.folded().sums(), TAIL)
    shift = max(abs(found.estimate - usual.estimate), abs(found.stated - usual.stated))
    tolerated = max(float(usual.up), float(usual.down), _MATERIAL_SHIFT)
    more_unknown = float(found.unknown - usual.unknown)
    return max(float(shift) / tolerated, more_unknown / _MATERIAL_UNKNOWN)


def _classes(grouping: Grouping, plain: WeightedTable) -> Integers:
    """For each cell: 0 if its group has its due of labels, or else how many doublings off."""
    cells, sums = plain.cells, plain.sums()
    factor = stratum_factors(sums.count, sums.labelled_count)[plain.stratum]
    _, member = np.unique(grouping.group, return_inverse=True)

    # How many decisions each group's labels stand for, and how many they should.
    represented = np.bincount(member, cells.count * cells.labelled * factor)
    due = np.bincount(member, cells.count * (factor > 0))
    standard_error = np.sqrt(np.bincount(member, cells.count * (factor - 1).clip(0)))
    tolerated = np.maximum(_STANDARD_ERRORS_APART * standard_error, _SHARE_APART * due)
    is_apart = np.abs(represented - due) > tolerated

    power = np.log2(ratio(represented, due, 1).clip(2.0**-_HIGHEST_POWER, 2.0**_HIGHEST_POWER))
    away_from_zero = np.sign(power) * np.ceil(np.abs(power))
    without_labels = _UNLABELLED_CLASS if grouping.unlabelled_is_unknown else 0
    classes = np.where(represented > 0, away_from_zero, without_labels)
    by_cell: Integers = (classes * is_apart).astype(np.int64)[member]
    return by_cell
