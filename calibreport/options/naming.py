"""Which series of monthly audits a log belongs to. History goes by the series' name.

The name is `--name`; else the file's name without its date; else its folder's. It is worked out
from the path alone, so that a stored audit gives the same answer after its log has gone.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calibreport.options.dated_names import without_date
from calibreport.options.parsers import as_text

STANDARD_INPUT = "-"
# What a report is called when its data has no name.
UNNAMED = "audit"

# Names that any system's log may have, so that only the folder says whose it is.
_COMMONPLACE = r"(?i)data|(log|export|decision|prediction|result|output|score)s?|latest"
_PIPE = r"/dev/stdin|/(dev|proc/.+)/fd/\d+"
_FILE_SUFFIXES = r"(?i)(\.(snappy|zstd|gzip))?(\.[a-z]+|\.\*)?(\.(gz|zst|zip|\*))?$"
# These also end the name of a dataset's folder, and of a log that was rotated: x.log.2026-11-30.
_INNER_SUFFIX = r"(?i)(?<=.)\.(csv|tsv|json|jsonl|ndjson|log|parquet)$"
# What Spark, Hive, Dask, DuckDB, Polars and Arrow call the pieces of one dataset.
_PIECE = r"(?i)part([-_.]?\d.*)?|data_\d+|0[\d_]*|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}.*"
_TIME_KEYS = ("year", "month", "week", "day", "hour")


@dataclass(frozen=True)
class Series:
    name: str
    # For a commonplace name, the folder that says whose log it is, as in fraud/log.csv.
    folder: str | None = None
    # Whether the reports are in that folder too. It is then the project, whatever it is called.
    is_project_folder: bool = False

    @property
    def key(self) -> str:
        """Letter case and the choice of separator do not tell two names apart."""
        return _plain(self.name)

    def matches(self, other: "Series") -> bool:
        if self.key != other.key:
            return False
        if self.folder is None or other.folder is None:
            return True
        is_one_project = self.is_project_folder and other.is_project_folder
        return is_one_project or _plain(self.folder) == _plain(other.folder)


@dataclass(frozen=True)
class _Place:
    """The log, or a folder above it."""

    path: Path
    name: str  # Without its date and suffixes.

    @property
    def is_hive_key(self) -> bool:
        return "=" in self.name

    @property
    def is_commonplace(self) -> bool:
        return re.fullmatch(_COMMONPLACE, self.name) is not None


def find_series(
    name: str | None, logs: Sequence[str], month: str | None, out: str
) -> Series | None:
    """None where nothing names the data, as with a dataframe or a pipe."""
    if name:
        return Series(name)
    if not logs or is_pipe(logs[0]):
        return None
    places = _undated_places(_absolute(logs[0]), month)
    candidates = [place for place in places if not place.is_hive_key]
    if not candidates:
        return None
    *folders, own = candidates

    # A key such as queue=a extends the name, if every file of the log lies under it.
    shared = set.intersection(*(set(_absolute(log).parts) for log in logs))
    keys = [place.name for place in places[places.index(own) + 1 :] if place.path.name in shared]
    name = "_".join([own.name, *keys])

    owners = [folder for folder in folders if not folder.is_commonplace]
    if not own.is_commonplace or not owners:
        return Series(name)
    return Series(name, owners[-1].name, _absolute(out).is_relative_to(owners[-1].path))


def is_pipe(path: str) -> bool:
    """Whether the path is standard input, or a pipe that the shell opened, as with <(command)."""
    return path == STANDARD_INPUT or re.fullmatch(_PIPE, path) is not None


def _undated_places(log: Path, month: str | None) -> list[_Place]:
    """The log's folders from the top, and then the log, less those named only by a date."""
    places = []
    is_date = False
    for path in [*reversed(log.parents[:-1]), log]:
        name: str = as_text(path.name)
        if path == log:
            name = re.sub(_FILE_SUFFIXES, "", name, count=1)
        is_date = _is_date(name, month, follows_date=is_date)
        undated = without_date(name, month)
        is_piece = path == log and re.fullmatch(_PIECE, undated)
        if not is_date and not is_piece:
            places.append(_Place(path, re.sub(_INNER_SUFFIX, "", undated)))
    return places


def _is_date(name: str, month: str | None, *, follows_date: bool) -> bool:
    """Whether a name says nothing but when: 2026-11, date=2026-11-01, or the 11 of 2026/11."""
    key, _, value = name.rpartition("=")
    if follows_date and re.fullmatch(r"\d\d?", value):
        return True
    if key:
        return key.lower() in _TIME_KEYS or without_date(value, month) != value
    return not without_date(value, month)


def _absolute(path: str) -> Path:
    # Unlike pathlib's methods, this settles ".." and yet follows no link.
    return Path(os.path.abspath(path))  # noqa: PTH100


def _plain(name: str) -> str:
    return re.sub(r"[-_. ]+", "-", name).casefold()
