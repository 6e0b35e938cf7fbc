"""The index of a reports folder, and its export as a site."""

import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from calibreport.archive import site
from calibreport.archive.comparisons import stored_comparisons
from calibreport.archive.folders import stored_audits
from calibreport.archive.writing import explaining_write_errors, replace_file, writing_to
from calibreport.errors import PREFIX, InputError, quoted
from calibreport.options.parameters import OPTIONS
from calibreport.report.rendering import environment
from calibreport.report.site.comparisons import ComparisonEntry, comparison_entries
from calibreport.report.site.entries import Entry, audit_entries
from calibreport.report.site.navigation import comparison_bars, navigation_bars
from calibreport.report.site.systems import System, current_answers, systems_of
from calibreport.shareable import SMALLEST_GROUP
from calibreport.wording import Wording


class _Listing(NamedTuple):
    """The rows of the index, worded in its language."""

    audits: list[Entry]
    comparisons: list[ComparisonEntry]
    systems: list[System]
    lang: str


class Index:
    """Call `write` within `writing_to`."""

    def __init__(self, lang: str | None, likely: str = OPTIONS["lang"].default) -> None:
        """With no `lang`, the reports decide. It gets ready for the `likely` one meanwhile."""
        self._lang = lang
        self._words = Wording(lang or likely)
        self._template = cache(_template)
        self._template("index.html.j2", self._words.lang)

    def write(self, reports: Path, destination: Path | None = None) -> Path:
        """Given a destination, it also exports the site, and returns the index of that."""
        index = reports / site.INDEX_FILE
        _read_own_index(index)
        listing = self._read(reports)
        page = self._template("index.html.j2", listing.lang).render(
            systems=listing.systems,
            current=current_answers(listing.systems),
            comparisons=listing.comparisons,
        )
        replace_file(index, page.encode())
        if destination is None:
            return index
        with explaining_write_errors(destination):
            self._export(listing, page, destination)
        _warn_of_first_release(listing.audits, reports)
        return destination / site.INDEX_FILE

    def _export(self, listing: _Listing, page: str, destination: Path) -> None:
        """Make the destination's copies those of the reports that there are now."""
        destination.mkdir(parents=True, exist_ok=True)
        index = destination / site.INDEX_FILE
        last_index = _read_own_index(index)
        files = [file for entry in listing.audits for file in entry.shared_files]
        files += [file for entry in listing.comparisons for file in entry.files.values()]
        copies = site.copies_in(destination, files)
        navigation = partial(self._template, "navigation.html.j2")
        bars = dict(navigation_bars(listing.systems, navigation))
        bars |= dict(comparison_bars(listing.comparisons, navigation))
        # In this order, an export that is cut short leaves no copy that the index does not list.
        site.remove_stale_copies(destination, last_index, copies)
        replace_file(index, page.encode())
        site.write_copies(copies, bars)

    def _read(self, reports: Path) -> _Listing:
        audits, comparisons = stored_audits(reports), stored_comparisons(reports)

        def worded(words: Wording) -> _Listing:
            entries = audit_entries(audits, words)
            compared = comparison_entries(comparisons, words)
            return _Listing(entries, compared, systems_of(entries), words.lang)

        listing = worded(self._words)
        lang = self._lang or _commonest_language(listing)
        return listing if lang == listing.lang else worded(Wording(lang))


def rebuild_index(reports: Path, lang: str | None, destination: Path | None) -> Path:
    """Also exports it, given a destination. With no language, the reports decide."""
    if not reports.is_dir():
        raise InputError(f"No such folder: {reports}. Name the folder that holds the reports.")
    if destination:
        site.require_separate(destination, reports)
    index = Index(lang)
    with writing_to(reports):
        return index.write(reports, destination)


def _warn_of_first_release(entries: list[Entry], reports: Path) -> None:
    old = [entry.folder.name for entry in entries if entry.is_of_first_release and entry.files]
    if old:
        print(
            f"{PREFIX}The site holds reports made by version 0.1.0, which may name groups of fewer "
            f"than {SMALLEST_GROUP} decisions and quote columns that you did not name: "
            f"{quoted(old)}. Before you publish, repeat each with `calibreport rerun FOLDER`, "
            f"move the old folder out of {reports}, and export again.",
            file=sys.stderr,
        )


def _template(name: str, lang: str) -> Template:
    return environment(Wording(lang)).get_template(name)


def _commonest_language(listing: _Listing) -> str:
    """That of most current audits. A tie goes to that of most reports, and then to the oldest."""
    current = Counter(entry.lang for _, entry in current_answers(listing.systems))
    every = Counter(one.lang for one in listing.audits[::-1])
    every.update(one.lang for one in listing.comparisons[::-1])
    default = OPTIONS["lang"].default
    return str(max(every, key=lambda lang: (current[lang], every[lang]), default=default))


def _read_own_index(index: Path) -> str:
    """The text of the index that is about to be replaced. Someone else's is refused."""
    if not index.exists():
        return ""
    if not site.is_our_index(index):
        raise InputError(
            f"{index} was not made by calibreport, so it was left alone. Move it to get an index."
        )
    return index.read_text(encoding="utf-8", errors="replace")
