"""A file as a stream of bytes: found, fingerprinted as it is read, unzipped and cut at line ends."""

import codecs
import glob
import gzip
import hashlib
import io
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from calibreport.errors import InputError
from calibreport.options.parameters import STANDARD_INPUT
from calibreport.origin import InputFile

MAX_LINE_BYTES = 16 * 2**20
BLOCK_BYTES = 16 * 2**20
_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".jevl", ".parquet", ".xlsx"}
# On a log with a few accented words, a guess among all encodings is often wrong; among these it is not.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


class Source:
    """One input file. Once it has been read to the end, later passes stop there, even if it has grown."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path = path
        self.name = os.fsencode(name).decode(errors="replace")
        self._encoding = encoding
        self._size: int | None = None
        self._sha256 = ""

    def fingerprint(self, role: str) -> InputFile:
        return InputFile(self.name, role, self._size or 0, self._sha256)

    @property
    def is_gzipped(self) -> bool:
        with self._open() as file:
            return file.read(2) == b"\x1f\x8b"

    def head(self, size: int) -> bytes:
        with self._content() as (content, _):
            return content.read(size)

    def pieces(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The unzipped content. Reading all of it sets the fingerprint."""
        with self._content() as (content, raw):
            while piece := content.read(size):
                yield piece
        if self._sha256 not in ("", raw.digest.hexdigest()):
            raise self.changed()
        self._size, self._sha256 = raw.size, raw.digest.hexdigest()

    def changed(self) -> InputError:
        return InputError(
            f"{self.name} was rewritten while it was being read. Run again when its export is done."
        )

    def text(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The content as UTF-8, with line feeds."""
        decoder = (
            codecs.getincrementaldecoder(self._encoding)("replace") if self._encoding else None
        )
        for number, piece in enumerate(self.pieces(size)):
            if decoder is None and (not piece.isascii() or b"\0" in piece[:2]):
                import chardet

                encoding = chardet.detect(
                    piece, include_encodings=_ENCODINGS, max_bytes=len(piece)
                )["encoding"]
                decoder = codecs.getincrementaldecoder(encoding or "utf-8")("replace")
            utf8 = decoder.decode(piece).encode(errors="replace") if decoder else piece
            utf8 = utf8 if number else utf8.removeprefix(codecs.BOM_UTF8)
            yield utf8 if b"\n" in utf8 else utf8.replace(b"\r", b"\n")

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """The text, in blocks of whole lines."""
        rest = b""
        for piece in self.text(size):
            end = piece.rfind(b"\n") + 1
            if len(rest) + (piece.find(b"\n") if end else len(piece)) > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MB. "
                    "Export one decision a line, without the large fields."
                )
            if end:
                yield b"".join((rest, memoryview(piece)[:end]))
            rest = piece[end:] if end else rest + piece
        if rest:
            yield rest + b"\n"

    def _open(self) -> io.BufferedReader:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check its permissions."
            ) from None

    @contextmanager
    def _content(self) -> Iterator[tuple[IO[bytes], "_Fingerprinter"]]:
        with self._open() as file:
            raw = _Fingerprinter(file, self._size)
            stream = cast(IO[bytes], raw)
            try:
                yield (
                    cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if self.is_gzipped else stream,
                    raw,
                )
            except (EOFError, zlib.error, gzip.BadGzipFile):
                raise InputError(
                    f"{self.name} is a truncated or damaged gzip file. Copy or export it again."
                ) from None


class _Fingerprinter:
    """Hashes the very bytes that it hands on, so that the fingerprint describes what was counted."""

    def __init__(self, file: IO[bytes], limit: int | None) -> None:
        self._file, self._limit = file, limit
        self.digest = hashlib.sha256()
        self.size = 0

    def read(self, size: int) -> bytes:
        data = self._file.read(size if self._limit is None else min(size, self._limit - self.size))
        self.digest.update(data)
        self.size += len(data)
        if (
            len(data) < size
        ):  # The end. A later read would find what was appended since, and might never catch up.
            self._limit = self.size
        return data


def find_sources(patterns: Iterable[str], encoding: str | None, cleanup: ExitStack) -> list[Source]:
    """The files that paths, folders and patterns name, each once. A pipe is copied, to be read more than once."""
    sources: dict[object, Source] = {}
    for pattern in patterns:
        for path in [Path(pattern)] if pattern == STANDARD_INPUT else _expand(pattern):
            if pattern != STANDARD_INPUT and path.is_file():
                sources.setdefault(
                    (path.stat().st_dev, path.stat().st_ino), Source(path, path.name, encoding)
                )
            elif pattern not in sources:
                copy = (
                    Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="calibreport-")))
                    / "piped"
                )
                pipe = (
                    sys.stdin.buffer
                    if pattern == STANDARD_INPUT
                    else cleanup.enter_context(path.open("rb"))
                )
                with copy.open("wb") as file:
                    shutil.copyfileobj(pipe, file)
                sources[pattern] = Source(copy, "stdin", encoding)
    return list(sources.values())


def _expand(pattern: str) -> list[Path]:
    path = Path(pattern)
    if os.path.isdir(path):  # noqa: PTH112 (unlike pathlib, it takes any unusable path for a missing one)
        found = [
            file
            for file in path.rglob("[!._~]*")
            if _SUFFIXES & {suffix.lower() for suffix in file.suffixes}
        ]
    elif os.path.exists(path):  # noqa: PTH110
        return [path]
    else:
        # Only * and ? are wildcards: brackets are common in real folder names.
        found = [Path(match) for match in glob.glob(pattern.replace("[", "[[]"), recursive=True)]  # noqa: PTH207
    if not (files := sorted(file for file in found if file.is_file())):
        raise InputError(
            f"No such file: {pattern}. Check the path; it may be a log, a folder of logs or a pattern."
        )
    return files
