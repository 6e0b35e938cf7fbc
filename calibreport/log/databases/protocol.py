"""What a reading needs of a database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import polars as pl

from calibreport.log.databases.query import Query


class Database(ABC):
    """An open connection that cannot write."""

    errors: tuple[type[Exception], ...]  # What its library raises.
    # The positions of the columns that came as text but hold numbers, once the rows are read.
    number_columns: frozenset[int] = frozenset()

    @abstractmethod
    def tables(self) -> list[str]:
        """Its tables and views, each spelt as a query would name it."""

    @abstractmethod
    def run(self, query: Query) -> tuple[Sequence[str], Iterator[pl.DataFrame]]:
        """The result's column names, which may repeat, and its rows in batches of one schema.

        Bytes come only as whole cells, never within a list or a struct.
        """

    @abstractmethod
    def close(self) -> None: ...
