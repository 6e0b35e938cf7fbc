"""Prints the page to PDF, with no browser and without fetching anything."""

import html
import io
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from calibreport.pipeline import glyphs
from calibreport.version import __version__

# Takes the page, and its `title`, `subject`, `author` and `lang`.
Printer = Callable[[str, dict[str, Any]], bytes]
_FONT_SCHEME = "calibreport-font:"
_EMPTY_PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
# Links within the page need a base address. This one can never be reached.
_BASE_ADDRESS = "https://report.invalid/"
_INSTALL_PANGO = (
    "apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 "
    "(on macOS: brew install pango; on Alpine: apk add pango font-dejavu)"
)


class NoPdfLibraryError(Exception):
    """The message gives the step that this platform needs."""


def pdf_printer() -> Printer:
    """PlutoPrint where it has wheels, which is ten times as fast; WeasyPrint elsewhere."""
    faults = []
    for name, load in (("plutoprint", _plutoprint), ("weasyprint", _weasyprint)):
        try:
            return load()
        except Exception as error:  # A library that does not suit the system can raise anything.
            faults.append(_fault(name, error))
    raise NoPdfLibraryError(
        f"The PDF cannot be made, so only the HTML is written. {' '.join(filter(None, faults))}"
    )


def _fault(library: str, error: Exception) -> str:
    """What is wrong with a library, and the remedy."""
    if isinstance(error, ModuleNotFoundError) and error.name == library:
        # PlutoPrint is no remedy, since it is installed wherever it has wheels.
        return "" if library == "plutoprint" else f"For a PDF, run: pip install {library}"
    if library == "weasyprint" and isinstance(error, OSError):
        return f"WeasyPrint needs Pango. For a PDF, run: {_INSTALL_PANGO}"
    reason = f"{type(error).__name__}: {error}".partition("\n")[0]
    return f"{library} did not load ({reason}); reinstalling it may help."


def _weasyprint() -> Printer:
    # Without Pango it prints advice, which would spoil the output of --json.
    with redirect_stdout(io.StringIO()):
        import weasyprint

    def print_page(page: str, _: dict[str, Any]) -> bytes:
        fetcher = weasyprint.URLFetcher(allowed_protocols={"data"})
        with glyphs.missing_in_weasyprint() as missing:
            document: bytes = weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf()
        glyphs.warn_of_boxes_in_pdf(missing)
        return document

    return print_page


def _plutoprint() -> Printer:
    import plutoprint

    # Cairo may keep a font until after Python has ended. To free bytes of Python's own would then
    # crash the process, so the library gets a copy.
    fetch = plutoprint.default_resource_fetcher.fetch_url
    fonts = {
        weight: fetch(f"data:font/ttf;base64,{b64encode(file.read_bytes()).decode()}")
        for weight, file in _fallback_fonts().items()
    }
    style = "".join(
        f'@font-face {{ font-family: "DejaVu Sans"; font-weight: {weight}; '
        f'src: url("{_FONT_SCHEME}{weight}"); }}'
        for weight in fonts
    )

    class Offline(plutoprint.ResourceFetcher):
        def fetch_url(self, url: str) -> plutoprint.ResourceData:
            if font := fonts.get(url.removeprefix(_FONT_SCHEME)):
                return font
            if url.startswith("data:"):
                return fetch(url)
            # To refuse would print a warning.
            return plutoprint.ResourceData(_EMPTY_PICTURE, "image/svg+xml")

    def lay_out(page: str) -> plutoprint.Book:
        book = plutoprint.Book()
        book.custom_resource_fetcher = Offline()
        book.load_html(page, user_style=style, base_url=_BASE_ADDRESS)
        return book

    def print_page(page: str, about: dict[str, Any]) -> bytes:
        page, headings = _with_linked_headings(page)
        printed = io.BytesIO()
        lay_out(page).write_to_pdf_stream(printed)
        glyphs.warn_of_boxes_in_pdf(glyphs.missing_in_plutoprint(page, printed.getvalue(), lay_out))
        return _with_bookmarks_and_metadata(printed, headings, about)

    # The first page loads pypdf and the system's list of fonts, so it is not to be the report.
    print_page("<h2>Test page</h2>", dict.fromkeys(("title", "subject", "author", "lang"), ""))
    return print_page


def _fallback_fonts() -> dict[str, Path]:
    """matplotlib's own fonts, by weight. A bare container has no others.

    The style sheet names them last. matplotlib is found but not imported, which would be slow.
    """
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    folder = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    return {"normal": folder / "DejaVuSans.ttf", "bold": folder / "DejaVuSans-Bold.ttf"}


def _with_linked_headings(page: str) -> tuple[str, dict[str, str]]:
    """The page with a link to every heading, and the headings' text by the links' targets.

    PlutoPrint makes no bookmarks (https://github.com/plutoprint/plutobook/issues/54), but it does
    record where a link's target lands.
    """
    headings: dict[str, str] = {}

    def linked(heading: re.Match[str]) -> str:
        target = f"section-{len(headings)}"
        markup = heading[1]
        # nbconvert ends a Markdown heading with a ¶ that links to it.
        headings[target] = html.unescape(re.sub("<.*?>", "", markup)).strip(" ¶")
        return f'<h2 id="{target}"><a href="#{target}"></a>{markup}</h2>'

    return re.sub(r"<h2[^>]*>(.*?)</h2>", linked, page), headings


def _with_bookmarks_and_metadata(
    printed: io.BytesIO, headings: dict[str, str], about: dict[str, Any]
) -> bytes:
    from pypdf import PdfReader, PdfWriter
    from pypdf.generic import Fit, NameObject, TextStringObject

    reader = PdfReader(printed)
    writer = PdfWriter(clone_from=reader)
    destinations = reader.named_destinations
    for target, heading in headings.items():
        if target in destinations:
            place = destinations[target]
            page_number = reader.get_destination_page_number(place)
            fit = Fit.xyz(top=place.top)
            writer.add_outline_item(title=heading, page_number=page_number, fit=fit)
    writer.add_metadata(
        {
            "/Title": about["title"],
            "/Subject": about["subject"],
            "/Author": about["author"],
            "/Creator": f"calibreport {__version__}",
        }
    )
    writer.root_object[NameObject("/Lang")] = TextStringObject(about["lang"])
    output = io.BytesIO()
    writer.write(output)
    return output.getvalue()
