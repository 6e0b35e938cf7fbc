"""What the threshold lets through, and what another threshold would."""

from dataclasses import dataclass

from calibreport.analysis.budget import FALSE_ALARMS, Gap, known_rate, over_target, shortfall
from calibreport.analysis.records import figure, rounded
from calibreport.analysis.routing.approvals import Approval, approval, ladder_approvals
from calibreport.analysis.routing.bands import Band, nearest_band, worst_band
from calibreport.analysis.routing.costs import Costs, audit_costs
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import ratio
from calibreport.statistics.certification import Certificate, Obstacle, certify
from calibreport.statistics.crossing import Crossing, find_crossing
from calibreport.statistics.rates import TAIL, estimated_misses, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER, Cells

__all__ = ["Approval", "Band", "Costs", "Routing", "audit_routing"]

# A cell whose mean confidence reaches this is stated at 1, but for the noise of adding.
_CERTAIN = 1 - 1e-12


@dataclass(frozen=True)
class Routing(Approval):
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

    def at(self, threshold: float) -> Approval:
        """The figures of a tabulated threshold."""
        return next(row for row in self.thresholds if row.threshold == threshold)


def audit_routing(weighting: Weighting, threshold: float, parameters: Parameters) -> Routing:
    """`threshold` is the one that the cells were counted with."""
    decisions = weighting.extract.folded()
    cells = decisions.cells
    target = parameters.applied_target_error
    by_side = decisions.sums(Axis(cells.approved, 2))
    reviewed, approved = by_side[0], by_side[1]
    approved_table = decisions[cells.approved]
    at_or_above = decisions.at_or_above()

    whole_weight = float(cells.weight.sum())
    current = approval(threshold, approved, whole_weight)
    alternatives = ladder_approvals(at_or_above, whole_weight)
    ladders = [at_or_above, *(rival.at_or_above() for rival in weighting.rivals)]
    certificate = most_cautious([certify(LADDER, ladder, target) for ladder in ladders])
    required = find_crossing(LADDER, decisions.by_step(), promise=threshold)
    is_certain = cells.labelled & (ratio(cells.stated, cells.weight, 0) >= _CERTAIN)

    costs = None
    if parameters.error_cost is not None and parameters.review_cost is not None:
        costs = audit_costs(
            decisions,
            current,
            alternatives,
            error_cost=parameters.error_cost,
            review_cost=parameters.review_cost,
        )

    return Routing(
        **vars(current),
        at_threshold=nearest_band(approved_table),
        worst_band=worst_band(approved_table),
        certified_threshold=certificate.threshold,
        certification_obstacle=certificate.obstacle,
        target_error=target,
        required_confidence=required.estimate,
        required_interval=None if required.low is None else (required.low, required.high),
        excess_errors=shortfall(rate(approved, FALSE_ALARMS.approved)),
        over_target=over_target(rate(approved, FALSE_ALARMS.target).complement(), target),
        certain=int(cells.count[is_certain].sum()),
        certain_errors=int(cells.count[is_certain & (cells.outcome == 0)].sum()),
        reviewed_total=int(reviewed.count.sum()),
        reviewed_correct=_estimated_right(reviewed),
        needless_reviews=_needless_reviews(cells, required),
        costs=costs,
        thresholds=alternatives,
    )


def most_cautious(certificates: list[Certificate]) -> Certificate:
    """A certificate must hold under every weighting that the counts give reason for."""
    for certificate in certificates:
        if certificate.obstacle:
            return certificate
    return max(certificates, key=lambda certificate: certificate.threshold or 0)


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
