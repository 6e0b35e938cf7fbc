"""Stratified samples: finding the strata, weighting their labels up, and adding more labels."""

import numpy as np
from scipy.special import xlogy

from calibreport.statistics.arrays import Floats, Integers, ratio
from calibreport.statistics.sums import Sums

# The log-likelihood that a cut must gain. Labels that are missing at random then split a log about
# once in a hundred audits.
_PRICE_OF_A_CUT = 7.0
# Until labels say otherwise, a stratum is taken to be wrong this often, because its own claim is
# what is being checked. The guess is worth this many labels.
_PRIOR_ERROR_RATE = 0.25
_PRIOR_LABELS = 10
# Even a stratum without weight takes reviews, once the others have no pending decision left.
_LEAST_SHARE = 1e-12
# That least share makes the search range very wide, and this many halvings still exhaust it.
_HALVINGS = 200
# A quota this close below a whole number is that number.
_ROUNDING_SLACK = 1e-9


def find_strata(count: Floats, labelled: Floats) -> Integers:
    """Cut an ordered axis into ranges within which the share of labelled decisions is constant.

    The cuts maximise Σ [k·log(k/n) + (n − k)·log(1 − k/n) − price] over the ranges, where k of a
    range's n decisions are labelled. Both arguments have the shape (positions,), as has the
    result: each position's stratum, from 0. An empty position belongs to the stratum before it.

    Source: the optimal partitioning of Jackson and others (2005), IEEE Signal Processing
    Letters 12.
    """
    starts_stratum = np.zeros(len(count), dtype=np.int64)
    if not labelled.any() or (labelled == count).all():
        return starts_stratum
    occupied = np.flatnonzero(count)
    count_before = np.append(0, count[occupied].cumsum())
    labelled_before = np.append(0, labelled[occupied].cumsum())

    # For the positions before each end: the best partition's score, and its last range's start.
    best_score = np.zeros(len(count_before))
    last_start = np.zeros(len(count_before), dtype=np.int64)
    for end in range(1, len(count_before)):
        n = count_before[end] - count_before[:end]
        k = labelled_before[end] - labelled_before[:end]
        scores = best_score[:end] + xlogy(k, k / n) + xlogy(n - k, 1 - k / n) - _PRICE_OF_A_CUT
        best_score[end] = scores.max()
        last_start[end] = scores.argmax()

    cut = last_start[-1]
    while cut:
        starts_stratum[occupied[cut]] = 1
        cut = last_start[cut]
    return starts_stratum.cumsum()


def stratum_factors(whole: Floats, labelled: Floats) -> Floats:
    """What a stratum's labelled decisions are multiplied by to stand for all of its decisions.

    It is whole / labelled, the inverse of the chance of a label, or 0 without labels. The amounts
    may be counts or weights. All shapes are (..., strata).
    """
    return ratio(whole, labelled, 0)


def allocate(sums: Sums, size: int) -> Integers:
    """Spread `size` new labels over the strata, so that the overall rate gains most precision.

    A stratum's labels, old and new together, are proportional to its weight times √(e(1 − e)), for
    its error rate e. None gives labels back, or gets more than it has pending. The sums and the
    result have the shape (strata,).

    Source: Neyman (1934), Journal of the Royal Statistical Society 97.
    """
    labels = sums.labelled_count
    pending = sums.count - labels
    if size >= pending.sum():
        return pending.astype(np.int64)
    errors = labels - sums.hit_count
    error_rate = (errors + _PRIOR_ERROR_RATE * _PRIOR_LABELS) / (labels + _PRIOR_LABELS)
    share = ratio(sums.weight, sums.weight.sum()) + _LEAST_SHARE
    need = share * np.sqrt(error_rate * (1 - error_rate))

    # Search for the constant of proportion at which the new labels add up to the size.
    low, high = 0.0, float((sums.count / need).max())
    for _ in range(_HALVINGS):
        scale = (low + high) / 2
        wanted = (scale * need - labels).clip(0, pending)
        if wanted.sum() < size:
            low = scale
        else:
            high = scale

    quotas: Integers = np.floor(wanted + _ROUNDING_SLACK).astype(np.int64)
    by_remainder = np.argsort(quotas - wanted, kind="stable")
    quotas[by_remainder[: size - quotas.sum()]] += 1
    return quotas
