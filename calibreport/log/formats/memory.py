"""What Python hands over in place of a file: dataframes, Arrow streams, records and arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any

import orjson
import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.formats.arrays import ArrayTable, check_alignment
from calibreport.log.formats.frames import FrameTable
from calibreport.log.formats.json.records import JsonRecords, as_blocks
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.table import LINE, Hints, Selection, Table, Values


@frozen
class InMemory:
    """A log or its labels, and arrays that stand beside it as further columns."""

    data: Any  # As `readable` returns it.
    arrays: Mapping[str, Any] = field(default_factory=dict)

    @property
    def column_names(self) -> list[str]:
        """Those at the top; of records, the first one's."""
        if isinstance(self.data, pl.DataFrame | pl.LazyFrame):
            return self.data.collect_schema().names()
        return [str(name) for name in (self.data[0] if isinstance(self.data, list) else self.data)]

    @property
    def rows(self) -> int:
        if isinstance(self.data, pl.LazyFrame):
            return int(self.data.select(pl.len()).collect().item())
        is_columns = isinstance(self.data, Mapping)
        return len(next(iter(self.data.values()), ()) if is_columns else self.data)


def readable(data: Any, name: str) -> Any:
    """The data as a Polars frame, named columns or a list of dicts. All can be read many times."""
    kind = type(data)  # The data itself may offer its columns as attributes.
    is_series = hasattr(kind, "value_counts") and not hasattr(kind, "columns")
    if isinstance(data, pl.DataFrame | pl.LazyFrame) or (hasattr(kind, "items") and not is_series):
        return data
    if getattr(getattr(data, "dtype", None), "names", None):  # A structured numpy array.
        return {column: data[column] for column in data.dtype.names}
    if hasattr(data, "__arrow_c_stream__") and not is_series:
        try:
            return pl.DataFrame(data)
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"A column of the {name} cannot be read: {str(error).partition('.')[0]}. "
                "Select only the columns that the audit needs."
            ) from None
    records = [as_dict(item) for item in data] if isinstance(data, Iterable) else []
    if not any(records):
        raise InputError(
            f"Cannot read a {type(data).__name__} as the {name}: it has no rows with named fields. "
            "Give a path, a dataframe, an Arrow table or a list of dicts. Give arrays by their "
            "roles, as in audit(confidence=p, correct=y)."
        )
    return records


def table_of(given: InMemory, name: str, hints: Hints) -> Table:
    table: Table
    if isinstance(given.data, pl.DataFrame | pl.LazyFrame):
        table = FrameTable(given.data.lazy(), name)
    elif isinstance(given.data, list):
        table = JsonTable(JsonRecords(name, as_blocks(given.data, record_as_line), hints))
    else:
        table = ArrayTable(given.data, name)
    return _WithArrays(table, given) if given.arrays else table


class _WithArrays(Table):
    def __init__(self, table: Table, given: InMemory) -> None:
        rows = given.rows
        for name, array in given.arrays.items():
            if len(array) != rows:
                raise InputError(
                    f"The data has {rows:,} rows, but {name} has {len(array):,} values. "
                    "Give one value for every row."
                )
        check_alignment({"the data": given.data, **given.arrays})
        self._table = table
        self._arrays = ArrayTable(given.arrays)
        self.name = table.name
        self.columns = [*table.columns, *self._arrays.columns]
        self.outer_columns = table.outer_columns
        self.nested_columns = table.nested_columns

    @property
    def regular_columns(self) -> list[str]:
        return [*self._table.regular_columns, *self._arrays.regular_columns]

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        own = self._own(selection)
        if not own:
            return self._arrays.batches(selection)
        return map(self._completer(selection), self._table.batches(own))

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        if not names or set(names) & set(self._arrays.columns):
            return super().with_values(selection, names)
        complete = self._completer(selection)
        parts = self._table.with_values(self._own(selection), names)
        return ((complete(batch), values) for batch, values in parts)

    def holds_numbers(self, column: str) -> bool:
        return (self._arrays if column in self._arrays.columns else self._table).holds_numbers(
            column
        )

    def _own(self, selection: Selection) -> Selection:
        return {cell: name for cell, name in selection.items() if name not in self._arrays.columns}

    def _completer(self, selection: Selection) -> Callable[[pl.DataFrame], pl.DataFrame]:
        """A function that gives a batch of the table its rows of the selected arrays."""
        beside = {cell: name for cell, name in selection.items() if name in self._arrays.columns}
        if not beside:
            return lambda batch: batch
        arrays = pl.concat(self._arrays.batches(beside)).select(list(beside))
        return lambda batch: batch.hstack(arrays[batch[LINE] - 1])


def as_dict(record: Any) -> dict[Any, Any]:
    """The fields of a mapping, a database's row, a named tuple or an object; else none."""
    if hasattr(record, "keys") and not hasattr(type(record), "columns"):
        return record if isinstance(record, dict) else dict(record)
    if hasattr(record, "_asdict"):
        return dict(record._asdict())
    if hasattr(record, "__dataclass_fields__"):
        return {name: getattr(record, name) for name in record.__dataclass_fields__}
    return dict(record.model_dump()) if hasattr(record, "model_dump") else {}


def record_as_line(record: dict[Any, Any]) -> bytes:
    try:
        return orjson.dumps(record, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise InputError(f"A record cannot be read: {error}. Give that value as text.") from None


def _plain(value: Any) -> Any:
    """Something that JSON can hold, for a value that it cannot."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return as_dict(value) or str(value)
