"""A file's bytes as UTF-8 text, cut at line ends."""

import codecs
from collections.abc import Iterator

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.sources.opening import BLOCK_BYTES, Source

MAX_LINE_BYTES = 16 * 2**20
# On a log with a few accented words, a guess among all encodings is often wrong. Among these few
# it is reliable.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@frozen
class Text:
    source: Source
    encoding: str | None  # As the user gave it.

    @property
    def name(self) -> str:
        return self.source.name

    def pieces(self, size: int = BLOCK_BYTES, *, is_counted: bool = True) -> Iterator[bytes]:
        """The content as UTF-8, with line feeds."""
        decoder = _decoder(self.encoding) if self.encoding else None
        for number, piece in enumerate(self.source.pieces(size, is_counted=is_counted)):
            # Plain ASCII is the same in all the candidates but UTF-16, whose bytes include zeros.
            if decoder is None and (not piece.isascii() or b"\0" in piece[:2]):
                decoder = _decoder(self._detected(piece))
            utf8 = decoder.decode(piece).encode(errors="replace") if decoder else piece
            if number == 0:
                utf8 = utf8.removeprefix(codecs.BOM_UTF8)
            yield utf8 if b"\n" in utf8 else utf8.replace(b"\r", b"\n")

    def blocks(self, size: int = BLOCK_BYTES, *, is_counted: bool = True) -> Iterator[bytes]:
        """The text, in blocks of whole lines."""
        rest = b""
        for piece in self.pieces(size, is_counted=is_counted):
            end = piece.rfind(b"\n") + 1
            first_line = len(rest) + (piece.find(b"\n") if end else len(piece))
            if first_line > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line longer than the limit of {MAX_LINE_BYTES // 2**20} "
                    "MB. Export one decision a line, without the large fields."
                )
            if end:
                is_whole = not rest and end == len(piece)
                yield piece if is_whole else b"".join((rest, memoryview(piece)[:end]))
                rest = b""
            rest += piece[end:]
        if rest:
            yield rest + b"\n"

    def _detected(self, piece: bytes) -> str:
        import chardet

        guess = chardet.detect(piece, include_encodings=_ENCODINGS, max_bytes=len(piece))
        encoding = guess["encoding"] or "utf-8"
        # One damaged byte is enough for that guess, which would garble every other accent.
        if codecs.lookup(encoding).name == "cp1252" and _holds_utf8(piece):
            raise InputError(
                f"{self.name} holds UTF-8 text and also bytes that are not UTF-8: a character is "
                "damaged, or exports in two encodings were joined. Give --encoding utf-8 to lose "
                "only those bytes, or --encoding cp1252 if the file is Windows-1252."
            )
        return encoding


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder(encoding)("replace")


def _holds_utf8(piece: bytes) -> bool:
    return not piece.decode(errors="ignore").isascii()
