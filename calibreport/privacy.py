"""What the shared files may quote from a log: the HTML, the PDF and summary.md.

They quote a cell only from a column that the user named, and only for a group of ten or more
decisions. A response's question and model, and classes with probabilities, may always be shown.

They are rendered from `without_private_cells(results)`, which no longer holds any other cell. That
withholds all text that is not declared below, so a new field of the results is private until it is
added to `_NEVER_CELLS`, or to `_cell_in` if its value may sometimes be quoted.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from datetime import date
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any, get_args

from calibreport.analysis.advice import Advice
from calibreport.analysis.by_group.changes import GroupChange
from calibreport.analysis.by_group.trends import GroupTrend, TrendMonth
from calibreport.analysis.causes.cause import Among, Within
from calibreport.analysis.classes import Classes, Confusion, OwnProbability
from calibreport.analysis.honesty.remedy import Remedy
from calibreport.analysis.omissions.missing_labels import Days
from calibreport.analysis.over_time.changes import Comparison
from calibreport.analysis.over_time.onset import Onset
from calibreport.analysis.over_time.periods import Period, Span, Week
from calibreport.analysis.results import Results
from calibreport.analysis.routing.axis import QuestionThreshold
from calibreport.analysis.segments import Segment
from calibreport.analysis.weighting.bad_spots import BadSpot
from calibreport.analysis.weighting.dependence import Dependence
from calibreport.frozen import frozen
from calibreport.options.declaration import flag
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.origin import FileLeftOut, InputFile, LeftOut, Origin, Overruled, Role
from calibreport.shareable import (
    SMALLEST_GROUP,
    shareable_filters,
    shareable_name,
    shareable_thresholds,
)
from calibreport.wording import WITHHELD, Wording

_NOT_TEXT = (int, float, NoneType, Enum, date)

# The text that needs no check: our own words, dates, the user's options, the names of files and
# columns, and a response's questions.
_NEVER_CELLS: dict[type, set[str]] = {
    Results: {"name", "period", "strata_split_by", "parameters", "service"},
    Origin: {"mode", "columns", "questions", "settled_until", "unsearched_columns"},
    InputFile: {"name", "role", "sha256"},
    FileLeftOut: {"name"},
    LeftOut: {"reason", "places"},
    Segment: {"column"},
    GroupChange: {"column"},
    GroupTrend: {"column"},
    TrendMonth: {"period"},
    Among: {"column"},
    Within: {"column"},
    QuestionThreshold: {"question", "kind"},
    Period: {"period"},
    Week: {"first_day", "last_day"},
    Span: {"first_day", "last_day"},
    Days: {"first_day", "last_day"},
    Advice: {"goal_from"},
    Dependence: {"column"},
    Classes: {"column"},
    OwnProbability: {"name"},
    Overruled: {"column"},
    BadSpot: {"column", "days"},
    Onset: {"first_day"},
    Comparison: {"before", "now"},
    Remedy: {"map", "harms"},
    GroupThreshold: {"column"},
}


@frozen
class Cell:
    """Where a value comes from, which is all that decides whether it may be quoted."""

    column: str | None  # None if the results do not list it, as for a column of a labels file.
    is_of_large_group: bool
    option: str  # The option that names such a column.
    is_stated_class: bool = False  # Whether it is a class that the log has probabilities for.

    @classmethod
    def of_segment(cls, segment: Segment) -> "Cell":
        return cls(segment.column, segment.n + segment.pending >= SMALLEST_GROUP, "by")

    @classmethod
    def of_trend(cls, trend: GroupTrend) -> "Cell":
        return cls(trend.column, trend.is_of_large_group, "by")

    @classmethod
    def of_condition(cls, condition: Among) -> "Cell":
        # The search takes only values that have more labels than the smallest group.
        return cls(condition.column, True, "by")

    @classmethod
    def of_confusion(cls, confusion: Confusion, origin: Origin) -> dict[str, "Cell"]:
        """By the confusion's field, which is named as the role of its column."""
        roles = zip((Role.PREDICTED, Role.ACTUAL), confusion.stated_classes, strict=True)
        is_large = confusion.n >= SMALLEST_GROUP
        return {
            role: cls(origin.columns.get(role), is_large, role, is_stated)
            for role, is_stated in roles
        }

    @classmethod
    def of_unpredicted_class(cls, origin: Origin) -> "Cell":
        # The reader reports only a class that is frequent.
        return cls(origin.columns.get(Role.ACTUAL), True, Role.ACTUAL)


