"""Which findings give the first page its actions."""

from calibreport.analysis.advice import Goal
from calibreport.analysis.finding import Placement
from calibreport.analysis.results import Results
from calibreport.findings.by_group.causes import cause_found
from calibreport.findings.grouping import FindingGroup, grouped
from calibreport.findings.honesty.calibration import APPLY_CORRECTION, USE_MEASURED_FIGURE
from calibreport.findings.over_time import DROP_CERTIFICATE
from calibreport.grades import Severity

_MOST_ACTIONS = 3


def split_findings(results: Results) -> tuple[list[FindingGroup], list[FindingGroup]]:
    """The findings of the first page and the further ones, each with the worst first."""
    groups = grouped(results.findings)
    chosen = by_claim(results)[:_MOST_ACTIONS]
    first = [group for group in groups if group in chosen]
    further = [group for group in groups if group not in chosen]
    return first, further


def by_claim(results: Results) -> list[FindingGroup]:
    """The findings that may be on the first page, from the strongest claim to the weakest."""
    groups = [group for group in grouped(results.findings) if not _is_minor(group, results)]
    has_advice = any(group.gives_advice for group in groups)
    covered = set()
    if has_advice:  # Each of these would bring a second threshold or policy onto the page.
        covered = {APPLY_CORRECTION, DROP_CERTIFICATE, USE_MEASURED_FIGURE}
    elif any(one.code == cause_found.code for group in groups for one in group.members):
        covered = {USE_MEASURED_FIGURE}
    # The gravest finding keeps an action that would really cure it.
    if groups and groups[0].worst.calls_for.key == APPLY_CORRECTION:
        covered.discard(APPLY_CORRECTION)
    groups = [group for group in groups if group.worst.calls_for.key not in covered]
    if has_advice and groups[0].severity is Severity.CRITICAL:  # Mere notes would distract.
        groups = [
            group
            for group in groups
            if group.severity is not Severity.INFO or _is_pressing(group) or group.gives_advice
        ]

    def claim(group: FindingGroup) -> tuple[bool, ...]:
        return (
            group is groups[0] or group.gives_advice,
            group.severity is Severity.CRITICAL,
            _is_pressing(group),
            group.severity is Severity.WARNING,
            group.worst.placement is Placement.ALWAYS,
        )

    return sorted(groups, key=claim, reverse=True)


def _is_pressing(group: FindingGroup) -> bool:
    is_serious = any(
        finding.placement is Placement.ALWAYS and finding.severity is not Severity.INFO
        for finding in group.members
    )
    # A finding that limits the answer's scope is the only place that says why.
    return is_serious or any(finding.scope for finding in group.members)


def _is_minor(group: FindingGroup, results: Results) -> bool:
    if group.severity is not Severity.INFO or _is_pressing(group):
        return False
    if group.gives_advice and results.advice:
        return results.advice.goal is Goal.EXAMPLE_TARGET
    return all(one.is_supposed or one.placement is Placement.NOT_AS_NOTE for one in group.members)
