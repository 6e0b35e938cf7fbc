"""What a re-run is to its original: a what-if, or its replacement in the same series."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from calibreport.archive.comparisons import StoredComparison, StoredSide, open_comparison, sides_of
from calibreport.archive.folders import DAMAGE, Standing, StoredAudit, open_folder, recency
from calibreport.errors import InputError
from calibreport.options.declaration import Group
from calibreport.options.naming import Series, is_pipe
from calibreport.options.parameters import (
    EXAMPLE_TARGET_ERROR,
    EXAMPLE_THRESHOLD,
    OPTIONS,
    Parameters,
    as_chosen,
)

# Options as `Parameters.chosen` gives them, or the content of an audit.json.
Json = Mapping[str, Any]
Stored = TypeVar("Stored", StoredAudit, StoredComparison)
# One log and its options. An audit is one, and a comparison has two.
Reading = StoredAudit | StoredSide

# With another value of one of these options, or with another log, a re-run is a what-if.
_WHAT_IF_GROUPS = (Group.COLUMNS, Group.FILES, Group.EXTRACT, Group.AUDIT)
_WHAT_IF_OPTIONS = [
    name
    for name, option in OPTIONS.items()
    if option.group in _WHAT_IF_GROUPS and not option.is_limit
]
_OPENERS: dict[type, Callable[[Path], Any]] = {
    StoredAudit: open_folder,
    StoredComparison: open_comparison,
}
_NAMING_OPTIONS = ("name", "log", "query", "month", "out")
# Rejected rows are counted only within the extract, so a month may lose this share unexplained.
_UNCOUNTED_LOSS = OPTIONS["max_rejected"].default


def standing_of_new_run(parameters: Json, audit: Json) -> Standing:
    """It is recorded, so that it holds after the original has been deleted."""
    if "rerun_of" not in parameters:
        return Standing.AUDIT
    with suppress(*DAMAGE):
        return _standing_beside(open_folder(Path(parameters["rerun_of"])), [(parameters, audit)])
    return Standing.UNKNOWN


def standing_of_new_comparison(parameters: Json, results: Json) -> Standing:
    """It is a what-if where either side would be one as an audit."""
    if "rerun_of" not in parameters:
        return Standing.AUDIT
    with suppress(*DAMAGE):
        sides = [(side.parameters, side.audit) for side in sides_of(parameters, results)]
        return _standing_beside(open_comparison(Path(parameters["rerun_of"])), sides)
    return Standing.UNKNOWN


def standing_of(stored: Stored) -> Standing:
    """That of a folder of version 0.1.0 is worked out now, if its original is still there."""
    if stored.recorded_standing:
        return stored.recorded_standing
    if "rerun_of" not in stored.parameters:
        return Standing.AUDIT
    with suppress(*DAMAGE):
        if original := _original_of(stored):
            readings = [(one.parameters, one.audit) for one in _readings(stored)]
            return _standing_beside(original, readings)
    return Standing.UNKNOWN


def series_of(stored: StoredAudit) -> Series | None:
    """The series goes by the stored parameters: the stored name may follow an older rule."""
    with suppress(*DAMAGE):
        original = _original_of(stored)
        if original and _inherits_name(stored.parameters, original, stored.is_of_first_release):
            return series_of(original)
        naming = {name: stored.parameters.get(name) for name in _NAMING_OPTIONS}
        return Parameters.of(naming).series
    return None


def series_of_new_run(parameters: Parameters) -> Series | None:
    if parameters.rerun_of:
        with suppress(InputError):
            original = open_folder(Path(parameters.rerun_of))
            if _inherits_name(parameters.chosen(), original):
                return series_of(original)
    return parameters.series


def without_renamed(audits: list[StoredAudit]) -> list[StoredAudit]:
    """The audits, less those whose month a later replacement has filed under another name."""
    renamed: set[Path] = set()
    for replacement in audits:
        original = _original_of(replacement)
        if original is None or standing_of(replacement) is not Standing.REPLACEMENT:
            continue
        if _is_same_series(original, replacement):
            continue
        # Any earlier run on that extract would otherwise take the original's place.
        for stored in audits:
            if stored.created < replacement.created and _is_same_extract(stored, original):
                renamed.add(stored.folder)
    return [stored for stored in audits if stored.folder not in renamed]


def choose_original(matches: list[Stored]) -> Stored:
    """The folder to repeat, where a pattern matches an audit and also its re-runs.

    It is the one that history would use, so labels that a re-run added are not lost again.
    """
    candidates = [stored for stored in matches if standing_of(stored).enters_history] or matches
    newest = max(candidates, key=recency)
    for other in candidates:
        is_same = (other.name, other.period) == (newest.name, newest.period) and all(
            _log_paths(then.parameters) == _log_paths(now.parameters)
            and not changed_options(then, now.parameters)
            for then, now in zip(_readings(other), _readings(newest), strict=True)
        )
        if not is_same and not _descends_from(newest, other):
            kind = "comparisons" if isinstance(newest, StoredComparison) else "audits"
            raise InputError(
                f"{other.folder} and {newest.folder} are different {kind}. Name the one to repeat."
            )
    return newest


def changed_options(original: Reading, parameters: Json) -> list[str]:
    """The changes that make a what-if. To spell out what the original assumed is no change."""
    before, after = original.parameters, parameters
    assumed = {"threshold": EXAMPLE_THRESHOLD, "target_error": EXAMPLE_TARGET_ERROR}
    with suppress(*DAMAGE):
        assumed |= as_chosen(original.audit["origin"]["columns"])
    return [
        name
        for name in _WHAT_IF_OPTIONS
        if _unordered(before.get(name, assumed.get(name)))
        != _unordered(after.get(name, assumed.get(name)))
    ]


def audit_behind(what_if: Stored) -> Stored | None:
    """The audit that a what-if varies, perhaps by way of other what-ifs. None if it is gone."""
    original = _original_of(what_if)
    if original and standing_of(original) is Standing.WHAT_IF:
        return audit_behind(original)
    return original


def has_other_log(original: Stored, rerun: Stored) -> bool:
    pairs = zip(_readings(original), _readings(rerun), strict=True)
    return any(_log_fingerprints(one.inputs) != _log_fingerprints(two.inputs) for one, two in pairs)


def inputs_differ(then: Iterable[Json], now: Iterable[Json]) -> bool:
    before, after = ({(file["role"], file["sha256"]) for file in files} for files in (then, now))
    return before != after


def _readings(stored: Stored) -> Sequence[Reading]:
    if isinstance(stored, StoredComparison):
        return stored.sides
    return [stored]


def _inherits_name(parameters: Json, original: StoredAudit, by_first_release: bool = False) -> bool:
    """Whether a re-run's name is only its original's, which may not say all about the series.

    Given another log, `rerun` stores the default name as if it had been chosen. Version 0.1.0 did
    so for the same log too.
    """
    if parameters.get("name") != original.name:
        return False
    has_other_path = _log_paths(parameters) != _log_paths(original.parameters)
    return has_other_path or by_first_release or "name" in original.parameters


def _is_same_series(one: StoredAudit, other: StoredAudit) -> bool:
    first, second = series_of(one), series_of(other)
    return first is not None and second is not None and first.matches(second)


def _is_same_extract(one: StoredAudit, other: StoredAudit) -> bool:
    """Whether two audits filed the same rows of the same log under the same name."""
    if one.period != other.period or not _is_same_series(one, other):
        return False
    with suppress(*DAMAGE):
        same_rows = set(one.parameters.get("where", [])) == set(other.parameters.get("where", []))
        same_paths = _log_paths(one.parameters) == _log_paths(other.parameters)
        same_bytes = _log_fingerprints(one.inputs) == _log_fingerprints(other.inputs)
        return same_rows and (same_paths or same_bytes)
    return False


def _unordered(value: Any) -> Any:
    return sorted(value) if isinstance(value, list) else value


def _standing_beside(original: Stored, readings: Sequence[tuple[Json, Json]]) -> Standing:
    for then, (parameters, audit) in zip(_readings(original), readings, strict=True):
        if changed_options(then, parameters) or not _is_same_log(then, parameters, audit):
            return Standing.WHAT_IF
    inherited = standing_of(original)
    return Standing.REPLACEMENT if inherited.enters_history else inherited


def _is_same_log(original: Reading, parameters: Json, audit: Json) -> bool:
    """The same bytes under any path; or the same paths, if they still hold what they held."""
    if original.parameters.get("synthetic") and parameters.get("synthetic"):
        return True
    fingerprints = _log_fingerprints(audit["origin"]["inputs"])
    if fingerprints and fingerprints == _log_fingerprints(original.inputs):
        return True
    paths = _log_paths(parameters)
    if not paths or paths != _log_paths(original.parameters) or any(map(is_pipe, paths)):
        return False
    return _keeps_decisions(original.audit, audit)


def _log_fingerprints(inputs: list[dict[str, Any]]) -> set[str]:
    return {file["sha256"] for file in inputs if file["role"] == "log"}


def _log_paths(parameters: Json) -> set[str]:
    return {os.path.normpath(path) for path in parameters.get("log", [])}


def _keeps_decisions(before: Json, after: Json) -> bool:
    """Whether a log has only grown or gained labels, as far as the counts can show.

    Neither takes a decision out of its bucket, unless a new label is unusable and rejects the row.
    A file that was overwritten by a later export, or scored by another model, loses some.
    """
    lost = 0
    for old, new in zip(before["buckets"], after["buckets"], strict=True):
        lost += max(0, old["n"] + old["pending"] - new["n"] - new["pending"])
    newly_rejected: int = max(0, after["rows"]["rejected"] - before["rows"]["rejected"])
    return lost <= newly_rejected and _keeps_months(before, after, newly_rejected)


def _keeps_months(before: Json, after: Json, newly_rejected: int) -> bool:
    """The buckets miss the months before the audited one, and losses that later months make up."""
    sizes = {month["period"]: month["n"] + month["pending"] for month in after["periods"]}
    for month in before["periods"]:
        size = month["n"] + month["pending"]
        lost = size - sizes.get(month["period"], 0)
        if month["source"] == "log" and lost > newly_rejected + size * _UNCOUNTED_LOSS:
            return False
    return True


def _descends_from(stored: Stored, ancestor: Stored) -> bool:
    original = _original_of(stored)
    if original is None:
        return False
    return original.created == ancestor.created or _descends_from(original, ancestor)


def _original_of(stored: Stored) -> Stored | None:
    """The audit that a re-run repeated, if it can still be found."""
    recorded, reports = stored.parameters.get("rerun_of"), stored.parameters.get("out")
    if not isinstance(recorded, str) or not isinstance(reports, str):
        return None
    with suppress(ValueError):  # On Windows, there is no relative path to another drive.
        # If the reports were moved, the original was probably moved with them.
        moved = stored.folder.parent / os.path.relpath(recorded, reports)
        if moved.is_dir():
            recorded = moved
    with suppress(InputError):
        original: Stored = _OPENERS[type(stored)](Path(recorded))
        # A later run may have taken the name of a folder that was deleted.
        if original.created < stored.created:
            return original
    return None
