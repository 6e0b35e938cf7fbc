"""What changed from one month to the next, beyond noise."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import ndtri

from calibreport.analysis.budget import FALSE_ALARMS, TAIL, Gap
from calibreport.analysis.periods import Period
from calibreport.analysis.records import Interval, Record, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.statistics.arrays import Floats
from calibreport.statistics.calibration import distance
from calibreport.statistics.certification import at_or_above
from calibreport.statistics.rates import rate, ratio
from calibreport.tally import LADDER

_TESTS = 5
# On millions of rows everything differs a little.
_SMALLEST_CHANGE, _SMALLEST_ERROR_CHANGE = 0.01, 0.002
_LEAST_OVERLAP = 0.5


class Measure(StrEnum):
    """What is compared from month to month."""

    ECE = "ece"  # The honesty of the confidences.
    MEAN_CONFIDENCE = "mean_confidence"
    ACCURACY = "accuracy"
    COVERAGE = "coverage"
    ERROR_RATE = "error_rate"


class Direction(StrEnum):
    UP = "up"
    DOWN = "down"


@dataclass(frozen=True)
class Change(Record):
    measure: Measure
    before: float
    now: float
    size: float
    direction: Direction | None  # None within noise.


@dataclass(frozen=True)
class CertificateCheck(Record):
    """Last month's certified threshold, on this month's outcomes."""

    threshold: float
    error_rate: float | None
    error_interval: Interval | None
    over_target: Gap | None


@dataclass(frozen=True)
class Comparison(Record):
    before: str
    now: str
    changes: list[Change]
    certificate: CertificateCheck | None

    def of(self, measure: str) -> Change | None:
        return next((change for change in self.changes if change.measure == measure), None)


def compare(before: Period, now: Period, latest: Weighting, target: float) -> Comparison:
    tail = FALSE_ALARMS["changes"] / _TESTS
    changes = [_honesty(before, now, tail)]
    changes += [
        _difference(measure, before, now, tail) for measure in Measure if measure is not Measure.ECE
    ]
    check = (
        None
        if before.certified_threshold is None
        else _check(before.certified_threshold, latest, target)
    )
    return Comparison(before.period, now.period, [change for change in changes if change], check)


def _honesty(before: Period, now: Period, tail: float) -> Change | None:
    """Compare the gaps bucket by bucket at one common mix, so that a mere shift in the confidences does not show."""
    if before.ece is None or now.ece is None:
        return None
    common = np.sqrt(np.multiply(before.shares, now.shares))
    if (
        common.sum() < _LEAST_OVERLAP
    ):  # The months have too few buckets in common, so only their ECEs can be compared.
        return _difference(Measure.ECE, before, now, tail)
    share: Floats = ratio(common, common.sum(), 0)
    size, at_least = distance(
        share, np.subtract(now.gaps, before.gaps), np.hypot(before.noise, now.noise), tail
    )
    worsening = (share * (np.abs(now.gaps) - np.abs(before.gaps))).sum()
    is_change = at_least > 0 and size >= _SMALLEST_CHANGE
    return Change(
        Measure.ECE,
        before.ece,
        now.ece,
        rounded(size),
        (Direction.UP if worsening > 0 else Direction.DOWN) if is_change else None,
    )


def _difference(measure: Measure, before: Period, now: Period, tail: float) -> Change | None:
    (old, old_down, old_up), (new, new_down, new_up) = _reach(measure, before), _reach(measure, now)
    if old is None or new is None:
        return None
    noise = math.hypot(new_down, old_up) if new > old else math.hypot(new_up, old_down)
    smallest = _SMALLEST_ERROR_CHANGE if measure == "error_rate" else _SMALLEST_CHANGE
    is_change = (
        abs(new - old) > noise * ndtri(tail / 2) / ndtri(TAIL) and abs(new - old) >= smallest
    )
    return Change(
        measure,
        old,
        new,
        rounded(abs(new - old)),
        (Direction.UP if new > old else Direction.DOWN) if is_change else None,
    )


def _reach(measure: str, period: Period) -> tuple[float | None, float, float]:
    """A month's figure, and the distances to the two ends of its 95% interval."""
    value = period.confidence_moments[0] if measure == "mean_confidence" else period[measure]
    if value is None:
        return None, 0, 0
    if measure in ("ece", "accuracy", "error_rate"):
        low, high = period["error_interval" if measure == "error_rate" else f"{measure}_interval"]
        return value, value - low, high - value
    margin = sampling_margin(
        period.confidence_moments[1] if measure == "mean_confidence" else value * (1 - value),
        period,
    )
    return value, margin, margin


def sampling_margin(variance: float, period: Period) -> float:
    """Half the 95% interval of a mean over all of a month's decisions. One worst-case decision guards tiny months."""
    n = period.effective_decisions
    return float(-ndtri(TAIL) * math.sqrt((variance + 1 / n) / n))


def _check(threshold: float, month: Weighting, target: float) -> CertificateCheck:
    approved = at_or_above(month.cells.folded(), month.stratum)[np.searchsorted(LADDER, threshold)]
    errors, tested = (
        rate(approved, tail).complement() for tail in (TAIL, FALSE_ALARMS["last_certificate"])
    )
    gap = (
        None
        if errors.value is None
        else Gap(rounded(errors.value - target), rounded(tested.low - target))
    )
    return CertificateCheck(threshold, errors.value, errors.interval, gap)
