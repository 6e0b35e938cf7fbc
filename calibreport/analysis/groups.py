"""The main figures for many groups of decisions at once: segments, months or weeks."""

from dataclasses import dataclass

import numpy as np

from calibreport.analysis.budget import MOST_DOUBTFUL, is_known
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.verdict import Limits, verdict
from calibreport.analysis.weighting.sides import decided, estimator_for
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.grades import Verdict
from calibreport.statistics.arrays import ratio
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import TAIL, mean_stated, rate


@dataclass(frozen=True)
class Group(Record):
    n: int
    pending: int
    ece: float | None
    ece_interval: Interval
    verdict: Verdict
    accuracy: float | None
    accuracy_interval: Interval | None
    mean_confidence: float | None
    coverage: float | None
    approved: int
    error_rate: float | None
    error_interval: Interval | None
    implied_error_rate: float | None


class Groups:
    """The sums and the calibration of a table's groups. The first axis of each is the group."""

    def __init__(self, table: WeightedTable, groups: Axis, bins: int) -> None:
        self.by_bucket = table.sums(groups, Axis(table.cells.bucket, bins))
        self.calibration = calibrate(self.by_bucket)
        self.decisions = table.folded().sums(groups)
        self.approved = decided(table).sums(groups, Axis(table.cells.approved, 2))[:, 1]
        self._estimator = estimator_for(table.cells)

    def summaries(self, limits: Limits) -> list[Group]:
        decisions, approved, calibration = self.decisions, self.approved, self.calibration
        labels = decisions.labelled_count.sum(-1)
        pending = decisions.count.sum(-1) - labels
        accuracy = rate(decisions, TAIL)
        accuracy_low, accuracy_high = accuracy.low, accuracy.high
        mean_confidence = np.where(labels > 0, accuracy.stated, mean_stated(decisions))
        coverage = ratio(approved.weight.sum(-1), decisions.weight.sum(-1))
        approved_labels = approved.labelled_count.sum(-1)
        errors = self._estimator(approved, TAIL).complement()
        error_rate = np.where(is_known(errors), errors.estimate, np.nan)
        error_low, error_high = errors.low, errors.high
        implied_error_rate = 1 - mean_stated(approved)

        def summary(at: int) -> Group:
            ece = figure(calibration.ece[at])
            doubtful = calibration.doubtful[at]
            is_measured = doubtful <= MOST_DOUBTFUL
            ece_interval = rounded(calibration.low[at]), rounded(calibration.high[at])
            return Group(
                n=int(labels[at]),
                pending=int(pending[at]),
                ece=ece if is_measured else None,
                ece_interval=ece_interval,
                verdict=verdict(ece, ece_interval, calibration.unknown[at], limits, doubtful),
                accuracy=figure(accuracy.estimate[at]) if is_measured else None,
                accuracy_interval=interval(accuracy_low[at], accuracy_high[at]),
                mean_confidence=figure(mean_confidence[at]),
                coverage=figure(coverage[at]),
                approved=int(approved_labels[at]),
                error_rate=figure(error_rate[at]),
                error_interval=interval(error_low[at], error_high[at]),
                implied_error_rate=figure(implied_error_rate[at]),
            )

        return [summary(at) for at in range(len(labels))]
