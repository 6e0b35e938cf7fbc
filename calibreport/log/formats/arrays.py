"""Columns of pandas, numpy or plain Python, converted only when they are wanted."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.layout import CLASS_CELLS
from calibreport.log.formats.table import (
    BATCH_ROWS,
    FIRST_ROWS,
    VALUE_ROWS,
    Selection,
    Table,
    Values,
    are_numbers,
    batch_of,
    line_numbers,
)


class ArrayTable(Table):
    def __init__(self, data: Any, name: str = "data") -> None:
        self.name = name
        self._arrays: dict[str, list[Any]] = {}  # A pandas frame may repeat a name.
        for column, array in data.items():
            self._arrays.setdefault(str(column), []).append(array)
        levels = _index_levels(data)
        self.outer_columns = tuple(name for name in levels if name not in self._arrays)
        self._arrays |= {name: [levels[name]] for name in self.outer_columns}
        self.columns = list(self._arrays)

    @property
    def regular_columns(self) -> list[str]:
        return [name for name, arrays in self._arrays.items() if getattr(arrays[0], "ndim", 1) == 1]

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        return self._whole(selection, {}).iter_slices(BATCH_ROWS)

    def _whole(self, selection: Selection, other_lengths: dict[str, int]) -> pl.DataFrame:
        cells = {cell: self._column(name, cell) for cell, name in selection.items()}
        lengths = other_lengths | {selection[cell]: len(column) for cell, column in cells.items()}
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
            raise InputError(
                f"The arrays differ in length ({listed}). "
                "Give one value of each for every decision."
            )
        check_alignment({name: self._arrays[name][0] for name in lengths})
        return batch_of(cells, line_numbers(1, max(lengths.values())))

    def with_values(
        self, selection: Selection, names: Sequence[str]
    ) -> Iterator[tuple[pl.DataFrame, Values]]:
        values = {name: _as_list(self._arrays[name][0]) for name in names}
        lengths = {name: len(own) for name, own in values.items()}
        first = 0
        for part in self._whole(selection, lengths).iter_slices(VALUE_ROWS):
            yield part, {name: own[first : first + len(part)] for name, own in values.items()}
            first += len(part)

    def holds_numbers(self, column: str) -> bool:
        array = self._arrays[column][0]
        if getattr(getattr(array, "dtype", None), "kind", "O") in "iuf":
            return True
        head = _head(array)
        values = head.to_pylist() if hasattr(head, "to_pylist") else _as_list(head)
        return are_numbers(values)

    def _first_batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        arrays = {name: self._arrays[name][0] for name in selection.values()}
        heads = {name: _head(array) for name, array in arrays.items()}
        return ArrayTable(heads).batches(selection)

    def _column(self, name: str, cell: str) -> pl.Series:
        convert = _series_or_lists if cell.startswith(CLASS_CELLS) else _series
        first, *others = (convert(name, array) for array in self._arrays[name])
        if not all(first.equals(other) for other in others):
            raise InputError(
                f"The data has several columns named {name!r}, and they differ. Rename all but one."
            )
        return first


def _as_list(array: Any) -> list[Any]:
    if isinstance(array, pl.Series):
        return array.to_list()
    return list(array.tolist() if hasattr(array, "tolist") else array)


def _index_levels(data: Any) -> Mapping[str, Any]:
    """The parts of a pandas index that say something: those with a name, and times."""
    index = getattr(data, "index", None)
    levels = {}
    for position, name in enumerate(getattr(index, "names", [])):
        values = data.index.get_level_values(position)
        if name is not None:
            levels[str(name)] = values
        elif values.dtype.kind == "M":
            levels["time"] = values
    return levels


def check_alignment(arrays: Mapping[str, Any]) -> None:
    """Values are paired by position, so pandas indexes must not say that they pair otherwise."""
    indexes = [(name, array.index) for name, array in arrays.items() if hasattr(array, "iloc")]
    for (name, index), (other_name, other) in combinations(indexes, 2):
        if index.equals(other):
            continue
        if index.nlevels == other.nlevels and index.isin(other).all():
            problem = "the same index in different orders"
        elif _only_counts(index) or _only_counts(other):  # As in pd.Series(p) beside y_test.
            continue
        else:
            problem = "different indexes"
        raise InputError(
            f"{name.capitalize()} and {other_name} have {problem}. Align them with reindex(); or, "
            "if they are already in the same order, pass them with to_numpy()."
        )


def _only_counts(index: Any) -> bool:
    """Whether it is the index that pandas gives by default, which names no row."""
    return bool(index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index))))


def _head(values: Any) -> Any:
    by_position = getattr(values, "iloc", values)
    return by_position[:FIRST_ROWS] if hasattr(by_position, "__getitem__") else values


def _series_or_lists(name: str, values: Any) -> pl.Series:
    """As `_series`, but a row may be a list of numbers."""
    if isinstance(values, pl.Series):
        return values
    if type(values).__module__.startswith("pyarrow"):
        return pl.Series(values)
    if getattr(values, "ndim", 1) == 2:
        matrix = np.ascontiguousarray(values)
        return pl.Series(matrix if matrix.dtype == np.float32 else _floats(name, matrix))
    is_numeric = getattr(getattr(values, "dtype", None), "kind", "O") != "O"
    first = None if is_numeric else next((row for row in values if np.ndim(row) > 0), None)
    if first is None or not len(first):
        return _series(name, values)
    if isinstance(first[0], Mapping | str):  # Such lists are read as text, as objects are.
        return pl.Series([str(list(row)) if np.ndim(row) else None for row in values])
    rows = [_floats(name, row) if np.ndim(row) == 1 else np.empty(0) for row in values]
    return pl.Series(rows, dtype=pl.List(pl.Float64))


def _floats(name: str, values: Any) -> Any:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold a number for each class of each decision.") from None


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if type(values).__module__.startswith("pyarrow") and not values.type.num_fields:
        return pl.Series(values)  # Through numpy, whole numbers beside a null would lose digits.
    if getattr(getattr(values, "dtype", None), "tz", None):
        times = getattr(values, "dt", values)  # An index has these methods itself.
        return _series(name, times.tz_convert(None)).dt.replace_time_zone("UTC")
    if np.ma.is_masked(values):
        is_masked = pl.Series(np.ma.getmaskarray(values))
        return _series(name, values.data).set(is_masked, None)
    if hasattr(values, "isna") and np.asarray(values).dtype.kind == "O":
        values = np.where(values.isna(), None, np.asarray(values))  # type: ignore[call-overload]
    try:
        array = np.asarray(values)
    except ValueError:  # Its items are lists of different lengths.
        array = np.empty((0, 0))
    if array.shape[1:] == (1,):  # As a network with one output gives it, or frame[["y"]].
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"{name} must be a flat array, one value a decision. "
            "Give a probability for each class as `probabilities`."
        )
    if array.dtype.kind == "M":
        return pl.Series(array.astype("datetime64[us]"))
    if array.dtype.kind in "biuf":
        return pl.Series(array)
    items = array.tolist()
    first = next((item for item in items if item is not None), None)
    if isinstance(first, bytes):
        return pl.Series(items, dtype=pl.Binary, strict=False)
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)
