"""Findings on segments and their changes. Each names the worst one and counts the rest."""

from calibreport.analysis.budget import WARNING_GAP, Gap
from calibreport.analysis.by_group.months import Tracked
from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.results import Results
from calibreport.analysis.segments import Leaning, Segment
from calibreport.findings.advice import act_on_groups, correct_groups
from calibreport.findings.by_group.causes import columns_with_a_cause
from calibreport.findings.by_group.group_changes import (
    FIND_THE_CHANGE,
    carrier_sentence,
    find_the_change,
    month_before_sentence,
    with_other_carriers,
)
from calibreport.findings.rule import Observation, rule, severity_of
from calibreport.grades import Severity, Verdict
from calibreport.privacy import Cell, Policy
from calibreport.wording import WITHHELD, Wording


@rule(rank=100, doubt=Doubt.SOME_DECISIONS)
def segment_miscalibrated(results: Results, _: Wording) -> Observation | None:
    found = _miscalibrated(results)
    if not found:
        return None
    worst = found[0]
    name = _.segment(worst.column, worst.value)
    if worst.leaning:
        text = _(
            "For {segment} it says {stated} on average and is right {real} of the time.",
            segment=name,
            stated=_.percent(worst.mean_confidence),
            real=_.percent(worst.accuracy),
        )
    else:
        text = _(
            "For {segment} the stated confidence is off by {points} percentage points.",
            segment=name,
            points=_.points(worst.ece or 0, 0),
        )
    is_unsafe = worst.leaning is Leaning.OVERCONFIDENT
    action = act_on_groups(worst.column, name, results, _) if is_unsafe else correct_groups(name, _)
    severity = Severity.CRITICAL if worst.verdict is Verdict.MISLEADING else Severity.WARNING
    text = _with_others(text, len(found) - 1, _)
    return Observation(severity, text, action, details=_why_unnamed(results, _, worst))


@rule(rank=110, doubt=Doubt.SOME_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def segment_threshold(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    unsafe = _unsafe(results)
    if not unsafe:
        return None
    worst, worst_gap = unsafe[0]
    name = _.segment(worst.column, worst.value)
    text = _(
        "For {segment}, {real} of the decisions that go through are wrong, "
        "against {overall} overall.",
        segment=name,
        real=_.percent(worst.error_rate, worst.error_interval),
        overall=_.percent(routing.error_rate, routing.error_interval),
    )
    # The rule above already counts the miscalibrated ones.
    others = sum(not one.worse_calibration for one, _gap in unsafe[1:])
    text = _with_others(text, others, _)
    details = _why_unnamed(results, _, worst)
    action = act_on_groups(worst.column, name, results, _)
    return Observation(severity_of(worst_gap), text, action, details=details)


@rule(rank=120, doubt=Doubt.SOME_DECISIONS, placement=Placement.ALWAYS)
def segments_cancel(results: Results, _: Wording) -> Observation | None:
    for column in dict.fromkeys(segment.column for segment in results.segments):
        over = _worst_that_leans(results, column, Leaning.OVERCONFIDENT)
        under = _worst_that_leans(results, column, Leaning.UNDERCONFIDENT)
        if over is None or under is None:
            continue
        text = _(
            "Opposite errors offset each other in the total: "
            "it is overconfident for {over} and underconfident for {under}.",
            over=_.segment(column, over.value),
            under=_("another value") if under.value is WITHHELD else _.segment(column, under.value),
        )
        advice = _("Judge each group by its own figures, not by the total.")
        action = Action("judge_groups_apart", advice)
        details = _why_unnamed(results, _, over, under)
        return Observation(Severity.WARNING, text, action, details=details)
    return None


@rule(rank=152, rests_on_threshold=True)
def group_errors_changed(results: Results, _: Wording) -> Observation | None:
    return _worsening(results, Tracked.ERROR_RATE, _)


@rule(rank=153, doubt=Doubt.STABILITY)
def group_honesty_changed(results: Results, _: Wording) -> Observation | None:
    return _worsening(results, Tracked.GAP, _)


def _miscalibrated(results: Results) -> list[Segment]:
    """The worst first, and none of a column on which a cause says more."""
    explained = columns_with_a_cause(results)
    found = [one for one in results.segments if one.worse_calibration]
    found = [one for one in found if one.column not in explained]
    return sorted(found, key=lambda one: -one.ece_at_least)


def _unsafe(results: Results) -> list[tuple[Segment, Gap]]:
    """Those that let too many errors through, and by how much. The worst comes first."""
    found = []
    for segment in results.segments:
        gap = segment.excess_errors or segment.over_target
        if gap and segment.more_errors:
            found.append((segment, gap))
    return sorted(found, key=lambda pair: -pair[1].at_least)


def _worsening(results: Results, measure: Tracked, _: Wording) -> Observation | None:
    change = results.group_change
    if not (change and change.is_worse and change.measure is measure):
        return None
    trend = change.groups[0]
    sentence = month_before_sentence if _is_level_told(trend, results, _) else carrier_sentence
    return Observation(
        Severity.WARNING,
        with_other_carriers(sentence(trend, _), change, _),
        find_the_change(results, _),
        details=Policy(results).explain(_, Cell.of_trend(trend)),
    )


def _is_level_told(trend: GroupTrend, results: Results, _: Wording) -> bool:
    """Whether a finding that is told as one with this change gives the group's present figures."""
    # Without a month, those are a longer period's. A withheld name may be another group's.
    if not results.parameters.month or trend.value is WITHHELD:
        return False
    level = segment_miscalibrated if trend.measure is Tracked.GAP else segment_threshold
    finding = level.apply(results, _)
    return finding is not None and finding.calls_for.key == FIND_THE_CHANGE


def _worst_that_leans(results: Results, column: str, leaning: Leaning) -> Segment | None:
    for segment in results.segments:
        gap = abs((segment.mean_confidence or 0) - (segment.accuracy or 0))
        if segment.column == column and segment.leaning is leaning and gap >= WARNING_GAP:
            return segment
    return None


def _why_unnamed(results: Results, _: Wording, *segments: Segment) -> str:
    return Policy(results).explain(_, *map(Cell.of_segment, segments))


def _with_others(text: str, others: int, _: Wording) -> str:
    if not others:
        return text
    rest = _.ngettext("{n} more group is affected.", "{n} more groups are affected.", others)
    return f"{text} {rest}"
