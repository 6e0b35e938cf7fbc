"""Findings on what changed since the month before, and on whether the period is complete."""

from datetime import date

from calibreport.analysis.budget import WARNING_GAP
from calibreport.analysis.finding import Action, Doubt, Placement
from calibreport.analysis.over_time.changes import Change, Comparison, Direction, Measure
from calibreport.analysis.results import Results
from calibreport.findings.advice import follow_advice
from calibreport.findings.by_group.group_changes import find_the_change
from calibreport.findings.evidence.labels import check_label_feed
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity, Verdict
from calibreport.wording import Wording

# A long weekend without decisions does not make a month incomplete.
_QUIET_DAYS = 3
# Two ECEs that are closer than this are called similar.
_SIMILAR_ECE = 0.01
# Where fewer labels than this are expected, chance alone can halve their number.
_FEWEST_EXPECTED_LABELS = 50
_DAYS_LISTED = 7
DROP_CERTIFICATE = "drop_certificate"


@rule(rank=9, doubt=Doubt.STABILITY, placement=Placement.ALWAYS)
def changed_within_period(results: Results, _: Wording) -> Observation | None:
    onset = results.onset
    if onset is None:
        return None
    before, after = onset.before, onset.after
    real, stated = _.percents_apart(after.real_rate, after.stated_rate, after.accuracy_interval)
    earlier_real, earlier_stated = (
        _.percent(share, after.accuracy_interval)
        for share in (before.real_rate, before.stated_rate)
    )
    fields = {
        "day": _.day(onset.first_day),
        "stated": stated,
        "real": real,
        "earlier_stated": earlier_stated,
        "earlier_real": earlier_real,
    }
    if results.is_event:
        text = _(
            "Something changed around {day}. Since then it says {stated} and the event happens "
            "{real} of the time; before, {earlier_stated} and {earlier_real}.",
            **fields,
        )
    else:
        text = _(
            "Something changed around {day}. Since then it says {stated} and is right {real} of "
            "the time; before, {earlier_stated} and {earlier_real}.",
            **fields,
        )
    severity = Severity.INFO
    if onset.is_worse:
        is_overconfident = (after.mean_confidence or 0) > (after.accuracy or 0)
        is_grave = after.verdict is Verdict.MISLEADING and (is_overconfident or results.is_event)
        severity = Severity.CRITICAL if is_grave else Severity.WARNING
    return Observation(severity, text, find_the_onset(_))


@rule(rank=11, doubt=Doubt.SOME_DECISIONS, placement=Placement.ALWAYS)
def bad_days(results: Results, _: Wording) -> Observation | None:
    spot = next(iter(results.bad_spots), None)
    if spot is None:
        return None
    days = ", ".join(_.day(day, "d MMM") for day in spot.days[-_DAYS_LISTED:])
    if len(spot.days) > _DAYS_LISTED:
        days = _("{days} and some earlier days", days=days)
    real, stated = _.percents_apart(spot.accuracy, spot.confidence, None)
    text = _(
        "On {days} it said {stated} and was right {real} of the time, far less than on other days.",
        days=days,
        stated=stated,
        real=real,
    )
    action = Action("find_the_outage", _("Find out what happened then, and whether it can recur."))
    return Observation(Severity.CRITICAL if spot.is_critical else Severity.WARNING, text, action)


@rule(rank=130, doubt=Doubt.STABILITY)
def honesty_changed(results: Results, _: Wording) -> Observation | None:
    comparison = results.comparison
    if comparison is None or not (change := _worse_honesty(comparison)):
        return None
    text = change_sentence(change, _)
    return Observation(Severity.WARNING, text, find_the_change(results, _), _since(comparison, _))


@rule(rank=140, placement=Placement.NOT_AS_NOTE)
def confidence_shifted(results: Results, _: Wording) -> Observation | None:
    comparison = results.comparison
    if comparison is None or _worse_honesty(comparison):
        return None
    change = _material_change(comparison, Measure.MEAN_CONFIDENCE)
    if change is None:
        return None
    advice = _("The mix of cases or the model has shifted; check that review capacity still fits.")
    if not results.parameters.is_routing_given:
        advice = _("The mix of cases or the model has shifted; check that this was expected.")
    action = Action("check_capacity", advice)
    return Observation(Severity.INFO, change_sentence(change, _), action, _since(comparison, _))


@rule(rank=150, rests_on_threshold=True)
def errors_changed(results: Results, _: Wording) -> Observation | None:
    comparison = results.comparison
    if comparison is None:
        return None
    change = _material_change(comparison, Measure.ERROR_RATE)
    if change is None or change.direction is not Direction.UP:
        return None
    text = change_sentence(change, _)
    return Observation(Severity.WARNING, text, find_the_change(results, _), _since(comparison, _))


