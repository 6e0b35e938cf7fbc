"""JSON Lines and JSON arrays, with nested fields under dotted names."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import orjson
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.names import normalised
from calibreport.log.decisions.schema import Status
from calibreport.log.formats.table import (
    BATCH_ROWS,
    Hints,
    Selection,
    Table,
    batch_of,
    line_numbers,
)
from calibreport.log.sources.opening import BLOCK_BYTES, Source

MAX_NESTING = 1024  # Set by the parsers.
MAX_DOCUMENT_BYTES = 2**30
FieldPath = tuple[str, ...]
_SAMPLE_LINES = 200
_FIELD_DEPTH = 6
_UNREADABLE = "calibreport:unreadable"


class JsonRecords:
    """A file's records as lines of JSON, and a sample of them that shows every field that may matter."""

    def __init__(self, source: Source, hints: Hints) -> None:
        self.name, self._source = source.name, source
        self._document = self._read_document(hints)
        self.sample = list(self._survey(hints))

    def blocks(self, size: int = BLOCK_BYTES) -> Iterable[bytes]:
        return self._source.blocks(size) if self._document is None else self._document

    def parse(self, line: bytes | str) -> dict[str, Any] | None:
        """The record on a line, or None where the line is torn or holds something else."""
        record = self._load(line)
        return record if isinstance(record, dict) else None

    def _load(self, text: bytes | str) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            pass
        try:  # Python's own writer puts NaN where JSON has no such word.
            return json.loads(text, parse_constant=str, parse_float=lambda number: number)
        except RecursionError:
            raise InputError(
                f"{self.name} nests JSON beyond the limit of {MAX_NESTING:,} levels. Flatten it."
            ) from None
        except ValueError:
            return None

    def _read_document(self, hints: Hints) -> list[bytes] | None:
        """If the file is one JSON value and not a record a line, its records as blocks of lines."""
        first, *others = next(self._source.text()).strip().split(b"\n", 3)[:3]
        may_be_lines = not first.startswith(b"[") and first.strip() != b"{"
        if may_be_lines and others and any(self.parse(line) for line in (first, *others)):
            return None
        content = bytearray()
        for piece in self._source.text():
            content += piece
            if len(content) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{self.name} is a JSON document over the limit of 1 GB. Export it as JSON Lines."
                )
        document = self._load(bytes(content))
        if document is None and may_be_lines:
            return None
        if document is None:
            raise InputError(
                f"{self.name} is not valid JSON: {_json_error(bytes(content))}. Export it again."
            )
        records = iter(document if isinstance(document, list) else _unwrapped(document, hints))
        chunks = iter(lambda: list(islice(records, BATCH_ROWS // 4)), [])
        return [b"\n".join(map(_dump, chunk)) + b"\n" for chunk in chunks]

    def _survey(self, hints: Hints) -> Iterator[dict[str, Any]]:
        """The first records, some of every block, and the first with each name that matters: outcomes start late."""
        unseen = {
            spelling for name in hints.names | {"answers"} for spelling in _key_spellings(name)
        }
        for number, block in enumerate(self.blocks()):
            lines = _lines(block)
            chosen = [*lines.head(0 if number else _SAMPLE_LINES), *lines.tail(_SAMPLE_LINES // 10)]
            keys = lines.str.extract_many(
                list(unseen), ascii_case_insensitive=True, overlapping=False
            )
            rest = pl.DataFrame({"line": lines, "key": keys}).filter(pl.col("key").list.len() > 0)
            if len(rest):
                firsts = rest.explode("key").group_by("key", maintain_order=True).head(3)
                chosen += firsts["line"].to_list()
                unseen -= {key.lower() for key in firsts["key"]}
            yield from filter(None, map(self.parse, chosen))


class JsonTable(Table):
    def __init__(self, records: JsonRecords) -> None:
        self.name, self._records = records.name, records
        self._paths = field_paths(records.sample)
        self.columns = list(self._paths)

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        wanted = {path for name in selection.values() for path in self._paths[name]}
        schema = _schema(wanted) | {_UNREADABLE: pl.String}
        line = 1
        for block in self._records.blocks():
            count = block.count(b"\n")
            numbers, line = line_numbers(line, count), line + count
            try:
                fields = pl.read_ndjson(block, schema=schema, ignore_errors=True)
            except pl.exceptions.PolarsError:
                fields = pl.read_ndjson(self._mended(block), schema=schema, ignore_errors=True)
            if len(fields) != count:
                numbers = numbers.filter(
                    pl.Series([bool(text.strip()) for text in block.split(b"\n")[:-1]])
                )
            if len(fields) != len(numbers):
                fields = pl.read_ndjson(self._mended(block), schema=schema, ignore_errors=True)
            selected = {
                alias: _field(fields, self._paths[name]) for alias, name in selection.items()
            }
            faults = fields.select(
                pl.when(pl.col(_UNREADABLE).is_not_null()).then(int(Status.BAD_LINE))
            ).to_series()
            yield batch_of(selected, numbers, faults)

    def _mended(self, block: bytes) -> bytes:
        """The block with a marker in place of each line that is no record, so that it costs that line only."""
        records = (self._records.parse(text) for text in block.split(b"\n") if text.strip())
        return b"\n".join(_dump(record) for record in records)


def field_paths(records: Iterable[dict[str, Any]]) -> dict[str, list[FieldPath]]:
    """The records' fields by dotted name, objects included, each with the spellings of its path that occur."""
    found: dict[str, dict[FieldPath, None]] = {}

    def visit(record: dict[str, Any], parent: FieldPath) -> None:
        for key, value in record.items():
            path = (*parent, key)
            found.setdefault(".".join(path).strip().casefold(), {})[path] = None
            if isinstance(value, dict) and len(path) < _FIELD_DEPTH:
                visit(value, path)

    for record in records:
        visit(record, ())
    return {".".join(next(iter(paths))).strip(): list(paths) for paths in found.values()}


def value_at(record: Any, path: FieldPath) -> Any:
    for key in path:
        if not isinstance(record, dict):
            return None
        record = record.get(key)
    return record


def _schema(paths: set[FieldPath]) -> dict[str, Any]:
    """Read every wanted field as text, so that ids keep their zeros and mixed types are no obstacle."""
    return {
        key: pl.String
        if (key,) in paths
        else pl.Struct(_schema({path[1:] for path in paths if path[0] == key}))
        for key in sorted({path[0] for path in paths})
    }


def _field(fields: pl.DataFrame, paths: list[FieldPath]) -> pl.Series:
    spellings = []
    for first, *inner in paths:
        column = fields.get_column(first)
        for key in inner:
            if isinstance(column.dtype, pl.Struct):
                column = column.struct.unnest().get_column(key)
            else:  # The object around it was wanted too, and so came as JSON text.
                column = column.str.json_path_match(f"$[{json.dumps(key, ensure_ascii=False)}]")
        spellings.append(pl.lit(column))
    return pl.select(pl.coalesce(spellings)).to_series()


def _lines(block: bytes) -> pl.Series:
    return pl.Series([block.decode(errors="replace")]).str.split("\n").explode()


def _key_spellings(name: str) -> set[str]:
    """A name as it may stand before a colon, where only a key does."""
    leaf = normalised(name.rpartition(".")[2])
    return {
        f'"{leaf.replace("_", gap)}"{space}:' for gap in ("_", " ", "-", "") for space in ("", " ")
    }


def _unwrapped(document: dict[str, Any], hints: Hints) -> list[Any]:
    """The records of {"data": [...]}, or the document itself if it looks more like a record than they do."""
    lists = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if "answers" in document:
        return [document]
    # pandas writes each column as an object whose keys number the rows.
    if document and all(
        isinstance(rows, dict) and all(map(str.isdigit, rows)) for rows in document.values()
    ):
        return [
            {name: rows.get(row) for name, rows in document.items()}
            for row in next(iter(document.values()))
        ]
    return max(
        [*lists, [document]], key=lambda records: len({*map(normalised, records[0])} & hints.names)
    )


def _dump(record: object) -> bytes:
    try:
        return orjson.dumps(record if isinstance(record, dict) else {_UNREADABLE: True})
    except orjson.JSONEncodeError:
        return _dump(None)


def _json_error(content: bytes) -> str:
    try:
        orjson.loads(content)
    except orjson.JSONDecodeError as error:
        return f"{error.msg} at line {error.lineno}, column {error.colno}"
    return "it holds no records"
