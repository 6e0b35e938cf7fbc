"""A few days that are a fault and must not pass for noise."""

from dataclasses import dataclass

import numpy as np

from calibreport.analysis.budget import (
    CRITICAL_GAP,
    FALSE_ALARMS,
    SMALLEST_SHARE,
    WARNING_GAP,
    WARNING_RATIO,
)
from calibreport.analysis.records import Record, rounded
from calibreport.statistics.arrays import Integers, Mask
from calibreport.statistics.clusters.outliers import low_outliers, probit_shifts
from calibreport.statistics.clusters.residuals import Outcomes
from calibreport.statistics.sums import kish_size


@dataclass(frozen=True)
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


def are_bad(outcomes: Outcomes, may_be_bad: Mask, eras: Integers | None = None) -> Mask:
    """Which clusters are far worse than the others of their era, and than they stated."""
    if not may_be_bad.any():
        return may_be_bad
    weight = outcomes.weight.sum(-1)
    accuracy, stated = outcomes.hits.sum(-1) / weight, outcomes.stated.sum(-1) / weight
    n = kish_size(weight, outcomes.weight_squared.sum(-1))
    shifts, variances = probit_shifts(accuracy, stated, n)
    if eras is not None:
        for era in np.unique(eras):
            shifts[eras == era] -= np.median(shifts[eras == era])
    least_gap = np.minimum(WARNING_GAP, (WARNING_RATIO - 1) * (1 - stated))
    may_be_bad = may_be_bad & (stated - accuracy > least_gap)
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
