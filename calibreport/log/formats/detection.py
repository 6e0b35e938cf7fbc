"""Tells a file's format from its first bytes; its name may say anything."""

import re

from calibreport.errors import InputError
from calibreport.log.formats.arrow import ArrowFileTable, ArrowStreamTable
from calibreport.log.formats.delimited import DelimitedTable
from calibreport.log.formats.frames import ParquetTable
from calibreport.log.formats.json.records import UNREADABLE, JsonRecords
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.table import Hints, Table
from calibreport.log.sources.decoding import Text
from calibreport.log.sources.opening import Source

_PARQUET_START = b"PAR1"
_ARROW_FILE_START = b"ARROW1\0\0"
_ARROW_STREAM_START = b"\xff\xff\xff\xff"
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OPENS_JSON = rb"\s*(\{|\[\s*([\[{\]]|$))"
# The first line may be torn, a comment or a code fence.
_JSON_ON_SECOND_LINE = rb'[^\n]*\n\s*(\{\s*"[^\n]*\}\s*\n|\[\s*\{\s*")'
_EMPTY_ARRAY = rb"\s*\[\s*\]\s*"
_HEAD_BYTES = 2**12


def open_tables(source: Source, hints: Hints) -> list[Table]:
    """The file's tables: none if it is empty, and several only for a workbook's sheets."""
    start = source.head(8)
    if start.startswith(_PARQUET_START):
        return [ParquetTable(source)]
    if start.startswith(_ARROW_FILE_START):
        return [ArrowFileTable(source)]
    if start.startswith(_ARROW_STREAM_START):
        return [ArrowStreamTable(source)]
    if start.startswith(_WORKBOOK_STARTS):
        from calibreport.log.formats.workbook import open_workbook

        return open_workbook(source, hints)

    text = Text(source, hints.encoding)
    head = next((piece for piece in text.pieces(_HEAD_BYTES) if piece.strip()), b"")
    if not head or re.fullmatch(_EMPTY_ARRAY, head):
        return []
    if b"\0" in head.partition(b"\n")[0]:
        raise InputError(
            f"{source.name} is not a log. Use CSV, TSV, JSON Lines, JSON, Parquet, Arrow (Feather "
            "2) or Excel, or a SQLite or DuckDB file that is not compressed."
        )
    if re.match(_OPENS_JSON, head) or re.match(_JSON_ON_SECOND_LINE, head):
        records = JsonRecords(text.name, text, hints)
        if set(records.fields) <= {UNREADABLE}:
            raise InputError(
                f"{source.name} looks like JSON but holds no record with named fields. "
                "Give an array of objects, or one object a line."
            )
        return [JsonTable(records)]
    table = DelimitedTable(text, hints)
    return [table] if table.columns else []
