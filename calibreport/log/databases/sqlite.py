"""SQLite files."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType
from typing import Any

import polars as pl

from calibreport.log.databases.protocol import Database
from calibreport.log.databases.query import Query, identifier
from calibreport.log.decisions.values import as_text
from calibreport.log.formats.table import FIRST_ROWS, are_numbers

# Python's objects take many times the room of a column, so batches are small.
_BATCH_CELLS = 200_000
_DTYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bytes: pl.Binary}
_TABLES = """
    SELECT name FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name
"""
# How long to wait for a writer to finish.
_LOCK_SECONDS = 30


class Sqlite(Database):
    errors = (sqlite3.Error,)

    def __init__(self, path: Path) -> None:
        address = f"{path.absolute().as_uri()}?mode=ro"
        self._connection = sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS)

    def tables(self) -> list[str]:
        names = self._connection.execute(_TABLES).fetchall()
        return [identifier(name) for (name,) in names]

    def run(self, query: Query) -> tuple[Sequence[str], Iterator[pl.DataFrame]]:
        days = {name: day.isoformat() for name, day in query.period.items()}
        cursor = self._connection.execute(query.spelt(":{}"), days)
        names = [column[0] for column in cursor.description]
        return names, self._batches(cursor, _BATCH_CELLS // len(names))

    def close(self) -> None:
        self._connection.close()

    def _batches(self, cursor: sqlite3.Cursor, size: int) -> Iterator[pl.DataFrame]:
        while rows := cursor.fetchmany(size):
            columns = dict(enumerate(zip(*rows, strict=True)))
            self.number_columns |= {
                at for at, cells in columns.items() if are_numbers(cells[:FIRST_ROWS])
            }
            yield pl.DataFrame({str(at): _text(cells) for at, cells in columns.items()})


def _text(cells: Sequence[Any]) -> pl.Series:
    """Any cell may have any type, whatever its column declares. Each is read as a CSV has it."""
    kinds = set(map(type, cells)) - {NoneType} or {str}
    texts = []
    for kind in kinds:
        own = cells if len(kinds) == 1 else [one if type(one) is kind else None for one in cells]
        texts.append(as_text(pl.Series(own, dtype=_DTYPES[kind])))
    return pl.select(pl.coalesce(texts)).to_series()
