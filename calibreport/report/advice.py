"""The advice as settings to paste, and beside the other thresholds in one table."""

import re
from dataclasses import dataclass

from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval
from calibreport.findings.advice import FOLLOW_ADVICE
from calibreport.findings.grouping import FindingGroup
from calibreport.report.tables import threshold_rows
from calibreport.wording import WITHHELD, Wording

# TOML's strings cannot hold these as they are, or a page or a terminal would not show them.
_ESCAPED = re.compile(r'["\\\x00-\x1f\x7f-\xa0\u2028\u2029]')
# The larger of p and 1 − p is never less, so --threshold refuses it for an event.
_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Alternative:
    name: str
    figures: Approval
    note: str
    is_advised: bool


def settings_lines(results: Results) -> list[str]:
    """For calibreport.toml. Empty if nothing is to change, or if no setting could say it."""
    advice = results.advice
    if advice is None or not advice.is_change:
        return []
    if any(group.value is WITHHELD for group in advice.threshold_for):
        return []
    is_folded = results.counting.mode.states_event and not results.origin.has_routing_axis
    if is_folded and advice.threshold is not None and advice.threshold <= _EVEN_ODDS:
        return []
    numbers = {name: advice[name] for name in ("threshold", "pass_below", "flag_above")}
    lines = [f"{name} = {number}" for name, number in numbers.items() if number is not None]
    if not lines:
        return []
    given = results.parameters
    lines += [
        f"# {name} is to be removed"
        for name in ("pass_below", "flag_above")
        if numbers[name] is None and getattr(given, name) is not None
    ]
    if advice.threshold_for or given.threshold_for:
        groups = ", ".join(_toml_text(str(group)) for group in advice.threshold_for)
        lines.append(f"threshold_for = [{groups}]")
    goal = {name: advice[name] for name in ("target_error", "error_cost", "review_cost")}
    return lines + [f"{name} = {number}" for name, number in goal.items() if number is not None]


def gives_advice(findings: list[FindingGroup]) -> bool:
    """Whether the advice is already the action of one of these."""
    return any(group.worst.calls_for.key == FOLLOW_ADVICE for group in findings)


def alternatives(results: Results, _: Wording) -> list[Alternative]:
    """The only place that names other thresholds than the advised one."""
    routing, advice = results.routing, results.advice
    now = _("now") if results.parameters.is_routing_given else _("supposed")
    marks: list[tuple[float | None, str]] = []
    if routing.required_interval and results.parameters.is_routing_given:
        promise = _.stated_percent(routing.threshold)
        marks.append((routing.required_interval[1], _("each right {promise}", promise=promise)))
    target = _.stated_percent(routing.target_error)
    # For an event, a proof must come with the share of events missed, which a note has no room for.
    if not results.counting.mode.states_event:
        marks.append((routing.certified_threshold, _("lowest proven for {target}", target=target)))
    if routing.costs and routing.costs.saving:
        marks.append((routing.costs.cheapest_threshold, _("cheapest seen")))
    if not routing.threshold_for:
        marks.append((routing.threshold, now))
    if advice:
        marks.append((advice.single_threshold, _("best without groups")))
    advised = advice.threshold if advice and not advice.threshold_for else None
    if results.is_forecast:
        advised = None
    marks.append((advised, _("advised")))

    notes: dict[float, list[str]] = {}
    for threshold, note in marks:
        if threshold is not None:
            notes.setdefault(threshold, []).insert(0, note)
    rows = [
        Alternative(
            _.threshold(row.threshold),
            row,
            ", ".join(notes.get(row.threshold or 0, [])),
            row.threshold == advised,
        )
        for row in threshold_rows(routing, list(notes))
    ]
    is_kept = bool(advice and not advice.is_change)
    if routing.threshold_for and not is_kept:
        rows.append(Alternative(_("By group"), routing, now, is_advised=False))
    if advice and advice.threshold_for:
        note = ", ".join([_("advised"), *([now] if is_kept else [])])
        rows.append(Alternative(_("By group"), advice, note, is_advised=True))
    return rows


def _toml_text(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04X}"

    return f'"{_ESCAPED.sub(escaped, text)}"'
