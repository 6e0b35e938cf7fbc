"""Sentences on the groups that carry a change since the month before, and what to do about it."""

from calibreport.analysis.by_group.changes import Explanation, GroupChange
from calibreport.analysis.by_group.months import Tracked
from calibreport.analysis.by_group.trends import GroupTrend, Level
from calibreport.analysis.finding import Action
from calibreport.analysis.results import Results
from calibreport.wording import Wording

FIND_THE_CHANGE = "find_the_change"


def find_the_change(results: Results, _: Wording) -> Action:
    """What every finding on a change for the worse calls for."""
    change = results.group_change
    text = _("Find out what changed in the system or in its inputs.")
    if change and change.is_worse:
        text = _("Find out what changed for {segment}.", segment=group_name(change.groups[0], _))
    elif change and change.explanation is Explanation.MIX:
        text = _("Find out why the mix of {column} moved.", column=change.column)
    return Action(FIND_THE_CHANGE, text)


def group_change_sentence(change: GroupChange, _: Wording) -> str:
    """Where the change lies. It can stand by itself, or follow the changes of the whole."""
    return f"{where_it_changed(change, _)} {rest_and_mix(change, _)}".strip()


def where_it_changed(change: GroupChange, _: Wording) -> str:
    if change.explanation is Explanation.NEITHER:
        return _("No one group clearly carries the change, and nor does the mix of groups.")
    if change.explanation is Explanation.GROUPS:
        return with_other_carriers(carrier_sentence(change.groups[0], _), change, _)
    trend = change.groups[0]
    before, now = trend.months[-2:]
    return _(
        "It is the mix that moved: {segment} went from {before} to {now} of the decisions. "
        "The mix explains {part} of the change in {measure}.",
        segment=group_name(trend, _),
        before=_.percent(before.group.share),
        now=_.percent(now.group.share),
        part=_.percent(change.mix_share),
        measure=_subject(change.measure, _),
    )


def rest_and_mix(change: GroupChange, _: Wording) -> str:
    """On the other groups and the mix, where some groups carry the change."""
    if change.explanation is not Explanation.GROUPS:
        return ""
    before, now = change.groups[0].months[-2:]
    rest = _rest_sentence(before.rest, now.rest, change.measure, _)
    if not change.mix_share:
        return rest
    mix = _(
        "The mix also moved, and explains {part} of the change in {measure}.",
        part=_.percent(change.mix_share),
        measure=_subject(change.measure, _),
    )
    return f"{rest} {mix}"


def with_other_carriers(first: str, change: GroupChange, _: Wording) -> str:
    others = change.carriers - 1
    rest = _.ngettext("{n} more group moved likewise.", "{n} more groups moved likewise.", others)
    return f"{first} {rest}" if others else first


def month_before_sentence(trend: GroupTrend, _: Wording) -> str:
    """In place of `carrier_sentence`, for a worsening whose present figures were just given."""
    before, now = (month.group for month in trend.months[-2:])
    if trend.measure is Tracked.GAP:
        return _(
            "A month before, for {segment}, it said {stated} and was right {real} of the time.",
            segment=group_name(trend, _),
            stated=_.percent(before.mean_confidence),
            real=_.percent(before.accuracy),
        )
    return _(
        "For {segment}, only {before} of what went through was wrong a month before.",
        segment=group_name(trend, _),
        before=_figures(before, now, trend.measure, _)["before"],
    )


def carrier_sentence(trend: GroupTrend, _: Wording) -> str:
    before, now = (month.group for month in trend.months[-2:])
    segment, measure = group_name(trend, _), trend.measure
    if measure is Tracked.GAP:
        return _(
            "For {segment} it now says {stated} and is right {real} of the time; a month "
            "before, {earlier_stated} and {earlier_real}.",
            segment=segment,
            stated=_.percent(now.mean_confidence),
            real=_.percent(now.accuracy),
            earlier_stated=_.percent(before.mean_confidence),
            earlier_real=_.percent(before.accuracy),
        )
    figures = _figures(before, now, measure, _)
    if measure is Tracked.ERROR_RATE and now[measure] > before[measure]:
        return _(
            "For {segment}, {now} of what goes through is wrong, up from {before} a month before.",
            segment=segment,
            **figures,
        )
    return _(
        "For {segment}, {measure} went from {before} to {now}.",
        segment=segment,
        measure=_subject(measure, _),
        **figures,
    )


def _rest_sentence(before: Level, now: Level, measure: Tracked, _: Wording) -> str:
    if measure is Tracked.GAP:
        return _("The other groups did not move like that.")
    return _("The other groups went from {before} to {now}.", **_figures(before, now, measure, _))


def _figures(before: Level, now: Level, measure: Tracked, _: Wording) -> dict[str, str]:
    bounds = now.interval if measure is Tracked.ERROR_RATE else None
    return {"before": _.percent(before[measure], bounds), "now": _.percent(now[measure], bounds)}


def _subject(measure: Tracked, _: Wording) -> str:
    return {
        Tracked.ERROR_RATE: _("the error rate of what goes through"),
        Tracked.GAP: _("the gap between stated and real"),
        Tracked.ACCURACY: _("the share of right decisions"),
        Tracked.COVERAGE: _("the share that goes through"),
        Tracked.MEAN_CONFIDENCE: _("the average stated confidence"),
    }[measure]


def group_name(trend: GroupTrend, _: Wording) -> str:
    return _.segment(trend.column, trend.value)
