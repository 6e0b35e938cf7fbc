"""Where a change since last month lies: in a few groups, in their mix, or in neither."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from calibreport.analysis.budget import FALSE_ALARMS, WARNING_GAP, material_rise
from calibreport.analysis.by_group.months import ColumnMonths, Tracked
from calibreport.analysis.by_group.trends import MOST_TRENDS, GroupTrend, trend_of
from calibreport.analysis.over_time.changes import (
    SMALLEST_ERROR_CHANGE,
    Comparison,
    Direction,
    Measure,
)
from calibreport.analysis.records import Record, rounded
from calibreport.frozen import frozen
from calibreport.ranges import Range, with_neighbours_joined
from calibreport.shareable import SMALLEST_GROUP
from calibreport.statistics.arrays import Floats, Mask
from calibreport.statistics.contrasts import Estimates, Split, split_change
from calibreport.statistics.rates import TAIL, z_score

# What each change of the whole is traced by, in the order of their importance.
_TRACKED = {
    Measure.ERROR_RATE: Tracked.ERROR_RATE,
    Measure.ECE: Tracked.GAP,
    Measure.ACCURACY: Tracked.ACCURACY,
    Measure.COVERAGE: Tracked.COVERAGE,
    Measure.MEAN_CONFIDENCE: Tracked.MEAN_CONFIDENCE,
}
_OF_THE_THRESHOLD = (Measure.ERROR_RATE, Measure.COVERAGE)
# These are searched even where the whole looks the same, since a small group drowns in it. That
# makes three tests a group: more errors, and a wider gap on either side.
_WATCHED, _TESTS_OF_A_GROUP = (Tracked.ERROR_RATE, Tracked.GAP), 3
# A group carries a change only if the rest moved by at most this share of what it did.
_FAR_LESS = 0.5
# The mix is told of if it explains the first of these shares, and is the main cause at the second.
_SOME, _MOST = 1 / 3, 2 / 3
# Months whose mixes overlap less have other groups altogether, as a column of batches would.
_LEAST_OVERLAP = 0.5


class Explanation(StrEnum):
    GROUPS = "groups"  # They moved far more than the rest.
    MIX = "mix"  # The groups' shares moved.
    NEITHER = "neither"


@frozen
class GroupChange(Record):
    column: str
    measure: Tracked
    explanation: Explanation
    is_worse: bool  # Whether groups got more errors, or a wider gap.
    within: float  # These two add up to the change in the measure.
    mix: float
    mix_share: float | None  # Of the change; None unless it is real and material.
    carriers: int  # How many groups carry it. Adjacent ranges are one.
    groups: list[GroupTrend]  # The first few of those, or the one whose share mattered most.


class _Pair:
    """One column in the month before and in the latest month."""

    def __init__(self, column: ColumnMonths) -> None:
        self.column = column
        self._months = column.latest(2)
        self.values = sorted({value for month in self._months for value in month.values})
        position = {value: at for at, value in enumerate(self.values)}
        self._pools = [np.array([*map(position.get, month.values)]) for month in self._months]

    @property
    def is_comparable(self) -> bool:
        """Days or batches are all new each month, which says nothing. A new model version does."""
        if len(self._months) < 2 or len(self.values) < 2:
            return False
        before, now = (counts / counts.sum() for counts in self.decisions())
        return bool(
            max(np.minimum(before, now).sum(), np.abs(now - before).max()) >= _LEAST_OVERLAP
        )

    @property
    def has_same_cuts(self) -> bool:
        """Ranges that were cut elsewhere would pass for groups that came and went."""
        before, now = (
            {value for value in month.values if isinstance(value, Range)} for month in self._months
        )
        return before == now or bool(before and now and (before < now or now < before))

    def knows(self, measure: Tracked) -> bool:
        """An earlier audit with another threshold cannot say what goes through for each group."""
        return all(np.isfinite(month.value).any() for month in self.estimates(measure))

    def estimates(self, measure: Tracked) -> list[Estimates]:
        pairs = zip(self._months, self._pools, strict=True)
        return [month.estimates(measure, pool, len(self.values)) for month, pool in pairs]

    def shifts(self, measure: Tracked, apart: Mask) -> Floats:
        """The change in log-odds of each group, and of all that are not set apart: (2, groups)."""
        with np.errstate(invalid="ignore"):
            if measure is Tracked.GAP:
                stated = self.shifts(Tracked.MEAN_CONFIDENCE, apart)
                return stated - self.shifts(Tracked.ACCURACY, apart)
            before, now = (
                logit(np.broadcast_arrays(month.value, month.pooled(apart, 2).value[0]))
                for month in self.estimates(measure)
            )
            shifts: Floats = now - before
        return shifts

    def decisions(self) -> list[Floats]:
        pairs = zip(self._months, self._pools, strict=True)
        return [month.decisions(pool, len(self.values)) for month, pool in pairs]


class _Found(NamedTuple):
    """What one column shows of one measure."""

    pair: _Pair
    measure: Tracked
    split: Split
    mix_share: float | None
    carriers: list[int]  # Their positions among the values, the clearest first.
    proven: float  # By how much the first of them surely moved beyond the rest.
    is_worse: bool

    @property
    def rank(self) -> tuple[bool, float, float]:
        """A mix that moved in one column looks like changed groups in another, so it goes first."""
        mix_share = self.mix_share or 0
        is_main_cause = mix_share >= _MOST and self.split.overlap >= _LEAST_OVERLAP
        return is_main_cause and not self.carriers, self.proven, mix_share


def explain_change(
    comparison: Comparison | None, columns: Sequence[ColumnMonths], *, is_routing_given: bool
) -> GroupChange | None:
    """None if nothing changed, or no column is known for both months."""
    pairs = [pair for pair in map(_Pair, columns if comparison else ()) if pair.is_comparable]
    if comparison is None or not pairs:
        return None
    tests = sum(_TESTS_OF_A_GROUP * len(pair.values) + 1 for pair in pairs)
    widening = z_score(FALSE_ALARMS.group_changes / tests) / z_score(TAIL)
    changes = comparison.changes
    if not is_routing_given:  # What a supposed threshold lets through is left out.
        changes = [one for one in changes if one.measure not in _OF_THE_THRESHOLD]

    unexplained = None
    for change in sorted(changes, key=lambda one: [*_TRACKED].index(one.measure)):
        measure = _TRACKED[change.measure]
        if not change.direction and measure not in _WATCHED:
            continue
        known = [pair for pair in pairs if pair.knows(measure)]
        if not known:
            continue
        searched = [_search(pair, measure, change.direction, widening) for pair in known]
        best = max(searched, key=lambda found: found.rank)
        if best.carriers or best.mix_share:
            return _described(best)
        if change.direction and unexplained is None and best.pair.has_same_cuts:
            unexplained = best
    return _described(unexplained) if unexplained else None


def _search(pair: _Pair, measure: Tracked, direction: Direction | None, widening: float) -> _Found:
    before, now = pair.estimates(measure)
    counts = pair.decisions()
    is_large = np.minimum(*counts) >= SMALLEST_GROUP
    # Of a gap, "up" means away from zero.
    up = np.ones(len(pair.values))
    down = -up
    if measure is Tracked.GAP:
        is_wider = np.abs(now.value) > np.abs(before.value)
        up, down = np.sign(now.value) * is_wider, -np.sign(before.value) * ~is_wider

    proven = np.zeros(len(pair.values))
    if measure in _WATCHED or direction is Direction.UP:
        proven = _beyond_the_rest(pair, up * is_large, measure, widening)
    is_worse = measure in _WATCHED and bool(proven.any())
    if direction is Direction.DOWN and not proven.any():
        proven = _beyond_the_rest(pair, down * is_large, measure, widening)
    carriers = np.argsort(-proven, kind="stable")[: np.count_nonzero(proven)].tolist()

    # An error rate's shares are those of the decisions that go through.
    sizes = counts[0].sum() * before.weight.sum(), counts[1].sum() * now.weight.sum()
    split = split_change(before, now, sizes, z_score(TAIL))
    total = split.within + split.mix
    is_real = abs(split.mix) > widening * split.mix_margin
    mix_share = None
    if direction and is_real and pair.has_same_cuts and total and split.mix / total >= _SOME:
        mix_share = rounded(min(split.mix / total, 1))
    return _Found(pair, measure, split, mix_share, carriers, proven.max(), is_worse)


def _beyond_the_rest(pair: _Pair, sign: Floats, measure: Tracked, widening: float) -> Floats:
    """By how much each group surely moved further than the rest, with its sign; otherwise 0."""
    before, now = pair.estimates(measure)
    moved = now - before
    least: Floats | float = WARNING_GAP
    if measure is Tracked.ERROR_RATE:
        least = material_rise(np.minimum(before.value, now.value)).clip(SMALLEST_ERROR_CHANGE)
    is_moved: Mask = (moved.at_least(sign, widening) > 0) & (sign * moved.value >= least)

    rest = moved.pooled(is_moved, 2)[:1]
    beyond = (moved - rest).at_least(sign, widening)
    carries = is_moved & (beyond > 0) & (sign * rest.value <= _FAR_LESS * sign * moved.value)
    if carries.any():
        # If every group's risk doubles, the hardest group moves most in points, and is no cause.
        own_shift, rest_shift = (sign * shift for shift in pair.shifts(measure, is_moved))
        carries &= ~((rest.at_least(sign) > 0) & (rest_shift > _FAR_LESS * own_shift))
    return np.where(carries, beyond, 0)


def _described(found: _Found) -> GroupChange:
    pair, split = found.pair, found.split
    carriers = [pair.values[at] for at in found.carriers]
    explanation = Explanation.GROUPS if carriers else Explanation.NEITHER
    named = with_neighbours_joined(carriers)
    groups = [
        trend_of(pair.column, name, members, found.measure, carriers)
        for name, members in islice(named.items(), MOST_TRENDS)
    ]
    if found.mix_share and not carriers:
        explanation = Explanation.MIX
        mover = pair.values[_main_mover(found)]
        groups = [trend_of(pair.column, mover, [mover], Tracked.SHARE)]
    return GroupChange(
        column=pair.column.column,
        measure=found.measure,
        explanation=explanation,
        is_worse=found.is_worse,
        within=rounded(split.within),
        mix=rounded(split.mix),
        mix_share=found.mix_share,
        carriers=len(named),
        groups=groups,
    )


def _main_mover(found: _Found) -> int:
    """One group's gain is another's loss, and the one that grew is the easier to picture."""
    before, now = found.pair.decisions()
    has_grown = now / now.sum() > before / before.sum()
    parts = found.split.mix_by_group * np.sign(found.split.mix)
    return int(np.argmax(parts * np.where(has_grown, 2, 1)))
