"""From a comparison's counts to its results. Nothing here reads a file or the clock."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from calibreport.analysis.budget import is_known, known_rate
from calibreport.analysis.honesty.headline import audit_headline
from calibreport.analysis.over_time.periods import find_span
from calibreport.analysis.records import interval, rounded
from calibreport.analysis.routing.approvals import approval
from calibreport.analysis.routing.events import Share
from calibreport.analysis.weighting.sides import estimator_for, turned
from calibreport.analysis.weighting.table import Axis
from calibreport.assessment import period_name
from calibreport.comparison.choice import Gain, reason_for, withheld
from calibreport.comparison.contrast import by_threshold, only, through_today
from calibreport.comparison.counts import Counts, Gate, SideCounts, SideTable
from calibreport.comparison.groups import worse_groups
from calibreport.comparison.matching import Match, current_at, flagging_at, match, threshold_values
from calibreport.comparison.names import side_names
from calibreport.comparison.results import (
    Candidate,
    ComparisonResults,
    CurvePoint,
    Reason,
    Setting,
    System,
)
from calibreport.comparison.target import target_of
from calibreport.grades import Choice
from calibreport.options.matchup import Matchup, Side
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode
from calibreport.statistics.arrays import Mask
from calibreport.statistics.proportions import differ
from calibreport.statistics.rates import TAIL
from calibreport.tally import Tally

# A point of a curve with fewer labels is mostly noise.
_FEWEST_LABELS = 20
# Of the points of a curve within this much coverage, one is kept.
_CURVE_STEP = 0.005


def comparison_of(counts: Counts, matchup: Matchup, today: date) -> ComparisonResults:
    options = {side: matchup.parameters(side) for side in Side}
    names = side_names(matchup, counts)
    current, candidate = (_system(counts, side, names[side], options[side]) for side in Side)

    matches: list[Match] = []
    reason = withheld(counts, options)
    if reason is None:
        lost_labels = {side: _lost_labels(counts.sides[side]) for side in Side}
        own = {gate: through_today(counts.overall.current, gate) for gate in counts.gates}
        matches = _uncrossed([match(counts, gate, lost_labels, own[gate]) for gate in own])
        reason = reason_for(counts, matches, current.coverage)
        if current.has_group_thresholds and reason.choice is not Choice.TOO_CLOSE:
            # The matching threshold is one for all groups, so the current side gets one too.
            alike = current_at(counts, Gate.THRESHOLD, current.coverage)
            fair = reason_for(
                counts, [match(counts, Gate.THRESHOLD, lost_labels, alike)], current.coverage
            )
            reason = reason if fair.choice is reason.choice else Reason.GROUP_THRESHOLDS
    if reason is Reason.ROWS_LEFT_OUT:
        matches = []

    matched = gain = None
    if any(one.threshold is not None for one in matches):
        through = {one.gate: one.is_through for one in matches}
        values = {one.gate: one.threshold for one in matches}
        matched = _setting(counts.overall.candidate, through, values)
    if matches:
        # The gains of two cut-offs cannot add up to more than what is reviewed today.
        most = 1 - current.coverage if len(matches) > 1 else 1
        gain = Gain(*np.clip(Gain.of(matches), -1, most))
    span = find_span(counts.sides[Side.CURRENT].weighting.by_day.cells)
    return ComparisonResults(
        current=current,
        candidate=Candidate(
            **vars(candidate),
            matched=matched,
            same_flags=_same_flags(counts, current, matched),
            target=target_of(counts, options[Side.CANDIDATE]),
            pairing=counts.pairing,
            reason=reason,
            groups_checked={str(one.column): len(one.groups) for one in counts.by_group if matched},
            worse_groups=worse_groups(counts, matches),
        ),
        paired=counts.pairing.is_paired,
        choice=reason.choice,
        matching_threshold=matches[0].threshold if len(matches) == 1 else None,
        coverage_gain=rounded(gain.estimate) if gain else None,
        coverage_gain_interval=interval(gain.low, gain.high) if gain else None,
        name=matchup.shared.name or replace(options[Side.CURRENT], name=None).audit_name,
        period=period_name(options[Side.CURRENT], span),
        matchup=matchup,
        today=today,
    )


def _same_flags(counts: Counts, current: System, matched: Setting | None) -> Setting | None:
    if counts.gates != [Gate.FLAG] or not matched or matched.coverage <= current.coverage:
        return None
    value, is_flagged = flagging_at(counts, current.coverage)
    setting = _setting(counts.overall.candidate, {Gate.FLAG: is_flagged}, {Gate.FLAG: value})
    is_usable = setting.points and setting.coverage < matched.coverage
    return setting if is_usable else None


def _lost_labels(side: SideCounts) -> float:
    """The labels of the rows that were left out, as a share of those that were kept."""
    left_out = side.weighting.left_out
    return left_out.n / side.whole.rows.labelled if left_out else 0.0


def _uncrossed(matches: list[Match]) -> list[Match]:
    """No case can be both passed and flagged. It is flagged, which misses fewer events."""
    if len(matches) == 1:
        return matches
    passing, flagging = matches
    if passing.threshold is None or flagging.threshold is None:
        return matches
    threshold = min(passing.threshold, flagging.threshold)
    is_through = passing.is_through & ~flagging.is_through
    return [replace(passing, threshold=threshold, is_through=is_through), flagging]


def _system(counts: Counts, side: Side, name: str, options: Parameters) -> System:
    own: SideTable = getattr(counts.overall, side)
    whole, tally = counts.sides[side].whole, counts.sides[side].tally
    headline = audit_headline(own.table, options.bins, options.ece_limits)
    through = {gate: through_today(own, gate) for gate in counts.gates}
    values = {gate: getattr(tally.counting, gate) for gate in counts.gates}
    shared, everything = _outcomes(tally), _outcomes(whole)
    return System(
        **vars(_setting(own, through, values, by_group=bool(options.threshold_for))),
        name=name,
        decisions=tally.rows.in_extract,
        labelled=tally.rows.labelled,
        unshared=whole.rows.in_extract - tally.rows.in_extract,
        unshared_differ=differ(shared, (everything[0] - shared[0], everything[1] - shared[1])),
        verdict=headline.verdict,
        accuracy=headline.accuracy,
        ece=headline.ece,
        ece_interval=headline.ece_interval,
        is_event=tally.counting.mode is Mode.EVENT,
        buckets=headline.buckets,
        curves={gate.value: _curve(own, counts.sides[side], gate) for gate in counts.gates},
        dependence=counts.sides[side].weighting.dependence,
        rows=whole.rows,
        columns=whole.origin.columns,
        inputs=whole.origin.inputs,
    )


def _outcomes(tally: Tally) -> tuple[float, float]:
    count, outcome = tally.by_stated.count, tally.by_stated.outcome
    return float(count[outcome == 1].sum()), float(count[outcome == 0].sum())


def _setting(
    side: SideTable,
    through: Mapping[Gate, Mask],
    values: Mapping[Gate, float | None],
    *,
    by_group: bool = False,
) -> Setting:
    table = side.table
    is_through = np.any(list(through.values()), axis=0)
    if Gate.THRESHOLD in through:
        decisions = table.folded()
    else:
        decisions = turned(table, through.get(Gate.PASS, np.zeros_like(is_through)))
    sums = decisions.sums(Axis(is_through, 2))[1]
    errors = estimator_for(table.cells)(sums, TAIL).complement()
    whole_weight = float(table.cells.weight.sum())
    figures = approval(values.get(Gate.THRESHOLD), sums, errors, whole_weight, Share())
    points = {}
    for gate, value in values.items():
        level = only(side, gate, through[gate])
        error_rate = known_rate(level.errors(TAIL)[1, 0])
        if value is not None and error_rate is not None:
            points[gate.value] = CurvePoint(value, rounded(level.coverage[1, 0]), error_rate)
    return Setting(
        **vars(figures),
        pass_below=values.get(Gate.PASS),
        flag_above=values.get(Gate.FLAG),
        has_group_thresholds=by_group,
        points=points,
    )


def _curve(table: SideTable, side: SideCounts, gate: Gate) -> list[CurvePoint]:
    levels = by_threshold(table, gate, len(side.thresholds) - 1)
    errors, coverage = levels.errors(TAIL)[:, 0], levels.coverage[:, 0]
    values = threshold_values(side, gate)
    shown = np.flatnonzero(is_known(errors) & (levels.labels[:, 0] >= _FEWEST_LABELS))
    _, firsts = np.unique(coverage[shown].round(9) // _CURVE_STEP, return_index=True)
    return [
        CurvePoint(float(values[at]), rounded(coverage[at]), rounded(errors.estimate[at]))
        for at in shown[firsts]
    ]
