"""A rough score for every condition and every pair of them, to choose the few that are tested."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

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
# Past this, the table of two bundles costs more than the passes over the rows that it spares.
_MOST_BINS_IN_A_BUNDLE = 64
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
        return by_bin @ self._matrix

    @cached_property
    def _matrix(self) -> Floats:
        return self.members.T.astype(float)

    @cached_property
    def _only_bins(self) -> Integers | None:
        """Each condition's bin, if none has more than one. That spares a large matrix product."""
        _, bins = np.nonzero(self.members)
        return bins if (self.members.sum(1) == 1).all() else None


class _Bundle(NamedTuple):
    """Columns with few bins, as one. A pass over the rows then serves several pairs."""

    splits: Splits
    column: Integers  # For each condition, the position of its column.

    def joined(self, other: "_Bundle") -> "_Bundle":
        own, others = self.splits, other.splits
        members = np.repeat(own.members, others.bins, axis=1), np.tile(others.members, own.bins)
        splits = Splits(own.bin * others.bins + others.bin, np.vstack(members))
        return _Bundle(splits, np.append(self.column, other.column))


def _bundles(columns: Sequence[Splits]) -> list[_Bundle]:
    """From the largest down, each column joins the first bundle that has room for it."""
    bundles: list[_Bundle] = []
    for position, column in sorted(enumerate(columns), key=lambda item: -item[1].bins):
        alone = _Bundle(column, np.full(len(column), position))
        for at, bundle in enumerate(bundles):
            if bundle.splits.bins * column.bins <= _MOST_BINS_IN_A_BUNDLE:
                bundles[at] = bundle.joined(alone)
                break
        else:
            bundles.append(alone)
    return bundles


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
        over_usual, variance, over_stated = (
            splits.by_condition(part)
            for amount in (self._over_usual_and_variance, self._over_stated)
            for part in _parts_by(splits.bin, amount, splits.bins)
        )
        return self._scores(over_usual, variance, over_stated)

    def pairs(self, columns: Sequence[Splits], leasts: Floats) -> dict[tuple[int, int], Floats]:
        """The same for each pair, in the shape (conditions of the first, those of the second).

        They are by their positions, the lower one first. `leasts` is symmetric, in the shape
        (columns, columns), and a pair is left out if no score of it can be that far from 0. Nearly
        all are, which spares their pass over the rows for the stated values.
        """
        bundles = _bundles(columns)
        promising: set[tuple[int, int]] = set()
        for at, bundle in enumerate(bundles):
            # A column that is not to be paired with itself has an infinite `least` for that.
            has_own_pairs = np.isfinite(leasts[np.ix_(bundle.column, bundle.column)]).any()
            if seconds := bundles[at if has_own_pairs else at + 1 :]:
                promising |= self._promising(bundle, seconds, leasts)
        return {
            (first, second): self._scores(
                *_by_pair(columns[first], columns[second], self._over_usual_and_variance),
                *_by_pair(columns[first], columns[second], self._over_stated),
            )
            for first, second in sorted(promising)
        }

    def _promising(
        self, first: _Bundle, seconds: Sequence[_Bundle], leasts: Floats
    ) -> set[tuple[int, int]]:
        amount = self._over_usual_and_variance
        tables = [_by_pair(first.splits, second.splits, amount) for second in seconds]
        over_usual, variance = np.concatenate(tables, axis=-1)
        variance = self._against_the_rest(variance)
        second_column = np.concatenate([second.column for second in seconds])
        least = leasts[first.column].take(second_column, axis=1)
        # The deviance is at most surplus² / variance, which is far quicker to work out.
        rows, columns = np.nonzero((over_usual / least) ** 2 > variance)
        highest = _root_deviance(np.abs(over_usual[rows, columns]), variance[rows, columns])
        pairs = np.sort([first.column[rows], second_column[columns]], axis=0)
        return set(map(tuple, pairs.T[highest >= least[rows, columns]].tolist()))

    def _scores(self, over_usual: Floats, variance: Floats, over_stated: Floats) -> Floats:
        """The root of the Poisson deviance, which does not flatter a few rare outcomes."""
        surplus = np.minimum(np.abs(over_usual), np.abs(over_stated))
        sign = np.sign(over_usual) * (over_usual * over_stated > 0)
        scores: Floats = sign * _root_deviance(surplus, self._against_the_rest(variance))
        return scores

    def _against_the_rest(self, variance: Floats) -> Floats:
        return variance * (1 - ratio(variance, self._whole_variance, 1))


def _by_pair(first: Splits, second: Splits, amount: _Amount) -> Floats:
    """Shapes: (rows,) to (parts of the amount, conditions of the first, those of the second)."""
    size = first.bins * second.bins
    joint_bin = second.bin.astype(np.min_scalar_type(size)) * first.bins + first.bin
    table = _parts_by(joint_bin, amount, size).reshape(-1, second.bins, first.bins)
    return second.by_condition(first.by_condition(table).mT)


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
