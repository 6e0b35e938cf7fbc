"""Makes a recalibration map safe to follow: it harms no group, and comes with its thresholds."""

import math
from dataclasses import replace

import numpy as np

from calibreport.analysis.advice.columns import weighted_columns
from calibreport.analysis.advice.record import Advice
from calibreport.analysis.honesty.remedy import Corrected, Map, Remedy
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode
from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.curves.maps import recalibrate
from calibreport.statistics.rates import z_score
from calibreport.tally import MILLION, Tally

# The chance that a map which suits every group is withheld.
_FALSE_HARM = 0.02
# A group is worse off if its gap grows by this much, or by this share of its stated risk.
_MATERIAL_GAP = 0.01
_MATERIAL_SHARE_OF_RISK = 0.5
_FEWEST_LABELS = 50
# A threshold that holds back a larger share of what went through is no equivalent.
_MOST_LOST = 0.25
# Stated values are rounded to millionths.
_MOST_DECIMALS = 6


def made_safe(
    remedy: Remedy,
    advice: Advice | None,
    tally: Tally,
    weighting: Weighting,
    parameters: Parameters,
) -> Remedy:
    if remedy.map is None:
        return remedy
    found = weighted_columns(tally, weighting, with_ranges=True)
    columns = [(one.column, table) for one, table in found]
    # An event's probability may be too high throughout, or too far from one half on both sides.
    views = (False, True) if tally.counting.mode is Mode.EVENT else (False,)
    harms = {
        name: np.concatenate([_harm(table, remedy.map, is_folded) for is_folded in views])
        for name, table in columns
    }
    tests = 2 * sum(map(len, harms.values()))
    if tests:
        worst = max(harms, key=lambda name: harms[name].max(initial=0))
        if harms[worst].max(initial=0) > z_score(_FALSE_HARM / tests):
            return replace(remedy, map=None, harms=worst)
    if advice is None and not parameters.is_routing_given:
        return remedy
    return replace(remedy, after=_corrected(advice, tally, remedy.map))


def _harm(table: WeightedTable, mapping: Map, is_folded: bool) -> Floats:
    """For each value, and for all others beside it: by how many standard errors the map misses it.

    That is 0 unless the map leaves it materially further from its outcomes than it was.
    """
    table = table[table.cells.labelled]
    cells = table.cells
    stated = ratio(cells.stated, cells.weight, 0).clip(0, 1)
    mapped = recalibrate(stated, mapping)
    sign = np.where(cells.needs_folding & is_folded, -1, 1)
    # The mean of the variance seen and the one expected is safe where either is nearly 0.
    variance = ((mapped - cells.outcome) ** 2 + mapped * (1 - mapped)) / 2
    terms = [
        cells.count,
        cells.weight,
        cells.weight * sign * (stated - cells.outcome),
        cells.weight * sign * (mapped - cells.outcome),
        cells.weight * np.minimum(stated, 1 - stated),
        cells.weight_squared * variance,
    ]
    own = np.array([np.bincount(cells.key, term) for term in terms])
    own = own[:, own[0] >= _FEWEST_LABELS]
    others = np.array([term.sum() for term in terms])[:, None] - own
    _, weight, before, after, risk, scatter = np.hstack([own, others])
    material = np.minimum(_MATERIAL_GAP * weight, _MATERIAL_SHARE_OF_RISK * risk)
    is_worse = np.abs(after) - np.abs(before) >= material
    return np.where(is_worse, ratio(np.abs(after), np.sqrt(scatter.clip(0)), 0), 0)


def _corrected(advice: Advice | None, tally: Tally, mapping: Map) -> Corrected | None:
    """The advised policy, or else the present one, in terms of the corrected values.

    None if the threshold applies to another number, or if none on corrected values comes near it,
    as when an event's two sides move apart.
    """
    policy = advice or tally.counting
    cells = tally.by_stated
    if tally.origin.has_routing_axis and not np.allclose(cells.routed, cells.stated):
        return None
    stated = ratio(cells.stated, cells.weight, 0).clip(0, 1)[cells.weight > 0]
    mapped = recalibrate(stated, mapping)
    routed, rerouted = stated, mapped
    if tally.counting.mode is Mode.EVENT:
        routed, rerouted = np.maximum(stated, 1 - stated), np.maximum(mapped, 1 - mapped)

    def moved(threshold: float | None) -> float | None:
        return None if threshold is None else _equivalent(routed, rerouted, threshold)

    threshold = moved(policy.threshold)
    if policy.threshold is not None:
        weight = cells.weight[cells.weight > 0]
        passes = routed.round(_MOST_DECIMALS) >= policy.threshold
        still_passes = rerouted.round(_MOST_DECIMALS) >= (
            np.inf if threshold is None else threshold
        )
        if weight[passes & ~still_passes].sum() > _MOST_LOST * weight[passes].sum():
            return None

    pass_below = flag_above = None
    if policy.pass_below is not None:
        # To be under a cut-off is to be over it by a millionth, with the scale turned round.
        turned = _equivalent(1 - stated, 1 - mapped, 1 - policy.pass_below + 1 / MILLION)
        pass_below = None if turned is None else round(1 - turned, _MOST_DECIMALS)
    if policy.flag_above is not None:
        flag_above = _equivalent(stated, mapped, policy.flag_above)
    return Corrected(
        threshold=threshold,
        threshold_for=[
            replace(one, threshold=moved(one.threshold)) for one in policy.threshold_for
        ],
        pass_below=pass_below,
        flag_above=flag_above,
    )


def _equivalent(before: Floats, after: Floats, threshold: float) -> float | None:
    """The roundest threshold on `after` that holds back all that `threshold` does on `before`.

    Of the rest it holds back only those that the map gives the same value. None if that is all.
    """
    after = after.round(_MOST_DECIMALS)
    is_held = before.round(_MOST_DECIMALS) < round(threshold, _MOST_DECIMALS)
    highest_held = after[is_held].max(initial=-1)
    passing = after[after > highest_held]
    if not passing.size:
        return None
    for decimals in range(2, _MOST_DECIMALS):
        scale = 10**decimals
        rounded_down: float = math.floor(passing.min() * scale) / scale
        if rounded_down > highest_held:
            return rounded_down
    return float(passing.min())
