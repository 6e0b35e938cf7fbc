"""Findings on the events that go through as "no", and advice on an event's cut-offs."""

from calibreport.analysis.advice import Advice
from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval
from calibreport.analysis.routing.sides import Path, Sides
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.wording import Wording

_MOST = 0.5
_NEARLY_ALL = 0.9
# A share whose interval is wider than this would mislead by itself, so the interval stands for it.
_TOO_WIDE = 0.2


@rule(rank=7, placement=Placement.ALWAYS)
def events_let_through(results: Results, _: Wording) -> Observation | None:
    """Where events are rare, a threshold has few errors even if it never catches one."""
    routing = results.routing
    if routing.sides or not results.counting.mode.states_event:
        return None
    is_given = results.parameters.is_routing_given
    certified = routing.certified_threshold
    own = _(
        "At {threshold}, {events} go through as “no”, without review.",
        threshold=_.threshold(routing.threshold),
        events=of_all_events(routing, _),
    )
    if not is_given:
        own = _(
            "A threshold of {threshold} would let {events} through as “no”.",
            threshold=_.threshold(routing.threshold),
            events=of_all_events(routing, _),
        )
    severity = Severity.INFO
    if is_given and _misses(routing, _MOST):
        text = f"{_how_many(routing, _)} {own}"
        if routing.missed_interval and routing.missed_interval[0] > _MOST:
            severity = Severity.WARNING
    elif is_given and not routing.reviewed_total:
        text = _("The threshold approves every case.") + " " + own
    elif certified is not None and _misses(routing.at(certified), _MOST):
        row = routing.at(certified)
        proven = _(
            "At {threshold} it meets the {target} target, yet {events} go through as “no”.",
            threshold=_.threshold(certified),
            target=_.stated_percent(routing.target_error),
            events=of_all_events(row, _),
        )
        text = f"{_how_many(row, _)} {proven}"
    elif _misses(routing, _MOST):
        text = f"{_how_many(routing, _)} {own}"
    else:
        return None
    return Observation(severity, text, give_cut_offs(_))


def give_cut_offs(_: Wording) -> Action:
    advice = _(
        "If you act on this event, audit the cut-offs that you use: --pass-below and --flag-above."
    )
    return Action("give_cut_offs", advice)


@rule(rank=8)
def most_events_passed(results: Results, _: Wording) -> Observation | None:
    """Only a note, since a team that fears false alarms may have chosen this."""
    routing = results.routing
    if routing.sides is None or not _misses(routing, _MOST):
        return None
    text = _(
        "Most events are missed: {events} are passed without review.",
        events=of_all_events(routing, _),
    )
    advice = _("If that is too many, lower the cut-off under which cases are passed.")
    if results.advice:  # It alone says where the cut-offs go.
        advice = _("If that is too many, audit again with a stricter target or other costs.")
    return Observation(Severity.INFO, text, Action("pass_fewer", advice))


def of_all_events(cases: Approval | Path, _: Wording) -> str:
    """A phrase such as "92% of all events": those on a path, or those that a threshold misses."""
    if isinstance(cases, Path):
        share, bounds = cases.share_of_events, cases.share_of_events_interval
    else:
        share, bounds = cases.missed_share, cases.missed_interval
    if share is None or bounds is None:
        return _("an unknown share of the events")
    low, high = bounds
    if high - low > _TOO_WIDE:
        return _("between {low} and {high} of all events", low=_.percent(low), high=_.percent(high))
    return _("{share} of all events", share=_.percent(share))


def move_cut_offs(sides: Sides, advice: Advice, _: Wording) -> str:
    """What to do on each side that the advice changes."""
    steps = []
    if advice.pass_below != sides.passed.cut_off:
        steps.append(_pass_fewer(None if advice.pass_below is None else sides.certified_pass, _))
    if advice.flag_above != sides.flagged.cut_off:
        steps.append(_flag_fewer(None if advice.flag_above is None else sides.certified_flag, _))
    return " ".join(steps)


def _pass_fewer(safe: Path | None, _: Wording) -> str:
    if safe is None:
        return _(
            "Have people review the passed cases: "
            "no lower cut-off is proven to keep missed events within the target."
        )
    return _(
        "Pass only under {cut_off}, which meets the target and misses {events}.",
        cut_off=_.threshold(safe.cut_off),
        events=of_all_events(safe, _),
    )


def _flag_fewer(safe: Path | None, _: Wording) -> str:
    if safe is None:
        return _(
            "Have people review the flagged cases: "
            "no higher cut-off is proven to keep false alarms within the target."
        )
    return _(
        "Flag only from {cut_off}, which meets the target and catches {events}.",
        cut_off=_.threshold(safe.cut_off),
        events=of_all_events(safe, _),
    )


def _misses(row: Approval, share: float) -> bool:
    return (row.missed_share or 0) > share


def _how_many(row: Approval, _: Wording) -> str:
    if _misses(row, _NEARLY_ALL):
        return _("A threshold on the likelier result lets nearly every event through.")
    return _("A threshold on the likelier result lets most events through.")
