"""Refuses a Tally that was read with other options than those that it is assessed with."""

import unicodedata
from collections.abc import Iterator

from calibreport.dates import day_number
from calibreport.errors import InputError
from calibreport.options.parameters import Parameters
from calibreport.origin import TRUTH_ROLES, Mode, Role
from calibreport.tally import Tally

# A log's column takes one of these roles only when the user names it.
_NEVER_GUESSED = (Role.WEIGHT, Role.COUNT, Role.ROUTE_ON)


def require_same_reading(tally: Tally, parameters: Parameters) -> None:
    """Check every option whose effect on the reading the Tally shows."""
    differences = [*_counting_differences(tally, parameters)]
    differences += [role.value for role in Role if not _role_agrees(role, tally, parameters)]
    if not _segments_agree(tally, parameters):
        differences.append("by")
    if bool(parameters.labels) != any(file.role == "labels" for file in tally.origin.inputs):
        differences.append("labels")
    if not _period_agrees(tally, parameters):
        differences.append("the period")
    if differences:
        raise InputError(
            f"The log was read with other options than these: {', '.join(differences)}. They are "
            "built into the Tally, so read the log again, with calibreport.read_log(parameters)."
        )


def _counting_differences(tally: Tally, parameters: Parameters) -> Iterator[str]:
    counting = tally.counting
    if counting.threshold != parameters.applied_threshold:
        yield f"threshold ({counting.threshold}, not {parameters.applied_threshold})"
    if counting.bins != parameters.bins:
        yield f"bins ({counting.bins}, not {parameters.bins})"
    # A service's responses settle for themselves what their number means.
    if tally.service is None and (counting.mode is Mode.TOP_LABEL) != parameters.top_label:
        yield "top_label"


def _role_agrees(role: Role, tally: Tally, parameters: Parameters) -> bool:
    column = tally.origin.columns.get(role)
    if role is Role.ID and len(parameters.id) > 1:
        return column is not None
    named = next(iter(parameters.id), None) if role is Role.ID else getattr(parameters, role)
    if named is None:
        is_the_services = role is Role.ROUTE_ON and tally.service is not None
        return column is None or role not in _NEVER_GUESSED or is_the_services
    if role in TRUTH_ROLES and (parameters.labels or parameters.labels_only):
        return True  # The name may be that of a column which the Tally does not list.
    return column is not None and _could_name(named, column)


def _could_name(name: str, column: str) -> bool:
    """A user may leave out a column's path, letter case, accents and separators."""
    leaf = column.rpartition(".")[2]
    return _letters(name) in (_letters(column), _letters(leaf))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def _segments_agree(tally: Tally, parameters: Parameters) -> bool:
    if not parameters.by and tally.service:
        return True  # A service has segments of its own.
    return {segmentation.column for segmentation in tally.segmentations} == set(parameters.by)


def _period_agrees(tally: Tally, parameters: Parameters) -> bool:
    """The extract must be just the decisions of the period, and any other day must be history."""
    days, extract = tally.by_day, tally.rows.in_extract
    if not parameters.first_day and not parameters.last_day:
        return bool(days.count.sum() <= extract)
    if parameters.last_day and (days.key > day_number(parameters.last_day)).any():
        return False
    if parameters.first_day:
        days = days[days.key >= day_number(parameters.first_day)]
    return bool(days.count.sum() == extract)
