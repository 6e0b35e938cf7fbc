"""What the threshold costs in errors and reviews, and which threshold would cost least."""

from dataclasses import dataclass

import numpy as np

from calibreport.analysis.budget import is_known
from calibreport.analysis.records import Interval, Record, interval, rounded
from calibreport.analysis.routing.approvals import Approval
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.statistics.rates import TAIL, rate
from calibreport.tally import LADDER


@dataclass(frozen=True)
class Costs(Record):
    current: float
    cheapest_threshold: float | None  # None: review everything.
    cheapest: float
    saving: float
    saving_interval: Interval | None


def audit_costs(
    decisions: WeightedTable,
    current: Approval,
    alternatives: list[Approval],
    *,
    error_cost: float,
    review_cost: float,
) -> Costs | None:
    """None where the present threshold's errors are unknown, so that nothing can be compared."""
    if current.approved_total and current.error_rate is None:
        return None
    count = decisions.cells.count.sum()
    weight = decisions.cells.weight.sum()

    def cost(option: Approval) -> float:
        """Importance weights scale the cost of an error. Every review costs the same."""
        of_errors = error_cost * (option.error_rate or 0) * option.coverage * weight
        of_reviews = review_cost * (count - option.approved_total)
        return float(of_errors + of_reviews)

    # Of thresholds that cost the same, the highest wins.
    known = [option for option in reversed(alternatives) if option.error_rate is not None]
    best = min(known, key=cost, default=None)
    threshold, cheapest = None, float(review_cost * count)
    if best is not None and cost(best) <= cheapest:
        threshold, cheapest = best.threshold, cost(best)

    present = cost(current)
    if cheapest >= present:
        return Costs(rounded(present), current.threshold, rounded(present), 0.0, None)
    saving = present - cheapest
    return Costs(
        current=rounded(present),
        cheapest_threshold=threshold,
        cheapest=rounded(cheapest),
        saving=rounded(saving),
        saving_interval=_saving_interval(decisions, threshold, saving, error_cost),
    )


def _saving_interval(
    decisions: WeightedTable, threshold: float | None, saving: float, error_cost: float
) -> Interval | None:
    """The only doubt is the error rate of the decisions that would change sides."""
    would_approve = LADDER[decisions.cells.step] >= (np.inf if threshold is None else threshold)
    changes_side = would_approve != decisions.cells.approved
    moved = decisions[changes_side]
    errors = rate(moved.sums(), TAIL).complement()
    if not is_known(errors):
        return None
    # More errors add to the saving where they move to review, and cut it where they now go through.
    saving_per_rate = error_cost * moved.cells.weight.sum()
    if would_approve[changes_side].any():
        saving_per_rate = -saving_per_rate
    ends = [saving + saving_per_rate * (end - errors.estimate) for end in (errors.low, errors.high)]
    return interval(*sorted(ends))
