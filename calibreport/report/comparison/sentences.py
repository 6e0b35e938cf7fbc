"""What a comparison says. The page, summary.md and the terminal all take it from here."""

from typing import Self

from calibreport.comparison.counts import Gate
from calibreport.comparison.groups import Harm, WorseGroup
from calibreport.comparison.pairing import Pairing
from calibreport.comparison.results import ComparisonResults, Reason
from calibreport.frozen import frozen
from calibreport.options.matchup import Side
from calibreport.report.comparison.labels import choice_label
from calibreport.report.comparison.settings import (
    action,
    candidate_at_cut_offs,
    cut_offs_text,
    right_and_wrong,
    setting_text,
    target_text,
    unchanged,
)
from calibreport.wording import Wording

# A smaller gain, or a narrower range, is given to a tenth of a point.
_NEEDS_A_DECIMAL = 0.01
_ROUNDS_TO_NOTHING = 0.0005


@frozen
class Sentences:
    """Each is empty where there is nothing to say."""

    answer: str
    lead: str
    gain: str
    target: str
    action: str  # What to do about the threshold at a switch.
    unchanged: str  # What a switch would do if the threshold stayed.
    groups: str
    example: str
    basis: list[str]

    @classmethod
    def of(cls, results: ComparisonResults, _: Wording) -> Self:
        example = ""
        if not results.matchup.parameters(Side.CURRENT).is_routing_given:
            example = _(
                "No threshold was given, so {threshold} stands for today's as an example.",
                threshold=_.threshold(results.current.threshold),
            )
        return cls(
            answer=choice_label(results.choice, _, is_withheld=results.coverage_gain is None),
            lead=_lead(results, _),
            gain=_gain(results, _),
            target=target_text(results, _),
            action=action(results, _),
            unchanged=unchanged(results, _),
            groups=_groups(results, _),
            example=example,
            basis=_basis(results, _),
        )


def worse_group(group: WorseGroup, _: Wording) -> str:
    if group.harm is Harm.MORE_ERRORS:
        before, after = group.current_error_rate, group.candidate_error_rate
        fields = {"before": _.fine_percent(before), "after": _.fine_percent(after)}
        return {
            Gate.THRESHOLD: _("{after} of what goes through is wrong, up from {before}.", **fields),
            Gate.PASS: _("{after} of passed cases are events, up from {before}.", **fields),
            Gate.FLAG: _("{after} of flagged cases are false alarms, up from {before}.", **fields),
        }[group.gate]
    before, after = group.current_coverage, group.candidate_coverage
    fields = {"before": _.percent(before), "after": _.percent(after)}
    return {
        Gate.THRESHOLD: _("{after} goes through, down from {before}.", **fields),
        Gate.PASS: _("{after} is passed, down from {before}.", **fields),
        Gate.FLAG: _("{after} is flagged, down from {before}.", **fields),
    }[group.gate]


def _lead(results: ComparisonResults, _: Wording) -> str:
    current, matched, reason = results.current, results.candidate.offered, results.candidate.reason
    if results.coverage_gain is None:
        return _why_withheld(results, _)
    if current.threshold is None:
        found = _("No cut-off was found at which the candidate errs as seldom as today.")
        if matched:
            found = candidate_at_cut_offs(matched, current.decisions, _)
        today = _("Today {effect}.", effect=cut_offs_text(current, current.decisions, _))
        figures = f"{found} {today}"
    elif matched is None:
        figures = _(
            "No threshold was found at which the candidate is wrong as seldom as today's {rate}.",
            rate=_.fine_percent(current.error_rate),
        )
    else:
        figures = _(
            "With {setting}, the candidate lets {share} of decisions through, and {rate} of those "
            "are wrong. Today {today} go through, and {today_rate} are wrong.",
            setting=setting_text(matched, _),
            share=_.percent(matched.coverage),
            rate=_.fine_percent(matched.error_rate),
            today=_.percent(current.coverage),
            today_rate=_.fine_percent(current.error_rate),
        )
    fewer_errors = _("For as much as goes through today, it makes clearly fewer errors.")
    if len(current.curves) > 1:
        fewer_errors = _("It makes fewer errors of one kind, and no more of the other.")
    elif current.threshold is None:
        fewer_errors = _("For as many cases as today, it makes clearly fewer errors.")
    why = {
        Reason.FEWER_ERRORS: fewer_errors,
        Reason.WITHIN_CHANCE: _("Chance could explain the difference."),
        Reason.GROUP_THRESHOLDS: _("That may be due to the thresholds by group, not the model."),
        Reason.TOO_SMALL: _("The difference is too small to matter."),
        Reason.OWN_THRESHOLD: _("The current system might gain as much with another threshold."),
    }
    return f"{figures} {why.get(reason, '')}".strip()


