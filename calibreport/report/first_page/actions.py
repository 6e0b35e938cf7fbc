"""What to do, with no reason that the page has already given."""

from collections.abc import Collection
from dataclasses import replace

from calibreport.analysis.results import Results
from calibreport.findings.by_group.segments import segment_threshold
from calibreport.findings.grouping import FindingGroup
from calibreport.frozen import frozen
from calibreport.grades import Severity
from calibreport.report.first_page.choice import by_claim, split_findings
from calibreport.wording import Wording


@frozen
class Step:
    severity: Severity
    before: str  # The reason, where the action cannot be understood without it.
    action: str
    after: str
    further: str  # A remark that the page can do without.
    claim: int  # From 0. The highest is the first to give way on a full page.


def steps(results: Results, told: Collection[str], _: Wording) -> list[Step]:
    """`told` has the codes of the findings that other parts of the page state."""
    first, _further = split_findings(results)
    claims = by_claim(results)
    remark = _("It covers the whole group, not only the part named above.")
    found = []
    for group in first:
        own_remark = remark if _is_widened(group, results) else ""
        step = _step(group, told, claims.index(group), own_remark)
        if _changes_nothing(group, results):  # It is no alarm, however grave its findings are.
            step = replace(step, severity=Severity.INFO, further="")
        found.append(step)
    return found


def _changes_nothing(group: FindingGroup, results: Results) -> bool:
    is_kept = results.advice is not None and not results.advice.is_change
    return is_kept and group.gives_advice


def _is_widened(group: FindingGroup, results: Results) -> bool:
    """Whether the advice sets apart a group of which a cause blames only a part."""
    if not group.gives_advice or results.advice is None:
        return False
    advised = {one.column for one in results.advice.threshold_for}
    return any(
        len(cause.conditions) > 1 and any(one.column in advised for one in cause.conditions)
        for cause in results.causes
        if cause.is_grave
    )


def _step(group: FindingGroup, told: Collection[str], claim: int, remark: str) -> Step:
    action = group.worst.calls_for
    is_told = any(finding.code in told for finding in group.members)
    reason, further = "" if is_told else group.worst.text, ""
    # The bars are of all groups together, so they hide what goes through for this one.
    if is_told and segment_threshold.code not in told:
        further = next(
            (one.text for one in group.members if one.code == segment_threshold.code), ""
        )
    if not action.headline:
        return Step(group.severity, reason, action.text, "", further, claim)
    if group.gives_advice:  # It has its own reason, which takes the findings' place.
        reason, further = "", remark
    after = f"{reason} {action.support}".strip()
    return Step(group.severity, "", action.headline, after, further, claim)
