"""Findings on the threshold. Where the user gave none, they are conditional, and only notes."""

from collections.abc import Iterator

from calibreport.analysis.budget import WARNING_GAP, Gap
from calibreport.analysis.results import Finding, Results
from calibreport.analysis.routing import Band
from calibreport.wording import Wording


def threshold_finding(
    code: str, gap: Gap, text: str, action: str, results: Results, _: Wording
) -> Finding:
    if results.parameters.threshold is None:
        condition = _(
            "If the threshold were {threshold}:", threshold=_.threshold(results.routing.threshold)
        )
        return Finding(code, "info", f"{condition} {text}", action)
    return Finding(
        code,
        "critical" if gap.is_critical else "warning" if gap.is_material else "info",
        text,
        action,
    )


def threshold_advice(results: Results, _: Wording) -> str:
    """One threshold to move to: the one that meets the user's target if that is missed, or else keeps the promise."""
    routing = results.routing
    misses_target = (
        results.parameters.target_error is not None
        and routing.over_target
        and routing.over_target.is_real
    )
    is_proven = routing.required_interval and routing.required_interval[1] is not None
    advised = (
        routing.certified_threshold
        if misses_target
        else routing.required_confidence
        if is_proven
        else None
    )
    if advised is None:
        return _(
            "No higher threshold is known to fix this. Have people review these decisions until it is corrected."
        )
    then = routing.at(advised)
    if then.approved_total >= routing.approved_total:
        return _(
            "Decide whether the real error rate is acceptable; if it is not, raise the threshold."
        )
    if misses_target:
        step = _(
            "Raise the threshold to {threshold}, which meets the target.",
            threshold=_.threshold(advised),
        )
    else:
        step = _(
            "Raise the threshold to {threshold}, from where decisions are right at least {promise} of the time.",
            threshold=_.threshold(advised),
            promise=_.stated_percent(routing.threshold),
        )
    price = _.ngettext(
        "{n} more decision would go to review, and {share} would still go through.",
        "{n} more decisions would go to review, and {share} would still go through.",
        routing.approved_total - then.approved_total,
        share=_.percent(then.approved_total / results.rows.in_extract),
    )
    return f"{step} {price}"


def bad_bands(results: Results) -> dict[str, Band]:
    """The band at the threshold if it is bad; and the worst one above it, if only that one is critical."""
    nearest, worst = results.routing.at_threshold, results.routing.worst_band
    found = {"at_threshold": nearest} if nearest.shortfall and nearest.shortfall.is_material else {}
    if (
        worst
        and worst.shortfall
        and worst.shortfall.is_critical
        and not (nearest.shortfall and nearest.shortfall.is_critical)
    ):
        found["above_threshold"] = worst
    return found


def bands(results: Results, _: Wording) -> Iterator[Finding]:
    for code, band in bad_bands(results).items():
        figures = {"stated": _.percent(band.confidence), "real": _.percent(band.accuracy)}
        if code == "at_threshold":
            text = _(
                "For decisions that only just pass, it says {stated} and is right {real} of the time.",
                **figures,
            )
        else:
            text = _(
                "For some decisions that pass, it says {stated} and is right {real} of the time.",
                **figures,
            )
        yield threshold_finding(
            code, band.shortfall or Gap(0, 0), text, threshold_advice(results, _), results, _
        )


def approved_errors(results: Results, _: Wording) -> Iterator[Finding]:
    routing = results.routing
    real = _.percent(routing.error_rate, routing.error_interval)
    if (
        routing.excess_errors
        and routing.excess_errors.is_material
        and routing.error_rate is not None
    ):
        text = _(
            "Of all that go through, {real} are wrong, where the stated confidence implies {implied}.",
            real=real,
            implied=_.percent(routing.implied_error_rate, routing.error_interval),
        )
        yield threshold_finding(
            "approved_errors", routing.excess_errors, text, threshold_advice(results, _), results, _
        )
    if (
        results.parameters.target_error is not None
        and routing.over_target
        and routing.over_target.is_real
    ):
        text = _(
            "The error rate of {real} is over the {target} target.",
            real=real,
            target=_.stated_percent(routing.target_error),
        )
        yield threshold_finding(
            "over_target", routing.over_target, text, threshold_advice(results, _), results, _
        )


def certain_errors(results: Results, _: Wording) -> Iterator[Finding]:
    """One such error refutes the claim, so this spends none of the budget of false alarms."""
    errors, certain = results.routing.certain_errors, results.routing.certain
    if errors:
        text = _.ngettext(
            "{n} decision stated with 100% confidence was wrong, out of {certain} checked.",
            "{n} decisions stated with 100% confidence were wrong, out of {certain} checked.",
            errors,
            certain=_.count(certain),
        )
        severity = "warning" if errors >= 3 and errors / certain >= WARNING_GAP else "info"
        yield Finding(
            "certain_errors",
            severity,
            text,
            _("No threshold stops these. Spot-check them regularly."),
        )


def better_thresholds(results: Results, _: Wording) -> Iterator[Finding]:
    routing, costs = results.routing, results.routing.costs
    if costs and costs.saving_interval and costs.saving_interval[0] > 0:
        text = _(
            "Another threshold would have saved about {saving} in this period.",
            saving=_.count(costs.saving),
        )
        if costs.cheapest_threshold is None:
            action = _("At your costs, reviewing every decision is cheapest.")
        else:
            action = _(
                "At your costs, a threshold of {threshold} is cheapest.",
                threshold=_.threshold(costs.cheapest_threshold),
            )
        yield Finding("cheaper_threshold", "info", text, action)
    if routing.needless_reviews >= WARNING_GAP * results.rows.in_extract:
        text = _(
            "{n} decisions go to review although they are right at least {promise} of the time.",
            n=_.count(routing.needless_reviews),
            promise=_.stated_percent(routing.threshold),
        )
        safe = routing.required_interval[1] if routing.required_interval else None
        action = _("Consider lowering the threshold to {threshold}.", threshold=_.threshold(safe))
        yield threshold_finding("needless_reviews", Gap(0, 0), text, action, results, _)
