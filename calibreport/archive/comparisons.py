"""The folder of a comparison.

It has neither of the files that mark an audit's folder, so no release can take it for history.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from calibreport.archive.folders import DAMAGE, FOLDER_FORMAT, as_json
from calibreport.errors import InputError
from calibreport.grades import Choice
from calibreport.options.matchup import Side
from calibreport.version import __version__

COMPARISON_FILE = "comparison.json"
SIDES_FILE = "sides.json"


@dataclass(frozen=True)
class StoredComparison:
    """A comparison's folder, as its sides.json describes it."""

    folder: Path
    name: str
    period: str
    date: str
    created: str  # UTC, in ISO 8601.
    parameters: dict[str, Any]  # As `Matchup.chosen` gives them.
    files: dict[str, str]  # File names, by kind.
    side_names: dict[Side, str]  # Shared files may show them.
    choice: Choice
    is_withheld: bool


def comparison_files(
    about: dict[str, Any], parameters: dict[str, Any], documents: dict[str, str]
) -> dict[str, bytes]:
    """The files' contents, by name. `about` is what the notebook hands over."""
    results = about["comparison"]
    run = {
        "format": FOLDER_FORMAT,
        "version": __version__,
        "name": about["answer"]["name"],
        "period": about["answer"]["period"],
        "date": about["date"],
        "created": datetime.now(UTC).isoformat(timespec="microseconds"),
        "parameters": parameters,
        "files": documents,
        "side_names": {side.value: results[side]["name"] for side in Side},
        "choice": results["choice"],
        "is_withheld": results["coverage_gain"] is None,
    }
    return {
        COMPARISON_FILE: as_json(results),
        SIDES_FILE: as_json(run),
        "summary.md": about["markdown"].encode(),
    }


def is_comparison_folder(path: Path) -> bool:
    return (path / SIDES_FILE).is_file() and (path / COMPARISON_FILE).is_file()


def open_comparison(folder: Path) -> StoredComparison:
    try:
        saved = orjson.loads((folder / SIDES_FILE).read_bytes())
        if saved["format"] <= FOLDER_FORMAT:
            return StoredComparison(
                folder=folder,
                **{name: str(saved[name]) for name in ("name", "period", "date", "created")},
                parameters=dict(saved["parameters"]),
                files={kind: str(name) for kind, name in saved["files"].items()},
                side_names={side: str(saved["side_names"][side]) for side in Side},
                choice=Choice(saved["choice"]),
                is_withheld=bool(saved["is_withheld"]),
            )
    except DAMAGE:
        raise InputError(f"{folder / SIDES_FILE} is damaged. Choose another folder.") from None
    raise InputError(f"{folder} was written by a later calibreport. Upgrade to open it.")


def stored_comparisons(reports: Path) -> list[StoredComparison]:
    """The readable comparisons in a reports folder, the newest first."""
    found = []
    for marker in reports.glob(f"[!.]*/{SIDES_FILE}"):
        try:
            found.append(open_comparison(marker.parent))
        except InputError:
            continue
    return sorted(found, key=lambda stored: stored.created, reverse=True)
