"""What the threshold or the cut-offs let through, and what others would."""

from dataclasses import replace
from typing import Self

from calibreport.analysis.budget import (
    FALSE_ALARMS,
    Gap,
    is_known,
    known_rate,
    over_target,
    shortfall,
)
from calibreport.analysis.records import figure, rounded
from calibreport.analysis.routing.approvals import Approval, approval, ladder_approvals
from calibreport.analysis.routing.bands import Band, nearest_band, worst_band
from calibreport.analysis.routing.certificates import most_cautious
from calibreport.analysis.routing.costs import Costs, Prices, audit_costs
from calibreport.analysis.routing.events import Share, missed_by_threshold, missed_share
from calibreport.analysis.routing.sides import Events, Sides, audit_sides
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.sides import decided, estimator_for
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode
from calibreport.statistics.arrays import ratio
from calibreport.statistics.certification import Obstacle, certify
from calibreport.statistics.crossing import Crossing, find_crossing
from calibreport.statistics.rates import TAIL, estimated_misses, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Cells, Counting

__all__ = ["Approval", "Band", "Costs", "Routing", "audit_routing", "most_cautious", "own_approval"]

# A cell whose mean confidence reaches this is stated at 1, but for the noise of adding.
_CERTAIN = 1 - 1e-12


@frozen
class Routing(Approval):
    """With cut-offs there is no threshold, and the fields that describe one are empty."""

    threshold_for: list[GroupThreshold]
    at_threshold: Band
    worst_band: Band | None  # Anywhere above the threshold.
    certified_threshold: float | None
    certification_obstacle: Obstacle | None
    target_error: float
    # The least value from which decisions are right as often as the threshold suggests.
    required_confidence: float | None
    required_interval: tuple[float, float | None] | None
    excess_errors: Gap | None  # Against the stated confidence.
    over_target: Gap | None
    certain: int  # Labelled decisions stated at exactly 1, and the wrong ones among them.
    certain_errors: int
    reviewed_total: int
    reviewed_correct: float | None
    needless_reviews: int  # Reviewed although they surely reach `required_confidence`.
    costs: Costs | None
    thresholds: list[Approval]
    # These two are None without cut-offs.
    events: Events | None
    sides: Sides | None

    @property
    def total(self) -> int:
        """All the decisions that these figures describe."""
        return self.approved_total + self.reviewed_total

    def at(self, threshold: float) -> Approval:
        """The figures of a tabulated threshold."""
        return next(row for row in self.thresholds if row.threshold == threshold)

    def unproven(self, obstacle: Obstacle) -> Self:
        """The same, with no certified threshold and no certified cut-off."""
        if self.sides:
            return replace(self, sides=self.sides.unproven(obstacle))
        return replace(self, certified_threshold=None, certification_obstacle=obstacle)

    def with_cut_offs_proven_on(self, tables: list[WeightedTable], obstacle: Obstacle) -> Self:
        """The same, with the cut-offs that are certified on each of these tables, if it has sides.

        A side that had a certificate and loses it gets `obstacle` as the reason.
        """
        if self.sides is None:
            return self
        return replace(self, sides=self.sides.proven_on(tables, self.target_error, obstacle))


def audit_routing(weighting: Weighting, counting: Counting, parameters: Parameters) -> Routing:
    target = parameters.applied_target_error
    threshold = counting.threshold
    if threshold is None:
        sides = audit_sides(weighting, counting, target)
        missed = Share(sides.passed.share_of_events, sides.passed.share_of_events_interval)
        routing = _what_goes_through(decided(weighting.extract), None, missed, target)
        return replace(routing, events=sides.events, sides=sides)

    decisions = weighting.extract.folded()
    cells = decisions.cells
    missed, missed_by_step = missed_by_threshold(weighting.extract, counting.mode)
    current = _what_goes_through(decisions, threshold, missed, target)
    approved_table = decisions[cells.approved]
    at_or_above = decisions.at_or_above()
    alternatives = ladder_approvals(at_or_above, float(cells.weight.sum()), missed_by_step)
    ladders = [at_or_above, *(rival.at_or_above() for rival in weighting.rivals)]
    certificate = most_cautious([certify(LADDER, ladder, target) for ladder in ladders])
    required = find_crossing(LADDER, decisions.by_step(), promise=threshold)
    if not is_known(rate(decisions.sums(), TAIL)) and weighting.selection:
        required = Crossing(None, None, None)

    prices = Prices.of(parameters)
    # Groups that are set apart need not keep the promise from where the others do.
    needless_reviews = 0 if counting.threshold_for else _needless_reviews(cells, required)

    return replace(
        current,
        at_threshold=nearest_band(approved_table),
        worst_band=worst_band(approved_table),
        certified_threshold=certificate.threshold,
        certification_obstacle=certificate.obstacle,
        required_confidence=required.estimate,
        required_interval=None if required.low is None else (required.low, required.high),
        reviewed_correct=_estimated_right(decisions.sums(Axis(cells.approved, 2))[0]),
        needless_reviews=needless_reviews,
        costs=audit_costs(decisions, current, prices) if prices else None,
        thresholds=alternatives,
        threshold_for=list(counting.threshold_for),
    )


def own_approval(table: WeightedTable, threshold: float | None, mode: Mode) -> Approval:
    """The figures of the cells that a table marks as approved."""
    decisions = decided(table)
    approved = decisions.sums(Axis(table.cells.approved, 2))[1]
    errors = estimator_for(table.cells)(approved, TAIL).complement()
    missed = missed_share(table, mode)
    return approval(threshold, approved, errors, float(table.cells.weight.sum()), missed)


def _what_goes_through(
    decisions: WeightedTable, threshold: float | None, missed: Share, target: float
) -> Routing:
    """The figures that a threshold and cut-offs have in common. The others are left empty."""
    cells = decisions.cells
    by_side = decisions.sums(Axis(cells.approved, 2))
    reviewed, approved = by_side[0], by_side[1]
    estimator = estimator_for(cells)
    errors = estimator(approved, TAIL).complement()
    is_certain = cells.labelled & (ratio(cells.stated, cells.weight, 0) >= _CERTAIN)
    return Routing(
        **vars(approval(threshold, approved, errors, float(cells.weight.sum()), missed)),
        target_error=target,
        excess_errors=shortfall(rate(approved, FALSE_ALARMS.approved)),
        over_target=over_target(estimator(approved, FALSE_ALARMS.target).complement(), target),
        certain=int(cells.count[is_certain].sum()),
        certain_errors=int(cells.count[is_certain & (cells.outcome == 0)].sum()),
        reviewed_total=int(reviewed.count.sum()),
        threshold_for=[],
        at_threshold=Band(0),
        worst_band=None,
        certified_threshold=None,
        certification_obstacle=None,
        required_confidence=None,
        required_interval=None,
        reviewed_correct=None,
        needless_reviews=0,
        costs=None,
        thresholds=[],
        events=None,
        sides=None,
    )


def _estimated_right(decisions: Sums) -> float | None:
    wrong = figure(estimated_misses(decisions))
    if wrong is None or known_rate(rate(decisions, TAIL)) is None:
        return None
    return rounded(decisions.count.sum() - wrong)


def _needless_reviews(cells: Cells, required: Crossing) -> int:
    if required.high is None:
        return 0
    is_safe = LADDER[cells.step] >= required.high
    return int(cells.count[is_safe & ~cells.approved].sum())
