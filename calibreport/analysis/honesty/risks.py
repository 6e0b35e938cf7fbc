"""What points hide: rare errors that far exceed those promised, and a confidence that is blind.

A risk is the chance of the less likely result: of an error, of a rare event, or of a near-certain
event that fails to happen. 99.9% against 98% is under two points, but twenty times the risk.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from calibreport.analysis.budget import (
    CRITICAL_RATIO,
    FALSE_ALARMS,
    FEWEST_ERRORS,
    SMALLEST_SHARE,
    WARNING_RATIO,
)
from calibreport.analysis.honesty.ranking import Ranking, audit_ranking
from calibreport.analysis.records import Interval, Record, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.sides import decided
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.origin import Mode
from calibreport.statistics.arrays import STABLE_DECIMALS, Integers, ratio
from calibreport.statistics.rates import TAIL, Rate, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, MILLION, Cells, Counting, Key

# Where each band of confidence starts: about even steps in log-odds, and all of them on the ladder.
_BAND_STARTS = np.array([0, 0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999, 0.99999, 1])
# With two decimals, all from 0.995 up is written as 1.00. So that promises this risk on average.
RISK_OF_CERTAINTY = 0.0025
# The buckets at the ends hold nearly everything if they have more than this share of the traffic.
_NEARLY_EVERYTHING = 0.8
# Any gap, however tiny, is a large ratio close enough to certainty. So a gap that two decimals
# would not show matters only in a range that has a large share of the traffic.
_VISIBLE_GAP, _LARGE_SHARE = 0.005, 0.1
_MOST_TRAFFIC = 0.5


@frozen
class Risk(Record):
    """The risk of some decisions, as promised and as found."""

    n: int
    share: float  # Of the traffic.
    is_of_event: bool  # Whether it is the risk that an event happens, and not that of a miss.
    promised: float
    real: float
    interval: Interval
    # Whether it is surely and materially over the promise or, for an event, under it.
    is_understated: bool
    is_overstated: bool
    is_critical: bool
    # Whether it is materially over, and its interval says so too, but the stricter test does not.
    is_suspect: bool

    @property
    def is_off(self) -> bool:
        return self.is_understated or self.is_overstated


@frozen
class Risks(Record):
    is_crowded: bool
    bands: list[Risk]  # Those with labels, for the diagram.
    worst: Risk | None  # The run of bands that is most clearly off, if any is.
    approved: Risk | None  # Of all that the threshold lets through.
    ranking: Ranking | None


class _Range(NamedTuple):
    """Some decisions, in which a hit is the likelier result unless the risk is of an event."""

    sums: Sums  # Of shape (strata,).
    certain: float  # The share of them that is stated at 0 or 1.
    is_of_event: bool = False
    is_one_band: bool = False


def audit_risks(weighting: Weighting, counting: Counting) -> Risks:
    table = weighting.extract
    is_event = counting.mode is Mode.EVENT
    ranges = _ranges(table, is_event)
    # The approved decisions are one more test, and an event is tested in both directions.
    tests = len(ranges) * (2 if is_event else 1) + 1
    tail = FALSE_ALARMS.ratios / tests
    whole_weight = float(table.cells.weight.sum())
    risks = _risks(ranges, whole_weight, tail, is_event)
    return Risks(
        is_crowded=is_crowded(table, counting.bins),
        bands=[risk for risk, one in zip(risks, ranges, strict=True) if one.is_one_band],
        worst=max((risk for risk in risks if risk.is_off), key=_gravity, default=None),
        approved=_approved_risk(table, tail),
        ranking=audit_ranking(weighting.by_stated),
    )


def is_crowded(table: WeightedTable, bins: int) -> bool:
    """Whether nearly everything is in the buckets at the ends, where points say little."""
    cells = table.cells
    at_ends = cells.weight[np.isin(cells.bucket, (0, bins - 1))].sum()
    return bool(at_ends > _NEARLY_EVERYTHING * cells.weight.sum())


def _bands_of(cells: Cells, is_event: bool) -> Integers:
    """Each cell's band. An event that is stated under one half goes by its complement."""
    if Key.STATED in cells.keys:
        stated = ratio(cells.stated, cells.weight, 0)
        confidence = np.maximum(stated, 1 - stated) if is_event else stated
    else:
        # Here a cell mixes stated values, and its mean would depend on its outcome.
        confidence = LADDER[cells.step]
    starts = (_BAND_STARTS * MILLION).round()
    return np.searchsorted(starts, (confidence * MILLION).round(), side="right") - 1


