"""The format of a report folder, and how later runs read it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import orjson

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.options.parameters import OPTIONS, as_chosen
from calibreport.version import __version__

FOLDER_FORMAT = 1
AUDIT_FILE = "audit.json"
PARAMETERS_FILE = "parameters.json"
CORRECTION_FILE = "recalibration.json"
SUMMARY_FILE = "summary.md"
# Whatever a damaged file makes the readers raise. An InputError is a ValueError.
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class Standing(StrEnum):
    """Whether a run tells what really happened in its period."""

    AUDIT = "audit"  # It is no re-run.
    REPLACEMENT = "replacement"  # A re-run with at most other labels, output options or limits.
    WHAT_IF = "what_if"  # Any other re-run, and every re-run of that.
    UNKNOWN = "unknown"  # A re-run that could not be compared with its original.

    @classmethod
    def _missing_(cls, value: object) -> "Standing":
        """A later release may record another standing in the same format."""
        return cls.UNKNOWN

    @property
    def enters_history(self) -> bool:
        return self in (Standing.AUDIT, Standing.REPLACEMENT)


@frozen
class StoredRun:
    """What the folders of audits and of comparisons both record."""

    folder: Path
    name: str
    period: str
    date: str  # As on the page, in the audit's time zone.
    created: str  # UTC, in ISO 8601.
    parameters: dict[str, Any]  # As `Parameters.chosen` or `Matchup.chosen` gives them.
    files: dict[str, str]  # File names, by kind.
    # Version 0.1.0 recorded none. `reruns.standing_of` gives the standing of any folder.
    recorded_standing: Standing | None

    @property
    def lang(self) -> str:
        return str(self.parameters.get("lang", OPTIONS["lang"].default))


Run = TypeVar("Run", bound=StoredRun)


@frozen
class StoredAudit(StoredRun):
    """A report folder, as its parameters.json describes it."""

    inputs: list[dict[str, Any]]
    headline: dict[str, Any]  # Enough for the index, which so need not load a large audit.json.

    @property
    def is_of_first_release(self) -> bool:
        return self.recorded_standing is None

    @cached_property
    def audit(self) -> dict[str, Any]:
        return self.read_audit()

    def read_audit(self) -> dict[str, Any]:
        """For one look. The index holds every folder, and must not keep all their audits too."""
        content: dict[str, Any] = orjson.loads((self.folder / AUDIT_FILE).read_bytes())
        return content


def as_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def is_report_folder(path: Path) -> bool:
    """Whether a run wrote it. It may have been damaged since."""
    return (path / PARAMETERS_FILE).is_file() and (path / AUDIT_FILE).is_file()


def open_folder(folder: Path) -> StoredAudit:
    def read(run: StoredRun, saved: dict[str, Any]) -> StoredAudit:
        return StoredAudit(**vars(run), inputs=saved["inputs"], headline=saved["headline"])

    return open_run(folder / PARAMETERS_FILE, read)


def stored_audits(reports: Path) -> list[StoredAudit]:
    return stored_runs(reports, PARAMETERS_FILE, open_folder)


def run_record(
    name: str,
    period: str,
    date: str,
    standing: Standing,
    parameters: dict[str, Any],
    documents: dict[str, str],
) -> dict[str, Any]:
    """What `open_run` reads back as a `StoredRun`."""
    return {
        "format": FOLDER_FORMAT,
        "version": __version__,
        "name": name,
        "period": period,
        "date": date,
        "created": datetime.now(UTC).isoformat(timespec="microseconds"),
        "standing": standing,
        "parameters": parameters,
        "files": documents,
    }


def open_run(record: Path, read: Callable[[StoredRun, dict[str, Any]], Run]) -> Run:
    """`read` adds what only one kind of folder has, from the record's content."""
    folder = record.parent
    try:
        saved = orjson.loads(record.read_bytes())
        if saved["format"] <= FOLDER_FORMAT:
            return read(_read_format_1(folder, saved), saved)
    except DAMAGE:
        raise InputError(
            f"{folder} is not a report folder, or its {record.name} is damaged. "
            "Choose another folder."
        ) from None
    raise InputError(f"{folder} was written by a later calibreport. Upgrade to open it.")


def stored_runs(reports: Path, record: str, open_one: Callable[[Path], Run]) -> list[Run]:
    """The readable folders that have a record of this name, the newest first."""
    found = []
    for file in reports.glob(f"[!.]*/{record}"):
        with suppress(InputError):
            found.append(open_one(file.parent))
    return sorted(found, key=recency, reverse=True)


def recency(stored: StoredRun) -> tuple[str, str]:
    return stored.created, stored.folder.name


def _read_format_1(folder: Path, saved: dict[str, Any]) -> StoredRun:
    return StoredRun(
        folder=folder,
        name=_text(saved["name"]),
        period=_text(saved["period"]),
        date=_text(saved["date"]),
        created=_text(saved["created"]),
        parameters=as_chosen(saved["parameters"]),
        files={kind: _text(name) for kind, name in saved["files"].items()},
        recorded_standing=Standing(saved["standing"]) if "standing" in saved else None,
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
