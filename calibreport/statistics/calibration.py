"""The expected calibration error (ECE), its interval, and what noise alone would make of it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, Mask, ratio
from calibreport.statistics.rates import TAIL, Rate, calibrated_rates, rate, z_score
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import Sums

# The ECE's interval rests on approximations, so it aims at 97.5% in order to deliver at least 95%.
ECE_TAIL = TAIL / 2
# A bucket's gap has a known sign once it exceeds its own interval this many times over.
_SIGN_MARGIN = 1.6
# The first three cumulants of the absolute value of a standard normal.
_HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)
_HALF_NORMAL_VARIANCE = 1 - 2 / math.pi
_HALF_NORMAL_THIRD = _HALF_NORMAL_MEAN * (4 / math.pi - 1)
# The mean of this many simulated ECEs is good to a few percent.
_NOISE_DRAWS = 400


@frozen
class Calibration:
    """The ECE of each group, and its parts."""

    # These have the shape (...).
    ece: Floats  # Of the strata that have labels.
    low: Floats  # The interval is of the whole group, whatever the other strata hold.
    high: Floats
    unknown: Floats  # The share of the group that lies in strata without labels.
    doubtful: Floats  # The share of the group that is pending, and may be unlike the labelled.

    # These have the shape (..., buckets).
    share: Floats  # Of the traffic, with the labels weighted up.
    gaps: Floats  # Stated less real, or 0 without labels.
    noise: Floats  # The standard error of the bucket's hit rate, taken from its exact bound.


class Distance(NamedTuple):
    size: Floats
    at_least: Floats


def bucket_rates(sums: Sums, tail: float) -> Rate:
    """Each bucket's hit rate, with every label weighted up to its stratum across all buckets.

    Shapes: (..., buckets, strata) to (..., buckets). A bucket's `unknown` is its share in strata
    that have no label in any bucket.
    """
    factor = _factors(sums)
    known = rate(sums, tail, weight=sums.labelled_weight * factor)
    unknown = ratio((sums.weight * (factor == 0)).sum(-1), sums.weight.sum(-1), 0)
    return replace(known, unknown=unknown)


def calibrate(sums: Sums, tail: float = ECE_TAIL) -> Calibration:
    """ECE = Σ share · |stated − hit rate| over buckets, from sums of shape (..., buckets, strata).

    The interval stays valid near an ECE of 0, where a bootstrap's does not. Its upper end adds, in
    quadrature, how far each |gap| could grow within its exact bounds. Its lower end subtracts
    `noise_quantile`. Both allow for the noise in the shares, and for strata without labels.

    Source of the ECE: Naeini, Cooper and Hauskrecht (2015), AAAI. The interval is this project's
    own, and benchmarks/simulation.py measures its coverage.
    """
    z = z_score(tail)
    factor = _factors(sums)
    weighted_up = sums.labelled_weight * factor
    known_weight = weighted_up.sum((-2, -1))
    share = ratio(weighted_up.sum(-1), known_weight[..., None])
    buckets = bucket_rates(sums, tail)
    gap = np.nan_to_num(buckets.gap)
    up = np.nan_to_num(buckets.up)
    down = np.nan_to_num(buckets.down)
    size = np.abs(gap)
    ece = (share * size).sum(-1)

    # The buckets' shares are estimates too, and this is the variance that they add.
    weight_squared = (sums.labelled_weight_squared * factor**2).sum(-1)
    scatter = (weight_squared * (size - ece[..., None]) ** 2).sum(-1)
    share_variance = ratio(scatter, known_weight**2)

    growth = np.maximum(np.abs(gap + down), np.abs(gap - up)) - size
    high = ece + np.sqrt(((share * growth) ** 2).sum(-1) + z**2 * share_variance)
    noise = np.where(gap.round(STABLE_DECIMALS) > 0, up, down) / z
    low = ece - noise_quantile(share * noise, _has_sign(gap, noise, z), z, share_variance)

    # Decisions in strata without labels may be as far off as their confidence allows. They may
    # equally be off in the opposite direction to the rest of their bucket, and cancel its gap.
    is_unknown = factor == 0
    weight = sums.weight.sum((-2, -1))
    unknown_weight = (sums.weight * is_unknown).sum(-1)
    unknown = ratio(unknown_weight.sum(-1), weight, 1)
    furthest_off = np.maximum(sums.stated, sums.weight - sums.stated)
    could_add = ratio((furthest_off * is_unknown).sum((-2, -1)), weight, 1)
    unknown_by_bucket = ratio(unknown_weight, weight[..., None], 0)
    could_cancel = np.minimum(unknown_by_bucket, np.nan_to_num(share) * size).sum(-1)
    low = np.nan_to_num(low) * (1 - unknown) - could_cancel
    high = np.nan_to_num(high) * (1 - unknown) + could_add
    doubtful = ratio(sums.doubtful_weight.sum((-2, -1)), weight, 0)
    if doubtful.any():
        low, high = np.where(doubtful > 0, _bounds_in_doubt(sums, tail), (low, high))
    return Calibration(
        ece=ece,
        low=low.clip(0, 1),
        high=high.clip(0, 1),
        unknown=unknown,
        doubtful=doubtful,
        share=share,
        gaps=gap,
        noise=noise,
    )


def noise_quantile(
    errors: Floats, has_sign: Mask, z: float, more_variance: Floats | float = 0.0
) -> Floats:
    """How much noise can add to Σ |gap|: the quantile of Σ |error · N(0, 1)| at the normal's `z`.

    It is κ₁ + z·√κ₂ + (z² − 1)·κ₃ / 6κ₂, from the sum's cumulants κ. Where a gap's sign is certain,
    its noise can also subtract, so it enters without the absolute value. Shapes: `errors`, which
    are standard errors, and `has_sign` (..., buckets); the rest (...).

    Source: Cornish and Fisher (1938), Revue de l'Institut International de Statistique 5.
    """
    unsigned = errors * ~has_sign
    signed = errors * has_sign
    mean = _HALF_NORMAL_MEAN * unsigned.sum(-1)
    variance = _HALF_NORMAL_VARIANCE * (unsigned**2).sum(-1) + (signed**2).sum(-1) + more_variance
    third = _HALF_NORMAL_THIRD * (unsigned**3).sum(-1)
    skew = ratio(third, variance, 0) * (z**2 - 1) / 6
    quantile: Floats = mean + z * np.sqrt(variance) + skew
    return quantile


def distance(share: Floats, gaps: Floats, noise: Floats, tail: float) -> Distance:
    """The size of Σ share · |gap| with the noise's mean part taken out, and a lower bound on it.

    Gaps that all lean one way are found sooner by |Σ share · gap|. The bound is the better of that
    two-sided normal test and `noise_quantile`, each at half of `tail`. Shapes: (..., buckets) to
    (...). `noise` holds the gaps' standard errors.
    """
    z = z_score(tail / 2)
    errors = share * noise
    has_sign = _has_sign(gaps, noise, z)
    net = np.abs((share * gaps).sum(-1))
    absolute = (share * np.abs(gaps)).sum(-1)
    mean_noise = _HALF_NORMAL_MEAN * (errors * ~has_sign).sum(-1)
    net_bound = net - z_score(tail / 4) * np.sqrt((errors**2).sum(-1))
    absolute_bound = absolute - noise_quantile(errors, has_sign, z)
    return Distance(np.maximum(net, absolute - mean_noise), np.maximum(net_bound, absolute_bound))


def noise_floor(sums: Sums) -> float:
    """The mean ECE of a perfectly calibrated system with these confidences and this many labels.

    The sums have the shape (ranges, buckets, strata), where each range of confidence is narrow
    enough to be drawn at its mean by `calibrated_rates`. Without labels, it is NaN.
    """
    filled = np.nonzero(sums.labelled_weight > 0)
    _, bucket, _ = filled
    if not len(bucket):
        return math.nan
    groups = sums[filled]
    stated = (groups.labelled_stated / groups.labelled_weight).round(STABLE_DECIMALS).clip(0, 1)
    drawn = calibrated_rates(
        stated, groups.labelled_weight, groups.labelled_weight_squared, _NOISE_DRAWS
    )
    weight = (sums.labelled_weight * _factors(sums.pooled(0)))[filled]
    residuals = (drawn - stated) * weight

    order = np.argsort(bucket, kind="stable")
    _, bucket_starts = np.unique(bucket[order], return_index=True)
    by_bucket = np.add.reduceat(residuals[:, order], bucket_starts, axis=1)
    return float(np.abs(by_bucket).sum(1).mean() / weight.sum())


def _bounds_in_doubt(sums: Sums, tail: float) -> tuple[Floats, Floats]:
    """The ECE's range if each bucket's hit rate may be anywhere in its interval.

    Missing labels may lean one way in all buckets, so the intervals add up and do not join in
    quadrature. Shapes: (..., buckets, strata) to (...).
    """
    buckets = rate(sums, tail)
    weight = sums.weight.sum(-1)
    share = ratio(weight, weight.sum(-1, keepdims=True), 0)
    stated = ratio(sums.stated.sum(-1), weight, 0)
    least_gap = stated - np.nan_to_num(buckets.high, nan=1)
    most_gap = stated - np.nan_to_num(buckets.low, nan=0)
    nearest = np.maximum(least_gap, -most_gap).clip(0)
    furthest = np.maximum(-least_gap, most_gap)
    return (share * nearest).sum(-1), (share * furthest).sum(-1)


def _factors(sums: Sums) -> Floats:
    """Factors across all buckets. Shapes: (..., buckets, strata) to (..., 1, strata)."""
    whole = sums.weight.sum(-2, keepdims=True)
    return stratum_factors(whole, sums.labelled_weight.sum(-2, keepdims=True))


def _has_sign(gaps: Floats, noise: Floats, z: float) -> Mask:
    return np.abs(gaps) > _SIGN_MARGIN * z * noise
