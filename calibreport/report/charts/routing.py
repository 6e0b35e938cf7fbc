"""What each threshold or cut-off would let through, and at what price."""

from collections.abc import Sequence

import numpy as np

from calibreport.analysis.groups import Group
from calibreport.analysis.routing import Routing
from calibreport.analysis.routing.sides import Path
from calibreport.report.charts.canvas import DASHED, FEWEST_LABELS, MUTED, Chart, Style
from calibreport.report.charts.labels import draw_key_above, percent_ticks, round_ticks
from calibreport.wording import Wording

_DOTTED: Style = {"color": MUTED, "linestyle": ":"}
_DOT: Style = {"marker": "o", "markersize": 6, "markeredgecolor": "white", "linestyle": ""}
# A point of a curve: x, y, and the two ends of the interval of y.
_Point = tuple[float, float, float, float]


def coverage_against_error(routing: Routing, now: Routing | Group, _: Wording) -> Chart | None:
    """`now` is what the audit's own threshold lets through, on the days that the curves are of."""
    known = [row for row in routing.thresholds if row.error_rate is not None and row.error_interval]
    rows = [row for row in known if row.approved >= FEWEST_LABELS]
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
    chart.band(coverage, low, high, alpha=0.6)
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


def events_missed(options: Sequence[Path], own: Path, _: Wording) -> Chart | None:
    """The share of the events that are missed, against the share of the cases that are passed."""

    def point(path: Path) -> _Point | None:
        if path.share_of_events is None or path.share_of_events_interval is None:
            return None
        return path.share, path.share_of_events, *path.share_of_events_interval

    titles = _("Share of cases that are passed"), _("Share of events missed")
    return _trade_off([*map(point, _measured(options))], point(own), own.cut_off, titles, _)


def precision_against_recall(options: Sequence[Path], own: Path, _: Wording) -> Chart | None:
    def point(path: Path) -> _Point | None:
        if path.share_of_events is None or path.event_rate is None or not path.event_interval:
            return None
        return path.share_of_events, path.event_rate, *path.event_interval

    titles = _("Share of events flagged (recall)"), _("Flags that are events (precision)")
    return _trade_off([*map(point, _measured(options))], point(own), own.cut_off, titles, _)


def _measured(options: Sequence[Path]) -> list[Path]:
    return [path for path in options if path.labelled >= FEWEST_LABELS]


def _trade_off(
    points: list[_Point | None],
    own: _Point | None,
    cut_off: float | None,
    titles: tuple[str, str],
    _: Wording,
) -> Chart | None:
    known = [point for point in points if point]
    if len({point[0] for point in known}) < 2:
        return None
    x, y, low, high = np.array(known).T
    highest = max(y.max(), own[1] if own else 0)
    y_ticks = round_ticks(0, min(highest * 1.1, 1), _.stated_percent)
    top = y_ticks[-1][0]
    chart = Chart(2.1, top=0.3)
    chart.scales((0, 1), (0, top), round_ticks(0, 1, _.stated_percent), y_ticks)
    chart.titles(*titles)
    chart.band(x, low, high, alpha=0.6)
    chart.line(x, y)
    if own and cut_off is not None:
        own_x, own_y = own[:2]
        chart.line([own_x], [own_y], **_DOT)
        # The label goes towards the middle, where it cannot leave the chart.
        offset = (-5 if own_x > 0.5 else 5, -9 if own_y > 0.9 * top else 9)
        text = _("Cut-off {cut_off}", cut_off=_.threshold(cut_off))
        chart.label(text, own_x, own_y, offset, ha="right" if own_x > 0.5 else "left")
    return chart
