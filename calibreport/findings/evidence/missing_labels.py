"""Findings on labels that are late or one-sided."""

from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.omissions.missing_labels import Days
from calibreport.analysis.omissions.silence import Lack, Silence
from calibreport.analysis.results import Results
from calibreport.analysis.weighting.one_sided import Selection
from calibreport.findings.evidence.labels import check_label_feed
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
    advice = _.ngettext(
        "Audit this period again in {n} day, when more labels have arrived.",
        "Audit this period again in {n} days, when more labels have arrived.",
        results.missing_labels.days_to_wait or 0,
    )
    is_open = results.verdict is Verdict.INCONCLUSIVE
    severity = Severity.WARNING if is_open else Severity.INFO
    return Observation(severity, text, Action("await_labels", advice))


@rule(rank=45, placement=Placement.ALWAYS)
def bad_news_missing(results: Results, _: Wording) -> Observation | None:
    silence, join = results.silence, results.origin.labels
    if silence is None:
        return None
    action = check_label_feed(_)
    if silence.lack is Lack.UNMATCHED and join:
        advice = _(
            "Correct the ids of those {n} labels or, if they are of another period, remove them.",
            n=_.count(join.orphan),
        )
        action = Action("match_labels", advice)
    elif silence.lack is Lack.SETTLED_TOO_SOON:
        advice = _("Audit again with --settled-after {n} or more.", n=silence.days_to_settle)
        action = Action("settle_later", advice)
    return Observation(Severity.WARNING, silence_sentence(silence, _), action)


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


def silence_sentence(silence: Silence, _: Wording) -> str:
    counts = {"due": _.rough_count(silence.due), "reported": _.count(silence.reported)}
    share = _.percent(silence.missing_share)
    if silence.lack is Lack.NO_BAD_NEWS:
        return _("No bad news was reported, where about {due} cases were expected.", **counts)
    if silence.lack is Lack.UNMATCHED:
        return _(
            "Bad news was reported in {reported} cases, where about {due} were expected. "
            "Labels that match no decision could be the rest.",
            **counts,
        )
    if silence.lack is Lack.DRIES_UP:
        return _(
            "Bad news dries up: the last days have {reported} cases, where about {due} were "
            "expected. It may still be on its way.",
            **counts,
        )
    if silence.lack is Lack.SETTLED_TOO_SOON:
        return _(
            "Going by its delays, {share} or more of the bad news is still to come.", share=share
        )
    return _("{share} of decisions were made on days that have no labels.", share=share)


def selection_sentence(results: Results, _: Wording) -> str:
    """Why the labelled decisions cannot speak for the rest."""
    selection, is_event = results.missing_labels.selection, results.counting.mode.states_event
    if selection is Selection.DELAY:
        if is_event and results.missing_labels.hits_are_late:
            return _("Events seem to be reported later than other outcomes.")
        if is_event:
            return _("Events seem to be reported sooner than other outcomes.")
        if results.missing_labels.hits_are_late:
            return _("Errors seem to be reported sooner than right decisions.")
        return _("Errors seem to be reported later than right decisions.")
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
