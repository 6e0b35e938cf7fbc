"""Where the decisions go, now and as advised: a bar for each, with its counts."""

from dataclasses import replace
from enum import StrEnum

from calibreport.analysis.advice import Advice, Goal
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval
from calibreport.analysis.routing.sides import Path, Sides
from calibreport.findings.events import of_all_events
from calibreport.frozen import frozen
from calibreport.origin import Role
from calibreport.wording import Wording

# With a wider range than this, the count of errors would mislead by itself.
_WIDE_RANGE = 0.05
# If the errors may also be this many times their estimate, that would be quoted as a fact.
_MANY_TIMES = 2


class Fate(StrEnum):
    THROUGH = "through"
    REVIEWED = "reviewed"
    FLAGGED = "flagged"


@frozen
class Part:
    """A stretch of a bar, and what is written over it."""

    fate: Fate
    n: int
    text: str
    wrong: float = 0  # How many of them went wrong, which `harm` says in words.
    harm: str = ""
    detail: str = ""
    likely: str = ""
    is_rough: bool = False  # Whether `likely` must be shown.


@frozen
class Flow:
    name: str
    setting: str
    parts: list[Part]
    note: str = ""


def flows(results: Results, _: Wording) -> list[Flow]:
    if results.is_forecast:
        return []
    routing, advice = results.routing, results.advice
    now = _("Now")
    advised = advice if advice and advice.is_change else None
    if routing.sides:
        return _cut_off_flows(routing.sides, now, advised, results, _)

    if not results.parameters.is_routing_given:
        now = _("For example")
    present = _since_onset(advised, results) if advised else routing
    setting = _setting(routing.threshold, bool(routing.threshold_for), _)
    rows = [Flow(now, setting, _threshold_parts(present, results, _), _missed_events(present, _))]
    if advised:
        name = _("Advised")
        if advised.goal is Goal.EXAMPLE_TARGET:
            name = _("For at most {target} wrong", target=_.stated_percent(routing.target_error))
        setting = _setting(advised.threshold, bool(advised.threshold_for), _)
        if not results.parameters.is_routing_given and advised.goal is not Goal.EXAMPLE_TARGET:
            rows.clear()
        parts = _threshold_parts(advised, results, _)
        rows.append(Flow(name, setting, parts, _missed_events(advised, _)))
    return rows


def _setting(threshold: float | None, is_by_group: bool, _: Wording) -> str:
    if is_by_group:
        return _("by group")
    return "" if threshold is None else _("at {threshold}", threshold=_.threshold(threshold))


def _since_onset(advice: Advice, results: Results) -> Approval:
    """The present policy on the days that the advice rests on, so that the two bars compare."""
    if results.onset is None:
        return results.routing
    after = results.onset.after
    through = advice.approved_total + advice.more_reviews
    return replace(
        results.routing,
        approved=after.approved,
        approved_total=through,
        error_rate=after.error_rate,
        error_interval=after.error_interval,
        estimated_errors=None if after.error_rate is None else after.error_rate * through,
        missed_share=None,
    )


def _threshold_parts(row: Approval, results: Results, _: Wording) -> list[Part]:
    through, reviewed = row.approved_total, results.routing.total - row.approved_total
    if results.parameters.is_routing_given:
        text = _.ngettext("{n} goes through", "{n} go through", through)
        rest = _.ngettext("{n} reviewed", "{n} reviewed", reviewed)
    else:
        text = _.ngettext("{n} would go through", "{n} would go through", through)
        rest = _.ngettext("{n} would not", "{n} would not", reviewed)
    part = Part(Fate.THROUGH, through, text)
    if through:
        part = _with_errors(part, row, results, _)
    return [part, Part(Fate.REVIEWED, reviewed, rest)]


