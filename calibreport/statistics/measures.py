"""The specialist's measures, for the appendix."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from calibreport.analysis.budget import TAIL
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.statistics.arrays import Integers
from calibreport.statistics.curve import Curve, isotonic, logistic, weighting
from calibreport.statistics.rates import ratio
from calibreport.tally import Cells

_MESH = 2048
_CURVE_STEPS = 100
_BAND_DRAWS = 200


@dataclass(frozen=True)
class Decomposition(Record):
    """Brier = miscalibration − discrimination + uncertainty (CORP: Dimitriadis, Gneiting and Jordan, 2021)."""

    miscalibration: float | None = None
    discrimination: float | None = None
    uncertainty: float | None = None


@dataclass(frozen=True)
class CurvePoint(Record):
    """The isotonic reliability curve, and the range in which a calibrated system's would lie 95 times in 100."""

    confidence: float
    accuracy: float
    low: float
    high: float

    @property
    def is_outside(self) -> bool:
        return not self.low <= self.accuracy <= self.high


@dataclass(frozen=True)
class Measures(Record):
    brier: float | None
    decomposition: Decomposition
    equal_mass_ece: float | None
    smooth_ece: float | None
    log_loss: float | None
    auroc: float | None
    spiegelhalter_z: float | None
    slope: float | None
    slope_interval: Interval | None
    intercept: float | None
    reliability_curve: list[CurvePoint]


def measure(cells: Cells, strata: Integers, curve: Curve, bins: int) -> Measures:
    if not len(curve.p):
        return Measures(None, Decomposition(), None, None, None, None, None, None, None, None, [])
    factor = weighting(cells, strata)
    # Σ w(p − y)² from the sums themselves, so that it is exact on the grid too.
    brier = (
        factor * (cells.stated_squared + (cells.outcome == 1) * (cells.weight - 2 * cells.stated))
    ).sum() / curve.w.sum()
    recalibrated = curve.brier(isotonic(curve.w[:, 1], curve.mass))
    base_rate = curve.w[:, 1].sum() / curve.w.sum()
    uncertainty = base_rate * (1 - base_rate)
    (intercept, slope), (_, error) = logistic(curve) or np.full((2, 2), np.nan)
    margin = -ndtri(TAIL) * error
    return Measures(
        brier=rounded(brier),
        decomposition=Decomposition(
            rounded(brier - recalibrated), rounded(uncertainty - recalibrated), rounded(uncertainty)
        ),
        equal_mass_ece=rounded(equal_mass_ece(curve, bins)),
        smooth_ece=rounded(smooth_ece(curve)),
        log_loss=rounded(log_loss(curve)),
        auroc=figure(auroc(curve)),
        spiegelhalter_z=figure(round(spiegelhalter_z(curve), 7)),
        slope=figure(round(slope, 7)),
        slope_interval=interval(round(slope - margin, 7), round(slope + margin, 7)),
        intercept=figure(round(intercept, 7)),
        reliability_curve=reliability_curve(curve),
    )


def equal_mass_ece(curve: Curve, bins: int) -> float:
    """ECE over buckets of equal weight. Equal confidences stay together, in the bucket of their midpoint."""
    midpoints = (curve.mass.cumsum() - curve.mass / 2) / curve.w.sum()
    return curve.ece(curve.p, (midpoints * bins).round(9).astype(np.int64))


def smooth_ece(curve: Curve) -> float:
    """∫|residuals smoothed by a reflected Gaussian|, at the width equal to the result (Błasiok and Nakkiran, 2023)."""
    mesh = (
        np.bincount((curve.p * _MESH).astype(np.int64).clip(max=_MESH - 1), curve.residual, _MESH)
        / curve.w.sum()
    )
    spectrum = np.fft.rfft(np.append(mesh, mesh[::-1]))  # Mirroring reflects the kernel at 0 and 1.
    frequency = np.pi * np.arange(len(spectrum))
    low, high = 0.0, 1.0
    for _ in range(24):
        width = (low + high) / 2
        error = np.abs(np.fft.irfft(spectrum * np.exp(-((frequency * width) ** 2) / 2))).sum() / 2
        low, high = (width, high) if error > width else (low, width)
    return float(error)


def log_loss(curve: Curve) -> float:
    """Mean −log(probability given to what happened), which stays one float step away from 0."""
    given = np.column_stack([1 - curve.p, curve.p]).clip(np.finfo(float).eps, 1)
    return float(-(curve.w * np.log(given)).sum() / curve.w.sum())


def auroc(curve: Curve) -> float:
    """The chance that a right decision states more than a wrong one, with ties as a half."""
    misses, hits = curve.w.T
    return float(ratio((hits * (misses.cumsum() - misses / 2)).sum(), hits.sum() * misses.sum()))


def spiegelhalter_z(curve: Curve) -> float:
    """Σ(y − p)(1 − 2p) over its standard deviation under calibration (Spiegelhalter, 1986)."""
    lever = 1 - 2 * curve.p
    variance = (curve.w2.sum(1) * lever**2 * curve.p * (1 - curve.p)).sum()
    return float(ratio((curve.residual * lever).sum(), np.sqrt(variance)))


def reliability_curve(curve: Curve) -> list[CurvePoint]:
    coarse = curve.coarsened(_CURVE_STEPS)
    n = np.maximum(ratio(coarse.mass**2, coarse.w2.sum(1), 1).round(), 1).astype(np.int64)
    calibrated = np.random.default_rng(0).binomial(n, coarse.p, (_BAND_DRAWS, len(n))) / n
    low, high = np.quantile(
        isotonic(calibrated * coarse.mass, coarse.mass), [TAIL, 1 - TAIL], axis=0
    )
    points = zip(coarse.p, isotonic(coarse.w[:, 1], coarse.mass), low, high, strict=True)
    return [CurvePoint(*map(rounded, point)) for point in points]
