"""The whole or one group, month by month, and the weeks around a change."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from calibreport.analysis.by_group.months import Tracked
from calibreport.analysis.by_group.trends import GroupTrend, TrendMonth
from calibreport.analysis.groups import Group
from calibreport.analysis.over_time.changes import Measure, sampling_margin
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.records import Interval
from calibreport.analysis.results import Results
from calibreport.report.charts.canvas import (
    FILL,
    LOW_HEIGHT,
    MUTED,
    OVER,
    UNDER,
    Chart,
    Ticks,
)
from calibreport.report.charts.labels import round_ticks
from calibreport.wording import WITHHELD, Wording

# With more months than this, their labels would touch.
_MOST_LABELLED_MONTHS = 7
# The lines are labelled in a margin of this many inches, which holds this many letters.
_LABEL_MARGIN, _LONGEST_LABEL = 0.85, 14
# The two labels keep this share of the plot's height between them.
_LABEL_ROOM = 0.18


def trend(
    months: Sequence[Period], measure: Measure, _: Wording, *, is_low: bool = False
) -> Chart | None:
    values: dict[int, float] = {}
    intervals: list[Interval] = []
    for month in months:
        interval = _interval(month, measure)
        if month[measure] is not None and interval:
            values[_month_number(month)] = month[measure]
            intervals.append(interval)
    if not values:
        return None

    lowest = min(low for low, _high in intervals)
    highest = max(high for _low, high in intervals)
    starts_at_zero = measure in (Measure.ECE, Measure.ERROR_RATE)
    y_ticks = round_ticks(
        0 if starts_at_zero else max(lowest - 0.01, 0),
        min(highest + 0.002, 1),
        _.threshold if measure is Measure.ECE else _.stated_percent,
    )
    x_range = (_month_number(months[0]) - 0.5, _month_number(months[-1]) + 0.5)
    chart = Chart(LOW_HEIGHT if is_low else 1.2, bottom=0.22, top=0.08)
    chart.scales(
        x_range, (y_ticks[0][0], y_ticks[-1][0]), _month_ticks(months, _, is_low=is_low), y_ticks
    )
    chart.intervals(values, intervals, color=FILL, linewidth=3)
    # A month without figures breaks the line.
    span = range(min(values), max(values) + 1)
    chart.line(span, [values.get(month, np.nan) for month in span], marker="o", markersize=3)
    return chart


def group_against_rest(trend: GroupTrend, _: Wording, *, is_low: bool = False) -> Chart | None:
    measure = trend.measure
    own = {_month_number(one): one.group for one in trend.months if one.group.may_be_shown(measure)}
    rest = {_month_number(one): one.rest for one in trend.months if one.rest.may_be_shown(measure)}
    if not own:
        return None
    if measure is Tracked.SHARE:  # The rest would only mirror it.
        rest = {}
    floor = -1 if measure is Tracked.GAP else 0
    bars = {
        month: np.clip(level.interval, floor, 1).tolist()
        for month, level in own.items()
        if level.interval
    }
    heights = [level[measure] for level in (*own.values(), *rest.values())]
    heights += [end for ends in bars.values() for end in ends]
    heights += [0] if measure in (Tracked.ERROR_RATE, Tracked.GAP, Tracked.SHARE) else []
    ticks = round_ticks(min(heights), max(heights), _.stated_percent)
    low, high = ticks[0][0], ticks[-1][0]

    first, last = _month_number(trend.months[0]), _month_number(trend.months[-1])
    chart = Chart(LOW_HEIGHT if is_low else 1.3, bottom=0.22, top=0.08, right=_LABEL_MARGIN)
    chart.scales(
        (first - 0.3, last + 0.3), (low, high), _month_ticks(trend.months, _, is_low=is_low), ticks
    )
    latest = own[max(own)][measure]
    colour = UNDER if measure is Tracked.GAP and latest < 0 else OVER
    chart.intervals(bars, bars.values(), color=colour, alpha=0.25, linewidth=3)
    span = range(first, last + 1)
    for levels, style in ((rest, {"color": MUTED}), (own, {"color": colour})):
        # A month without figures breaks the line.
        line = [levels[month][measure] if month in levels else np.nan for month in span]
        chart.line(span, line, marker="o" if levels is own else "s", markersize=2.5, **style)

    labels = [(latest, _short_name(trend, _), colour)]
    if rest:
        labels.append((rest[max(rest)][measure], _("the rest"), MUTED))
    _label_lines(chart, labels, last + 0.3, (low, high))
    return chart


def around_onset(results: Results, _: Wording) -> Chart | None:
    """None for an event, whose weeks and months count right decisions and not events."""
    spans: list[tuple[str, Group]] = [(one.first_day, one) for one in results.weeks]
    days_to_middle = 3
    if not spans and results.span:
        first_month = results.span.first_day[:7]
        spans = [(f"{one.period}-01", one) for one in results.periods if one.period >= first_month]
        days_to_middle = 15
    known: dict[int, Group] = {
        date.fromisoformat(day).toordinal() + days_to_middle: one
        for day, one in spans
        if one.accuracy is not None
    }
    if results.is_event or results.onset is None or len(known) < 2:
        return None
    stated = [one.mean_confidence or 0 for one in known.values()]
    real = [one.accuracy or 0 for one in known.values()]
    ticks = round_ticks(min(stated + real), min(max(stated + real), 0.999), _.stated_percent)
    low, high = ticks[0][0], ticks[-1][0]
    onset = date.fromisoformat(results.onset.first_day).toordinal()
    first, last = min(*known, onset) - 1, max(*known, onset) + 1

    chart = Chart(LOW_HEIGHT, bottom=0.22, top=0.08, right=_LABEL_MARGIN)
    day = [(onset, _.day(results.onset.first_day, "d MMM"))]
    chart.scales((first, last), (low, high), day, ticks)
    chart.line([onset, onset], [low, high], color=MUTED, linewidth=0.7)
    chart.line(list(known), stated, color=MUTED, marker="s", markersize=2.5)
    chart.line(list(known), real, color=OVER, marker="o", markersize=2.5)
    names = [(stated[-1], _("It says"), MUTED), (real[-1], _("It is right"), OVER)]
    _label_lines(chart, names, last, (low, high))
    return chart


def _label_lines(
    chart: Chart, labels: list[tuple[float, str, str]], right: float, scale: tuple[float, float]
) -> None:
    """Name each line in the margin. A label is its line's last height, its name and its colour."""
    low, high = scale
    lowest_free = low
    for height, text, ink in sorted(labels):
        placed = max(height, lowest_free)
        chart.label(text, right, placed, (2, 0), ha="left", color=ink)
        lowest_free = placed + _LABEL_ROOM * (high - low)


