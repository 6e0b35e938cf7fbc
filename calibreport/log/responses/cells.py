"""Makes records of a table whose cells hold whole responses, as objects or as JSON text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from calibreport.log.columns.names import STATED_NAMES
from calibreport.log.columns.paths import is_broken_json, opened
from calibreport.log.formats.json.records import JsonRecords
from calibreport.log.formats.memory import as_dict, record_as_line
from calibreport.log.formats.table import LINE, ROW_FAULT, Hints, Table
from calibreport.log.responses.protocol import ResponseFormat, is_response

# Only columns with such names are looked into, so that other logs pay nothing for this.
_HOLDER = re.compile("resp|completion|choices|reply|output|result|body|raw", re.IGNORECASE)
_ROWS_SAMPLED = 200
# As deep as a Batch job puts a response in its line.
_DEEPEST = 3


def records_in_cells(
    table: Table, hints: Hints, formats: Sequence[ResponseFormat]
) -> JsonRecords | None:
    """None if no cell holds a response, or the table states a confidence of its own."""
    names = list(filter(_HOLDER.search, dict.fromkeys([*table.columns, *table.nested_columns])))
    names = [name for name in names if not _is_inside(name, names)]
    if not names or table.header.matching(STATED_NAMES):
        return None
    _, values = next(table.with_values({}, names), (None, {}))
    for format in formats:
        holders = [name for name, cells in values.items() if _has_responses(name, cells, format)]
        if holders:
            return JsonRecords(table.name, _Blocks(table, holders), hints)
    return None


def _has_responses(column: str, cells: Iterable[Any], format: ResponseFormat) -> bool:
    name = column.rpartition(".")[2]

    def may_be_one(cell: Any) -> bool:
        """A log may start with many failed calls, which should not use up the sample."""
        if isinstance(cell, str):
            return format.content_field in cell or (name == format.content_field and cell != "")
        # A dataframe gives every response the questions of all, so those with any must be text.
        return cell is not None and not format.has_questions

    sample = islice(filter(may_be_one, cells), _ROWS_SAMPLED)
    return any(_holds({name: _plain(cell)}, format) for cell in sample)


def _holds(value: Any, format: ResponseFormat, depth: int = 0) -> bool:
    if type(value) is not dict or depth > _DEEPEST:
        return False
    if is_response(value, [format]):
        return True
    return any(_holds(inner, format, depth + 1) for inner in value.values())


class _Blocks:
    """The rows as lines of JSON, each on the line that it has in the table. Nothing is kept."""

    def __init__(self, table: Table, holders: list[str]) -> None:
        self._table = table
        self._holders = holders
        taken = {*holders, *(parent for name in table.columns for parent in _parents(name))}
        others = [
            name for name in table.columns if name not in taken and not _is_inside(name, holders)
        ]
        self._selection = {f"cell_{at}": name for at, name in enumerate(others)}

    def __iter__(self) -> Iterator[bytes]:
        last_line = 0
        for batch, values in self._table.with_values(self._selection, self._holders):
            columns = {name: batch[cell].to_list() for cell, name in self._selection.items()}
            columns |= {name: list(map(opened, cells)) for name, cells in values.items()}
            lines = []
            for at, (line, fault) in enumerate(batch.select(LINE, ROW_FAULT).rows()):
                row = {name: cells[at] for name, cells in columns.items()}
                is_garbled = fault or any(is_broken_json(row[name]) for name in self._holders)
                lines += [b""] * (line - last_line - 1)
                lines.append(b"null" if is_garbled else record_as_line(_nested(row)))
                last_line = line
            yield b"\n".join([*lines, b""])


def _parents(name: str) -> list[str]:
    return [name[:at] for at, sign in enumerate(name) if sign == "."]


def _is_inside(name: str, others: list[str]) -> bool:
    return any(parent in others for parent in _parents(name))


def _plain(cell: Any) -> Any:
    """What a cell holds as JSON text, or as the object of a service's client."""
    return as_dict(cell) or opened(cell)


def _nested(row: dict[str, Any]) -> dict[str, Any]:
    """Dotted names as objects again, so that a response's fields lie beside its content."""
    record: dict[str, Any] = {}
    for name, value in row.items():
        *parents, leaf = name.split(".")
        inner = record
        for parent in parents:
            inner = inner.setdefault(parent, {})
        inner[leaf] = value
    return record
