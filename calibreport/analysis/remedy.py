"""Fits recalibration maps, and judges each on decisions that it was not fitted on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from calibreport.analysis.budget import TAIL
from calibreport.analysis.records import Interval, Record, rounded
from calibreport.statistics.curve import LOGIT_MARGIN, Curve, isotonic, logistic
from calibreport.statistics.maps import MAP_FORMAT, recalibrate
from calibreport.statistics.rates import ratio
from calibreport.tally import MILLION

FEWEST_LABELS = 100
_WORTHWHILE_ECE = 0.01
Map = dict[str, Any]


@dataclass(frozen=True)
class Trial(Record):
    """Scores on held-out halves. Halves are noisier than the whole, so `ece_before` can exceed the headline."""

    kind: str
    ece_before: float
    ece_after: float
    brier_before: float
    brier_after: float
    brier_gain_interval: Interval
    helps: bool


@dataclass(frozen=True)
class Remedy(Record):
    trials: list[Trial]
    map: Map | None  # The best map that helps, fitted on everything.


def find_remedy(curve: Curve, bins: int) -> Remedy:
    if curve.n.sum() < FEWEST_LABELS:
        return Remedy([], None)
    share = ratio(np.random.default_rng(0).binomial(curve.n.astype(np.int64), 0.5), curve.n, 0)
    halves = curve.part(share), curve.part(1 - share)
    trials = [trial for kind in _FITTERS if (trial := _try(kind, halves, bins))]
    best = min(
        (trial for trial in trials if trial.helps),
        key=lambda trial: trial.brier_after,
        default=None,
    )
    return Remedy(trials, _FITTERS[best.kind](curve) if best else None)


def _try(kind: str, halves: tuple[Curve, Curve], bins: int) -> Trial | None:
    scores = []
    for training, test in (halves, halves[::-1]):
        if not len(training.p) or not len(test.p) or (fitted := _FITTERS[kind](training)) is None:
            return None
        mapped = recalibrate(test.p, fitted)
        gains = test.squared_errors(test.p) - test.squared_errors(mapped)
        before, after = test.brier(test.p), test.brier(mapped)
        error = np.sqrt((test.w2 * (gains - (before - after)) ** 2).sum()) / test.w.sum()
        eces = [
            test.ece(p, ((p - 0.5 / MILLION).clip(0) * bins).astype(np.int64))
            for p in (test.p, mapped)
        ]
        scores.append([*eces, before, after, error])
    # The halves' errors are averaged, not pooled: each half trained the other's map, so they are not independent.
    ece_before, ece_after, brier_before, brier_after, error = (
        round(float(score), 7) for score in np.mean(scores, 0)
    )
    gain, margin = brier_before - brier_after, -ndtri(TAIL) * error
    helps = bool(gain > margin and ece_before - ece_after >= _WORTHWHILE_ECE)
    return Trial(
        kind,
        ece_before,
        ece_after,
        brier_before,
        brier_after,
        (rounded(gain - margin), rounded(gain + margin)),
        helps,
    )


def _fit_isotonic(curve: Curve) -> Map:
    # A finite sample is no ground for stating 0 or 1.
    margin = 1 / (curve.n.sum() + 2)
    fitted = isotonic(curve.w[:, 1], curve.mass).clip(margin, 1 - margin).round(9)
    steps = np.diff(fitted) > 0
    corners = np.append(True, steps) | np.append(steps, True)
    return {
        "format": MAP_FORMAT,
        "kind": "isotonic",
        "x": curve.p[corners].round(12).tolist(),
        "y": fitted[corners].tolist(),
    }


def _fit_logistic(curve: Curve) -> Map | None:
    if (fit := logistic(curve)) is None:
        return None
    intercept, slope = fit[0].round(7).tolist()
    return {
        "format": MAP_FORMAT,
        "kind": "logistic",
        "intercept": intercept,
        "slope": slope,
        "clip": LOGIT_MARGIN,
    }


_FITTERS: dict[str, Callable[[Curve], Map | None]] = {
    "logistic": _fit_logistic,
    "isotonic": _fit_isotonic,
}
