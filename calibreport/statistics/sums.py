"""The sums that rates are estimated from, and how many equal labels they are worth."""

from collections.abc import Callable
from typing import Any

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Mask, ratio

# Effective sizes are rounded, so that 59 equal weights are worth 59 labels and not 58.999….
SIZE_DECIMALS = 6
# A rate this close to 0 or 1 means that all the outcomes are the same.
_ALL_ALIKE = 1e-12


@frozen
class Sums:
    """Sums over groups of decisions. Every array has the shape (..., strata)."""

    # Over all decisions, labelled or pending.
    count: Floats  # Σ 1
    weight: Floats  # Σ w
    weight_squared: Floats  # Σ w²
    stated: Floats  # Σ w·p

    # The same, over the labelled decisions.
    labelled_count: Floats
    labelled_weight: Floats
    labelled_weight_squared: Floats
    labelled_stated: Floats

    # The same, over the hits.
    hit_count: Floats
    hit_weight: Floats
    hit_weight_squared: Floats

    # Σ w over the pending decisions, if the labelled ones cannot speak for them; otherwise 0.
    doubtful_weight: Floats

    @staticmethod
    def stacked(groups: list["Sums"]) -> "Sums":
        """The groups along a new first axis. Those with fewer strata get empty ones."""
        arrays = [np.array([*vars(one).values()]) for one in groups]
        strata = max(own.shape[-1] for own in arrays)
        whole = np.zeros((len(groups), *arrays[0].shape[:-1], strata))
        for padded, own in zip(whole, arrays, strict=True):
            padded[..., : own.shape[-1]] = own
        return Sums(*whole.swapaxes(0, 1))

    def map(self, change: Callable[[Floats], Floats]) -> "Sums":
        """Apply the same change to every array."""
        return Sums(*map(change, vars(self).values()))

    def __getitem__(self, index: Any) -> "Sums":
        return self.map(lambda sums: sums[index])

    def pooled(self, axis: int) -> "Sums":
        """Merge the groups along one axis."""
        return self.map(lambda sums: sums.sum(axis))

    def gathered(self, membership: Mask) -> "Sums":
        """Add up parts into groups, by a membership of the shape (groups, parts).

        Shapes: (..., parts, strata) to (..., groups, strata).
        """
        factors = membership.astype(float)
        return self.map(lambda sums: factors @ sums)

    def hit_rate(self) -> Floats:
        """Σ w·y / Σ w over the labelled decisions, or 0 without any. Shape (..., strata)."""
        return ratio(self.hit_weight, self.labelled_weight, 0)

    def doubt(self) -> Floats:
        """The doubtful share of the weight. Shape (..., strata)."""
        return ratio(self.doubtful_weight, self.weight, 0)

    def with_doubtful(self, labels: Floats) -> Floats:
        """The size behind a bound: `labels`, or all decisions if the doubtful count as outcomes."""
        if not self.doubtful_weight.any():
            return labels
        everything = kish_size(self.weight, self.weight_squared).round(SIZE_DECIMALS)
        return np.where(self.doubtful_weight > 0, everything, labels)

    def kish_labels(self) -> Floats:
        """How many equal labels the weighted ones are worth, going by the weights alone.

        It is Kish's size of the labelled decisions or, if that is less, the labelled share of
        Kish's size of all decisions: the few heavy ones may all be pending. Shape (..., strata).
        """
        of_labelled = kish_size(self.labelled_weight, self.labelled_weight_squared)
        labelled_share = ratio(self.labelled_count, self.count, 0)
        expected = labelled_share * kish_size(self.weight, self.weight_squared)
        return np.minimum(of_labelled, expected).round(SIZE_DECIMALS)

    def effective_labels(self) -> Floats:
        """As `kish_labels`, or fewer where the heavy decisions fare differently from the rest.

        With hit rate r, the labels are worth r(1 − r) / v, where v = Σ w²(y − r)² / (Σ w)² is the
        linearised variance of r. Shape (..., strata).

        Source: Korn and Graubard (1998), Survey Methodology 24.
        """
        rate = self.hit_rate()
        miss_weight_squared = self.labelled_weight_squared - self.hit_weight_squared
        scatter = self.hit_weight_squared * (1 - rate) ** 2 + miss_weight_squared * rate**2
        variance = ratio(scatter, self.labelled_weight**2, 0)
        is_mixed = (rate > _ALL_ALIKE) & (rate < 1 - _ALL_ALIKE)
        by_variance = ratio(rate * (1 - rate), np.where(is_mixed, variance, 0), np.inf)
        return np.minimum(self.kish_labels(), by_variance).round(SIZE_DECIMALS)


def kish_size(weight: Floats, weight_squared: Floats) -> Floats:
    """The effective sample size (Σ w)² / Σ w², or 0 without weight. All shapes are the same.

    Source: Kish (1965), Survey Sampling.
    """
    return ratio(weight**2, weight_squared, 0)
