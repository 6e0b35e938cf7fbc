"""Findings that call for the same action, told as one."""

from calibreport.analysis.finding import Action, Finding
from calibreport.findings.advice import FOLLOW_ADVICE
from calibreport.frozen import frozen
from calibreport.grades import Severity


@frozen
class FindingGroup:
    """It reads like one finding: it has a severity, a text and an action."""

    members: list[Finding]  # The worst first.

    @property
    def worst(self) -> Finding:
        return self.members[0]

    @property
    def severity(self) -> Severity:
        return self.worst.severity

    @property
    def action(self) -> str:
        return self.worst.action

    @property
    def gives_advice(self) -> bool:
        """Whether its action is the audit's one recommendation."""
        return self.worst.calls_for.key == FOLLOW_ADVICE

    @property
    def text(self) -> str:
        """The members' texts, in which conditions and details are said once."""
        parts: list[str] = []
        in_force: tuple[str, ...] = ()
        for finding in self.members:
            continues = finding.conditions[: len(in_force)] == in_force
            parts += finding.conditions[len(in_force) :] if continues else finding.conditions
            parts.append(finding.statement)
            in_force = finding.conditions
        parts += dict.fromkeys(finding.details for finding in self.members if finding.details)
        return " ".join(parts)


def grouped(findings: list[Finding]) -> list[FindingGroup]:
    """One group for each action, in the order of the findings."""
    by_action: dict[Action, list[Finding]] = {}
    for finding in findings:
        by_action.setdefault(finding.calls_for, []).append(finding)
    return [FindingGroup(members) for members in by_action.values()]
