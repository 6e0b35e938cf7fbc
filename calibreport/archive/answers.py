"""A report's answer and its counts of findings, as its folder keeps them for the index."""

from contextlib import suppress
from typing import Any

from calibreport.archive.folders import DAMAGE, StoredAudit
from calibreport.frozen import frozen
from calibreport.grades import Reply, Severity, Verdict

# The findings of version 0.1.0 that deny a "yes", and the reply that each leads to.
_FIRST_RELEASE_FAULTS = {
    "at_threshold": Reply.NOT_WHERE_APPROVED,
    "above_threshold": Reply.NOT_WHERE_APPROVED,
    "approved_errors": Reply.NOT_WHERE_APPROVED,
    "bucket_gap": Reply.NOT_EVERYWHERE,
    "certain_errors": Reply.NOT_EVERYWHERE,
    "segment_miscalibrated": Reply.NOT_EVERYWHERE,
    "segment_threshold": Reply.NOT_EVERYWHERE,
    "segments_cancel": Reply.NOT_EVERYWHERE,
    "honesty_changed": Reply.LESS_RELIABLE,
}
_REPLY_TO_VERDICT = {
    Verdict.WELL_CALIBRATED: Reply.YES,
    Verdict.NEEDS_ATTENTION: Reply.NEEDS_ATTENTION,
    Verdict.MISLEADING: Reply.MISLEADING,
    Verdict.INCONCLUSIVE: Reply.TOO_EARLY,
}


@frozen
class StoredAnswer:
    tone: Verdict  # The verdict whose colour the answer takes.
    # The page's own words, in its own language. Version 0.1.0 did not keep them.
    text: str
    # From these two the answer can be said in another language. None for an unknown reply.
    reply: Reply | None
    scope: str
    # As the page counts them: findings that call for the same action are one.
    critical: int
    warnings: int


def answer_of(stored: StoredAudit) -> StoredAnswer:
    """Raises one of `DAMAGE` if the folder gives no answer at all."""
    headline = stored.headline
    if kept := headline.get("answer"):
        return StoredAnswer(
            tone=Verdict(kept["tone"]),
            text=str(kept["text"]),
            # A later release may have more replies.
            reply=Reply(kept["reply"]) if kept["reply"] in list(Reply) else None,
            scope=str(kept["scope"]),
            critical=int(kept["critical"]),
            warnings=int(kept["warnings"]),
        )
    with suppress(*DAMAGE):
        return _from_findings(stored.read_audit())
    return _from_verdict(Verdict(headline["verdict"]), int(headline["critical"]))


def _from_findings(audit: dict[str, Any]) -> StoredAnswer:
    """Version 0.1.0 kept no answer for the index. Its findings come worst first."""
    verdict = Verdict(audit["verdict"])
    serious = [one for one in audit["findings"] if one["severity"] != Severity.INFO]
    critical = {one["action"] for one in serious if one["severity"] == Severity.CRITICAL}
    warnings = {one["action"] for one in serious} - critical

    tone, reply = verdict, _REPLY_TO_VERDICT[verdict]
    fault = next((one for one in serious if one["code"] in _FIRST_RELEASE_FAULTS), None)
    if fault and not verdict.is_adverse:
        tone = Severity(fault["severity"]).tone
        reply = _FIRST_RELEASE_FAULTS[fault["code"]]
        if verdict is Verdict.INCONCLUSIVE:
            reply = Reply.TOO_EARLY_WITH_FAULT
    return StoredAnswer(tone, "", reply, "", len(critical), len(warnings))


def _from_verdict(verdict: Verdict, critical: int) -> StoredAnswer:
    """Without the findings, a good average cannot earn a "yes"."""
    if verdict is not Verdict.WELL_CALIBRATED:
        return StoredAnswer(verdict, "", _REPLY_TO_VERDICT[verdict], "", critical, 0)
    tone = Verdict.MISLEADING if critical else Verdict.INCONCLUSIVE
    return StoredAnswer(tone, "", Reply.ONLY_AVERAGE_KNOWN, "", critical, 0)
