"""What changed, within the period and since the month before."""

from dataclasses import replace

from calibreport.analysis.over_time.changes import Change, Direction, Measure
from calibreport.analysis.results import Results
from calibreport.findings.by_group.group_changes import group_change_sentence
from calibreport.findings.over_time import change_sentence
from calibreport.wording import Wording


def changes_sentence(results: Results, _: Wording) -> str:
    parts = [_since_onset(results, _), _since_last_month(results, _)]
    return " ".join(filter(None, parts)) or _("There is no month before to compare with.")


def clear_changes(results: Results) -> list[Change]:
    """The changes since last month, but for those in what a supposed threshold lets through."""
    changes = results.comparison.changes if results.comparison else []
    unreal = () if results.parameters.is_routing_given else (Measure.COVERAGE, Measure.ERROR_RATE)
    return [one for one in changes if one.direction and one.measure not in unreal]


def policy_sentence(results: Results, _: Wording) -> str:
    """Months are compared at this audit's thresholds, which hides what a change of them did."""
    before, now = results.former_error_rate, results.routing.error_rate
    if results.comparison is None or before is None or now is None:
        return ""
    return _(
        "The thresholds differ from those in the audit of {month}. Of what goes through, "
        "{before} was wrong then, and {now} is now.",
        month=_.month(results.comparison.before),
        before=_.fine_percent(before),
        now=_.fine_percent(now),
    )


def after_policy(changes: str, results: Results, _: Wording) -> str:
    """The changes since the month before, led by a change of thresholds if there was one."""
    policy = policy_sentence(results, _)
    if not policy:
        return changes
    return " ".join([policy, _("With the present thresholds in both months:"), changes])


def _since_onset(results: Results, _: Wording) -> str:
    onset = results.onset
    if onset is None:
        return ""
    is_unknown = onset.before.error_rate is None or onset.after.error_rate is None
    if is_unknown or not results.parameters.is_routing_given:
        return _("Something changed around {day}.", day=_.day(onset.first_day))
    return _(
        "Since {day}, {now} of what goes through is wrong; before, {before}.",
        day=_.day(onset.first_day),
        now=_.percent(onset.after.error_rate, onset.after.error_interval),
        before=_.percent(onset.before.error_rate, onset.before.error_interval),
    )


def _since_last_month(results: Results, _: Wording) -> str:
    comparison = results.comparison
    if comparison is None:
        return ""
    found = [change_sentence(change, _) for change in clear_changes(results)]
    honesty = comparison.of(Measure.ECE)
    if honesty is None:
        found.append(_("Outcomes cannot be compared: one of the two months has none."))
    elif unproven := _unproven_change(results, _):
        found.append(unproven)
    elif found and not honesty.direction:
        found.append(_("Within each range of confidence, the gap did not change beyond chance."))
    if results.group_change:
        found.append(group_change_sentence(results.group_change, _))
    policy = policy_sentence(results, _)
    if policy and not found:
        return " ".join([policy, _("Nothing else changed noticeably.")])
    text = " ".join(found) or _("Nothing changed noticeably, beyond what chance would explain.")
    return after_policy(text, results, _)


def _unproven_change(results: Results, _: Wording) -> str:
    """A large move in the outcomes that the checks cannot tell from chance."""
    measures = [Measure.ERROR_RATE] if results.parameters.is_routing_given else []
    for measure in [*measures, Measure.ACCURACY]:
        change = results.comparison.of(measure) if results.comparison else None
        if change and change.direction:
            break
        if change and change.is_large:
            direction = Direction.UP if change.now > change.before else Direction.DOWN
            seen = change_sentence(replace(change, direction=direction), _)
            return " ".join([seen, _("That is large, but the checks cannot tell it from chance.")])
    return ""