def _month_ticks(months: Sequence[Period | TrendMonth], _: Wording, *, is_low: bool) -> Ticks:
    """Every month, or every second one counting back from the last. A low chart names its ends."""
    if is_low:
        return [
            (_month_number(one), _.month(one.period, "yMMM")) for one in (months[0], months[-1])
        ]
    first, last = _month_number(months[0]), _month_number(months[-1])
    every = 1 if last - first < _MOST_LABELLED_MONTHS else 2
    labelled = [month for month in months if (last - _month_number(month)) % every == 0]
    return [(_month_number(month), _.month(month.period, "MMM")) for month in labelled]


def _month_number(month: Period | TrendMonth) -> int:
    year, number = month.period.split("-")
    return int(year) * 12 + int(number)


def _interval(month: Period, measure: Measure) -> Interval | None:
    if measure is Measure.COVERAGE:
        if month.coverage is None:
            return None
        margin = sampling_margin(month.coverage * (1 - month.coverage), month)
        return max(month.coverage - margin, 0), min(month.coverage + margin, 1)
    return {
        Measure.ECE: month.ece_interval,
        Measure.ACCURACY: month.accuracy_interval,
        Measure.ERROR_RATE: month.error_interval,
    }[measure]


def _short_name(trend: GroupTrend, _: Wording) -> str:
    name = _("this group") if trend.value is WITHHELD else _.segment_value(trend.value)
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
