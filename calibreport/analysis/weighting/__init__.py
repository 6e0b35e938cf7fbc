"""Checks that labels are spread evenly within strata, and finds finer strata where they are not."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from calibreport.analysis.budget import TAIL
from calibreport.statistics.arrays import Integers
from calibreport.statistics.rates import Sums, rate, ratio
from calibreport.statistics.strata import find_strata
from calibreport.tally import Cells, Tally

# A group is set apart when its part in the figures is this many standard errors, and this much, from its due.
_SURE, _MATERIAL = 4.5, 0.2
# Groups that are over- or under-checked by the same power of two, up to this one, share their strata.
_POWERS = 4
_SHIFT, _MORE_UNKNOWN = 0.01, 0.05


@dataclass(frozen=True)
class Weighting:
    """A table of the whole extract, and the stratum of each of its cells."""

    cells: Cells
    stratum: Integers
    split_by: str | None = None  # What the strata are cut by, besides confidence.


def finer_weightings(tally: Tally, days: Cells, strata: Integers) -> list[Weighting]:
    """One for each thing that the label rate depends on, going by counts alone."""
    if tally.by_stated.labelled.all() or not tally.by_stated.labelled.any():
        return []
    found = []
    for name, cells, group in _groupings(tally, days):
        # A week without labels is one whose labels are still to come. A segment without any is unknown.
        classes = _classes(cells, strata[cells.position], group, keep_blind=cells is not days)
        if classes.any():
            stratum = np.zeros(len(cells), dtype=np.int64)
            for members in (classes == value for value in np.unique(classes)):
                stratum[members] = (
                    stratum.max() + 1 + find_strata(cells[members])[cells.position[members]]
                )
            found.append(Weighting(cells, stratum - 1, name))
    return found


def best_weighting(plain: Weighting, finer: list[Weighting]) -> Weighting:
    """The plain one, unless a finer one shows that it misleads."""
    usual = rate(Sums.of(plain.cells.folded(), plain.stratum), TAIL)

    def disagreement(other: Weighting) -> float:
        found = rate(Sums.of(other.cells.folded(), other.stratum), TAIL)
        shift = max(abs(found.estimate - usual.estimate), abs(found.stated - usual.stated))
        noise = max(float(usual.up), float(usual.down), _SHIFT)
        return max(float(shift) / noise, float(found.unknown - usual.unknown) / _MORE_UNKNOWN)

    best = max(finer, key=disagreement, default=plain)
    return best if disagreement(best) > 1 else plain


def monday_of(days: Integers) -> Integers:
    return days - (days + 3) % 7  # 1970 began on a Thursday.


def _groupings(tally: Tally, days: Cells) -> Iterator[tuple[str, Cells, Integers]]:
    fine, columns = tally.by_stated, tally.origin.columns
    if len(days) and not tally.origin.undated:
        yield columns["time"], days, monday_of(days.key)
    for split in tally.segmentations:
        yield split.column, split.cells, split.cells.key
    if "weight" in columns:
        yield columns["weight"], fine, fine.weight_class
    if tally.origin.has_routing_axis:
        tenth = (ratio(fine.stated, fine.weight, 0) * 10).round(6).astype(np.int64)
        yield columns.get("confidence") or columns["probability"], fine, tenth


def _classes(cells: Cells, stratum: Integers, group: Integers, *, keep_blind: bool) -> Integers:
    """For each cell, 0 if its group has its due of labels, and otherwise a number for how far from it."""
    labelled = cells.count * cells.labelled
    factor = ratio(np.bincount(stratum, cells.count), np.bincount(stratum, labelled), 0)[stratum]
    member = np.unique(group, return_inverse=True)[1]
    counted, due = (
        np.bincount(member, labelled * factor),
        np.bincount(member, cells.count * (factor > 0)),
    )
    noise = np.sqrt(np.bincount(member, cells.count * (factor - 1).clip(0)))
    is_apart = np.abs(counted - due) > np.maximum(_SURE * noise, _MATERIAL * due)
    power = np.log2(ratio(counted, due, 1).clip(2.0**-_POWERS, 2.0**_POWERS))
    classes = np.where(
        counted > 0, np.sign(power) * np.ceil(np.abs(power)), -(_POWERS + 1) * keep_blind
    )
    result: Integers = (classes * is_apart).astype(np.int64)[member]
    return result
