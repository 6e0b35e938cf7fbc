"""A column's segments in each month, in one form, whether the log or an earlier audit has them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from calibreport.analysis.groups import Groups
from calibreport.analysis.over_time.periods import Period, Source
from calibreport.analysis.records import Interval, rounded
from calibreport.analysis.segments import Part
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis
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


@dataclass(frozen=True)
class Month:
    """A month's segments, under the values that they have in the audited month."""

    period: str
    values: list[str]  # Of each part. Several may have the same.
    parts: list[Part]

    def estimates(self, measure: Tracked, pool: Integers, pools: int) -> Estimates:
        """With 95% intervals, for the pools that the parts are put in."""
        rows = np.array([_estimate(part, measure) for part in self.parts], dtype=float)
        return Estimates(*rows.T).pooled(pool, pools)

    def decisions(self, pool: Integers, pools: int) -> Floats:
        counts = [part.n + part.pending for part in self.parts]
        return np.bincount(pool, counts, pools).astype(float)


class ColumnMonths:
    """A month's figures are worked out only if they are asked for."""

    def __init__(
        self,
        segmentation: Segmentation,
        weighting: Weighting,
        periods: Sequence[Period],
        earlier: EarlierParts,
        settings: tuple[int, Limits],
    ) -> None:
        """`settings` are the audit's bins and its limits for the ECE."""
        self.column = segmentation.column
        self._segmentation = segmentation
        self._weighting = weighting
        self._periods = periods
        self._earlier = earlier
        self._bins, self._limits = settings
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
        if period.source is Source.LOG:
            parts = self._logged(period.period)
        else:
            parts = self._earlier.get(period.period, {}).get(self.column.casefold(), {})
        if not parts:
            return None
        ranges = [value for value in self._segmentation.values if isinstance(value, Range)]
        return Month(period.period, _in_ranges([*parts], ranges), [*parts.values()])

    def _logged(self, month: str) -> Parts:
        segmentation = self._segmentation
        table = self._weighting.month_by_segment(segmentation, month)
        whole = table.cells.weight.sum()
        if not whole:
            return {}
        values = [*segmentation.values, *segmentation.earlier_values]
        present, position = np.unique(table.cells.key, return_inverse=True)
        groups = Groups(table, Axis(position, len(present)), self._bins)
        shares = groups.decisions.weight.sum(-1) / whole
        figures = zip(present, groups.summaries(self._limits), shares, strict=True)
        return {values[at]: Part(**vars(own), share=rounded(share)) for at, own, share in figures}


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


def _estimate(part: Part, measure: Tracked) -> tuple[float, float, float, float]:
    """The fields of `Estimates` for one segment."""
    weight = part.share * ((part.coverage or 0) if measure is Tracked.ERROR_RATE else 1)
    value: float | None = part.accuracy if measure is Tracked.GAP else part[measure]
    bounds = part.error_interval if measure is Tracked.ERROR_RATE else part.accuracy_interval
    if value is not None and measure in (Tracked.COVERAGE, Tracked.MEAN_CONFIDENCE):
        # No share varies more than a yes or a no. One worst case keeps tiny groups uncertain.
        decisions = part.n + part.pending
        margin = z_score(TAIL) * np.sqrt((value * (1 - value) + 1 / decisions) / decisions)
        return weight, value, margin, margin
    if value is None or bounds is None:
        return weight, np.nan, np.nan, np.nan
    low, high = bounds
    if measure is Tracked.GAP:
        return weight, (part.mean_confidence or 0) - value, high - value, value - low
    return weight, value, value - low, high - value
