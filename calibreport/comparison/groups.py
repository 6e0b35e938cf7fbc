"""The groups that would be worse off with the candidate, at its matching threshold."""

from collections.abc import Iterator
from enum import StrEnum

import numpy as np

from calibreport.analysis.budget import WARNING_GAP, WARNING_RATIO, is_known
from calibreport.analysis.records import Record, figure, rounded
from calibreport.comparison.contrast import contrast, only, through_today
from calibreport.comparison.counts import Counts, Gate, Joint
from calibreport.comparison.matching import Match
from calibreport.frozen import frozen
from calibreport.options.matchup import Side
from calibreport.statistics.arrays import Mask
from calibreport.tally import MILLION

# The chance of naming any group by mistake. With the two tails of the choice, it is under 5%.
_FALSE_ALARMS = 0.01
_MATERIAL_COVERAGE = 0.05


class Harm(StrEnum):
    MORE_ERRORS = "more_errors"
    LESS_COVERAGE = "less_coverage"


@frozen
class WorseGroup(Record):
    column: str
    value: str
    gate: Gate
    harm: Harm
    decisions: int
    current_coverage: float
    candidate_coverage: float
    current_error_rate: float | None
    candidate_error_rate: float | None


def worse_groups(counts: Counts, matches: list[Match]) -> list[WorseGroup]:
    """Those with more errors first, and then the largest."""
    usable = [one for one in matches if one.threshold is not None]
    tests = len(Harm) * len(usable) * sum(len(joint.groups) for joint in counts.by_group)
    found = [
        group
        for joint in counts.by_group
        for one in usable
        for group in _worse_in(counts, joint, one, _FALSE_ALARMS / tests)
    ]
    return sorted(found, key=lambda group: (group.harm is Harm.LESS_COVERAGE, -group.decisions))


def _worse_in(counts: Counts, joint: Joint, match: Match, tail: float) -> Iterator[WorseGroup]:
    gate, groups = match.gate, len(joint.groups) + 1
    values = counts.sides[Side.CANDIDATE].thresholds[joint.candidate.step] / MILLION

    def through(threshold: float | None) -> Mask:
        assert threshold is not None
        return values < threshold if gate is Gate.PASS else values >= threshold

    today = only(joint.current, gate, through_today(joint.current, gate), groups)
    matched = only(joint.candidate, gate, through(match.threshold), groups)
    found = contrast(joint, today, matched, tail)
    before, after = found.current, found.candidate[1]
    is_material = (found.errors[1] >= WARNING_GAP) | (
        after.estimate >= WARNING_RATIO * before.estimate
    )
    errs_more = (found.errors_low[1] > 0) & is_material & is_known(before) & is_known(after)

    # The threshold is an estimate, so a loss must hold at the most generous one that may be right.
    loosest = only(joint.candidate, gate, through(match.loosest), groups)
    at_most = contrast(joint, today, loosest, tail)
    loses = (at_most.coverage + at_most.coverage_margin)[1] < 0
    loses &= (found.coverage[1] <= -_MATERIAL_COVERAGE) & ~(found.errors_high[1] < 0)

    for at in np.flatnonzero((errs_more | loses)[:-1]):
        assert joint.column is not None
        yield WorseGroup(
            column=joint.column,
            value=joint.groups[at],
            gate=gate,
            harm=Harm.MORE_ERRORS if errs_more[at] else Harm.LESS_COVERAGE,
            decisions=int(today.sums.count[0, at].sum()),
            current_coverage=rounded(today.coverage[1, at]),
            candidate_coverage=rounded(matched.coverage[1, at]),
            current_error_rate=figure(before.estimate[at]),
            candidate_error_rate=figure(after.estimate[at]),
        )
