"""Labelled decisions in order of confidence, and the scores of a forecast for them."""

import numpy as np

from calibreport.frozen import frozen
from calibreport.statistics.arrays import STABLE_DECIMALS, Floats, Integers, ratio


@frozen
class Curve:
    """One point for each stated probability, in rising order.

    `p` has the shape (points,). The sums have the shape (points, 2): misses first, then hits.
    Every point has some weight.
    """

    p: Floats
    count: Floats  # Σ 1
    weight: Floats  # Σ w
    weight_squared: Floats  # Σ w²

    def __len__(self) -> int:
        return len(self.p)

    @property
    def miss_weight(self) -> Floats:
        return self.weight[:, 0]

    @property
    def hit_weight(self) -> Floats:
        return self.weight[:, 1]

    @property
    def point_weight(self) -> Floats:
        total: Floats = self.weight.sum(1)
        return total

    @property
    def base_rate(self) -> float:
        """Σ w·y / Σ w."""
        return float(self.hit_weight.sum() / self.weight.sum())

    def residual(self, forecast: Floats) -> Floats:
        """Σ w·(y − forecast) at each point. Both shapes are (points,)."""
        return self.hit_weight - self.point_weight * forecast

    def halves(self) -> tuple["Curve", "Curve"]:
        """Two curves, between which each decision chooses by the toss of a seeded coin."""
        drawn = np.random.default_rng(0).binomial(self.count.astype(np.int64), 0.5)
        share = ratio(drawn, self.count, 0)
        return self._part(share), self._part(1 - share)

    def coarsened(self, steps: int) -> "Curve":
        """Merge the points that round to the same multiple of 1 / steps, at their mean."""
        _, starts = np.unique((self.p * steps).round(), return_index=True)
        weight = np.add.reduceat(self.weight, starts)
        mean = np.add.reduceat(self.p * self.point_weight, starts) / weight.sum(1)
        return Curve(
            p=mean.round(STABLE_DECIMALS).clip(0, 1),
            count=np.add.reduceat(self.count, starts),
            weight=weight,
            weight_squared=np.add.reduceat(self.weight_squared, starts),
        )

    def brier(self, forecast: Floats) -> float:
        """Σ w·(forecast − y)² / Σ w, for a forecast of shape (points,).

        Source: Brier (1950), Monthly Weather Review 78.
        """
        return float((self.weight * squared_errors(forecast)).sum() / self.weight.sum())

    def brier_gain_error(self, forecast: Floats) -> float:
        """The standard error of brier(p) − brier(forecast), for a forecast of shape (points,).

        It is √Σ w²·(g − mean g)² / Σ w, where g is one decision's gain.
        """
        gains = squared_errors(self.p) - squared_errors(forecast)
        mean_gain = self.brier(self.p) - self.brier(forecast)
        scatter = (self.weight_squared * (gains - mean_gain) ** 2).sum()
        return float(np.sqrt(scatter) / self.weight.sum())

    def ece(self, forecast: Floats, bucket: Integers) -> float:
        """Σ over buckets of |Σ w·(y − forecast)| / Σ w. Both shapes are (points,)."""
        by_bucket = np.bincount(bucket, self.residual(forecast))
        return float(np.abs(by_bucket).sum() / self.weight.sum())

    def _part(self, share: Floats) -> "Curve":
        kept = (self.weight * share).sum(1) > 0
        return Curve(
            p=self.p[kept],
            count=(self.count * share)[kept],
            weight=(self.weight * share)[kept],
            weight_squared=(self.weight_squared * share)[kept],
        )


def squared_errors(forecast: Floats) -> Floats:
    """(forecast − y)² for a miss and for a hit. Shapes: (points,) to (points, 2)."""
    return np.column_stack([forecast**2, (1 - forecast) ** 2])
