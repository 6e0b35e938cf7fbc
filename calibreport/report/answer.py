"""The page's answer and counts, for all that repeats them: terminal, summary, PDF and index."""

from calibreport.analysis.results import Results
from calibreport.archive.answers import StoredAnswer
from calibreport.findings.grouping import grouped
from calibreport.grades import Severity
from calibreport.wording import Wording


def stored_answer(results: Results) -> StoredAnswer:
    answer = results.answer
    severities = [group.severity for group in grouped(results.findings)]
    return StoredAnswer(
        tone=answer.tone,
        text=answer.text,
        reply=answer.reply,
        scope=answer.scope,
        critical=severities.count(Severity.CRITICAL),
        warnings=severities.count(Severity.WARNING),
    )


def answer_line(results: Results, _: Wording) -> str:
    """The period, the question and the answer."""
    question = _("Can we trust the stated confidence?")
    return f"{_.period(results.period)}: {question} {results.answer.text}"


def counts_sentence(answer: StoredAnswer, _: Wording) -> str:
    """Empty if there is neither a critical finding nor a warning."""
    counts = []
    if answer.critical:
        counts.append(_.ngettext("{n} critical", "{n} critical", answer.critical))
    if answer.warnings:
        counts.append(_.ngettext("{n} warning", "{n} warnings", answer.warnings))
    return _("Findings: {counts}.", counts=", ".join(counts)) if counts else ""
