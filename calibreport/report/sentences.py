"""The first page's sentences, which the terminal and the Markdown summary repeat."""

import math
from dataclasses import replace

from calibreport.analysis.results import Finding, Results
from calibreport.analysis.routing import Approval
from calibreport.analysis.verdict import grade
from calibreport.findings.calibration import bucket_sentence
from calibreport.findings.evidence import NOTABLE_UNKNOWN
from calibreport.findings.over_time import change_sentence
from calibreport.origin import LeftOut
from calibreport.wording import Wording

_EXCEPTIONS = {
    "at_threshold",
    "above_threshold",
    "approved_errors",
    "bucket_gap",
    "segment_miscalibrated",
    "segment_threshold",
    "segments_cancel",
}
# What the headline figures would hide.
_ALWAYS_FIRST = {"at_threshold", "above_threshold", "segment_threshold", "segments_cancel"}
# Notes that are never worth a place on the first page.
_MINOR = {"confidence_shifted", "certificate_broken", "model_alias", "undated_rows", "shared_ids"}
# The room for findings on the first page of the PDF.
_LINES, _LINE_LENGTH = 16.5, 88


def exceptions(results: Results) -> list[Finding]:
    """Findings that a good verdict must not hide."""
    return [
        finding
        for finding in results.findings
        if finding.severity != "info" and finding.code in _EXCEPTIONS
    ]


def answer(results: Results, _: Wording) -> str:
    """The answer to "can we trust the number?"."""
    codes = [finding.code for finding in exceptions(results)]
    if results.verdict == "misleading":
        return _("No. It is misleading.")
    if results.verdict == "needs_attention":
        return _("Only partly. It needs attention.")
    if results.verdict == "inconclusive":
        return (
            _("It is too early to say, but one fault is already clear.")
            if codes
            else _("It is too early to say.")
        )
    if codes and codes[0] in ("at_threshold", "above_threshold", "approved_errors"):
        return _("Not for decisions that skip review; only on average.")
    return _("Not everywhere; only on average.") if codes else _("Yes. It is well calibrated.")


def lead(results: Results, _: Wording) -> str:
    """The conclusion, in numbers."""
    if results.verdict in ("well_calibrated", "inconclusive") and (found := exceptions(results)):
        return found[0].text
    measured = [bucket for bucket in results.buckets if bucket.shortfall]
    if not measured:
        return _(
            "It states {stated} on average, but no outcome is known yet.",
            stated=_.percent(results.mean_confidence),
        )
    if results.verdict == "inconclusive" and results.unknown_share >= NOTABLE_UNKNOWN:
        share = _.percent(results.unknown_share)
        return _(
            "No outcome is known for {share} of decisions, and the rest cannot speak for them.",
            share=share,
        )
    if results.verdict == "inconclusive":
        low, high = results.ece_interval
        points = _.decimal_range((low * 100, high * 100), 0)
        return _(
            "The gap between what it says and what happens could be anywhere from {range} points.",
            range=points,
        )
    is_good = results.verdict == "well_calibrated"
    telling = max(measured, key=lambda bucket: bucket.share if is_good else bucket.part_of_ece)
    return bucket_sentence(telling, results, _)


def straddled_limit(results: Results) -> float | None:
    """The limit that the ECE's interval reaches across, if the verdict could be another."""
    limits = results.parameters.ece_limits
    if (
        results.ece is None
        or results.verdict == "inconclusive"
        or len({grade(end, limits) for end in results.ece_interval}) == 1
    ):
        return None
    low, high = results.ece_interval
    return min(
        (limit for limit in limits[1:] if low <= limit < high),
        key=lambda limit: abs(limit - (results.ece or 0)),
    )


def approval(row: Approval, results: Results, _: Wording) -> str:
    """What a threshold lets through. The slider shows this same sentence for every other threshold."""
    total, threshold = results.rows.in_extract, _.threshold(row.threshold)
    if not row.approved_total:
        return _("At {threshold}, no decision goes through: all go to review.", threshold=threshold)
    volume = _.ngettext(
        "At {threshold}, {n} of {total} decisions ({share}) goes through without review.",
        "At {threshold}, {n} of {total} decisions ({share}) go through without review.",
        row.approved_total,
        threshold=threshold,
        total=_.count(total),
        share=_.percent(row.approved_total / total),
    )
    implied = (row.implied_error_rate or 0) * row.approved_total
    promise = _(
        "If its confidence were accurate, about {n} would be wrong.",
        n=_.decimal(implied, int(0 < implied < 2)),
    )
    rate, bounds = (
        _.percent(row.error_rate, row.error_interval),
        _.percent_range(row.error_interval),
    )
    if row.error_rate is None or row.estimated_errors is None:
        errors = _("How many of them are wrong is unknown, because too few were checked.")
    elif "weight" in results.origin.columns:
        errors = _(
            "Weighted by importance, {rate} of them were wrong (likely {range}).",
            rate=rate,
            range=bounds,
        )
        share = _.percent(row.implied_error_rate, row.error_interval)
        promise = _("If its confidence were accurate, about {n} would be wrong.", n=share)
    elif row.approved == row.approved_total:
        errors = _.ngettext(
            "{n} of them was wrong: {rate} (likely {range}).",
            "{n} of them were wrong: {rate} (likely {range}).",
            row.errors,
            rate=rate,
            range=bounds,
        )
    else:
        errors = _(
            "Checks on {checked} of them put the error rate at {rate} (likely {range}), or about {n} wrong in all.",
            checked=_.count(row.approved),
            n=_.count(float(f"{row.estimated_errors:.2g}")),
            rate=rate,
            range=bounds,
        )
    return f"{volume} {errors} {promise}"


