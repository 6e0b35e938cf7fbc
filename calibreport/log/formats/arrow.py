"""Arrow's two forms: the file, also called Feather, and the stream."""

import struct
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from calibreport.errors import InputError
from calibreport.log.formats.frames import ScannedTable

# Each message of a stream starts with this mark and its size, which is 0 for the last one.
_MESSAGE_MARK = -1
_PREFIX_BYTES = 8
_BODY_SIZE_SLOT = 10  # `bodyLength` is the fourth field of Arrow's Message.


class ArrowFileTable(ScannedTable):
    kind = "Arrow"

    def _scan(self, content: bytes | Path) -> pl.LazyFrame:
        return pl.scan_ipc(content, glob=False, hive_partitioning=False)


class ArrowStreamTable(ScannedTable):
    """Polars cannot scan a stream, so it is held whole."""

    kind = "Arrow"

    def _scan(self, content: bytes | Path) -> pl.LazyFrame:
        data = content if isinstance(content, bytes) else content.read_bytes()
        try:
            frames = [pl.read_ipc_stream(stream) for stream in _streams(data)]
        except struct.error:
            raise self._damaged() from None
        if any(frame.schema != frames[0].schema for frame in frames):
            raise InputError(
                f"{self._source.name} holds several Arrow streams whose columns differ. "
                "Save each as a file of its own."
            )
        return pl.concat(frames).lazy()


def _streams(data: bytes) -> Iterator[bytes]:
    """Streams may follow one another, and Polars would stop at the end of the first.

    A stream without its last message, as when it was cut between two batches, is a struct.error.
    """
    start = at = 0
    while start < len(data):
        mark, size = struct.unpack_from("<iI", data, at)
        if mark != _MESSAGE_MARK:
            raise struct.error
        at += _PREFIX_BYTES
        if size:
            at += size + _body_size(data[at : at + size])
        else:
            yield data[start:at]
            start = at


def _body_size(message: bytes) -> int:
    """A message is a FlatBuffers table, which points to a list of where each of its fields is."""
    (table,) = struct.unpack_from("<I", message)
    places = table - struct.unpack_from("<i", message, table)[0]
    if struct.unpack_from("<H", message, places)[0] <= _BODY_SIZE_SLOT:
        return 0
    (place,) = struct.unpack_from("<H", message, places + _BODY_SIZE_SLOT)
    return int.from_bytes(message[table + place :][:8], "little") if place else 0
