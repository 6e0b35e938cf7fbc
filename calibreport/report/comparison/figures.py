"""The pictures that only a comparison has."""

from typing import NamedTuple

from calibreport.comparison.counts import Gate
from calibreport.comparison.results import ComparisonResults, CurvePoint, Setting
from calibreport.report.charts.canvas import FAINT, INK, Chart, round_ticks
from calibreport.report.charts.figures import Style, draw_key_above, percent_ticks
from calibreport.report.comparison.sentences import setting_text
from calibreport.wording import Wording

# Orange and blue stand for over- and underconfidence, so the candidate has a colour of its own.
_CURRENT: Style = {"color": INK, "linestyle": (0, (4, 1.5))}
_CANDIDATE: Style = {"color": "#0b7a6b", "linewidth": 1.6}
_MARK: Style = {"markersize": 7, "markeredgecolor": "white", "linestyle": ""}
_TODAY: Style = _MARK | {"marker": "s", "color": INK}
_MATCHED: Style = _MARK | {"marker": "o", "color": _CANDIDATE["color"]}


class Bar(NamedTuple):
    """What one setting does with as many decisions as the current side has."""

    title: str
    setting: str
    right: int
    wrong: int
    unchecked: int  # They go through, and too few like them have labels.
    reviewed: int
    error_rate: float | None


def bars(results: ComparisonResults, _: Wording) -> list[Bar]:
    current, candidate, matched = results.current, results.candidate, results.candidate.matched
    is_same = setting_text(current, _) == setting_text(candidate, _)
    as_given = _("Candidate, with nothing else changed") if is_same else _("Candidate, as planned")
    settings: list[tuple[str, Setting]] = [(_("Today"), current), (as_given, candidate)]
    if matched:
        settings.append((_("Candidate, at today's error rate"), matched))
    found = []
    for title, setting in settings:
        through = round(setting.coverage * current.decisions)
        unchecked = through if setting.error_rate is None else 0
        wrong = round(through * (setting.error_rate or 0))
        counts = through - wrong - unchecked, wrong, unchecked, current.decisions - through
        found.append(Bar(title, setting_text(setting, _), *counts, setting.error_rate))
    return found


def error_curves(results: ComparisonResults, gate: Gate, _: Wording) -> Chart | None:
    current, candidate = results.current, results.candidate
    curves = [current.curves[gate], candidate.curves[gate]]
    if max(map(len, curves)) < 2:
        return None
    today = current.points.get(gate)
    matched = candidate.matched.points.get(gate) if candidate.matched else None
    marked = [point for point in (today, matched) if point]
    highest = max(point.error_rate for points in (*curves, marked) for point in points)
    y_ticks = round_ticks(0, min(max(highest * 1.05, 0.001), 1), _.stated_percent)
    top = y_ticks[-1][0]

    chart = Chart(2.5, top=0.55)
    chart.scales((0, 1), (0, top), percent_ticks(_), y_ticks)
    chart.titles(*_titles(gate, _))
    key = {_("Current"): _CURRENT, _("Candidate"): _CANDIDATE}
    for curve, style in zip(curves, key.values(), strict=True):
        _draw(chart, curve, style)
    if today:
        chart.line([0, 1], [today.error_rate] * 2, color=FAINT, linewidth=0.8, zorder=1.8)
    for name, point, style in (
        (_("Today"), today, _TODAY),
        (_("Same error rate"), matched, _MATCHED),
    ):
        if point:
            _draw(chart, [point], style)
            key[name] = style | {"markevery": [1]}
    draw_key_above(chart, key, top)
    return chart


def _draw(chart: Chart, points: list[CurvePoint], style: Style) -> None:
    chart.line([one.coverage for one in points], [one.error_rate for one in points], **style)


def _titles(gate: Gate, _: Wording) -> tuple[str, str]:
    return {
        Gate.THRESHOLD: (_("Share of decisions that go through"), _("Wrong among them")),
        Gate.PASS: (_("Share of cases that are passed"), _("Events among them")),
        Gate.FLAG: (_("Share of cases that are flagged"), _("False alarms among them")),
    }[gate]
