"""Findings on what a good ECE hides: small risks that are far off, and a blind confidence."""

from calibreport.analysis.budget import WARNING_GAP
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.honesty.risks import Risk
from calibreport.analysis.results import Results
from calibreport.findings import routing
from calibreport.findings.honesty import calibration
from calibreport.findings.rule import Observation, rule, severity_of_risk
from calibreport.grades import Severity, Verdict
from calibreport.wording import Wording

# From this multiple on, a decimal would claim more than is known.
_ROUND_MULTIPLE = 3


@rule(rank=25, doubt=Doubt.SMALL_RISKS)
def small_risks(results: Results, _: Wording) -> Observation | None:
    risk = results.risks.worst
    if risk is None or _is_told_in_points(risk, results, _):
        return None
    sentences = [_risk_sentence(risk, results, _), _multiple(risk, _)]
    text = " ".join(filter(None, sentences))
    return Observation(severity_of_risk(risk), text, calibration.correct_confidence(results, _))


@rule(rank=72, placement=Placement.ALWAYS)
def risk_unsettled(results: Results, _: Wording) -> Observation | None:
    """It raises no alarm, and so spends none of the budget, but it is no ground for a "yes"."""
    risk = results.risks.approved
    if not (risk and risk.is_suspect) or results.verdict is not Verdict.WELL_CALIBRATED:
        return None
    real, promised = _.percents_apart(risk.real, risk.promised, risk.interval)
    text = _(
        "Of the surest decisions, {real} were wrong where it promises {promised}. "
        "That is not proven yet.",
        real=real,
        promised=promised,
    )
    advice = _("Have as many again checked, then audit again.")
    return Observation(Severity.INFO, text, Action("get_labels", advice))


@rule(rank=175, doubt=Doubt.RANKING)
def no_discrimination(results: Results, _: Wording) -> Observation | None:
    ranking = results.risks.ranking
    if results.verdict is not Verdict.WELL_CALIBRATED or not (ranking and ranking.is_blind):
        return None
    if results.is_event:
        text = _(
            "The probability does not tell the cases apart: one with the event gets a higher "
            "figure than one without {share} of the time, and a coin toss gives 50%.",
            share=_.percent(ranking.auroc),
        )
    else:
        text = _(
            "The confidence does not tell right from wrong: a right decision gets a higher "
            "figure than a wrong one {share} of the time, and a coin toss gives 50%.",
            share=_.percent(ranking.auroc),
        )
    advice = _("Do not rely on a threshold to catch errors; ask engineering for a better signal.")
    return Observation(Severity.WARNING, text, Action("find_better_signal", advice))


def _is_told_in_points(risk: Risk, results: Results, _: Wording) -> bool:
    """Whether the gap is large in points too, and a finding that is as severe says so."""
    if abs(risk.real - risk.promised) < WARNING_GAP:
        return False
    in_points = (
        calibration.miscalibrated,
        calibration.bucket_gap,
        routing.at_threshold,
        routing.above_threshold,
    )
    findings = [one.apply(results, _) for one in in_points]
    severity = severity_of_risk(risk)
    return any(not severity.is_worse_than(finding.severity) for finding in findings if finding)


def _risk_sentence(risk: Risk, results: Results, _: Wording) -> str:
    real, promised = _.percents_apart(risk.real, risk.promised, risk.interval)
    figures = {"share": _.percent(risk.share), "promised": promised, "real": real}
    if risk.is_of_event:
        return _(
            "For {share} of cases it gives the event a chance of {promised}, "
            "and it happens in {real}.",
            **figures,
        )
    if results.is_event:
        return _(
            "For {share} of cases it gives a chance of {promised} that the event does not happen, "
            "and it fails to in {real}.",
            **figures,
        )
    return _(
        "For {share} of decisions the stated confidence implies that {promised} are wrong, "
        "and {real} are.",
        **figures,
    )


def _multiple(risk: Risk, _: Wording) -> str:
    """Empty where one of the two rates is zero."""
    smaller, larger = sorted((risk.real, risk.promised))
    if not smaller:
        return ""
    multiple = larger / smaller
    times = _.rough_count(multiple) if multiple >= _ROUND_MULTIPLE else _.decimal(multiple, 1)
    if risk.is_overstated:
        return _("The stated risk is about {times} times the real one.", times=times)
    return _("The real risk is about {times} times the stated one.", times=times)
