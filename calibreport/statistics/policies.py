"""Thresholds by group: which groups differ, and the order in which to loosen their thresholds."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, Integers, ratio, sums_to_end
from calibreport.statistics.curves.fits import isotonic
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import SIZE_DECIMALS, Sums

# More thresholds than these, beside the general one, are more than a team would keep up.
_MOST_APART = 6
# A family has a policy for about every such share of the traffic.
_COVERAGE_STEP = 0.01
# A group of which a smaller share would go through is plainly sent to review.
_SLIVER = 0.1
# What the system states counts as this many labels in each part, so no lucky stretch looks perfect.
_PRIOR_LABELS = 10


class Labels(NamedTuple):
    """Sums over labelled decisions, each of the shape (steps, groups)."""

    number: Floats
    weight: Floats
    weight_squared: Floats
    hit_weight: Floats

    @classmethod
    def of(cls, sums: Sums) -> "Labels":
        """From sums of the shape (steps, groups, strata)."""
        own = (sums.labelled_count, sums.labelled_weight, sums.labelled_weight_squared)
        return cls(*(amount.sum(-1) for amount in (*own, sums.hit_weight)))


def unlike_groups(labels: Labels, least_z: float) -> dict[int, float]:
    """The groups whose misses differ from the others' at the same step, each with its |z|.

    A group's residual is Σ (misses − weight · the step's rate) over the steps, and z is that over
    its standard error. The group with the largest |z| is set apart and the test repeated on the
    rest, while it reaches `least_z`. The last group always stays.

    Source: Mantel and Haenszel (1959), Journal of the National Cancer Institute 22.
    """
    is_pooled = np.ones(labels.number.shape[1], dtype=bool)
    apart: dict[int, float] = {}
    while len(apart) < _MOST_APART:
        weight = labels.weight * is_pooled
        weight_squared = labels.weight_squared * is_pooled
        misses = weight - labels.hit_weight * is_pooled
        step_weight = weight.sum(1, keepdims=True)
        miss_rate = ratio(misses.sum(1, keepdims=True), step_weight, 0).clip(0, 1)
        share = ratio(weight, step_weight, 0)
        of_others = (weight_squared.sum(1, keepdims=True) - weight_squared).clip(0)
        scatter = weight_squared * (1 - share) ** 2 + of_others * share**2
        variance = (miss_rate * (1 - miss_rate) * scatter).sum(0)
        # The continuity correction keeps one or two errors in a small group from standing out.
        half_a_label = ratio(weight.sum(0), labels.number.sum(0), 0) / 2
        residual = np.abs((misses - weight * miss_rate).sum(0)) - half_a_label
        z = ratio(residual, np.sqrt(variance), 0).round(SIZE_DECIMALS)[:-1]
        # Of two groups, each is as unlike the other, and the smaller is the exception.
        group = int(np.lexsort((weight.sum(0)[:-1], -z))[0])
        if z[group] < least_z:
            break
        apart[group] = float(z[group])
        is_pooled[group] = False
    return apart


def split_labels(sums: Sums, share: float) -> tuple[Sums, Sums]:
    """Two sums of the same decisions, in each of which the other's labels are pending.

    A seeded draw gives each label to the first with the chance `share`. All shapes are the same.
    """
    counts = np.stack([sums.hit_count, sums.labelled_count - sums.hit_count]).round()
    drawn = ratio(np.random.default_rng(0).binomial(counts.astype(np.int64), share), counts, 0)

    def part(of_hits: Floats, of_misses: Floats) -> Sums:
        changes = {}
        for amount in ("count", "weight", "weight_squared"):
            hits, labelled = vars(sums)[f"hit_{amount}"], vars(sums)[f"labelled_{amount}"]
            changes[f"hit_{amount}"] = hits * of_hits
            changes[f"labelled_{amount}"] = hits * of_hits + (labelled - hits) * of_misses
        kept = ratio(changes["labelled_weight"], sums.labelled_weight, 0)
        return replace(sums, **changes, labelled_stated=sums.labelled_stated * kept)

    return part(*drawn), part(*(1 - drawn))


def nested_policies(sums: Sums) -> tuple[Integers, Floats, Floats]:
    """Ever stricter policies, each of which holds back the riskiest decisions that are left.

    Each part's risk by step is its centred isotonic fit. The sums have the shape (steps, parts,
    strata). Returned are each part's lowest step that passes, of shape (policies, parts), with
    `steps` for none; and each policy's weight and fitted miss rate. Part 0 keeps its last step.

    Source of the fit: Oron and Flournoy (2017), Statistics in Biopharmaceutical Research 9.
    """
    steps, parts, _ = sums.count.shape
    traffic = sums.weight.sum(-1)
    risk = np.column_stack([_fitted_risk(sums[:, part]) for part in range(parts)])
    risk[-1, 0] = -1
    step, part = np.nonzero(traffic)
    order = np.lexsort((part, -step, risk[step, part].round(STABLE_DECIMALS)))
    step, part = step[order], part[order]

    added = np.full((len(order), parts), steps)
    added[np.arange(len(order)), part] = step
    lowest = np.minimum.accumulate(added)
    from_each_step = np.pad(sums_to_end(traffic), ((0, 1), (0, 0)))
    is_sliver = from_each_step[lowest, np.arange(parts)] < _SLIVER * from_each_step[0]
    lowest[:, 1:][is_sliver[:, 1:]] = steps
    lowest[:, 0] = lowest[:, 0].clip(max=steps - 1)
    weight = traffic[step, part].cumsum()
    misses = (traffic * risk.clip(0))[step, part].cumsum()
    level = np.floor((weight / weight[-1] / _COVERAGE_STEP).round(STABLE_DECIMALS))
    kept = np.flatnonzero(np.diff(level, append=np.inf))[::-1]
    return lowest[kept], weight[kept], (misses / weight)[kept]


def _fitted_risk(sums: Sums) -> Floats:
    """A miss rate that falls with the step. Shapes: (steps, strata) to (steps,)."""
    traffic = sums.weight.sum(-1)
    filled = np.flatnonzero(traffic)
    if not filled.size:
        return np.ones(len(traffic))
    factor = stratum_factors(sums.weight.sum(0), sums.labelled_weight.sum(0))
    prior = _PRIOR_LABELS / max(sums.labelled_count.sum(), 1)
    # A stratum without labels must come last, so its decisions count as misses.
    unknown = (sums.weight * (factor == 0)).sum(-1)
    weight = ((sums.labelled_weight * factor).sum(-1) + prior * traffic + unknown)[filled]
    hits = ((sums.hit_weight * factor).sum(-1) + prior * sums.stated.sum(-1))[filled]
    levels, block = np.unique(isotonic(hits, weight).round(STABLE_DECIMALS), return_inverse=True)
    centres = np.bincount(block, weight * filled) / np.bincount(block, weight)
    return 1 - np.interp(np.arange(len(traffic)), centres, levels)
