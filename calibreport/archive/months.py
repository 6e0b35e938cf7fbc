"""Reads the audited month back from a stored audit.json, with one reader for each schema version.

A reader names every field that it takes. A new field in `Period` is therefore a type error here,
until each reader states what folders of its version are to give for it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from calibreport.analysis.by_group.months import Parts
from calibreport.analysis.groups import Group
from calibreport.analysis.over_time.periods import Period, Source
from calibreport.analysis.records import Interval
from calibreport.analysis.segments import Part
from calibreport.archive.folders import AUDIT_FILE, StoredAudit
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.grades import Verdict
from calibreport.origin import Role
from calibreport.ranges import Range
from calibreport.tally import MOST_SEGMENTS_BY_MONTH

_Value = TypeVar("_Value")


class DamagedAuditError(Exception):
    """The file is at fault. A fault in a reader raises something else, and so is never hidden."""


@frozen
class StoredApproval:
    """The figures of a `Period` that depend on the threshold. By default they are unknown."""

    coverage: float | None = None
    approved: int = 0
    error_rate: float | None = None
    error_interval: Interval | None = None
    implied_error_rate: float | None = None


@frozen
class StoredMonth:
    figures: Period
    approvals: Mapping[float, StoredApproval]  # By each threshold that the audit tabulated.
    parts: Mapping[str, Parts]  # By each wanted column's name in lower case; empty if it lacks one.
    # What was measured, as in `Origin`.
    mode: str
    columns: Mapping[str, str]
    # Under that audit's own thresholds, once `figures` has been put under others.
    former_error_rate: float | None = None


def read_month(stored: StoredAudit, by: Sequence[str] = ()) -> StoredMonth:
    """The month that an audit was about, with the segments of the columns `by`.

    Raises `DamagedAuditError` if its file is unusable.
    """
    try:
        audit = _Object(stored.audit)
    except (OSError, ValueError) as error:
        raise DamagedAuditError(AUDIT_FILE) from error
    version = audit.get("schema_version", int)
    if version > max(_READERS):
        raise InputError(
            f"{stored.folder} holds an earlier month of this audit, but a later calibreport wrote "
            "it. Upgrade, or start a new history with another --name or --out."
        )
    if version not in _READERS:
        raise DamagedAuditError("schema_version")
    month = _READERS[version](audit, by)
    figures = month.figures
    buckets_agree = len(figures.shares) == len(figures.gaps) == len(figures.noise)
    if not buckets_agree or figures.effective_decisions <= 0:
        raise DamagedAuditError("periods")
    return month


class _Object:
    """A JSON object, whose fields are converted as they are taken."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def get(self, name: str, convert: Callable[[Any], _Value]) -> _Value:
        try:
            return convert(self._content[name])
        except (LookupError, TypeError, ValueError) as error:
            raise DamagedAuditError(name) from error

    def nullable(self, name: str, convert: Callable[[Any], _Value]) -> _Value | None:
        return self.get(name, lambda value: None if value is None else convert(value))

    def optional(self, name: str, convert: Callable[[Any], _Value]) -> _Value | None:
        return self.nullable(name, convert) if name in self._content else None


def _read_version_1(audit: _Object, by: Sequence[str]) -> StoredMonth:
    month = audit.get("periods", lambda months: _Object(months[-1]))
    figures = Period(
        **vars(_group_of_version_1(month)),
        period=month.get("period", str),
        source=Source.AUDIT,
        confidence_moments=month.get("confidence_moments", _pair),
        effective_decisions=month.get("effective_decisions", float),
        shares=month.get("shares", _numbers),
        gaps=month.get("gaps", _numbers),
        noise=month.get("noise", _numbers),
        certified_threshold=month.nullable("certified_threshold", float),
    )
    approvals = {
        row.get("threshold", float): StoredApproval(
            coverage=row.get("coverage", float),
            approved=row.get("approved", int),
            error_rate=row.nullable("error_rate", float),
            error_interval=row.nullable("error_interval", _pair),
            implied_error_rate=row.nullable("implied_error_rate", float),
        )
        for row in audit.get("routing", _Object).get("thresholds", _objects)
    }
    origin = audit.get("origin", _Object)
    columns = origin.get("columns", _texts)
    parts = {
        name: _parts_of_version_1(audit, name, is_weighted=Role.WEIGHT in columns)
        for name in map(str.casefold, by)
    }
    return StoredMonth(figures, approvals, parts, origin.get("mode", str), columns)


def _group_of_version_1(group: _Object) -> Group:
    return Group(
        n=group.get("n", int),
        pending=group.get("pending", int),
        ece=group.nullable("ece", float),
        ece_interval=group.get("ece_interval", _pair),
        verdict=group.get("verdict", Verdict),
        accuracy=group.nullable("accuracy", float),
        accuracy_interval=group.nullable("accuracy_interval", _pair),
        mean_confidence=group.nullable("mean_confidence", float),
        coverage=group.nullable("coverage", float),
        approved=group.get("approved", int),
        error_rate=group.nullable("error_rate", float),
        error_interval=group.nullable("error_interval", _pair),
        implied_error_rate=group.nullable("implied_error_rate", float),
    )


def _parts_of_version_1(audit: _Object, column: str, *, is_weighted: bool) -> Parts:
    every = audit.get("segments", _objects)
    segments = [one for one in every if one.get("column", str).casefold() == column]
    if len(segments) > MOST_SEGMENTS_BY_MONTH:
        return {}
    groups = [_group_of_version_1(segment) for segment in segments]
    if any(group.n + group.pending <= 0 for group in groups):
        raise DamagedAuditError("segments")
    decisions = sum(group.n + group.pending for group in groups)
    parts = {}
    for segment, group in zip(segments, groups, strict=True):
        # Version 0.1.0 stored neither ranges nor shares. Without weights, the counts give those.
        share = segment.optional("share", float)
        if share is None and is_weighted:
            return {}
        low, high = segment.optional("low", float), segment.optional("high", float)
        value = segment.get("value", str) if low is None and high is None else Range(low, high)
        counted = (group.n + group.pending) / decisions
        parts[value] = Part(**vars(group), share=counted if share is None else share)
    return parts


def _pair(value: Any) -> tuple[float, float]:
    first, second = value
    return float(first), float(second)


def _numbers(values: Any) -> list[float]:
    return [float(value) for value in values]


def _objects(values: Any) -> list[_Object]:
    return [_Object(value) for value in values]


def _texts(values: Any) -> dict[str, str]:
    return {name: str(text) for name, text in dict(values).items()}


# By audit.json's `schema_version`. A reader is never removed: users keep their folders.
_READERS = {1: _read_version_1}
