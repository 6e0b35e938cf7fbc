"""One group month by month, against the rest."""

import numpy as np

from calibreport.analysis.by_group.months import Tracked
from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.report.charts.canvas import LOW_HEIGHT, MUTED, OVER, UNDER, Chart, round_ticks
from calibreport.report.charts.figures import month_number, month_ticks
from calibreport.wording import WITHHELD, Wording

# The lines are labelled in a margin of this many inches, which holds this many letters.
LABEL_MARGIN, _LONGEST_LABEL = 0.85, 14
# The two labels keep this share of the plot's height between them.
_LABEL_ROOM = 0.18


def group_against_rest(trend: GroupTrend, _: Wording, *, is_low: bool = False) -> Chart | None:
    measure = trend.measure
    own = {month_number(one): one.group for one in trend.months if one.group.may_be_shown(measure)}
    rest = {month_number(one): one.rest for one in trend.months if one.rest.may_be_shown(measure)}
    if not own:
        return None
    if measure is Tracked.SHARE:  # The rest would only mirror it.
        rest = {}
    floor = -1 if measure is Tracked.GAP else 0
    bars = {
        month: np.clip(level.interval, floor, 1) for month, level in own.items() if level.interval
    }
    heights = [level[measure] for level in (*own.values(), *rest.values())]
    heights += [end for ends in bars.values() for end in ends]
    heights += [0] if measure in (Tracked.ERROR_RATE, Tracked.GAP, Tracked.SHARE) else []
    ticks = round_ticks(min(heights), max(heights), _.stated_percent)
    low, high = ticks[0][0], ticks[-1][0]

    first, last = month_number(trend.months[0]), month_number(trend.months[-1])
    chart = Chart(LOW_HEIGHT if is_low else 1.3, bottom=0.22, top=0.08, right=LABEL_MARGIN)
    chart.scales(
        (first - 0.3, last + 0.3), (low, high), month_ticks(trend.months, _, is_low=is_low), ticks
    )
    latest = own[max(own)][measure]
    colour = UNDER if measure is Tracked.GAP and latest < 0 else OVER
    strokes = [((month, start), (month, end)) for month, (start, end) in bars.items()]
    chart.strokes(strokes, color=colour, alpha=0.25, linewidth=3)
    span = range(first, last + 1)
    for levels, style in ((rest, {"color": MUTED}), (own, {"color": colour})):
        # A month without figures breaks the line.
        line = [levels[month][measure] if month in levels else np.nan for month in span]
        chart.line(span, line, marker="o" if levels is own else "s", markersize=2.5, **style)

    labels = [(latest, _short_name(trend, _), colour)]
    if rest:
        labels.append((rest[max(rest)][measure], _("the rest"), MUTED))
    label_lines(chart, labels, last + 0.3, (low, high))
    return chart


def label_lines(
    chart: Chart, labels: list[tuple[float, str, str]], right: float, scale: tuple[float, float]
) -> None:
    """Name each line in the margin. A label is its line's last height, its name and its colour."""
    low, high = scale
    lowest_free = low
    for height, text, ink in sorted(labels):
        placed = max(height, lowest_free)
        chart.label(text, right, placed, (2, 0), ha="left", color=ink)
        lowest_free = placed + _LABEL_ROOM * (high - low)


def _short_name(trend: GroupTrend, _: Wording) -> str:
    name = _("this group") if trend.value is WITHHELD else _.segment_value(trend.value)
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
