"""PostgreSQL, through ADBC. libpq finds the password in the environment."""

from collections.abc import Iterator, Sequence

import adbc_driver_postgresql.dbapi as adbc
import polars as pl
import pyarrow

from calibreport.log.databases.protocol import Database
from calibreport.log.databases.query import Query

# A table's partitions are not further tables, and nor are those that an extension brought.
_TABLES = """
    SELECT relation.oid::regclass::text
    FROM pg_class AS relation JOIN pg_namespace AS schema ON schema.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition
      AND nspname !~ '^(pg_|information_schema$)'
      AND relation.oid NOT IN (
        SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass
      )
    ORDER BY 1
"""
_TYPE_NAME = b"POSTGRESQL:type"
# These arrive as what they are. The server spells out any other type, as its own export would.
_PLAIN_TYPES = {"bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar"}
_TIME_TYPES = {"date", "timestamp", "timestamptz"}


class Postgres(Database):
    # A failure among the rows comes through Arrow, as an OSError.
    errors = (adbc.Error, pyarrow.ArrowException, OSError)

    def __init__(self, url: str, timezone: str) -> None:
        self._connection = adbc.connect(url)
        self._cursor = self._connection.cursor()
        try:
            # The transaction is never committed.
            self._cursor.execute("SET TRANSACTION READ ONLY")
            self._set("TimeZone", timezone)
            self._set("client_encoding", "UTF8")
        except adbc.Error:
            self.close()
            raise

    def tables(self) -> list[str]:
        self._cursor.execute(_TABLES)
        return [name for (name,) in self._cursor.fetchall()]

    def run(self, query: Query) -> tuple[Sequence[str], Iterator[pl.DataFrame]]:
        # The driver streams a result by COPY, which takes no parameters. Given any, it would hold
        # the whole result. So the days are bound to settings of the transaction.
        for name, day in query.period.items():
            self._set(f"calibreport.{name}", day.isoformat())
        text = query.spelt("(current_setting('calibreport.{}')::date)")
        schema = self._cursor.adbc_execute_schema(text)
        self.number_columns = frozenset(
            at for at, field in enumerate(schema) if field.metadata[_TYPE_NAME] == b"numeric"
        )
        aliases = [f"c{at}" for at in range(len(schema))]
        cells = [
            f"{_cell(alias, field.metadata[_TYPE_NAME].decode())} AS {alias}"
            for alias, field in zip(aliases, schema, strict=True)
        ]
        self._cursor.execute(
            f"SELECT {', '.join(cells)} FROM ({text}) AS result({', '.join(aliases)})"
        )
        return schema.names, (pl.DataFrame(batch) for batch in self._cursor.fetch_record_batch())

    def close(self) -> None:
        self._cursor.close()
        self._connection.close()

    def _set(self, name: str, value: str) -> None:
        self._cursor.execute("SELECT set_config($1, $2, true)", (name, value))
        self._cursor.fetchall()


def _cell(alias: str, sql_type: str) -> str:
    """An array's type is that of its items, after an underscore."""
    if sql_type in _TIME_TYPES:  # The driver turns infinity into an overflowed number.
        return f"CASE WHEN isfinite({alias}) THEN {alias} END"
    if sql_type == "bytea" or sql_type.removeprefix("_") in _PLAIN_TYPES:
        return alias
    if sql_type == "_numeric":
        return f"{alias}::float8[]"
    is_nested = sql_type.startswith("_") or sql_type == "record"
    return f"to_json({alias})::text" if is_nested else f"{alias}::text"
