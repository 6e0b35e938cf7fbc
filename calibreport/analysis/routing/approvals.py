"""What one threshold lets through."""

from dataclasses import dataclass

from calibreport.analysis.budget import known_rate
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.routing.events import Share
from calibreport.statistics.arrays import ratio
from calibreport.statistics.rates import TAIL, Rate, estimated_misses, mean_stated, rate
from calibreport.statistics.sums import Sums
from calibreport.tally import LADDER


@dataclass(frozen=True)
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
    return [
        approval(float(threshold), at_or_above[step], errors[step], whole_weight, missed[step])
        for step, threshold in enumerate(LADDER)
    ]


def approval(
    threshold: float | None, approved: Sums, errors: Rate, whole_weight: float, missed: Share
) -> Approval:
    """From the sums of the decisions that go through, of shape (strata,), and their error rate."""
    labels = approved.labelled_count.sum()
    error_rate = known_rate(errors)
    return Approval(
        threshold=threshold,
        coverage=rounded(ratio(approved.weight.sum(), whole_weight, 0)),
        approved=int(labels),
        errors=int(labels - approved.hit_count.sum()),
        error_rate=error_rate,
        error_interval=interval(errors.low, errors.high),
        implied_error_rate=figure(1 - mean_stated(approved)),
        approved_total=int(approved.count.sum()),
        estimated_errors=None if error_rate is None else figure(estimated_misses(approved)),
        missed_share=missed.estimate,
        missed_interval=missed.interval,
    )
