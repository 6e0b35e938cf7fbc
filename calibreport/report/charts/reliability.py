"""Stated against real. Each chart is None if there is nothing to draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.honesty.risks import Risk
from calibreport.analysis.results import Results
from calibreport.report.charts.canvas import (
    DASHED,
    FAINT,
    FEWEST_LABELS,
    FILL,
    INK,
    OVER,
    OVER_TINT,
    UNDER,
    UNDER_TINT,
    Chart,
)
from calibreport.report.charts.labels import (
    MOST_LABELLED_BARS,
    count_label,
    percent_ticks,
    real_title,
    round_ticks,
    stated_title,
)
from calibreport.statistics.arrays import Floats
from calibreport.wording import Wording

# The ticks of the log-odds scale. What lies beyond them, such as 100%, is drawn at the edge.
_LOG_ODDS_TICKS = np.array([1e-5, 1e-4, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999])
_MOST_LOG_ODDS_TICKS = 6


class Look(NamedTuple):
    colour: str
    marker: str


class _Dot(NamedTuple):
    x: float | None
    y: float | None
    ends: Sequence[float] | None
    labels: int
    look: Look


_TOO_SURE, _TOO_UNSURE = Look(OVER, "v"), Look(UNDER, "^")


def reliability_diagram(
    buckets: Sequence[Bucket], is_event: bool, _: Wording, *, small: bool = False
) -> Chart | None:
    measured = [bucket for bucket in buckets if bucket.interval]
    if not measured:
        return None
    chart = _square(is_event, _, small=small)
    dots = [
        _Dot(one.confidence, one.accuracy, one.interval, one.n, look_of_bucket(one, is_event))
        for one in measured
    ]
    _draw_dots(chart, dots, scale=0.6 if small else 1)
    return chart


def log_odds_diagram(bands: Sequence[Risk], is_event: bool, _: Wording) -> Chart | None:
    """Stated against real, where a constant ratio between small risks is a constant distance."""
    if not bands:
        return None
    values = band_values(bands)
    ticks = enclosing_log_odds_ticks(values[:, :2])
    chart = _log_odds_square(ticks, is_event, _)
    positions = logit(values.clip(ticks[0], ticks[-1]))
    dots = [
        _Dot(x, y, ends, band.n, look_of_risk(band))
        for band, (x, y, *ends) in zip(bands, positions, strict=True)
    ]
    _draw_dots(chart, dots)
    return chart


def isotonic_curve(results: Results, _: Wording) -> Chart | None:
    if not results.reliability_curve:
        return None
    chart = _square(results.is_event, _, height=2.3)
    points = [(at.confidence, at.accuracy, at.low, at.high) for at in results.reliability_curve]
    x, y, low, high = zip(*points, strict=True)
    chart.band(x, low, high, alpha=0.7, zorder=1.6)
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
        chart.fill(outline_x, outline_y, colour, zorder=2)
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


def band_values(bands: Sequence[Risk]) -> Floats:
    """A row for each band: the stated value, the real one, and the two ends of its interval."""
    risks = np.array([(one.promised, one.real, *one.interval) for one in bands])
    is_of_event = np.array([[one.is_of_event] for one in bands])
    return np.where(is_of_event, risks, 1 - risks)


def enclosing_log_odds_ticks(values: Floats) -> Floats:
    """From the tick below the least value to the one above the greatest, and at least three."""
    below = np.searchsorted(_LOG_ODDS_TICKS, values.min(), side="left") - 1
    above = np.searchsorted(_LOG_ODDS_TICKS, values.max(), side="right")
    first = np.clip(below, 0, len(_LOG_ODDS_TICKS) - 3)
    return _LOG_ODDS_TICKS[first : max(above, first + 2) + 1]


def look_of_bucket(bucket: Bucket, is_event: bool) -> Look:
    if bucket.is_off_diagonal:
        return _TOO_SURE if bucket.is_overconfident(is_event) else _TOO_UNSURE
    return _plain_look(bucket.n)


def look_of_risk(band: Risk) -> Look:
    if band.is_off:
        return _TOO_SURE if band.is_understated else _TOO_UNSURE
    return _plain_look(band.n)


def _plain_look(labels: int) -> Look:
    return Look(INK if labels >= FEWEST_LABELS else FAINT, "o")


def _square(is_event: bool, _: Wording, *, small: bool = False, height: float = 2.75) -> Chart:
    """Stated against real, with the diagonal and its two sides."""
    chart = Chart(1.7, width=2.25) if small else Chart(height)
    ticks = percent_ticks(_, 2 if small else 5)
    chart.scales((0, 1), (0, 1), ticks, ticks)
    chart.titles(stated_title(is_event, _), real_title(is_event, _))

    _draw_sides(chart, 0, 0.5 if is_event else 0, 1)
    if small:
        return chart

    over, under = (_("Overconfident"), OVER), (_("Underconfident"), UNDER)
    names = [(over, 0.97, 0.06, "right"), (under, 0.52 if is_event else 0.03, 0.92, "left")]
    if is_event:
        names.append((over, 0.03, 0.92, "left"))
    for (text, colour), x, y, alignment in names:
        chart.label(text, x, y, ha=alignment, color=colour, fontsize=7.5)
    return chart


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
    _draw_sides(chart, low, turn, high)
    over, under = (_("Overconfident"), OVER), (_("Underconfident"), UNDER)
    upper_name, upper_colour = over if turn > low else under
    lower_name, lower_colour = over if turn < high else under
    chart.label(upper_name, low, high, (6, -10), ha="left", color=upper_colour, fontsize=7.5)
    chart.label(lower_name, high, low, (-6, 10), ha="right", color=lower_colour, fontsize=7.5)
    return chart


def _draw_sides(chart: Chart, low: float, turn: float, high: float) -> None:
    """The diagonal, and the tints of its sides. Under `turn`, the two change places."""
    chart.fill([low, high, high, low], [low, low, high, high], UNDER_TINT)
    chart.fill([low, low, turn, turn, high, high], [low, high, high, low, low, high], OVER_TINT)
    chart.line([low, high], [low, high], **DASHED)


def _draw_dots(chart: Chart, dots: list[_Dot], scale: float = 1) -> None:
    """Each on its likely range, and larger the more labels it has."""
    most_labels = max(dot.labels for dot in dots)
    for look in dict.fromkeys(dot.look for dot in dots):
        x, y, ends, labels, _looks = zip(*(dot for dot in dots if dot.look == look), strict=True)
        chart.intervals(x, ends, color=look.colour, linewidth=0.8)
        areas = scale * (12 + 50 * np.sqrt(np.array(labels) / most_labels))
        chart.dots(x, y, areas, look.colour, look.marker)
