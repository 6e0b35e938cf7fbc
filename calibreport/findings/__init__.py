"""Says in words what matters in the results, and what to do about it.

To add a finding, write one function under `@rule` in the module of its topic. See `rule.py`.
"""

from dataclasses import replace

from calibreport.analysis.finding import Doubt, Finding
from calibreport.analysis.results import Results
from calibreport.findings import advice, events, over_time, routing
from calibreport.findings.answer import answer
from calibreport.findings.by_group import causes, segments
from calibreport.findings.evidence import labels, missing_labels, reading
from calibreport.findings.honesty import calibration, classes, meaning, risks
from calibreport.findings.rule import rules_in
from calibreport.grades import Severity
from calibreport.privacy import without_private_cells
from calibreport.wording import Wording

RULES = rules_in(
    advice,
    calibration,
    causes,
    classes,
    events,
    labels,
    meaning,
    missing_labels,
    over_time,
    reading,
    risks,
    routing,
    segments,
)


def find(results: Results) -> list[Finding]:
    """The findings, worst first, and by their rules' rank where they are equally bad."""
    words = Wording(results.parameters.lang)
    outcomes = [rule.apply(results, words) for rule in RULES]
    found = [finding for finding in outcomes if finding]
    if results.silence and results.silence.explains_faults:
        found = [finding for finding in found if finding.doubt is Doubt.NONE]
    return sorted(found, key=lambda finding: list(Severity).index(finding.severity))


def concluded(results: Results) -> Results:
    """The results with their findings, and the answer that follows from those."""
    return _answered(results, find(results))


def for_sharing(results: Results) -> Results:
    """What shared files are rendered from: the same figures and findings, with no private cell."""
    screened = without_private_cells(results)
    findings = [replace(finding, details="") for finding in find(screened)]
    return _answered(screened, findings)


def _answered(results: Results, findings: list[Finding]) -> Results:
    found = replace(results, findings=findings)
    return replace(found, answer=answer(found, Wording(results.parameters.lang)))
