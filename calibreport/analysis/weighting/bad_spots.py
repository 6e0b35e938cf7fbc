"""A few days that are a fault and must not pass for noise."""

import numpy as np

from calibreport.analysis.budget import CRITICAL_GAP, FALSE_ALARMS, SMALLEST_SHARE, material_rise
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.weighting.outcomes import ALL_BANDS
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Integers, Mask
from calibreport.statistics.clusters.outliers import low_outliers, probit_shifts
from calibreport.statistics.clusters.residuals import Outcomes


@frozen
class BadSpot(Record):
    """The labelled decisions of those days together."""

    column: str
    days: list[str]
    n: int
    share: float
    confidence: float
    accuracy: float

    @property
    def is_critical(self) -> bool:
        """In points, and in how much it adds to the error rate of the whole."""
        gap = self.confidence - self.accuracy
        return gap >= CRITICAL_GAP and gap * self.share >= SMALLEST_SHARE


def are_bad_days(outcomes: Outcomes, may_be_bad: Mask, eras: Integers) -> Mask:
    """Which days are far worse than the others of their era, and than they stated."""
    if not may_be_bad.any():
        return may_be_bad
    weight = outcomes.weight.sum(-1)
    accuracy, stated = outcomes.hits.sum(-1) / weight, outcomes.stated.sum(-1) / weight
    shifts, variances = probit_shifts(outcomes, ALL_BANDS)
    for era in np.unique(eras):
        shifts[eras == era] -= np.median(shifts[eras == era])
    may_be_bad = may_be_bad & (stated - accuracy > material_rise(1 - stated))
    is_bad = low_outliers(shifts, variances, may_be_bad, FALSE_ALARMS.bad_spots)
    return is_bad & bool(weight[is_bad].sum() >= SMALLEST_SHARE * weight.sum())


def bad_spot(column: str, outcomes: Outcomes, is_bad: Mask, days: list[str]) -> BadSpot:
    bad = outcomes[is_bad]
    return BadSpot(
        column=column,
        days=days,
        n=round(bad.count.sum()),
        share=rounded(bad.weight.sum() / outcomes.weight.sum()),
        confidence=rounded(bad.stated.sum() / bad.weight.sum()),
        accuracy=rounded(bad.hits.sum() / bad.weight.sum()),
    )
