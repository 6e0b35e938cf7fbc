"""The one answer to "can we trust the stated confidence?", from the verdict and the findings."""

from dataclasses import replace

from calibreport.analysis.finding import Answer, Doubt, Finding
from calibreport.analysis.results import Results
from calibreport.grades import AnswerCode, Severity, Verdict
from calibreport.wording import Wording


def answer(results: Results, _: Wording) -> Answer:
    whole = _unscoped(results, _)
    scopes = dict.fromkeys(finding.scope for finding in results.findings if finding.scope)
    if not scopes:
        return whole
    scope = "; ".join(scopes)
    return replace(whole, text=f"{whole.text.removesuffix('.')} ({scope}).", scope=scope)


def _unscoped(results: Results, _: Wording) -> Answer:
    verdict = results.verdict
    if verdict is Verdict.MISLEADING:
        return Answer(AnswerCode.NO, _("No. It is misleading."), verdict)
    if verdict is Verdict.NEEDS_ATTENTION:
        return Answer(AnswerCode.PARTLY, _("Only partly. It needs attention."), verdict)

    worst = next(filter(_casts_doubt, results.findings), None)
    if worst is None and verdict is Verdict.INCONCLUSIVE:
        return Answer(AnswerCode.TOO_EARLY, _("It is too early to say."), verdict)
    if worst is None:
        return Answer(AnswerCode.YES, _("Yes. It is well calibrated."), verdict)

    code = AnswerCode.PARTLY
    if verdict is Verdict.INCONCLUSIVE:
        code = AnswerCode.TOO_EARLY
        text = _("It is too early to say, but one fault is already clear.")
    elif worst.doubt is Doubt.APPROVED_DECISIONS:
        text = _("Not for decisions that skip review; only on average.")
    else:
        text = _("Not everywhere; only on average.")
    tone = Verdict.MISLEADING if worst.severity is Severity.CRITICAL else Verdict.NEEDS_ATTENTION
    return Answer(code, text, tone, reason=worst)


def _casts_doubt(finding: Finding) -> bool:
    return finding.doubt is not Doubt.NONE and finding.severity is not Severity.INFO
