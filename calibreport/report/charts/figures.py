"""Draws the charts. Each function returns a `Chart`, or None if there is nothing to draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit

from calibreport.analysis.by_group.trends import TrendMonth
from calibreport.analysis.groups import Group
from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.honesty.risks import Risk
from calibreport.analysis.over_time.changes import Measure, sampling_margin
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.records import Interval
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Routing
from calibreport.report.charts.canvas import (
    FAINT,
    FILL,
    INK,
    LOW_HEIGHT,
    MUTED,
    OVER,
    OVER_TINT,
    UNDER,
    UNDER_TINT,
    Chart,
    Ticks,
    round_ticks,
)
from calibreport.statistics.arrays import Floats
from calibreport.wording import Wording

Style = dict[str, Any]

DASHED: Style = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 2))}
_DOTTED: Style = {"color": MUTED, "linestyle": ":"}
_DOT: Style = {"marker": "o", "markersize": 6, "markeredgecolor": "white", "linestyle": ""}
# With more bars or months than these, their labels would touch.
MOST_LABELLED_BARS = 12
_MOST_LABELLED_MONTHS = 7
# A rate from fewer labels is mostly noise, so it is drawn faintly or not at all.
_FEWEST_LABELS = 20
# From this count on, a chart's counts are abbreviated, as in 12k.
_ABBREVIATED_FROM = 10_000
# The ticks of the log-odds scale. What lies beyond them, such as 100%, is drawn at the edge.
_LOG_ODDS_TICKS = np.array([1e-5, 1e-4, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999])
_MOST_LOG_ODDS_TICKS = 6


def reliability_diagram(
    buckets: Sequence[Bucket], is_event: bool, _: Wording, *, small: bool = False
) -> Chart | None:
    measured = [bucket for bucket in buckets if bucket.interval]
    if not measured:
        return None
    chart = _square(is_event, _, small=small)
    most_labels = max(bucket.n for bucket in measured)
    by_look: dict[tuple[str, str], list[Bucket]] = {}
    for bucket in measured:
        by_look.setdefault(colour_and_marker(bucket, is_event), []).append(bucket)
    for (colour, marker), alike in by_look.items():
        labels, x, y = np.array([(one.n, one.confidence, one.accuracy) for one in alike]).T
        intervals = [one.interval for one in alike if one.interval]
        _draw_intervals(chart, list(x), intervals, color=colour, linewidth=0.8)
        areas = (12 + 50 * np.sqrt(labels / most_labels)) * (0.6 if small else 1)
        chart.axes.scatter(
            x, y, areas, colour, marker=marker, linewidths=0, zorder=3, clip_on=False
        )
    return chart


def log_odds_diagram(bands: Sequence[Risk], is_event: bool, _: Wording) -> Chart | None:
    """Stated against real, where a constant ratio between small risks is a constant distance."""
    if not bands:
        return None
    values = band_values(bands)
    ticks = enclosing_log_odds_ticks(values[:, :2])
    chart = _log_odds_square(ticks, is_event, _)
    positions = logit(values.clip(ticks[0], ticks[-1]))
    most_labels = max(band.n for band in bands)
    for band, (x, y, *ends) in zip(bands, positions, strict=True):
        colour, marker = look_of_risk(band)
        chart.line([x, x], ends, color=colour, linewidth=0.8)
        size = np.sqrt(12 + 50 * np.sqrt(band.n / most_labels))
        chart.line([x], [y], color=colour, marker=marker, markersize=size, markeredgewidth=0)
    return chart


def band_values(bands: Sequence[Risk]) -> Floats:
    """A row for each band: the stated value, the real one, and the two ends of its interval."""
    risks = np.array([(one.promised, one.real, *one.interval) for one in bands])
    is_of_event = np.array([[one.is_of_event] for one in bands])
    return np.where(is_of_event, risks, 1 - risks)


def look_of_risk(band: Risk) -> tuple[str, str]:
    """Its colour and its marker."""
    if band.is_off:
        return (OVER, "v") if band.is_understated else (UNDER, "^")
    return INK if band.n >= _FEWEST_LABELS else FAINT, "o"


def count_label(count: float, most: float, _: Wording) -> str:
    """A bar's count, in a chart whose tallest bar has `most`."""
    return _abbreviated(count, _) if most >= _ABBREVIATED_FROM else _.count(count)


def isotonic_curve(results: Results, _: Wording) -> Chart | None:
    if not results.reliability_curve:
        return None
    chart = _square(results.is_event, _, height=2.3)
    points = [(at.confidence, at.accuracy, at.low, at.high) for at in results.reliability_curve]
    x, y, low, high = zip(*points, strict=True)
    chart.axes.fill_between(x, low, high, color=FILL, linewidth=0, alpha=0.7, zorder=1.6)
    chart.line(x, y, marker="o" if len(x) == 1 else "", markersize=3)
    return chart


