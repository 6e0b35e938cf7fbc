"""The main sentences of an audit with cut-offs: what is passed, what is flagged, what is proven."""

from calibreport.analysis.results import Results
from calibreport.analysis.routing.sides import Path, Sides
from calibreport.findings.events import of_all_events
from calibreport.origin import Role
from calibreport.report.sentences.obstacles import why_unproven
from calibreport.wording import Wording


def own_sides(sides: Sides, results: Results, _: Wording) -> str:
    """What the audit's own cut-offs decide."""
    parts = []
    if sides.passed.cut_off is not None:
        parts.append(passing(sides.passed, results, _))
    if sides.flagged.cut_off is not None:
        parts.append(flagging(sides.flagged, results, _))
    if sides.reviewed.total:
        parts.append(
            _.ngettext("{n} case goes to review.", "{n} cases go to review.", sides.reviewed.total)
        )
    return " ".join(parts)


def passing(path: Path, results: Results, _: Wording) -> str:
    """What a cut-off passes. The slider shows this for every cut-off."""
    if not path.total:
        return _("Under {cut_off}, no case is passed.", cut_off=_.threshold(path.cut_off))
    figures = _volume(path, results, _)
    volume = _.ngettext(
        "Under {cut_off}, {n} of {total} cases ({share}) is passed without review.",
        "Under {cut_off}, {n} of {total} cases ({share}) are passed without review.",
        path.total,
        **figures,
    )
    if path.estimated_events is None:
        return f"{volume} {_too_few_checks(_)}"
    if path.labelled < path.total and not path.events and path.share_of_events_interval:
        none_found = _(
            "Checks on {checked} of them found no event, "
            "but they could hold up to {share} of all events.",
            checked=_.count(path.labelled),
            share=_.percent(path.share_of_events_interval[1]),
        )
        return f"{volume} {_as_weighted(none_found, results, _)}"
    if path.labelled == path.total:
        missed = _.ngettext("That misses {n} event.", "That misses {n} events.", path.events)
    else:
        missed = _(
            "Checks on {checked} of them put the missed events at about {n}.",
            checked=_.count(path.labelled),
            n=_.rough_count(path.estimated_events, of=path.total),
        )
    if path.share_of_events is None:
        return f"{volume} {missed}"
    share = _(
        "This is {share} of all events (likely {range}).",
        share=_.percent(path.share_of_events, path.share_of_events_interval),
        range=_.percent_range(path.share_of_events_interval),
    )
    return " ".join([volume, missed, _as_weighted(share, results, _)])


def flagging(path: Path, results: Results, _: Wording) -> str:
    """What a cut-off flags. The slider shows this for every cut-off."""
    if not path.total:
        return _("From {cut_off}, no case is flagged.", cut_off=_.threshold(path.cut_off))
    figures = _volume(path, results, _)
    volume = _.ngettext(
        "From {cut_off}, {n} of {total} cases ({share}) is flagged.",
        "From {cut_off}, {n} of {total} cases ({share}) are flagged.",
        path.total,
        **figures,
    )
    if path.estimated_events is None:
        return f"{volume} {_too_few_checks(_)}"
    if path.labelled == path.total:
        alarms = _.ngettext(
            "{n} of them was a false alarm.",
            "{n} of them were false alarms.",
            path.total - path.events,
        )
    else:
        alarms = _(
            "Checks on {checked} of them put the false alarms at about {n}.",
            checked=_.count(path.labelled),
            n=_.rough_count(path.total - path.estimated_events, of=path.total),
        )
    if path.share_of_events is None:
        return f"{volume} {alarms}"
    share = _(
        "The flags catch {share} of all events (likely {range}).",
        share=_.percent(path.share_of_events, path.share_of_events_interval),
        range=_.percent_range(path.share_of_events_interval),
    )
    return " ".join([volume, alarms, _as_weighted(share, results, _)])


def pass_certification(sides: Sides, results: Results, _: Wording) -> str:
    target = _.stated_percent(results.routing.target_error)
    safe = sides.certified_pass
    if safe is None:
        return _(
            "No cut-off is proven to keep events at or under {target} of passed cases: {reason}.",
            target=target,
            reason=why_unproven(sides.pass_certificate.obstacle, _),
        )
    return _(
        "The highest cut-off proven to keep events at or under {target} of passed cases is "
        "{cut_off}; it passes {share} of cases, and misses {events}.",
        target=target,
        cut_off=_.threshold(safe.cut_off),
        share=_.percent(safe.total / results.routing.total),
        events=of_all_events(safe, _),
    )


def flag_certification(sides: Sides, results: Results, _: Wording) -> str:
    target = _.stated_percent(results.routing.target_error)
    safe = sides.certified_flag
    if safe is None:
        return _(
            "No cut-off is proven to keep false alarms at or under {target} of flags: {reason}.",
            target=target,
            reason=why_unproven(sides.flag_certificate.obstacle, _),
        )
    return _(
        "The lowest cut-off proven to keep false alarms at or under {target} of flags is "
        "{cut_off}; it flags {share} of cases, and catches {events}.",
        target=target,
        cut_off=_.threshold(safe.cut_off),
        share=_.percent(safe.total / results.routing.total),
        events=of_all_events(safe, _),
    )


def _volume(path: Path, results: Results, _: Wording) -> dict[str, str]:
    total = results.routing.total
    return {
        "cut_off": _.threshold(path.cut_off),
        "total": _.count(total),
        "share": _.percent(path.total / total),
    }


def _too_few_checks(_: Wording) -> str:
    return _("How many of them are events is unknown, because too few were checked.")


def _as_weighted(sentence: str, results: Results, _: Wording) -> str:
    if Role.WEIGHT not in results.origin.columns:
        return sentence
    return sentence + " " + _("That share is weighted by importance.")
