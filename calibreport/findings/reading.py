"""Findings on how the log was read."""

from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.results import Results
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.privacy import Cell, Policy
from calibreport.wording import WITHHELD, Wording


@rule(rank=240)
def rejected_rows(results: Results, _: Wording) -> Observation | None:
    if not results.rows.rejected:
        return None
    text = _.ngettext(
        "{n} row was unusable and is left out.",
        "{n} rows were unusable and are left out.",
        results.rows.rejected,
    )
    return Observation(Severity.INFO, text, _see_sources(_))


@rule(rank=250)
def skipped_answers(results: Results, _: Wording) -> Observation | None:
    if not results.rows.skipped:
        return None
    text = _.ngettext(
        "{n} call or answer had nothing to audit and is left out.",
        "{n} calls or answers had nothing to audit and are left out.",
        results.rows.skipped,
    )
    return Observation(Severity.INFO, text, _see_sources(_))


@rule(rank=260, placement=Placement.NOT_AS_NOTE)
def shared_ids(results: Results, _: Wording) -> Observation | None:
    if not results.origin.sharing_ids:
        return None
    text = _(
        "{n} decisions share an id with another but differ from it, so each counts.",
        n=_.count(results.origin.sharing_ids),
    )
    action = Action("export_copies_alike", _("If they are copies, export them alike."))
    return Observation(Severity.INFO, text, action)


@rule(rank=270)
def unpredicted_class(results: Results, _: Wording) -> Observation | None:
    if not results.origin.unpredicted_class:
        return None
    name, share = results.origin.unpredicted_class
    if name is WITHHELD:
        text = _(
            "One of the true classes is never predicted, so it counts as wrong: "
            "{share} of all checks in the log.",
            share=_.percent(share),
        )
    else:
        text = _(
            "The true class “{name}” is never predicted, so it counts as wrong: "
            "{share} of all checks in the log.",
            name=_.segment_value(name),
            share=_.percent(share),
        )
    details = Policy(results).explain(_, Cell.of_unpredicted_class(results.origin))
    advice = _("If it only means “not known yet”, leave it blank and audit again.")
    action = Action("blank_unknown_class", advice)
    return Observation(Severity.WARNING, text, action, details=details)


@rule(rank=280)
def ambiguous_dates(results: Results, _: Wording) -> Observation | None:
    if not results.origin.dates_ambiguous:
        return None
    text = _("The dates could have the day or the month first, so nothing is shown over time.")
    action = Action("give_date_order", _("Run again with --date-format dmy or mdy."))
    return Observation(Severity.INFO, text, action)


@rule(rank=290, placement=Placement.NOT_AS_NOTE)
def undated_rows(results: Results, _: Wording) -> Observation | None:
    if results.origin.dates_ambiguous or not results.origin.undated:
        return None
    text = _.ngettext(
        "{n} decision has no readable date and is missing from the figures over time.",
        "{n} decisions have no readable date and are missing from the figures over time.",
        results.origin.undated,
    )
    action = Action("check_time_column", _("Check the time column, or give its --date-format."))
    return Observation(Severity.INFO, text, action)


@rule(rank=300, placement=Placement.NOT_AS_NOTE)
def model_alias(results: Results, _: Wording) -> Observation | None:
    if not (results.service and results.service.has_model_alias):
        return None
    text = _("The log names the model by an alias, which would hide a change of version.")
    action = Action("log_model_version", _("Log the exact model version."))
    return Observation(Severity.INFO, text, action)


def _see_sources(_: Wording) -> Action:
    text = _("The report's last section says where and why.")
    return Action("see_sources", text, points_into_report=True)