def bucket_histogram(results: Results, _: Wording) -> Chart:
    buckets = results.buckets
    labelled = np.array([bucket.n for bucket in buckets], dtype=float)
    total = labelled + [bucket.pending for bucket in buckets]

    def count_text(count: float) -> str:
        return count_label(count, total.max(), _)

    # The tallest bar needs room for its label, and the ticks must be whole numbers.
    y_ticks = round_ticks(0, max(total.max() * 1.06, 4), count_text)
    top = y_ticks[-1][0]
    chart = Chart(1.9)
    chart.scales((0, 1), (0, top), percent_ticks(_), y_ticks)
    chart.titles(stated_title(results.is_event, _), _("Decisions"))

    # All bars of a colour are one polygon, which goes up, across and down at each of them.
    width = 1 / len(buckets)
    edges = [(bucket.low + 0.06 * width, bucket.high - 0.06 * width) for bucket in buckets]
    outline_x = np.repeat(edges, 2)
    for heights, colour in ((total, FILL), (labelled, INK)):
        outline_y = np.outer(heights, [0, 1, 1, 0]).ravel()
        chart.axes.fill(outline_x, outline_y, color=colour, linewidth=0, zorder=2)
    for bucket, count in zip(buckets, total, strict=True):
        if count and len(buckets) <= MOST_LABELLED_BARS:
            chart.label(count_text(count), bucket.low + width / 2, count, (0, 5), fontsize=6.5)

    if results.rows.pending:
        # The key goes over the half that has the lower bars.
        half = len(total) // 2
        left = 0.03 if total[:half].max(initial=0) <= total[half:].max() else 0.6
        for text, colour, level in ((_("Not checked yet"), FILL, 0.91), (_("Checked"), INK, 0.79)):
            chart.line([left + 0.01], [top * level], marker="s", color=colour, markersize=6)
            chart.label(text, left, top * level, (9, 0), ha="left")
    return chart


def coverage_against_error(routing: Routing, now: Routing | Group, _: Wording) -> Chart | None:
    """`now` is what the audit's own threshold lets through, on the days that the curves are of."""
    known = [row for row in routing.thresholds if row.error_rate is not None and row.error_interval]
    rows = [row for row in known if row.approved >= _FEWEST_LABELS]
    coverage = [row.coverage for row in rows]
    if len(set(coverage)) < 2:
        return None
    real, implied = np.array([(row.error_rate, row.implied_error_rate) for row in rows]).T
    low, high = np.array([row.error_interval for row in rows]).T
    highest = max(real.max(), implied.max(), routing.target_error, now.error_rate or 0)
    y_ticks = round_ticks(0, min(highest * 1.1, 1), _.stated_percent)
    top = y_ticks[-1][0]

    chart = Chart(2.5, top=0.55)
    chart.scales((0, 1), (0, top), percent_ticks(_), y_ticks)
    chart.titles(_("Share of decisions that go through"), _("Wrong among them"))
    chart.axes.fill_between(coverage, low, high, color=FILL, linewidth=0, alpha=0.6)
    chart.line(coverage, implied, **DASHED)
    chart.line(coverage, real)
    chart.line([0, 1], [routing.target_error] * 2, zorder=1.8, linewidth=0.8, **_DOTTED)
    key: dict[str, Style] = {_("Measured"): {}, _("Promised"): DASHED, _("Target"): _DOTTED}
    if now.coverage is not None and now.error_rate is not None:
        chart.line([now.coverage], [now.error_rate], **_DOT)
        name = _("Threshold {threshold}", threshold=_.threshold(routing.threshold))
        if routing.threshold_for:
            name = _("By group")
        key[name] = _DOT | {"markevery": [1]}
    draw_key_above(chart, key, top)
    return chart


def trend(
    months: Sequence[Period], measure: Measure, _: Wording, *, is_low: bool = False
) -> Chart | None:
    values: dict[int, float] = {}
    intervals: list[Interval] = []
    for month in months:
        interval = _interval(month, measure)
        if month[measure] is not None and interval:
            values[month_number(month)] = month[measure]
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
    x_range = (month_number(months[0]) - 0.5, month_number(months[-1]) + 0.5)
    chart = Chart(LOW_HEIGHT if is_low else 1.2, bottom=0.22, top=0.08)
    chart.scales(
        x_range, (y_ticks[0][0], y_ticks[-1][0]), month_ticks(months, _, is_low=is_low), y_ticks
    )
    _draw_intervals(chart, list(values), intervals, color=FILL, linewidth=3)
    # A month without figures breaks the line.
    span = range(min(values), max(values) + 1)
    chart.line(span, [values.get(month, np.nan) for month in span], marker="o", markersize=3)
    return chart


