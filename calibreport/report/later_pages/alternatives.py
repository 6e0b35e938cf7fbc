"""The advised threshold beside the others, in one table."""

from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval
from calibreport.frozen import frozen
from calibreport.report.later_pages.tables import threshold_rows
from calibreport.wording import Wording


@frozen
class Alternative:
    name: str
    figures: Approval
    note: str
    is_advised: bool


def alternatives(results: Results, _: Wording) -> list[Alternative]:
    """The only place that names other thresholds than the advised one."""
    routing, advice = results.routing, results.advice
    now = _("now") if results.parameters.is_routing_given else _("supposed")
    marks: list[tuple[float | None, str]] = []
    if routing.required_interval and results.parameters.is_routing_given:
        promise = _.stated_percent(routing.threshold)
        marks.append((routing.required_interval[1], _("each right {promise}", promise=promise)))
    target = _.stated_percent(routing.target_error)
    # For an event, a proof must come with the share of events missed, which a note has no room for.
    if not results.counting.mode.states_event:
        marks.append((routing.certified_threshold, _("lowest proven for {target}", target=target)))
    if routing.costs and routing.costs.saving:
        marks.append((routing.costs.cheapest_threshold, _("cheapest seen")))
    if not routing.threshold_for:
        marks.append((routing.threshold, now))
    if advice:
        marks.append((advice.single_threshold, _("best without groups")))
    advised = advice.threshold if advice and not advice.threshold_for else None
    if results.is_forecast:
        advised = None
    marks.append((advised, _("advised")))

    notes: dict[float, list[str]] = {}
    for threshold, note in marks:
        if threshold is not None:
            notes.setdefault(threshold, []).insert(0, note)
    rows = [
        Alternative(
            _.threshold(row.threshold),
            row,
            ", ".join(notes.get(row.threshold or 0, [])),
            row.threshold == advised,
        )
        for row in threshold_rows(routing, list(notes))
    ]
    is_kept = bool(advice and not advice.is_change)
    if routing.threshold_for and not is_kept:
        rows.append(Alternative(_("By group"), routing, now, is_advised=False))
    if advice and advice.threshold_for:
        note = ", ".join([_("advised"), *([now] if is_kept else [])])
        rows.append(Alternative(_("By group"), advice, note, is_advised=True))
    return rows
