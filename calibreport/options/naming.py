"""Which series of monthly audits a log belongs to. History goes by the series' name.

The name is `--name`; else the file's name without its date; else its folder's. It is worked out
from the path alone, so that a stored audit gives the same answer after its log has gone.
A database holds many logs, so there the query must be the same too.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from calibreport.frozen import frozen
from calibreport.options.addresses import database_name, is_postgres, is_url, server_of
from calibreport.options.dated_names import without_date
from calibreport.options.parsers import as_text

STANDARD_INPUT = "-"
# What a report is called when its data has no name.
UNNAMED = "audit"

# Names that any system's log may have, so that only the folder says whose it is.
_COMMONPLACE_WORD = (
    r"(log|export|decision|prediction|pred|result|output|score|event|record|response|answer|"
    r"extract|dump|sample|report|file|table|run|eval|model|audit)s?|"
    r"data(set)?|latest|current|final|all|raw|out|batch|daily|weekly|monthly"
)
_COMMONPLACE = rf"(?i)({_COMMONPLACE_WORD})([-_. ]?({_COMMONPLACE_WORD}))*"
# Folders that only hold files, and so do not say whose they are. Even daily/ and weekly/ might.
_CONTAINER = r"(?i)data|(log|export|decision|prediction|result|output|score)s?|latest"
# What browsers and file managers add to a name that is taken.
_COPY_MARK = r"(?i)( ?\(\d{1,3}\)| - cop(y|ia)|(?<=\d) cop(y|ia)( \d+)?)+$"
_PIPE = r"/dev/stdin|/(dev|proc/.+)/fd/\d+"
_FILE_SUFFIXES = r"(?i)(\.(snappy|zstd|gzip))?(\.[a-z]+|\.sqlite3|\.\*)?(\.(gz|zst|zip|\*))?$"
# These also end the name of a dataset's folder, and of a log that was rotated: x.log.2026-11-30.
_INNER_SUFFIX = r"(?i)(?<=.)\.(csv|tsv|json|jsonl|ndjson|log|parquet)$"
# What Spark, Hive, Dask, DuckDB, Polars and Arrow call the pieces of one dataset.
_PIECE = r"(?i)part([-_.]?\d.*)?|data_\d+|0[\d_]*|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}.*"
_TIME_KEYS = ("year", "month", "week", "day", "hour")


@frozen
class Series:
    name: str
    # For a commonplace name, the folder that says whose log it is, as in fraud/log.csv.
    folder: str | None = None
    # Whether the reports are in that folder too. It is then the project, whatever it is called.
    is_project_folder: bool = False
    # The Hive folders that hold the whole log, such as queue=a. Their values are cells, so they
    # tell series apart but are no part of the name, which gets shared.
    partition: tuple[str, ...] = ()
    # For a database: its server and the query. They too tell series apart, and are not shared.
    selection: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """Letter case and the choice of separator do not tell two names apart."""
        return _plain(self.name)

    def matches(self, other: "Series") -> bool:
        if self.key != other.key or self.partition != other.partition:
            return False
        if self.selection != other.selection:
            return False
        if self.folder is None or other.folder is None:
            return True
        is_one_project = self.is_project_folder and other.is_project_folder
        return is_one_project or _plain(self.folder) == _plain(other.folder)


@frozen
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
    name: str | None, logs: Sequence[str], month: str | None, out: str, query: str | None = None
) -> Series | None:
    """None where nothing names the data, as with a dataframe or a pipe."""
    if name:
        return Series(name)
    if not logs or is_pipe(logs[0]):
        return None
    # The layout of a query does not matter.
    selection = (" ".join(query.rstrip(";").split()),) if query else ()
    if is_postgres(logs[0]):
        database = database_name(logs[0])
        return Series(database, selection=(server_of(logs[0]), *selection)) if database else None
    series = _series_of_files(logs, month, out)
    return series and replace(series, selection=selection)


def compile_patterns() -> None:
    """The first name takes a while, so a caller that has time to spare can get that done."""
    _series_of_files(["/logs/log-1.csv"], None, "/")


def _series_of_files(logs: Sequence[str], month: str | None, out: str) -> Series | None:
    shared = set.intersection(*(set(_absolute(log).parts) for log in logs))
    places = _undated_places(_absolute(logs[0]), month, shared)
    candidates = [place for place in places if not place.is_hive_key]
    if not candidates:
        return None
    *folders, own = candidates

    keys = [place.name for place in places[places.index(own) + 1 :] if place.path.name in shared]
    series = Series(own.name, partition=tuple(keys))

    owners = [folder for folder in folders if not re.fullmatch(_CONTAINER, folder.name)]
    if not own.is_commonplace or not owners:
        return series
    owner = owners[-1]
    is_project_folder = _absolute(out).is_relative_to(owner.path)
    return replace(series, folder=owner.name, is_project_folder=is_project_folder)


def is_pipe(path: str) -> bool:
    """Whether the path is standard input, or a pipe that the shell opened, as with <(command)."""
    return path == STANDARD_INPUT or re.fullmatch(_PIPE, path) is not None


def _undated_places(log: Path, month: str | None, shared: set[str]) -> list[_Place]:
    """The log's folders from the top, and then the log, less those named only by a date.

    `shared` has the parts of the path that all the audit's logs have in common.
    """
    places = []
    is_date = False
    for path in [*reversed(log.parents[:-1]), log]:
        name: str = as_text(path.name)
        if path == log:
            name = re.sub(_FILE_SUFFIXES, "", name, count=1)
            name = re.sub(_COPY_MARK, "", name) or name
        undate = partial(without_date, month=month, is_one_of_many=path.name not in shared)
        is_date = _is_date(name, undate, follows_date=is_date)
        undated = undate(name)
        is_piece = path == log and re.fullmatch(_PIECE, undated)
        if not is_date and not is_piece:
            places.append(_Place(path, re.sub(_INNER_SUFFIX, "", undated)))
    return places


def _is_date(name: str, undate: Callable[[str], str], *, follows_date: bool) -> bool:
    """Whether a name says nothing but when: 2026-11, date=2026-11-01, or the 11 of 2026/11."""
    key, _, value = name.rpartition("=")
    if follows_date and re.fullmatch(r"\d\d?", value):
        return True
    return key.lower() in _TIME_KEYS or not undate(unquote(value))


def _absolute(path: str) -> Path:
    if is_url(path):  # A bucket is the top folder.
        path = "/" + path.rpartition("://")[2]
    # Unlike pathlib's methods, this settles ".." and yet follows no link.
    return Path(os.path.abspath(path))  # noqa: PTH100


def _plain(name: str) -> str:
    return re.sub(r"[-_. ]+", "-", name).casefold()
