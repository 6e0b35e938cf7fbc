"""Tells a file's format from its first bytes; its name may say anything."""

import re

from calibreport.errors import InputError
from calibreport.log.delimited import DelimitedTable
from calibreport.log.frames import ParquetTable
from calibreport.log.jev import JevTable, answer_paths
from calibreport.log.json_records import JsonRecords, JsonTable
from calibreport.log.source import Source
from calibreport.log.table import Hints, Table

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(source: Source, hints: Hints) -> Table | None:
    """The file's table, or None if it is empty."""
    start = source.head(4)
    if start == b"PAR1":
        return ParquetTable(source)
    if start in _WORKBOOK_STARTS:
        from calibreport.log.workbook import WorkbookTable

        return WorkbookTable(source, hints)
    text = next((piece for piece in source.text(2**12) if piece.strip()), b"")
    if not text:
        return None
    if b"\0" in text[:64]:
        raise InputError(f"{source.name} is not a log. Use CSV, TSV, JSON Lines, JSON, Parquet or Excel.")
    # The second pattern finds JSON Lines whose first line is torn, or is a comment or a code fence.
    if re.match(rb'\s*(\{|\[\s*[\[{\]]|\[\s*$)|[^\n]*\n\s*\{\s*"[^\n]*\}\s*\n', text):
        records = JsonRecords(source, hints)
        return JevTable(records) if hints.may_be_jev and answer_paths(records.sample) else JsonTable(records)
    table = DelimitedTable(source, hints)
    return table if table.columns else None
