"""A column's segments in each month, in one form, whether the log or an earlier audit has them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum

import numpy as np

from calibreport.analysis.groups import GroupRates, Groups
from calibreport.analysis.over_time.periods import Period, Source
from calibreport.analysis.records import Interval, rounded
from calibreport.analysis.segments import Part
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis
from calibreport.frozen import frozen
from calibreport.ranges import Range
from calibreport.statistics.arrays import Floats, Integers
from calibreport.statistics.contrasts import Estimates
from calibreport.statistics.rates import TAIL, z_score
from calibreport.tally import Segmentation

Parts = Mapping[str, Part]  # One column's segments in one month, by their values.
# What earlier audits hold: by month, and then by the column's name in lower case.
EarlierParts = Mapping[str, Mapping[str, Parts]]


class Tracked(StrEnum):
    """What is followed from month to month for a group."""

    ERROR_RATE = "error_rate"
    GAP = "gap"  # The mean confidence less the accuracy.
    ACCURACY = "accuracy"
    COVERAGE = "coverage"
    MEAN_CONFIDENCE = "mean_confidence"
    SHARE = "share"


@frozen
class Month:
    """A month's segments, under the values that they have in the audited month."""

    period: str
    values: list[str]  # Of each part. Several may have the same.
    share: Floats  # Of the month's weight.
    rates: GroupRates

    def estimates(self, measure: Tracked, pool: Integers, pools: int) -> Estimates:
        """With 95% intervals, for the pools that the parts are put in."""
        return self._of_parts(measure).pooled(pool, pools)

    def decisions(self, pool: Integers, pools: int) -> Floats:
        return np.bincount(pool, self.rates.decisions, pools).astype(float)

    def _of_parts(self, measure: Tracked) -> Estimates:
        rates = self.rates
        if measure is Tracked.ERROR_RATE:
            approved = self.share * np.nan_to_num(rates.coverage)
            return _within(approved, rates.error_rate, rates.error_low, rates.error_high)
        if measure in (Tracked.COVERAGE, Tracked.MEAN_CONFIDENCE):
            mean = rates.coverage if measure is Tracked.COVERAGE else rates.mean_confidence
            # No share varies more than a yes or a no. One worst case keeps tiny groups uncertain.
            variance = (mean * (1 - mean) + 1 / rates.decisions) / rates.decisions
            margin = z_score(TAIL) * np.sqrt(variance)
            return Estimates(self.share, mean, margin, margin)
        accuracy = _within(self.share, rates.accuracy, rates.accuracy_low, rates.accuracy_high)
        if measure is Tracked.GAP:
            gap = np.nan_to_num(rates.mean_confidence) - accuracy.value
            return Estimates(self.share, gap, accuracy.up, accuracy.down)
        return accuracy


class ColumnMonths:
    """A month's figures are worked out only if they are asked for."""

    def __init__(
        self,
        segmentation: Segmentation,
        weighting: Weighting,
        periods: Sequence[Period],
        earlier: EarlierParts,
        bins: int,
    ) -> None:
        self.column = segmentation.column
        self._segmentation = segmentation
        self._weighting = weighting
        self._periods = periods
        self._earlier = earlier
        self._bins = bins
        self._made: dict[str, Month | None] = {}

    def latest(self, count: int) -> list[Month]:
        """Those of the latest months for which the column is known."""
        periods = self._periods[-count:]
        for period in periods:
            if period.period not in self._made:
                self._made[period.period] = self._month(period)
        return [month for period in periods if (month := self._made[period.period])]

    def _month(self, period: Period) -> Month | None:
        """The segments come from where the month's own figures do, so that the two agree."""
        name = period.period
        month = self._logged(name) if period.source is Source.LOG else self._stored(name)
        ranges = [value for value in self._segmentation.values if isinstance(value, Range)]
        return month and replace(month, values=_in_ranges(month.values, ranges))

    def _logged(self, period: str) -> Month | None:
        segmentation = self._segmentation
        table = self._weighting.month_by_segment(segmentation, period)
        whole = table.cells.weight.sum()
        if not whole:
            return None
        values = [*segmentation.values, *segmentation.earlier_values]
        present, position = np.unique(table.cells.key, return_inverse=True)
        groups = Groups.along(Axis(position, len(present)), table, self._bins)
        # They are rounded as a report keeps them, so that both sources tell exactly the same.
        figures = [groups.decisions.weight.sum(-1) / whole, *groups.rates()]
        share, *rates = np.array([[*map(rounded, array.tolist())] for array in figures])
        return Month(period, [values[at] for at in present], share, GroupRates(*rates))

    def _stored(self, period: str) -> Month | None:
        parts = self._earlier.get(period, {}).get(self.column.casefold())
        if not parts:
            return None
        share = np.array([part.share for part in parts.values()])
        return Month(period, [*parts], share, GroupRates.of(parts.values()))


def _in_ranges(values: list[str], ranges: list[Range]) -> list[str]:
    """An earlier audit may have cut the numbers more finely than `ranges` do, or not at all."""
    spans = [_span(value) for value in values] if ranges else []
    renamed = list(values)
    for whole in ranges:
        low, high = whole.ends
        touching = {
            at: span
            for at, span in enumerate(spans)
            if span and span[0] < high and (low <= span[0] or low < span[1])
        }
        if all(low <= start and end <= high for start, end in touching.values()):
            for at in touching:
                renamed[at] = whole
    return renamed


def _span(value: str) -> Interval | None:
    if isinstance(value, Range):
        return value.ends
    try:
        return float(value), float(value)
    except ValueError:
        return None


def _within(weight: Floats, value: Floats, low: Floats, high: Floats) -> Estimates:
    """A value without an interval is unknown."""
    known = np.where(np.isnan(low), np.nan, value)
    return Estimates(weight, known, known - low, high - known)
