"""The test of one slice: against the rest, and against what it stated."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, Integers, Mask, ratio, sums_by

# Stated values are alike within this much log-odds, which is under 4 points at the widest.
_BAND_WIDTH = 0.15
_FEWEST_IN_A_BAND = 30
# No stated value is taken to be surer than this.
_LEAST_RISK = 1e-6
# The bound is tried at each of these. Between two of them it gains a thousandth at most.
_TILTS = np.geomspace(1e-3, 30, 120)[:, None]


@frozen
class Labels:
    """Rows of labelled decisions that are alike. All shapes are (rows,)."""

    count: Floats  # 0 for a row that is set aside.
    outcome: Floats  # 1 for a hit, and otherwise 0.
    stated: Floats
    band: Integers  # See `bands_of`.

    def only(self, keep: Mask) -> "Labels":
        return replace(self, count=self.count * keep)

    def turned(self, turn: Mask) -> "Labels":
        """The same, with the opposite outcome and probability in these rows."""
        outcome = np.where(turn, 1 - self.outcome, self.outcome)
        return replace(self, outcome=outcome, stated=np.where(turn, 1 - self.stated, self.stated))

    def by_band(self, rows: Integers | slice) -> Floats:
        """The count, the hits and the sum of the stated values, in the shape (3, bands)."""
        count = self.count[rows]
        amounts = (count, count * self.outcome[rows], count * self.stated[rows])
        return sums_by(self.band[rows], amounts, self._bands)

    def over_stated(self, inside: Mask) -> float:
        """The hit rate of these rows, less what they stated."""
        rows = np.flatnonzero(inside)
        count = self.count[rows]
        return float(
            ratio((count * (self.outcome[rows] - self.stated[rows])).sum(), count.sum(), 0)
        )

    @cached_property
    def totals(self) -> Floats:
        return self.by_band(slice(None))

    @property
    def band_rates(self) -> Floats:
        """The hit rate of each band."""
        count, hits, _ = self.totals
        return ratio(hits, count, 0)

    @cached_property
    def usual(self) -> Floats:
        """For each row, the hit rate of its band."""
        return self.band_rates[self.band]

    @cached_property
    def _bands(self) -> int:
        return int(self.band.max()) + 1


@frozen
class Contrast:
    """A slice's labels, each counted once. The scores are positive for too many hits."""

    n: float
    hit_rate: float
    stated: float
    excess: float  # The hit rate, less that of the other decisions that stated the same.
    against_rest: float
    against_stated: float

    @property
    def score(self) -> float:
        """The weaker of the two, or 0 if they point different ways."""
        both = self.against_rest, self.against_stated
        return min(both, key=abs) if math.prod(both) > 0 else 0.0


def bands_of(stated: Floats, count: Floats) -> Integers:
    """Narrow ranges of the stated value, joined where they hold few labels. Shapes: (rows,)."""
    inside = stated.round(STABLE_DECIMALS).clip(_LEAST_RISK, 1 - _LEAST_RISK)
    step = np.floor(logit(inside) / _BAND_WIDTH).astype(np.int64)
    step -= step.min()
    band_of_step = []
    band, filled = 0, 0.0
    for size in np.bincount(step, count):
        if filled >= _FEWEST_IN_A_BAND:
            band, filled = band + 1, 0.0
        band_of_step.append(band)
        filled += size
    last = band if filled >= _FEWEST_IN_A_BAND else max(band - 1, 0)
    bands: Integers = np.minimum(band_of_step, last).astype(np.int64)[step]
    return bands


def contrast(labels: Labels, inside: Mask) -> Contrast:
    """Compare a slice with the rest band by band, so that a fault which all share counts for none.

    With s the slice's share of a band and q the band's hit rate, the statistic is Σ (inside − s)·y,
    in which each y is a hit with the chance q. The excess is the common risk difference.

    Source: Mantel and Haenszel (1959), Journal of the National Cancer Institute 22.
    """
    count, _, _ = labels.totals
    own_count, own_hits, own_stated = labels.by_band(np.flatnonzero(inside))
    usual, share = labels.band_rates, ratio(own_count, count, 0)
    surplus = float(own_hits.sum() - own_count @ usual)
    both_sides = np.append(own_count, count - own_count)
    promised = ratio(own_stated, own_count, 0).clip(_LEAST_RISK, 1 - _LEAST_RISK)
    over_stated = float(own_hits.sum() - own_count @ promised)
    n = float(own_count.sum())
    return Contrast(
        n=n,
        hit_rate=float(ratio(own_hits.sum(), n, 0)),
        stated=float(ratio(own_stated.sum(), n, 0)),
        excess=float(ratio(surplus, own_count @ (1 - share), 0)),
        against_rest=_score(surplus, both_sides, np.tile(usual, 2), np.append(1 - share, -share)),
        against_stated=_score(over_stated, own_count, promised, np.ones_like(promised)),
    )


def _score(total: float, count: Floats, chance: Floats, weight: Floats) -> float:
    """The normal score of `total`, a sum of weight·(y − chance) over groups of independent y.

    It is the signed root √(2·max(t·total − K(t))) for the sum's cumulant generating function K,
    after half a hit is taken off. Unlike total / its standard error, it holds far into the tail
    where hits or misses are rare. The arrays have the shape (groups,).

    Source: the saddlepoint approximation of Lugannani and Rice (1980), Advances in Applied
    Probability 12.
    """
    tilted = math.copysign(1, total) * _TILTS * weight
    cumulants = (np.log(1 - chance + chance * np.exp(tilted)) - chance * tilted) @ count
    evidence = (_TILTS[:, 0] * (abs(total) - 0.5) - cumulants).max()
    return math.copysign(round(math.sqrt(2 * max(evidence, 0)), STABLE_DECIMALS), total)
