"""The first page: can we trust the number, what goes through, what changed, and what to do."""

from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.results import Results
from calibreport.analysis.verdict import grade
from calibreport.findings import routing
from calibreport.findings.by_group import causes, segments
from calibreport.findings.by_group.group_changes import FIND_THE_CHANGE
from calibreport.findings.evidence.labels import has_unknown_traffic, no_labels
from calibreport.findings.honesty import calibration
from calibreport.grades import Verdict
from calibreport.origin import Role
from calibreport.report.charts import Charts
from calibreport.report.charts.overview import blames_a_group, has_dot, is_notably_off, is_stretched
from calibreport.report.first_page.actions import steps
from calibreport.report.first_page.choice import split_findings
from calibreport.report.first_page.fitting import Extra, fitted, room_for_diagram
from calibreport.report.first_page.flows import flows
from calibreport.report.first_page.news import News, news
from calibreport.report.sentences.lead import lead_sentence
from calibreport.wording import Wording

__all__ = ["Extra", "News", "first_page", "fitted", "split_findings"]

_WHERE = (causes.cause_found.code, segments.segment_miscalibrated.code)


def first_page(results: Results, charts: Charts, _: Wording) -> dict[str, object]:
    """The template's variables, from the results that are for sharing."""
    bars, change = flows(results, _), news(results, charts, _)
    reason = results.answer.reason
    places = [one for code in _WHERE for one in results.findings if one.code == code]
    cause = places[0] if places and places[0] is not reason else None
    told = {*change.told, *(finding.code for finding in (reason, cause) if finding)}
    if cause and change.trend and cause.calls_for.key == FIND_THE_CHANGE:
        cause = None  # The news names the same group, and a second rate would seem to conflict.

    told.add(no_labels.code)
    # Where a verdict is withheld, the answer's reason opens as the finding on it does.
    opening = lead_sentence(results, _)
    told |= {one.code for one in results.findings if one.statement.partition(". ")[0] in opening}
    if results.ece is not None:
        told.add(calibration.miscalibrated.code)
    if results.parameters.is_routing_given:
        told |= {routing.approved_errors.code, routing.over_target.code}

    caption, stretched = _caption(results, _), is_stretched(results)
    kind = _("Reliability diagram on a log-odds scale.") if stretched else _("Reliability diagram.")
    if results.ece is None:
        kind = _("Histogram.")
    actions = steps(results, told, _)
    height = room_for_diagram(results, opening, bars, change, cause, actions)
    return {
        "caption": caption,
        "diagram": charts.overview(f"{kind} {caption}", stretched=stretched, height=height),
        "lacks_dots": any(one.n and not has_dot(one) for one in results.buckets),
        "crossed_limit": _crossed_limit(results),
        "has_unknown_traffic": has_unknown_traffic(results),
        "event_column": results.origin.columns.get(Role.OUTCOME) if results.is_event else None,
        "flows": bars,
        "promised": _broken_promise(results, _),
        "news": change,
        "cause": cause,
        "steps": actions,
    }


def _caption(results: Results, _: Wording) -> str:
    """What the diagram shows."""
    if results.ece is None:
        return _("What it states, and how often")
    if blames_a_group(results):
        return _("All groups together, which hides the worst.")
    risk = results.risks.worst
    if risk and is_stretched(results):
        if risk.is_understated:
            return _("Close up, risks are larger than it states.")
        return _("Close up, risks are smaller than it states.")
    off = list(filter(is_notably_off, results.buckets))
    if off:
        worst = max(off, key=lambda bucket: bucket.part_of_ece)
        stated = _.between(*map(_.percent, _run_around(worst, off, results.is_event)))
        if worst.is_overconfident(results.is_event):
            return _("Overconfident where it says {range}.", range=stated)
        return _("Underconfident where it says {range}.", range=stated)
    if results.verdict is Verdict.INCONCLUSIVE:
        return _("The outcomes so far cannot show whether it is off.")
    if results.verdict.is_adverse:
        return _("The gaps add up, though no one range is clearly off.")
    if results.answer.reason:
        return _("Taken all together, it stays close to what it says.")
    return _("What happens stays close to what it says.")


def _run_around(worst: Bucket, off: list[Bucket], is_event: bool) -> tuple[float, float]:
    """The ends of the unbroken run of buckets that are off in the same way as the worst."""
    side = worst.is_overconfident(is_event)
    alike = [bucket for bucket in off if bucket.is_overconfident(is_event) == side]
    low, high = worst.low, worst.high
    for bucket in alike:
        if bucket.low == high:
            high = bucket.high
    for bucket in reversed(alike):
        if bucket.high == low:
            low = bucket.low
    return low, high


def _broken_promise(results: Results, _: Wording) -> str:
    """Empty unless what goes through has clearly and materially more errors than it states."""
    found = {one.code for one in results.findings}
    real, implied = results.routing.error_rate, results.routing.implied_error_rate
    if routing.approved_errors.code not in found or results.parameters.threshold is None:
        return ""
    if results.onset or not (real and implied):
        return ""
    return _(
        "That is {times} times as many as it should be, at the confidence it states.",
        times=_.number(float(f"{real / implied:.2g}")),
    )


def _crossed_limit(results: Results) -> float | None:
    """The nearest limit that the ECE's interval reaches across, if the verdict could be another."""
    ece, limits = results.ece, results.parameters.ece_limits
    low, high = results.ece_interval
    # Where a finding decides the answer, another verdict would not change it.
    if ece is None or results.verdict is Verdict.INCONCLUSIVE or results.answer.reason:
        return None
    if grade(low, limits) is grade(high, limits):
        return None
    crossed = [limit for limit in limits[1:] if low <= limit < high]
    return min(crossed, key=lambda limit: abs(limit - ece))
