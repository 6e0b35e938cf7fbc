"""The main figures for many groups of decisions at once: segments, months or weeks."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from calibreport.analysis.budget import MOST_DOUBTFUL, known_rates
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.verdict import Limits, verdict
from calibreport.analysis.weighting.sides import decided, estimator_for
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.grades import Verdict
from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.calibration import Calibration, calibrate
from calibreport.statistics.rates import TAIL, Rate, mean_stated, rate
from calibreport.statistics.sums import Sums


@frozen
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


class GroupRates(NamedTuple):
    """Figures of `Group` as arrays of the shape (groups,), with NaN for None."""

    decisions: Floats  # Labelled or pending.
    accuracy: Floats
    accuracy_low: Floats
    accuracy_high: Floats
    mean_confidence: Floats
    coverage: Floats
    error_rate: Floats
    error_low: Floats
    error_high: Floats

    @classmethod
    def of(cls, groups: Iterable[Group]) -> Self:
        rows = [
            (
                one.n + one.pending,
                one.accuracy,
                *(one.accuracy_interval or (None, None)),
                one.mean_confidence,
                one.coverage,
                one.error_rate,
                *(one.error_interval or (None, None)),
            )
            for one in groups
        ]
        return cls(*np.array(rows, dtype=float).T)


@frozen
class Groups:
    """The sums of some groups. The first axis of each is the group."""

    by_bucket: Sums
    decisions: Sums
    approved: Sums
    estimator: Callable[[Sums, float], Rate]  # Of the approved; see `estimator_for`.

    @classmethod
    def along(cls, axis: Axis, table: WeightedTable, bins: int) -> Self:
        return cls(*_sums(table, bins, axis), estimator_for(table.cells))

    @classmethod
    def of_tables(cls, tables: Sequence[WeightedTable], bins: int) -> Self:
        """Each table is one group, which keeps its own strata and its own design effect."""
        each = zip(*(_sums(table, bins) for table in tables), strict=True)
        by_bucket, decisions, approved = (Sums.stacked([*sums]) for sums in each)
        return cls(by_bucket, decisions, approved, estimator_for(*(one.cells for one in tables)))

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self.by_bucket)

    def rates(self) -> GroupRates:
        """The figures that need no buckets, and so take far less work than `summaries`."""
        decisions, approved = self.decisions, self.approved
        weight = decisions.weight.sum(-1)
        accuracy = rate(decisions, TAIL)
        is_measured = ratio(decisions.doubtful_weight.sum(-1), weight, 0) <= MOST_DOUBTFUL
        has_labels = decisions.labelled_count.any(-1)
        errors = self.estimator(approved, TAIL).complement()
        return GroupRates(
            decisions=decisions.count.sum(-1),
            accuracy=np.where(is_measured, accuracy.estimate, np.nan),
            accuracy_low=accuracy.low,
            accuracy_high=accuracy.high,
            mean_confidence=np.where(has_labels, accuracy.stated, mean_stated(decisions)),
            coverage=ratio(approved.weight.sum(-1), weight),
            error_rate=known_rates(errors),
            error_low=errors.low,
            error_high=errors.high,
        )

    def summaries(self, limits: Limits) -> list[Group]:
        rates, calibration = self.rates(), self.calibration
        labels = self.decisions.labelled_count.sum(-1)
        approved_labels = self.approved.labelled_count.sum(-1)
        implied_error_rate = 1 - mean_stated(self.approved)

        def summary(at: int) -> Group:
            ece = figure(calibration.ece[at])
            doubtful = calibration.doubtful[at]
            ece_interval = rounded(calibration.low[at]), rounded(calibration.high[at])
            return Group(
                n=int(labels[at]),
                pending=int(rates.decisions[at] - labels[at]),
                ece=ece if doubtful <= MOST_DOUBTFUL else None,
                ece_interval=ece_interval,
                verdict=verdict(ece, ece_interval, calibration.unknown[at], limits, doubtful),
                accuracy=figure(rates.accuracy[at]),
                accuracy_interval=interval(rates.accuracy_low[at], rates.accuracy_high[at]),
                mean_confidence=figure(rates.mean_confidence[at]),
                coverage=figure(rates.coverage[at]),
                approved=int(approved_labels[at]),
                error_rate=figure(rates.error_rate[at]),
                error_interval=interval(rates.error_low[at], rates.error_high[at]),
                implied_error_rate=figure(implied_error_rate[at]),
            )

        return [summary(at) for at in range(len(labels))]


def _sums(table: WeightedTable, bins: int, *axes: Axis) -> tuple[Sums, Sums, Sums]:
    by_bucket = table.sums(*axes, Axis(table.cells.bucket, bins))
    by_fate = decided(table).sums(*axes, Axis(table.cells.approved, 2))
    return by_bucket, table.folded().sums(*axes), by_fate[..., 1, :]
