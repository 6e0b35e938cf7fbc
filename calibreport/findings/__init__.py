"""Says in words what matters in the results, and what to do about it."""

from calibreport.analysis.results import Finding, Results
from calibreport.findings import calibration, evidence, over_time, routing, segments
from calibreport.wording import Wording

_ORDER = ("critical", "warning", "info")


def find(results: Results) -> list[Finding]:
    """The findings, worst first."""
    words = Wording(results.parameters.lang)
    rules = (
        routing.bands,
        calibration.verdict,
        evidence.labels,
        routing.approved_errors,
        segments.worst_segments,
        segments.unsafe_segments,
        segments.opposite_errors,
        over_time.changes,
        over_time.last_certificate,
        calibration.worst_bucket,
        routing.certain_errors,
        over_time.completeness,
        routing.better_thresholds,
        evidence.uneven_labels,
        evidence.left_out,
        calibration.choice_of_buckets,
    )
    found = [finding for rule in rules for finding in rule(results, words)]
    return sorted(found, key=lambda finding: _ORDER.index(finding.severity))
