"""Estimates for many groups: pooled, set against each other, and split into two kinds of change."""

from typing import Any, NamedTuple

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio


@frozen
class Estimates:
    """Independent estimates of a mean, one for each group. Every array has the shape (groups,).

    Distances to the ends of intervals join in quadrature.

    Source: the MOVER of Zou and Donner (2008), Statistics in Medicine 27.
    """

    weight: Floats  # The group's size, as it counts in the mean of all groups.
    value: Floats  # NaN where it is unknown. Such a group has no part in a pooled value.
    down: Floats  # The distance from the value to the lower end of its interval.
    up: Floats

    @staticmethod
    def joined(parts: list["Estimates"]) -> "Estimates":
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Estimates(*map(np.concatenate, arrays))

    def __getitem__(self, index: Any) -> "Estimates":
        return Estimates(*(array[index] for array in vars(self).values()))

    def __sub__(self, other: "Estimates") -> "Estimates":
        down, up = np.hypot(self.down, other.up), np.hypot(self.up, other.down)
        return Estimates((self.weight + other.weight) / 2, self.value - other.value, down, up)

    def pooled(self, pool: Integers | Mask, pools: int) -> "Estimates":
        """Σ w·value / Σ w over the groups that `pool` puts together. The shape is (pools,)."""
        terms = [np.bincount(pool, term, pools).astype(float) for term in self._terms()]
        return _from_terms(*terms)

    def rests(self) -> "Estimates":
        """For each group, all the others pooled."""

        def of_others(term: Floats) -> Floats:
            # Subtracting from the total would leave noise where nothing should be left.
            earlier = np.append(0, term[:-1].cumsum())
            later = np.append(term[:0:-1].cumsum()[::-1], 0)
            others: Floats = earlier + later
            return others

        return _from_terms(*map(of_others, self._terms()))

    def at_least(self, sign: Floats | float, widening: float = 1.0) -> Floats:
        """The lower bound of sign · value, with intervals that are `widening` times as wide."""
        margin = np.where(np.greater(sign, 0), self.down, self.up)
        bound: Floats = sign * self.value - widening * margin
        return bound

    def _terms(self) -> list[Floats]:
        known = self.weight * np.isfinite(self.value)
        weighted = [np.nan_to_num(known * array) for array in (self.value, self.down, self.up)]
        return [self.weight, known, weighted[0], weighted[1] ** 2, weighted[2] ** 2]


class Split(NamedTuple):
    """The change in a mean over groups, in two parts that add up to it."""

    within: float  # From the groups' own values.
    mix: float  # From their shares.
    mix_margin: float  # Half of the mix's interval, at the level of the groups' intervals.
    mix_by_group: Floats  # Shape (groups,).
    overlap: float  # The share of the weight that the two mixes have in common.


def split_change(before: Estimates, now: Estimates, sizes: tuple[float, float], z: float) -> Split:
    """within = Σ s̄·Δv and mix = Σ Δs·v̄, for shares s and values v; a bar is the mean of both.

    A group with one known value is taken to have had it both times, so a new group is all mix.
    `sizes` are the numbers of cases behind the shares, and `z` the normal score of the intervals.

    Source: Kitagawa (1955), Journal of the American Statistical Association 50.
    """
    is_known = np.isfinite(before.value) | np.isfinite(now.value)
    shares = [ratio(one.weight * is_known, one.weight @ is_known, 0) for one in (before, now)]
    old, new = (
        np.nan_to_num(np.where(np.isfinite(own.value), own.value, other.value))
        for own, other in ((before, now), (now, before))
    )
    middle_share, middle = (shares[0] + shares[1]) / 2, (old + new) / 2
    distance = middle - middle_share @ middle
    moved = shares[1] - shares[0]

    margins = np.array([np.maximum(one.down, one.up) for one in (before, now)])
    middle_margin = ratio(np.sqrt(np.nansum(margins**2, 0)), np.isfinite(margins).sum(0), 0)
    from_values = ((moved * middle_margin) ** 2).sum()
    from_shares = sum(
        share @ distance**2 / max(size, 1) for share, size in zip(shares, sizes, strict=True)
    )
    return Split(
        within=float(middle_share @ (new - old)),
        mix=float(moved @ distance),
        mix_margin=float(np.sqrt(from_values + z**2 * from_shares)),
        mix_by_group=moved * distance,
        overlap=float(np.minimum(*shares).sum()),
    )


def _from_terms(
    weight: Floats, known: Floats, total: Floats, down: Floats, up: Floats
) -> Estimates:
    margins = ratio(np.sqrt(down), known), ratio(np.sqrt(up), known)
    return Estimates(weight, ratio(total, known), *margins)
