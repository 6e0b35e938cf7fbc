"""Each segment's calibration and routing, with false flags controlled across all of them.

A segment is flagged only if it is both at fault and worse than the rest of its column. A fault
that all share is the whole's.
"""

from dataclasses import replace
from enum import StrEnum
from math import ceil
from typing import NamedTuple

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, WARNING_GAP, Gap, material_rise
from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.honesty.headline import Bucket, audit_buckets
from calibreport.analysis.records import rounded
from calibreport.analysis.routing import Routing
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.options.parameters import Parameters
from calibreport.ranges import Range, in_order
from calibreport.statistics.arrays import Floats, Mask
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.contrasts import Estimates
from calibreport.statistics.rates import rate
from calibreport.tally import Segmentation, Tally

# This many of a column's worst segments get a diagram, if they are flagged.
DIAGRAMS = 3
# Each predicted class counts as this many tests, which holds them to the budget for classes.
_CLASS_TESTS = ceil((FALSE_ALARMS.segments + FALSE_ALARMS.segment_routing) / FALSE_ALARMS.classes)


class Leaning(StrEnum):
    OVERCONFIDENT = "overconfident"
    UNDERCONFIDENT = "underconfident"

    @staticmethod
    def of(over: float, under: float) -> "Leaning | None":
        """From the lower bounds of the gap on each side. None if neither is beyond doubt."""
        if over > 0:
            return Leaning.OVERCONFIDENT
        return Leaning.UNDERCONFIDENT if under > 0 else None


@frozen
class Part(Group):
    """A segment's figures, as later audits read them back. See archive/months.py."""

    share: float  # Of the weight of all decisions.


@frozen
class Segment(Part):
    column: str
    value: str
    low: float | None  # The ends of a range of numbers. An open end is None too.
    high: float | None
    miscalibrated: bool  # Beyond doubt, though the rest may be as bad.
    leaning: Leaning | None  # Only where it is beyond doubt.
    ece_at_least: float  # After allowing for the number of segments.
    # By how much the approved error rate exceeds what was stated, and the user's target. Each is
    # None unless it is material.
    excess_errors: Gap | None
    over_target: Gap | None
    # By how much a miscalibrated or an unsafe segment is worse than the rest, if it is.
    worse_calibration: Gap | None = None
    more_errors: Gap | None = None
    flagged: bool = False  # Whether it is blamed for either.
    differs: bool = False  # Whether it is unlike the rest in any way, for better or worse.
    buckets: list[Bucket] | None = None  # For the worst few.

    @property
    def worse_by(self) -> float:
        """What is proven against it."""
        gaps = [gap.at_least for gap in (self.worse_calibration, self.more_errors) if gap]
        return max(gaps) if self.flagged else 0.0


class _Compared(NamedTuple):
    """What segments are compared by, each with its interval at that test's share of the budget."""

    accuracy: Estimates
    overconfidence: Estimates
    ece: Estimates
    errors: Estimates


@frozen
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
    """All segments, column by column. The worst column comes first, and its worst segment."""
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
    columns = []
    for segmentation in tally.segmentations:
        own = standard
        if segmentation.is_of_classes:
            # The classes' own probabilities, where a log has them, take half of that budget.
            halving = 2 if tally.classes and tally.classes.own else 1
            tests = _CLASS_TESTS * halving * max(_count_with_labels(segmentation), 1)
            own = replace(standard, tests=tests)
        columns.append(_audit_column(segmentation, weighting.by_segment(segmentation), own))
    columns.sort(key=_most_telling_first)
    return [segment for column in columns for segment in column]


def _most_telling_first(column: list[Segment]) -> tuple[float, bool]:
    return -max(one.worse_by for one in column), not any(one.differs for one in column)


def _count_with_labels(segmentation: Segmentation) -> int:
    cells = segmentation.cells
    return len(np.unique(cells.key[cells.labelled]))


def _audit_column(
    segmentation: Segmentation, table: WeightedTable, standard: _Standard
) -> list[Segment]:
    segments, batches = [], []
    whole = table.cells.weight.sum()
    for keys, batch, axis in table.batches(len(segmentation.values), standard.bins):
        values = segmentation.values[keys]
        groups = Groups.along(axis, batch, standard.bins)
        judged, compared = _judge(groups, segmentation.column, values, whole, standard)
        segments += judged
        batches.append(compared)
    compared = _Compared(*(Estimates.joined([*parts]) for parts in zip(*batches, strict=True)))
    segments = _against_the_rest(segments, compared, standard)

    segments.sort(key=_worst_first)
    if segmentation.has_ranges:
        segments.sort(key=lambda one: (False,) if one.flagged else (True, *in_order(one.value)))
    for rank, segment in enumerate(segments[:DIAGRAMS]):
        if segment.flagged:
            own = table[table.cells.key == segmentation.values.index(segment.value)]
            segments[rank] = replace(segment, buckets=audit_buckets(own, standard.bins))
    return segments


