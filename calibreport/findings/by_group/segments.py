"""Findings on segments. Each names the worst one and counts the rest."""

from calibreport.analysis.budget import WARNING_GAP, Gap
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.results import Results
from calibreport.analysis.segments import Leaning, Segment
from calibreport.findings.advice import about_groups, correct_groups
from calibreport.findings.by_group.causes import columns_with_a_cause
from calibreport.findings.rule import Observation, rule, severity_of
from calibreport.grades import Severity, Verdict
from calibreport.privacy import Cell, Policy
from calibreport.wording import WITHHELD, Wording


@rule(rank=100, doubt=Doubt.SOME_DECISIONS)
def segment_miscalibrated(results: Results, _: Wording) -> Observation | None:
    found = [segment for segment in results.segments if segment.worse_calibration]
    found = [segment for segment in found if segment.column not in columns_with_a_cause(results)]
    if not found:
        return None
    worst = max(found, key=lambda segment: segment.ece_at_least)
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
            points=_.decimal((worst.ece or 0) * 100, 0),
        )
    is_unsafe = worst.leaning is Leaning.OVERCONFIDENT
    action = about_groups(worst.column, name, results, _) if is_unsafe else correct_groups(name, _)
    severity = Severity.CRITICAL if worst.verdict is Verdict.MISLEADING else Severity.WARNING
    text = _with_others(text, len(found) - 1, _)
    return Observation(severity, text, action, details=_why_unnamed(results, _, worst))


@rule(rank=110, doubt=Doubt.SOME_DECISIONS, placement=Placement.ALWAYS, rests_on_threshold=True)
def segment_threshold(results: Results, _: Wording) -> Observation | None:
    routing = results.routing
    unsafe: list[tuple[Segment, Gap]] = []
    for segment in results.segments:
        gap = segment.excess_errors or segment.over_target
        if gap and segment.more_errors:
            unsafe.append((segment, gap))
    if not unsafe:
        return None
    worst, worst_gap = max(unsafe, key=lambda pair: pair[1].at_least)
    text = _(
        "For {segment}, {real} of the decisions that go through are wrong, "
        "against {overall} overall.",
        segment=_.segment(worst.column, worst.value),
        real=_.percent(worst.error_rate, worst.error_interval),
        overall=_.percent(routing.error_rate, routing.error_interval),
    )
    # The rule above already counts the miscalibrated ones.
    others = sum(not one.worse_calibration for one, _gap in unsafe if one is not worst)
    text = _with_others(text, others, _)
    details = _why_unnamed(results, _, worst)
    action = about_groups(worst.column, _.segment(worst.column, worst.value), results, _)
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
