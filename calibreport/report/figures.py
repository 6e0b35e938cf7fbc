"""The charts. Each returns a `Chart`, which the section gives a title and a text alternative."""

from collections.abc import Sequence

import numpy as np

from calibreport.analysis.changes import sampling_margin
from calibreport.analysis.headline import Bucket
from calibreport.analysis.periods import Period
from calibreport.analysis.records import Interval
from calibreport.analysis.results import Results
from calibreport.report.canvas import (
    FAINT,
    FILL,
    INK,
    MUTED,
    OVER,
    OVER_TINT,
    UNDER,
    UNDER_TINT,
    Chart,
    round_ticks,
)
from calibreport.wording import Wording

_DASHED = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 2))}
_MOST_LABELLED_BARS = 12
_FEWEST_CHARTED = 20


def diagram_title(worst: Bucket, is_event: bool, _: Wording) -> str:
    span = _.between(_.percent(worst.low), _.percent(worst.high))
    if worst.is_overconfident(is_event):
        return _("It is overconfident; {range} weighs most.", range=span)
    return _("It is underconfident; {range} weighs most.", range=span)


def reliability_diagram(
    buckets: Sequence[Bucket], is_event: bool, _: Wording, *, small: bool = False
) -> Chart:
    chart, largest = _square(is_event, _, small=small), max(bucket.n for bucket in buckets)
    sides: dict[tuple[str, str], list[Bucket]] = {}
    for bucket in buckets:
        style = (OVER, "v") if bucket.is_overconfident(is_event) else (UNDER, "^")
        if bucket.interval:
            plain = (INK if bucket.n >= _FEWEST_CHARTED else FAINT, "o")
            sides.setdefault(style if bucket.is_off_diagonal else plain, []).append(bucket)
    for (colour, marker), side in sides.items():
        n, x, y, low, high = np.array(
            [(one.n, one.confidence, one.accuracy, *(one.interval or ())) for one in side]
        ).T
        strokes = [((at, bottom), (at, top)) for at, bottom, top in zip(x, low, high, strict=True)]
        chart.segments(strokes, color=colour, linewidth=0.8)
        sizes = (12 + 50 * np.sqrt(n / largest)) * (0.6 if small else 1)
        chart.axes.scatter(
            x, y, sizes, colour, marker=marker, linewidths=0, zorder=3, clip_on=False
        )
    return chart


def isotonic_curve(results: Results, _: Wording) -> Chart:
    chart = _square(results.is_event, _, height=2.3)
    x, y, low, high = zip(
        *(vars(point).values() for point in results.reliability_curve), strict=True
    )
    chart.axes.fill_between(x, low, high, color=FILL, linewidth=0, alpha=0.7, zorder=1.6)
    chart.line(x, y, marker="o" if len(x) == 1 else "", markersize=3)
    return chart


