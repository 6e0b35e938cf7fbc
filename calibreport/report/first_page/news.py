"""What changed, where and when: the one change that matters most, with its chart."""

from dataclasses import field, replace

from markupsafe import Markup

from calibreport.analysis.by_group.changes import Explanation
from calibreport.analysis.by_group.months import Tracked
from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.analysis.over_time.changes import Change, Measure
from calibreport.analysis.results import Results
from calibreport.findings import over_time
from calibreport.findings.by_group import group_changes, segments
from calibreport.frozen import frozen
from calibreport.report.charts import Charts
from calibreport.report.later_pages.tables import latest_months
from calibreport.report.sentences.changes import (
    after_policy,
    changes_sentence,
    clear_changes,
    policy_sentence,
)
from calibreport.wording import Wording

_BY_IMPORTANCE = (
    Measure.ERROR_RATE,
    Measure.ECE,
    Measure.ACCURACY,
    Measure.COVERAGE,
    Measure.MEAN_CONFIDENCE,
)
# With fewer labels in a month, even a fall of ten points would often go unnoticed.
_FEWEST_TO_COMPARE = 100
# The findings whose reason is the change that the page tells of.
_OF_THE_MONTH = [
    rule.code
    for rule in (
        over_time.honesty_changed,
        over_time.errors_changed,
        segments.group_errors_changed,
        segments.group_honesty_changed,
    )
]


@frozen
class News:
    text: str  # Empty if the section is left out.
    more: str = ""
    caption: str = ""
    chart: Markup = field(default_factory=Markup)
    told: list[str] = field(default_factory=list)  # Codes of findings.
    trend: GroupTrend | None = None  # What the chart shows, if that is a group.


def news(results: Results, charts: Charts, _: Wording) -> News:
    if found := _of_onset(results, charts, _):
        return replace(found, more=f"{policy_sentence(results, _)} {found.more}".strip())
    if found := _of_group(results, charts, _) or _of_whole(results, charts, _):
        return replace(found, text=after_policy(found.text, results, _))
    return _of_too_few_checks(results, _) or News(changes_sentence(results, _))


def _of_too_few_checks(results: Results, _: Wording) -> News | None:
    """To say that nothing changed would reassure on no evidence."""
    if results.comparison is None:
        return None
    fewest = min(results.periods[-2:], key=lambda month: month.n)
    if not 0 < fewest.n < _FEWEST_TO_COMPARE:
        return None
    if not results.parameters.month:  # Nobody asked about that month.
        return News("")
    text = _.ngettext(
        "It is hard to tell: {month} has only {n} known outcome.",
        "It is hard to tell: {month} has only {n} known outcomes.",
        fewest.n,
        month=_.month(fewest.period),
    )
    return News(text)


def _of_onset(results: Results, charts: Charts, _: Wording) -> News | None:
    code = over_time.changed_within_period.code
    finding = next((one for one in results.findings if one.code == code), None)
    if finding is None or results.onset is None:
        return None
    text = finding.statement
    if finding is results.answer.reason:  # The answer has given the figures.
        text = _("The change began around {day}.", day=_.day(results.onset.first_day))
    change = results.group_change
    where = group_changes.where_it_changed(change, _) if change and change.groups else ""
    return News(text, where, chart=charts.onset(finding.statement), told=[code])


def _of_group(results: Results, charts: Charts, _: Wording) -> News | None:
    change = results.group_change
    if change is None or change.explanation is Explanation.NEITHER:
        return None
    trend = change.groups[0]
    text = group_changes.where_it_changed(change, _)
    chart = charts.group_trend(text, trend, is_low=True)
    more = group_changes.rest_and_mix(change, _)
    told = list(_OF_THE_MONTH)
    if change.is_worse and change.measure is Tracked.ERROR_RATE:
        told.append(segments.segment_threshold.code)  # It would give the group's rate again.
    return News(text, more, _.measure(trend.measure), chart, told, trend)


def _of_whole(results: Results, charts: Charts, _: Wording) -> News | None:
    def importance(change: Change) -> int:
        return _BY_IMPORTANCE.index(change.measure)

    changes = sorted(clear_changes(results), key=importance)
    if not changes:
        return None
    text, *others = (over_time.change_sentence(change, _) for change in changes)
    measure = changes[0].measure
    if measure is Measure.MEAN_CONFIDENCE:  # It has no chart.
        return News(text, told=[over_time.confidence_shifted.code])
    chart = charts.trend(text, latest_months(results.periods), measure, is_low=True)
    return News(text, " ".join(others[:1]), _.measure(measure), chart, _OF_THE_MONTH)
