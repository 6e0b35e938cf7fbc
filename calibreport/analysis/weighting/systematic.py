"""What a column does to the errors by what its values mean, which is a fault and no chance shock.

Clusters are many groups that could stand for each other. Long documents, the night hours or one
country will be just as bad next month, so they take no evidence away.
"""

import numpy as np

from calibreport.analysis.weighting.outcomes import orientations
from calibreport.statistics.arrays import Floats, Integers, Mask, correlation, ratio
from calibreport.statistics.clusters.outliers import low_outliers, probit_shifts
from calibreport.statistics.clusters.residuals import Outcomes
from calibreport.statistics.clusters.stretches import clearest_stretch
from calibreport.tally import RARE_VALUE, Sample, Segmentation

# The chances of taking the shocks of real clusters for a stretch, and for odd values.
_FALSE_STRETCH, _FALSE_ODD_VALUE = 0.002, 0.01
# A curve takes several stretches to follow.
_MOST_STRETCHES = 6
# Where the order matters at all, even parts take up the slope that the stretches leave. Shorter
# parts would take up real shocks too.
_MOST_PARTS, _SHORTEST_PART = 8, 8
# Numbers that follow the days this closely were handed out in the order of time.
_WITH_THE_DAY = 0.5
# A rarer value is no kind of decision that a report could name.
_LEAST_SHARE = 0.005
# Where the other values hold fewer of the errors, they cannot show that errors come singly.
_LEAST_ERRORS_LEFT = 0.25
# Up to this share of a column's segments may be bad ones, if they stray this many standard errors.
_SHARE_OF_BAD_SEGMENTS, _BAD_STANDARD_ERRORS = 0.1, 4
# A bad segment shifts the mean, so the worst are set apart in rounds, and at least one in each.
_ROUNDS = 3


def measures_of(
    keys: Integers, column: str, sample: Sample, segmentation: Segmentation | None
) -> Floats | None:
    """The number that each key stands for, or NaN. None unless the column measures something."""
    sampled = next((one for one in sample.columns if one.name == column), None)
    if sampled is None or sampled.numbers is None or sampled.has_serial_name:
        return None
    if abs(correlation(sampled.numbers, sample.day)) > _WITH_THE_DAY:
        return None
    if segmentation:
        positions = {value: at for at, value in enumerate(segmentation.values)}
        own = [positions.get(value, RARE_VALUE) for value in sampled.values]
        key_of_row = np.array([*own, RARE_VALUE])[sampled.code]
    else:
        key_of_row = sample.clusters[column]
    known, row = np.unique(key_of_row, return_index=True)
    at = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[at] == keys, sampled.numbers[row[at]], np.nan)


def stretches_of(in_order: Outcomes) -> Integers | None:
    """For each value, a number that it shares with the neighbours that fare alike, if any do."""
    stretch = np.zeros(len(in_order), dtype=np.int64)
    views = orientations(in_order)
    for signs in views:
        for _ in range(_MOST_STRETCHES):
            inside = clearest_stretch(in_order.strays(signs, stretch), _FALSE_STRETCH / len(views))
            if inside is None:
                break
            stretch = 2 * stretch + inside
    if not stretch.any():
        return None
    parts = min(max(len(stretch) // _SHORTEST_PART, 1), _MOST_PARTS)
    return stretch * parts + np.arange(len(stretch)) * parts // len(stretch)


def odd_values(outcomes: Outcomes) -> Mask:
    """The few common values that fare far worse, or far better, than the others' scatter allows."""
    weight = outcomes.weight.sum(-1)
    is_common = weight >= _LEAST_SHARE * weight.sum()
    is_odd = np.zeros(len(outcomes), dtype=bool)
    views = orientations(outcomes)
    for signs in views:
        shifts, variances = probit_shifts(outcomes, signs)
        for side in (shifts, -shifts):
            is_odd |= low_outliers(side, variances, is_common, _FALSE_ODD_VALUE / 2 / len(views))
    errors = weight - outcomes.hits.sum(-1)
    return is_odd & bool(errors[~is_odd].sum() >= _LEAST_ERRORS_LEFT * errors.sum())


def without_worst_segments(outcomes: Outcomes) -> Outcomes:
    """Unlike odd values, these may be rare, and need only stray by more than sampling explains.

    The user named their column, so the report tests each of them and names the bad ones.
    """
    per_round = max(round(_SHARE_OF_BAD_SEGMENTS * len(outcomes)) // _ROUNDS, 1)
    for _ in range(_ROUNDS):
        views = [outcomes.strays(signs) for signs in orientations(outcomes)]
        scores = [ratio(np.abs(view.total), np.sqrt(view.variance), 0) for view in views]
        distance = np.max(scores, axis=0)
        worst = np.argsort(-distance, kind="stable")[:per_round]
        is_kept = np.ones(len(outcomes), dtype=bool)
        is_kept[worst] = distance[worst] < _BAD_STANDARD_ERRORS
        outcomes = outcomes[is_kept]
    return outcomes
