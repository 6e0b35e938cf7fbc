"""The report's main sentences, which the terminal and the Markdown summary repeat."""

from dataclasses import dataclass, replace

from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.over_time.changes import Change, Direction, Measure
from calibreport.analysis.results import Results
from calibreport.analysis.routing import Approval, Routing
from calibreport.analysis.routing.sides import Sides
from calibreport.findings.advice import advice_sentence
from calibreport.findings.calibration import bucket_sentence, least_gap_sentence
from calibreport.findings.events import of_all_events
from calibreport.findings.evidence import has_unknown_traffic
from calibreport.findings.group_changes import group_change_sentence
from calibreport.findings.missing_labels import selection_sentence, silence_sentence
from calibreport.findings.over_time import change_sentence
from calibreport.findings.reading import left_out_sentence
from calibreport.grades import Verdict
from calibreport.origin import LeftOut, Role
from calibreport.report import side_sentences
from calibreport.statistics.certification import Obstacle
from calibreport.wording import Wording


@dataclass(frozen=True)
class Sentences:
    """Templates have these as `sentences`, so the names are documented in docs/customising.md."""

    answer: str
    lead: str
    approval: str
    certification: str
    advice: str  # Empty where nothing can be backed.
    changes: str
    group_change: str  # The part of `changes` that says where they lie, or empty.
    label_account: str

    @classmethod
    def of(cls, results: Results, _: Wording) -> "Sentences":
        change = results.group_change
        advice = None if results.is_forecast else results.advice
        return cls(
            answer=results.answer.text,
            lead=lead(results, _),
            approval=_own_approval(results, _),
            certification=_certification(results, _),
            advice=advice_sentence(advice, results, _) if advice else "",
            changes=changes_sentence(results, _),
            group_change=group_change_sentence(change, _) if change else "",
            label_account=_label_account(results, _),
        )


def approval(row: Approval, results: Results, _: Wording) -> str:
    """What a threshold lets through. The slider shows this sentence for every threshold."""
    total = results.routing.total
    threshold = own_threshold(row, _) if isinstance(row, Routing) else _.threshold(row.threshold)
    if results.is_forecast and not row.approved_total:
        return _("No forecast gives either result {chance} or more.", chance=_chance(row, _))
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
    if results.is_forecast:
        volume = _.ngettext(
            "{n} of {total} forecasts ({share}) gives one result {chance} or more.",
            "{n} of {total} forecasts ({share}) give one result {chance} or more.",
            row.approved_total,
            total=_.count(total),
            share=_.percent(row.approved_total / total),
            chance=_chance(row, _),
        )
    is_weighted = Role.WEIGHT in results.origin.columns
    real = _real_errors(row, is_weighted, _)
    if results.missing_labels.selection and row.error_rate is None and row.error_interval:
        real = _(
            "Depending on the missing labels, {range} of them are wrong.",
            range=_.percent_range(row.error_interval),
        )
    parts = [volume, real, _promise(row, is_weighted, _)]
    if row.missed_share is not None:
        missed = _(
            "Of all events, {share} go through as “no” (likely {range}).",
            share=_.percent(row.missed_share, row.missed_interval),
            range=_.percent_range(row.missed_interval),
        )
        if results.is_forecast:
            missed = _("Those that lean to “no” miss {events}.", events=of_all_events(row, _))
        parts.append(missed)
    return " ".join(parts)


def clear_changes(results: Results) -> list[Change]:
    """The changes since last month, but for those in what a supposed threshold lets through."""
    changes = results.comparison.changes if results.comparison else []
    unreal = () if results.parameters.is_routing_given else (Measure.COVERAGE, Measure.ERROR_RATE)
    return [one for one in changes if one.direction and one.measure not in unreal]


def own_threshold(routing: Routing, _: Wording) -> str:
    """The audited threshold, to follow the word "at"."""
    threshold = _.threshold(routing.threshold)
    if not routing.threshold_for:
        return threshold
    return _("{threshold} or a group's own threshold", threshold=threshold)


def obstacles(_: Wording) -> side_sentences.Reasons:
    """Why no threshold or cut-off is proven, as the end of a sentence."""
    return {
        Obstacle.TOO_FEW_LABELS: _("too few decisions were checked"),
        Obstacle.TOO_MANY_ERRORS: _("each one with enough checks lets more errors through"),
        Obstacle.NOT_PROVEN: _("some may, but it takes more checked decisions to be sure"),
        Obstacle.LABELS_MISSING: _("the decisions without a label could hold too many errors"),
        Obstacle.ROWS_LEFT_OUT: _("the rows that were left out could hold too many errors"),
    }


def places(entry: LeftOut, _: Wording) -> str:
    """Where the first of these rows are, such as "log.csv, lines 3, 8"."""
    lines_by_file: dict[str, list[str]] = {}
    for file, line in entry.places:
        lines_by_file.setdefault(file, []).append(str(line))
    return "; ".join(
        _.ngettext(
            "{file}, line {lines}",
            "{file}, lines {lines}",
            len(lines),
            file=file,
            lines=", ".join(lines),
        )
        for file, lines in lines_by_file.items()
    )


