"""What it says against how often it is right, around the day on which something changed."""

from datetime import date

from calibreport.analysis.groups import Group
from calibreport.analysis.results import Results
from calibreport.report.charts.canvas import LOW_HEIGHT, MUTED, OVER, Chart, round_ticks
from calibreport.report.charts.groups import LABEL_MARGIN, label_lines
from calibreport.wording import Wording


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

    chart = Chart(LOW_HEIGHT, bottom=0.22, top=0.08, right=LABEL_MARGIN)
    day = [(onset, _.day(results.onset.first_day, "d MMM"))]
    chart.scales((first, last), (low, high), day, ticks)
    chart.line([onset, onset], [low, high], color=MUTED, linewidth=0.7)
    chart.line(list(known), stated, color=MUTED, marker="s", markersize=2.5)
    chart.line(list(known), real, color=OVER, marker="o", markersize=2.5)
    names = [(stated[-1], _("It says"), MUTED), (real[-1], _("It is right"), OVER)]
    label_lines(chart, names, last, (low, high))
    return chart
