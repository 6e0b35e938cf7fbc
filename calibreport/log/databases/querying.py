"""Runs the query of the log or of the labels, on whichever database was named."""

import re
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.databases.protocol import Database
from calibreport.log.databases.query import Query, period_to_read
from calibreport.log.databases.results import QueryResult, column_names, keep_rows
from calibreport.log.sources.databases import DatabaseKind, FoundDatabase
from calibreport.log.sources.extras import missing_extra, reason_of
from calibreport.log.sources.scratch import cannot_copy, temporary_folder
from calibreport.options.parameters import Parameters

# What ADBC puts round the server's own words.
_DRIVER_NOISE = re.compile(
    r"(?s)^[A-Z_]+: |\[libpq\] |Failed to \w+ query: |\w+ error \[\w+\]: |ERROR: |"
    r"\n\s*(LINE \d+:|Query was:).*"
)
_PERIOD_HINT = " The period's parameters are :since and :until."


@frozen
class Request:
    sql: str | None
    flag: str  # The one that gives the query.
    is_for_labels: bool


def run_query(
    found: FoundDatabase, request: Request, parameters: Parameters, cleanup: ExitStack
) -> QueryResult:
    period = period_to_read(parameters, for_labels=request.is_for_labels)
    query = Query.of(request.sql, request.flag, period) if request.sql else None
    folder = temporary_folder(cleanup)
    with closing(_connect(found, parameters.timezone, folder)) as database:
        try:
            query = query or Query(f"SELECT * FROM {_only_table(database, found, request)}", {})
            names, batches = database.run(query)
        except database.errors as error:
            raise _refusal(found, request, error) from None
        columns = column_names(names, query.literals, request.flag)
        try:
            result = keep_rows(
                found.name, columns, _whole(batches, database, found), folder, database
            )
        except OSError as error:
            raise cannot_copy(found.name, error) from None
    if not result.rows and not request.is_for_labels:
        raise _no_rows(found, query)
    return result


def _connect(found: FoundDatabase, timezone: str, scratch: Path) -> Database:
    kind: type[Database]
    arguments: tuple[object, ...]
    try:
        if found.kind is DatabaseKind.SQLITE:
            from calibreport.log.databases.sqlite import Sqlite

            kind, arguments = Sqlite, (Path(found.location),)
        elif found.kind is DatabaseKind.DUCKDB:
            from calibreport.log.databases.duck import Duck

            kind, arguments = Duck, (Path(found.location), timezone, scratch / "spill")
        else:
            from calibreport.log.databases.postgres import Postgres

            kind, arguments = Postgres, (found.location, timezone)
    except ImportError:
        raise missing_extra(found.title, found.kind.value) from None
    try:
        return kind(*arguments)
    except kind.errors as error:
        remedy = "Check that it is whole, and that no program has it open for writing."
        if found.kind is DatabaseKind.POSTGRES:
            remedy = "Check the address. The password comes from PGPASSWORD or ~/.pgpass."
        raise InputError(f"Cannot open {found.title}: {_reason(error)}. {remedy}") from None


def _only_table(database: Database, found: FoundDatabase, request: Request) -> str:
    tables = database.tables()
    if not tables:
        raise InputError(f"{found.title} has no tables. Check that it is the right database.")
    if len(tables) > 1:
        example = shlex.quote(f"SELECT * FROM {tables[0]}")
        role = "labels" if request.is_for_labels else "log"
        names = quoted(table.replace('"', "") for table in tables)
        raise InputError(
            f"{found.title} has several tables: {names}. "
            f"Say which holds the {role}, as in: {request.flag} {example}"
        )
    return tables[0]


def _whole(
    batches: Iterator[pl.DataFrame], database: Database, found: FoundDatabase
) -> Iterator[pl.DataFrame]:
    """The rows that came before a failure are no log."""
    try:
        yield from batches
    except database.errors as error:
        remedy = "Correct the query or the data."
        if found.kind is DatabaseKind.POSTGRES:
            remedy = "If the connection was lost, run again; otherwise correct the query."
        raise InputError(
            f"Reading {found.title} stopped before the last row: {_reason(error)}. Nothing was "
            f"audited. {remedy}"
        ) from None


def _refusal(found: FoundDatabase, request: Request, error: Exception) -> InputError:
    if not request.sql:
        return InputError(f"Cannot read {found.title}: {_reason(error)}. Check the database.")
    has_placeholder = re.search(r"(?<![:\w])[:$@]\w|\?|%[s(]", request.sql)
    return InputError(
        f"{request.flag} failed on {found.title}: {_reason(error)}. It must be one query that "
        f"only reads.{_PERIOD_HINT if has_placeholder else ''}"
    )


def _no_rows(found: FoundDatabase, query: Query) -> InputError:
    if not query.period:
        return InputError(f"{found.title} gave no rows. Check the table, or --query.")
    days = " and ".join(f":{name} = {day}" for name, day in query.period.items())
    hint = ""
    if found.kind is DatabaseKind.SQLITE:
        hint = " If the times are seconds since 1970, compare them with unixepoch(:since)."
    return InputError(f"{found.title} gave no rows with {days}. Check the query.{hint}")


def _reason(error: Exception) -> str:
    return reason_of(Exception(_DRIVER_NOISE.sub("", str(error))))
