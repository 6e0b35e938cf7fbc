"""Findings on what changed since the month before, and on whether the period is complete."""

from collections.abc import Iterator
from datetime import date

from calibreport.analysis.budget import WARNING_GAP, Gap
from calibreport.analysis.changes import Change
from calibreport.analysis.results import Finding, Results
from calibreport.dates import today
from calibreport.findings.routing import threshold_finding
from calibreport.wording import Wording

# A long weekend without decisions does not make a month incomplete.
_QUIET_DAYS = 3
_SIMILAR = 0.01


def change_sentence(change: Change, _: Wording) -> str:
    before, now = _.percent(change.before), _.percent(change.now)
    if before == now or change.measure == "error_rate":
        before, now = (_.percent(value, (value, value)) for value in (change.before, change.now))
    if change.measure == "ece":
        before, now = _.decimal(change.before * 100, 1), _.decimal(change.now * 100, 1)
        if abs(change.now - change.before) < _SIMILAR:
            return _(
                "The confidence now errs in different places than before, although the average gap is similar."
            )
        if change.now > change.before:
            return _(
                "The gap between stated and real grew from {before} to {now} points.",
                before=before,
                now=now,
            )
        return _(
            "The gap between stated and real shrank from {before} to {now} points.",
            before=before,
            now=now,
        )
    subject = {
        "mean_confidence": _("The average stated confidence"),
        "accuracy": _("The share of right decisions"),
        "coverage": _("The share that goes through"),
        "error_rate": _("The error rate of what goes through"),
    }[change.measure]
    if change.direction == "up":
        return _("{subject} rose from {before} to {now}.", subject=subject, before=before, now=now)
    return _("{subject} fell from {before} to {now}.", subject=subject, before=before, now=now)


def changes(results: Results, _: Wording) -> Iterator[Finding]:
    if results.comparison is None:
        return
    since = _("Since {month}:", month=_.month(results.comparison.before))
    real = {
        change.measure: change
        for change in results.comparison.changes
        if change.direction and change.size >= WARNING_GAP
    }
    investigate = _("Find out what changed in the system or in its inputs.")
    if (
        (change := real.get("ece"))
        and change.direction == "up"
        and change.now > change.before - _SIMILAR
    ):
        yield Finding(
            "honesty_changed", "warning", f"{since} {change_sentence(change, _)}", investigate
        )
    elif change := real.get("mean_confidence"):
        action = _(
            "The mix of cases or the model has shifted; check that review capacity still fits."
        )
        yield Finding("confidence_shifted", "info", f"{since} {change_sentence(change, _)}", action)
    if (change := real.get("error_rate")) and change.direction == "up":
        text = f"{since} {change_sentence(change, _)}"
        yield threshold_finding(
            "errors_changed", Gap(change.size, 1e-9), text, investigate, results, _
        )


def last_certificate(results: Results, _: Wording) -> Iterator[Finding]:
    check = results.comparison.certificate if results.comparison else None
    if results.comparison and check and check.over_target and check.over_target.is_real:
        text = _(
            "The threshold certified in {month}, {threshold}, no longer meets the {target} target: {real} are wrong.",
            month=_.month(results.comparison.before),
            threshold=_.threshold(check.threshold),
            target=_.stated_percent(results.routing.target_error),
            real=_.percent(check.error_rate, check.error_interval),
        )
        is_warning = results.parameters.target_error is not None and check.over_target.is_material
        yield Finding(
            "certificate_broken",
            "warning" if is_warning else "info",
            text,
            _("Stop relying on that certificate."),
        )


def completeness(results: Results, _: Wording) -> Iterator[Finding]:
    span, parameters = results.span, results.parameters
    if span is None:
        return
    if parameters.month and parameters.first_day and parameters.last_day:
        missing_start = (date.fromisoformat(span.first_day) - parameters.first_day).days
        missing_end = (parameters.last_day - date.fromisoformat(span.last_day)).days
        is_running = parameters.first_day <= today(parameters.timezone) <= parameters.last_day
        if max(missing_start, missing_end) > _QUIET_DAYS or (
            is_running and not parameters.synthetic
        ):
            text = _(
                "The month is incomplete: the log covers {first} to {last}.",
                first=_.day(span.first_day),
                last=_.day(span.last_day),
            )
            yield Finding(
                "incomplete_month",
                "info",
                text,
                _("Audit again once the log holds the whole month."),
            )
    action = _("Check that labels still come in, and audit again when they have.")
    if span.labels_lag:
        text = _(
            "Labels are still arriving, or have stopped: "
            "{late} of the latest decisions have one, against {early} before.",
            late=_.percent(span.labelled_late),
            early=_.percent(span.labelled_early),
        )
        yield Finding("labels_lagging", "info" if span.labelled_late else "warning", text, action)
    elif results.comparison:
        before, now = results.periods[-2:]
        share_before, share_now = (month.n / (month.n + month.pending) for month in (before, now))
        expected = share_before * (now.n + now.pending)
        if now.n < expected / 2 and min(before.n, expected) >= 50:
            text = _(
                "Labels are still arriving, or have stopped: "
                "{now} of decisions have one, against {before} the month before.",
                now=_.percent(share_now),
                before=_.percent(share_before),
            )
            yield Finding("labels_lagging", "info" if now.n else "warning", text, action)
