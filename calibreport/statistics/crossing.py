"""Where on the scale of confidence the hit rate reaches a promised value."""

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, sums_to_end
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.sums import Sums

# Enough for ten draws beyond each end of the interval.
_DRAWS = 400
# Stricter than an interval, because the crossing was chosen on the data that must prove it.
_PROOF_TAIL = 0.005
# The prior is worth this many decisions at the promise, so that a step which happens to be all
# right is not taken as certain.
_PRIOR_DECISIONS = 0.5
# A Beta distribution needs positive parameters, even for a promise of 1.
_LEAST_PRIOR = 1e-9
# Surpluses that agree to this many decimals are tied, and the lowest step wins.
_SURPLUS_DECIMALS = 12


@frozen
class Crossing:
    """A value on the scale, and its 95% interval. None is "beyond the end, if anywhere"."""

    estimate: float | None
    low: float | None
    high: float | None


def find_crossing(values: Floats, sums: Sums, promise: float) -> Crossing:
    """The least value at which the isotonic fit of the hit rate reaches `promise`.

    That is the step k which maximises the surplus Σ weightᵢ · (rateᵢ − promise) over i ≥ k. The
    interval repeats this on seeded draws from each step's Beta posterior.

    Shapes: `values` (steps,), rising; `sums` (steps, strata), of each step's own decisions.
    """
    labelled = np.flatnonzero(sums.labelled_weight.sum(-1) > 0)
    if not promise or not labelled.size:
        return Crossing(None, None, None)
    sums = sums[labelled]
    n = np.maximum(sums.effective_labels().sum(-1), 1)
    observed = rate(sums, TAIL).estimate.round(STABLE_DECIMALS).clip(0, 1)
    hits = observed * n + promise * _PRIOR_DECISIONS
    misses = (1 - observed) * n + (1 - promise + _LEAST_PRIOR) * _PRIOR_DECISIONS
    draws = np.random.default_rng(0).beta(hits, misses, (_DRAWS, len(n)))

    surplus = (np.vstack([observed, draws]) - promise) * sums.weight.sum(-1) / sums.weight.sum()
    # One more step, past the end and with no surplus, stands for "nowhere".
    from_each_step = np.pad(sums_to_end(surplus, axis=1), ((0, 0), (0, 1)))
    start, *drawn_starts = from_each_step.round(_SURPLUS_DECIMALS).argmax(1)
    low, high = np.quantile(drawn_starts, [TAIL, 1 - TAIL], method="nearest")

    # A lucky top end looks like a crossing. Unless all that lies above it provably keeps the
    # promise, there may be none.
    is_proven = start < len(labelled) and rate(sums[start:].pooled(0), _PROOF_TAIL).low >= promise
    value_at = [*map(float, values[labelled]), None]
    return Crossing(value_at[start], value_at[low], value_at[high] if is_proven else None)