def _with_errors(part: Part, row: Approval, results: Results, _: Wording) -> Part:
    bounds = row.error_interval
    if row.error_rate is None or row.estimated_errors is None or bounds is None:
        if results.missing_labels.selection and bounds:
            return replace(part, harm=_("{n} wrong", n=_.percent_range(bounds)))
        return replace(part, detail=_("too few known outcomes to count the errors"))

    is_rough = bounds[1] - bounds[0] > _WIDE_RANGE
    rate = _.percent(row.error_rate, bounds)
    if results.parameters.target_error is not None and row.error_rate:
        rate = _.percent_beside(row.error_rate, results.parameters.target_error, bounds)
    if Role.WEIGHT in results.origin.columns:
        harm, details = _("{n} wrong", n=rate), [_("weighted by importance")]
    else:
        is_exact = row.approved == row.approved_total
        count = _estimate(row.estimated_errors, part.n, _, is_exact=is_exact)
        harm, details = _("{n} wrong", n=count), [rate]
        if not row.estimated_errors:
            harm = _("no error found")
        elif is_rough and not is_exact and bounds[1] > _MANY_TIMES * row.error_rate:
            ends = (_.rough_count(end * part.n, of=part.n) for end in bounds)
            harm, details = _("{n} wrong", n=_.between(*ends)), []
    return replace(
        part,
        wrong=row.error_rate * part.n,
        harm=harm,
        detail=", ".join(details),
        likely=_("likely {range}", range=_.percent_range(bounds)),
        is_rough=is_rough,
    )


def _missed_events(row: Approval, _: Wording) -> str:
    if row.missed_share is None or not row.approved_total:
        return ""
    return _("That lets {events} through as “no”.", events=of_all_events(row, _))


def _cut_off_flows(
    sides: Sides, now: str, advice: Advice | None, results: Results, _: Wording
) -> list[Flow]:
    def path(options: list[Path], own: Path, cut_off: float | None) -> Path | None:
        if cut_off is None:
            return None
        if cut_off == own.cut_off and not (results.onset and advice):
            return own
        return next((one for one in options if one.cut_off == cut_off), own)

    def flow(name: str, pass_below: float | None, flag_above: float | None) -> Flow:
        passed = path(sides.passing, sides.passed, pass_below)
        flagged = path(sides.flagging, sides.flagged, flag_above)
        first = [_passed(passed, _all_events(sides, results, _), _)] if passed else []
        last = [_flagged(flagged, _)] if flagged else []
        n = max(results.routing.total - sum(part.n for part in first + last), 0)
        reviewed = Part(Fate.REVIEWED, n, _.ngettext("{n} reviewed", "{n} reviewed", n))
        is_own = (pass_below, flag_above) == (sides.passed.cut_off, sides.flagged.cut_off)
        if is_own and sides.reviewed.estimated_events is not None and not results.onset:
            held = _("events among them: {n}", n=_events(sides.reviewed, _))
            reviewed = replace(reviewed, detail=held)
        return Flow(name, "", [*first, *([reviewed] if n else []), *last])

    rows = [flow(now, sides.passed.cut_off, sides.flagged.cut_off)]
    if advice:
        rows.append(flow(_("Advised"), advice.pass_below, advice.flag_above))
    return rows


def _all_events(sides: Sides, results: Results, _: Wording) -> str:
    """Their number, or nothing where the three paths do not tell it."""
    paths = [one for one in (sides.passed, sides.reviewed, sides.flagged) if one.total]
    if results.onset or any(path.estimated_events is None for path in paths):
        return ""
    count = sum(path.estimated_events or 0 for path in paths)
    is_exact = all(path.labelled == path.total for path in paths)
    return _estimate(count, results.routing.total, _, is_exact=is_exact) if count else ""


def _events(path: Path, _: Wording) -> str:
    is_exact = path.labelled == path.total
    return _estimate(path.estimated_events or 0, path.total, _, is_exact=is_exact)


def _passed(path: Path, all_events: str, _: Wording) -> Part:
    text = _.ngettext("{n} passed as “no”", "{n} passed as “no”", path.total)
    part = Part(Fate.THROUGH, path.total, text)
    if path.estimated_events is None or not path.total:
        return part
    harm = _("events missed: {n}", n=_events(path, _))
    detail = _("of {n} events in all", n=all_events) if all_events else of_all_events(path, _)
    return replace(part, wrong=path.estimated_events, harm=harm, detail=detail)


def _flagged(path: Path, _: Wording) -> Part:
    text = _.ngettext("{n} flagged as “yes”", "{n} flagged as “yes”", path.total)
    part = Part(Fate.FLAGGED, path.total, text)
    if path.estimated_events is None or not path.total:
        return part
    alarms = path.total - path.estimated_events
    caught = _("events caught: {n}", n=_events(path, _))
    count = _estimate(alarms, path.total, _, is_exact=path.labelled == path.total)
    return replace(part, wrong=alarms, harm=_("false alarms: {n}", n=count), detail=caught)


def _estimate(count: float, whole: int, _: Wording, *, is_exact: bool) -> str:
    if not (count or is_exact):
        return _("none found")
    return _.count(count) if is_exact else _("about {n}", n=_.rough_count(count, of=whole))
