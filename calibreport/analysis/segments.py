"""Each segment's calibration and routing, with false flags controlled across all of them."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, Gap
from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.headline import Bucket, headline
from calibreport.analysis.records import rounded
from calibreport.analysis.routing import Routing
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Integers
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import rate
from calibreport.tally import Segmentation, Tally

DIAGRAMS = 3
_SUMS_AT_A_TIME = 500_000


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
    # By how much the approved error rate exceeds what was stated, or the user's target; None unless material.
    excess_errors: Gap | None
    over_target: Gap | None
    buckets: list[Bucket] | None = None  # For the worst few.


def audit_segments(
    tally: Tally, strata: Integers, routing: Routing, parameters: Parameters
) -> list[Segment]:
    """All segments, column by column, the worst first."""
    if (
        routing.over_target and routing.over_target.size > 0
    ):  # A target that the whole misses is no segment's fault.
        parameters = replace(parameters, target_error=None)
    tests = sum(
        len(np.unique(split.cells.key[split.cells.labelled])) for split in tally.segmentations
    )
    return [
        segment
        for split in tally.segmentations
        for segment in _audit(split, strata, max(tests, 1), parameters)
    ]


def _audit(
    split: Segmentation, strata: Integers, tests: int, parameters: Parameters
) -> list[Segment]:
    step = max(_SUMS_AT_A_TIME // (parameters.bins * (int(strata[-1]) + 1)), 1)
    segments = []
    for first in range(0, len(split.values), step):
        values = split.values[first : first + step]
        cells = split.cells[slice(*np.searchsorted(split.cells.key, [first, first + step]))]
        groups = Groups(
            cells, strata[cells.position], cells.key - first, len(values), parameters.bins
        )
        segments += _judge(groups, split.column, values, tests, parameters)
    segments.sort(
        key=lambda one: (
            not one.flagged,
            -one.ece_at_least,
            -one.ece_interval[0],
            -one.n,
            one.value,
        )
    )
    for at, segment in enumerate(segments[:DIAGRAMS]):
        if segment.flagged:
            own = split.cells[split.cells.key == split.values.index(segment.value)]
            segments[at] = replace(
                segment,
                buckets=headline(
                    own, strata[own.position], parameters.bins, parameters.ece_limits
                ).buckets,
            )
    return segments


def _judge(
    groups: Groups, column: str, values: list[str], tests: int, parameters: Parameters
) -> list[Segment]:
    negligible, acceptable, _ = parameters.ece_limits
    tail = FALSE_ALARMS["segments"] / tests
    strict, accuracy = calibrate(groups.by_bucket, tail / 2), rate(groups.all, tail / 4)
    lean = accuracy.stated - accuracy.estimate
    over, under = (
        np.nan_to_num(gap) * (1 - accuracy.unknown)
        for gap in (lean - accuracy.up, -lean - accuracy.down)
    )
    at_least = np.maximum(strict.low, np.maximum(over, under))
    errors = rate(groups.approved, FALSE_ALARMS["segment_routing"] / tests / 2).complement()
    excess, floor = errors.estimate - errors.stated, errors.low

    def material(size: float, bound: float) -> Gap | None:
        # A segment is singled out only if its gap is material beyond doubt, like its miscalibration.
        return Gap(rounded(size), rounded(bound)) if bound > negligible else None

    segments = []
    for at, summary in enumerate(groups.summaries(parameters.ece_limits)):
        is_off = bool(at_least[at] > negligible and summary["ece"] > acceptable)
        unsafe = material(excess[at], excess[at] - errors.down[at])
        target = parameters.target_error
        off_target = (
            None if target is None else material(errors.estimate[at] - target, floor[at] - target)
        )
        segments.append(
            Segment(
                **summary,
                column=column,
                value=values[at],
                flagged=is_off or bool(parameters.threshold is not None and (unsafe or off_target)),
                miscalibrated=is_off,
                leaning=Leaning.OVERCONFIDENT
                if over[at] > 0
                else Leaning.UNDERCONFIDENT
                if under[at] > 0
                else None,
                ece_at_least=rounded(at_least[at]),
                excess_errors=unsafe,
                over_target=off_target,
            )
        )
    return segments
