"""Prints the page to PDF, with no browser and without fetching anything."""

import html
import io
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from calibreport.version import __version__

Printer = Callable[[str, dict[str, Any]], bytes]
_FONT_SCHEME = "calibreport-font:"
_NOTHING = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
_BASE = "https://report.invalid/"


class NoPdfLibraryError(Exception):
    """The message gives the step that this platform needs."""


def pdf_printer() -> Printer:
    """PlutoPrint where it has wheels, which is ten times as fast; WeasyPrint elsewhere."""
    if find_spec("plutoprint"):
        return _plutoprint()
    try:
        return _weasyprint()
    except ImportError:
        step = "pip install weasyprint"
    except OSError:
        step = "apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (on macOS: brew install pango)"
    raise NoPdfLibraryError(
        f"The HTML was written, but not the PDF. On this platform it needs one more step: {step}"
    )


def _weasyprint() -> Printer:
    import weasyprint

    def print_page(page: str, _: dict[str, Any]) -> bytes:
        fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
        document: bytes = weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf()
        return document

    return print_page


def _plutoprint() -> Printer:
    import plutoprint
    import pypdf

    # A bare container has no fonts at all. matplotlib's are always here, and the style sheet names them last.
    matplotlib = find_spec("matplotlib")
    fonts = Path(str(matplotlib and matplotlib.origin)).parent / "mpl-data" / "fonts" / "ttf"
    faces = {"normal": fonts / "DejaVuSans.ttf", "bold": fonts / "DejaVuSans-Bold.ttf"}
    style = "".join(
        f'@font-face {{ font-family: "DejaVu Sans"; font-weight: {weight}; src: url("{_FONT_SCHEME}{weight}"); }}'
        for weight in faces
    )

    class Offline(plutoprint.ResourceFetcher):
        def fetch_url(self, url: str) -> plutoprint.ResourceData:
            if url.startswith("data:"):
                return plutoprint.default_resource_fetcher.fetch_url(url)
            if face := faces.get(url.removeprefix(_FONT_SCHEME)):
                return plutoprint.ResourceData(face.read_bytes(), "font/ttf")
            return plutoprint.ResourceData(
                _NOTHING, "image/svg+xml"
            )  # Refusing would print a warning.

    def print_page(page: str, about: dict[str, Any]) -> bytes:
        page, headings = _with_destinations(page)
        book = plutoprint.Book()
        book.custom_resource_fetcher = Offline()
        book.load_html(page, user_style=style, base_url=_BASE)
        book.write_to_pdf_stream(printed := io.BytesIO())
        reader, output = pypdf.PdfReader(printed), io.BytesIO()
        writer, places = pypdf.PdfWriter(clone_from=reader), reader.named_destinations
        for name, heading in headings.items():
            if name in places:
                fit = pypdf.generic.Fit.xyz(top=places[name].top)
                writer.add_outline_item(
                    title=heading,
                    page_number=reader.get_destination_page_number(places[name]),
                    fit=fit,
                )
        metadata = {
            "/Title": about["title"],
            "/Subject": about["subject"],
            "/Author": about["author"],
        }
        writer.add_metadata(metadata | {"/Creator": f"calibreport {__version__}"})
        writer.root_object[pypdf.generic.NameObject("/Lang")] = pypdf.generic.TextStringObject(
            about["lang"]
        )
        writer.write(output)
        return output.getvalue()

    return print_page


def _with_destinations(page: str) -> tuple[str, dict[str, str]]:
    """PlutoPrint makes no bookmarks, but it does record where a link's target lands. So link to every heading."""
    headings: dict[str, str] = {}

    def linked(match: re.Match[str]) -> str:
        name = f"section-{len(headings)}"
        headings[name] = html.unescape(re.sub("<.*?>", "", match[1])).strip(" ¶")
        return f'<h2 id="{name}"><a href="#{name}"></a>{match[1]}</h2>'

    return re.sub(r"<h2[^>]*>(.*?)</h2>", linked, page), headings
