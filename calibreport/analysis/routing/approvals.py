"""What one threshold lets through."""

from collections.abc import Sequence

import numpy as np

from calibreport.analysis.budget import known_rates
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.routing.events import Share
from calibreport.frozen import frozen
from calibreport.statistics.arrays import ratio
from calibreport.statistics.rates import TAIL, Rate, estimated_misses, mean_stated, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER


@frozen
class Approval(Record):
    """The figures of one threshold. `approved` and `errors` count labelled decisions only."""

    threshold: float | None  # None for what cut-offs decide.
    coverage: float
    approved: int
    errors: int
    error_rate: float | None
    error_interval: Interval | None
    implied_error_rate: float | None
    approved_total: int
    estimated_errors: float | None
    # For an event: the share of all events that go through as "no".
    missed_share: float | None
    missed_interval: Interval | None


def ladder_approvals(at_or_above: Sums, whole_weight: float, missed: list[Share]) -> list[Approval]:
    """One for each threshold of the ladder, from sums of shape (steps, strata)."""
    errors = rate(at_or_above, TAIL).complement()
    return _approvals(LADDER.tolist(), at_or_above, errors, whole_weight, missed)


def approval(
    threshold: float | None, approved: Sums, errors: Rate, whole_weight: float, missed: Share
) -> Approval:
    """From the sums of the decisions that go through, of shape (strata,), and their error rate."""
    (only,) = _approvals([threshold], approved[None], errors[None], whole_weight, [missed])
    return only


def _approvals(
    thresholds: Sequence[float | None],
    approved: Sums,
    errors: Rate,
    whole_weight: float,
    missed: list[Share],
) -> list[Approval]:
    total, labels = approved.count.sum(-1), approved.labelled_count.sum(-1)
    wrong = labels - approved.hit_count.sum(-1)
    coverage = ratio(approved.weight.sum(-1), whole_weight, 0)
    error_rate = known_rates(errors)
    low, high = errors.low, errors.high
    implied = 1 - mean_stated(approved)
    estimated = np.where(np.isnan(error_rate), np.nan, estimated_misses(approved))
    return [
        Approval(
            threshold=threshold,
            coverage=rounded(coverage[at]),
            approved=int(labels[at]),
            errors=int(wrong[at]),
            error_rate=figure(error_rate[at]),
            error_interval=interval(low[at], high[at]),
            implied_error_rate=figure(implied[at]),
            approved_total=int(total[at]),
            estimated_errors=figure(estimated[at]),
            missed_share=missed[at].estimate,
            missed_interval=missed[at].interval,
        )
        for at, threshold in enumerate(thresholds)
    ]
