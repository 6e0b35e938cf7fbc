"""The one answer to "can we trust the stated confidence?", from the verdict and the findings."""

from dataclasses import dataclass

from calibreport.analysis.finding import Doubt, Finding
from calibreport.analysis.results import Results
from calibreport.grades import Severity, Verdict
from calibreport.wording import Wording


@dataclass(frozen=True)
class Answer:
    text: str
    tone: Verdict  # The verdict whose colour the answer takes.
    reason: Finding | None = None  # The finding that makes the answer worse than the verdict.


def answer(results: Results, _: Wording) -> Answer:
    verdict = results.verdict
    if verdict is Verdict.MISLEADING:
        return Answer(_("No. It is misleading."), verdict)
    if verdict is Verdict.NEEDS_ATTENTION:
        return Answer(_("Only partly. It needs attention."), verdict)

    worst = next(filter(_casts_doubt, results.findings), None)
    if worst is None and verdict is Verdict.INCONCLUSIVE:
        return Answer(_("It is too early to say."), verdict)
    if worst is None:
        return Answer(_("Yes. It is well calibrated."), verdict)

    if verdict is Verdict.INCONCLUSIVE:
        text = _("It is too early to say, but one fault is already clear.")
    elif worst.doubt is Doubt.APPROVED_DECISIONS:
        text = _("Not for decisions that skip review; only on average.")
    else:
        text = _("Not everywhere; only on average.")
    tone = Verdict.MISLEADING if worst.severity is Severity.CRITICAL else Verdict.NEEDS_ATTENTION
    return Answer(text, tone, reason=worst)


def _casts_doubt(finding: Finding) -> bool:
    return finding.doubt is not Doubt.NONE and finding.severity is not Severity.INFO
