"""Findings on labels that are late or one-sided."""

from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.missing_labels import Days
from calibreport.analysis.results import Results
from calibreport.analysis.weighting.one_sided import Selection
from calibreport.findings.evidence import check_label_feed
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity, Verdict
from calibreport.wording import Wording

# Past this many runs of days, the answer counts them in place of listing them.
_RUNS_LISTED = 2


@rule(rank=42, placement=Placement.ALWAYS)
def labels_one_sided(results: Results, _: Wording) -> Observation | None:
    selection = results.missing_labels.selection
    if selection is Selection.ONLY_BAD_NEWS:
        advice = _(
            "If no news is good news, audit again with --settled-after DAYS, the time within "
            "which bad news arrives. Otherwise have a random sample reviewed."
        )
    elif selection is Selection.ONLY_GOOD_NEWS:
        advice = _("Record the other outcome too, or have a random sample reviewed.")
    else:
        return None
    text = f"{selection_sentence(results, _)} {_both_ways(results, _)}"
    return Observation(Severity.WARNING, text, Action("label_both_outcomes", advice))


@rule(rank=44, placement=Placement.ALWAYS)
def labels_delayed(results: Results, _: Wording) -> Observation | None:
    if results.missing_labels.selection is not Selection.DELAY:
        return None
    text = f"{selection_sentence(results, _)} {_both_ways(results, _)}"
    advice = _(
        "Audit this period again in {n} days, when more labels have arrived.",
        n=_.count(results.missing_labels.days_to_wait),
    )
    is_open = results.verdict is Verdict.INCONCLUSIVE
    severity = Severity.WARNING if is_open else Severity.INFO
    return Observation(severity, text, Action("await_labels", advice))


@rule(rank=46)
def days_unlabelled(results: Results, _: Wording) -> Observation | None:
    runs = results.missing_labels.unlabelled_days
    if not runs:
        return None
    days = ", ".join(_days(run, _) for run in runs[-_RUNS_LISTED:])
    if len(runs) > _RUNS_LISTED:
        days = _("{days} and some earlier days", days=days)
    text = _(
        "Next to no decision of {days} has a label, so the figures are for the other days.",
        days=days,
    )
    scope = _("except for {days}: not checked yet", days=days)
    return Observation(Severity.INFO, text, check_label_feed(_), scope=scope)


@rule(rank=233)
def young_decisions(results: Results, _: Wording) -> Observation | None:
    """Under --settled-after, the last days of the period may be outside the extract."""
    until, last_day = results.origin.settled_until, results.parameters.last_day
    if until is None or not results.rows.outside or (last_day and until >= last_day.isoformat()):
        return None
    text = _(
        "Decisions after {day} are left out, because bad news about them may still arrive.",
        day=_.day(until),
    )
    action = Action("await_settling", _("Audit again once those have settled."))
    return Observation(Severity.INFO, text, action, scope=_("up to {day}", day=_.day(until)))


def selection_sentence(results: Results, _: Wording) -> str:
    """Why the labelled decisions cannot speak for the rest."""
    selection, is_event = results.missing_labels.selection, results.counting.mode.states_event
    if selection is Selection.DELAY:
        return _("One outcome seems to be reported later than the other.")
    if selection is Selection.ONLY_BAD_NEWS:
        if is_event:
            return _("Only cases with the event seem to get a label.")
        return _("Only errors seem to get a label.")
    if is_event:
        return _("Only cases without the event seem to get a label.")
    return _("Only right decisions seem to get a label.")


def _both_ways(results: Results, _: Wording) -> str:
    return _(
        "So the report claims only what holds however the unchecked {share} turn out.",
        share=_.percent(results.missing_labels.pending_share),
    )


def _days(run: Days, _: Wording) -> str:
    last = _.day(run.last_day, "d MMM")
    return last if run.first_day == run.last_day else _.between(_.day(run.first_day, "d MMM"), last)
