"""The finding that says where the confidence fails, by the log's other columns."""

import shlex

from calibreport.analysis.budget import CRITICAL_GAP, SMALLEST_SHARE, WARNING_GAP
from calibreport.analysis.causes.cause import Among, Cause, Condition, Within
from calibreport.analysis.finding import Doubt, Placement
from calibreport.analysis.results import Results
from calibreport.findings.advice import act_on_groups, correct_groups
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity, Verdict
from calibreport.options.declaration import flag
from calibreport.privacy import Cell, Policy
from calibreport.ranges import Range
from calibreport.wording import WITHHELD, Wording

_VALUES_LISTED = 4


@rule(rank=15, doubt=Doubt.SOME_DECISIONS, placement=Placement.ALWAYS)
def cause_found(results: Results, _: Wording) -> Observation | None:
    causes = sorted(
        told_causes(results), key=lambda one: list(Severity).index(_severity(one, results))
    )
    if not causes:
        return None
    worst, *others = causes
    text = _sentences(worst, results, _)
    if others:
        text += " " + _.ngettext(
            "There is {n} more cause.", "There are {n} more causes.", len(others)
        )
    details = [*(_sentences(one, results, _) for one in others), how_to_name(causes, results, _)]
    is_unsafe = worst.gap > 0 and worst.is_grave and not worst.is_of_event
    column = worst.conditions[0].column if len(worst.conditions) == 1 else ""
    column = _set_apart(worst, results) or column
    name = cause_name(worst, _)
    action = act_on_groups(column, name, results, _) if is_unsafe else correct_groups(name, _)
    return Observation(
        _severity(worst, results), text, action, details=" ".join(filter(None, details))
    )


def _set_apart(cause: Cause, results: Results) -> str | None:
    """A column by which the advice already gives all of this cause a threshold of its own."""
    advised = results.advice.threshold_for if results.advice else []
    for condition in cause.conditions:
        values = {group.value for group in advised if group.column == condition.column}
        if isinstance(condition, Among) and values >= set(condition.values):
            return condition.column
    return None


def columns_with_a_cause(results: Results) -> set[str]:
    """Those for which a cause says more than the finding on their segments would."""
    blamed = [one for one in results.segments if one.worse_calibration]
    # That finding is as grave as the segment of which the most is proven.
    worst = max(blamed, key=lambda one: one.ece_at_least, default=None)
    misleading = worst.column if worst and worst.verdict is Verdict.MISLEADING else None
    columns = set()
    for cause in (one for one in results.causes if one.is_grave):
        # Segments give the figures of the likelier result, and not those of the event.
        is_finer = cause.is_of_event or not _is_like_a_segment(cause)
        is_critical = _severity(cause, results) is Severity.CRITICAL
        for condition in cause.conditions:
            # The graver finding is never the one to go, so that --by cannot disarm --fail-on.
            is_as_grave = is_critical == (condition.column == misleading)
            if is_finer if is_as_grave else is_critical:
                columns.add(condition.column)
    return columns


def told_causes(results: Results) -> list[Cause]:
    """Leave out a cause that is only a flagged segment, which has its own finding and table."""
    flagged = {one.column for one in results.segments if one.worse_calibration}
    flagged -= columns_with_a_cause(results)
    return [
        cause
        for cause in results.causes
        if not (_is_like_a_segment(cause) and cause.conditions[0].column in flagged)
    ]


def _is_like_a_segment(cause: Cause) -> bool:
    return len(cause.conditions) == 1 and isinstance(cause.conditions[0], Among)


def cause_name(cause: Cause, _: Wording) -> str:
    first, *others = (_condition(condition, _) for condition in cause.conditions)
    return _("{first} and {second}", first=first, second=others[0]) if others else first


def how_to_name(causes: list[Cause], results: Results, _: Wording) -> str:
    """What would put the values in the shared files, if those leave any out."""
    policy = Policy(results)
    conditions = [one for cause in causes for one in cause.conditions if isinstance(one, Among)]
    private = [one.column for one in conditions if not policy.may_quote(Cell.of_condition(one))]
    if not private:
        return ""
    options = " ".join(shlex.join([flag("by"), column]) for column in dict.fromkeys(private))
    return _("To have the values in the report, audit again with {options}.", options=options)


def _severity(cause: Cause, results: Results) -> Severity:
    """It is critical if it is misleading by itself, or adds a point to the errors of the whole."""
    gap = abs(cause.gap) if cause.is_of_event else cause.gap
    is_misleading = gap > results.parameters.ece_limits[2]
    if is_misleading or (gap >= CRITICAL_GAP and gap * cause.share >= SMALLEST_SHARE):
        return Severity.CRITICAL
    return Severity.WARNING if cause.is_grave else Severity.INFO


def _sentences(cause: Cause, results: Results, _: Wording) -> str:
    real, stated = real_and_stated(cause, _)
    fields = {"cause": cause_name(cause, _), "stated": stated, "real": real}
    if cause.is_of_event:
        text = _("For {cause}, it says {stated} and it happens {real} of the time.", **fields)
    else:
        text = _("For {cause}, it says {stated} and is right {real} of the time.", **fields)
    shares = {"share": _.percent(cause.share), "errors": _.percent(cause.error_share)}
    if cause.is_of_event or cause.gap < 0 or not cause.error_share:
        size = _("That is {share} of decisions.", share=shares["share"])
    elif results.parameters.is_routing_given:
        size = _(
            "That is {share} of decisions and {errors} of the errors that go through.", **shares
        )
    else:
        size = _("That is {share} of decisions and {errors} of the errors.", **shares)
    return f"{text} {size}"


def real_and_stated(cause: Cause, _: Wording) -> tuple[str, str]:
    """What happened and what was stated. A small risk gets the digits that show its ratio."""
    is_small_risk = abs(cause.gap) < WARNING_GAP
    bounds = (min(cause.accuracy, cause.confidence), max(cause.accuracy, cause.confidence))
    return _.percents_apart(cause.accuracy, cause.confidence, bounds if is_small_risk else None)


def _condition(condition: Condition, _: Wording) -> str:
    column = condition.column
    if isinstance(condition, Within):
        return _.segment(column, Range(condition.low, condition.high))
    first, *others = condition.values
    if not others:
        return _.segment(column, first)
    if first is WITHHELD or len(condition.values) > _VALUES_LISTED:
        return _("{n} values of {column}", n=_.count(len(condition.values)), column=column)
    listed = ", ".join([_.segment(column, first), *map(_.quoted_value, others[:-1])])
    return _("{first} or {last}", first=listed, last=_.quoted_value(others[-1]))
