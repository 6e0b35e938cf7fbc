"""The one recommendation: the policy that serves the user's goal, often the present one."""

import math
from dataclasses import replace

from calibreport.analysis.advice.columns import Column, find_columns, uneven_tables
from calibreport.analysis.advice.costs import for_costs
from calibreport.analysis.advice.cut_offs import for_cut_offs
from calibreport.analysis.advice.promise import for_promise
from calibreport.analysis.advice.proposal import Proposal
from calibreport.analysis.advice.record import Advice, EarlierGoal, Goal
from calibreport.analysis.advice.target import for_target
from calibreport.analysis.records import rounded
from calibreport.analysis.routing import Routing, most_cautious, own_approval
from calibreport.analysis.routing.costs import Prices
from calibreport.analysis.weighting import Weighting
from calibreport.options.parameters import Parameters
from calibreport.statistics.certification import Certificate, certify
from calibreport.tally import LADDER, Tally

__all__ = ["Advice", "EarlierGoal", "Goal", "advise", "goal_of"]

# A target that holds a policy in place has this many significant digits, and at least this many
# decimals. A looser one would let the next audit loosen the policy.
_TARGET_DIGITS, _TARGET_DECIMALS = 2, 3


def goal_of(parameters: Parameters) -> Goal:
    if parameters.error_cost is not None:
        return Goal.COSTS
    if parameters.target_error is not None:
        return Goal.TARGET
    return Goal.PROMISE if parameters.is_routing_given else Goal.EXAMPLE_TARGET


def advise(
    tally: Tally,
    weighting: Weighting,
    routing: Routing,
    parameters: Parameters,
    goal_from: str | None = None,
) -> Advice | None:
    """None where nothing can be backed. `goal_from` dates a goal that is an earlier audit's."""
    goal, counting, target = goal_of(parameters), tally.counting, routing.target_error
    onset = weighting.timeline.onset
    table = weighting.since_onset.extract
    tables = [table, *weighting.with_left_out, *(weighting.rivals if onset is None else [])]
    audited = Proposal(
        table, counting.threshold, counting.threshold_for, counting.pass_below, counting.flag_above
    )
    present = audited if parameters.is_routing_given else None
    has_groups = goal is not Goal.EXAMPLE_TARGET and not routing.sides
    columns = find_columns(tally, weighting) if has_groups else []
    # The audit's own weighting does not know that labels are uneven over a column nobody named.
    unforeseen = uneven_tables(columns, tally, weighting)
    tables = [*unforeseen, *tables]
    # The fewer the events, the more of them a looser threshold misses for the same error rate.
    may_loosen = not counting.mode.states_event

    def best(columns: list[Column]) -> Proposal | None:
        if routing.sides:
            has_target = goal is Goal.TARGET
            return for_cut_offs(tables, audited, routing.sides, target) if has_target else None
        if goal is Goal.COSTS:
            prices = Prices.of(parameters)
            if not prices or not routing.costs or weighting.selection:
                return None
            # After an onset, the costs have been scaled up to the whole period.
            share = table.cells.count.sum() / routing.total
            current, cheapest = routing.costs.current * share, routing.costs.cheapest * share
            costs = replace(routing.costs, current=current, cheapest=cheapest)
            return for_costs(table, columns, present, costs, prices)
        if goal is Goal.PROMISE:
            if not counting.threshold or weighting.selection:
                return None
            return for_promise(tables, columns, audited, counting.threshold, may_loosen=may_loosen)
        others = [*unforeseen, *(weighting.with_left_out if goal_from else [])]
        certificates = [certify(LADDER, one.at_or_above(), target) for one in others]
        own = Certificate(routing.certified_threshold, routing.certification_obstacle)
        certified = most_cautious([own, *certificates]).threshold
        return for_target(tables, columns, present, certified, target, may_loosen=may_loosen)

    proposal = best(columns)
    if proposal is None:
        return None
    single = best([]) if proposal.threshold_for and not counting.threshold_for else None

    figures = own_approval(proposal.table, proposal.threshold, counting.mode)
    scale = routing.total / proposal.table.cells.count.sum()
    approved_total = round(figures.approved_total * scale)
    errors = figures.estimated_errors
    audited_share = table.cells.count[table.cells.approved].sum() / table.cells.count.sum()
    is_change = present is None or proposal.policy != present.policy
    own_target = target if goal in (Goal.TARGET, Goal.EXAMPLE_TARGET) else None
    if goal is Goal.PROMISE and is_change and figures.error_interval:
        own_target = _rounded_up(figures.error_interval[1])
    errors = None if errors is None else rounded(errors * scale)
    bounds = proposal.saving_interval
    return Advice(
        **vars(replace(figures, approved_total=approved_total, estimated_errors=errors)),
        threshold_for=list(proposal.threshold_for),
        pass_below=proposal.pass_below,
        flag_above=proposal.flag_above,
        goal=goal,
        is_change=is_change,
        is_proven=proposal.is_proven,
        reviewed_total=routing.total - approved_total,
        more_reviews=round(audited_share * routing.total) - approved_total,
        target_error=own_target,
        error_cost=parameters.error_cost,
        review_cost=parameters.review_cost,
        goal_from=goal_from,
        single_threshold=single.threshold if single else None,
        saving=rounded(proposal.saving * scale) if bounds else None,
        saving_interval=bounds and (rounded(bounds[0] * scale), rounded(bounds[1] * scale)),
    )


def _rounded_up(share: float) -> float:
    decimals = max(_TARGET_DIGITS - 1 - math.floor(math.log10(share)), _TARGET_DECIMALS)
    return min(round(math.ceil(share * 10**decimals) / 10**decimals, decimals), 0.99)