class Policy:
    """The rule, for one audit."""

    def __init__(self, results: Results) -> None:
        options = results.parameters
        self._named_roles = {role for role in Role if getattr(options, role)}
        columns = results.origin.columns
        named = [
            *options.by,
            *(group.column for group in results.counting.threshold_for),
            *(column for column, _value in options.where),
            *(column for role, column in columns.items() if role in self._named_roles),
        ]
        self._named = {column.casefold() for column in named}
        self._are_responses = results.service is not None
        self._always_shown = ["model"] if results.service else []
        if results.origin.questions:  # Otherwise a column of that name is the user's own.
            self._always_shown.append("question")
        if results.classes and results.classes.count:
            self._always_shown.append(results.classes.column.casefold())
        self.origin = results.origin
        given = results.counting.threshold_for
        self._small_groups = {
            (group.column, group.value)
            for group, shown in zip(given, thresholds_of(given, results), strict=True)
            if shown.value is WITHHELD
        }

    def names(self, column: str) -> bool:
        """Whether the user named this column."""
        return column.casefold() in self._named

    def cell_of_group(self, group: GroupThreshold) -> Cell:
        """A group that the audit itself sets apart is always large."""
        return Cell(group.column, (group.column, group.value) not in self._small_groups, "by")

    def may_quote(self, cell: Cell) -> bool:
        if cell.is_stated_class or (cell.column and cell.column.casefold() in self._always_shown):
            return True
        return cell.is_of_large_group and self._is_named(cell)

    def explain(self, _: Wording, *cells: Cell) -> str:
        """Why the report leaves out any of these values, and what would put them there."""
        withheld = [cell for cell in cells if not self.may_quote(cell)]
        if self._are_responses:  # There --predicted picks the answer, and cannot name its column.
            withheld = [
                replace(one, option="by") if one.option == Role.PREDICTED else one
                for one in withheld
            ]
        return " ".join(dict.fromkeys(_reason(cell, _) for cell in withheld))

    def _is_named(self, cell: Cell) -> bool:
        if cell.column is None:
            return cell.option in self._named_roles
        return cell.column.casefold() in self._named


def without_private_cells(results: Results) -> Results:
    """A copy with WITHHELD in place of each private value, and with no findings, as those quote.

    Every figure stays, so the same rules find the same in it: see `findings.for_sharing`.
    """
    # A subclass may hold more, as `Audit` holds the Tally.
    own_fields = {field.name: results[field.name] for field in fields(Results)}
    own_fields |= {
        "findings": [],
        "parameters": replace(
            results.parameters,
            where=filters_of(results),
            threshold_for=thresholds_of(results.parameters.threshold_for, results),
        ),
        "origin": _without_partition_values(results.origin),
    }
    copy: Results = _screened(Results(**own_fields), Policy(results))
    return copy


def named_segments(segments: list[Segment]) -> list[Segment]:
    """Of the segments of such a copy, those that may be listed or drawn."""
    return [segment for segment in segments if segment.value is not WITHHELD]


def filters_of(results: Results) -> tuple[tuple[str, str], ...]:
    groups = ((one.column, one.value, one.n + one.pending) for one in results.segments)
    return shareable_filters(results.parameters.where, results.rows.in_extract, groups)


def thresholds_of(given: Iterable[GroupThreshold], results: Results) -> tuple[GroupThreshold, ...]:
    groups = ((one.column, one.value, one.n + one.pending) for one in results.segments)
    return shareable_thresholds(given, groups)


def _without_partition_values(origin: Origin) -> Origin:
    """A file's name includes the folders below the one that the user named."""
    inputs = [replace(file, name=shareable_name(file.name)) for file in origin.inputs]
    unread = [replace(file, name=shareable_name(file.name)) for file in origin.files_left_out]
    left_out = []
    for rows in origin.left_out:
        places = [(shareable_name(file), line) for file, line in rows.places]
        left_out.append(replace(rows, places=places))
    return replace(origin, inputs=inputs, files_left_out=unread, left_out=left_out)


def _cell_in(record: Any, name: str, policy: Policy) -> Cell | None:
    """The fields whose value may be quoted if the policy allows."""
    origin = policy.origin
    if isinstance(record, GroupThreshold) and name == "value":
        return policy.cell_of_group(record)
    if isinstance(record, Segment) and name == "value":
        return Cell.of_segment(record)
    if isinstance(record, GroupTrend) and name == "value":
        return Cell.of_trend(record)
    if isinstance(record, Among):
        return Cell.of_condition(record)
    if isinstance(record, Confusion):
        return Cell.of_confusion(record, origin).get(name)
    if isinstance(record, Origin) and name == "unpredicted_class":
        return Cell.of_unpredicted_class(record)
    return None


def _reason(cell: Cell, _: Wording) -> str:
    if not cell.is_of_large_group:
        return _("The report names no group of fewer than {n} decisions.", n=SMALLEST_GROUP)
    option = f"{flag(cell.option)} {cell.column or 'COL'}"
    return _("The report quotes this value only if you name its column: {option}.", option=option)


def _screened(value: Any, policy: Policy) -> Any:
    if isinstance(value, _NOT_TEXT):
        return value
    if isinstance(value, str):
        return WITHHELD
    if isinstance(value, Mapping):
        return {_screened(key, policy): _screened(item, policy) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(_screened(item, policy) for item in value)
    changes = {}
    record_type: type = type(value)
    for name in _fields_to_screen(record_type):
        cell = _cell_in(value, name, policy)
        if cell is None or not policy.may_quote(cell):
            changes[name] = _screened(getattr(value, name), policy)
    return replace(value, **changes) if changes else value


@cache
def _fields_to_screen(record_type: type) -> list[str]:
    """Going by their annotations, most fields hold only figures, and need not be looked at."""
    exempt = _NEVER_CELLS.get(record_type, set())
    candidates = [field for field in fields(record_type) if field.name not in exempt]
    return [field.name for field in candidates if _may_hold_text(field.type)]


def _may_hold_text(annotation: Any) -> bool:
    if parts := get_args(annotation):
        return any(_may_hold_text(part) for part in parts if part is not Ellipsis)
    if hasattr(annotation, "__dataclass_fields__"):
        return bool(_fields_to_screen(annotation))
    return not (isinstance(annotation, type) and issubclass(annotation, _NOT_TEXT))
