"""From a Tally to the Results."""

from dataclasses import replace
from datetime import date

from calibreport.findings import find
from calibreport.history import earlier_months
from calibreport.parameters import Parameters, shift_month
from calibreport.results import SCHEMA_VERSION, Results
from calibreport.statistics.changes import Comparison, compare
from calibreport.statistics.curve import Curve
from calibreport.statistics.headline import headline
from calibreport.statistics.measures import measure
from calibreport.statistics.periods import Period, Span, audit_months, audit_weeks, extract_days, find_span
from calibreport.statistics.remedy import find_remedy
from calibreport.statistics.routing import route
from calibreport.statistics.routing_axis import audit_routing_axis
from calibreport.statistics.segments import audit_segments
from calibreport.statistics.strata import describe_strata, find_strata
from calibreport.tally import Tally, day_number


def results_of(tally: Tally, parameters: Parameters) -> Results:
    cells, strata = tally.fine, find_strata(tally.fine)
    curve, days = Curve.of(cells, strata), extract_days(tally.days, parameters)
    span, months = find_span(days), _months(tally, parameters)
    routing = route(cells, strata, parameters)
    results = Results(
        **vars(headline(cells, strata, parameters.bins, parameters.ece_limits)),
        **vars(measure(cells, strata, curve, parameters.bins)),
        schema_version=SCHEMA_VERSION,
        name=parameters.audit_name,
        period=_period(parameters, span),
        rows=tally.rows,
        routing=routing,
        routing_axis=audit_routing_axis(tally, strata, parameters),
        strata=describe_strata(cells, strata),
        segments=audit_segments(tally, strata, routing, parameters),
        periods=months,
        weeks=audit_weeks(days, strata, parameters),
        span=span,
        comparison=_comparison(tally, months, parameters),
        remedy=find_remedy(curve, parameters.bins),
        findings=[],
        origin=tally.origin,
        parameters=parameters,
    )
    return replace(results, findings=find(results))


def _months(tally: Tally, parameters: Parameters) -> list[Period]:
    """Where the log and an earlier audit both have a month, the fuller wins: an export may hold only its last hours."""
    by_name = {month.period: month for month in audit_months(tally.days, parameters)}
    for month in earlier_months(parameters, tally.origin):
        if month.period not in by_name or month.n > by_name[month.period].n:
            by_name[month.period] = month
    return [by_name[name] for name in sorted(by_name)]


def _comparison(tally: Tally, months: list[Period], parameters: Parameters) -> Comparison | None:
    if len(months) < 2 or months[-2].period != shift_month(months[-1].period, -1):
        return None
    latest = tally.days[tally.days.key >= day_number(date.fromisoformat(f"{months[-1].period}-01"))]
    return compare(months[-2], months[-1], latest, parameters.applied_target_error)


def _period(parameters: Parameters, span: Span | None) -> str:
    if parameters.month or span is None:
        return parameters.month or "undated"
    return f"{parameters.since or span.first_day}_{parameters.until or span.last_day}"
