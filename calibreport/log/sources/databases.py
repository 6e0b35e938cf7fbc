"""Tells the databases among the inputs from the files, without loading a driver."""

from enum import StrEnum

from calibreport.frozen import frozen
from calibreport.log.sources.opening import Source
from calibreport.shareable import shareable_path

_SQLITE_START = b"SQLite format 3\0"
# It follows a checksum, and a version number with a zero byte follows it.
_DUCKDB_MARK, _DUCKDB_MARK_AT = b"DUCK", 8
_HEAD_BYTES = 20


class DatabaseKind(StrEnum):
    """Each value is also the extra that installs the driver, where one is needed."""

    SQLITE = "sqlite"
    DUCKDB = "duckdb"
    POSTGRES = "postgres"


@frozen
class FoundDatabase:
    kind: DatabaseKind
    location: str  # A local path or a URL.
    title: str  # For messages.
    name: str  # For reports: it has no folder, host or user.


def database_at(url: str) -> FoundDatabase:
    return FoundDatabase(DatabaseKind.POSTGRES, url, url, shareable_path(url))


def database_in(source: Source) -> FoundDatabase | None:
    head = source.raw_head(_HEAD_BYTES)
    if head.startswith(_SQLITE_START):
        kind = DatabaseKind.SQLITE
    elif head.startswith(_DUCKDB_MARK, _DUCKDB_MARK_AT) and head.endswith(b"\0"):
        kind = DatabaseKind.DUCKDB
    else:
        return None
    return FoundDatabase(kind, str(source.path), source.name, source.file_name)
