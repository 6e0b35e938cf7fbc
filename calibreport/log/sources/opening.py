"""A file as a stream of bytes: decompressed, and fingerprinted as it is read."""

import gzip
import hashlib
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

from calibreport.errors import InputError
from calibreport.log.sources.finding import FoundFile, printable
from calibreport.origin import InputFile

BLOCK_BYTES = 16 * 2**20
_GZIP_START = b"\x1f\x8b"
# The second is a frame to skip, with which parallel compressors start.
_ZSTD_START = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
# As a power of two: the largest window that `zstd --long` writes.
_ZSTD_WINDOW = 31


class Source:
    """One input file. Later passes stop where the first counted one ended, even if it has grown."""

    def __init__(self, file: FoundFile) -> None:
        self.path = file.path
        self.name = file.name
        self._size: int | None = None
        self._sha256 = ""
        self.share_read = 0.0  # How far its rows have been read, for the progress bar.

    @property
    def file_name(self) -> str:
        """The name without its folders, which a report may show."""
        return printable(self.path.name)

    def fingerprint(self, role: str) -> InputFile:
        if not self._sha256:
            self.take_fingerprint()
        return InputFile(self.file_name, role, self._size or 0, self._sha256)

    @property
    def is_compressed(self) -> bool:
        start = self.raw_head(4)
        return start.startswith(_GZIP_START) or _ZSTD_START.match(start) is not None

    def raw_head(self, size: int) -> bytes:
        with self._open() as file:
            return file.read(size)

    def head(self, size: int) -> bytes:
        with self._content(is_counted=False) as (content, _):
            return content.read(size)

    def pieces(self, size: int = BLOCK_BYTES, *, is_counted: bool = True) -> Iterator[bytes]:
        """The decompressed content. Reading all of it sets the fingerprint, if it `is_counted`."""
        for piece, share in self._pieces(size, is_counted=is_counted):
            self.share_read = share
            yield piece

    def take_fingerprint(self) -> None:
        """For a file whose rows are read in another way."""
        for _ in self._pieces(BLOCK_BYTES, is_counted=True):
            pass

    def _pieces(self, size: int, *, is_counted: bool) -> Iterator[tuple[bytes, float]]:
        """Each comes with the share of the file that has been read."""
        with self._content(is_counted=is_counted) as (content, raw):
            whole = self.path.stat().st_size
            is_plain = isinstance(content, _Fingerprinter)
            while piece := content.read(raw.to_line_end(size) if is_plain else size):
                yield piece, raw.size / max(whole, raw.size)
        if raw.digest:
            sha256 = raw.digest.hexdigest()
            if self._sha256 not in ("", sha256):
                raise self.changed()
            self._size, self._sha256 = raw.size, sha256

    def changed(self) -> InputError:
        return InputError(
            f"{self.name} was rewritten while it was being read. Run again when its export is done."
        )

    def _open(self) -> io.BufferedReader:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check its permissions."
            ) from None

    @contextmanager
    def _content(self, *, is_counted: bool) -> Iterator[tuple[IO[bytes], "_Fingerprinter"]]:
        with self._open() as file:
            raw = _Fingerprinter(file, self._size, is_counted=is_counted)
            content = cast(IO[bytes], raw)
            start = file.peek(4)
            kind = "gzip"
            errors: tuple[type[Exception], ...] = (EOFError, zlib.error, gzip.BadGzipFile)
            if start.startswith(_GZIP_START):
                content = cast(IO[bytes], gzip.GzipFile(fileobj=content))
            elif _ZSTD_START.match(start):
                kind = "zstd"
                content, errors = _zstd_content(content)
            try:
                yield content, raw
            except errors:
                raise InputError(
                    f"{self.name} is a truncated or damaged {kind} file. Copy or export it again."
                ) from None


def _zstd_content(file: IO[bytes]) -> tuple[IO[bytes], tuple[type[Exception], ...]]:
    """The content, and what reading it raises if it is damaged."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW}
    return cast(IO[bytes], zstd.ZstdFile(file, options=options)), (EOFError, zstd.ZstdError)


class _Fingerprinter:
    """Hashes the very bytes that it hands on, so that the fingerprint is of what was counted."""

    def __init__(self, file: IO[bytes], limit: int | None, *, is_counted: bool) -> None:
        self._file = file
        self._limit = limit
        self.digest = hashlib.sha256() if is_counted else None
        self.size = 0

    def to_line_end(self, size: int) -> int:
        """A size that is a little larger and ends a line, which spares its reader a copy."""
        self._file.seek(self.size + size)
        rest = self._file.readline(size // 16)
        self._file.seek(self.size)
        return size + len(rest)

    def read(self, size: int) -> bytes:
        allowed = size if self._limit is None else min(size, self._limit - self.size)
        data = self._file.read(allowed)
        if self.digest:
            self.digest.update(data)
        self.size += len(data)
        if len(data) < size:
            # This is the end. Reading what is appended later might never catch up with the writer.
            self._limit = self.size
        return data
