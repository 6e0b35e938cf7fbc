"""The policy that costs least, where its saving shows on labels that did not pick it."""

from collections.abc import Sequence
from dataclasses import replace

from calibreport.analysis.advice.columns import Column
from calibreport.analysis.advice.proposal import Proposal, threshold_at
from calibreport.analysis.records import Interval
from calibreport.analysis.routing import Costs
from calibreport.analysis.routing.costs import Prices, cheapest_steps, gain_of, saving_interval
from calibreport.analysis.weighting.table import Axis, WeightedTable

# A smaller cut in the cost is not worth a change to production.
_WORTHWHILE_SHARE = 0.02
# To unseat the present policy, a saving must be this many times the distance to its lower bound.
# At 1, too much of last month's advice would be undone by chance.
_MARGIN_TO_CHANGE = 1.25
# With fewer labels, no threshold is known to be cheaper than any other.
_FEWEST_LABELS = 30


def for_costs(
    table: WeightedTable,
    columns: Sequence[Column],
    present: Proposal | None,
    costs: Costs,
    prices: Prices,
) -> Proposal | None:
    """`costs` are those of the audited policy on this table."""
    if table.cells.count[table.cells.labelled].sum() < _FEWEST_LABELS:
        return None
    decisions = table.folded()
    choice = cheapest_steps(decisions, prices)
    single = Proposal.of_threshold(table, threshold_at(choice.steps[0]))
    best = replace(single, saving=choice.held_out_gain - gain_of(decisions, prices))
    audited = table
    for column in columns:
        by_group = _by_group(column, single, costs, prices)
        if by_group and by_group.saving > best.saving:
            best, audited = by_group, column.table

    bounds = saving_interval(audited.folded(), best.table.cells.approved, best.saving, prices)
    if _is_clear(best.saving, bounds, costs.current, _MARGIN_TO_CHANGE):
        return replace(best, saving_interval=bounds)
    return replace(present or best, is_proven=False)


def _by_group(column: Column, single: Proposal, costs: Costs, prices: Prices) -> Proposal | None:
    """None unless the column's own thresholds are clearly cheaper than the single one."""
    decisions = column.table.folded()
    parts = Axis(column.parts(column.unlike)[column.group], len(column.unlike) + 1)
    choice = cheapest_steps(decisions, prices, parts)
    proposal = column.proposal(column.unlike, [*map(threshold_at, choice.steps)])
    under_single = Proposal.of_threshold(decisions, single.threshold).table
    further = choice.held_out_gain - gain_of(under_single, prices)
    bounds = saving_interval(under_single, proposal.table.cells.approved, further, prices)
    if not proposal.threshold_for or not _is_clear(further, bounds, costs.cheapest, margin=1):
        return None
    return replace(proposal, saving=choice.held_out_gain - gain_of(decisions, prices))


def _is_clear(saving: float, bounds: Interval | None, cost: float, margin: float) -> bool:
    if bounds is None:
        return False
    return saving > margin * (saving - bounds[0]) and saving >= _WORTHWHILE_SHARE * cost
