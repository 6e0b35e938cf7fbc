"""The whole extract's verdict and buckets."""

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, MOST_DOUBTFUL, Gap, shortfall
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.verdict import Limits, labels_needed, verdict
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.grades import Verdict
from calibreport.statistics.calibration import Calibration, bucket_rates, calibrate, noise_floor
from calibreport.statistics.rates import TAIL, mean_stated, rate
from calibreport.statistics.sums import Sums

_EVEN_ODDS = 0.5


@frozen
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
        sides = [side for side in (self.shortfall, self.excess) if side]
        return max(sides, key=lambda side: side.size, default=None)

    @property
    def is_off_diagonal(self) -> bool:
        return self.gap is not None and self.gap.is_material

    @property
    def part_of_ece(self) -> float:
        return self.share * self.gap.size if self.gap else 0.0

    def is_overconfident(self, is_event: bool) -> bool:
        """An event that is called unlikely is overconfident if it happens more often than that."""
        stated, real = self.confidence or 0, self.accuracy or 0
        return real > stated if is_event and stated < _EVEN_ODDS else real < stated


@frozen
class Headline(Record):
    verdict: Verdict
    accuracy: float | None
    accuracy_interval: Interval | None
    mean_confidence: float | None
    # The same three for what the buckets count: right decisions or, for an event, events.
    real_rate: float | None
    real_interval: Interval | None
    stated_rate: float | None
    ece: float | None
    ece_interval: Interval
    noise_floor: float | None
    mce: float | None
    unknown_share: float
    labels_needed: int | None
    buckets: list[Bucket]


def audit_headline(table: WeightedTable, bins: int, limits: Limits) -> Headline:
    by_step_and_bucket = table.by_step(Axis(table.cells.bucket, bins))
    by_bucket = by_step_and_bucket.pooled(0)
    calibration = calibrate(by_bucket)
    ece = figure(calibration.ece)
    floor = noise_floor(by_step_and_bucket)
    graded = _graded(calibration, limits)
    decisions = table.folded().sums()
    accuracy = rate(decisions, TAIL)
    as_stated = rate(table.sums(), TAIL)
    more_labels = None
    if calibration.doubtful > MOST_DOUBTFUL:
        ece = None
    elif graded is Verdict.INCONCLUSIVE:
        labels = int(by_bucket.labelled_count.sum())
        more_labels = labels_needed(calibration, accuracy, floor, labels, limits)

    return Headline(
        verdict=graded,
        accuracy=None if ece is None else figure(accuracy.estimate),
        accuracy_interval=interval(accuracy.low, accuracy.high),
        mean_confidence=figure(mean_stated(decisions) if ece is None else accuracy.stated),
        real_rate=None if ece is None else figure(as_stated.estimate),
        real_interval=interval(as_stated.low, as_stated.high),
        stated_rate=figure(mean_stated(table.sums()) if ece is None else as_stated.stated),
        ece=ece,
        ece_interval=(rounded(calibration.low), rounded(calibration.high)),
        noise_floor=figure(floor),
        mce=None if ece is None else rounded(np.abs(calibration.gaps).max()),
        unknown_share=rounded(calibration.unknown),
        labels_needed=more_labels,
        buckets=_buckets(by_bucket, calibration),
    )


def audit_buckets(table: WeightedTable, bins: int) -> list[Bucket]:
    by_bucket = table.sums(Axis(table.cells.bucket, bins))
    return _buckets(by_bucket, calibrate(by_bucket))


def verdict_of(table: WeightedTable, bins: int, limits: Limits) -> Verdict:
    return _graded(calibrate(table.sums(Axis(table.cells.bucket, bins))), limits)


def _graded(calibration: Calibration, limits: Limits) -> Verdict:
    bounds = rounded(calibration.low), rounded(calibration.high)
    unknown, doubtful = float(calibration.unknown), float(calibration.doubtful)
    return verdict(figure(calibration.ece), bounds, unknown, limits, doubtful)


def _buckets(by_bucket: Sums, calibration: Calibration) -> list[Bucket]:
    labels = by_bucket.labelled_count.sum(-1)
    pending = by_bucket.count.sum(-1) - labels
    bins = len(labels)
    shown = bucket_rates(by_bucket, TAIL)
    low, high = shown.low, shown.high
    # Each bucket with labels is tested on both sides.
    tests = 2 * max(int(np.count_nonzero(labels)), 1)
    tested = rate(by_bucket, FALSE_ALARMS.buckets / tests)
    return [
        Bucket(
            low=rounded(at / bins),
            high=rounded((at + 1) / bins),
            n=int(labels[at]),
            pending=int(pending[at]),
            confidence=figure(shown.stated[at]),
            accuracy=None if shown.doubtful[at] > MOST_DOUBTFUL else figure(shown.estimate[at]),
            interval=interval(low[at], high[at]),
            share=figure(calibration.share[at]) or 0.0,
            shortfall=shortfall(tested[at]),
            excess=shortfall(tested[at].complement()),
        )
        for at in range(bins)
    ]