def bucket_histogram(results: Results, _: Wording) -> Chart:
    buckets, chart = results.buckets, Chart(1.9)
    labelled, total = np.array(
        [(bucket.n, bucket.n + bucket.pending) for bucket in buckets], dtype=float
    ).T
    y_ticks = round_ticks(
        0, max(total.max() * 1.06, 4), lambda count: _short(count, total.max(), _)
    )
    chart.scales((0, 1), (0, y_ticks[-1][0]), _percent_ticks(_), y_ticks)
    chart.titles(_stated_title(results.is_event, _), _("Decisions"))
    width = 1 / len(buckets)
    corners = np.array(
        [(bucket.low + 0.06 * width, bucket.high - 0.06 * width) for bucket in buckets]
    ).repeat(2)
    for heights, colour in ((total, FILL), (labelled, INK)):
        chart.axes.fill(
            corners, np.outer(heights, [0, 1, 1, 0]).ravel(), color=colour, linewidth=0, zorder=2
        )
    for bucket, count in zip(buckets, total, strict=True):
        if count and len(buckets) <= _MOST_LABELLED_BARS:
            chart.label(
                _short(count, total.max(), _), bucket.low + width / 2, count, (0, 5), fontsize=6.5
            )
    if results.rows.pending:
        x = (
            0.03
            if total[: len(total) // 2].max(initial=0) <= total[len(total) // 2 :].max()
            else 0.6
        )
        for text, colour, drop in ((_("Not checked yet"), FILL, 0.91), (_("Checked"), INK, 0.79)):
            chart.line([x + 0.01], [y_ticks[-1][0] * drop], marker="s", color=colour, markersize=6)
            chart.label(text, x, y_ticks[-1][0] * drop, (9, 0), ha="left")
    return chart


def coverage_against_error(results: Results, _: Wording) -> Chart | None:
    routing = results.routing
    known = [row for row in routing.thresholds if row.error_rate is not None and row.error_interval]
    rows = [row for row in known if row.approved >= _FEWEST_CHARTED]
    if len({row.coverage for row in rows}) < 2:
        return None
    x, real, implied = np.array(
        [(row.coverage, row.error_rate, row.implied_error_rate) for row in rows]
    ).T
    low, high = np.array([row.error_interval for row in rows]).T
    highest = max(real.max(), implied.max(), routing.target_error, routing.error_rate or 0)
    y_ticks = round_ticks(0, min(highest * 1.1, 1), _.stated_percent)
    chart, top = Chart(2.5, top=0.55), y_ticks[-1][0]
    chart.scales((0, 1), (0, top), _percent_ticks(_), y_ticks)
    chart.titles(_("Share of decisions that go through"), _("Wrong among them"))
    chart.axes.fill_between(x, low, high, color=FILL, linewidth=0, alpha=0.6)
    chart.line(x, implied, **_DASHED)
    chart.line(x, real)
    chart.line(
        [0, 1], [routing.target_error] * 2, zorder=1.8, color=MUTED, linewidth=0.8, linestyle=":"
    )
    # The curves can run anywhere and often touch, so their key stands above the plot.
    keys: list[tuple[str, dict[str, object]]] = [
        (_("Measured"), {}),
        (_("Promised"), _DASHED),
        (_("Target"), {"color": MUTED, "linestyle": ":"}),
    ]
    if routing.error_rate is not None:
        dot = {"marker": "o", "markersize": 6, "markeredgecolor": "white", "linestyle": ""}
        chart.line([routing.coverage], [routing.error_rate], **dot)
        keys.append(
            (
                _("Threshold {threshold}", threshold=_.threshold(routing.threshold)),
                dot | {"markevery": [1]},
            )
        )
    for at, (text, style) in enumerate(keys):
        left, height = 0.5 * (at // 2), top * (1.17 - 0.09 * (at % 2))
        chart.line([left, left + 0.035, left + 0.07], [height] * 3, **style)
        chart.label(text, left + 0.09, height, ha="left")
    return chart


def trend(months: Sequence[Period], measure: str, _: Wording) -> Chart | None:
    points = [
        (_month_number(month.period), month[measure], _interval(month, measure)) for month in months
    ]
    known = [(x, y, ends) for x, y, ends in points if y is not None and ends]
    if not known:
        return None
    x, y, ends = zip(*known, strict=True)
    low, high = min(end[0] for end in ends), max(end[1] for end in ends)
    is_error = measure in ("ece", "error_rate")
    text = (lambda value: _.threshold(value)) if measure == "ece" else _.stated_percent
    y_ticks = round_ticks(0 if is_error else max(low - 0.01, 0), min(high + 0.002, 1), text)
    every = 1 if points[-1][0] - points[0][0] < 7 else 2
    x_ticks = [
        (at, _.month(month.period, "MMM"))
        for (at, *_rest), month in zip(points, months, strict=True)
        if (points[-1][0] - at) % every == 0
    ]
    chart = Chart(1.2, bottom=0.22, top=0.08)
    chart.scales(
        (points[0][0] - 0.5, points[-1][0] + 0.5), (y_ticks[0][0], y_ticks[-1][0]), x_ticks, y_ticks
    )
    chart.segments(
        [((at, end[0]), (at, end[1])) for at, end in zip(x, ends, strict=True)],
        color=FILL,
        linewidth=3,
    )
    # A month without figures breaks the line.
    values = dict(zip(x, y, strict=True))
    span = range(x[0], x[-1] + 1)
    chart.line(span, [values.get(at, np.nan) for at in span], marker="o", markersize=3)
    return chart


def _square(is_event: bool, _: Wording, *, small: bool = False, height: float = 2.75) -> Chart:
    """Stated against real, with the diagonal and its two sides."""
    chart = Chart(1.7, width=2.25) if small else Chart(height)
    ticks = _percent_ticks(_, 2 if small else 5)
    chart.scales((0, 1), (0, 1), ticks, ticks)
    chart.titles(
        _stated_title(is_event, _),
        _("How often it happened") if is_event else _("How often it was right"),
    )
    if is_event:  # Below one half, the two sides change places.
        over = [0, 0, 0.5, 0.5, 1, 1, 0], [0, 1, 1, 0, 0, 1, 0]
        places = [
            (True, 0.03, 0.92, "left"),
            (True, 0.97, 0.06, "right"),
            (False, 0.52, 0.92, "left"),
        ]
    else:
        over = [0, 1, 1], [0, 0, 1]
        places = [(True, 0.97, 0.06, "right"), (False, 0.03, 0.92, "left")]
    chart.axes.fill([0, 1, 1, 0], [0, 0, 1, 1], color=UNDER_TINT, linewidth=0)
    chart.axes.fill(*over, color=OVER_TINT, linewidth=0)
    chart.line([0, 1], [0, 1], **_DASHED)
    for is_over, x, y, align in [] if small else places:
        text = _("Overconfident") if is_over else _("Underconfident")
        chart.label(text, x, y, ha=align, color=OVER if is_over else UNDER, fontsize=7.5)
    return chart


def _stated_title(is_event: bool, _: Wording) -> str:
    return _("Stated probability") if is_event else _("Stated confidence")


def _percent_ticks(_: Wording, steps: int = 5) -> list[tuple[float, str]]:
    return [(step / steps, _.percent(step / steps)) for step in range(steps + 1)]


def _short(count: float, largest: float, _: Wording) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size and largest >= 10_000:
            return _.decimal(count / size, int(count < 10 * size and count % size > 0)) + suffix
    return _.count(count)


def _month_number(period: str) -> int:
    return int(period[:4]) * 12 + int(period[5:])


def _interval(month: Period, measure: str) -> Interval | None:
    if measure != "coverage":
        bounds: Interval | None = month[
            "error_interval" if measure == "error_rate" else f"{measure}_interval"
        ]
        return bounds
    if month.coverage is None:
        return None
    margin = sampling_margin(month.coverage * (1 - month.coverage), month)
    return max(month.coverage - margin, 0), min(month.coverage + margin, 1)