@rule(rank=160, placement=Placement.NOT_AS_NOTE)
def certificate_broken(results: Results, _: Wording) -> Observation | None:
    comparison = results.comparison
    if comparison is None or comparison.certificate is None or results.is_forecast:
        return None
    check = comparison.certificate
    if check.over_target is None or not check.over_target.is_real:
        return None
    target = results.routing.target_error
    fields = {
        "month": _.month(comparison.before),
        "threshold": _.threshold(check.threshold),
        "target": _.stated_percent(target),
        "real": _.percent_beside(check.error_rate, target, check.error_interval),
    }
    if results.advice and results.advice.threshold_for:  # It may name the same one for the rest.
        text = _(
            "In {month}, {threshold} for all groups alike met the {target} target. "
            "With no group set apart, it no longer does: {real} are wrong.",
            **fields,
        )
    else:
        text = _(
            "In {month}, a threshold of {threshold} met the {target} target. "
            "It no longer does: {real} are wrong.",
            **fields,
        )
    is_warning = results.parameters.target_error is not None
    if results.advice:
        action = Action(
            DROP_CERTIFICATE,
            _("Go by this audit's advice, which rests on the newer checks."),
            headline=follow_advice(results, _).headline,
        )
    else:
        advice = _("Do not count on that threshold to meet the target any more.")
        action = Action(DROP_CERTIFICATE, advice)
    return Observation(Severity.WARNING if is_warning else Severity.INFO, text, action)


@rule(rank=190)
def incomplete_month(results: Results, _: Wording) -> Observation | None:
    span, parameters = results.span, results.parameters
    month_start, month_end = parameters.first_day, parameters.last_day
    if not (span and parameters.month and month_start and month_end):
        return None
    missing_at_start = (date.fromisoformat(span.first_day) - month_start).days
    missing_at_end = (month_end - date.fromisoformat(span.last_day)).days
    # The synthetic log holds its whole month, whatever the date is.
    is_running = month_start <= results.today <= month_end and not parameters.synthetic
    if max(missing_at_start, missing_at_end) <= _QUIET_DAYS and not is_running:
        return None
    text = _(
        "The month is incomplete: the log covers {first} to {last}.",
        first=_.day(span.first_day),
        last=_.day(span.last_day),
    )
    action = Action("await_whole_month", _("Audit again once the log holds the whole month."))
    return Observation(Severity.INFO, text, action)


@rule(rank=200)
def labels_lagging(results: Results, _: Wording) -> Observation | None:
    span = results.span
    missing = results.missing_labels
    if span is None or missing.selection:
        return None
    if not span.labels_lag:
        return _fewer_labels_than_last_month(results, _)
    text = _(
        "Labels are still arriving, or have stopped: "
        "{late} of the latest decisions have one, against {early} before.",
        late=_.percent(span.labelled_late),
        early=_.percent(span.labelled_early),
    )
    if missing.unlabelled_days and span.labelled_late:
        return None  # The finding on those days has said it.
    severity = Severity.INFO if span.labelled_late else Severity.WARNING
    return Observation(severity, text, check_label_feed(_))


def find_the_onset(_: Wording) -> Action:
    advice = _("Find out what changed. All advice on thresholds here rests on the days since.")
    return Action("find_the_onset", advice, headline=_("Find out what changed on that day."))


def change_sentence(change: Change, _: Wording) -> str:
    if change.measure is Measure.ECE:
        return _honesty_sentence(change, _)
    before, now = _.percent(change.before), _.percent(change.now)
    if before == now or change.measure is Measure.ERROR_RATE:
        before, now = _.fine_percent(change.before), _.fine_percent(change.now)
    subject = {
        Measure.MEAN_CONFIDENCE: _("The average stated confidence"),
        Measure.ACCURACY: _("The share of right decisions"),
        Measure.COVERAGE: _("The share that goes through"),
        Measure.ERROR_RATE: _("The error rate of what goes through"),
    }[change.measure]
    if change.direction is Direction.UP:
        return _("{subject} rose from {before} to {now}.", subject=subject, before=before, now=now)
    return _("{subject} fell from {before} to {now}.", subject=subject, before=before, now=now)


def _honesty_sentence(change: Change, _: Wording) -> str:
    if abs(change.now - change.before) < _SIMILAR_ECE:
        return _(
            "The confidence now errs in different places than before, "
            "although the average gap is similar."
        )
    points = {"before": _.points(change.before), "now": _.points(change.now)}
    if change.now > change.before:
        return _("The gap between stated and real grew from {before} to {now} points.", **points)
    return _("The gap between stated and real shrank from {before} to {now} points.", **points)


def _material_change(comparison: Comparison, measure: Measure) -> Change | None:
    change = comparison.of(measure)
    return change if change and change.direction and change.size >= WARNING_GAP else None


def _worse_honesty(comparison: Comparison) -> Change | None:
    """A change in the gaps between stated and real, unless it made the ECE clearly smaller."""
    change = _material_change(comparison, Measure.ECE)
    if change is None or change.direction is not Direction.UP:
        return None
    return change if change.now > change.before - _SIMILAR_ECE else None


def _since(comparison: Comparison, _: Wording) -> str:
    return _("Since {month}:", month=_.month(comparison.before))


def _fewer_labels_than_last_month(results: Results, _: Wording) -> Observation | None:
    if results.comparison is None:
        return None
    before, now = results.periods[-2:]
    share_before = before.n / (before.n + before.pending)
    share_now = now.n / (now.n + now.pending)
    expected = share_before * (now.n + now.pending)
    if now.n >= expected / 2 or min(before.n, expected) < _FEWEST_EXPECTED_LABELS:
        return None
    text = _(
        "Labels are still arriving, or have stopped: "
        "{now} of decisions have one, against {before} the month before.",
        now=_.percent(share_now),
        before=_.percent(share_before),
    )
    return Observation(Severity.INFO if now.n else Severity.WARNING, text, check_label_feed(_))
