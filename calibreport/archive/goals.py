"""The goal for which an earlier audit advised the policy that is now audited."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from calibreport.analysis.advice import EarlierGoal, Goal, goal_of
from calibreport.archive.folders import DAMAGE, StoredAudit, open_folder
from calibreport.archive.history import EarlierAudits, options_agree, routing_rule
from calibreport.errors import InputError
from calibreport.options.parameters import Parameters
from calibreport.tally import HISTORY_MONTHS

_POLICY = ("threshold", "threshold_for", "pass_below", "flag_above")
_GOAL = ("target_error", "error_cost", "review_cost")


def earlier_goal(earlier: EarlierAudits) -> EarlierGoal | None:
    """Only where no goal was given, since an advised threshold would become a new promise."""
    parameters = earlier.parameters
    if goal_of(parameters) is not Goal.PROMISE:
        return None
    for stored in _earlier_audits(earlier)[:HISTORY_MONTHS]:
        with suppress(*DAMAGE):
            if goal := _goal_behind(stored, parameters):
                return goal
    return None


def _earlier_audits(earlier: EarlierAudits) -> list[StoredAudit]:
    """The newest first. A re-run sees none that came after its original, so its figures stay."""
    parameters = earlier.parameters
    audits = [
        stored
        for stored in earlier.stored
        if (not parameters.month or stored.parameters.get("month", "") <= parameters.month)
        and earlier.is_same_series(stored)
    ]
    if parameters.rerun_of:
        with suppress(InputError):
            original = open_folder(Path(parameters.rerun_of))
            return [original, *(one for one in audits if one.created < original.created)]
    return audits


def _goal_behind(stored: StoredAudit, now: Parameters) -> EarlierGoal | None:
    advice = stored.audit["advice"]
    if not (advice["is_change"] or advice["goal_from"]):
        return None
    then = Parameters.of(stored.parameters)
    advised = Parameters.of({name: advice[name] for name in _POLICY})
    if routing_rule(advised) != routing_rule(now) or not options_agree(then, now):
        return None
    goal = Parameters.of({name: advice[name] for name in _GOAL})
    if goal_of(goal) is Goal.EXAMPLE_TARGET:
        return None
    judged = replace(now, **{name: getattr(goal, name) for name in _GOAL})
    return EarlierGoal(advice["goal_from"] or stored.date, judged)
