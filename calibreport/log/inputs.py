"""What the user named as the log and as the labels: files, and the results of queries."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import field
from pathlib import Path
from typing import Protocol

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.formats.detection import open_tables
from calibreport.log.formats.table import Hints, Table
from calibreport.log.sources.databases import FoundDatabase, database_at, database_in
from calibreport.log.sources.finding import FoundFile
from calibreport.log.sources.gathering import gather_files
from calibreport.log.sources.lakes import partition_keys
from calibreport.log.sources.opening import Source
from calibreport.options.addresses import is_postgres
from calibreport.options.parameters import Parameters
from calibreport.origin import FileLeftOut, InputFile


class Fingerprinted(Protocol):
    """A file, or a query's result."""

    @property
    def file_name(self) -> str: ...

    def fingerprint(self, role: str) -> InputFile: ...


@frozen
class Input:
    name: str  # For messages.
    source: Fingerprinted
    tables: Sequence[Table]
    keys: dict[str, str | None] = field(default_factory=dict)  # Those of its partition.


@frozen
class Inputs:
    logs: list[Input]
    labels: list[Input]
    left_out: list[FileLeftOut]


def read_inputs(
    log: Sequence[str],
    label_locations: Sequence[str],
    parameters: Parameters,
    hints: tuple[Hints, Hints],
    cleanup: ExitStack,
) -> Inputs:
    """Files are only opened, but queries are run. `hints` are those of the log and the labels."""
    log_files, log_left_out = _files(log, cleanup)
    label_files, label_left_out = _files(label_locations, cleanup)
    logs = _places(_apart(log_files, label_files), log)
    labels = _places(label_files, label_locations)

    query, label_query, label_flag = parameters.query, parameters.label_query, "--label-query"
    if query and not _databases(logs):
        if label_query or not _databases(labels):
            raise _no_database("--query", "the log is")
        label_query, label_flag = query, "--query"  # Only the labels can be meant.
    if label_query and not _databases(labels):
        if not _databases(logs):
            raise _no_database("--label-query", "the labels and the log are")
        labels += _databases(logs)

    def opened(place: Source | FoundDatabase, *, for_labels: bool) -> Input:
        if isinstance(place, Source):
            tables = open_tables(place, hints[for_labels])
            return Input(place.name, place, tables, partition_keys(place.path))
        from calibreport.log.databases.querying import Request, run_query

        sql, flag = (label_query, label_flag) if for_labels else (query, "--query")
        result = run_query(place, Request(sql, flag, for_labels), parameters, cleanup)
        keys = {} if is_postgres(place.location) else partition_keys(Path(place.location))
        return Input(place.title, result, [result.table], keys)

    return Inputs(
        [opened(place, for_labels=False) for place in logs],
        [opened(place, for_labels=True) for place in labels],
        [*log_left_out, *label_left_out],
    )


def _files(
    locations: Sequence[str], cleanup: ExitStack
) -> tuple[list[FoundFile], list[FileLeftOut]]:
    found = gather_files((one for one in locations if not is_postgres(one)), cleanup)
    return found.files, found.left_out


def _apart(logs: list[FoundFile], labels: list[FoundFile]) -> list[FoundFile]:
    """A folder or a pattern may take in the labels files too. One workbook may also hold both.

    A database stays, since another of its tables may be part of the log.
    """
    taken = {file.identity for file in labels}
    return [file for file in logs if file.identity not in taken or _is_database(file)] or logs


def _is_database(file: FoundFile) -> bool:
    return database_in(Source(file)) is not None


def _places(files: list[FoundFile], locations: Sequence[str]) -> list[Source | FoundDatabase]:
    places = [database_in(source) or source for source in map(Source, files)]
    return [*places, *(database_at(url) for url in locations if is_postgres(url))]


def _databases(places: list[Source | FoundDatabase]) -> list[FoundDatabase]:
    return [place for place in places if isinstance(place, FoundDatabase)]


def _no_database(flag: str, subject: str) -> InputError:
    return InputError(
        f"{flag} is for a SQLite file, a DuckDB file or a PostgreSQL URL, and {subject} none of "
        f"these. Leave it out, or undo a setting with {flag} ''. To choose rows of a file, use "
        "--where."
    )
