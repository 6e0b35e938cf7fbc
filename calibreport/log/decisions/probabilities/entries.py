"""Reads class probabilities, in any shape, as one run of named numbers for each row."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import orjson
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.classes import Shape
from calibreport.log.decisions.values import as_shares, as_text, nulls
from calibreport.statistics.arrays import Floats, Integers

# Text is JSON, or what Python, numpy and PostgreSQL print.
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
# A key ends where a value follows, since Polars gives an inner object's keys without escapes.
_PAIR = r"""(?s)(?:".*?"|'.*?'|[^\s,:{}\[\]"']+)\s*:\s*[^,{}\[\]]+"""
# Text that was cut short may have lost the likeliest class, and deeper values are no probabilities.
_UNREADABLE = r"""[^}\]]$|["']\s*:\s*[{\[]|^\[\s*\{|\}\s*[,\]]\s*(\{|$)"""
_NUMBER = r"[-+.\deE]+"
# An item such as {"label": "cat", "score": 0.9}, with its two fields in either order.
_NAME_FIRST = rf"\{{\s*{_QUOTED}\s*:\s*({_QUOTED})\s*,\s*{_QUOTED}\s*:\s*({_NUMBER})\s*\}}"
_NUMBER_FIRST = rf"\{{\s*{_QUOTED}\s*:\s*({_NUMBER})\s*,\s*{_QUOTED}\s*:\s*({_QUOTED})\s*\}}"
_NULLS = ["null", "None"]


@frozen
class Entries:
    """The rows' entries end to end. Each row has at least one, which may be unreadable."""

    lengths: Integers  # Of each row.
    values: Floats  # As written; NaN where there is no number.
    codes: Integers  # Each entry's class, as an index into `names`.
    names: Sequence[str]

    @cached_property
    def starts(self) -> Integers:
        starts: Integers = self.lengths.cumsum() - self.lengths
        return starts

    @cached_property
    def rows(self) -> Integers:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)


def shape_of(cells: pl.Series) -> Shape | None:
    """Whether a column holds lists or objects, going by most of its cells. None for neither."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        return Shape.OBJECT if isinstance(cells.dtype.inner, pl.Struct) else Shape.LIST
    if isinstance(cells.dtype, pl.Struct | pl.Map):
        return Shape.OBJECT
    if cells.dtype != pl.String:
        return None
    text = cells.str.strip_chars().replace("", None).drop_nulls()
    nested = text.filter(text.str.contains(r"^[\[{(]"))
    if 2 * len(nested) <= len(text):
        return None
    return Shape.OBJECT if 2 * nested.str.contains(":").sum() > len(nested) else Shape.LIST


def entries_of(columns: Sequence[pl.Series], shape: Shape, names: Sequence[str]) -> Entries:
    """`names` are those of the columns or of a list's items. Without any, positions serve."""
    if shape is Shape.LIST:
        return _of_lists(columns[0], names)
    if shape is Shape.OBJECT:
        return _of_objects(columns[0]) if len(columns) == 1 else _of_two_lists(*columns)
    if len({column.dtype for column in columns}) > 1:
        columns = [as_text(column) for column in columns]
    cells = pl.concat(columns, rechunk=True)
    values = _numbers(cells)
    height, width = len(columns[0]), len(columns)
    values = values.reshape(width, height).T.ravel()
    codes = np.tile(np.arange(width), height)
    if shape is Shape.COLUMNS:
        return Entries(np.full(height, width), values, codes, names)
    is_present = cells.is_not_null().to_numpy().reshape(width, height).T.copy()
    is_present[:, 0] |= ~is_present.any(1)
    kept = is_present.ravel()
    return Entries(is_present.sum(1), values[kept], codes[kept], names)


def _numbers(cells: pl.Series) -> Floats:
    return as_shares(cells, 1).values.to_numpy()


def _of_lists(cells: pl.Series, names: Sequence[str]) -> Entries:
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    elif not isinstance(cells.dtype, pl.List):
        cells = _plain_text(cells).str.extract_all(r"""[^\s,;\[\]{}()"']+""")
    if names:  # A list of another length cannot be matched with the names.
        cells = pl.select(pl.when(cells.list.len() == len(names)).then(cells)).to_series()
    lengths, items = _end_to_end(cells)
    starts = lengths.cumsum() - lengths
    codes = np.arange(len(items)) - np.repeat(starts, lengths)
    positions = [str(position) for position in range(lengths.max(initial=0))]
    return Entries(lengths, _numbers(items), codes, names or positions)


def name_lists(cells: pl.Series) -> pl.Series:
    """Each row's list of names, as text."""
    if isinstance(cells.dtype, pl.List | pl.Array):
        return cells.cast(pl.List(pl.String))
    items = _plain_text(cells).str.extract_all(rf"""{_QUOTED}|[^\s,;\[\]{{}}()"']+""")
    plain = {item: _unquoted(item) for item in _end_to_end(items)[1].drop_nulls().unique()}
    return items.list.eval(pl.element().replace(plain))


def _of_two_lists(numbers: pl.Series, names: pl.Series) -> Entries:
    """The second list names the items of the first. If their lengths differ, it is unreadable."""
    entries, lists = _of_lists(numbers, ()), name_lists(names)
    is_matched = (lists.list.len() == pl.Series(entries.lengths)).fill_null(False).to_numpy()
    lengths, keys = _end_to_end(lists)
    values = np.full(len(keys), np.nan)
    values[np.repeat(is_matched, lengths)] = entries.values[is_matched[entries.rows]]
    codes, written = _coded(keys)
    return Entries(lengths, values, codes, written.to_list())


def _coded(keys: pl.Series) -> tuple[Integers, pl.Series]:
    """Each key as an index into the distinct ones, and those."""
    keys = as_text(keys).fill_null("")
    written = keys.unique(maintain_order=True)
    return keys.cast(pl.Enum(written)).to_physical().to_numpy().astype(np.int64), written


def _of_objects(cells: pl.Series) -> Entries:
    if isinstance(cells.dtype, pl.Struct):
        fields = cells.struct.unnest()
        return entries_of(fields.get_columns(), Shape.FIELDS, fields.columns)
    if isinstance(cells.dtype, pl.Map):
        cells = cells.map.entries()
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        lengths, items = _end_to_end(cells)
        keys, values = _key_and_value(items)
    else:
        text = _plain_text(cells)
        if text.str.starts_with("[").any():
            text = text.str.replace_all(_NAME_FIRST, "$1: $2")
            text = text.str.replace_all(_NUMBER_FIRST, "$2: $1")
        text = text.set(text.str.contains(_UNREADABLE).fill_null(False), None)
        lengths, pairs = _end_to_end(text.str.extract_all(_PAIR))
        values = pairs.str.extract(r"([^:]*)$")
        keys = pairs.str.head(pairs.str.len_chars() - values.str.len_chars() - 1)
        values = values.str.strip_chars(" \n\t\"'").replace(_NULLS, "0")
    codes, written = _coded(keys)
    names = written.to_list() if isinstance(cells.dtype, pl.List) else [*map(_unquoted, written)]
    return Entries(lengths, _numbers(values), codes, names)


def _key_and_value(items: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Of a map's entries, or of items such as {label, score}. Others are unreadable."""
    fields = items.struct.unnest().get_columns()
    if len(fields) != 2:
        return nulls(len(items), pl.String), nulls(len(items), pl.Float64)
    keys, values = sorted(fields, key=lambda field: field.dtype.is_float())
    return keys, values


def _plain_text(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.strip_chars()
    has_scalars = text.str.contains("np.", literal=True).any()
    return text.str.replace_all(_NUMPY_SCALAR, "$1") if has_scalars else text


def _end_to_end(lists: pl.Series) -> tuple[Integers, pl.Series]:
    """Each list's length, and all their items. An empty or missing list has one null."""
    lengths = lists.list.len().fill_null(1).clip(1).to_numpy().astype(np.int64)
    return lengths, lists.explode(empty_as_null=True, keep_nulls=True)


def _unquoted(key: str) -> str:
    key = key.strip()
    if key.startswith("'"):
        return key[1:-1].replace("\\'", "'")
    try:
        return str(orjson.loads(key)) if key.startswith('"') else key
    except orjson.JSONDecodeError:
        return key[1:-1]