def _square(is_event: bool, _: Wording, *, small: bool = False, height: float = 2.75) -> Chart:
    """Stated against real, with the diagonal and its two sides."""
    chart = Chart(1.7, width=2.25) if small else Chart(height)
    ticks = percent_ticks(_, 2 if small else 5)
    chart.scales((0, 1), (0, 1), ticks, ticks)
    chart.titles(stated_title(is_event, _), real_title(is_event, _))

    over, under = (_("Overconfident"), OVER), (_("Underconfident"), UNDER)
    if is_event:
        # Below one half, the two sides change places.
        over_outline = [0, 0, 0.5, 0.5, 1, 1, 0], [0, 1, 1, 0, 0, 1, 0]
        names = [(over, 0.03, 0.92, "left"), (over, 0.97, 0.06, "right")]
        names.append((under, 0.52, 0.92, "left"))
    else:
        over_outline = [0, 1, 1], [0, 0, 1]
        names = [(over, 0.97, 0.06, "right"), (under, 0.03, 0.92, "left")]
    chart.axes.fill([0, 1, 1, 0], [0, 0, 1, 1], color=UNDER_TINT, linewidth=0)
    chart.axes.fill(*over_outline, color=OVER_TINT, linewidth=0)
    chart.line([0, 1], [0, 1], **DASHED)
    if not small:
        for (text, colour), x, y, alignment in names:
            chart.label(text, x, y, ha=alignment, color=colour, fontsize=7.5)
    return chart


def enclosing_log_odds_ticks(values: Floats) -> Floats:
    """From the tick below the least value to the one above the greatest, and at least three."""
    below = np.searchsorted(_LOG_ODDS_TICKS, values.min(), side="left") - 1
    above = np.searchsorted(_LOG_ODDS_TICKS, values.max(), side="right")
    first = np.clip(below, 0, len(_LOG_ODDS_TICKS) - 3)
    return _LOG_ODDS_TICKS[first : max(above, first + 2) + 1]


def _log_odds_square(ticks: Floats, is_event: bool, _: Wording) -> Chart:
    """As `_square`, between the first and the last of these probabilities."""
    chart = Chart(2.75, left=0.58, right=0.28)
    low, high = logit(ticks[[0, -1]])
    y_ticks = [(logit(tick), _.stated_percent(tick)) for tick in ticks]
    x_ticks = y_ticks if len(ticks) <= _MOST_LOG_ODDS_TICKS else y_ticks[::2]
    chart.scales((low, high), (low, high), x_ticks, y_ticks)
    chart.titles(stated_title(is_event, _), real_title(is_event, _))

    # An event's two sides change places at one half, where the log-odds are 0.
    turn = float(np.clip(0, low, high)) if is_event else low
    chart.axes.fill([low, high, high, low], [low, low, high, high], color=UNDER_TINT, linewidth=0)
    over_x, over_y = [low, low, turn, turn, high, high], [low, high, high, low, low, high]
    chart.axes.fill(over_x, over_y, color=OVER_TINT, linewidth=0)
    chart.line([low, high], [low, high], **DASHED)
    over, under = (_("Overconfident"), OVER), (_("Underconfident"), UNDER)
    upper_name, upper_colour = over if turn > low else under
    lower_name, lower_colour = over if turn < high else under
    chart.label(upper_name, low, high, (6, -10), ha="left", color=upper_colour, fontsize=7.5)
    chart.label(lower_name, high, low, (-6, 10), ha="right", color=lower_colour, fontsize=7.5)
    return chart


def colour_and_marker(bucket: Bucket, is_event: bool) -> tuple[str, str]:
    if bucket.is_off_diagonal:
        return (OVER, "v") if bucket.is_overconfident(is_event) else (UNDER, "^")
    return INK if bucket.n >= _FEWEST_LABELS else FAINT, "o"


def _draw_intervals(
    chart: Chart, positions: Sequence[float], intervals: Sequence[Interval], **style: Any
) -> None:
    ends = [((x, low), (x, high)) for x, (low, high) in zip(positions, intervals, strict=True)]
    chart.strokes(ends, **style)


def draw_key_above(chart: Chart, key: dict[str, Style], top: float) -> None:
    """The curves can run anywhere and often touch, so they cannot be labelled directly."""
    for number, (text, style) in enumerate(key.items()):
        column, row = divmod(number, 2)
        left = 0.5 * column
        height = top * (1.17 - 0.09 * row)
        chart.line([left, left + 0.035, left + 0.07], [height] * 3, **style)
        chart.label(text, left + 0.09, height, ha="left")


def stated_title(is_event: bool, _: Wording) -> str:
    return _("Stated probability") if is_event else _("Stated confidence")


def real_title(is_event: bool, _: Wording) -> str:
    return _("How often it happened") if is_event else _("How often it was right")


def percent_ticks(_: Wording, steps: int = 5) -> Ticks:
    return [(step / steps, _.percent(step / steps)) for step in range(steps + 1)]


def month_ticks(months: Sequence[Period | TrendMonth], _: Wording, *, is_low: bool) -> Ticks:
    """Every month, or every second one counting back from the last. A low chart names its ends."""
    if is_low:
        return [(month_number(one), _.month(one.period, "yMMM")) for one in (months[0], months[-1])]
    first, last = month_number(months[0]), month_number(months[-1])
    every = 1 if last - first < _MOST_LABELLED_MONTHS else 2
    labelled = [month for month in months if (last - month_number(month)) % every == 0]
    return [(month_number(month), _.month(month.period, "MMM")) for month in labelled]


def _abbreviated(count: float, _: Wording) -> str:
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= unit:
            needs_decimal = count < 10 * unit and count % unit > 0
            return _.decimal(count / unit, 1 if needs_decimal else 0) + suffix
    return _.count(count)


def month_number(month: Period | TrendMonth) -> int:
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
