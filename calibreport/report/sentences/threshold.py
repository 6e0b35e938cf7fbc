"""What a threshold lets through, and which one is proven to meet the target."""

from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval, Routing
from calibreport.analysis.routing.sides import Sides
from calibreport.findings.events import of_all_events
from calibreport.origin import Role
from calibreport.report.sentences import cut_offs
from calibreport.report.sentences.obstacles import why_unproven
from calibreport.wording import Wording


def own_approval(results: Results, _: Wording) -> str:
    """What the audit's own threshold lets through, which is a supposition if none was given."""
    if sides := results.routing.sides:
        return cut_offs.own_sides(sides, results, _)
    sentence = approval(results.routing, results, _)
    if results.parameters.threshold is not None or results.is_forecast:
        return sentence
    supposition = _(
        "No threshold was given, so suppose it were {threshold}.",
        threshold=_.threshold(results.routing.threshold),
    )
    return f"{supposition} {sentence}"


def approval(row: Approval, results: Results, _: Wording) -> str:
    """What a threshold lets through. The slider shows this sentence for every threshold."""
    total = results.routing.total
    threshold = own_threshold(row, _) if isinstance(row, Routing) else _.threshold(row.threshold)
    if results.is_forecast and not row.approved_total:
        return _("No forecast gives either result {chance} or more.", chance=_chance(row, _))
    if not row.approved_total:
        return _("At {threshold}, no decision goes through: all go to review.", threshold=threshold)
    volume = _.ngettext(
        "At {threshold}, {n} of {total} decisions ({share}) goes through without review.",
        "At {threshold}, {n} of {total} decisions ({share}) go through without review.",
        row.approved_total,
        threshold=threshold,
        total=_.count(total),
        share=_.percent(row.approved_total / total),
    )
    if results.is_forecast:
        volume = _.ngettext(
            "{n} of {total} forecasts ({share}) gives one result {chance} or more.",
            "{n} of {total} forecasts ({share}) give one result {chance} or more.",
            row.approved_total,
            total=_.count(total),
            share=_.percent(row.approved_total / total),
            chance=_chance(row, _),
        )
    is_weighted = Role.WEIGHT in results.origin.columns
    real = _real_errors(row, is_weighted, _)
    if results.missing_labels.selection and row.error_rate is None and row.error_interval:
        real = _(
            "Depending on the missing labels, {range} of them are wrong.",
            range=_.percent_range(row.error_interval),
        )
    parts = [volume, real, _promise(row, is_weighted, _)]
    if row.missed_share is not None:
        missed = _(
            "Of all events, {share} go through as “no” (likely {range}).",
            share=_.percent(row.missed_share, row.missed_interval),
            range=_.percent_range(row.missed_interval),
        )
        if results.is_forecast:
            missed = _("Those that lean to “no” miss {events}.", events=of_all_events(row, _))
        parts.append(missed)
    return " ".join(parts)


def certification(results: Results, _: Wording) -> str:
    routing = results.routing
    if routing.sides:
        return _sides_certification(routing.sides, results, _)
    target = _.stated_percent(routing.target_error)
    if routing.certified_threshold is None:
        return _(
            "No threshold is proven to keep errors at or under {target}: {reason}.",
            target=target,
            reason=why_unproven(routing.certification_obstacle, _),
        )
    row = routing.at(routing.certified_threshold)
    figures = {
        "target": target,
        "threshold": _.threshold(row.threshold),
        "share": _.percent(row.approved_total / routing.total),
    }
    if results.counting.mode.states_event:
        return _(
            "The lowest threshold proven to keep errors at or under {target} is {threshold}; "
            "it lets {share} of decisions through, and {events} go through as “no”.",
            events=of_all_events(row, _),
            **figures,
        )
    return _(
        "The lowest threshold proven to keep errors at or under {target} is {threshold}; "
        "it lets {share} through.",
        **figures,
    )


def own_threshold(routing: Routing, _: Wording) -> str:
    """The audited threshold, to follow the word "at"."""
    threshold = _.threshold(routing.threshold)
    if not routing.threshold_for:
        return threshold
    return _("{threshold} or a group's own threshold", threshold=threshold)


def _chance(row: Approval, _: Wording) -> str:
    return _.stated_percent(row.threshold)


def _real_errors(row: Approval, is_weighted: bool, _: Wording) -> str:
    if row.error_rate is None or row.estimated_errors is None:
        return _("How many of them are wrong is unknown, because too few were checked.")
    figures = {
        "rate": _.percent(row.error_rate, row.error_interval),
        "range": _.percent_range(row.error_interval),
    }
    if is_weighted:
        return _("Weighted by importance, {rate} of them were wrong (likely {range}).", **figures)
    if row.approved == row.approved_total:
        return _.ngettext(
            "{n} of them was wrong: {rate} (likely {range}).",
            "{n} of them were wrong: {rate} (likely {range}).",
            row.errors,
            **figures,
        )
    return _(
        "Checks on {checked} of them put the error rate at {rate} (likely {range}), "
        "or about {n} wrong in all.",
        checked=_.count(row.approved),
        n=_.rough_count(row.estimated_errors, of=row.approved_total),
        **figures,
    )


def _promise(row: Approval, is_weighted: bool, _: Wording) -> str:
    """The errors that the stated confidence implies, in the same unit as the real ones."""
    if is_weighted and row.error_rate is not None:
        implied = _.percent(row.implied_error_rate, row.error_interval)
    else:
        errors = (row.implied_error_rate or 0) * row.approved_total
        implied = _.decimal(errors, 1 if 0 < errors < 2 else 0)
    return _("If its confidence were accurate, about {n} would be wrong.", n=implied)


def _sides_certification(sides: Sides, results: Results, _: Wording) -> str:
    """For the sides that the team uses. The section on cut-offs has both."""
    parts = []
    if sides.passed.cut_off is not None:
        parts.append(cut_offs.pass_certification(sides, results, _))
    if sides.flagged.cut_off is not None:
        parts.append(cut_offs.flag_certification(sides, results, _))
    return " ".join(parts)
