"""Rates and their intervals, from labels that may be weighted and unevenly spread over strata."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, ratio
from calibreport.statistics.sums import Sums, kish_size

# One side of a 95% interval.
TAIL = 0.025
# Fewer misses than this are what rounding leaves of none.
_NO_MISS = 1e-9


@frozen
class Rate:
    """The hit rate of each group. Every array has the shape (...).

    The first four describe the group's strata that have labels. `low` and `high` describe the whole
    group, whatever the other strata hold. `down` and `up` allow for any outcome of the doubtful.
    """

    estimate: Floats
    stated: Floats  # The mean stated probability of the same decisions.
    down: Floats  # The distance from the estimate to the lower end of its interval.
    up: Floats  # The distance to the upper end.
    unknown: Floats  # The share of the group that lies in strata without labels.
    doubtful: Floats  # The share of the rest that is pending, and may be unlike the labelled.

    def __getitem__(self, index: Any) -> "Rate":
        return Rate(*(array[index] for array in vars(self).values()))

    def complement(self) -> "Rate":
        """The rate of misses."""
        return replace(
            self, estimate=1 - self.estimate, stated=1 - self.stated, down=self.up, up=self.down
        )

    @property
    def gap(self) -> Floats:
        """How far the rate falls below what was stated."""
        return self.stated - self.estimate

    @property
    def low(self) -> Floats:
        return ((self.estimate - self.down) * (1 - self.unknown)).clip(0, 1)

    @property
    def high(self) -> Floats:
        return ((self.estimate + self.up) * (1 - self.unknown) + self.unknown).clip(0, 1)


def z_score(tail: float) -> float:
    """The value that a standard normal exceeds with the chance `tail`."""
    return float(-ndtri(tail))


def normal_density(z: Floats) -> Floats:
    density: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return density


def upper_bound(hits: Floats, n: Floats, tail: float | Floats) -> Floats:
    """The exact upper bound of a binomial rate, which does not collapse if all outcomes agree.

    It is the 1 − tail quantile of Beta(hits + 1, n − hits), or 1 where there is no miss. `hits`,
    `n` and the result have the same shape, to which `tail` broadcasts. Counts may be fractional.

    Source: Clopper and Pearson (1934), Biometrika 26.
    """
    bound = np.ones(n.shape)
    has_miss = n - hits > _NO_MISS
    if np.ndim(tail):
        tails = np.broadcast_to(tail, n.shape)[has_miss]
        bound[has_miss] = betaincinv(hits[has_miss] + 1, (n - hits)[has_miss], 1 - tails)
        return bound
    # The quantile is slow, and thousands of small segments have few different counts. As complex
    # numbers, the pairs of counts can go through `unique`.
    pairs, pair_index = np.unique(hits[has_miss] + 1j * n[has_miss], return_inverse=True)
    bound[has_miss] = betaincinv(pairs.real + 1, pairs.imag - pairs.real, 1 - tail)[pair_index]
    return bound


def rate(sums: Sums, tail: float, weight: Floats | None = None) -> Rate:
    """The stratified hit rate Σ sₕ·rₕ, from sums of shape (..., strata).

    rₕ is a stratum's hit rate, and sₕ its share of the `weight` of the strata that have labels. By
    default that is the weight of all their decisions. Each stratum has exact bounds at its
    effective size, and their distances dₕ from rₕ join as √Σ (sₕ·dₕ)². Without labels, it is NaN.
    Doubtful decisions count as all hits at one end, and as all misses at the other.

    Sources: the MOVER of Zou and Donner (2008), Statistics in Medicine 27; Manski (1989), Journal
    of Human Resources 24.
    """
    weight = sums.weight if weight is None else weight
    known = weight * (sums.labelled_weight > 0)
    share = ratio(known, known.sum(-1, keepdims=True))
    hit_rate = sums.hit_rate().clip(0, 1)
    miss_rate = 1 - hit_rate
    doubt = sums.doubt()
    most_hits, most_misses = hit_rate + doubt * miss_rate, miss_rate + doubt * hit_rate
    n = sums.with_doubtful(sums.effective_labels())
    up = upper_bound(most_hits * n, n, tail) - most_hits
    down = upper_bound(most_misses * n, n, tail) - most_misses
    stated = ratio(sums.labelled_stated, sums.labelled_weight, 0)
    # A gap is that of all the decisions, and the doubtful may have stated more or less than these.
    overstated = (share * (doubt > 0) * (stated - ratio(sums.stated, sums.weight, 0))).sum(-1)
    could_fall = (share * doubt * hit_rate).sum(-1) + (-overstated).clip(0)
    could_rise = (share * doubt * miss_rate).sum(-1) + overstated.clip(0)
    return Rate(
        estimate=(share * hit_rate).sum(-1),
        stated=(share * stated).sum(-1),
        down=np.sqrt(((share * down) ** 2).sum(-1)) + could_fall,
        up=np.sqrt(((share * up) ** 2).sum(-1)) + could_rise,
        unknown=ratio((weight - known).sum(-1), weight.sum(-1), 0),
        doubtful=(share * doubt).sum(-1),
    )


def mean_stated(sums: Sums) -> Floats:
    """Σ w·p / Σ w over all decisions, labelled or not. Shapes: (..., strata) to (...)."""
    return ratio(sums.stated.sum(-1), sums.weight.sum(-1))


def estimated_misses(sums: Sums) -> Floats:
    """How many of all the decisions, labelled or not, are misses. Weights play no part.

    It is Σ countₕ · missesₕ / labelsₕ over the strata that have labels, scaled up to the count of
    all strata. Shapes: (..., strata) to (...).
    """
    known = sums.count * (sums.labelled_count > 0)
    miss_rate = ratio(sums.labelled_count - sums.hit_count, sums.labelled_count, 0)
    misses = (known * miss_rate).sum(-1)
    return ratio(misses * sums.count.sum(-1), known.sum(-1))


def calibrated_rates(p: Floats, weight: Floats, weight_squared: Floats, draws: int) -> Floats:
    """Hit rates that a perfectly calibrated system could show: Binomial(n, p) / n, seeded.

    n is Kish's size, as a whole number of at least 1. Shapes: (groups,) to (draws, groups).

    Source: the consistency resampling of Bröcker and Smith (2007), Weather and Forecasting 22.
    """
    n: Integers = np.maximum(kish_size(weight, weight_squared).round(), 1).astype(np.int64)
    return np.random.default_rng(0).binomial(n, p, (draws, len(n))) / n
