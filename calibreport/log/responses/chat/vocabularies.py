"""Some servers give tokens as their tokenizer's vocabulary lists them, and not as text."""

import re
from collections.abc import Iterator, Sequence

# Byte-level tokenizers write a visible byte as itself, and the others as characters from U+0100.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_INVISIBLE = [byte for byte in range(0x100) if byte not in _VISIBLE]
_BYTE_OF = {chr(byte): byte for byte in _VISIBLE}
_BYTE_OF |= {chr(0x100 + at): byte for at, byte in enumerate(_INVISIBLE)}
_ESCAPED_BYTE = re.compile(rb"\\x([0-9a-fA-F]{2})|<0x([0-9a-fA-F]{2})>")
_SPACE_MARK = "▁"  # SentencePiece's.


def readings(tokens: Sequence[str]) -> Iterator[list[bytes]]:
    """The bytes that the tokens may stand for. Only a reading that spells the text is used."""
    yield list(map(_unescaped, tokens))
    yield list(map(_byte_level, tokens))


def _unescaped(token: str) -> bytes:
    spelt = token.replace(_SPACE_MARK, " ").encode(errors="replace")
    if not _ESCAPED_BYTE.search(spelt):
        return spelt
    spelt = spelt.removeprefix(b"bytes:")
    return _ESCAPED_BYTE.sub(lambda found: bytes([int(found[1] or found[2], 16)]), spelt)


def _byte_level(token: str) -> bytes:
    if all(sign in _BYTE_OF for sign in token):
        return bytes(_BYTE_OF[sign] for sign in token)
    return token.encode(errors="replace")  # A special token is listed as it reads.
