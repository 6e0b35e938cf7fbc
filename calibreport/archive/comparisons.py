"""The folder of a comparison.

It has neither of the files that mark an audit's folder, so no release can take it for history.
"""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from calibreport.archive.folders import (
    DAMAGE,
    SUMMARY_FILE,
    Standing,
    StoredRun,
    as_json,
    open_run,
    run_record,
    stored_runs,
)
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.grades import Choice
from calibreport.options.matchup import Matchup, Side

COMPARISON_FILE = "comparison.json"
SIDES_FILE = "sides.json"


@frozen
class StoredSide:
    """One side, with as much of a `StoredAudit` as the rules for re-runs read."""

    parameters: dict[str, Any]
    inputs: list[dict[str, Any]]
    audit: dict[str, Any]


@frozen
class StoredComparison(StoredRun):
    """A comparison's folder, as its sides.json describes it."""

    side_names: dict[Side, str]  # Shared files may show them.
    choice: Choice
    is_withheld: bool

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
    name, period = about["answer"]["name"], about["answer"]["period"]
    run = run_record(name, period, about["date"], standing, parameters, documents) | {
        "side_names": {side.value: results[side]["name"] for side in Side},
        "choice": results["choice"],
        "is_withheld": results["coverage_gain"] is None,
    }
    return {
        COMPARISON_FILE: as_json(results),
        SIDES_FILE: as_json(run),
        SUMMARY_FILE: about["markdown"].encode(),
    }


def is_comparison_folder(path: Path) -> bool:
    return (path / SIDES_FILE).is_file() and (path / COMPARISON_FILE).is_file()


def open_comparison(folder: Path) -> StoredComparison:
    def read(run: StoredRun, saved: dict[str, Any]) -> StoredComparison:
        return StoredComparison(
            **vars(run),
            side_names={side: str(saved["side_names"][side]) for side in Side},
            choice=Choice(saved["choice"]),
            is_withheld=bool(saved["is_withheld"]),
        )

    return open_run(folder / SIDES_FILE, read)


def stored_comparisons(reports: Path) -> list[StoredComparison]:
    return stored_runs(reports, SIDES_FILE, open_comparison)