def _why_withheld(results: ComparisonResults, _: Wording) -> str:
    if results.current.threshold is None and results.candidate.reason is Reason.NOTHING_THROUGH:
        return _(
            "No case is passed or flagged today, with {setting}, so there is nothing to match.",
            setting=setting_text(results.current, _),
        )
    return {
        Reason.NOTHING_THROUGH: _(
            "Nothing goes through today, with {setting}, so there is no error rate to match. "
            "Compare at a setting that lets some decisions through.",
            setting=setting_text(results.current, _),
        ),
        Reason.NO_LABELS: _(
            "Too little of what goes through has been checked against the outcome. Have a sample "
            "of it reviewed on both sides, and compare again."
        ),
        Reason.LABELS_MISSING: _(
            "The outcomes that are known may be unlike those that are still missing, so they "
            "could favour either side. An audit of each side says what is missing."
        ),
        Reason.ROWS_LEFT_OUT: _(
            "Rows that could not be used might overturn the choice. An audit of each side lists "
            "them. Repair them, and compare again."
        ),
    }[results.candidate.reason]


def _gain(results: ComparisonResults, _: Wording) -> str:
    gain, bounds = results.coverage_gain, results.coverage_gain_interval
    if gain is None or bounds is None or max(map(abs, bounds)) < _ROUNDS_TO_NOTHING:
        return ""
    sizes = abs(gain), abs(bounds[0]), abs(bounds[1]), bounds[1] - bounds[0]
    digits = int(any(0 < size < _NEEDS_A_DECIMAL for size in sizes))

    def change(share: float) -> str:
        n = _.decimal(abs(share) * 100, digits)
        return _("{n} more", n=n) if share >= 0 else _("{n} fewer", n=n)

    likely = _(
        "The likely range is from {low} to {high}.", low=change(bounds[0]), high=change(bounds[1])
    )
    gates, candidate = list(results.current.curves), results.candidate
    if gates == [Gate.THRESHOLD]:
        text = _(
            "Of every 100 decisions, {change} would skip review, at an error rate no higher than "
            "today's.",
            change=change(gain),
        )
    elif gates == [Gate.FLAG]:
        text = _(
            "Of every 100 cases, {change} could be flagged, with a share of false alarms no higher "
            "than today's.",
            change=change(gain),
        )
    else:
        text = _(
            "Of every 100 cases, {change} would skip review, with shares of errors no higher than "
            "today's.",
            change=change(gain),
        )
    if candidate.same_flags and candidate.matched:
        point = candidate.matched.points[Gate.FLAG]
        caught, alarms = map(_.count, right_and_wrong(point, results.current.decisions))
        likely += " " + _(
            "That takes {setting} (events caught: {caught}; false alarms: {alarms}).",
            setting=setting_text(candidate.matched, _),
            caught=caught,
            alarms=alarms,
        )
    return f"{text} {likely}"


def _groups(results: ComparisonResults, _: Wording) -> str:
    candidate = results.candidate
    columns = ", ".join(candidate.groups_checked)
    if candidate.worse_groups:
        return _.ngettext(
            "{n} group gets worse with the candidate.",
            "{n} groups get worse with the candidate.",
            len({(group.column, group.value) for group in candidate.worse_groups}),
        )
    return _("No group of {columns} clearly gets worse.", columns=columns) if columns else ""


def _basis(results: ComparisonResults, _: Wording) -> list[str]:
    current, candidate = results.current, results.candidate
    if results.paired:
        how = {
            Pairing.BY_ID: _("Both sides are judged on the same cases, paired by id."),
            Pairing.BY_ID_ALONE: _(
                "The decisions are paired by id. Nothing else shows that the cases are the same."
            ),
            Pairing.BY_ROW: _("Both sides are judged on the same cases, row by row."),
        }
        lines = [how[candidate.pairing]]
    else:
        why = {
            Pairing.NO_ID: _("The decisions are not paired, because a side has no id."),
            Pairing.FEW_SHARED: _("The decisions are not paired, because few ids are shared."),
            Pairing.OTHER_CASES: _(
                "The decisions are not paired, because the same ids have different outcomes."
            ),
            Pairing.REUSED_IDS: _(
                "The decisions are not paired, because the same ids seem to be different cases: "
                "their times or other columns differ, and their results do not go together."
            ),
        }[candidate.pairing]
        lines = [why, _("The comparison is fair only if both sides met equally hard cases.")]
    if current.unshared or candidate.unshared:
        lines.append(
            _(
                "Left out, for lack of a counterpart: {current} of the current system's "
                "decisions, and {candidate} of the candidate's.",
                current=_.count(current.unshared),
                candidate=_.count(candidate.unshared),
            )
        )
    if current.unshared_differ or candidate.unshared_differ:
        lines.append(
            _("Those have other outcomes than the rest, so the figures may not hold for them.")
        )
    dependence = current.dependence or candidate.dependence
    if dependence:
        lines.append(
            _("The ranges allow for errors that go together by {column}.", column=dependence.column)
        )
    return lines
