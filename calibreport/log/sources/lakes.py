"""What a data lake says in its folders: partition keys, and which files are still current."""

import re
from pathlib import Path
from urllib.parse import unquote

from calibreport.errors import InputError

_KEY = re.compile(r"(\w+)=(.*)")
_DELTA_LOG = "_delta_log"
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
# The actions of a Delta commit after which some rows on disk are no longer in the table.
_DELTA_REMOVAL = re.compile(rb'"remove"\s*:\s*\{|"deletionVector"\s*:\s*\{')


def partition_keys(path: Path) -> dict[str, str | None]:
    """The columns that Hive-style folders, such as queue=billing/, give to a file below them."""
    keys: dict[str, str | None] = {}
    for folder in path.absolute().parent.parts:
        match = _KEY.fullmatch(folder)
        if match:
            keys[match[1]] = None if match[2] == _NULL_KEY else unquote(match[2])
    year, month, day = (keys.get(part) for part in ("year", "month", "day"))
    if year and month and day:
        keys.setdefault("date", f"{year}-{month:0>2}-{day:0>2}")
    return keys


def refuse_superseded_files(folder: Path) -> None:
    """Refuse a table whose folder keeps old versions of its rows beside the current ones."""
    if _delta_has_removals(folder / _DELTA_LOG):
        kind = "a Delta table with superseded files"
    elif (folder / ".hoodie").is_dir():
        kind = "a Hudi table"
    elif any((folder / "metadata").glob("*.metadata.json")):
        kind = "an Iceberg table"
    else:
        return
    raise InputError(
        f"{folder} is {kind}, so reading every file would count old versions of its rows. "
        "Export the current rows, or read the table with Spark or Polars and audit the dataframe."
    )


def is_delta_commit(path: Path) -> bool:
    return path.parent.name == _DELTA_LOG and path.suffix == ".json"


def _delta_has_removals(log: Path) -> bool:
    commits = sorted(log.glob("*.json"))
    # Once the first commits have been folded into a checkpoint, the rest cannot vouch for them.
    starts_late = bool(commits) and commits[0].stem.strip("0") != ""
    if starts_late or (not commits and any(log.glob("*.parquet"))):
        return True
    return any(_DELTA_REMOVAL.search(commit.read_bytes()) for commit in commits)
