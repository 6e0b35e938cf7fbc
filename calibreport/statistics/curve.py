"""Labelled decisions in order of confidence, and the two curves that are fitted to them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from calibreport.statistics.arrays import Floats, Integers
from calibreport.statistics.rates import ratio
from calibreport.tally import Cells

# Log-odds are taken this far from 0 and 1.
LOGIT_MARGIN = 1e-6


@dataclass(frozen=True)
class Curve:
    """One point for each confidence. Amounts have a column for outcome 0 and one for 1, and are weighted up."""

    p: Floats
    n: Floats
    w: Floats
    w2: Floats

    @classmethod
    def of(cls, cells: Cells, strata: Integers) -> "Curve":
        factor = weighting(cells, strata)
        kept = factor * cells.weight > 0
        cells, factor = cells[kept], factor[kept]
        keys, point = np.unique(cells.key, return_inverse=True)
        n, w, w2 = (
            np.bincount(point * 2 + cells.outcome, amount, 2 * len(keys))
            .astype(float)
            .reshape(-1, 2)
            for amount in (cells.count, cells.weight * factor, cells.weight_squared * factor**2)
        )
        p = ratio(np.bincount(point, cells.stated * factor, len(keys)), w.sum(1))
        return cls(p.round(14).clip(0, 1), n, w, w2)

    @property
    def mass(self) -> Floats:
        total: Floats = self.w.sum(1)
        return total

    @property
    def residual(self) -> Floats:
        """Σ weight · (outcome − p) at each point."""
        return self.w[:, 1] - self.mass * self.p

    def part(self, share: Floats) -> "Curve":
        kept = (self.w * share).sum(1) > 0
        return Curve(
            self.p[kept], *((amount * share)[kept] for amount in (self.n, self.w, self.w2))
        )

    def coarsened(self, steps: int) -> "Curve":
        starts = np.unique((self.p * steps).round(), return_index=True)[1]
        n, w, w2 = (np.add.reduceat(amount, starts) for amount in (self.n, self.w, self.w2))
        return Curve(
            (np.add.reduceat(self.p * self.mass, starts) / w.sum(1)).round(9).clip(0, 1), n, w, w2
        )

    def squared_errors(self, forecast: Floats) -> Floats:
        return np.column_stack([forecast**2, (1 - forecast) ** 2])

    def brier(self, forecast: Floats) -> float:
        return float((self.w * self.squared_errors(forecast)).sum() / self.w.sum())

    def ece(self, forecast: Floats, bucket: Integers) -> float:
        return float(
            np.abs(np.bincount(bucket, self.w[:, 1] - self.mass * forecast)).sum() / self.w.sum()
        )


def weighting(cells: Cells, strata: Integers) -> Floats:
    """What each labelled cell is multiplied by to stand for its whole stratum; 0 for the pending ones."""
    stratum = strata[cells.position]
    factors = ratio(
        np.bincount(stratum, cells.weight), np.bincount(stratum, cells.weight * cells.labelled), 0
    )
    weights: Floats = factors[stratum] * cells.labelled
    return weights


def isotonic(hits: Floats, mass: Floats) -> Floats:
    """The best rising fit to hits / mass along the last axis, by pooling all adjacent violators at once.

    SciPy has this too, but takes one series at a time, and its module costs a tenth of an audit to import.
    """
    length = hits.shape[-1]
    top, bottom = hits.ravel(), np.broadcast_to(mass, hits.shape).ravel()
    starts = np.arange(hits.size)
    while True:
        means = top / bottom
        kept = np.flatnonzero(np.append(True, means[1:] > means[:-1]) | (starts % length == 0))
        if len(kept) == len(starts):
            return np.repeat(means, np.diff(starts, append=hits.size)).reshape(hits.shape)
        top, bottom, starts = (
            np.add.reduceat(top, kept),
            np.add.reduceat(bottom, kept),
            starts[kept],
        )


def log_odds(p: Floats) -> Floats:
    odds: Floats = logit(p.clip(LOGIT_MARGIN, 1 - LOGIT_MARGIN))
    return odds


def logistic(curve: Curve) -> tuple[Floats, Floats] | None:
    """Intercept and slope of the outcome on the stated log-odds, and their standard errors. None if no fit exists."""
    x = log_odds(curve.p)
    misses, hits = x[curve.w[:, 0] > 0], x[curve.w[:, 1] > 0]
    if not len(misses) or not len(hits) or misses.max() <= hits.min() or hits.max() <= misses.min():
        return None
    design = np.column_stack([np.ones(len(x)), x])

    def loss(coefficients: Floats) -> float:
        score = design @ coefficients
        return float((curve.mass * np.logaddexp(0, score) - curve.w[:, 1] * score).sum())

    fit = np.array([logit(curve.w[:, 1].sum() / curve.w.sum()), 0.0])
    for _ in range(100):  # Newton's method, halving any step that overshoots.
        fitted = expit(design @ fit)
        inverse = np.linalg.pinv((design.T * curve.mass * fitted * (1 - fitted)) @ design)
        step = inverse @ design.T @ (curve.w[:, 1] - curve.mass * fitted)
        if np.abs(step).max() < 1e-9:
            break
        limit = loss(fit) * (1 + 1e-12)
        while loss(fit + step) > limit:
            step /= 2
        fit = fit + step
    scatter = (design.T * (curve.w2 * curve.squared_errors(fitted)).sum(1)) @ design
    return fit, np.sqrt(np.abs(np.diag(inverse @ scatter @ inverse)))
