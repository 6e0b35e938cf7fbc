"""The index of a reports folder, and its export as a site."""

import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path

from jinja2 import Template

from calibreport.archive import site
from calibreport.archive.folders import stored_audits
from calibreport.archive.writing import explaining_write_errors, write_durably, writing_to
from calibreport.errors import PREFIX, InputError, quoted
from calibreport.options.parameters import OPTIONS
from calibreport.report.rendering import environment
from calibreport.report.site.comparisons import ComparisonEntry, comparisons_in
from calibreport.report.site.entries import Entry, entries_in
from calibreport.report.site.navigation import comparison_bars, navigation_bars
from calibreport.report.site.systems import System, current_answers, systems_of
from calibreport.shareable import SMALLEST_GROUP
from calibreport.wording import Wording

INDEX_FILE = "index.html"
_OUR_MARK = '<meta name="generator" content="calibreport">'


class Index:
    """Call its methods within `writing_to`."""

    def __init__(self, lang: str | None, likely: str = OPTIONS["lang"].default) -> None:
        """With no `lang`, the reports decide. It gets ready for the `likely` one meanwhile."""
        self._lang = lang
        self._words = Wording(lang or likely)
        self._template = cache(_template)
        self._template("index.html.j2", self._words.lang)

    def write(self, reports: Path) -> Path:
        index = reports / INDEX_FILE
        _read_own_index(index)
        entries, comparisons = self._read(reports)
        self._replace(index, systems_of(entries), comparisons)
        return index

    def export(self, reports: Path, destination: Path) -> Path:
        """Make the destination's copies those of the reports that there are now."""
        index = destination / INDEX_FILE
        last_index = _read_own_index(index)
        entries, comparisons = self._read(reports)
        systems = systems_of(entries)
        files = [file for entry in entries for file in entry.shared_files]
        files += [file for entry in comparisons for file in entry.files.values()]
        copies = site.copies_in(destination, files)
        navigation = partial(self._template, "navigation.html.j2")
        bars = dict(navigation_bars(systems, navigation))
        bars |= dict(comparison_bars(comparisons, navigation))
        # In this order, an export that is cut short leaves no copy that the index does not list.
        site.remove_stale_copies(destination, last_index, copies)
        self._replace(index, systems, comparisons)
        site.write_copies(copies, bars)
        return index

    def _read(self, reports: Path) -> tuple[list[Entry], list[ComparisonEntry]]:
        """Also settles the index's language, which the entries are worded in."""
        found = entries_in(reports, self._words), comparisons_in(reports, self._words)
        lang = self._lang or _commonest_language(*found)
        if lang == self._words.lang:
            return found
        self._words = Wording(lang)
        return entries_in(reports, self._words), comparisons_in(reports, self._words)

    def _replace(
        self, index: Path, systems: list[System], comparisons: list[ComparisonEntry]
    ) -> None:
        page = self._template("index.html.j2", self._words.lang).render(
            systems=systems, current=current_answers(systems), comparisons=comparisons
        )
        draft = index.with_name(f".{INDEX_FILE}")
        write_durably(draft, page.encode())
        draft.replace(index)


def rebuild_index(reports: Path, lang: str | None, destination: Path | None) -> Path:
    """Also exports it, given a destination. With no language, the reports decide."""
    if not reports.is_dir():
        raise InputError(f"No such folder: {reports}. Name the folder that holds the reports.")
    if destination:
        site.require_separate(destination, reports)
    index = Index(lang)
    with writing_to(reports):
        written = index.write(reports)
        if destination:
            with explaining_write_errors(destination):
                destination.mkdir(parents=True, exist_ok=True)
                written = index.export(reports, destination)
            _warn_of_first_release(reports)
    return written


def _warn_of_first_release(reports: Path) -> None:
    old = [
        stored.folder.name
        for stored in stored_audits(reports)
        if stored.is_of_first_release and site.shared_files(stored)
    ]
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


def _commonest_language(entries: list[Entry], comparisons: list[ComparisonEntry]) -> str:
    """That of most current audits. A tie goes to that of most reports, and then to the oldest."""
    current = Counter(entry.lang for _, entry in current_answers(systems_of(entries)))
    every = Counter([one.lang for one in entries[::-1]] + [one.lang for one in comparisons[::-1]])
    default = OPTIONS["lang"].default
    return str(max(every, key=lambda lang: (current[lang], every[lang]), default=default))


def _read_own_index(index: Path) -> str:
    """The text of the index that is about to be replaced. Someone else's is refused."""
    if not index.exists():
        return ""
    text = index.read_text(encoding="utf-8", errors="replace")
    if _OUR_MARK not in text:
        raise InputError(
            f"{index} was not made by calibreport, so it was left alone. Move it to get an index."
        )
    return text
