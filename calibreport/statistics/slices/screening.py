"""A rough score for every condition and every pair of them, to choose the few that are tested."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_by
from calibreport.statistics.slices.contrast import Labels

# A slice's surplus must be this many times its variance: 3 points where the variance is highest.
_LEAST_SURPLUS = 0.12
# Scores are rounded, so that the order in which rows were added up decides no tie.
_DECIMALS = 6
# A cut that loses less than this is within the 95% interval of a change point.
_PLAUSIBLE_DEVIANCE = 7.35
_Amount = NDArray[np.inexact]


@frozen
class Splits:
    """The conditions on one column. Each is a set of bins, and each row is in one bin."""

    bin: NDArray[np.unsignedinteger]  # (rows,), in the smallest type that holds the bins.
    members: Mask  # (conditions, bins)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def bins(self) -> int:
        return int(self.members.shape[1])

    def by_bin(self, amounts: Sequence[Floats]) -> Floats:
        """Shapes: (amounts, rows) to (amounts, bins)."""
        return sums_by(self.bin, amounts, self.bins)

    def by_condition(self, by_bin: Floats) -> Floats:
        """Shapes: (..., bins) to (..., conditions)."""
        if self._only_bins is not None:
            return by_bin.take(self._only_bins, axis=-1)
        return by_bin @ self.members.T

    @cached_property
    def _only_bins(self) -> Integers | None:
        """Each condition's bin, if none has more than one. That spares a large matrix product."""
        _, bins = np.nonzero(self.members)
        return bins if (self.members.sum(1) == 1).all() else None


class Screen:
    """Sums of hits over the usual, of hits over the stated, and of variances, for any slices."""

    def __init__(self, labels: Labels) -> None:
        count, usual = labels.count, labels.usual
        variance = count * usual * (1 - usual)
        # As the two parts of a complex number, they are added up in one pass over the rows.
        self._over_usual_and_variance = count * (labels.outcome - usual) + 1j * variance
        self._over_stated = count * (labels.outcome - labels.stated)
        self._whole_variance = variance.sum()

    def singles(self, splits: Splits) -> Floats:
        """The signed score of each condition."""
        return self._scores(
            lambda amount: splits.by_condition(_parts_by(splits.bin, amount, splits.bins)), least=0
        )

    def pairs(self, first: Splits, second: Splits, least: float) -> Floats:
        """The same for each pair, in the shape (conditions of the first, those of the second).

        A score that is nearer to 0 than `least` may be given as 0.
        """
        size = first.bins * second.bins
        joint_bin = second.bin.astype(np.min_scalar_type(size)) * first.bins + first.bin
        index = joint_bin.astype(np.intp)

        def by_pair(amount: _Amount) -> Floats:
            table = _parts_by(index, amount, size).reshape(-1, second.bins, first.bins)
            return second.by_condition(first.by_condition(table).mT)

        return self._scores(by_pair, least)

    def _scores(self, by_slice: Callable[[_Amount], Floats], least: float) -> Floats:
        """The root of the Poisson deviance, which does not flatter a few rare outcomes.

        The deviance is at most surplus² / variance. That rules out nearly all slices, and often
        spares the pass over the rows for the stated values.
        """
        over_usual, variance = by_slice(self._over_usual_and_variance)
        scores = np.zeros(variance.shape)
        if not self._whole_variance:
            return scores
        variance = variance * (1 - variance / self._whole_variance)
        is_left = over_usual**2 > least**2 * variance
        if not is_left.any():
            return scores
        over_usual, variance = over_usual[is_left], variance[is_left]
        if _root_deviance(np.abs(over_usual), variance).max() < least:
            return scores
        over_stated = by_slice(self._over_stated)[0][is_left]
        surplus = np.minimum(np.abs(over_usual), np.abs(over_stated))
        sign = np.sign(over_usual) * (over_usual * over_stated > 0)
        scores[is_left] = sign * _root_deviance(surplus, variance)
        return scores


def _parts_by(group: NDArray[np.integer], amount: _Amount, groups: int) -> Floats:
    """As `sums_by`, of a real amount or of the two parts of a complex one."""
    sums = np.zeros(groups, amount.dtype)
    np.add.at(sums, group.astype(np.intp, copy=False), amount)
    return np.ascontiguousarray(sums.view(np.float64).reshape(groups, -1).T)


def _root_deviance(surplus: Floats, variance: Floats) -> Floats:
    """It is 0 for a surplus that is too small to matter."""
    relative = ratio(surplus, variance.round(_DECIMALS), 0)
    deviance = 2 * variance * ((1 + relative) * np.log1p(relative) - relative)
    root: Floats = np.sqrt(np.where(relative >= _LEAST_SURPLUS, deviance, 0))
    return root.round(_DECIMALS)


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
    surpluses = labels.count * (labels.outcome - usual)
    rows = np.flatnonzero(may_be_inside)
    values, position = np.unique(-numbers[rows], return_inverse=True)
    surplus, variance = sums_by(position, [surpluses[rows], variances[rows]], len(values)).cumsum(1)
    variance *= 1 - ratio(variance, variances.sum(), 1)
    fit = ratio((sign * surplus).clip(0) ** 2, variance.round(_DECIMALS), 0)
    plausible = np.flatnonzero(fit >= fit.max() - _PLAUSIBLE_DEVIANCE)
    descending = np.append(-values, -np.inf)
    return descending[[plausible[-1] + 1, plausible[0]]]
