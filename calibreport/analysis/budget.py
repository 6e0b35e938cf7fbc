"""What the audit may claim: a gap must be real, within one budget of false alarms, and material."""

import numpy as np

from calibreport.analysis.records import Record, figure, rounded
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Mask
from calibreport.statistics.rates import Rate


@frozen
class FalseAlarms:
    """The chance that each family of tests raises a false alarm. Together they make 5%."""

    verdict: float = 0.0025
    at_threshold: float = 0.004
    approved: float = 0.0025
    target: float = 0.0025
    bands: float = 0.0025
    buckets: float = 0.0025
    ratios: float = 0.004
    ranking: float = 0.0025
    segments: float = 0.004
    segment_routing: float = 0.004
    classes: float = 0.0025
    changes: float = 0.005
    group_changes: float = 0.0025
    causes: float = 0.004
    onset: float = 0.0015
    bad_spots: float = 0.001
    last_certificate: float = 0.0025


FALSE_ALARMS = FalseAlarms()
# The least gaps that are material, as shares of the decisions.
WARNING_GAP = 0.03
CRITICAL_GAP = 0.05
# A critical finding must show more than that there is some gap.
CRITICAL_EVIDENCE = 0.02
# The same for a small risk, as multiples of the one promised. A critical one must surely be twice.
WARNING_RATIO = 2
CRITICAL_RATIO = 4
# An error rate that is surely this many times the target is a clear breach, however small it is.
CLEAR_BREACH = 1.5
# One or two errors may be wrong labels, however unlikely they were said to be.
FEWEST_ERRORS = 3
# A range with less of the traffic than this is too rare to be worth a warning.
SMALLEST_SHARE = 0.01
# Past this share of decisions in strata without labels, the rest cannot speak for them.
MOST_UNKNOWN = 0.1
# Past this share of doubtful decisions, a rate has only a range: its labels would mislead.
MOST_DOUBTFUL = 0.01


@frozen
class Gap(Record):
    """How far reality falls short of a claim."""

    size: float
    at_least: float  # A lower bound, at the test's share of the budget.

    @property
    def is_real(self) -> bool:
        return self.at_least > 0

    @property
    def is_material(self) -> bool:
        return self.is_real and self.size >= WARNING_GAP

    @property
    def is_critical(self) -> bool:
        return self.size >= CRITICAL_GAP and self.at_least >= CRITICAL_EVIDENCE


def material_rise(risk: Floats | float) -> Floats:
    """By how much a risk must grow to matter: in points or, if that is less, as a ratio."""
    return np.minimum(WARNING_GAP, (WARNING_RATIO - 1) * risk)


def is_known(rate: Rate) -> Mask:
    """Whether each group's labels can speak for all of it."""
    return (rate.unknown <= MOST_UNKNOWN) & ~(rate.doubtful > MOST_DOUBTFUL)


def known_rates(rate: Rate) -> Floats:
    """Each group's rate, or NaN where too much of the group is unknown."""
    return np.where(is_known(rate), rate.estimate, np.nan)


def known_rate(rate: Rate) -> float | None:
    """The same for one group, as a figure."""
    return figure(known_rates(rate))


def shortfall(rate: Rate) -> Gap | None:
    """How far one group's rate falls below what was stated."""
    return None if np.isnan(rate.gap) else Gap(rounded(rate.gap), rounded(rate.gap - rate.up))


def over_target(errors: Rate, target: float) -> Gap | None:
    """How far one group's error rate exceeds the target."""
    least = errors.low - target
    error_rate = known_rate(errors)
    if error_rate is not None:
        return Gap(rounded(error_rate - target), rounded(least))
    # The errors that are already known may be too many, however the rest turn out.
    return Gap(rounded(least), rounded(least)) if least > 0 else None
