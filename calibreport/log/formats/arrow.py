"""Arrow's two forms: the file, also called Feather, and the stream."""

from pathlib import Path

import polars as pl

from calibreport.log.formats.frames import ScannedTable

# Without this last message, a stream that was cut between two batches would pass for a whole one.
_END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"


class ArrowFileTable(ScannedTable):
    kind = "Arrow"

    def _scan(self, content: bytes | Path) -> pl.LazyFrame:
        return pl.scan_ipc(content, glob=False, hive_partitioning=False)


class ArrowStreamTable(ScannedTable):
    """Polars cannot scan a stream, so it is held whole."""

    kind = "Arrow"

    def _scan(self, content: bytes | Path) -> pl.LazyFrame:
        if _end_of(content) != _END_OF_STREAM:
            raise self._damaged()
        return pl.read_ipc_stream(content).lazy()


def _end_of(content: bytes | Path) -> bytes:
    if isinstance(content, bytes):
        return content[-len(_END_OF_STREAM) :]
    with content.open("rb") as file:
        file.seek(max(content.stat().st_size - len(_END_OF_STREAM), 0))
        return file.read()
