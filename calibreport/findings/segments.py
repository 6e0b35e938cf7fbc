"""Findings on segments. Each names the worst one and counts the rest."""

from collections.abc import Iterator

from calibreport.analysis.budget import WARNING_GAP
from calibreport.analysis.results import Finding, Results
from calibreport.analysis.segments import Segment
from calibreport.findings.routing import threshold_finding
from calibreport.wording import Wording

# A segment no worse than the whole is told of by the findings on the whole.
_WORSE_BY = 0.01


def worst_segments(results: Results, _: Wording) -> Iterator[Finding]:
    if not (found := [segment for segment in _proper_segments(results) if segment.miscalibrated]):
        return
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
        points = _.decimal((worst.ece or 0) * 100, 0)
        text = _(
            "For {segment} the stated confidence is off by {points} percentage points.",
            segment=name,
            points=points,
        )
    severity = "critical" if worst.verdict == "misleading" else "warning"
    action = (
        _review_advice(_)
        if worst.leaning == "overconfident"
        else _("Correct the confidence of these groups separately.")
    )
    yield Finding("segment_miscalibrated", severity, text + _others(len(found) - 1, _), action)


def unsafe_segments(results: Results, _: Wording) -> Iterator[Finding]:
    overall = results.routing.error_rate or 0
    found = [
        (gap, one)
        for one in _proper_segments(results)
        if (one.error_rate or 0) > overall + _WORSE_BY
        and (gap := one.excess_errors or one.over_target)
    ]
    if not found:
        return
    gap, worst = max(found, key=lambda pair: pair[0].at_least)
    text = _(
        "For {segment}, {real} of the decisions that go through are wrong, against {overall} overall.",
        segment=_.segment(worst.column, worst.value),
        real=_.percent(worst.error_rate, worst.error_interval),
        overall=_.percent(results.routing.error_rate, results.routing.error_interval),
    )
    action = _review_advice(_)
    untold = sum(not one.miscalibrated for _gap, one in found if one is not worst)
    yield threshold_finding("segment_threshold", gap, text + _others(untold, _), action, results, _)


def opposite_errors(results: Results, _: Wording) -> Iterator[Finding]:
    for column in dict.fromkeys(segment.column for segment in results.segments):
        leaning: dict[str | None, Segment] = {}
        for one in results.segments:
            if (
                one.column == column
                and abs((one.mean_confidence or 0) - (one.accuracy or 0)) >= WARNING_GAP
            ):
                leaning.setdefault(one.leaning, one)
        if {"overconfident", "underconfident"} <= leaning.keys():
            text = _(
                "Opposite errors offset each other in the total: "
                "it is overconfident for {over} and underconfident for {under}.",
                over=_.segment(column, leaning["overconfident"].value),
                under=_.segment(column, leaning["underconfident"].value),
            )
            yield Finding(
                "segments_cancel",
                "warning",
                text,
                _("Judge each group by its own figures, not by the total."),
            )
            return


def _review_advice(_: Wording) -> str:
    return _("Have people review these groups’ decisions, and find out what is different there.")


def _proper_segments(results: Results) -> list[Segment]:
    """Leave out a segment that is the whole extract: the other findings already speak of it."""
    return [one for one in results.segments if one.n + one.pending < results.rows.in_extract]


def _others(count: int, _: Wording) -> str:
    return (
        " " + _.ngettext("{n} more group is affected.", "{n} more groups are affected.", count)
        if count
        else ""
    )
