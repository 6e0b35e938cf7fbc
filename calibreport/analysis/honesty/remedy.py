"""Fits recalibration maps, and judges each on decisions that it was not fitted on."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from calibreport.analysis.budget import MOST_UNKNOWN
from calibreport.analysis.honesty.measures import FIT_DECIMALS
from calibreport.analysis.honesty.risks import RISK_OF_CERTAINTY, is_crowded
from calibreport.analysis.records import Interval, Record, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, ratio
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.curves.fits import LOGIT_MARGIN, isotonic, logistic
from calibreport.statistics.curves.maps import MAP_FORMAT, MapKind, recalibrate
from calibreport.statistics.curves.measures import log_loss
from calibreport.statistics.rates import TAIL, z_score
from calibreport.tally import MILLION

# With fewer labels, each half is too small to fit a map or to judge one.
FEWEST_LABELS = 100
# A smaller cut in the ECE is not worth a change to production.
_WORTHWHILE_ECE = 0.01
# The same for the share of the log loss that is cut. Twice the promised risk costs about 2% of it.
_WORTHWHILE_LOG_LOSS = 0.01
# A map must make the held-out outcomes this many times likelier than the stated values do. Against
# calibrated values, any map does so at most once in as many audits (Markov's inequality).
_LIKELIHOOD_RATIO = 200
# The confidences in an isotonic map keep as many decimals as the audit's figures.
_MAP_DECIMALS = 12

# The content of recalibration.json.
Map = dict[str, Any]


@frozen
class Trial(Record):
    """Scores on held-out halves. Those are noisier, so `ece_before` can exceed the headline's."""

    kind: MapKind
    ece_before: float
    ece_after: float
    brier_before: float
    brier_after: float
    brier_gain_interval: Interval
    log_loss_before: float
    log_loss_after: float
    helps: bool


@frozen
class Corrected(Record):
    """The policy to use on corrected values. It lets no other decisions through than before."""

    threshold: float | None
    threshold_for: list[GroupThreshold]
    pass_below: float | None
    flag_above: float | None


@frozen
class Remedy(Record):
    trials: list[Trial]
    map: Map | None  # The best map that helps, fitted on everything.
    after: Corrected | None = None
    harms: str | None = None  # The column for whose sake a map that helps overall is withheld.


NO_REMEDY = Remedy([], None)


class _Scores(NamedTuple):
    ece_before: float
    ece_after: float
    brier_before: float
    brier_after: float
    gain_error: float
    log_loss_before: float
    log_loss_after: float
    log_likelihood_ratio: float


def find_remedy(weighting: Weighting, unknown_share: float, bins: int) -> Remedy:
    # A correction would carry the labels' bias, or their ignorance, into production.
    is_biased = weighting.split_by or (weighting.left_out and weighting.left_out.differ)
    # After a change, one that was fitted on the whole period would correct a system that is gone.
    has_changed = weighting.timeline.onset is not None or len(weighting.timeline.bad_days)
    if is_biased or weighting.selection or has_changed or unknown_share > MOST_UNKNOWN:
        return NO_REMEDY
    curve = weighting.by_stated.curve
    if curve.count.sum() < FEWEST_LABELS:
        return NO_REMEDY
    one, other = curve.halves()
    on_log_odds = is_crowded(weighting.extract, bins)
    tried = [_try(kind, one, other, bins, on_log_odds) for kind in MapKind]
    trials = [trial for trial in tried if trial]
    helpful = [trial for trial in trials if trial.helps]
    if not helpful:
        return Remedy(trials, None)
    best = min(
        helpful, key=lambda trial: trial.log_loss_after if on_log_odds else trial.brier_after
    )
    return Remedy(trials, _FITTERS[best.kind](curve))


