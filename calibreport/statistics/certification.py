"""The lowest threshold that provably meets a target for the error rate."""

from enum import StrEnum

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio
from calibreport.statistics.rates import TAIL, rate, upper_bound
from calibreport.statistics.sums import SIZE_DECIMALS, Sums

# The chance that a certified threshold is in truth over the target.
RISK = 0.05
# More starting points survive more bad stretches, but each has less of the risk to spend.
_MOST_STARTS = 4
# With fewer labels, a wide interval is no sign that more of them would prove the target.
_FEWEST_TO_JUDGE = 30


class Obstacle(StrEnum):
    """Why no threshold is certified."""

    TOO_FEW_LABELS = "too_few_labels"
    TOO_MANY_ERRORS = "too_many_errors"
    NOT_PROVEN = "not_proven"
    ROWS_LEFT_OUT = "rows_left_out"
    LABELS_MISSING = "labels_missing"  # Pending decisions may be unlike the labelled ones.


@frozen
class Certificate:
    """Either a threshold or an obstacle."""

    threshold: float | None
    obstacle: Obstacle | None


def certify(thresholds: Floats, approved: Sums, target: float, risk: float = RISK) -> Certificate:
    """The lowest threshold whose error rate is at most `target`, with confidence 1 − `risk`.

    Thresholds are tested from the top down: one passes if its `error_bound` is at most the target.
    The risk is split over a few starting points, chosen from the label counts alone. A pass hands
    its share on to the next threshold and a failure loses it, so a thin top end stops nothing.

    Shapes: `thresholds` (steps,), rising; `approved` (steps, strata), the sums of all that each
    threshold lets through, where a hit is a right decision.

    Sources: Learn-then-Test, Angelopoulos and others (2021), arXiv:2110.01052, with the fallback
    procedure of Wiens (2003), Pharmaceutical Statistics 2.
    """
    # Thresholds that approve the same decisions are one test. The highest stands for them, because
    # it promises least.
    count = approved.count.sum(-1)
    candidates = np.flatnonzero(count > np.append(count[1:], 0))[::-1]
    sums = approved[candidates]
    labels = sums.labelled_count.sum(-1)

    start_count = _MOST_STARTS
    could_pass = _flawless_bound(sums, risk / start_count) <= target
    if not could_pass.any():
        start_count = 1
        could_pass = _flawless_bound(sums, risk) <= target
    is_in_doubt = approved.doubtful_weight.any()
    if not could_pass.any():
        return Certificate(
            None, Obstacle.LABELS_MISSING if is_in_doubt else Obstacle.TOO_FEW_LABELS
        )

    passed = _passes(sums, _starting_points(labels, could_pass, start_count), target, risk)
    if passed:
        return Certificate(float(thresholds[candidates[passed[-1]]]), None)
    could_be_under = rate(sums, TAIL).complement().low <= target
    if is_in_doubt and could_be_under.any():
        return Certificate(None, Obstacle.LABELS_MISSING)
    might_pass = could_be_under & ((labels >= _FEWEST_TO_JUDGE) | could_pass)
    return Certificate(None, Obstacle.NOT_PROVEN if might_pass.any() else Obstacle.TOO_MANY_ERRORS)


def error_bound(sums: Sums, risk: float) -> Floats:
    """An upper bound on the rate of misses, which fails with a chance of at most `risk`.

    It is Σ shareₕ · boundₕ over the strata's exact bounds, with the risk split evenly between those
    that have labels (Bonferroni). Doubtful decisions, and strata without labels, count as all
    wrong. Effective labels are rounded down and errors up. Shapes: (..., strata) to (...).
    """
    n = np.floor(sums.with_doubtful(sums.effective_labels()))
    errors = np.ceil(((1 - sums.hit_rate() * (1 - sums.doubt())) * n).round(SIZE_DECIMALS))
    return _joined_bound(sums, errors, n, risk)


def _flawless_bound(sums: Sums, risk: float) -> Floats:
    """What `error_bound` would be if every label said "right". It looks at no outcome."""
    n = np.floor(sums.with_doubtful(sums.kish_labels()))
    return _joined_bound(sums, sums.doubt() * n, n, risk)


def _joined_bound(sums: Sums, errors: Floats, n: Floats, risk: float) -> Floats:
    share = ratio(sums.weight, sums.weight.sum(-1, keepdims=True))
    tails = risk / np.maximum(np.count_nonzero(n, axis=-1, keepdims=True), 1)
    bound: Floats = (share * upper_bound(errors, n, tails)).sum(-1)
    return bound


def _starting_points(labels: Floats, could_pass: Mask, most: int) -> Integers:
    """Candidates even in log(labels), from the first that could pass to half the labels."""
    fewest = labels[could_pass].min()
    half = max(fewest, labels[could_pass].max() / 2)
    sizes = np.geomspace(fewest, half, most).round(SIZE_DECIMALS)
    return np.unique([(could_pass & (labels >= size)).argmax() for size in sizes])


def _passes(sums: Sums, starts: Integers, target: float, risk: float) -> list[int]:
    """The candidates that pass, when each starting point brings one share of the risk."""
    share = risk / len(starts)
    bounds = {held: error_bound(sums, held * share) for held in range(1, len(starts) + 1)}
    starting = set(starts.tolist())
    passed = []
    shares_held = 0
    for candidate in range(len(sums.count)):
        if candidate in starting:
            shares_held += 1
        if shares_held and bounds[shares_held][candidate] <= target:
            passed.append(candidate)
        else:
            shares_held = 0
    return passed
