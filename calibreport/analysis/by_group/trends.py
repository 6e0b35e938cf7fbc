"""One group month by month, against the rest of its column."""

from collections.abc import Collection, Sequence

import numpy as np

from calibreport.analysis.by_group.months import ColumnMonths, Month, Tracked
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.segments import Segment
from calibreport.frozen import frozen
from calibreport.ranges import Range
from calibreport.shareable import SMALLEST_GROUP
from calibreport.tally import HISTORY_MONTHS

# Two rows of charts.
MOST_TRENDS = 4
_GROUP, _REST, _NEITHER = range(3)


@frozen
class Level(Record):
    """The figures of some groups in one month. Each of `Tracked` is a field."""

    decisions: int
    share: float
    error_rate: float | None
    gap: float | None
    accuracy: float | None
    coverage: float | None
    mean_confidence: float | None
    interval: Interval | None  # Of the trend's measure, unless that is the share.

    def may_be_shown(self, measure: Tracked) -> bool:
        """A rate of only a few decisions would tell of single ones."""
        is_large = self.decisions >= SMALLEST_GROUP or measure is Tracked.SHARE
        return is_large and self[measure] is not None


@frozen
class TrendMonth(Record):
    period: str
    group: Level
    rest: Level


@frozen
class GroupTrend(Record):
    column: str
    value: str
    measure: Tracked
    months: list[TrendMonth]

    @property
    def is_of_large_group(self) -> bool:
        return max(month.group.decisions for month in self.months[-2:]) >= SMALLEST_GROUP


def trend_of(
    column: ColumnMonths,
    value: str,
    members: Collection[str],
    measure: Tracked,
    apart: Collection[str] = (),
) -> GroupTrend:
    """`value` names the `members` together. Groups that are set `apart` are not among the rest."""
    months = [_month(month, members, measure, apart) for month in column.latest(HISTORY_MONTHS)]
    return GroupTrend(column.column, value, measure, months)


def with_flagged(
    trends: Sequence[GroupTrend],
    segments: Sequence[Segment],
    columns: Sequence[ColumnMonths],
    *,
    is_routing_given: bool,
) -> list[GroupTrend]:
    """The trends, followed by those of the worst flagged segments that have a past."""
    found = list(trends)
    by_name = {column.column: column for column in columns}
    flagged = [one for one in segments if one.flagged and one.column in by_name]
    for segment in sorted(flagged, key=lambda one: -one.worse_by)[:MOST_TRENDS]:
        if any(_covers(trend, segment) for trend in trends):
            continue
        measure = Tracked.ERROR_RATE if segment.more_errors and is_routing_given else Tracked.GAP
        apart = {one.value for one in flagged if one.column == segment.column}
        # Where every group is flagged, the others are all the rest that there is.
        is_all = len(apart) == sum(one.column == segment.column for one in segments)
        column, value = by_name[segment.column], segment.value
        trend = trend_of(column, value, [value], measure, () if is_all else apart)
        if sum(month.group.may_be_shown(measure) for month in trend.months) > 1:
            found.append(trend)
    return found[:MOST_TRENDS]


def _covers(trend: GroupTrend, segment: Segment) -> bool:
    if trend.column != segment.column:
        return False
    if isinstance(trend.value, Range) and isinstance(segment.value, Range):
        (low, high), (start, end) = trend.value.ends, segment.value.ends
        return low <= start and end <= high
    return trend.value == segment.value


def _month(
    month: Month, members: Collection[str], measure: Tracked, apart: Collection[str]
) -> TrendMonth:
    # A month that was cut elsewhere may have only some of the members, which would mislead.
    group = _GROUP if {*members} <= {*month.values} else _NEITHER
    pool_of = dict.fromkeys(apart, _NEITHER) | dict.fromkeys(members, group)
    pool = np.array([pool_of.get(value, _REST) for value in month.values])
    pools = _NEITHER + 1
    means = {one: month.estimates(one, pool, pools) for one in Tracked if one is not Tracked.SHARE}
    decisions = month.decisions(pool, pools)

    def level(at: int) -> Level:
        own = means[measure][at] if measure in means else None
        return Level(
            decisions=int(decisions[at]),
            share=rounded(means[Tracked.ACCURACY].weight[at]),
            interval=interval(own.value - own.down, own.value + own.up) if own else None,
            **{name.value: figure(mean.value[at]) for name, mean in means.items()},
        )

    return TrendMonth(month.period, level(_GROUP), level(_REST))
