"""How far the outcomes of each cluster or day stray from what was stated."""

from typing import Any

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, ratio


@frozen
class Strays:
    """For each cluster, the sum of its centred residuals e and what chance makes of that sum.

    σ is the spread of one residual, which is estimated for each band. All shapes are (clusters,).
    """

    total: Floats  # Σ w·e
    squares: Floats  # Σ w²·e²
    weight: Floats  # Σ w
    variance: Floats  # Σ w²·σ², that of the total if the decisions are independent.
    pairs: Floats  # (Σ w·σ)² − Σ w²·σ², which a correlation of 1 would add to that.
    skew: Floats  # Σ w³·E[e³], with the sign of the rarer outcome taken as positive.

    def __getitem__(self, keep: Any) -> "Strays":
        return Strays(*(array[keep] for array in vars(self).values()))

    def __len__(self) -> int:
        return len(self.total)


@frozen
class Outcomes:
    """Sums over labelled decisions, in which a hit is a right one. Shapes are (clusters, bands)."""

    count: Floats
    weight: Floats
    weight_squared: Floats
    hits: Floats  # Σ w·y
    stated: Floats  # Σ w·p
    stated_squared: Floats  # Σ w·p²
    residual_squared: Floats  # Σ w²·(y − p)²

    def __getitem__(self, keep: Any) -> "Outcomes":
        return Outcomes(*(array[keep] for array in vars(self).values()))

    def __len__(self) -> int:
        return len(self.count)

    def strays(self, signs: Floats, era: Integers | None = None) -> Strays:
        """The residuals y − p, less their mean in each band and era, and times the band's sign.

        Centring keeps a fault that all clusters share from looking like a bond within them.
        `signs` has the shape (bands,), and `era` (clusters,).
        """
        residual = self.hits - self.stated
        mean = _era_means(residual, self.weight, era)
        squares = self.residual_squared - 2 * mean * self._typical_weight * residual
        squares += mean**2 * self.weight_squared
        return self._summed(residual - mean * self.weight, squares.clip(0), signs)

    def raw_strays(self, bands: Floats, era: Integers | None = None) -> Strays:
        """The same for the outcomes y alone, in the bands that are 1, less one mean for them all.

        These also stray where some clusters get more of the doubtful decisions than others.
        """
        weight = (self.weight @ bands)[:, None]
        mean = _era_means((self.hits @ bands)[:, None], weight, era)
        squares = self.hits * (1 - mean) ** 2 + (self.weight - self.hits) * mean**2
        return self._summed(self.hits - mean * self.weight, squares * self._typical_weight, bands)

    @property
    def _typical_weight(self) -> Floats:
        return ratio(self.weight_squared, self.weight, 0)

    def _summed(self, totals: Floats, squares: Floats, signs: Floats) -> Strays:
        used = np.abs(signs)
        spread_squared = ratio(squares.sum(0), self.weight_squared.sum(0), 0) * used
        # An outcome with the variance q(1 − q) has the third moment q(1 − q)(1 − 2q).
        third_moment = spread_squared * np.sqrt((1 - 4 * spread_squared).clip(0))
        variance = self.weight_squared @ spread_squared
        return Strays(
            total=totals @ signs,
            squares=squares @ used,
            weight=self.weight @ used,
            variance=variance,
            pairs=((self.weight @ np.sqrt(spread_squared)) ** 2 - variance).clip(0),
            skew=(self.weight_squared * self._typical_weight) @ third_moment,
        )


def _era_means(amount: Floats, weight: Floats, era: Integers | None) -> Floats:
    """Σ amount / Σ weight over the clusters of each era. The shape stays (clusters, bands)."""
    if era is None:
        return ratio(amount.sum(0), weight.sum(0), 0)
    is_member = np.unique(era)[:, None] == era
    means: Floats = is_member.T @ ratio(is_member @ amount, is_member @ weight, 0)
    return means