def _ranges(table: WeightedTable, is_event: bool) -> list[_Range]:
    """Every run of neighbouring bands that starts and ends with labels, on each side of a half."""
    cells = table.cells
    band = Axis(_bands_of(cells, is_event), len(_BAND_STARTS))
    by_side = table.sums(Axis(cells.below_half & is_event, 2), band)
    ranges = []
    for is_of_event in (True, False):
        by_band = by_side[int(is_of_event)]
        weight = by_band.weight.sum(-1)
        labelled = np.flatnonzero(by_band.labelled_weight.sum(-1))
        for first, last in combinations_with_replacement(labelled, 2):
            run = slice(first, last + 1)
            certain = weight[-1] / weight[run].sum() if last == len(weight) - 1 else 0.0
            ranges.append(_Range(by_band[run].pooled(0), certain, is_of_event, bool(first == last)))
    return ranges


def _approved_risk(table: WeightedTable, tail: float) -> Risk | None:
    approved = decided(table)[table.cells.approved]
    sums = approved.sums()
    if not sums.labelled_weight.sum():
        return None
    weight = approved.cells.weight
    is_certain = _bands_of(approved.cells, is_event=False) == len(_BAND_STARTS) - 1
    certain = weight[is_certain].sum() / weight.sum()
    return _risks([_Range(sums, certain)], weight.sum(), tail, is_event=False)[0]


def _risks(ranges: list[_Range], whole_weight: float, tail: float, is_event: bool) -> list[Risk]:
    if not ranges:
        return []
    sums = Sums.stacked([one.sums for one in ranges])
    shown, tested = rate(sums, TAIL), rate(sums, tail)
    return [
        _risk(one, shown[at], tested[at], whole_weight, is_event) for at, one in enumerate(ranges)
    ]


def _risk(
    decisions: _Range, shown: Rate, tested: Rate, whole_weight: float, is_event: bool
) -> Risk:
    """Both rates are of hits: one has the interval to show, and the other that of the test."""
    if not decisions.is_of_event:
        shown, tested = shown.complement(), tested.complement()
    real, promised = rounded(shown.estimate), max(rounded(shown.stated), 0.0)
    at_least, at_most = real - tested.down, real + tested.up
    allowed = rounded(promised + decisions.certain * RISK_OF_CERTAINTY)
    share = rounded(decisions.sums.weight.sum() * (1 - shown.unknown) / whole_weight)
    labels, hits = decisions.sums.labelled_count.sum(), decisions.sums.hit_count.sum()
    seen = hits if decisions.is_of_event else labels - hits

    is_real = at_least > allowed and seen >= FEWEST_ERRORS
    is_likely = shown.low > allowed and seen >= FEWEST_ERRORS
    least_share = SMALLEST_SHARE if real - promised >= _VISIBLE_GAP else _LARGE_SHARE
    is_material = real >= WARNING_RATIO * allowed and share >= least_share
    is_understated = is_real and is_material
    is_far_over = real >= CRITICAL_RATIO * allowed and at_least >= WARNING_RATIO * allowed
    # Too much caution is the safe side. It is a fault only where the figure itself is the product.
    is_far_under = at_most < promised and WARNING_RATIO * real <= promised
    return Risk(
        n=int(labels),
        share=share,
        is_of_event=decisions.is_of_event,
        promised=promised,
        real=real,
        interval=(rounded(shown.low), rounded(shown.high)),
        is_understated=bool(is_understated),
        is_overstated=bool(is_event and is_far_under and share >= _MOST_TRAFFIC),
        is_critical=bool(is_understated and is_far_over and share >= _MOST_TRAFFIC),
        is_suspect=bool(is_likely and is_material and not is_real),
    )


def _gravity(risk: Risk) -> tuple[bool, bool, float]:
    """The last part is the Poisson deviance, which falls if sound decisions dilute the range."""
    promised = max(risk.promised, 1 / MILLION)
    deviance = rel_entr(risk.real, promised) - risk.real + promised
    return risk.is_critical, risk.is_understated, round(risk.share * deviance, STABLE_DECIMALS)