def _try(kind: MapKind, one: Curve, other: Curve, bins: int, on_log_odds: bool) -> Trial | None:
    """Fit on each half and score on the other. None if either fit does not exist."""
    if not len(one) or not len(other):
        return None
    both_ways = []
    for training, test in ((one, other), (other, one)):
        fitted = _FITTERS[kind](training)
        if fitted is None:
            return None
        both_ways.append(_score(fitted, test, bins))
    # The errors are averaged too, and not pooled: each half trained the other's map, so they are
    # not independent.
    means = _Scores(*(round(float(mean), FIT_DECIMALS) for mean in np.mean(both_ways, 0)))
    gain = means.brier_before - means.brier_after
    margin = z_score(TAIL) * means.gain_error
    helps_in_points = gain > margin and means.ece_before - means.ece_after >= _WORTHWHILE_ECE
    return Trial(
        kind=kind,
        ece_before=means.ece_before,
        ece_after=means.ece_after,
        brier_before=means.brier_before,
        brier_after=means.brier_after,
        brier_gain_interval=(rounded(gain - margin), rounded(gain + margin)),
        log_loss_before=means.log_loss_before,
        log_loss_after=means.log_loss_after,
        helps=helps_in_points or (on_log_odds and _helps_on_log_odds(means)),
    )


def _helps_on_log_odds(scores: _Scores) -> bool:
    """The log loss weighs a risk by its ratio to the real one, so it sees what points do not."""
    gain = scores.log_loss_before - scores.log_loss_after
    is_real = scores.log_likelihood_ratio >= math.log(_LIKELIHOOD_RATIO)
    return is_real and gain >= _WORTHWHILE_LOG_LOSS * scores.log_loss_before


def _score(fitted: Map, test: Curve, bins: int) -> _Scores:
    mapped = recalibrate(test.p, fitted)
    loss_before, loss_after = _log_loss(test, test.p), _log_loss(test, mapped)
    labels = _effective_labels(test)
    return _Scores(
        ece_before=_ece(test, test.p, bins),
        ece_after=_ece(test, mapped, bins),
        brier_before=test.brier(test.p),
        brier_after=test.brier(mapped),
        gain_error=test.brier_gain_error(mapped),
        log_loss_before=loss_before,
        log_loss_after=loss_after,
        log_likelihood_ratio=labels * (loss_before - loss_after),
    )


def _log_loss(curve: Curve, forecast: Floats) -> float:
    """A stated 0 or 1 is read as rounded, or else one error would outweigh all the rest."""
    is_certain = np.isin(forecast, (0, 1))
    as_rounded = forecast.clip(RISK_OF_CERTAINTY, 1 - RISK_OF_CERTAINTY)
    return log_loss(curve, np.where(is_certain, as_rounded, forecast))


def _effective_labels(curve: Curve) -> float:
    """Kish's size, or less where the misses or the hits are the heavier decisions."""
    weight, weight_squared = curve.weight.sum(0), curve.weight_squared.sum(0)
    typical_weight = ratio(weight_squared, weight, 0)
    return float(weight.sum() / typical_weight.max())


def _ece(curve: Curve, forecast: Floats, bins: int) -> float:
    # As in the counting, buckets are (low, high] once the value is rounded to millionths.
    half_a_millionth = 0.5 / MILLION
    bucket = ((forecast - half_a_millionth).clip(0) * bins).astype(np.int64)
    return curve.ece(forecast, bucket)


def _fit_isotonic(curve: Curve) -> Map:
    # A finite sample is no ground for stating 0 or 1. This margin is Laplace's rule of succession.
    margin = 1 / (curve.count.sum() + 2)
    fitted = isotonic(curve.hit_weight, curve.point_weight)
    fitted = fitted.clip(margin, 1 - margin).round(STABLE_DECIMALS)
    # A flat stretch needs only its two ends.
    rises = np.diff(fitted) > 0
    is_corner = np.append(True, rises) | np.append(rises, True)
    return {
        "format": MAP_FORMAT,
        "kind": MapKind.ISOTONIC.value,
        "x": curve.p[is_corner].round(_MAP_DECIMALS).tolist(),
        "y": fitted[is_corner].tolist(),
    }


def _fit_logistic(curve: Curve) -> Map | None:
    fit = logistic(curve)
    if fit is None:
        return None
    return {
        "format": MAP_FORMAT,
        "kind": MapKind.LOGISTIC.value,
        "intercept": float(round(fit.intercept, FIT_DECIMALS)),
        "slope": float(round(fit.slope, FIT_DECIMALS)),
        "clip": LOGIT_MARGIN,
    }


_FITTERS: dict[MapKind, Callable[[Curve], Map | None]] = {
    MapKind.LOGISTIC: _fit_logistic,
    MapKind.ISOTONIC: _fit_isotonic,
}
