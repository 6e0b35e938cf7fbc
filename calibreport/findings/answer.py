"""The one answer to "can we trust the stated confidence?", from the verdict and the findings."""

from calibreport.analysis.finding import Answer, Doubt, Finding
from calibreport.analysis.results import Results
from calibreport.findings.honesty.risks import risk_unsettled
from calibreport.grades import Reply, Severity, Verdict
from calibreport.wording import Wording

_REPLY_TO_DOUBT = {
    Doubt.SOME_DECISIONS: Reply.NOT_EVERYWHERE,
    Doubt.APPROVED_DECISIONS: Reply.NOT_WHERE_APPROVED,
    Doubt.SMALL_RISKS: Reply.MISJUDGES_SMALL_RISKS,
    Doubt.RANKING: Reply.NO_RANKING,
    Doubt.STABILITY: Reply.LESS_RELIABLE,
}


def answer(results: Results, _: Wording) -> Answer:
    reply, tone, reason = _decided(results)
    scopes = dict.fromkeys(finding.scope for finding in results.findings if finding.scope)
    scope = "; ".join(scopes)
    return Answer(_.reply(reply, scope), tone, reply, reason, scope)


def _decided(results: Results) -> tuple[Reply, Verdict, Finding | None]:
    """The reply, its tone, and the finding that makes it worse than the verdict."""
    verdict = results.verdict
    if verdict is Verdict.MISLEADING:
        return Reply.MISLEADING, verdict, None

    doubts = list(filter(_casts_doubt, results.findings))
    grave_risk = next(filter(_is_grave_risk, doubts), None)
    if grave_risk and verdict is not Verdict.INCONCLUSIVE:
        return Reply.RISK_FAR_LARGER, Verdict.MISLEADING, grave_risk
    if verdict is Verdict.NEEDS_ATTENTION:
        return Reply.NEEDS_ATTENTION, verdict, None
    if not doubts and verdict is Verdict.INCONCLUSIVE:
        return Reply.TOO_EARLY, verdict, None
    unsettled = next((one for one in results.findings if one.code == risk_unsettled.code), None)
    if not doubts and unsettled:
        return Reply.TOO_EARLY, Verdict.INCONCLUSIVE, unsettled
    if not doubts:
        return Reply.YES, verdict, None

    worst = doubts[0]
    if verdict is Verdict.INCONCLUSIVE:
        return Reply.TOO_EARLY_WITH_FAULT, worst.severity.tone, worst
    return _REPLY_TO_DOUBT[worst.doubt], worst.severity.tone, worst


def _is_grave_risk(finding: Finding) -> bool:
    """Such a finding is about most of the traffic, so nothing is left to trust on average."""
    return finding.doubt is Doubt.SMALL_RISKS and finding.severity is Severity.CRITICAL


def _casts_doubt(finding: Finding) -> bool:
    return finding.doubt is not Doubt.NONE and finding.severity is not Severity.INFO
