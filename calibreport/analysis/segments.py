"""Each segment's calibration and routing, with false flags controlled across all of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, Gap
from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.honesty.headline import Bucket, audit_headline
from calibreport.analysis.records import rounded
from calibreport.analysis.routing import Routing
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.options.parameters import Parameters
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import rate
from calibreport.tally import Segmentation, Tally

# This many of a column's worst segments get a diagram, if they are flagged.
DIAGRAMS = 3
# Segments are audited in batches of about this many sums, so that memory stays flat.
_SUMS_AT_A_TIME = 500_000
# Each predicted class counts as this many tests, which holds them to the budget for classes.
_CLASS_TESTS = round((FALSE_ALARMS.segments + FALSE_ALARMS.segment_routing) / FALSE_ALARMS.classes)


class Leaning(StrEnum):
    OVERCONFIDENT = "overconfident"
    UNDERCONFIDENT = "underconfident"


@dataclass(frozen=True)
class Segment(Group):
    column: str
    value: str
    flagged: bool  # Miscalibrated or unsafe, beyond doubt.
    miscalibrated: bool
    leaning: Leaning | None  # Only where it is beyond doubt.
    ece_at_least: float  # After allowing for the number of segments.
    # By how much the approved error rate exceeds what was stated, and the user's target. Each is
    # None unless it is material.
    excess_errors: Gap | None
    over_target: Gap | None
    buckets: list[Bucket] | None = None  # For the worst few.


@dataclass(frozen=True)
class _Standard:
    """What every segment is held to."""

    bins: int
    limits: Limits
    tests: int  # How many segments, of all columns, share the budget of false alarms.
    target: float | None
    flags_routing: bool  # A threshold that is only an example flags nothing.


def audit_segments(
    tally: Tally, weighting: Weighting, routing: Routing, parameters: Parameters
) -> list[Segment]:
    """All segments, column by column, the worst first."""
    # A target that the whole misses is no segment's fault.
    whole_misses = routing.over_target is not None and routing.over_target.size > 0
    # Nobody asked for the classes, so they must not cost the other segments their power.
    asked_for = sum(_count_with_labels(one) for one in tally.segmentations if not one.is_of_classes)
    standard = _Standard(
        bins=tally.counting.bins,
        limits=parameters.ece_limits,
        tests=max(asked_for, 1),
        target=None if whole_misses else parameters.target_error,
        flags_routing=parameters.is_routing_given,
    )
    segments = []
    for segmentation in tally.segmentations:
        own = standard
        if segmentation.is_of_classes:
            # The classes' own probabilities, where a log has them, take half of that budget.
            halving = 2 if tally.classes and tally.classes.own else 1
            tests = _CLASS_TESTS * halving * max(_count_with_labels(segmentation), 1)
            own = replace(standard, tests=tests)
        segments += _audit_column(segmentation, weighting.by_segment(segmentation), own)
    return segments


def _count_with_labels(segmentation: Segmentation) -> int:
    cells = segmentation.cells
    return len(np.unique(cells.key[cells.labelled]))


def _audit_column(
    segmentation: Segmentation, table: WeightedTable, standard: _Standard
) -> list[Segment]:
    batch_size = max(_SUMS_AT_A_TIME // (standard.bins * table.stratum_count), 1)
    segments = []
    for first in range(0, len(segmentation.values), batch_size):
        values = segmentation.values[first : first + batch_size]
        start, end = np.searchsorted(table.cells.key, [first, first + batch_size])
        batch = table[start:end]
        groups = Groups(batch, Axis(batch.cells.key - first, len(values)), standard.bins)
        segments += _judge(groups, segmentation.column, values, standard)

    segments.sort(key=_worst_first)
    for rank, segment in enumerate(segments[:DIAGRAMS]):
        if segment.flagged:
            own = table[table.cells.key == segmentation.values.index(segment.value)]
            buckets = audit_headline(own, standard.bins, standard.limits).buckets
            segments[rank] = replace(segment, buckets=buckets)
    return segments


def _worst_first(segment: Segment) -> tuple[bool, float, float, int, str]:
    ece_low, _ = segment.ece_interval
    return not segment.flagged, -segment.ece_at_least, -ece_low, -segment.n, segment.value


def _judge(groups: Groups, column: str, values: list[str], standard: _Standard) -> list[Segment]:
    negligible, acceptable, _ = standard.limits

    # Half of a segment's tail bounds its ECE, and a quarter each side of its net gap, which is a
    # second lower bound on the ECE.
    tail = FALSE_ALARMS.segments / standard.tests
    accuracy = rate(groups.decisions, tail / 4)
    known = 1 - accuracy.unknown
    overconfidence = np.nan_to_num(accuracy.gap - accuracy.up) * known
    underconfidence = np.nan_to_num(-accuracy.gap - accuracy.down) * known
    ece_low = calibrate(groups.by_bucket, tail / 2).low
    ece_at_least = np.maximum(ece_low, np.maximum(overconfidence, underconfidence))

    # The errors are tested twice: against what was stated, and against the target.
    routing_tail = FALSE_ALARMS.segment_routing / standard.tests / 2
    errors = rate(groups.approved, routing_tail).complement()
    excess, errors_low = -errors.gap, errors.low

    def if_material(size: float, at_least: float) -> Gap | None:
        # A segment is singled out only for a gap that is material beyond doubt.
        return Gap(rounded(size), rounded(at_least)) if at_least > negligible else None

    segments = []
    for at, summary in enumerate(groups.summaries(standard.limits)):
        is_miscalibrated = bool(
            ece_at_least[at] > negligible and (summary.ece or ece_at_least[at]) > acceptable
        )
        excess_errors = if_material(excess[at], excess[at] - errors.down[at])
        over_target = None
        if standard.target is not None:
            over_target = if_material(
                errors.estimate[at] - standard.target, errors_low[at] - standard.target
            )
        is_unsafe = standard.flags_routing and bool(excess_errors or over_target)
        segments.append(
            Segment(
                **vars(summary),
                column=column,
                value=values[at],
                flagged=is_miscalibrated or is_unsafe,
                miscalibrated=is_miscalibrated,
                leaning=_leaning(overconfidence[at], underconfidence[at]),
                ece_at_least=rounded(ece_at_least[at]),
                excess_errors=excess_errors,
                over_target=over_target,
            )
        )
    return segments


def _leaning(overconfidence: float, underconfidence: float) -> Leaning | None:
    if overconfidence > 0:
        return Leaning.OVERCONFIDENT
    return Leaning.UNDERCONFIDENT if underconfidence > 0 else None
