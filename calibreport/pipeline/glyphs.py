"""Finds the characters that no font covers, which a PDF or a figure shows as empty boxes."""

import html
import io
import logging
import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from calibreport.errors import PREFIX

# Anything but Latin and the report's own signs, which the fallback font is known to have.
_UNUSUAL = re.compile(
    r"[^\t\n\r -~\xa0-\u024f\u03b1-\u03c9\u2010-\u2027\u2039\u203a\u20ac\u2190-\u2193"
    r"\u2212\u221a\u2248\u2260\u2264\u2265\u25a0-\u25cf]"
)
# Unicode will never assign this one, so it always gets the box.
_NO_CHARACTER = "\ufdd0"
# The side of the square in which a character is drawn, and how many of them fit in one picture.
_CELL_PIXELS, _CELLS = 24, 1000
_BYTES_PER_PIXEL = 4
_MOST_NAMED = 8
_WEASYPRINT_WARNING = re.compile(r"(?s)\.notdef glyph.*\(U\+([0-9A-F]+)\)")
_MATPLOTLIB_WARNING = re.compile(r"Glyph (\d+) \(.*\) missing from")


def warn_of_boxes_in_pdf(characters: Collection[str]) -> None:
    if characters:
        print(
            f"{PREFIX}The PDF shows empty boxes for {_listed(characters)}, which no font on this "
            "machine has. Install one that does, and run again. Noto has nearly all: apt install "
            "fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji. The HTML uses its reader's "
            "fonts.",
            file=sys.stderr,
        )


def warn_of_boxes_in_figures(cells_stderr: str) -> None:
    """Our own charts keep their text as text. Those of a user's cells are drawn in one font."""
    characters = {chr(int(code)) for code in _MATPLOTLIB_WARNING.findall(cells_stderr)}
    if characters:
        print(
            f"{PREFIX}A figure in your notebook shows empty boxes for {_listed(characters)}. In "
            "its cell, name an installed font that has them, as in "
            "plt.rcParams['font.family'] = ['DejaVu Sans', 'Noto Sans CJK JP'].",
            file=sys.stderr,
        )


def _listed(characters: Collection[str]) -> str:
    """The terminal may lack the font too, so each comes with its code and name."""
    named = []
    for character in sorted(characters)[:_MOST_NAMED]:
        code = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        named.append(f"{character} ({code})" if character.isprintable() else code)
    rest = len(characters) - len(named)
    return ", ".join(named) + (f" and {rest:,} more" if rest else "")


@contextmanager
def missing_in_weasyprint() -> Iterator[set[str]]:
    """The set fills with the characters that WeasyPrint logs as missing."""
    missing: set[str] = set()

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if found := _WEASYPRINT_WARNING.match(record.getMessage()):
                missing.add(chr(int(found[1], 16)))

    logger, listener = logging.getLogger("weasyprint"), Listener()
    logger.addHandler(listener)
    try:
        yield missing
    finally:
        logger.removeHandler(listener)


def missing_in_plutoprint(page: str, printed: bytes, lay_out: Callable[[str], Any]) -> set[str]:
    """PlutoPrint reports none, so each unusual character is drawn alone and compared with the box.

    `lay_out` makes a book with the fonts that the page was printed with.
    """
    unusual = sorted(filter(_has_ink, set(_UNUSUAL.findall(html.unescape(page)))))
    missing = set()
    for start in range(0, len(unusual), _CELLS):
        some = unusual[start : start + _CELLS]
        box, *pictures = _pictures([_NO_CHARACTER, *some], lay_out)
        missing |= {one for one, picture in zip(some, pictures, strict=True) if picture == box}
    # They may be in a part that is not printed, or in a font that the user's template brings.
    return missing if missing and _has_unknown_glyphs(printed) else set()


def _has_ink(character: str) -> bool:
    return not character.isspace() and unicodedata.category(character) != "Cf"


def _pictures(characters: list[str], lay_out: Callable[[str], Any]) -> list[bytes]:
    import plutoprint

    cells = "".join(
        f'<div style="position: absolute; top: {at * _CELL_PIXELS}px; left: 0; overflow: hidden; '
        f'width: {_CELL_PIXELS}px; height: {_CELL_PIXELS}px">{character}</div>'
        for at, character in enumerate(characters)
    )
    height = _CELL_PIXELS * len(characters)
    body = f"margin: 0; height: {height}px; font: 16px/{_CELL_PIXELS}px 'DejaVu Sans'"
    with plutoprint.ImageCanvas(_CELL_PIXELS, height) as canvas:
        lay_out(f'<body style="{body}">{cells}</body>').render_document(canvas)
        pixels = bytes(canvas.get_data())
    size = _CELL_PIXELS**2 * _BYTES_PER_PIXEL
    return [pixels[start : start + size] for start in range(0, len(pixels), size)]


def _has_unknown_glyphs(printed: bytes) -> bool:
    """The text of a box is the replacement character."""
    from pypdf import PdfReader

    return any("\ufffd" in page.extract_text() for page in PdfReader(io.BytesIO(printed)).pages)
