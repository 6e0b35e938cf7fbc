"""The words that the index shares with the page. They need no numpy."""

from calibreport.grades import Choice
from calibreport.options.matchup import Side
from calibreport.wording import Wording


def choice_label(choice: Choice, _: Wording, *, is_withheld: bool) -> str:
    if is_withheld:
        return _("Too early to choose")
    return {
        Choice.CANDIDATE: _("Switch to the candidate"),
        Choice.CURRENT: _("Keep the current system"),
        Choice.TOO_CLOSE: _("Too close to call"),
    }[choice]


def side_label(side: Side, name: str, _: Wording) -> str:
    role = _("Current") if side is Side.CURRENT else _("Candidate")
    return f"{role}: {name}" if name else role
