"""The whole extract's verdict and buckets."""

from dataclasses import dataclass, replace

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, TAIL, Gap
from calibreport.analysis.records import Interval, Record, figure, rounded
from calibreport.analysis.verdict import Limits, labels_needed, verdict
from calibreport.grades import Verdict
from calibreport.statistics.arrays import Integers
from calibreport.statistics.calibration import (
    calibrate,
    noise_floor,
    stratum_factors,
)
from calibreport.statistics.rates import Sums, rate, ratio
from calibreport.tally import LADDER, Cells


@dataclass(frozen=True)
class Bucket(Record):
    low: float
    high: float
    n: int
    pending: int
    confidence: float | None
    accuracy: float | None
    interval: Interval | None
    share: float  # Of the traffic, with labels weighted up.
    # How far accuracy falls below, or else rises above, the confidence.
    shortfall: Gap | None
    excess: Gap | None

    @property
    def gap(self) -> Gap | None:
        """The distance from the diagonal, on whichever side the bucket lies."""
        return max(
            filter(None, (self.shortfall, self.excess)), key=lambda gap: gap.size, default=None
        )

    @property
    def is_off_diagonal(self) -> bool:
        return self.gap is not None and self.gap.is_material

    @property
    def part_of_ece(self) -> float:
        return self.share * self.gap.size if self.gap else 0.0

    def is_overconfident(self, is_event: bool) -> bool:
        """Below one half, an event's probability is overconfident when the event happens more often than stated."""
        stated, real = self.confidence or 0, self.accuracy or 0
        return real > stated if is_event and stated < 0.5 else real < stated


@dataclass(frozen=True)
class Headline(Record):
    verdict: Verdict
    accuracy: float | None
    accuracy_interval: Interval | None
    mean_confidence: float | None
    ece: float | None
    ece_interval: Interval
    noise_floor: float | None
    mce: float | None
    unknown_share: float
    labels_needed: int | None
    buckets: list[Bucket]


def headline(cells: Cells, stratum: Integers, bins: int, limits: Limits) -> Headline:
    by_level = Sums.of(cells, stratum, (cells.step, len(LADDER)), (cells.bucket, bins))
    sums = by_level.map(lambda part: part.sum(0))
    result, factors = calibrate(sums), stratum_factors(sums)
    ece, bounds = figure(result.ece), (rounded(result.low), rounded(result.high))
    floor = noise_floor(by_level, factors)
    decided = verdict(ece, bounds, float(result.unknown), limits)
    everything = Sums.of(cells.folded(), stratum)
    accuracy = rate(everything, TAIL)

    n, total = sums.n.sum(-1), sums.total.sum(-1)
    tested = rate(sums, FALSE_ALARMS["buckets"] / 2 / max(int(np.count_nonzero(n)), 1))
    blind = ratio((sums.mass * (factors == 0)).sum(-1), sums.mass.sum(-1), 0)
    widened = replace(rate(sums, TAIL, mass=sums.w * factors), unknown=blind)
    buckets = [
        Bucket(
            low=rounded(at / bins),
            high=rounded((at + 1) / bins),
            n=int(n[at]),
            pending=int(total[at] - n[at]),
            confidence=figure(widened.stated[at]),
            accuracy=figure(widened.estimate[at]),
            interval=widened[at].interval,
            share=figure(result.share[at]) or 0.0,
            shortfall=tested[at].shortfall(),
            excess=tested[at].complement().shortfall(),
        )
        for at in range(bins)
    ]
    return Headline(
        verdict=decided,
        accuracy=figure(accuracy.estimate),
        accuracy_interval=accuracy.interval,
        mean_confidence=figure(
            ratio(everything.promised.sum(), everything.mass.sum())
            if ece is None
            else accuracy.stated
        ),
        ece=ece,
        ece_interval=bounds,
        noise_floor=figure(floor),
        mce=None if ece is None else rounded(np.abs(result.gaps).max()),
        unknown_share=rounded(result.unknown),
        labels_needed=labels_needed(result, floor, int(n.sum()), limits)
        if decided == "inconclusive"
        else None,
        buckets=buckets,
    )
