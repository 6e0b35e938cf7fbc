"""The folder of a comparison.

It has neither of the files that mark an audit's folder, so no release can take it for history.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from calibreport.archive.folders import DAMAGE, FOLDER_FORMAT, Standing, as_json
from calibreport.errors import InputError
from calibreport.grades import Choice
from calibreport.options.matchup import Matchup, Side
from calibreport.version import __version__

COMPARISON_FILE = "comparison.json"
SIDES_FILE = "sides.json"


@dataclass(frozen=True)
class StoredSide:
    """One side, with as much of a `StoredAudit` as the rules for re-runs read."""

    parameters: dict[str, Any]
    inputs: list[dict[str, Any]]
    audit: dict[str, Any]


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
    recorded_standing: Standing | None

    @cached_property
    def sides(self) -> list[StoredSide]:
        file = self.folder / COMPARISON_FILE
        try:
            return sides_of(self.parameters, orjson.loads(file.read_bytes()))
        except DAMAGE:
            raise InputError(f"{file} is damaged. Choose another folder.") from None


def sides_of(parameters: Mapping[str, Any], results: Mapping[str, Any]) -> list[StoredSide]:
    """From the options as `Matchup.chosen` gives them, and the content of a comparison.json."""
    matchup, sides = Matchup.of(parameters), []
    for side in Side:
        own = results[side]
        origin = {"columns": own["columns"], "inputs": own["inputs"]}
        audit = {"origin": origin, "buckets": own["buckets"], "rows": own["rows"], "periods": []}
        sides.append(StoredSide(matchup.parameters(side).chosen(), own["inputs"], audit))
    return sides


def comparison_files(
    about: dict[str, Any], parameters: dict[str, Any], documents: dict[str, str], standing: Standing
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
        "standing": standing,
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
                recorded_standing=Standing(saved["standing"]) if "standing" in saved else None,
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
