"""The pictures that only a comparison has."""

from typing import NamedTuple

from calibreport.comparison.counts import Gate
from calibreport.comparison.results import ComparisonResults, CurvePoint, Setting
from calibreport.report.charts.canvas import FAINT, INK, Chart, Style
from calibreport.report.charts.labels import draw_key_above, percent_ticks, round_ticks
from calibreport.report.comparison.settings import right_and_wrong, setting_text
from calibreport.wording import Wording

# Orange and blue stand for over- and underconfidence, so the candidate has a colour of its own.
_CURRENT: Style = {"color": INK, "linestyle": (0, (4, 1.5))}
_CANDIDATE: Style = {"color": "#0b7a6b", "linewidth": 1.6}
_MARK: Style = {"markersize": 7, "markeredgecolor": "white", "linestyle": ""}
_TODAY: Style = _MARK | {"marker": "s", "color": INK}
_MATCHED: Style = _MARK | {"marker": "o", "color": _CANDIDATE["color"]}
# Few cases are flagged, so that chart ends at this many times the share that is.
_ROOM_FOR_FLAGS = 4

_RIGHT, _WRONG, _UNCHECKED, _REST = "#566070", "#a3192d", "#98a1ad", "#dde1e6"
_CAUGHT, _FALSE_ALARM = "#1c2430", "#dd8f9a"


class Part(NamedTuple):
    n: int
    colour: str
    text: str


class Bar(NamedTuple):
    """What one setting does with as many decisions as the current side has."""

    title: str
    setting: str
    parts: list[Part]
    wrong: int


def bars(results: ComparisonResults, _: Wording) -> list[Bar]:
    current, candidate = results.current, results.candidate
    is_same = setting_text(current, _) == setting_text(candidate, _)
    as_given = _("Candidate, with nothing else changed") if is_same else _("Candidate, as planned")
    settings: list[tuple[str, Setting]] = [(_("Today"), current), (as_given, candidate)]
    if candidate.same_flags:
        settings.append((_("Candidate, flagging as many as today"), candidate.same_flags))
    elif candidate.matched:
        settings.append((_("Candidate, error rate no higher than today's"), candidate.matched))
    found = []
    for title, setting in settings:
        parts = _parts(setting, current.decisions, _)
        wrong = sum(part.n for part in parts if part.colour in (_WRONG, _FALSE_ALARM))
        found.append(Bar(title, setting_text(setting, _), parts, wrong))
    return found


def _parts(setting: Setting, decisions: int, _: Wording) -> list[Part]:
    parts = []
    for gate, point in setting.points.items():
        right, wrong = right_and_wrong(point, decisions)
        n, m = _.count(right), _.count(wrong)
        parts += {
            Gate.THRESHOLD: [
                Part(right, _RIGHT, _("{n} go through and are right", n=n)),
                Part(wrong, _WRONG, _("{n} go through and are wrong", n=m)),
            ],
            Gate.PASS: [
                Part(right, _RIGHT, _("rightly passed: {n}", n=n)),
                Part(wrong, _WRONG, _("events missed: {n}", n=m)),
            ],
            Gate.FLAG: [
                Part(right, _CAUGHT, _("events caught: {n}", n=n)),
                Part(wrong, _FALSE_ALARM, _("false alarms: {n}", n=m)),
            ],
        }[Gate(gate)]
    # A gate has no point where too few of its decisions have labels.
    unknown = setting.coverage - sum(point.coverage for point in setting.points.values())
    unchecked = round(unknown * decisions)
    rest = decisions - unchecked - sum(part.n for part in parts)
    n, m = _.count(unchecked), _.count(rest)
    is_threshold = setting.threshold is not None
    only_flags = not is_threshold and setting.pass_below is None
    parts += [
        Part(
            unchecked,
            _UNCHECKED,
            _("{n} go through unchecked", n=n) if is_threshold else _("unchecked: {n}", n=n),
        ),
        Part(rest, _REST, _("not flagged: {n}", n=m) if only_flags else _("{n} go to review", n=m)),
    ]
    return [part for part in parts if part.n > 0]


def error_curves(results: ComparisonResults, gate: Gate, _: Wording) -> Chart | None:
    current, candidate = results.current, results.candidate
    curves = [current.curves[gate], candidate.curves[gate]]
    if max(map(len, curves)) < 2:
        return None
    today = current.points.get(gate)
    matched = candidate.matched.points.get(gate) if candidate.matched else None
    marked = [point for point in (today, matched) if point]
    x_ticks = percent_ticks(_)
    if gate is Gate.FLAG and marked:
        most = _ROOM_FOR_FLAGS * max(point.coverage for point in marked)
        x_ticks = round_ticks(0, min(most, 1), _.stated_percent)
    right = x_ticks[-1][0]
    curves = [[point for point in curve if point.coverage <= right] for curve in curves]
    highest = max(point.error_rate for points in (*curves, marked) for point in points)
    y_ticks = round_ticks(0, min(max(highest * 1.05, 0.001), 1), _.stated_percent)
    top = y_ticks[-1][0]

    chart = Chart(2.5 if len(current.curves) == 1 else 2.25, top=0.55)
    # The key is laid out for a width of 1.
    chart.scales((0, 1), (0, top), [(at / right, text) for at, text in x_ticks], y_ticks)
    chart.titles(*_titles(gate, _))
    key = {_("Current"): _CURRENT, _("Candidate"): _CANDIDATE}
    for curve, style in zip(curves, key.values(), strict=True):
        _draw(chart, curve, right, style)
    if today:
        chart.line([0, 1], [today.error_rate] * 2, color=FAINT, linewidth=0.8, zorder=1.8)
    for name, point, style in (
        (_("Today"), today, _TODAY),
        (_("No higher than today"), matched, _MATCHED),
    ):
        if point:
            _draw(chart, [point], right, style)
            key[name] = style | {"markevery": [1]}
    draw_key_above(chart, key, top)
    return chart


def _draw(chart: Chart, points: list[CurvePoint], right: float, style: Style) -> None:
    chart.line(
        [one.coverage / right for one in points], [one.error_rate for one in points], **style
    )


def _titles(gate: Gate, _: Wording) -> tuple[str, str]:
    return {
        Gate.THRESHOLD: (
            _("Share of decisions that go through"),
            _("Wrong among those that go through"),
        ),
        Gate.PASS: (_("Share of cases that are passed"), _("Events among passed cases")),
        Gate.FLAG: (_("Share of cases that are flagged"), _("False alarms among flagged cases")),
    }[gate]
