"""Tells a file's format from its first bytes; its name may say anything."""

import re

from calibreport.errors import InputError
from calibreport.log.formats.delimited import DelimitedTable
from calibreport.log.formats.frames import ParquetTable
from calibreport.log.formats.json_records import JsonRecords, JsonTable
from calibreport.log.formats.table import Hints, Table
from calibreport.log.responses.jev import JevTable, answer_paths
from calibreport.log.sources.opening import Source

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# JSON from the start, or below a first line that is torn, a comment or a code fence.
_JSON_START = re.compile(rb'\s*(\{|\[\s*([\[{\]]|$))|[^\n]*\n\s*(\{\s*"[^\n]*\}\s*\n|\[\s*\{\s*")')


def open_table(source: Source, hints: Hints) -> Table | None:
    """The file's table, or None if it is empty."""
    start = source.head(4)
    if start == b"PAR1":
        return ParquetTable(source)
    if start in _WORKBOOK_STARTS:
        from calibreport.log.formats.workbook import WorkbookTable

        return WorkbookTable(source, hints)
    text = next((piece for piece in source.text(2**12) if piece.strip()), b"")
    if not text:
        return None
    if b"\0" in text.partition(b"\n")[0]:
        raise InputError(
            f"{source.name} is not a log. Use CSV, TSV, JSON Lines, JSON, Parquet or Excel."
        )
    if _JSON_START.match(text):
        records = JsonRecords(source, hints)
        if not records.sample and not re.fullmatch(rb"\s*\[\s*\]\s*", text):
            raise InputError(
                f"{source.name} looks like JSON but holds no record. Give an array of objects, or one a line."
            )
        if not records.sample:
            return None
        return (
            JevTable(records)
            if hints.may_be_jev and answer_paths(records.sample)
            else JsonTable(records)
        )
    table = DelimitedTable(source, hints)
    return table if table.columns else None
