"""The format of a report folder: the files that record a run, and how later runs read them."""

from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from calibreport.errors import InputError
from calibreport.options.parameters import as_chosen
from calibreport.version import __version__

FOLDER_FORMAT = 1
AUDIT_FILE = "audit.json"
PARAMETERS_FILE = "parameters.json"
# Whatever a damaged file makes the readers raise.
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


@dataclass(frozen=True)
class StoredAudit:
    folder: Path
    name: str
    period: str
    date: str  # As on the page, in the audit's time zone.
    created: str  # UTC, in ISO 8601.
    parameters: dict[str, Any]
    inputs: list[dict[str, Any]]
    files: dict[str, str]  # File names, by kind.
    headline: dict[str, Any]  # Enough for the index, which so never loads a large audit.json.

    @cached_property
    def audit(self) -> dict[str, Any]:
        content: dict[str, Any] = orjson.loads((self.folder / AUDIT_FILE).read_bytes())
        return content


def record_files(
    about: dict[str, Any], parameters: dict[str, Any], documents: dict[str, str]
) -> dict[str, bytes]:
    """The files that go beside a report's documents. `about` is what the notebook hands over."""
    audit = about["audit"]
    headline = {name: audit[name] for name in ("verdict", "ece", "ece_interval")}
    headline |= {
        name: audit["routing"][name] for name in ("threshold", "error_rate", "error_interval")
    }
    headline["critical"] = sum(finding["severity"] == "critical" for finding in audit["findings"])
    run = {
        "format": FOLDER_FORMAT,
        "version": __version__,
        "name": audit["name"],
        "period": audit["period"],
        "date": about["date"],
        "created": datetime.now(UTC).isoformat(timespec="microseconds"),
        "parameters": parameters,
        "inputs": audit["origin"]["inputs"],
        "files": documents,
        "headline": headline,
    }
    files = {
        AUDIT_FILE: as_json(audit),
        PARAMETERS_FILE: as_json(run),
        "summary.md": about["markdown"].encode(),
    }
    return files | (
        {"recalibration.json": as_json(audit["remedy"]["map"])} if audit["remedy"]["map"] else {}
    )


def as_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def open_folder(folder: Path) -> StoredAudit:
    try:
        saved = orjson.loads((folder / PARAMETERS_FILE).read_bytes())
        if (version := saved["format"]) == FOLDER_FORMAT:
            stored = StoredAudit(folder, *(saved[field.name] for field in fields(StoredAudit)[1:]))
            texts = (
                stored.name,
                stored.period,
                stored.date,
                stored.created,
                *stored.files.values(),
            )
            if all(isinstance(text, str) for text in texts) and isinstance(stored.parameters, dict):
                return replace(stored, parameters=as_chosen(stored.parameters))
        elif version > FOLDER_FORMAT:
            raise InputError(f"{folder} was written by a later calibreport. Upgrade to open it.")
    except InputError:
        raise
    except DAMAGE:
        pass
    raise InputError(
        f"{folder} is not a report folder, or its {PARAMETERS_FILE} is damaged. Choose another folder."
    )


def stored_audits(reports: Path) -> list[StoredAudit]:
    """The readable audits in a reports folder, the newest first."""
    found = []
    for marker in reports.glob(f"[!.]*/{PARAMETERS_FILE}"):
        try:
            found.append(open_folder(marker.parent))
        except InputError:
            continue
    return sorted(found, key=lambda stored: (stored.created, stored.folder.name), reverse=True)
