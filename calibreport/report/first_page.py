"""Which findings the first page has room for."""

import math

from calibreport.analysis.finding import Placement
from calibreport.analysis.results import Results
from calibreport.findings.grouping import FindingGroup, grouped
from calibreport.grades import Severity

# The room for findings on the first page of the PDF, and what takes it up, in lines of text.
_ROOM = 16.5
_NOTICE = 1.5
_SPACE_BETWEEN = 0.4
_CHARACTERS_IN_LINE = 88


def split_findings(results: Results) -> tuple[list[FindingGroup], list[FindingGroup]]:
    """The findings of the first page and the further ones, each with the worst first."""
    groups = grouped(results.findings)
    candidates = [group for group in groups if _must_be_first(group) or not _is_minor(group)]
    candidates.sort(key=_must_be_first, reverse=True)
    used = _NOTICE * _count_notices(results)
    chosen = []
    for group in candidates:
        used += _height(group)
        if used <= _ROOM or _must_be_first(group) or group is groups[0]:
            chosen.append(group)
    first = [group for group in groups if group in chosen]
    further = [group for group in groups if group not in chosen]
    return first, further


def _must_be_first(group: FindingGroup) -> bool:
    is_pressing = any(
        finding.placement is Placement.ALWAYS and finding.severity is not Severity.INFO
        for finding in group.members
    )
    # A finding that limits the answer's scope is the only place that says why.
    return is_pressing or any(finding.scope for finding in group.members)


def _is_minor(group: FindingGroup) -> bool:
    return group.severity is Severity.INFO and group.worst.placement is Placement.NOT_AS_NOTE


def _height(group: FindingGroup) -> float:
    lines = [math.ceil(len(text) / _CHARACTERS_IN_LINE) for text in (group.text, group.action)]
    return _SPACE_BETWEEN + sum(lines)


def _count_notices(results: Results) -> int:
    """Each of these puts more text above the findings."""
    options = results.parameters
    notices = (
        options.notes,
        options.rerun_of,
        options.organisation,
        options.synthetic,
        results.is_event,
        results.answer.scope,
        results.answer.rests_on_small_risks,
    )
    return sum(map(bool, notices))
