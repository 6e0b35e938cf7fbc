"""Findings on what the threshold lets through, and on better thresholds."""

from calibreport.analysis.advice import Goal
from calibreport.analysis.budget import (
    CLEAR_BREACH,
    FEWEST_ERRORS,
    SMALLEST_SHARE,
    WARNING_GAP,
    Gap,
)
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Band, Routing
from calibreport.findings.advice import follow_advice, is_advised_for_gain
from calibreport.findings.rule import Observation, rule, severity_of, severity_of_risk, supposition
from calibreport.grades import Severity
from calibreport.wording import Wording


@rule(rank=10, doubt=Doubt.APPROVED_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def at_threshold(results: Results, _: Wording) -> Observation | None:
    band = bad_band_at_threshold(results)
    if band is None or band.shortfall is None:
        return None
    text = _(
        "Just above the threshold, it says {stated} and is right {real} of the time.",
        stated=_.percent(band.confidence),
        real=_real_accuracy(band, _),
    )
    return Observation(severity_of(band.shortfall), text, follow_advice(results, _))


@rule(rank=20, doubt=Doubt.APPROVED_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def above_threshold(results: Results, _: Wording) -> Observation | None:
    band = bad_band_above_threshold(results)
    if band is None:
        return None
    text = _(
        "For some decisions that pass, it says {stated} and is right {real} of the time.",
        stated=_.percent(band.confidence),
        real=_real_accuracy(band, _),
    )
    return Observation(Severity.CRITICAL, text, follow_advice(results, _))


@rule(rank=80, doubt=Doubt.APPROVED_DECISIONS, rests_on_threshold=True)
def approved_errors(results: Results, _: Wording) -> Observation | None:
    routing, risks = results.routing, results.risks
    if routing.error_rate is None or routing.implied_error_rate is None:
        return None
    severity = severity_of(routing.excess_errors) if routing.excess_errors else Severity.INFO
    as_ratio = severity_of_risk(risks.approved)
    # The finding on small risks may say as much already.
    if as_ratio.is_worse_than(severity) and as_ratio.is_worse_than(severity_of_risk(risks.worst)):
        severity = as_ratio
    if severity is Severity.INFO:
        return None
    real, implied = _.percents_apart(
        routing.error_rate, routing.implied_error_rate, routing.error_interval
    )
    text = _(
        "Of all that go through, {real} are wrong, where the stated confidence implies {implied}.",
        real=real,
        implied=implied,
    )
    return Observation(severity, text, follow_advice(results, _))


@rule(rank=90, placement=Placement.ALWAYS)
def over_target(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    target = routing.target_error
    miss = _missed_target(results)
    if miss is None:
        return None
    real = _.percent_beside(target + miss.size, target, routing.error_interval)
    if routing.error_rate is None:
        real = _("at least {share}", share=real)
    figures = {"real": real, "target": _.stated_percent(target)}
    if routing.sides:
        text = _(
            "Missed events and false alarms make {real} of the cases that skip review, "
            "which is over the {target} target.",
            **figures,
        )
    else:
        text = _("The error rate of {real} is over the {target} target.", **figures)
    action = follow_advice(results, _)
    if results.parameters.is_routing_given:
        return Observation(_severity_of_miss(miss, target), text, action)

    # The real threshold is unknown, so the target is surely missed only if every one misses it.
    least_miss = _least_miss(routing)
    if least_miss and least_miss.is_real:
        text = _(
            "No threshold meets the {target} target: at best, {real} are wrong.",
            target=_.stated_percent(target),
            real=_.percent_beside(target + least_miss.size, target, routing.error_interval),
        )
        return Observation(_severity_of_miss(least_miss, target), text, action)
    severity = Severity.WARNING if routing.certified_threshold is None else Severity.INFO
    return Observation(severity, text, action, supposition(results, _))


@rule(rank=180, doubt=Doubt.SOME_DECISIONS)
def certain_errors(results: Results, _: Wording) -> Observation | None:
    """One such error refutes the claim, so this spends none of the budget of false alarms."""
    errors, checked = results.routing.certain_errors, results.routing.certain
    if not errors:
        return None
    text = _.ngettext(
        "{n} decision stated with 100% confidence was wrong, out of {certain} checked.",
        "{n} decisions stated with 100% confidence were wrong, out of {certain} checked.",
        errors,
        certain=_.count(checked),
    )
    is_warning = errors >= FEWEST_ERRORS and errors / checked >= WARNING_GAP
    if results.routing.sides:
        advice = _("No cut-off stops these. Spot-check them regularly.")
    else:
        advice = _("No threshold stops these. Spot-check them regularly.")
    action = Action("spot_check", advice)
    return Observation(Severity.WARNING if is_warning else Severity.INFO, text, action)


@rule(rank=205)
def threshold_advised(results: Results, _: Wording) -> Observation | None:
    """Advice to change that no other finding gives. It claims no fault, so it is only a note."""
    advice = results.advice
    if advice is None or not advice.is_change or advice.goal is Goal.EXAMPLE_TARGET:
        return None
    others = (at_threshold, above_threshold, approved_errors, over_target)
    if is_advised_for_gain(results) or any(one.apply(results, _) for one in others):
        return None
    if not results.parameters.is_routing_given:
        text = _("No threshold was given.")
    elif advice.goal is Goal.PROMISE:
        text = _(
            "Some decisions that pass are right less than {promise} of the time.",
            promise=_.stated_percent(results.routing.threshold),
        )
    else:
        target = _.stated_percent(advice.target_error)
        text = _("What goes through may well miss the {target} target.", target=target)
    return Observation(Severity.INFO, text, follow_advice(results, _))


def bad_band_at_threshold(results: Results) -> Band | None:
    band = results.routing.at_threshold
    return band if band.shortfall and band.shortfall.is_material else None


def bad_band_above_threshold(results: Results) -> Band | None:
    """The worst band that passes, if it is critical and the one at the threshold is not."""
    worst = results.routing.worst_band
    if _is_critical(worst) and not _is_critical(results.routing.at_threshold):
        return worst
    return None


def _real_accuracy(band: Band, _: Wording) -> str:
    """Selective labels give only a range."""
    return _.percent_range(band.interval) if band.accuracy is None else _.percent(band.accuracy)


def _is_critical(band: Band | None) -> bool:
    return bool(band and band.shortfall and band.shortfall.is_critical)


def _missed_target(results: Results) -> Gap | None:
    """By how much the errors exceed the target, if the user gave one and it is surely missed."""
    gap = results.routing.over_target
    return gap if results.parameters.target_error is not None and gap and gap.is_real else None


def _severity_of_miss(miss: Gap, target: float) -> Severity:
    """The user chose the target, so no sure miss is too small for a warning."""
    is_clear = miss.is_critical or target + miss.at_least >= CLEAR_BREACH * target
    return Severity.CRITICAL if is_clear else Severity.WARNING


def _least_miss(routing: Routing) -> Gap | None:
    """The least excess over the target, of all thresholds that let more than a sliver through.

    All of them must be over it, so their number calls for no correction.
    """
    rows = [row for row in routing.thresholds if row.coverage >= SMALLEST_SHARE]
    rates = [row.error_rate for row in rows if row.error_rate is not None]
    if not rates:
        return None
    lows = [row.error_interval[0] if row.error_interval else 0 for row in rows]
    return Gap(min(rates) - routing.target_error, min(lows) - routing.target_error)
