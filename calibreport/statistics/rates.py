"""Rates, with their intervals, from labels that may be weighted and unevenly spread over strata."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from calibreport.analysis.budget import Gap
from calibreport.analysis.records import Interval, figure, interval, rounded
from calibreport.statistics.arrays import Floats, Integers
from calibreport.tally import Cells

# Past this share of decisions in strata without labels, the rest cannot speak for them.
MOST_UNKNOWN = 0.1


def ratio(top: Any, bottom: Any, empty: float = np.nan) -> Floats:
    top, bottom = np.broadcast_arrays(top, bottom)
    quotient: Floats = np.divide(
        top, bottom, out=np.full(top.shape, empty, dtype=float), where=bottom > 0
    )
    return quotient


@dataclass(frozen=True)
class Sums:
    """Sums over groups of decisions. The last axis of each array is the stratum."""

    total: Floats  # All decisions: their count, Σ weight, Σ weight² and Σ weight · stated.
    mass: Floats
    mass2: Floats
    promised: Floats
    n: Floats  # The rest are of labelled decisions only.
    hits: Floats
    w: Floats
    w_hits: Floats
    w2: Floats
    w2_hits: Floats
    stated: Floats

    @classmethod
    def of(cls, cells: Cells, stratum: Integers, *axes: tuple[Any, int]) -> "Sums":
        """Add up cells along axes, each given as the cells' indices and its length."""
        indices, shape = zip(*axes, (stratum, int(stratum.max(initial=0)) + 1), strict=True)
        flat = np.ravel_multi_index(
            [np.broadcast_to(index, len(cells)).astype(np.intp) for index in indices], shape
        )
        labelled, hit = cells.labelled, cells.outcome == 1
        terms = [cells.count, cells.weight, cells.weight_squared, cells.stated]
        terms += [
            amount * mask
            for amount in (cells.count, cells.weight, cells.weight_squared)
            for mask in (labelled, hit)
        ]
        terms.append(cells.stated * labelled)
        return cls(
            *(
                np.bincount(flat, term, int(np.prod(shape))).astype(float).reshape(shape)
                for term in terms
            )
        )

    def map(self, change: Callable[[Floats], Floats]) -> "Sums":
        return Sums(*map(change, vars(self).values()))

    def __getitem__(self, index: Any) -> "Sums":
        return self.map(lambda sums: sums[index])

    def kish_labels(self) -> Floats:
        """Kish's effective size. The pending weights count too: the few heavy decisions may all be unlabelled."""
        expected = ratio(self.n, self.total, 0) * ratio(self.mass**2, self.mass2, 0)
        return np.minimum(ratio(self.w**2, self.w2, 0), expected).round(6)

    def effective_labels(self) -> Floats:
        """How many equal labels the weighted ones are worth: Kish's figure, or fewer if the heavy ones differ."""
        share = ratio(self.w_hits, self.w, 0)
        variance = ratio(
            self.w2_hits * (1 - share) ** 2 + (self.w2 - self.w2_hits) * share**2, self.w**2, 0
        )
        observed = ratio(
            share * (1 - share),
            np.where((share > 1e-12) & (share < 1 - 1e-12), variance, 0),
            np.inf,
        )
        return np.minimum(self.kish_labels(), observed).round(6)


@dataclass(frozen=True)
class Rate:
    """How often the outcome was 1, for each group. All but `unknown` describe its strata that have labels."""

    estimate: Floats
    stated: Floats  # The mean stated probability of the same decisions.
    down: Floats  # Distances to the ends of the interval.
    up: Floats
    unknown: Floats  # The share of the group in strata without labels.

    def __getitem__(self, index: Any) -> "Rate":
        return Rate(*(array[index] for array in vars(self).values()))

    def complement(self) -> "Rate":
        return Rate(1 - self.estimate, 1 - self.stated, self.up, self.down, self.unknown)

    @property
    def low(self) -> Floats:
        return ((self.estimate - self.down) * (1 - self.unknown)).clip(0, 1)

    @property
    def high(self) -> Floats:
        return ((self.estimate + self.up) * (1 - self.unknown) + self.unknown).clip(0, 1)

    # The rest are for a single group.

    @property
    def value(self) -> float | None:
        """The rate of the whole group, unless too much of it is unknown."""
        return figure(self.estimate) if self.unknown <= MOST_UNKNOWN else None

    @property
    def interval(self) -> Interval | None:
        return interval(self.low, self.high)

    def shortfall(self) -> Gap | None:
        """How far the rate falls below what was stated."""
        size = self.stated - self.estimate
        return None if np.isnan(size) else Gap(rounded(size), rounded(size - self.up))


def upper_bound(hits: Floats, n: Floats, tail: Any) -> Floats:
    """Clopper and Pearson's exact bound, which does not collapse when every outcome is the same."""
    bound = np.ones(n.shape)
    below = n - hits > 1e-9
    if np.ndim(tail):
        bound[below] = betaincinv(
            hits[below] + 1, (n - hits)[below], 1 - np.broadcast_to(tail, n.shape)[below]
        )
    else:  # Thousands of small segments have few different counts.
        pairs, position = np.unique(hits[below] + 1j * n[below], return_inverse=True)
        bound[below] = betaincinv(pairs.real + 1, pairs.imag - pairs.real, 1 - tail)[position]
    return bound


def rate(sums: Sums, tail: float, mass: Floats | None = None) -> Rate:
    """Each stratum counts by its `mass`; its exact bounds join in quadrature (Zou and Donner's MOVER)."""
    mass = sums.mass if mass is None else mass
    known = mass * (sums.w > 0)
    share = ratio(known, known.sum(-1, keepdims=True))
    observed, n = ratio(sums.w_hits, sums.w, 0).clip(0, 1), sums.effective_labels()
    up = upper_bound(observed * n, n, tail) - observed
    down = upper_bound((1 - observed) * n, n, tail) - (1 - observed)
    return Rate(
        estimate=(share * observed).sum(-1),
        stated=(share * ratio(sums.stated, sums.w, 0)).sum(-1),
        down=np.sqrt(((share * down) ** 2).sum(-1)),
        up=np.sqrt(((share * up) ** 2).sum(-1)),
        unknown=ratio((mass - known).sum(-1), mass.sum(-1), 0),
    )


def estimated_misses(sums: Sums) -> Floats:
    """How many of all the decisions, labelled or not, had the outcome 0. Importance weights play no part."""
    known = sums.total * (sums.n > 0)
    misses = (known * ratio(sums.n - sums.hits, sums.n, 0)).sum(-1)
    return ratio(misses * sums.total.sum(-1), known.sum(-1))
