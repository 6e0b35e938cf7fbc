"""The summary that the commands print."""

import re

from calibreport.analysis.results import Results
from calibreport.report.provenance import reasons
from calibreport.report.sentences import (
    answer,
    certification,
    grouped_findings,
    label_account,
    own_approval,
    places,
)
from calibreport.wording import Wording


def terminal_summary(results: Results) -> str:
    _, rows = Wording(results.parameters.lang), results.rows
    lines = [
        f"{results.name}, {_.period(results.period)}: {_.verdict(results.verdict)}",
        _("Can we trust the stated confidence?") + " " + answer(results, _),
        _(
            "ECE {ece} ({range}); accuracy {accuracy}, mean confidence {stated}; "
            "{labelled} labelled, {pending} pending.",
            ece=_.decimal(results.ece),
            range=_.decimal_range(results.ece_interval),
            accuracy=_.percent(results.accuracy, (0, 0)),
            stated=_.percent(results.mean_confidence, (0, 0)),
            labelled=_.count(rows.labelled),
            pending=_.count(rows.pending),
        ),
        own_approval(results, _),
        certification(results, _),
        _(
            "Columns: {columns}.",
            columns=", ".join(f"{role}={name}" for role, name in results.origin.columns.items()),
        ),
    ]
    if results.parameters.synthetic:
        lines.insert(
            1, _("This is a demonstration. Its log is synthetic and describes no real system.")
        )
    if results.origin.labels or rows.duplicate:
        lines.append(label_account(results, _))
    for finding in grouped_findings(results):
        lines.append(f"[{_.severity(finding.severity)}] {finding.text}")
        if finding.code not in ("rejected_rows", "skipped_answers"):
            lines.append(f"    {finding.action}")
    for entry in results.origin.left_out:
        lines.append(f"    {reasons(_)[entry.reason]}: {_.count(entry.n)} ({places(entry, _)})")
    # Control characters in users' text must not drive the terminal.
    return "\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line) for line in lines)
