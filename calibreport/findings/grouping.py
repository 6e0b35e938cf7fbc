"""Findings that call for the same action, told as one."""

from dataclasses import dataclass
from itertools import pairwise

from calibreport.analysis.finding import Action, Finding
from calibreport.grades import Severity


@dataclass(frozen=True)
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
    def text(self) -> str:
        parts = [self.worst.text]
        for previous, finding in pairwise(self.members):
            # Conditions are said once, and hold for the statements that follow.
            if finding.conditions[: len(previous.conditions)] == previous.conditions:
                parts += finding.conditions[len(previous.conditions) :]
            else:
                parts += finding.conditions
            parts.append(finding.statement)
        return " ".join(parts)


def grouped(findings: list[Finding]) -> list[FindingGroup]:
    """One group for each action, in the order of the findings."""
    by_action: dict[Action, list[Finding]] = {}
    for finding in findings:
        by_action.setdefault(finding.calls_for, []).append(finding)
    return [FindingGroup(members) for members in by_action.values()]