def _chance(row: Approval, _: Wording) -> str:
    return _.stated_percent(row.threshold)


def lead(results: Results, _: Wording) -> str:
    """The reason for the answer, in numbers."""
    if reason := results.answer.reason:
        return reason.text
    if results.missing_labels.selection and results.ece is None:
        return _lead_in_doubt(results, _)
    measured = [bucket for bucket in results.buckets if bucket.accuracy is not None]
    if not measured:
        return _(
            "It states {stated} on average, but no outcome is known yet.",
            stated=_.percent(results.stated_rate),
        )
    if results.verdict is Verdict.INCONCLUSIVE:
        return _why_inconclusive(results, _)
    if results.verdict is Verdict.WELL_CALIBRATED:
        return _what_calibrated_means(max(measured, key=lambda bucket: bucket.share), results, _)
    return bucket_sentence(max(measured, key=lambda bucket: bucket.part_of_ece), results, _)


def _what_calibrated_means(fullest: Bucket, results: Results, _: Wording) -> str:
    example = bucket_sentence(fullest, results, _)
    if results.is_event and results.risks.is_crowded:  # The diagram has no point for that bucket.
        example = _(
            "It expects the event in {stated} of cases, and it happens in {real}.",
            stated=_.percent(results.stated_rate, results.real_interval),
            real=_.percent(results.real_rate, results.real_interval),
        )
    parts = [_("That is, its percentages mean what they say."), example]
    if results.routing.sides:
        parts.append(_("Whether the cut-offs suit you is another question."))
    return " ".join(parts)


def _lead_in_doubt(results: Results, _: Wording) -> str:
    if results.verdict.is_adverse:
        return least_gap_sentence(results, _)
    accuracy = _(
        "It states {stated} on average, and is right {range} of the time.",
        stated=_.percent(results.mean_confidence),
        range=_.percent_range(results.accuracy_interval),
    )
    return f"{selection_sentence(results, _)} {accuracy}"


def _why_inconclusive(results: Results, _: Wording) -> str:
    check = results.left_out_check
    if check and check.withholds_verdict:
        return left_out_sentence(check, _)
    if results.silence:
        return silence_sentence(results.silence, _)
    if has_unknown_traffic(results):
        return _(
            "No outcome is known for {share} of decisions, and the rest cannot speak for them.",
            share=_.percent(results.unknown_share),
        )
    low, high = results.ece_interval
    return _(
        "The gap between what it says and what happens could be anywhere from {range} "
        "percentage points.",
        range=_.decimal_range((low * 100, high * 100), 0),
    )


def _real_errors(row: Approval, is_weighted: bool, _: Wording) -> str:
    if row.error_rate is None or row.estimated_errors is None:
        return _("How many of them are wrong is unknown, because too few were checked.")
    figures = {
        "rate": _.percent(row.error_rate, row.error_interval),
        "range": _.percent_range(row.error_interval),
    }
    if is_weighted:
        return _("Weighted by importance, {rate} of them were wrong (likely {range}).", **figures)
    if row.approved == row.approved_total:
        return _.ngettext(
            "{n} of them was wrong: {rate} (likely {range}).",
            "{n} of them were wrong: {rate} (likely {range}).",
            row.errors,
            **figures,
        )
    return _(
        "Checks on {checked} of them put the error rate at {rate} (likely {range}), "
        "or about {n} wrong in all.",
        checked=_.count(row.approved),
        n=_.rough_count(row.estimated_errors, of=row.approved_total),
        **figures,
    )


def _promise(row: Approval, is_weighted: bool, _: Wording) -> str:
    """The errors that the stated confidence implies, in the same unit as the real ones."""
    if is_weighted and row.error_rate is not None:
        implied = _.percent(row.implied_error_rate, row.error_interval)
    else:
        errors = (row.implied_error_rate or 0) * row.approved_total
        implied = _.decimal(errors, 1 if 0 < errors < 2 else 0)
    return _("If its confidence were accurate, about {n} would be wrong.", n=implied)


def _own_approval(results: Results, _: Wording) -> str:
    """What the audit's own threshold lets through, which is a supposition if none was given."""
    if sides := results.routing.sides:
        return side_sentences.own_sides(sides, results, _)
    sentence = approval(results.routing, results, _)
    if results.parameters.threshold is not None or results.is_forecast:
        return sentence
    supposition = _(
        "No threshold was given, so suppose it were {threshold}.",
        threshold=_.threshold(results.routing.threshold),
    )
    return f"{supposition} {sentence}"


