"""Findings on how the log was read."""

from calibreport.analysis.finding import Action, Placement
from calibreport.analysis.omissions.withholding import LeftOutCheck
from calibreport.analysis.results import Results
from calibreport.errors import quoted
from calibreport.findings.rule import Observation, rule
from calibreport.grades import Severity
from calibreport.privacy import Cell, Policy
from calibreport.wording import WITHHELD, Wording

# From this share of the labels, those that miss their decision weaken the audit noticeably.
_MANY_NEAR_MISSES = 0.05
_MOST_NAMED = 3


@rule(rank=35, placement=Placement.ALWAYS)
def left_out_matter(results: Results, _: Wording) -> Observation | None:
    check = results.left_out_check
    is_withheld = check is not None and (check.withholds_verdict or check.withholds_certificate)
    if check is None or not (is_withheld or check.differ):
        return None
    # A proof of the example target is nothing that the user asked for.
    has_target = results.parameters.target_error is not None
    is_serious = check.withholds_verdict or (check.withholds_certificate and has_target)
    advice = _("Have engineering correct the rows and labels that were left out, then audit again.")
    severity = Severity.WARNING if is_serious else Severity.INFO
    return Observation(severity, left_out_sentence(check, _), Action("correct_rows", advice))


def left_out_sentence(check: LeftOutCheck, _: Wording) -> str:
    if check.differ:
        cause = _.ngettext(
            "{n} outcome could not be used, and it is unlike the rest.",
            "{n} outcomes could not be used, and they are unlike the rest.",
            check.n,
        )
    else:
        cause = _.ngettext(
            "{n} outcome could not be used.", "{n} outcomes could not be used.", check.n
        )
    if check.withholds_verdict:
        effect = _("That could change the verdict or the safe threshold, so neither is given.")
    elif check.withholds_certificate:
        effect = _("That could hide enough errors to miss the target, so no threshold is proven.")
    else:
        effect = _("The figures may be slightly off, but the conclusions hold either way.")
    return f"{cause} {effect}"


@rule(rank=235)
def labels_nearly_match(results: Results, _: Wording) -> Observation | None:
    near, join = results.origin.near_misses, results.origin.labels
    if near is None or join is None:
        return None
    text = _.ngettext(
        "{n} label is unused, because its id differs from a decision's in letter case, hyphens or "
        "leading zeros.",
        "{n} labels are unused, because their ids differ from a decision's in letter case, hyphens "
        "or leading zeros.",
        near.n,
    )
    details = " ".join(
        _(
            "The labels have {label} where the log has {log}.",
            label=quoted([label]),
            log=quoted([log]),
        )
        for label, log in near.examples
    )
    is_many = near.n >= _MANY_NEAR_MISSES * (near.n + join.matched)
    action = Action("spell_ids_alike", _("Spell the ids alike in both files, then audit again."))
    return Observation(
        Severity.WARNING if is_many else Severity.INFO, text, action, details=details
    )


@rule(rank=237)
def files_left_out(results: Results, _: Wording) -> Observation | None:
    names = [one.name for one in results.origin.files_left_out if one.reason.may_hide_decisions]
    if not names:
        return None
    text = _.ngettext(
        "{n} file or folder was not read, being a backup or of an unknown type: {names}.",
        "{n} files or folders were not read, being backups or of unknown types: {names}.",
        len(names),
        names=_first_few(names),
    )
    advice = _("If any holds more of the log, name it beside the folder.")
    return Observation(Severity.INFO, text, Action("name_files", advice))


@rule(rank=238)
def columns_not_searched(results: Results, _: Wording) -> Observation | None:
    names = results.origin.unsearched_columns
    if not names:
        return None
    text = _.ngettext(
        "The log is so wide that {n} column was not searched for causes: {names}.",
        "The log is so wide that {n} columns were not searched for causes: {names}.",
        len(names),
        names=_first_few(names),
    )
    advice = _("Name any that may matter with --by or --cluster.")
    return Observation(Severity.INFO, text, Action("name_columns", advice))


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + ("…" if len(names) > _MOST_NAMED else "")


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
    if results.parameters.each:
        text = _.ngettext(
            "{n} record or item had nothing to audit and is left out.",
            "{n} records or items had nothing to audit and are left out.",
            results.rows.skipped,
        )
        return Observation(Severity.INFO, text, _see_sources(_))
    text = _.ngettext(
        "{n} call or answer had nothing to audit and is left out.",
        "{n} calls or answers had nothing to audit and are left out.",
        results.rows.skipped,
    )
    return Observation(Severity.INFO, text, _see_sources(_))


@rule(rank=260, placement=Placement.NOT_AS_NOTE)
def shared_ids(results: Results, _: Wording) -> Observation | None:
    if not results.origin.sharing_ids or results.parameters.repeats:
        return None
    text = _(
        "{n} decisions share an id with another, and each of them counts.",
        n=_.count(results.origin.sharing_ids),
    )
    action = Action("merge_repeats", _("If each id is one decision, run with --repeats merge."))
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
