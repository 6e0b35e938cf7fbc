"""Findings on whether the stated number means what the audit took it for."""

from calibreport.analysis.finding import Action
from calibreport.analysis.results import Results
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity, Verdict
from calibreport.origin import Mode
from calibreport.wording import Wording

# A system seldom acts on an answer that it gives less than one chance in four.
_LOW, _MANY_LOW = 0.25, 0.3
# An event's probabilities gather at both ends, where confidences thin out towards zero.
_NEAR_ZERO = 0.1
# Language models state zero for a few answers, so a smaller share there means nothing.
_SOME_NEAR_ZERO = 0.1
_FEWEST_DECISIONS = 20
# Under this AUROC, the values rank the outcomes clearly backwards.
_BACKWARDS = 0.3


@rule(rank=5)
def looks_like_event(results: Results, _: Wording) -> Observation | None:
    is_confidence = results.counting.mode is Mode.CONFIDENCE and not results.routing_axis
    if not is_confidence or results.rows.in_extract < _FEWEST_DECISIONS:
        return None
    near_zero, low, below_half = (
        1 - results.routing.at(limit).coverage for limit in (_NEAR_ZERO, _LOW, 0.5)
    )
    gathers_at_zero = near_zero >= max(_SOME_NEAR_ZERO, below_half - near_zero)
    if low < _MANY_LOW and not gathers_at_zero:
        return None
    text = _(
        "{share} of the values are under 50%, so they look like an event's probabilities. They "
        "were audited as the confidence in a decision, and then “right” only means that the "
        "event happened.",
        share=_.percent(below_half),
    )
    advice = _("If they are an event's, audit them as --probability with --outcome.")
    return Observation(Severity.INFO, text, Action("audit_as_event", advice))


@rule(rank=6)
def looks_inverted(results: Results, _: Wording) -> Observation | None:
    is_backwards = results.auroc is not None and results.auroc < _BACKWARDS
    if not is_backwards or results.verdict is not Verdict.MISLEADING:
        return None
    text = _("The outcomes run against the stated values: the higher the value, the rarer a yes.")
    advice = _("Check that the two columns describe the same side; --positive names the yes.")
    return Observation(Severity.INFO, text, Action("check_sides", advice))
