"""The lowest threshold that provably meets an error target: Learn-then-Test (Angelopoulos and others, 2021)."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from calibreport.analysis.budget import TAIL
from calibreport.statistics.arrays import Floats, Integers
from calibreport.statistics.rates import Sums, rate, ratio, upper_bound
from calibreport.tally import LADDER, Cells

_RISK = 0.05
_STARTS = 4
_FEWEST_TO_JUDGE = 30


class Obstacle(StrEnum):
    """Why no threshold is certified."""

    TOO_FEW_LABELS = "too_few_labels"
    TOO_MANY_ERRORS = "too_many_errors"
    NOT_PROVEN = "not_proven"


@dataclass(frozen=True)
class Certificate:
    threshold: float | None
    obstacle: Obstacle | None


def at_or_above(decisions: Cells, stratum: Integers) -> Sums:
    """Sums of what each threshold of the ladder approves."""
    return Sums.of(decisions, stratum, (decisions.step, len(LADDER))).map(
        lambda sums: sums[::-1].cumsum(0)[::-1]
    )


def certify(approved: Sums, target: float) -> Certificate:
    """Walk down the ladder, testing each threshold exactly.

    The 5% risk is split over a few starting points, chosen from the label counts alone. A pass hands its share on
    to the next threshold and a failure loses it (Wiens's fallback procedure), so a thin top end stops nothing.
    """
    total = approved.total.sum(-1)
    # Thresholds that approve the same decisions are one test. The highest stands for them: it promises least.
    candidates = np.flatnonzero(total > np.append(total[1:], 0))[::-1]
    sums = approved[candidates]
    labels = sums.n.sum(-1)
    shares = np.zeros(len(candidates))
    for risk, count in ((_RISK / _STARTS, _STARTS), (_RISK, 1)):
        if (could_pass := _error_bound(sums, risk, flawless=True) <= target).any():
            fewest = labels[could_pass].min()
            sizes = np.geomspace(fewest, max(fewest, labels[could_pass].max() / 2), count).round(6)
            starts = np.unique([(could_pass & (labels >= size)).argmax() for size in sizes])
            shares[starts] = _RISK / len(starts)
            break
    else:
        return Certificate(None, Obstacle.TOO_FEW_LABELS)

    bounds = {
        count: _error_bound(sums, count * shares.max())
        for count in range(1, np.count_nonzero(shares) + 1)
    }
    lowest, held = None, 0
    for at, level in enumerate(candidates):
        held += bool(shares[at])
        if held and bounds[held][at] <= target:
            lowest = float(LADDER[level])
        else:
            held = 0
    if lowest is not None:
        return Certificate(lowest, None)
    errors = rate(sums, TAIL).complement()
    might_pass = (errors.low <= target) & ((labels >= _FEWEST_TO_JUDGE) | could_pass)
    return Certificate(None, Obstacle.NOT_PROVEN if might_pass.any() else Obstacle.TOO_MANY_ERRORS)


def _error_bound(sums: Sums, risk: float, *, flawless: bool = False) -> Floats:
    """An upper bound on the error rate: each stratum's exact bound, with the risk split between them."""
    share = ratio(sums.mass, sums.mass.sum(-1, keepdims=True))
    if flawless:
        n, errors = np.floor(sums.kish_labels()), np.zeros(share.shape)
    else:
        n = np.floor(sums.effective_labels())
        errors = np.ceil(((1 - ratio(sums.w_hits, sums.w, 0)) * n).round(6))
    tails = risk / np.maximum(np.count_nonzero(n, axis=-1, keepdims=True), 1)
    bound: Floats = (share * upper_bound(errors, n, tails)).sum(-1)
    return bound
