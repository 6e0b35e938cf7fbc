"""Findings on what the threshold lets through, and on better thresholds."""

from calibreport.analysis.budget import WARNING_GAP, Gap
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Band
from calibreport.findings.rule import Observation, rule, severity_of
from calibreport.grades import Severity
from calibreport.wording import Wording

# One or two errors at 100% may be wrong labels, so they stay a note.
_FEWEST_CERTAIN_ERRORS = 3


@rule(rank=10, doubt=Doubt.APPROVED_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def at_threshold(results: Results, _: Wording) -> Observation | None:
    band = bad_band_at_threshold(results)
    if band is None or band.shortfall is None:
        return None
    text = _(
        "For decisions that only just pass, it says {stated} and is right {real} of the time.",
        stated=_.percent(band.confidence),
        real=_.percent(band.accuracy),
    )
    return Observation(severity_of(band.shortfall), text, _move_threshold(results, _))


@rule(rank=20, doubt=Doubt.APPROVED_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def above_threshold(results: Results, _: Wording) -> Observation | None:
    band = bad_band_above_threshold(results)
    if band is None:
        return None
    text = _(
        "For some decisions that pass, it says {stated} and is right {real} of the time.",
        stated=_.percent(band.confidence),
        real=_.percent(band.accuracy),
    )
    return Observation(Severity.CRITICAL, text, _move_threshold(results, _))


@rule(rank=80, doubt=Doubt.APPROVED_DECISIONS, rests_on_threshold=True)
def approved_errors(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    excess = routing.excess_errors
    if excess is None or not excess.is_material or routing.error_rate is None:
        return None
    text = _(
        "Of all that go through, {real} are wrong, where the stated confidence implies {implied}.",
        real=_.percent(routing.error_rate, routing.error_interval),
        implied=_.percent(routing.implied_error_rate, routing.error_interval),
    )
    return Observation(severity_of(excess), text, _move_threshold(results, _))


@rule(rank=90, rests_on_threshold=True)
def over_target(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    miss = _missed_target(results)
    if miss is None:
        return None
    text = _(
        "The error rate of {real} is over the {target} target.",
        real=_.percent(routing.error_rate, routing.error_interval),
        target=_.stated_percent(routing.target_error),
    )
    return Observation(severity_of(miss), text, _move_threshold(results, _))


@rule(rank=180)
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
    is_warning = errors >= _FEWEST_CERTAIN_ERRORS and errors / checked >= WARNING_GAP
    action = Action("spot_check", _("No threshold stops these. Spot-check them regularly."))
    return Observation(Severity.WARNING if is_warning else Severity.INFO, text, action)


@rule(rank=210)
def cheaper_threshold(results: Results, _: Wording) -> Observation | None:
    costs = results.routing.costs
    if costs is None or costs.saving_interval is None or costs.saving_interval[0] <= 0:
        return None
    text = _(
        "Another threshold would have saved about {saving} in this period.",
        saving=_.count(costs.saving),
    )
    if costs.cheapest_threshold is None:
        advice = _("At your costs, reviewing every decision is cheapest.")
    else:
        cheapest = _.threshold(costs.cheapest_threshold)
        advice = _("At your costs, a threshold of {threshold} is cheapest.", threshold=cheapest)
    action = Action("use_cheapest_threshold", advice, fields=(costs.cheapest_threshold,))
    return Observation(Severity.INFO, text, action)


@rule(rank=220, rests_on_threshold=True)
def needless_reviews(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    if routing.needless_reviews < WARNING_GAP * results.rows.in_extract:
        return None
    text = _(
        "{n} decisions go to review although they are right at least {promise} of the time.",
        n=_.count(routing.needless_reviews),
        promise=_.stated_percent(routing.threshold),
    )
    safe = _surely_enough(results)
    advice = _("Consider lowering the threshold to {threshold}.", threshold=_.threshold(safe))
    return Observation(Severity.INFO, text, Action("lower_threshold", advice, fields=(safe,)))


def bad_band_at_threshold(results: Results) -> Band | None:
    band = results.routing.at_threshold
    return band if band.shortfall and band.shortfall.is_material else None


def bad_band_above_threshold(results: Results) -> Band | None:
    """The worst band that passes, if it is critical and the one at the threshold is not."""
    worst = results.routing.worst_band
    if _is_critical(worst) and not _is_critical(results.routing.at_threshold):
        return worst
    return None


def _is_critical(band: Band | None) -> bool:
    return bool(band and band.shortfall and band.shortfall.is_critical)


def _missed_target(results: Results) -> Gap | None:
    """By how much the errors exceed the target, if the user gave one and it is surely missed."""
    gap = results.routing.over_target
    return gap if results.parameters.target_error is not None and gap and gap.is_real else None


def _surely_enough(results: Results) -> float | None:
    """The value from which decisions are surely right as often as the threshold suggests."""
    interval = results.routing.required_interval
    return interval[1] if interval else None


def _advised_threshold(results: Results) -> float | None:
    """The one that meets the user's target if that is missed, or else keeps the promise."""
    if _missed_target(results):
        return results.routing.certified_threshold
    return None if _surely_enough(results) is None else results.routing.required_confidence


def _move_threshold(results: Results, _: Wording) -> Action:
    routing = results.routing
    advised = _advised_threshold(results)
    if advised is None:
        text = _(
            "No higher threshold is known to fix this. "
            "Have people review these decisions until it is corrected."
        )
        return Action("review_approved", text)

    still_approved = routing.at(advised).approved_total
    if still_approved >= routing.approved_total:
        text = _(
            "Decide whether the real error rate is acceptable; if it is not, raise the threshold."
        )
        return Action("judge_error_rate", text)

    if _missed_target(results):
        step = _(
            "Raise the threshold to {threshold}, which meets the target.",
            threshold=_.threshold(advised),
        )
    else:
        step = _(
            "Raise the threshold to {threshold}, "
            "from where decisions are right at least {promise} of the time.",
            threshold=_.threshold(advised),
            promise=_.stated_percent(routing.threshold),
        )
    price = _.ngettext(
        "{n} more decision would go to review, and {share} would still go through.",
        "{n} more decisions would go to review, and {share} would still go through.",
        routing.approved_total - still_approved,
        share=_.percent(still_approved / results.rows.in_extract),
    )
    return Action("raise_threshold", f"{step} {price}", fields=(advised,))
