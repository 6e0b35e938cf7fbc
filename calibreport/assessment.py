"""From a Tally to the Results."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from calibreport.analysis.changes import Comparison, compare
from calibreport.analysis.headline import headline
from calibreport.analysis.periods import (
    Period,
    Span,
    audit_months,
    audit_weeks,
    by_month,
    extract_days,
    find_span,
)
from calibreport.analysis.remedy import Remedy, find_remedy
from calibreport.analysis.results import SCHEMA_VERSION, Results
from calibreport.analysis.routing import route
from calibreport.analysis.routing.axis import audit_routing_axis
from calibreport.analysis.segments import audit_segments
from calibreport.analysis.weighting import Weighting, best_weighting, finer_weightings
from calibreport.dates import shift_month
from calibreport.findings import find
from calibreport.options.parameters import Parameters
from calibreport.statistics.curve import Curve
from calibreport.statistics.measures import measure
from calibreport.statistics.rates import MOST_UNKNOWN
from calibreport.statistics.strata import describe_strata, find_strata
from calibreport.tally import Tally


def results_of(
    tally: Tally, parameters: Parameters, history: Sequence[Period], today: date
) -> Results:
    cells, strata, days = (
        tally.by_stated,
        find_strata(tally.by_stated),
        extract_days(tally.by_day, parameters),
    )
    finer = finer_weightings(tally, days, strata)
    weighting = best_weighting(Weighting(cells, strata[cells.position]), finer)
    overall = headline(weighting.cells, weighting.stratum, parameters.bins, parameters.ece_limits)
    routing, curve, span = (
        route(weighting, finer, parameters),
        Curve.of(cells, strata),
        find_span(days),
    )
    logged = by_month(tally.by_day)
    if weighting.split_by and span and span.first_day[:7] == span.last_day[:7]:
        logged[span.last_day[:7]] = weighting  # The month must agree with the headline.
    months = _with_history(audit_months(logged, parameters), history)
    # A correction would carry the labels' bias, or their ignorance, into production.
    can_correct = not weighting.split_by and overall.unknown_share <= MOST_UNKNOWN
    results = Results(
        **vars(overall),
        **vars(measure(cells, strata, curve, parameters.bins)),
        schema_version=SCHEMA_VERSION,
        name=parameters.audit_name,
        period=_period(parameters, span),
        rows=tally.rows,
        routing=routing,
        routing_axis=audit_routing_axis(tally, strata, parameters),
        strata=describe_strata(cells, strata),
        strata_split_by=weighting.split_by,
        segments=audit_segments(tally, strata, routing, parameters),
        periods=months,
        weeks=audit_weeks(days, strata, parameters),
        span=span,
        comparison=_comparison(months, logged, parameters),
        remedy=find_remedy(curve, parameters.bins) if can_correct else Remedy([], None),
        findings=[],
        origin=tally.origin,
        parameters=parameters,
        counting=tally.counting,
        service=tally.service,
        today=today,
    )
    return replace(results, findings=find(results))


def _with_history(logged: list[Period], history: Sequence[Period]) -> list[Period]:
    """Where the log and an earlier audit both have a month, the fuller wins: an export may hold only its last hours."""
    by_name = {month.period: month for month in logged}
    for month in history:
        if month.period not in by_name or month.n > by_name[month.period].n:
            by_name[month.period] = month
    return [by_name[name] for name in sorted(by_name)]


def _comparison(
    months: list[Period], logged: dict[str, Weighting], parameters: Parameters
) -> Comparison | None:
    if len(months) < 2 or months[-2].period != shift_month(months[-1].period, -1):
        return None
    return compare(
        months[-2], months[-1], logged[months[-1].period], parameters.applied_target_error
    )


def _period(parameters: Parameters, span: Span | None) -> str:
    if parameters.month or span is None:
        return parameters.month or "undated"
    return f"{parameters.since or span.first_day}_{parameters.until or span.last_day}"
