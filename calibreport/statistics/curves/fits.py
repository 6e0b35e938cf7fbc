"""The two regressions of the outcome on the stated probability."""

import numpy as np
from scipy.special import expit, logit

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats
from calibreport.statistics.curves.curve import Curve, squared_errors

# Log-odds are infinite at 0 and 1, so they are taken this far from there.
LOGIT_MARGIN = 1e-6
# Newton's method usually takes under ten steps to move by less than the tolerance.
_MOST_STEPS = 100
_STEP_TOLERANCE = 1e-9
# A loss that grows by no more than this share has only been rounded differently.
_LOSS_TOLERANCE = 1e-12


@frozen
class LogisticFit:
    intercept: float
    slope: float
    slope_error: float  # The slope's standard error.


def isotonic(hits: Floats, weight: Floats) -> Floats:
    """The rising f that minimises Σ weight · (hits / weight − f)², along the last axis.

    `hits` and the result have the shape (..., points), to which the positive `weight` broadcasts.
    Each round pools all adjacent violators at once. SciPy has this too, but takes one series at a
    time, and its module costs a tenth of an audit to import.

    Source: Ayer and others (1955), Annals of Mathematical Statistics 26.
    """
    points = hits.shape[-1]
    pool_hits = hits.ravel()
    pool_weight = np.broadcast_to(weight, hits.shape).ravel()
    pool_start = np.arange(hits.size)
    while True:
        means = pool_hits / pool_weight
        rises = np.append(True, means[1:] > means[:-1])
        starts_series = pool_start % points == 0
        kept = np.flatnonzero(rises | starts_series)
        if len(kept) == len(pool_start):
            pool_size = np.diff(pool_start, append=hits.size)
            return np.repeat(means, pool_size).reshape(hits.shape)
        pool_hits = np.add.reduceat(pool_hits, kept)
        pool_weight = np.add.reduceat(pool_weight, kept)
        pool_start = pool_start[kept]


def logistic(curve: Curve) -> LogisticFit | None:
    """Fit logit P(y = 1) = intercept + slope · logit p, by weighted maximum likelihood.

    A calibrated system has the intercept 0 and the slope 1. The standard error is the sandwich
    H⁻¹ (Σ w²·(y − fitted)²·xxᵀ) H⁻¹, so weights count as importance and not as evidence. Where p
    separates the hits from the misses, no fit exists.

    Source: Cox (1958), Biometrika 45.
    """
    log_odds = logit(curve.p.clip(LOGIT_MARGIN, 1 - LOGIT_MARGIN))
    if not _overlap(log_odds[curve.miss_weight > 0], log_odds[curve.hit_weight > 0]):
        return None
    design = np.column_stack([np.ones(len(curve)), log_odds])
    weight = curve.point_weight

    def loss(coefficients: Floats) -> float:
        score = design @ coefficients
        return float((weight * np.logaddexp(0, score) - curve.hit_weight * score).sum())

    # Newton's method, halving any step that overshoots.
    coefficients = np.array([logit(curve.base_rate), 0.0])
    for _ in range(_MOST_STEPS):
        fitted = expit(design @ coefficients)
        inverse_hessian = np.linalg.pinv((design.T * weight * fitted * (1 - fitted)) @ design)
        step = inverse_hessian @ design.T @ curve.residual(fitted)
        if np.abs(step).max() < _STEP_TOLERANCE:
            break
        limit = loss(coefficients) * (1 + _LOSS_TOLERANCE)
        while loss(coefficients + step) > limit:
            step /= 2
        coefficients = coefficients + step

    scatter = (design.T * (curve.weight_squared * squared_errors(fitted)).sum(1)) @ design
    covariance = inverse_hessian @ scatter @ inverse_hessian
    intercept, slope = coefficients
    return LogisticFit(intercept, slope, slope_error=np.sqrt(np.abs(covariance[1, 1])))


def _overlap(one: Floats, other: Floats) -> bool:
    return bool(len(one) and len(other) and one.max() > other.min() and other.max() > one.min())