def _worst_first(segment: Segment) -> tuple[bool, float, float, int, str]:
    ece_low, _ = segment.ece_interval
    return not segment.flagged, -segment.ece_at_least, -ece_low, -segment.n, segment.value


def _judge(
    groups: Groups, column: str, values: list[str], whole_weight: float, standard: _Standard
) -> tuple[list[Segment], _Compared]:
    """Each segment by itself."""
    negligible, acceptable, _ = standard.limits

    # Half of a segment's tail bounds its ECE, and a quarter each side of its net gap, which is a
    # second lower bound on the ECE.
    tail = FALSE_ALARMS.segments / standard.tests
    accuracy = rate(groups.decisions, tail / 4)
    known = 1 - accuracy.unknown
    overconfidence = np.nan_to_num(accuracy.gap - accuracy.up) * known
    underconfidence = np.nan_to_num(-accuracy.gap - accuracy.down) * known
    calibration = calibrate(groups.by_bucket, tail / 2)
    ece_at_least = np.maximum(calibration.low, np.maximum(overconfidence, underconfidence))

    # The errors are tested twice: against what was stated, and against the target.
    routing_tail = FALSE_ALARMS.segment_routing / standard.tests / 2
    errors = rate(groups.approved, routing_tail).complement()
    excess, errors_low = -errors.gap, errors.low

    def if_material(size: float, at_least: float) -> Gap | None:
        # A segment is singled out only for a gap that is material beyond doubt.
        return Gap(rounded(size), rounded(at_least)) if at_least > negligible else None

    weight, ece = groups.decisions.weight.sum(-1), calibration.ece
    compared = _Compared(
        accuracy=Estimates(weight, accuracy.estimate, accuracy.down, accuracy.up),
        overconfidence=Estimates(weight, accuracy.gap, accuracy.up, accuracy.down),
        ece=Estimates(weight, ece, ece - calibration.low, calibration.high - ece),
        errors=Estimates(groups.approved.weight.sum(-1), errors.estimate, errors.down, errors.up),
    )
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
        value = values[at]
        segments.append(
            Segment(
                **vars(summary),
                share=rounded(weight[at] / whole_weight),
                column=column,
                value=value,
                low=value.low if isinstance(value, Range) else None,
                high=value.high if isinstance(value, Range) else None,
                miscalibrated=is_miscalibrated,
                leaning=Leaning.of(overconfidence[at], underconfidence[at]),
                ece_at_least=rounded(ece_at_least[at]),
                excess_errors=excess_errors,
                over_target=over_target,
            )
        )
    return segments, compared


def _against_the_rest(
    segments: list[Segment], compared: _Compared, standard: _Standard
) -> list[Segment]:
    """Set what only the comparison shows.

    A flag needs both tests to agree, so this one takes nothing more from the budget.
    """
    beyond = _Compared(*(own - own.rests() for own in compared))
    gap = compared.overconfidence
    # Slight underconfidence is no fault of a group's where the whole is further off.
    whole_gap = gap.pooled(np.zeros(len(segments), dtype=bool), 1).value
    is_under = gap.value < -np.abs(whole_gap)
    leaning = np.where(gap.value > 0, 1.0, np.where(is_under, -1.0, np.nan))
    rest_errors = compared.errors.rests().value
    least_errors = material_rise(rest_errors)

    differs = np.zeros(len(segments), dtype=bool)
    for own in (beyond.accuracy, beyond.overconfidence, beyond.errors):
        differs |= _is_beyond(own, np.sign(own.value), WARNING_GAP)
    leans_further = _gaps(beyond.overconfidence, leaning, WARNING_GAP)
    larger_ece = _gaps(beyond.ece, 1, WARNING_GAP)
    more_errors = _gaps(beyond.errors, 1, least_errors)

    judged = list(segments)
    for at in {*np.flatnonzero(differs).tolist(), *leans_further, *larger_ece, *more_errors}:
        segment = segments[at]
        worse = (leans_further.get(at) or larger_ece.get(at)) if segment.miscalibrated else None
        errors = more_errors.get(at) if segment.excess_errors or segment.over_target else None
        flagged = bool(worse or (errors and standard.flags_routing))
        judged[at] = replace(
            segment,
            worse_calibration=worse,
            more_errors=errors,
            flagged=flagged,
            differs=flagged or bool(differs[at]) or at in larger_ece,
        )
    return judged


def _is_beyond(difference: Estimates, sign: Floats | float, least: Floats | float) -> Mask:
    """Whether each difference has that sign beyond doubt, and is material."""
    return (difference.at_least(sign) > 0) & (sign * difference.value >= least)


def _gaps(difference: Estimates, sign: Floats | float, least: Floats | float) -> dict[int, Gap]:
    sizes, bounds = np.abs(difference.value), difference.at_least(sign)
    found = np.flatnonzero(_is_beyond(difference, sign, least)).tolist()
    return {at: Gap(rounded(sizes[at]), rounded(bounds[at])) for at in found}
