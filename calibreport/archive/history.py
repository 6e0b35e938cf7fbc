"""Earlier months, taken from earlier audits where the log no longer holds them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from calibreport.analysis.by_group.months import EarlierParts
from calibreport.analysis.over_time.periods import Period
from calibreport.archive.folders import StoredAudit, stored_audits
from calibreport.archive.months import DamagedAuditError, StoredApproval, StoredMonth, read_month
from calibreport.archive.reruns import series_of, series_of_new_run, standing_of, without_renamed
from calibreport.dates import shift_month
from calibreport.errors import InputError
from calibreport.options.parameters import Parameters
from calibreport.origin import Origin, Role
from calibreport.tally import HISTORY_MONTHS

# With other values of these options, or other columns in these roles, a month's figures measure
# something else.
_OPTIONS_THAT_MUST_AGREE = ("bins", "timezone", "scale", "labels_only", "settled_after", "each")
_ROLES_THAT_MUST_AGREE = (
    Role.CONFIDENCE,
    Role.PROBABILITY,
    Role.PROBABILITIES,
    Role.ROUTE_ON,
    Role.WEIGHT,
)


class History(NamedTuple):
    months: list[Period]
    parts: EarlierParts  # Their segments.
    former_error_rate: float | None  # As `Results` has it.


class EarlierAudits:
    """The reports folder of a new audit. It is listed once, and only if something asks."""

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self._series = None if parameters.synthetic else series_of_new_run(parameters)

    @cached_property
    def stored(self) -> list[StoredAudit]:
        """Of any series, the newest first. Unnamed and synthetic data have no past to look for."""
        return stored_audits(Path(self.parameters.out)) if self._series else []

    def is_same_series(self, stored: StoredAudit) -> bool:
        if self._series is None or stored.parameters.get("synthetic"):
            return False
        then = series_of(stored)
        return then is not None and then.matches(self._series)


def earlier_months(earlier: EarlierAudits, origin: Origin, by: Sequence[str]) -> History:
    """The months before the audited one, each from its newest comparable audit."""
    parameters = earlier.parameters
    if not parameters.month:
        return History([], {}, None)
    wanted = {shift_month(parameters.month, -back) for back in range(1, HISTORY_MONTHS)}
    found: dict[str, StoredMonth] = {}
    for stored in without_renamed(earlier.stored):
        is_wanted = stored.period in wanted and stored.period not in found
        if is_wanted and earlier.is_same_series(stored) and standing_of(stored).enters_history:
            month = _comparable_month(stored, parameters, origin, by)
            if month:
                found[month.figures.period] = month
    parts = {name: month.parts for name, month in found.items()}
    last = found.get(shift_month(parameters.month, -1))
    former = last.former_error_rate if last else None
    return History([month.figures for month in found.values()], parts, former)


def _comparable_month(
    stored: StoredAudit, now: Parameters, origin: Origin, by: Sequence[str]
) -> StoredMonth | None:
    """None if the folder is damaged, or its month measures something else."""
    try:
        month = read_month(stored, by)
    except DamagedAuditError:
        return None
    try:
        then = Parameters.of(stored.parameters)
    except InputError:
        return None
    if not _measures_the_same(month, then, now, origin):
        return None

    figures, parts = month.figures, month.parts
    former = None
    if routing_rule(then) != routing_rule(now):
        if then.is_routing_given and now.is_routing_given:
            former = figures.error_rate
        # The routing figures must be those of today's rule. A threshold was probably tabulated,
        # but a pair of cut-offs never is, nor are thresholds by group.
        approval = StoredApproval()
        if now.applied_threshold is not None and not now.threshold_for:
            approval = month.approvals.get(now.applied_threshold, approval)
        figures = replace(figures, **vars(approval))
        # The segments were stored at that audit's own rule only.
        unknown = vars(StoredApproval())
        parts = {
            column: {value: replace(part, **unknown) for value, part in own.items()}
            for column, own in parts.items()
        }
    if then.applied_target_error != now.applied_target_error or now.has_cut_offs:
        figures = replace(figures, certified_threshold=None)
    return replace(month, figures=figures, parts=parts, former_error_rate=former)


def routing_rule(parameters: Parameters) -> tuple[object, ...]:
    groups = set(parameters.threshold_for)
    return parameters.applied_threshold, groups, parameters.pass_below, parameters.flag_above


def _measures_the_same(
    month: StoredMonth, then: Parameters, now: Parameters, origin: Origin
) -> bool:
    same_columns = all(
        month.columns.get(role, "").casefold() == origin.columns.get(role, "").casefold()
        for role in _ROLES_THAT_MUST_AGREE
    )
    same_buckets = len(month.figures.gaps) == now.bins
    return options_agree(then, now) and same_columns and same_buckets and month.mode == origin.mode


def options_agree(then: Parameters, now: Parameters) -> bool:
    same_rows = set(then.where) == set(now.where)
    same_positive = (then.positive or "").casefold() == (now.positive or "").casefold()
    # `repeats` is asked for only in a month whose log cannot tell, so unset agrees with either.
    same_repeats = then.repeats == now.repeats or None in (then.repeats, now.repeats)
    same_rest = all(getattr(then, name) == getattr(now, name) for name in _OPTIONS_THAT_MUST_AGREE)
    return same_rows and same_positive and same_repeats and same_rest
