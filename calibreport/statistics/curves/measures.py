"""The specialist's measures of a forecast. Each takes a `Curve` with at least one point."""

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, ratio
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.curves.fits import isotonic
from calibreport.statistics.rates import TAIL, calibrated_rates

# The smooth ECE is taken on this many steps from 0 to 1, far finer than its kernel.
_MESH = 2048
# This many halvings find the kernel's width to seven decimals.
_WIDTH_HALVINGS = 24
# A chart shows no finer steps than these.
_CURVE_STEPS = 100
# Enough for five draws beyond each side of the band.
_BAND_DRAWS = 200


@frozen
class BrierParts:
    miscalibration: float
    discrimination: float
    uncertainty: float


@frozen
class ReliabilityCurve:
    """Every array has the shape (steps,)."""

    p: Floats
    fitted: Floats
    low: Floats
    high: Floats


def brier_parts(curve: Curve, brier: float) -> BrierParts:
    """Split the curve's Brier score as miscalibration − discrimination + uncertainty (CORP).

    With R the score of the isotonic fit and U that of the base rate, the parts are brier − R,
    U − R and U. The score is passed in, because a curve on a grid gives it only approximately.

    Source: Dimitriadis, Gneiting and Jordan (2021), PNAS 118.
    """
    recalibrated = curve.brier(isotonic(curve.hit_weight, curve.point_weight))
    uncertainty = curve.base_rate * (1 - curve.base_rate)
    return BrierParts(brier - recalibrated, uncertainty - recalibrated, uncertainty)


def equal_mass_ece(curve: Curve, bins: int) -> float:
    """The ECE over `bins` buckets of equal weight.

    Equal confidences stay together, in the bucket that holds the middle of their weight.
    """
    weight = curve.point_weight
    midpoints = (weight.cumsum() - weight / 2) / curve.weight.sum()
    bucket = (midpoints * bins).round(STABLE_DECIMALS).astype(np.int64)
    return curve.ece(curve.p, bucket)


def smooth_ece(curve: Curve) -> float:
    """∫ |Σ w·(y − p)·K(t, p)| dt / Σ w, at the kernel width that equals the result.

    K is a Gaussian that is reflected at 0 and 1.

    Source: Błasiok and Nakkiran (2023), arXiv:2309.12236.
    """
    step = (curve.p * _MESH).astype(np.int64).clip(max=_MESH - 1)
    residuals = np.bincount(step, curve.residual(curve.p), _MESH) / curve.weight.sum()
    # A circular convolution of the residuals and their mirror image reflects the kernel.
    spectrum = np.fft.rfft(np.append(residuals, residuals[::-1]))
    frequency = np.pi * np.arange(len(spectrum))
    low, high = 0.0, 1.0
    for _ in range(_WIDTH_HALVINGS):
        width = (low + high) / 2
        kernel = np.exp(-((frequency * width) ** 2) / 2)
        error = np.abs(np.fft.irfft(spectrum * kernel)).sum() / 2
        if error > width:
            low = width
        else:
            high = width
    return float(error)


def log_loss(curve: Curve, forecast: Floats) -> float:
    """−Σ w·log(the probability given to what happened) / Σ w, for a forecast of shape (points,).

    As in scikit-learn, that probability is kept a machine epsilon away from 0.
    """
    given = np.column_stack([1 - forecast, forecast]).clip(np.finfo(float).eps, 1)
    return float(-(curve.weight * np.log(given)).sum() / curve.weight.sum())


def auroc(curve: Curve) -> float:
    """The chance that a hit states more than a miss, with ties as a half. NaN without both.

    Source: Hanley and McNeil (1982), Radiology 143.
    """
    return _auroc(curve.hit_weight, curve.miss_weight)


def promised_auroc(curve: Curve) -> float:
    """The AUROC that the stated values would have if they were calibrated. It is at least ½."""
    weight = curve.point_weight
    promised = _auroc(weight * curve.p, weight * (1 - curve.p))
    return float(np.nan_to_num(promised, nan=0.5))


def auroc_error(curve: Curve) -> float:
    """The AUROC's standard error, √(Σ w²·v / (Σ w)² over the misses + the same over the hits).

    v is the squared distance of a decision's placement among the other outcome from the mean. Each
    part is at least what v = 1/12 gives, as for guessing without ties, so that a few equal values
    prove nothing. The curve must have both outcomes.

    Source: DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44.
    """
    share = curve.weight / curve.weight.sum(0)
    share_below = share.cumsum(0) - share / 2
    placement = share_below[:, ::-1]
    scatter = (placement - (share * placement).sum(0)) ** 2
    leverage = curve.weight_squared / curve.weight.sum(0) ** 2
    variances = np.maximum((leverage * scatter).sum(0), leverage.sum(0) / 12)
    return float(np.sqrt(variances.sum()))


def _auroc(hits: Floats, misses: Floats) -> float:
    misses_below = misses.cumsum() - misses / 2
    return float(ratio((hits * misses_below).sum(), hits.sum() * misses.sum()))


def spiegelhalter_z(curve: Curve) -> float:
    """Σ w·(y − p)(1 − 2p) / √Σ w²·(1 − 2p)²·p(1 − p), standard normal under calibration.

    Source: Spiegelhalter (1986), Statistics in Medicine 5.
    """
    lever = 1 - 2 * curve.p
    variance = (curve.weight_squared.sum(1) * lever**2 * curve.p * (1 - curve.p)).sum()
    return float(ratio((curve.residual(curve.p) * lever).sum(), np.sqrt(variance)))


def reliability_curve(curve: Curve) -> ReliabilityCurve:
    """The isotonic fit at steps of 0.01, and a pointwise 95% band for a calibrated system's fit.

    Source: the consistency band of Dimitriadis, Gneiting and Jordan (2021), PNAS 118.
    """
    coarse = curve.coarsened(_CURVE_STEPS)
    weight = coarse.point_weight
    drawn = calibrated_rates(coarse.p, weight, coarse.weight_squared.sum(1), _BAND_DRAWS)
    low, high = np.quantile(isotonic(drawn * weight, weight), [TAIL, 1 - TAIL], axis=0)
    return ReliabilityCurve(coarse.p, isotonic(coarse.hit_weight, weight), low, high)
