"""The policy under which the least sure decisions that go through keep the threshold's promise."""

from collections.abc import Sequence
from dataclasses import replace

from calibreport.analysis.advice.columns import Column
from calibreport.analysis.advice.proposal import WORTHWHILE_COVERAGE, Proposal, step_of
from calibreport.analysis.budget import WARNING_GAP
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.crossing import find_crossing
from calibreport.statistics.rates import TAIL, rate
from calibreport.tally import LADDER

# Decisions fall short by less and less on the way up to where they keep the promise. So a material
# gap at the threshold is half as large on average, and a doubled risk is one and a half times.
_MATERIAL_GAP = WARNING_GAP / 2
_MATERIAL_SHARE_OF_RISK = 0.5


@frozen
class _Judged:
    """Some decisions under the present policy."""

    safe: float | None  # The threshold from which they surely keep the promise.
    falls_short: bool  # Whether some that go through clearly do not keep it.
    is_proven: bool  # Whether all that go through surely do.
    needless: float  # The weight of those that are reviewed although they surely keep it.


def for_promise(
    tables: Sequence[WeightedTable],
    columns: Sequence[Column],
    present: Proposal,
    promise: float,
    *,
    may_loosen: bool,
) -> Proposal | None:
    """`tables` are the weightings that a proof must hold under, the one for figures first."""
    own_columns = {group.column for group in present.threshold_for}
    for column in columns:
        # Were another column tried, each month could swap the one for the other.
        if own_columns <= {column.name}:
            by_group = _by_group(column, present, promise, may_loosen)
            if by_group:
                return by_group

    judged = [_judge(table, promise) for table in tables]
    thresholds = [one.safe for one in judged if one.safe is not None]
    safe = max(thresholds) if len(thresholds) == len(tables) else None
    if present.threshold_for:
        # What is true of all decisions together says nothing of the groups that are set apart.
        passing = [_judge(table[table.cells.approved], promise) for table in tables]
        is_backed = all(one.safe is not None and not one.falls_short for one in passing)
        return replace(present, is_proven=False) if is_backed else None
    if safe is None:
        return None
    single = Proposal.of_threshold(tables[0], safe)
    if judged[0].falls_short or (may_loosen and single.lets_more_through(present)):
        return single
    return replace(present, is_proven=all(one.is_proven for one in judged))


def _judge(table: WeightedTable, promise: float) -> _Judged:
    decisions = table.folded()
    cells = decisions.cells
    crossing = find_crossing(LADDER, decisions.by_step(), promise)
    is_weak = cells.approved & (cells.step < step_of(crossing.estimate))
    is_surely_weak = cells.approved & cells.labelled & (cells.step < step_of(crossing.low))
    weak = rate(decisions[is_weak].sums(), TAIL)
    material = min(_MATERIAL_GAP, _MATERIAL_SHARE_OF_RISK * (1 - promise))
    falls_short = weak.high < promise and weak.estimate <= promise - material
    is_safe = cells.step >= step_of(crossing.high)
    return _Judged(
        safe=crossing.high,
        falls_short=bool(is_surely_weak.any() and falls_short),
        is_proven=not (cells.approved & ~is_safe).any(),
        needless=float(cells.weight[is_safe & ~cells.approved].sum()),
    )


def _by_group(
    column: Column, present: Proposal, promise: float, may_loosen: bool
) -> Proposal | None:
    """Each part keeps its threshold unless that clearly fails it. None if all keep theirs."""
    given = {group.value.casefold(): group.threshold for group in present.threshold_for}
    names = [value.casefold() for value in column.values]
    own = sorted({*column.unlike, *(at for at, name in enumerate(names) if name in given)})
    part = column.parts(own)[column.group]
    now = [present.threshold, *(given.get(names[at], present.threshold) for at in own)]
    judged = [_judge(column.table[part == at], promise) for at in range(len(now))]

    worthwhile = WORTHWHILE_COVERAGE * column.table.cells.weight.sum()
    moves = [one.falls_short or (may_loosen and one.needless >= worthwhile) for one in judged]
    if not any(moves) or (moves[0] and judged[0].safe is None):
        return None
    thresholds = [
        one.safe if move else old for one, move, old in zip(judged, moves, now, strict=True)
    ]
    proposal = column.proposal(own, thresholds)
    # One threshold keeps the promise for every part only if it is the strictest of theirs.
    strictest = Proposal.of_threshold(column.table, max(thresholds, key=step_of))
    if not present.threshold_for and not proposal.lets_more_through(strictest):
        return None
    too_small = [group for group in present.threshold_for if group.value.casefold() not in names]
    return replace(
        proposal,
        threshold_for=(*proposal.threshold_for, *too_small),
        is_proven=all(move or one.is_proven for one, move in zip(judged, moves, strict=True)),
    )