def own_approval(results: Results, _: Wording) -> str:
    """What the audit's own threshold lets through, which is a supposition if the user gave none."""
    sentence = approval(results.routing, results, _)
    if results.parameters.threshold is not None:
        return sentence
    example = _.threshold(results.routing.threshold)
    return (
        _("No threshold was given, so suppose it were {threshold}.", threshold=example)
        + " "
        + sentence
    )


def certification(results: Results, _: Wording) -> str:
    routing = results.routing
    target = _.stated_percent(routing.target_error)
    if routing.certified_threshold is not None:
        row = routing.at(routing.certified_threshold)
        return _(
            "The lowest threshold proven to keep errors at or under {target} is {threshold}; it lets {share} through.",
            target=target,
            threshold=_.threshold(row.threshold),
            share=_.percent(row.approved_total / results.rows.in_extract),
        )
    reason = {
        "too_few_labels": _("too few decisions were checked"),
        "too_many_errors": _("each one with enough checks lets more errors through"),
        "not_proven": _("some may, but it takes more checked decisions to be sure"),
    }[routing.certification_obstacle or ""]
    return _(
        "No threshold is proven to keep errors at or under {target}: {reason}.",
        target=target,
        reason=reason,
    )


def changes(results: Results, _: Wording) -> list[str]:
    if results.comparison is None:
        return [_("There is no month before to compare with.")]
    found = [
        change_sentence(change, _) for change in results.comparison.changes if change.direction
    ]
    honesty = results.comparison.of("ece")
    if found and honesty and not honesty.direction:
        found.append(_("Within each range of confidence, the gap did not change beyond chance."))
    if honesty is None:
        found.append(_("Outcomes cannot be compared: one of the two months has none."))
    return found or [_("Nothing changed noticeably, beyond what chance would explain.")]


def grouped_findings(results: Results) -> list[Finding]:
    """The findings, with those that call for the same action told as one."""
    groups: dict[str, Finding] = {}
    for finding in results.findings:
        first = groups.setdefault(finding.action, finding)
        if first is not finding:
            condition = "".join(
                first.text.partition(": ")[:2]
            )  # "If the threshold were 0.85: " is said once.
            groups[finding.action] = replace(
                first, text=f"{first.text} {finding.text.removeprefix(condition)}"
            )
    return list(groups.values())


def split_findings(results: Results) -> tuple[list[Finding], list[Finding]]:
    """The few findings that the first page has room for, and the rest."""
    options, groups, first = results.parameters, grouped_findings(results), list[Finding]()
    notices = [
        options.notes,
        options.rerun_of,
        options.organisation,
        options.synthetic,
        results.is_event,
    ]
    lines = 1.5 * sum(map(bool, notices))

    def has_a_place(group: Finding) -> bool:
        return any(
            one.action == group.action and one.code in _ALWAYS_FIRST for one in exceptions(results)
        )

    for finding in sorted(groups, key=lambda group: not has_a_place(group)):
        if finding.severity != "info" or finding.code not in _MINOR:
            lines += 0.4 + sum(
                math.ceil(len(text) / _LINE_LENGTH) for text in (finding.text, finding.action)
            )
            first += (
                [finding] if lines <= _LINES or has_a_place(finding) or finding is groups[0] else []
            )
    return [one for one in groups if one in first], [one for one in groups if one not in first]


def label_account(results: Results, _: Wording) -> str:
    join, parts = results.origin.labels, []
    if join:
        parts.append(
            _(
                "Labels that match a decision: {matched}. Labels that match none: {orphan}.",
                matched=_.count(join.matched),
                orphan=_.count(join.orphan),
            )
        )
    if join and join.unreadable:
        parts.append(_("Unreadable labels: {n}.", n=_.count(join.unreadable)))
    if results.rows.duplicate:
        parts.append(_("Repeated rows, counted once: {n}.", n=_.count(results.rows.duplicate)))
    return " ".join(parts)


def places(entry: LeftOut, _: Wording) -> str:
    lines: dict[str, list[str]] = {}
    for file, line in entry.places:
        lines.setdefault(file, []).append(str(line))
    return "; ".join(
        _.ngettext(
            "{file}, line {lines}",
            "{file}, lines {lines}",
            len(numbers),
            file=file,
            lines=", ".join(numbers),
        )
        for file, numbers in lines.items()
    )
