"""A rough score for every condition and every pair of them, to choose the few that are tested."""

from dataclasses import dataclass

import numpy as np

from calibreport.statistics.arrays import Floats, Integers, Mask, ratio
from calibreport.statistics.slices.contrast import Labels

# A slice's surplus must be this many times its variance: 3 points where the variance is highest.
_LEAST_SURPLUS = 0.12
# Scores are rounded, so that the order in which rows were added up decides no tie.
_DECIMALS = 6
# A cut that loses less than this is within the 95% interval of a change point.
_PLAUSIBLE_DEVIANCE = 7.35


@dataclass(frozen=True)
class Splits:
    """The conditions on one column. Each is a set of bins, and each row is in one bin."""

    bin: Integers  # (rows,)
    members: Mask  # (conditions, bins)

    def __len__(self) -> int:
        return len(self.members)

    def rows_of(self, condition: int) -> Mask:
        rows: Mask = self.members[condition][self.bin]
        return rows


class Screen:
    """Sums of hits over the usual, of hits over the stated, and of variances, for any slices."""

    def __init__(self, labels: Labels) -> None:
        usual = labels.usual
        terms = [labels.outcome - usual, labels.outcome - labels.stated, usual * (1 - usual)]
        self._terms = labels.count * np.array(terms)
        self._variance = self._terms[2].sum()

    def singles(self, splits: Splits) -> Floats:
        """The signed score of each condition."""
        return self._scores(self._sums(splits.bin, splits.members.shape[1]) @ splits.members.T)

    def pairs(self, first: Splits, second: Splits) -> Floats:
        """The same for each pair, in the shape (conditions of the first, those of the second).

        One pass over the rows makes the table of bins by bins. The rest is a matrix product.
        """
        shape = first.members.shape[1], second.members.shape[1]
        sums = self._sums(first.bin * shape[1] + second.bin, shape[0] * shape[1])
        return self._scores(first.members @ sums.reshape(-1, *shape) @ second.members.T)

    def _sums(self, bin: Integers, bins: int) -> Floats:
        return np.array([np.bincount(bin, term, bins) for term in self._terms])

    def _scores(self, sums: Floats) -> Floats:
        """The root of the Poisson deviance, which does not flatter a few rare outcomes."""
        over_usual, over_stated, variance = sums
        variance = variance * (1 - ratio(variance, self._variance, 1))
        surplus = np.minimum(np.abs(over_usual), np.abs(over_stated))
        relative = ratio(surplus, variance.round(_DECIMALS), 0)
        deviance = 2 * variance * ((1 + relative) * np.log1p(relative) - relative)
        is_candidate = (over_usual * over_stated > 0) & (relative >= _LEAST_SURPLUS)
        scores: Floats = np.sign(over_usual) * np.sqrt(np.where(is_candidate, deviance, 0))
        return scores.round(_DECIMALS)


def plausible_cuts(labels: Labels, numbers: Floats, may_be_inside: Mask, sign: float) -> Floats:
    """The lowest and the highest place to cut that fit nearly as well as the best.

    The slice is those of the rows that may be inside whose number is over the cut, and `sign` is
    that of its surplus. Each result is a number of the rows, or −∞: the first is the last one
    that is surely outside, and the second is the first one that is surely inside.

    Source: the likelihood interval of Hinkley (1970), Biometrika 57.
    """
    usual = labels.usual
    # Halfway between the variance without the fault and with it, as in a likelihood ratio.
    variances = labels.count * (usual * (1 - usual) + (labels.outcome - usual) ** 2) / 2
    values, position = np.unique(-numbers[may_be_inside], return_inverse=True)
    surplus = np.bincount(position, (labels.count * (labels.outcome - usual))[may_be_inside])
    variance = np.bincount(position, variances[may_be_inside]).cumsum()
    variance *= 1 - ratio(variance, variances.sum(), 1)
    fit = ratio((sign * surplus.cumsum()).clip(0) ** 2, variance.round(_DECIMALS), 0)
    plausible = np.flatnonzero(fit >= fit.max() - _PLAUSIBLE_DEVIANCE)
    descending = np.append(-values, -np.inf)
    return descending[[plausible[-1] + 1, plausible[0]]]
