"""Findings on how much the log can tell."""

from collections.abc import Iterator

from calibreport.analysis.results import Finding, Results
from calibreport.origin import TRUTH_ROLES
from calibreport.wording import Wording

NOTABLE_UNKNOWN = 0.01


def labels(results: Results, _: Wording) -> Iterator[Finding]:
    rows, least = results.rows, results.parameters.min_labelled
    share = rows.labelled / rows.in_extract
    if least is not None and share < least:
        text = _(
            "Only {share} of decisions have a label; at least {least} should.",
            share=_.percent(share),
            least=_.stated_percent(least),
        )
        yield Finding(
            "too_few_labels",
            "critical",
            text,
            _("Check that labels still come in, and audit again when they have."),
        )

    needed = results.labels_needed or 0
    if needed <= rows.pending:
        action = _(
            "Have about {n} more decisions reviewed, picked at random (calibreport sample picks them).",
            n=_.count(needed),
        )
    else:
        action = _(
            "About {n} more checked decisions would settle it. Audit a longer period.",
            n=_.count(needed),
        )
    if not rows.labelled:
        text = _("No decision has been checked against its outcome yet.")
        if not results.origin.labels and not results.origin.columns.keys() & TRUTH_ROLES:
            action += " " + _("If outcomes exist, point to them with --correct or --labels.")
        yield Finding("no_labels", "info", text, action)
    elif results.unknown_share >= NOTABLE_UNKNOWN:
        blind = [stratum for stratum in results.strata if not stratum.n]
        text = _(
            "Nothing is known about {share} of decisions: none stated at {range} has been checked.",
            share=_.percent(results.unknown_share),
            range=", ".join(
                _.between(_.threshold(stratum.low), _.threshold(stratum.high)) for stratum in blind
            ),
        )
        if not blind:
            text = _(
                "Nothing is known about {share} of decisions: none of their kind has been checked.",
                share=_.percent(results.unknown_share),
            )
        yield Finding(
            "unlabelled_traffic",
            "info",
            text,
            action if needed else _("Have some of them reviewed."),
        )
    elif needed:
        text = _.ngettext(
            "{n} checked decision is too few for a verdict.",
            "{n} checked decisions are too few for a verdict.",
            rows.labelled,
        )
        yield Finding(
            "inconclusive",
            "info",
            text,
            action + " " + _("Until then, treat the confidence as unverified."),
        )


def uneven_labels(results: Results, _: Wording) -> Iterator[Finding]:
    if results.strata_split_by:
        text = _(
            "How often decisions were checked depends on {column}, so the main figures correct for that.",
            column=results.strata_split_by,
        )
        yield Finding(
            "uneven_labels",
            "info",
            text,
            _("Spread the checks more evenly; the figures will be sharper."),
        )


def left_out(results: Results, _: Wording) -> Iterator[Finding]:
    rows, origin = results.rows, results.origin
    if rows.rejected:
        text = _.ngettext(
            "{n} row was unusable and is left out.",
            "{n} rows were unusable and are left out.",
            rows.rejected,
        )
        yield Finding(
            "rejected_rows", "info", text, _("The report's last section says where and why.")
        )
    if rows.skipped:
        text = _.ngettext(
            "{n} call or answer had nothing to audit and is left out.",
            "{n} calls or answers had nothing to audit and are left out.",
            rows.skipped,
        )
        yield Finding(
            "skipped_answers", "info", text, _("The report's last section says where and why.")
        )
    if origin.sharing_ids:
        text = _(
            "{n} decisions share an id with another but differ from it, so each counts.",
            n=_.count(origin.sharing_ids),
        )
        yield Finding("shared_ids", "info", text, _("If they are copies, export them alike."))
    if origin.unpredicted_class:
        name, share = origin.unpredicted_class
        text = _(
            "The true class “{name}” is never predicted, so it counts as wrong: {share} of all checks in the log.",
            name=_.segment_value(name),
            share=_.percent(share),
        )
        yield Finding(
            "unpredicted_class",
            "warning",
            text,
            _("If it only means “not known yet”, leave it blank and audit again."),
        )
    if origin.dates_ambiguous:
        text = _("The dates could have the day or the month first, so nothing is shown over time.")
        yield Finding(
            "ambiguous_dates", "info", text, _("Run again with --date-format dmy or mdy.")
        )
    elif origin.undated:
        text = _.ngettext(
            "{n} decision has no readable date and is missing from the figures over time.",
            "{n} decisions have no readable date and are missing from the figures over time.",
            origin.undated,
        )
        yield Finding(
            "undated_rows", "info", text, _("Check the time column, or give its --date-format.")
        )
    if origin.mode == "jev" and any(
        one.column == "model" and one.value.endswith("latest") for one in results.segments
    ):
        text = _("The log names the model by an alias, which would hide a change of version.")
        yield Finding("model_alias", "info", text, _("Log the exact model version."))
