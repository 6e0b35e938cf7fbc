"""Checks that the rule for skipping review fits the kind of log."""

from collections.abc import Mapping

from calibreport.errors import InputError
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode, Role

# The larger of p and 1 − p is never less.
_LEAST_FOLDED = 0.5


def check_sides(file: str, mode: Mode, roles: Mapping[Role, str], parameters: Parameters) -> None:
    if not mode.states_event:
        if parameters.has_cut_offs:
            raise InputError(
                f"--pass-below and --flag-above are for the probability of an event, but {file} "
                "is read as the confidence in a decision. Use --threshold; or, if it is an "
                "event's probability, name its columns with --probability and --outcome."
            )
        return
    threshold = parameters.threshold
    if threshold is not None and threshold <= _LEAST_FOLDED and Role.ROUTE_ON not in roles:
        without_folding = " and --top-label" if parameters.top_label else ""
        raise InputError(
            f"{file} holds the probability p of an event, and --threshold applies to the larger "
            f"of p and 1-p, so {threshold:g} would approve everything. In place of --threshold"
            f"{without_folding}, give --pass-below {threshold:g} if cases under it are passed and "
            f"the rest reviewed. Add --flag-above {threshold:g} if the rest are flagged."
        )
