"""The advice as settings to paste."""

import re

from calibreport.analysis.results import Results
from calibreport.wording import WITHHELD

# TOML's strings cannot hold these as they are, or a page or a terminal would not show them.
_ESCAPED = re.compile(r'["\\\x00-\x1f\x7f-\xa0\u2028\u2029]')
# The larger of p and 1 − p is never less, so --threshold refuses it for an event.
_EVEN_ODDS = 0.5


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


def _toml_text(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04X}"

    return f'"{_ESCAPED.sub(escaped, text)}"'
