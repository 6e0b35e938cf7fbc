"""From a Tally to the Results. Nothing here reads a file or the clock."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from calibreport.analysis.advice import EarlierGoal, advise
from calibreport.analysis.advice.correction import made_safe
from calibreport.analysis.by_group.changes import explain_change
from calibreport.analysis.by_group.months import ColumnMonths, EarlierParts
from calibreport.analysis.by_group.trends import with_flagged
from calibreport.analysis.causes import find_causes
from calibreport.analysis.classes import audit_classes
from calibreport.analysis.finding import UNANSWERED
from calibreport.analysis.honesty.headline import Headline, audit_headline
from calibreport.analysis.honesty.measures import audit_measures
from calibreport.analysis.honesty.remedy import NO_REMEDY, find_remedy
from calibreport.analysis.honesty.risks import audit_risks
from calibreport.analysis.omissions.missing_labels import missing_labels
from calibreport.analysis.omissions.silence import Silence, check_silence
from calibreport.analysis.omissions.withholding import LeftOutCheck, check_left_out
from calibreport.analysis.over_time.changes import compare_latest
from calibreport.analysis.over_time.onset import audit_onset, with_later_advice
from calibreport.analysis.over_time.periods import (
    Period,
    Span,
    audit_months,
    audit_weeks,
    find_span,
    with_history,
)
from calibreport.analysis.results import SCHEMA_VERSION, Results
from calibreport.analysis.routing import Routing, audit_routing
from calibreport.analysis.routing.axis import audit_routing_axis
from calibreport.analysis.segments import audit_segments
from calibreport.analysis.weighting import Weighting
from calibreport.errors import InputError
from calibreport.findings import concluded
from calibreport.options.parameters import Parameters
from calibreport.statistics.certification import Obstacle
from calibreport.tally import Tally


class Claims(NamedTuple):
    """The verdict and the certificates, less what missing rows or labels could overturn."""

    headline: Headline
    routing: Routing
    left_out_check: LeftOutCheck | None
    silence: Silence | None


def claims_of(tally: Tally, weighting: Weighting, parameters: Parameters) -> Claims:
    bins, limits = tally.counting.bins, parameters.ece_limits
    headline = audit_headline(weighting.extract, bins, limits)
    routing = _routing(weighting, tally, parameters)
    check = check_left_out(weighting, headline, routing, bins, limits)
    silence = check_silence(tally, weighting, parameters.settled_after)
    if check:
        tables = [weighting.since_onset.extract, *weighting.rivals, *weighting.with_left_out]
        routing = routing.with_cut_offs_proven_on(tables, Obstacle.ROWS_LEFT_OUT)
    for doubt in _doubts(check, silence):
        headline, routing = doubt.headline(headline), doubt.routing(routing)
    return Claims(headline, routing, check, silence)


def results_of(
    tally: Tally,
    parameters: Parameters,
    history: Sequence[Period],
    today: date,
    earlier_parts: EarlierParts | None = None,
    earlier_goal: EarlierGoal | None = None,
    former_error_rate: float | None = None,
) -> Results:
    """Answer all of the audit's questions. The same arguments always give the same results.

    `history` holds months from earlier audits, and `earlier_parts` their segments. `today` is in
    the audit's time zone.
    """
    _require_same_reading(tally, parameters)
    bins = tally.counting.bins
    limits = parameters.ece_limits
    target = parameters.applied_target_error

    weighting = Weighting(tally, parameters.first_day)
    headline, routing, check, silence = claims_of(tally, weighting, parameters)
    span = find_span(weighting.by_day.cells)
    logged = audit_months(weighting.months, bins, limits, None if routing.sides else target)
    if weighting.timeline.onset is not None:
        logged[-1] = replace(logged[-1], certified_threshold=routing.certified_threshold)
    first_month = span.first_day[:7] if span else ""
    for doubt in _doubts(check, silence):
        logged = [doubt.month(one) if one.period >= first_month else one for one in logged]
    is_withheld = bool(silence or (check and check.withholds_verdict))
    months = with_history(logged, history)
    segments = audit_segments(tally, weighting, routing, parameters)
    comparison = compare_latest(months, weighting.months, target)
    columns = [
        ColumnMonths(segmentation, weighting, months, earlier_parts or {}, bins)
        for segmentation in tally.segmentations
        if segmentation.has_months
    ]
    group_change = explain_change(comparison, columns, is_routing_given=parameters.is_routing_given)
    changed = group_change.groups if group_change else []
    advice = None
    if not is_withheld and routing.certification_obstacle is not Obstacle.ROWS_LEFT_OUT:
        if earlier_goal:
            judged = earlier_goal.parameters
            for_goal = _routing(weighting, tally, judged)
            advice = advise(tally, weighting, for_goal, judged, earlier_goal.date)
        else:
            advice = advise(tally, weighting, routing, parameters)
    remedy = NO_REMEDY if silence else find_remedy(weighting, headline.unknown_share, bins)
    results = Results(
        **vars(headline),
        **vars(audit_measures(weighting.by_stated, bins)),
        schema_version=SCHEMA_VERSION,
        name=parameters.audit_name,
        period=period_name(parameters, span),
        rows=tally.rows,
        routing=routing,
        advice=advice,
        absent_groups=list(tally.absent_groups),
        routing_axis=audit_routing_axis(tally, weighting),
        strata=weighting.describe(),
        strata_split_by=weighting.split_by,
        left_out_check=check,
        dependence=weighting.dependence,
        missing_labels=missing_labels(weighting),
        silence=silence,
        onset=audit_onset(weighting, bins, limits),
        bad_spots=weighting.bad_spots,
        segments=segments,
        causes=[] if is_withheld else find_causes(tally, weighting, parameters),
        classes=audit_classes(tally, weighting, limits),
        periods=months,
        weeks=audit_weeks(weighting.by_day, bins, limits),
        span=span,
        comparison=comparison,
        former_error_rate=former_error_rate,
        group_change=group_change,
        group_trends=with_flagged(
            changed, segments, columns, is_routing_given=parameters.is_routing_given
        ),
        risks=audit_risks(weighting, tally.counting),
        remedy=made_safe(remedy, advice, tally, weighting, parameters),
        findings=[],
        answer=UNANSWERED,
        origin=tally.origin,
        parameters=parameters,
        counting=tally.counting,
        service=tally.service,
        today=today,
    )
    return concluded(results)


def _doubts(*found: LeftOutCheck | Silence | None) -> list[LeftOutCheck | Silence]:
    """Each takes what it could overturn out of a headline, a routing or a month."""
    return [doubt for doubt in found if doubt]


def _routing(weighting: Weighting, tally: Tally, parameters: Parameters) -> Routing:
    routing = audit_routing(weighting, tally.counting, parameters)
    if weighting.timeline.onset is None:
        return routing
    later = audit_routing(weighting.since_onset, tally.counting, parameters)
    return with_later_advice(routing, later)


def _require_same_reading(tally: Tally, parameters: Parameters) -> None:
    then, now = tally.counting.options, parameters.reading_options()
    differences = [
        f"{name} ({then[name]}, not {now[name]})" for name in now if now[name] != then[name]
    ]
    if differences:
        raise InputError(
            f"The log was read with other options than these: {', '.join(differences)}. They are "
            "built into the Tally, so read the log again, with calibreport.read_log(parameters)."
        )


def period_name(parameters: Parameters, span: Span | None) -> str:
    if parameters.month:
        return parameters.month
    if span is None:
        return "undated"
    return f"{parameters.since or span.first_day}_{parameters.until or span.last_day}"
