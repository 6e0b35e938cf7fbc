"""The policy that lets most through for a target on the error rate."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from calibreport.analysis.advice.columns import Column
from calibreport.analysis.advice.proposal import WORTHWHILE_COVERAGE, Proposal, threshold_at
from calibreport.analysis.budget import is_known
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, ratio, sums_to_end
from calibreport.statistics.certification import RISK, certify, error_bound
from calibreport.statistics.policies import Labels, nested_policies, split_labels, unlike_groups
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.sums import Sums

# A policy is kept until its error rate is this many standard errors over the target. More would
# keep too many that miss, and fewer would undo too much of last month's advice.
_STANDARD_ERRORS_OVER = 0.25
# Where the errors could be more than this many times the target, keeping it has no backing.
_WIDEST_DOUBT = 2
# A looser policy replaces one that meets the target only if it is proven at this far smaller risk.
# At the usual one, every lucky month would move the threshold.
_RISK_OF_LOOSENING = 1e-4
# Thresholds by group are a second try at the target, and so take less of a risk than the first.
_RISK_BY_GROUP = RISK / 2
# This share of the labels chooses the thresholds by group, and the rest test them.
_CHOOSING_SHARE = 1 / 3
# On that share, a value gets its own threshold from this many standard errors on.
_STANDARD_ERRORS_APART = 2.5
# Thresholds that let a smaller share through have too few labels to compare weightings by.
_LEAST_COMPARED = 0.2


class Standing(Enum):
    """How a policy stands to the target."""

    PROVEN = auto()
    NOT_SHOWN_TO_MISS = auto()
    UNKNOWN = auto()
    MISSES = auto()

    @property
    def is_kept(self) -> bool:
        return self in (Standing.PROVEN, Standing.NOT_SHOWN_TO_MISS)


@frozen
class _Certified:
    proposal: Proposal
    sure_coverage: float  # What a stricter policy of its family lets through, at the smaller risk.


def for_target(
    tables: Sequence[WeightedTable],
    columns: Sequence[Column],
    present: Proposal | None,
    certified: float | None,
    target: float,
    *,
    may_loosen: bool,
) -> Proposal | None:
    """`tables` are the weightings that a proof must hold under, the one for figures first."""
    best = None
    if certified is not None:
        single = Proposal.of_threshold(tables[0], certified)
        sure = min(_sure_coverage(one.at_or_above(), one, target) for one in tables)
        best = _Certified(single, min(sure, single.coverage))
    by_group = _by_group(columns, target - _allowance(tables)) if columns else None
    if by_group and by_group.proposal.lets_more_through(best.proposal if best else None):
        best = replace(
            by_group, sure_coverage=max(one.sure_coverage for one in (best, by_group) if one)
        )
    if present is None:
        return best.proposal if best else None

    if best and may_loosen and best.sure_coverage >= present.coverage + WORTHWHILE_COVERAGE:
        return best.proposal
    own = standing([one.folded()[one.cells.approved].sums() for one in tables], target)
    if own.is_kept:
        return replace(present, is_proven=own is Standing.PROVEN)
    if best and own is Standing.UNKNOWN and best.proposal.coverage > present.coverage:
        return None  # Neither the present policy nor a looser one is clearly right.
    return best.proposal if best else None


def standing(approved: Sequence[Sums], target: float) -> Standing:
    """From what a policy lets through under each weighting, of shape (strata,)."""
    if not all(sums.labelled_count.any() for sums in approved):
        return Standing.UNKNOWN
    if all(error_bound(sums, RISK) <= target for sums in approved):
        return Standing.PROVEN
    errors = [rate(sums, TAIL).complement() for sums in approved]
    for one in errors:
        # The interval reaches about two standard errors down.
        least = one.estimate - one.down * _STANDARD_ERRORS_OVER / 2 if is_known(one) else one.low
        if least > target:
            return Standing.MISSES
    is_narrow = all(is_known(one) and one.high <= _WIDEST_DOUBT * target for one in errors)
    return Standing.NOT_SHOWN_TO_MISS if is_narrow else Standing.UNKNOWN


def _sure_coverage(family: Sums, table: WeightedTable, target: float) -> float:
    """The most that one of these policies surely lets through. Shape: (policies, strata)."""
    is_sure = error_bound(family, _RISK_OF_LOOSENING) <= target
    return float(family.weight.sum(-1)[is_sure].max(initial=0) / table.cells.weight.sum())


def _allowance(tables: Sequence[WeightedTable]) -> float:
    """How much the other weightings add to any threshold's error rate.

    They cannot be applied to a column's table, so its policies must leave this much room.
    """
    if len(tables) == 1:
        return 0.0
    own, *others = (rate(one.at_or_above(), TAIL).estimate for one in tables)
    through = tables[0].at_or_above().weight.sum(-1)
    is_compared = through >= _LEAST_COMPARED * through[0]
    return float(np.nan_to_num(own - np.array(others))[:, is_compared].max(initial=0))


@frozen
class _Family:
    column: Column
    own: list[int]
    steps: Integers  # Of shape (policies, parts), the loosest policy first.
    expected_coverage: float
    held_out: Sums  # Of shape (steps, groups, strata).


def _by_group(columns: Sequence[Column], target: float) -> _Certified | None:
    """One part of the labels picks the column and orders its policies, and the other tests them."""
    families = [family for column in columns if (family := _family(column, target))]
    if not families:
        return None
    family = max(families, key=lambda one: one.expected_coverage)
    column = family.column
    group_steps = family.steps[:, column.parts(family.own)]
    groups = np.arange(group_steps.shape[1])

    def let_through(sums: Floats) -> Floats:
        from_each_step = np.pad(sums_to_end(sums), ((0, 1), (0, 0), (0, 0)))
        return np.asarray(from_each_step[group_steps, groups].sum(1))

    tested = family.held_out.map(let_through)
    numbers = np.arange(len(group_steps), dtype=float)
    certified = certify(numbers, tested, target, _RISK_BY_GROUP).threshold
    if certified is None:
        return None
    thresholds = [threshold_at(step) for step in family.steps[int(certified)]]
    proposal = column.proposal(family.own, thresholds)
    if not proposal.threshold_for:
        return None
    return _Certified(proposal, _sure_coverage(tested[int(certified) :], column.table, target))


def _family(column: Column, target: float) -> _Family | None:
    choosing, held_out = split_labels(column.sums(), _CHOOSING_SHARE)
    # Among many values, some stand out by chance on so few labels.
    apart = unlike_groups(Labels.of(choosing), _STANDARD_ERRORS_APART)
    own = [group for group in apart if group in column.unlike]
    if not own:
        return None
    membership = np.arange(len(own) + 1)[:, None] == column.parts(own)
    by_part = choosing.gathered(membership)
    steps, coverage, error_rate = nested_policies(by_part)
    expected = ratio(coverage[error_rate <= target].max(initial=0), coverage.max(), 0)
    return _Family(column, own, steps, float(expected), held_out)
