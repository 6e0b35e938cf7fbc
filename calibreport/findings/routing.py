"""Findings on the threshold. Where the user gave none, they are conditional, and only notes."""

from collections.abc import Iterator

from calibreport.results import Finding, Results
from calibreport.statistics.budget import WARNING_GAP, Gap
from calibreport.wording import Wording


def threshold_finding(code: str, gap: Gap, text: str, action: str, results: Results, _: Wording) -> Finding:
    if results.parameters.threshold is None:
        condition = _("If the threshold were {threshold}:", threshold=_.threshold(results.routing.threshold))
        return Finding(code, "info", f"{condition} {text}", action)
    return Finding(code, "critical" if gap.is_critical else "warning" if gap.is_material else "info", text, action)


def threshold_advice(results: Results, _: Wording) -> str:
    """One threshold to move to: the lowest that keeps both the threshold's promise and the user's target."""
    routing = results.routing
    needs = [routing.required_confidence]
    if results.parameters.target_error is not None and routing.over_target and routing.over_target.is_real:
        needs.append(routing.certified_threshold)
    if None in needs:
        return _("No threshold is known to be safe. Have people review these decisions until the system is corrected.")
    advised = max(need or 0 for need in needs)
    if advised <= routing.threshold:
        return _("Decide whether the real error rate is acceptable; if it is not, raise the threshold.")
    then = next(row for row in routing.thresholds if row.threshold == advised)
    return _.ngettext(
        "Raise the threshold to {threshold}. That sends {n} more decision to review.",
        "Raise the threshold to {threshold}. That sends {n} more decisions to review.",
        routing.approved_total - then.approved_total,
        threshold=_.threshold(advised),
    )


def at_threshold(results: Results, _: Wording) -> Iterator[Finding]:
    band = results.routing.at_threshold
    if band.shortfall and band.shortfall.is_material:
        text = _(
            "At the threshold it says {stated} and is right {real} of the time.",
            stated=_.percent(band.confidence),
            real=_.percent(band.accuracy),
        )
        yield threshold_finding("at_threshold", band.shortfall, text, threshold_advice(results, _), results, _)


def approved_errors(results: Results, _: Wording) -> Iterator[Finding]:
    routing = results.routing
    real = _.percent(routing.error_rate, routing.error_interval)
    if routing.excess_errors and routing.excess_errors.is_material and routing.error_rate is not None:
        text = _(
            "Of the decisions that go through, {real} are wrong; their confidence promised {implied}.",
            real=real,
            implied=_.percent(routing.implied_error_rate, routing.error_interval),
        )
        yield threshold_finding(
            "approved_errors", routing.excess_errors, text, threshold_advice(results, _), results, _
        )
    if results.parameters.target_error is not None and routing.over_target and routing.over_target.is_real:
        text = _(
            "At {real}, the errors that go through exceed the {target} target.",
            real=real,
            target=_.stated_percent(routing.target_error),
        )
        yield threshold_finding("over_target", routing.over_target, text, threshold_advice(results, _), results, _)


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
        yield Finding("certain_errors", severity, text, _("No threshold stops these. Spot-check them regularly."))


def better_thresholds(results: Results, _: Wording) -> Iterator[Finding]:
    routing, costs = results.routing, results.routing.costs
    if costs and costs.saving_interval and costs.saving_interval[0] > 0:
        text = _("Another threshold would have saved about {saving} in this period.", saving=_.count(costs.saving))
        if costs.cheapest_threshold is None:
            action = _("At your costs, reviewing every decision is cheapest.")
        else:
            action = _(
                "At your costs, a threshold of {threshold} is cheapest.",
                threshold=_.threshold(costs.cheapest_threshold),
            )
        yield Finding("cheaper_threshold", "info", text, action)
    if routing.needless_reviews >= WARNING_GAP * (results.rows.labelled + results.rows.pending):
        text = _(
            "{n} decisions go to review although they are right at least {promise} of the time.",
            n=_.count(routing.needless_reviews),
            promise=_.stated_percent(routing.threshold),
        )
        safe = routing.required_interval[1] if routing.required_interval else None
        action = _("Consider lowering the threshold to {threshold}.", threshold=_.threshold(safe))
        yield threshold_finding("needless_reviews", Gap(0, 0), text, action, results, _)