def _certification(results: Results, _: Wording) -> str:
    routing = results.routing
    if routing.sides:
        return _sides_certification(routing.sides, results, _)
    target = _.stated_percent(routing.target_error)
    if routing.certified_threshold is None:
        return _(
            "No threshold is proven to keep errors at or under {target}: {reason}.",
            target=target,
            reason=obstacles(_)[routing.certification_obstacle],
        )
    row = routing.at(routing.certified_threshold)
    figures = {
        "target": target,
        "threshold": _.threshold(row.threshold),
        "share": _.percent(row.approved_total / routing.total),
    }
    if results.counting.mode.states_event:
        return _(
            "The lowest threshold proven to keep errors at or under {target} is {threshold}; "
            "it lets {share} of decisions through, and {events} go through as “no”.",
            events=of_all_events(row, _),
            **figures,
        )
    return _(
        "The lowest threshold proven to keep errors at or under {target} is {threshold}; "
        "it lets {share} through.",
        **figures,
    )


def _sides_certification(sides: Sides, results: Results, _: Wording) -> str:
    """For the sides that the team uses. The section on cut-offs has both."""
    parts = []
    if sides.passed.cut_off is not None:
        parts.append(side_sentences.pass_certification(sides, results, obstacles(_), _))
    if sides.flagged.cut_off is not None:
        parts.append(side_sentences.flag_certification(sides, results, obstacles(_), _))
    return " ".join(parts)


def changes_sentence(results: Results, _: Wording) -> str:
    parts = [_since_onset(results, _), _since_last_month(results, _)]
    return " ".join(filter(None, parts)) or _("There is no month before to compare with.")


def _since_onset(results: Results, _: Wording) -> str:
    onset = results.onset
    if onset is None:
        return ""
    is_unknown = onset.before.error_rate is None or onset.after.error_rate is None
    if is_unknown or not results.parameters.is_routing_given:
        return _("Something changed around {day}.", day=_.day(onset.first_day))
    return _(
        "Since {day}, {now} of what goes through is wrong; before, {before}.",
        day=_.day(onset.first_day),
        now=_.percent(onset.after.error_rate, onset.after.error_interval),
        before=_.percent(onset.before.error_rate, onset.before.error_interval),
    )


def _since_last_month(results: Results, _: Wording) -> str:
    comparison = results.comparison
    if comparison is None:
        return ""
    found = [change_sentence(change, _) for change in clear_changes(results)]
    honesty = comparison.of(Measure.ECE)
    if honesty is None:
        found.append(_("Outcomes cannot be compared: one of the two months has none."))
    elif unproven := _unproven_change(results, _):
        found.append(unproven)
    elif found and not honesty.direction:
        found.append(_("Within each range of confidence, the gap did not change beyond chance."))
    if results.group_change:
        found.append(group_change_sentence(results.group_change, _))
    policy = policy_sentence(results, _)
    if policy and not found:
        return " ".join([policy, _("Nothing else changed noticeably.")])
    text = " ".join(found) or _("Nothing changed noticeably, beyond what chance would explain.")
    return after_policy(text, results, _)


def policy_sentence(results: Results, _: Wording) -> str:
    """Months are compared at this audit's thresholds, which hides what a change of them did."""
    before, now = results.former_error_rate, results.routing.error_rate
    if results.comparison is None or before is None or now is None:
        return ""
    return _(
        "The thresholds differ from those in the audit of {month}. Of what goes through, "
        "{before} was wrong then, and {now} is now.",
        month=_.month(results.comparison.before),
        before=_.fine_percent(before),
        now=_.fine_percent(now),
    )


def after_policy(changes: str, results: Results, _: Wording) -> str:
    """The changes since the month before, led by a change of thresholds if there was one."""
    policy = policy_sentence(results, _)
    if not policy:
        return changes
    return " ".join([policy, _("With the present thresholds in both months:"), changes])


def _unproven_change(results: Results, _: Wording) -> str:
    """A large move in the outcomes that the checks cannot tell from chance."""
    measures = [Measure.ERROR_RATE] if results.parameters.is_routing_given else []
    for measure in [*measures, Measure.ACCURACY]:
        change = results.comparison.of(measure) if results.comparison else None
        if change and change.direction:
            break
        if change and change.is_large:
            direction = Direction.UP if change.now > change.before else Direction.DOWN
            seen = change_sentence(replace(change, direction=direction), _)
            return " ".join([seen, _("That is large, but the checks cannot tell it from chance.")])
    return ""


def _label_account(results: Results, _: Wording) -> str:
    """Empty where there is no labels file and no row repeats."""
    parts = []
    if join := results.origin.labels:
        matches = _(
            "Labels that match a decision: {matched}. Labels that match none: {orphan}.",
            matched=_.count(join.matched),
            orphan=_.count(join.orphan),
        )
        parts.append(matches)
        if join.unreadable:
            parts.append(_("Unreadable labels: {n}.", n=_.count(join.unreadable)))
    if results.rows.duplicate:
        parts.append(_("Repeated rows, counted once: {n}.", n=_.count(results.rows.duplicate)))
    return " ".join(parts)
