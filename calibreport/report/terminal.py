"""The summary that the commands print."""

import re

from calibreport.analysis.results import Results
from calibreport.errors import quoted
from calibreport.findings.advice import why_unnamed
from calibreport.findings.grouping import grouped
from calibreport.languages import has_words
from calibreport.options.pasting import suggestion_lines
from calibreport.origin import LeftOut
from calibreport.report.advice import settings_lines
from calibreport.report.answer import answer_line
from calibreport.report.later_pages.classes import commonest_confusion
from calibreport.report.sentences import Sentences
from calibreport.report.sentences.rows import places
from calibreport.resources import LOCALES
from calibreport.wording import Wording

_FILES_NAMED = 12
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def terminal_summary(results: Results) -> str:
    _ = Wording(results.parameters.lang)
    sentences = Sentences.of(results, _)
    lines = [f"{results.name}, {answer_line(results, _)}"]
    if results.parameters.synthetic:
        lines.append(
            _("This is a demonstration. Its log is synthetic and describes no real system.")
        )
    if not has_words(_.lang):
        lines.append(
            f"There is no catalogue {LOCALES / _.lang}.po, so only numbers and dates follow --lang."
        )
    columns = [f"{role}={name}" for role, name in results.origin.columns.items()]
    findings = grouped(results.findings)
    lines += [_main_figures(results, _), sentences.approval]
    if not any(group.gives_advice for group in findings) and not results.is_forecast:
        lines.append(sentences.advice or sentences.certification)
    lines.append(_("Columns: {columns}.", columns=", ".join(columns)))
    lines += filter(None, [commonest_confusion(results, _)])
    # A group that got worse is among the findings.
    if results.group_change and results.group_change.groups and not results.group_change.is_worse:
        lines.append(sentences.group_change)
    if sentences.label_account:
        lines.append(sentences.label_account)
    for group in findings:
        lines.append(f"[{_.severity(group.severity)}] {group.text}")
        if not group.worst.calls_for.points_into_report:
            lines.append(f"    {group.action}")
    if results.origin.left_out:
        lines.append(_("Left out:"))
        lines += [f"    {_left_out(entry, _)}" for entry in results.origin.left_out]
    settings = settings_lines(results)
    if settings and not results.is_forecast:
        lines.append(_("For engineering, the lines for calibreport.toml:"))
        lines += [f"    {line}" for line in settings]
        lines += filter(None, [why_unnamed(results, _)])
    if results.origin.files_left_out:
        names = quoted([file.name for file in results.origin.files_left_out], _FILES_NAMED)
        lines.append(_("Files and folders not read: {names}.", names=names))
    if results.origin.suggestions:
        lines.append(_("Going by the values, the log does hold outcomes. Try:"))
        lines += suggestion_lines(results.origin.suggestions)
    return as_plain_lines(lines)


def as_plain_lines(lines: list[str]) -> str:
    """Users' text must not drive the terminal."""
    return "\n".join(_CONTROL_CHARACTERS.sub(" ", line) for line in lines)


def _left_out(entry: LeftOut, _: Wording) -> str:
    line = f"{_.fault(entry.reason)}: {_.count(entry.n)}"
    if entry.example is not None:
        line += ", " + _("such as {value}", value=quoted([entry.example]))
    return f"{line} ({places(entry, _)})" if entry.places else line


def _main_figures(results: Results, _: Wording) -> str:
    figures = {
        "ece": _.decimal(results.ece),
        "range": _.decimal_range(results.ece_interval),
        "real": _.fine_percent(results.real_rate),
        "stated": _.fine_percent(results.stated_rate),
        "labelled": _.count(results.rows.labelled),
        "pending": _.count(results.rows.pending),
    }
    if results.is_event:
        return _(
            "ECE {ece} ({range}); event rate {real}, mean probability {stated}; "
            "{labelled} labelled, {pending} pending.",
            **figures,
        )
    return _(
        "ECE {ece} ({range}); accuracy {real}, mean confidence {stated}; "
        "{labelled} labelled, {pending} pending.",
        **figures,
    )
