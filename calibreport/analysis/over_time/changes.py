"""What changed from one month to the next, beyond noise."""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from calibreport.analysis.budget import (
    FALSE_ALARMS,
    WARNING_GAP,
    WARNING_RATIO,
    Gap,
    known_rate,
    over_target,
)
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.records import Interval, Record, interval, rounded
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.dates import shift_month
from calibreport.frozen import frozen
from calibreport.statistics.arrays import ratio
from calibreport.statistics.calibration import distance
from calibreport.statistics.rates import TAIL, rate, z_score
from calibreport.tally import LADDER

# On millions of rows everything differs a little, so a change must also be this large.
_SMALLEST_CHANGE = 0.01
SMALLEST_ERROR_CHANGE = 0.002
# Months whose buckets overlap less than this (1 is the same mix) are compared only by their ECEs.
_LEAST_OVERLAP = 0.5


class Measure(StrEnum):
    """What is compared from month to month."""

    ECE = "ece"  # The honesty of the confidences.
    MEAN_CONFIDENCE = "mean_confidence"
    ACCURACY = "accuracy"
    COVERAGE = "coverage"
    ERROR_RATE = "error_rate"


# The measures share the budget evenly.
_CHANGE_TAIL = FALSE_ALARMS.changes / len(Measure)


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"


@frozen
class Change(Record):
    measure: Measure
    before: float
    now: float
    size: float
    direction: Direction | None  # None within noise.

    @property
    def is_large(self) -> bool:
        """Whether it would matter if it were real. A small risk matters by its ratio."""
        lower, higher = sorted((self.before, self.now))
        has_doubled = self.measure is Measure.ERROR_RATE and higher >= WARNING_RATIO * lower
        return self.size >= WARNING_GAP or (has_doubled and self.size >= SMALLEST_ERROR_CHANGE)


@frozen
class CertificateCheck(Record):
    """Last month's certified threshold, on this month's outcomes."""

    threshold: float
    error_rate: float | None
    error_interval: Interval | None
    over_target: Gap | None


@frozen
class Comparison(Record):
    before: str
    now: str
    changes: list[Change]
    certificate: CertificateCheck | None

    def of(self, measure: str) -> Change | None:
        return next((change for change in self.changes if change.measure == measure), None)


class _Estimate(NamedTuple):
    """A month's figure, and the distances to the two ends of its 95% interval."""

    value: float
    down: float
    up: float


def compare_latest(
    months: Sequence[Period], tables: Mapping[str, WeightedTable], target: float
) -> Comparison | None:
    """The latest month against the calendar month before it, if that is known."""
    if len(months) < 2:
        return None
    before, now = months[-2:]
    if before.period != shift_month(now.period, -1):
        return None
    changes = [
        _honesty(before, now) if measure is Measure.ECE else _difference(measure, before, now)
        for measure in Measure
    ]
    check = None
    if before.certified_threshold is not None:
        check = _check_certificate(before.certified_threshold, tables[now.period], target)
    return Comparison(before.period, now.period, [change for change in changes if change], check)


def sampling_margin(variance: float, period: Period) -> float:
    """Half the 95% interval of a mean over all of a month's decisions.

    The variance of one worst-case decision is added, so that a tiny month never looks certain.
    """
    n = period.effective_decisions
    return z_score(TAIL) * math.sqrt((variance + 1 / n) / n)


def _honesty(before: Period, now: Period) -> Change | None:
    """Compare the buckets' gaps at one common mix, so that a shift in the mix does not show."""
    if before.ece is None or now.ece is None:
        return None
    overlap = np.sqrt(np.multiply(before.shares, now.shares))
    if overlap.sum() < _LEAST_OVERLAP:
        return _difference(Measure.ECE, before, now)
    share = ratio(overlap, overlap.sum(), 0)
    gap_changes = np.subtract(now.gaps, before.gaps)
    moved = distance(share, gap_changes, np.hypot(before.noise, now.noise), _CHANGE_TAIL)
    direction = None
    if moved.at_least > 0 and moved.size >= _SMALLEST_CHANGE:
        worsening = (share * (np.abs(now.gaps) - np.abs(before.gaps))).sum()
        direction = Direction.UP if worsening > 0 else Direction.DOWN
    return Change(Measure.ECE, before.ece, now.ece, rounded(moved.size), direction)


def _difference(measure: Measure, before: Period, now: Period) -> Change | None:
    old, new = _estimate(measure, before), _estimate(measure, now)
    if old is None or new is None:
        return None
    size = abs(new.value - old.value)
    rose = new.value > old.value
    # The ends that face each other join in quadrature, and widen from 95% to this test's tail.
    margin = math.hypot(new.down, old.up) if rose else math.hypot(new.up, old.down)
    noise = margin * z_score(_CHANGE_TAIL / 2) / z_score(TAIL)
    smallest = SMALLEST_ERROR_CHANGE if measure is Measure.ERROR_RATE else _SMALLEST_CHANGE
    direction = None
    if size > noise and size >= smallest:
        direction = Direction.UP if rose else Direction.DOWN
    return Change(measure, old.value, new.value, rounded(size), direction)


def _estimate(measure: Measure, month: Period) -> _Estimate | None:
    match measure:
        case Measure.ECE:
            return _within(month.ece, month.ece_interval)
        case Measure.ACCURACY:
            return _within(month.accuracy, month.accuracy_interval)
        case Measure.ERROR_RATE:
            return _within(month.error_rate, month.error_interval)
        case Measure.MEAN_CONFIDENCE:
            mean, variance = month.confidence_moments
        case Measure.COVERAGE:
            if month.coverage is None:
                return None
            mean, variance = month.coverage, month.coverage * (1 - month.coverage)
    margin = sampling_margin(variance, month)
    return _Estimate(mean, margin, margin)


def _within(value: float | None, bounds: Interval | None) -> _Estimate | None:
    if value is None or bounds is None:
        return None
    low, high = bounds
    return _Estimate(value, value - low, high - value)


def _check_certificate(threshold: float, month: WeightedTable, target: float) -> CertificateCheck:
    approved = month.at_or_above()[np.searchsorted(LADDER, threshold)]
    errors = rate(approved, TAIL).complement()
    tested = rate(approved, FALSE_ALARMS.last_certificate).complement()
    return CertificateCheck(
        threshold=threshold,
        error_rate=known_rate(errors),
        error_interval=interval(errors.low, errors.high),
        over_target=over_target(tested, target),
    )
