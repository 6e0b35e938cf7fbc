"""The expected calibration error, its interval, and the verdict that follows from them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from calibreport.analysis.budget import TAIL
from calibreport.statistics.arrays import Floats
from calibreport.statistics.rates import Rate, Sums, rate, ratio

# The ECE's interval rests on approximations, so it aims at 97.5% in order to deliver at least 95%.
ECE_TAIL = TAIL / 2
# A bucket's gap has a known sign once it exceeds its own interval this many times over.
_SIGN_MARGIN = 1.6
# Mean, variance and third cumulant of the absolute value of a standard normal.
_MEAN, _VARIANCE, _THIRD = (
    math.sqrt(2 / math.pi),
    1 - 2 / math.pi,
    math.sqrt(2 / math.pi) * (4 / math.pi - 1),
)
_NOISE_DRAWS = 400


@dataclass(frozen=True)
class Calibration:
    """Arrays over groups; `share`, `noise` and `buckets` have one more axis, the bucket."""

    ece: Floats
    low: Floats
    high: Floats
    unknown: Floats
    share: Floats
    noise: Floats  # The standard error of each bucket's accuracy, taken from its exact bound.
    buckets: Rate

    @property
    def gaps(self) -> Floats:
        return np.nan_to_num(self.buckets.stated - self.buckets.estimate)


def stratum_factors(sums: Sums) -> Floats:
    """What each stratum's labelled decisions are multiplied by to stand for all of its decisions."""
    return ratio(sums.mass.sum(-2, keepdims=True), sums.w.sum(-2, keepdims=True), 0)


def calibrate(sums: Sums, tail: float = ECE_TAIL) -> Calibration:
    """ECE = Σ share · |accuracy − confidence| from sums by bucket and stratum, with an interval valid near zero."""
    z = -ndtri(tail)
    factor = stratum_factors(sums)
    weighted = sums.w * factor
    known = weighted.sum((-2, -1))
    share = ratio(weighted.sum(-1), known[..., None])
    buckets = rate(sums, tail, mass=weighted)
    gap, up, down = (
        np.nan_to_num(part)
        for part in (buckets.stated - buckets.estimate, buckets.up, buckets.down)
    )
    ece = (share * np.abs(gap)).sum(-1)

    # The buckets' shares are estimates too.
    spread = ratio(
        ((sums.w2 * factor**2).sum(-1) * (np.abs(gap) - ece[..., None]) ** 2).sum(-1), known**2
    )
    growth = np.maximum(np.abs(gap + down), np.abs(gap - up)) - np.abs(gap)
    high = ece + np.sqrt(((share * growth) ** 2).sum(-1) + z**2 * spread)
    noise = np.where(gap > 0, up, down) / z
    low = ece - noise_quantile(share * noise, np.abs(gap) > _SIGN_MARGIN * z * noise, z, spread)

    # Decisions in strata without labels may be as far off as their confidence allows, either way.
    unlabelled = factor == 0
    mass = sums.mass.sum((-2, -1))
    blind = (sums.mass * unlabelled).sum(-1)
    unknown = ratio(blind.sum(-1), mass, 1)
    worst = ratio(
        (np.maximum(sums.promised, sums.mass - sums.promised) * unlabelled).sum((-2, -1)), mass, 1
    )
    could_cancel = np.minimum(
        ratio(blind, mass[..., None], 0), np.nan_to_num(share) * np.abs(gap)
    ).sum(-1)
    return Calibration(
        ece=ece,
        low=(np.nan_to_num(low) * (1 - unknown) - could_cancel).clip(0, 1),
        high=(np.nan_to_num(high) * (1 - unknown) + worst).clip(0, 1),
        unknown=unknown,
        share=share,
        noise=noise,
        buckets=buckets,
    )


def noise_quantile(
    errors: Floats, is_signed: np.ndarray, z: float, more_variance: Floats | float = 0.0
) -> Floats:
    """How much noise can add to Σ|gap|: the quantile of Σ|errors · N(0, 1)|, by Cornish and Fisher's expansion.

    Where a gap's sign is certain its noise can also subtract, so it enters without the absolute value.
    """
    folded = errors * ~is_signed
    variance = _VARIANCE * (folded**2).sum(-1) + ((errors * is_signed) ** 2).sum(-1) + more_variance
    skew = ratio(_THIRD * (folded**3).sum(-1), variance, 0) * (z**2 - 1) / 6
    quantile: Floats = _MEAN * folded.sum(-1) + z * np.sqrt(variance) + skew
    return quantile


def distance(share: Floats, gaps: Floats, noise: Floats, tail: float) -> tuple[Floats, Floats]:
    """The size of Σ share · |gap| with the noise's part taken out, and a lower bound on it.

    Gaps that all lean one way are found sooner by their signed sum, so each of the two tests gets half of `tail`.
    """
    z = -ndtri(tail / 2)
    errors, signed, absolute = (
        share * noise,
        np.abs((share * gaps).sum(-1)),
        (share * np.abs(gaps)).sum(-1),
    )
    is_signed = np.abs(gaps) > _SIGN_MARGIN * z * noise
    size = np.maximum(signed, absolute - _MEAN * (errors * ~is_signed).sum(-1))
    by_sum = signed + ndtri(tail / 4) * np.sqrt((errors**2).sum(-1))
    return size, np.maximum(by_sum, absolute - noise_quantile(errors, is_signed, z))


def noise_floor(by_level: Sums, factor: Floats) -> float:
    """The mean ECE of a perfectly calibrated system with these confidences. Sums are by level, bucket and stratum."""
    _, bucket, _ = where = np.nonzero(by_level.w > 0)
    if not len(bucket):
        return math.nan
    n = np.maximum(ratio(by_level.w**2, by_level.w2)[where].round(), 1).astype(np.int64)
    stated = (by_level.stated[where] / by_level.w[where]).round(9).clip(0, 1)
    weight = (by_level.w * factor)[where]
    gaps = (
        np.random.default_rng(0).binomial(n, stated, (_NOISE_DRAWS, len(n))) / n - stated
    ) * weight
    order = np.argsort(bucket, kind="stable")
    by_bucket = np.add.reduceat(
        gaps[:, order], np.unique(bucket[order], return_index=True)[1], axis=1
    )
    return float(np.abs(by_bucket).sum(1).mean() / weight.sum())
