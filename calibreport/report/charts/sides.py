"""The charts of an event's cut-offs."""

from collections.abc import Sequence

import numpy as np

from calibreport.analysis.routing.sides import Path
from calibreport.report.charts.canvas import FILL, Chart, round_ticks
from calibreport.wording import Wording

# A rate from fewer labels is mostly noise.
_FEWEST_LABELS = 20
_HEIGHT = 2.1
# A point of a curve: x, y, and the two ends of the interval of y.
_Point = tuple[float, float, float, float]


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
    return [path for path in options if path.labelled >= _FEWEST_LABELS]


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
    chart = Chart(_HEIGHT, top=0.3)
    chart.scales((0, 1), (0, top), round_ticks(0, 1, _.stated_percent), y_ticks)
    chart.titles(*titles)
    chart.axes.fill_between(x, low, high, color=FILL, linewidth=0, alpha=0.6)
    chart.line(x, y)
    if own and cut_off is not None:
        own_x, own_y = own[:2]
        chart.line([own_x], [own_y], marker="o", markersize=6, markeredgecolor="white")
        # The label goes towards the middle, where it cannot leave the chart.
        offset = (-5 if own_x > 0.5 else 5, -9 if own_y > 0.9 * top else 9)
        text = _("Cut-off {cut_off}", cut_off=_.threshold(cut_off))
        chart.label(text, own_x, own_y, offset, ha="right" if own_x > 0.5 else "left")
    return chart
