"""The format of a report folder, and how later runs read it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from calibreport.errors import InputError
from calibreport.options.parameters import as_chosen

FOLDER_FORMAT = 1
AUDIT_FILE = "audit.json"
PARAMETERS_FILE = "parameters.json"
CORRECTION_FILE = "recalibration.json"
# Whatever a damaged file makes the readers raise.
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


@dataclass(frozen=True)
class StoredAudit:
    """A report folder, as its parameters.json describes it."""

    folder: Path
    name: str
    period: str
    date: str  # As on the page, in the audit's time zone.
    created: str  # UTC, in ISO 8601.
    parameters: dict[str, Any]  # As `Parameters.chosen` gives them.
    inputs: list[dict[str, Any]]
    files: dict[str, str]  # File names, by kind.
    headline: dict[str, Any]  # Enough for the index, which so need not load a large audit.json.
    # Version 0.1.0 recorded none. `reruns.standing_of` gives the standing of any folder.
    recorded_standing: Standing | None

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
    try:
        saved = orjson.loads((folder / PARAMETERS_FILE).read_bytes())
        if saved["format"] <= FOLDER_FORMAT:
            return _read_format_1(folder, saved)
    except DAMAGE:
        raise InputError(
            f"{folder} is not a report folder, or its {PARAMETERS_FILE} is damaged. "
            "Choose another folder."
        ) from None
    raise InputError(f"{folder} was written by a later calibreport. Upgrade to open it.")


def stored_audits(reports: Path) -> list[StoredAudit]:
    """The readable audits in a reports folder, the newest first."""
    found = []
    for marker in reports.glob(f"[!.]*/{PARAMETERS_FILE}"):
        try:
            found.append(open_folder(marker.parent))
        except InputError:
            continue
    return newest_first(found)


def newest_first(audits: list[StoredAudit]) -> list[StoredAudit]:
    return sorted(audits, key=lambda stored: (stored.created, stored.folder.name), reverse=True)


def _read_format_1(folder: Path, saved: dict[str, Any]) -> StoredAudit:
    return StoredAudit(
        folder=folder,
        name=_text(saved["name"]),
        period=_text(saved["period"]),
        date=_text(saved["date"]),
        created=_text(saved["created"]),
        parameters=as_chosen(saved["parameters"]),
        inputs=saved["inputs"],
        files={kind: _text(name) for kind, name in saved["files"].items()},
        headline=saved["headline"],
        recorded_standing=Standing(saved["standing"]) if "standing" in saved else None,
    )


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return value
