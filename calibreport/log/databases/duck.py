"""DuckDB files."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb
import polars as pl
import pyarrow

from calibreport.log.databases.protocol import Database
from calibreport.log.databases.query import Query, identifier

_BATCH_ROWS = 100_000
_SETTINGS = {
    "autoinstall_known_extensions": False,  # An audit downloads no code.
    "python_enable_replacements": False,  # Or a missing table could be one of our variables.
    # It would otherwise cache all that it scans. What does not fit goes to the temporary folder.
    "memory_limit": "512MB",
}
_TABLES = """
    SELECT table_catalog, table_schema, table_name FROM information_schema.tables
    WHERE table_catalog = current_database() ORDER BY ALL
"""
# Polars cannot take these types, or would misread them.
_ODD_TYPE = re.compile(
    r"\b(INTERVAL|BIT|UNION|BIGNUM|VARINT|U?HUGEINT|VARIANT|GEOMETRY|ENUM|TIME WITH|BLOB)\b"
)
_TIME_TYPE = re.compile(r"DATE|TIMESTAMP[\w ]*")
_NESTED_TYPE = re.compile(r"(STRUCT|MAP|VARIANT)\b.*|.*\]")


class Duck(Database):
    errors = (duckdb.Error, pyarrow.ArrowException, OSError)

    def __init__(self, path: Path, timezone: str, scratch: Path) -> None:
        settings = _SETTINGS | {"temp_directory": str(scratch)}
        # Attached, the file can be read beside other read-only connections of this process.
        self._connection = duckdb.connect(config=settings)  # type: ignore[arg-type]
        literal = str(path.absolute()).replace("'", "''")
        try:
            self._connection.execute(f"ATTACH '{literal}' (TYPE duckdb, READ_ONLY)")
            ((name,),) = self._connection.execute(
                "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"
            ).fetchall()
            self._connection.execute(f"USE {identifier(name)}")
            self._connection.execute("SET TimeZone = ?", [timezone])
            # In a notebook without ipywidgets, DuckDB refuses this, but has no bar either.
            with suppress(duckdb.InvalidInputException):
                self._connection.execute("SET enable_progress_bar = false")
        except duckdb.Error:
            self._connection.close()
            raise

    def tables(self) -> list[str]:
        names = self._connection.execute(_TABLES).fetchall()
        # A schema may have the database's own name, and then only the whole path is clear.
        return [
            ".".join(map(identifier, name[2:] if name[1] == "main" else name)) for name in names
        ]

    def run(self, query: Query) -> tuple[Sequence[str], Iterator[pl.DataFrame]]:
        # Bound to the query itself, the values would make DuckDB hold the whole result.
        for name, day in query.period.items():
            self._connection.execute(f"SET VARIABLE {name} = ?", [day])
        text = query.spelt("getvariable('{}')")
        described = self._connection.execute(f"DESCRIBE ({text})").fetchall()
        aliases = [f"c{at}" for at in range(len(described))]
        cells = [_cell(alias, column[1]) for alias, column in zip(aliases, described, strict=True)]
        rows = self._connection.sql(
            f"SELECT {', '.join(cells)} FROM ({text}) AS result({', '.join(aliases)})"
        )
        batches = (pl.DataFrame(batch) for batch in rows.to_arrow_reader(_BATCH_ROWS))
        return [column[0] for column in described], batches

    def close(self) -> None:
        self._connection.close()


def _cell(alias: str, sql_type: str) -> str:
    if _TIME_TYPE.fullmatch(sql_type):  # Polars has no infinite times.
        return f"CASE WHEN isfinite({alias}::TIMESTAMP) THEN {alias} END AS {alias}"
    if sql_type == "BLOB" or not _ODD_TYPE.search(sql_type):
        return alias
    value = f"to_json({alias})" if _NESTED_TYPE.fullmatch(sql_type) else alias
    return f"{value}::VARCHAR AS {alias}"
