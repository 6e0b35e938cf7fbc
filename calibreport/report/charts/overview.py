"""The first page's reliability diagram, over its histogram, with the threshold and the bad band."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from calibreport.analysis.budget import SMALLEST_SHARE
from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.records import Interval
from calibreport.analysis.results import Results
from calibreport.findings.by_group.causes import cause_found
from calibreport.findings.by_group.segments import segment_miscalibrated, segment_threshold
from calibreport.findings.routing import bad_band_above_threshold, bad_band_at_threshold
from calibreport.frozen import frozen
from calibreport.report.charts.canvas import (
    DASHED,
    FAINT,
    FILL,
    INK,
    MUTED,
    OVER,
    RULE,
    UNDER,
    Chart,
    Ticks,
)
from calibreport.report.charts.labels import (
    MOST_LABELLED_BARS,
    count_label,
    real_title,
    stated_title,
)
from calibreport.report.charts.reliability import (
    band_values,
    enclosing_log_odds_ticks,
    look_of_bucket,
    look_of_risk,
)
from calibreport.wording import Wording

# In inches.
_WIDTH, _TALLEST, _LOWEST = 4.5, 4.8, 2.4
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.66, 0.2, 0.2, 0.42
_HISTOGRAM, _ROOM_FOR_COUNTS = 0.34, 0.22
_FONT = 8.5
_ZONE = "#edf0f4"
# A thin tail with at most this share of the decisions is left to the table, on each side.
_TAIL_SHARE = 0.01
# The plain scale spans at least this much, so that it has three ticks.
_NARROWEST = 0.2
_MOST_TICK_STEPS = 5
# A name in the plot needs this share of its width, or of its height.
_ROOM_FOR_NAME = 0.2
# Half the width of a bar on the stretched scale, in log-odds.
_HALF_BAR = 0.3
# A point from fewer outcomes would alarm or reassure by chance alone.
_FEWEST_FOR_POINT = 10


class _Spot(NamedTuple):
    """A group of decisions: its bar and, if it has been measured, its point."""

    left: float  # The bar's ends are positions on the scale.
    right: float
    size: int
    labels: int
    stated: float | None
    real: float | None
    interval: Interval | None
    colour: str


class _Bar(NamedTuple):
    left: float
    right: float
    size: int
    is_counted: bool = True


@frozen
class _Frame:
    """The ranges and the ticks, as positions, and how a probability becomes a position."""

    x: Interval
    y: Interval
    x_ticks: Ticks
    y_ticks: Ticks
    position: Callable[[float], float]

    def across(self, probability: float) -> float:
        return float(np.clip(self.position(probability), *self.x))

    def up(self, probability: float) -> float:
        return float(np.clip(self.position(probability), *self.y))


class _Zone(NamedTuple):
    """Stated values that skip review, from a cut-off to 0 or to 1."""

    cut_off: float
    end: int
    name: str


def is_stretched(results: Results) -> bool:
    """Whether the first page needs the log-odds scale, since the plain one would hide the point."""
    if results.ece is None or not results.risks.bands:
        return False
    is_rare = results.is_event and results.risks.is_crowded and not results.verdict.is_adverse
    return results.answer.rests_on_small_risks or is_rare


def blames_a_group(results: Results) -> bool:
    """Whether the answer is about some kind of decision, which the diagram cannot show."""
    reason = results.answer.reason
    rules = (cause_found, segment_miscalibrated, segment_threshold)
    return reason is not None and any(reason.code == rule.code for rule in rules)


def has_dot(bucket: Bucket) -> bool:
    return bucket.n >= _FEWEST_FOR_POINT or bucket.is_off_diagonal


def is_notably_off(bucket: Bucket) -> bool:
    """As for a finding, a sliver of the traffic does not count."""
    return bucket.is_off_diagonal and bucket.share >= SMALLEST_SHARE


def overview(results: Results, _: Wording, *, stretched: bool, height: float) -> Chart:
    """It is as near to this height as stays legible, or lower if there are no points to draw."""
    zones = _zones(results, _)
    frame, spots = (_stretched if stretched else _plain)(results, zones, _)
    has_points = results.ece is not None
    height = min(max(height, _LOWEST), _TALLEST)
    bars = _HISTOGRAM if has_points else height / 2
    under = bars + _ROOM_FOR_COUNTS
    plot = height - _TOP - _BOTTOM - under if has_points else 0

    # One plot holds both parts: the bars stand under the lowest tick of y.
    low, high = frame.y
    inch = (high - low) / plot if plot else 1
    floor, top = low - under * inch, high if plot else low
    height = _TOP + plot + under + _BOTTOM
    chart = Chart(height, width=_WIDTH, left=_LEFT, right=_RIGHT, top=_TOP, bottom=_BOTTOM)
    chart.scales(frame.x, (floor, top), frame.x_ticks, frame.y_ticks if plot else [])
    chart.titles(_x_title(results, _, stretched=stretched), "")
    _draw_zones(chart, frame, zones, floor, top)
    _draw_bars(
        chart, frame, _bars(results, spots, zones, stretched=stretched), floor, bars * inch, _
    )
    name = _("Forecasts") if results.is_forecast else _("Decisions")
    if stretched:
        name = _("Outcomes")
    chart.label(name, frame.x[0], floor, (-4, 8), ha="right", color=MUTED, fontsize=7.5)
    if has_points:
        title = real_title(results.is_event, _)
        middle = (low + high) / 2
        chart.label(title, frame.x[0], middle, (-39, 0), color=MUTED, rotation=90)
        _draw_diagonal(chart, frame, spots, results.is_event, inch, _)
        _draw_points(chart, frame, spots)
        _draw_bad_band(chart, frame, spots, results, _)
    return chart


def _zones(results: Results, _: Wording) -> list[_Zone]:
    """None for a threshold that is only supposed, or that applies to another number."""
    routing, threshold = results.routing, results.parameters.threshold
    if results.routing_axis:
        return []

    def both_ways(cut_off: float) -> str:
        return f"{_.threshold(cut_off)} ({_.stated_percent(cut_off)})"

    if routing.sides and results.is_event:
        zones = []
        if (below := routing.sides.passed.cut_off) is not None:
            zones.append(_Zone(below, 0, _("Passed, under {cut_off}", cut_off=both_ways(below))))
        if (above := routing.sides.flagged.cut_off) is not None:
            zones.append(_Zone(above, 1, _("Flagged, from {cut_off}", cut_off=both_ways(above))))
        return zones
    if threshold is None:
        return []
    name = _("Skips review, from {threshold}", threshold=both_ways(threshold))
    if routing.threshold_for:
        name = _("General threshold: {threshold}", threshold=both_ways(threshold))
    as_no = [_Zone(1 - threshold, 0, _("Skips review"))] if results.is_event else []
    return [*as_no, _Zone(threshold, 1, name)]


def _plain(results: Results, zones: list[_Zone], _: Wording) -> tuple[_Frame, list[_Spot]]:
    counts = [one.n + one.pending for one in results.buckets]
    notable = [is_notably_off(one) for one in results.buckets]
    buckets = results.buckets[_without_thin_tails(counts, notable)]
    cut_offs = [zone.cut_off for zone in zones]
    left, right = _rounded_out([buckets[0].low, buckets[-1].high, *cut_offs])
    spots = [
        _Spot(
            one.low,
            one.high,
            one.n + one.pending,
            one.n,
            one.confidence,
            one.accuracy if has_dot(one) else None,
            one.interval,
            look_of_bucket(one, results.is_event).colour if one.is_off_diagonal else INK,
        )
        for one in results.buckets
        if left <= one.low and one.high <= right and one.n + one.pending
    ]
    bands = (bad_band_at_threshold(results), bad_band_above_threshold(results))
    heights = [spot.real for spot in spots] + [band.accuracy for band in bands if band]
    low, high = _rounded_out([left, right, *(one for one in heights if one is not None)])
    ticks = _plain_ticks(left, right, _), _plain_ticks(low, high, _)
    return _Frame((left, right), (low, high), *ticks, position=float), spots


def _without_thin_tails(counts: list[int], must_show: list[bool]) -> slice:
    tail = _TAIL_SHARE * sum(counts)
    is_inner = (np.cumsum(counts) > tail) & (np.cumsum(counts[::-1])[::-1] > tail)
    kept = np.flatnonzero(is_inner | must_show)
    return slice(kept[0], kept[-1] + 1)


def _rounded_out(values: list[float]) -> Interval:
    """The tenths that enclose these probabilities."""
    low = math.floor(round(min(values) * 10, 6)) / 10
    high = math.ceil(round(max(values) * 10, 6)) / 10
    low = min(low, max(high - _NARROWEST, 0))
    return round(low, 1), round(max(high, low + _NARROWEST), 1)


def _plain_ticks(low: float, high: float, _: Wording) -> Ticks:
    first, last = round(low * 10), round(high * 10)
    every = 1 if last - first <= _MOST_TICK_STEPS else 2
    tenths = [tenth for tenth in range(first, last + 1) if tenth % every == 0]
    return [(tenth / 10, _.percent(tenth / 10)) for tenth in tenths]


def _stretched(results: Results, zones: list[_Zone], _: Wording) -> tuple[_Frame, list[_Spot]]:
    bands = sorted(results.risks.bands, key=lambda band: band_values([band])[0, 0])
    bands = bands[_without_thin_tails([one.n for one in bands], [one.is_off for one in bands])]
    values = band_values(bands)
    # A rate of 0% or 100% has no place on this scale, and is drawn at its edge.
    real = [rate for rate in values[:, 1] if 0 < rate < 1]
    reached = np.array([*values[:, 0], *real, *(zone.cut_off for zone in zones)])
    ticks = enclosing_log_odds_ticks(reached)

    def position(probability: float) -> float:
        return float(logit(np.clip(probability, ticks[0], ticks[-1])))

    spots = [
        _Spot(
            max(position(stated) - _HALF_BAR, position(0)),
            min(position(stated) + _HALF_BAR, position(1)),
            band.n,
            band.n,
            stated,
            real,
            (min(ends), max(ends)),
            look_of_risk(band).colour if band.is_off else INK,
        )
        for band, (stated, real, *ends) in zip(bands, values, strict=True)
    ]
    span = position(0), position(1)
    labels = [(position(tick), _.stated_percent(tick)) for tick in ticks]
    fewer = labels if len(labels) <= _MOST_TICK_STEPS + 1 else labels[::2]
    return _Frame(span, span, fewer, labels, position), spots


def _x_title(results: Results, _: Wording, *, stretched: bool) -> str:
    title = stated_title(results.is_event, _)
    return _("{title} (small risks magnified)", title=title) if stretched else title


def _draw_zones(chart: Chart, frame: _Frame, zones: list[_Zone], floor: float, top: float) -> None:
    for zone in zones:
        edge, end = frame.across(zone.cut_off), frame.x[zone.end]
        chart.fill([edge, end, end, edge], [floor, floor, top, top], _ZONE)
        # The line stops above the bars, or it would strike out a count.
        chart.line([edge, edge], [frame.y[0], top], linewidth=0.7, color=FAINT, zorder=1.6)
        chart.label(zone.name, end, top, (0, 8), ha="right" if zone.end else "left")


def _bars(
    results: Results, spots: list[_Spot], zones: list[_Zone], *, stretched: bool
) -> list[_Bar]:
    """A bar across a cut-off is split there or loses its count, which would match no other.

    With thresholds by group, no one line parts what goes through, so every bar stays whole.
    """
    routing, bars = results.routing, []
    cut_offs = [] if stretched else [round(zone.cut_off, 6) for zone in zones]
    for spot in spots:
        inside = [one for one in cut_offs if round(spot.left, 6) < one < round(spot.right, 6)]
        higher = sum(one.n + one.pending for one in results.buckets if one.low > spot.left)
        through = routing.approved_total - higher
        is_known = not (results.is_event or routing.threshold_for) and 0 <= through <= spot.size
        if inside and is_known:
            bars.append(_Bar(spot.left, inside[0], spot.size - through))
            bars.append(_Bar(inside[0], spot.right, through))
        else:
            is_counted = not inside or bool(routing.threshold_for)
            bars.append(_Bar(spot.left, spot.right, spot.size, is_counted))
    return [bar for bar in bars if bar.size]


def _draw_bars(
    chart: Chart, frame: _Frame, bars: list[_Bar], floor: float, tallest: float, _: Wording
) -> None:
    fullest = max(bars, key=lambda bar: bar.size)
    most = fullest.size
    x, y = [], []
    for bar in bars:
        gap = 0.04 * (bar.right - bar.left)
        top = floor + tallest * bar.size / most
        x += [bar.left + gap] * 2 + [bar.right - gap] * 2
        y += [floor, top, top, floor]
        is_wide = bar.right - bar.left > (frame.x[1] - frame.x[0]) / 18
        has_room = len(bars) <= MOST_LABELLED_BARS + 1 and is_wide
        if bar.is_counted and (has_room or bar is fullest):
            count = count_label(bar.size, most, _)
            middle = (bar.left + bar.right) / 2
            chart.label(count, middle, top, (0, 5), color=MUTED, fontsize=7.5)
    chart.fill(x, y, FILL, zorder=1.55)
    chart.line(frame.x, [floor, floor], color=RULE, linewidth=0.6)


def _draw_diagonal(
    chart: Chart, frame: _Frame, spots: list[_Spot], is_event: bool, inch: float, _: Wording
) -> None:
    """The line of honesty, and what lies on either side. `inch` is its length on the y scale."""
    (left, right), (low, high) = frame.x, frame.y
    chart.line(frame.x, frame.x, **DASHED)
    # The name goes where the line is furthest from any point.
    taken = [frame.across(spot.stated) for spot in spots if spot.stated is not None]
    places = np.linspace(left, right, 21)[2:13]
    place = max(places, key=lambda one: round(min((abs(one - x) for x in taken), default=0), 2))
    slope = (right - left) / inch / (_WIDTH - _LEFT - _RIGHT)
    angle = math.degrees(math.atan(slope))
    chart.label(_("honest"), place, place, (-2, 6), color=MUTED, rotation=angle)

    above, below = (_("Underconfident"), UNDER), (_("Overconfident"), OVER)
    if is_event:  # Which side is overconfident changes at one half.
        above, below = (
            (_("Happens more often than it says"), MUTED),
            (_("Happens less often than it says"), MUTED),
        )
    # A side is named only if a point is clearly off there, or the name would read as a warning.
    off = [spot for spot in spots if spot.colour != INK]
    gaps = [(spot.real or 0) - (spot.stated or 0) for spot in off]
    if any(gap > 0 for gap in gaps):
        chart.label(above[0], left, high, (5, -10), ha="left", color=above[1], fontsize=_FONT)
    if any(gap < 0 for gap in gaps):
        chart.label(below[0], right, low, (-4, 8), ha="right", color=below[1], fontsize=_FONT)


def _draw_points(chart: Chart, frame: _Frame, spots: list[_Spot]) -> None:
    most_labels = max(spot.labels for spot in spots)
    by_colour: dict[str, list[tuple[float, ...]]] = {}
    for spot in spots:
        if spot.stated is not None and spot.real is not None and spot.interval:
            area = 18 + 50 * math.sqrt(spot.labels / most_labels)
            heights = map(frame.up, (spot.real, *spot.interval))
            by_colour.setdefault(spot.colour, []).append(
                (area, frame.across(spot.stated), *heights)
            )
    for colour, points in by_colour.items():
        areas, x, y, lows, highs = zip(*points, strict=True)
        chart.intervals(x, zip(lows, highs, strict=True), color=colour, linewidth=1)
        chart.dots(x, y, areas, colour)


def _draw_bad_band(
    chart: Chart, frame: _Frame, spots: list[_Spot], results: Results, _: Wording
) -> None:
    """An event's bands mix its two sides, so they have no place on its scale."""
    if results.parameters.threshold is None or results.is_event or blames_a_group(results):
        return
    band = bad_band_above_threshold(results) or bad_band_at_threshold(results)
    if band is None or band.confidence is None or band.accuracy is None:
        return
    x, y = frame.across(band.confidence), frame.up(band.accuracy)
    name = _(
        "says {stated},\nright {real}",
        stated=_.percent(band.confidence),
        real=_.percent(band.accuracy),
    )
    # The ring is hollow, so that it hides no point.
    ring = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "markeredgewidth": 1.4}
    chart.line([x], [y], color=OVER, zorder=4, **ring)

    # The dashed line passes on the left, so the name runs to the right where there is room.
    (left, right), (low, high) = frame.x, frame.y
    has_room = right - x > _ROOM_FOR_NAME * (right - left)
    anchor, shift, alignment = (x, -10, "left") if has_room else (right, 0, "right")
    # It goes under the points beside it, unless the name of the lower side is there.
    start = min(x, right - _ROOM_FOR_NAME * (right - left))
    beside = [
        one.interval[0]
        for one in spots
        if one.real is not None and one.interval and one.right > start
    ]
    lowest = min([y, *map(frame.up, beside)])
    if lowest - low < _ROOM_FOR_NAME * (high - low):
        lowest = y
    chart.line([x, x], [y, lowest], color=OVER, linewidth=0.7, linestyle=":")
    rise = 22 if lowest - low < _ROOM_FOR_NAME * (high - low) else -12
    chart.label(name, anchor, lowest, (shift, rise), ha=alignment, color=OVER, fontweight="bold")
