"""The one answer to "can we trust the stated confidence?", from the verdict and the findings."""

from dataclasses import replace

from calibreport.analysis.finding import Answer, Doubt, Finding
from calibreport.analysis.results import Results
from calibreport.findings.risks import risk_unsettled
from calibreport.grades import AnswerCode, Severity, Verdict
from calibreport.wording import Wording


def answer(results: Results, _: Wording) -> Answer:
    whole = _unscoped(results, _)
    label = _.verdict(results.verdict)
    if whole.code is AnswerCode.NO or whole.tone is Verdict.INCONCLUSIVE:
        label = _.verdict(whole.tone)
    elif results.verdict is Verdict.WELL_CALIBRATED and whole.code is not AnswerCode.YES:
        label = _("Well calibrated overall, but with a fault")
    scopes = dict.fromkeys(finding.scope for finding in results.findings if finding.scope)
    scope = "; ".join(scopes)
    text = f"{whole.text.removesuffix('.')} ({scope})." if scope else whole.text
    return replace(whole, text=text, label=label, scope=scope)


def _unscoped(results: Results, _: Wording) -> Answer:
    verdict = results.verdict
    if verdict is Verdict.MISLEADING:
        return Answer(AnswerCode.NO, _("No. It is misleading."), verdict)

    doubts = list(filter(_casts_doubt, results.findings))
    grave_risk = next(filter(_is_grave_risk, doubts), None)
    if grave_risk and verdict is not Verdict.INCONCLUSIVE:
        text = _("No. The risk is far larger than it states.")
        return Answer(AnswerCode.NO, text, Verdict.MISLEADING, grave_risk)
    if verdict is Verdict.NEEDS_ATTENTION:
        return Answer(AnswerCode.PARTLY, _("Only partly. It needs attention."), verdict)
    if not doubts and verdict is Verdict.INCONCLUSIVE:
        return Answer(AnswerCode.TOO_EARLY, _("It is too early to say."), verdict)
    unsettled = next((one for one in results.findings if one.code == risk_unsettled.code), None)
    if not doubts and unsettled:
        text = _("It is too early to say.")
        return Answer(AnswerCode.TOO_EARLY, text, Verdict.INCONCLUSIVE, unsettled)
    if not doubts:
        return Answer(AnswerCode.YES, _("Yes. It is well calibrated."), verdict)

    worst = doubts[0]
    tone = Verdict.MISLEADING if worst.severity is Severity.CRITICAL else Verdict.NEEDS_ATTENTION
    if verdict is Verdict.INCONCLUSIVE:
        text = _("It is too early to say, but one fault is already clear.")
        return Answer(AnswerCode.TOO_EARLY, text, tone, worst)
    texts = {
        Doubt.SOME_DECISIONS: _("Not everywhere; only on average."),
        Doubt.APPROVED_DECISIONS: _("Not for decisions that skip review; only on average."),
        Doubt.SMALL_RISKS: _("Only partly. It misjudges small risks."),
        Doubt.RANKING: _("Only on average. It does not tell cases apart."),
        Doubt.STABILITY: _("Only partly. It has become less reliable."),
    }
    return Answer(AnswerCode.PARTLY, texts[worst.doubt], tone, worst)


def _is_grave_risk(finding: Finding) -> bool:
    """Such a finding is about most of the traffic, so nothing is left to trust on average."""
    return finding.doubt is Doubt.SMALL_RISKS and finding.severity is Severity.CRITICAL


def _casts_doubt(finding: Finding) -> bool:
    return finding.doubt is not Doubt.NONE and finding.severity is not Severity.INFO
