"""The history of audits in a reports folder, and its export as a site."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from calibreport.archive import site
from calibreport.archive.folders import DAMAGE, Standing, StoredAudit, stored_audits
from calibreport.archive.reruns import series_of, standing_of, without_renamed
from calibreport.archive.writing import explaining_write_errors, write_durably, writing_to
from calibreport.errors import PREFIX, InputError, quoted
from calibreport.options.naming import Series
from calibreport.options.parameters import OPTIONS, Document
from calibreport.report.rendering import environment
from calibreport.shareable import SMALLEST_GROUP
from calibreport.wording import Wording

INDEX_FILE = "index.html"
_OUR_MARK = '<meta name="generator" content="calibreport">'
# More than two years of points would crowd the chart on a phone.
_TREND_MONTHS = 24


@dataclass(frozen=True)
class _Entry:
    """One row of the index."""

    name: str
    series: Series | None
    standing: Standing
    period: str
    period_text: str
    created_text: str
    verdict: str
    verdict_text: str
    critical: int
    ece: float | None
    low: float
    high: float
    threshold: float | None
    cut_offs: list[str]  # To pass and to flag, where those take the threshold's place.
    error_text: str
    filters: frozenset[str]  # As they were given. The page shows `where`.
    where: str
    is_renamed: bool
    files: dict[Document, Path]

    @property
    def links(self) -> dict[Document, str]:
        return {kind: site.link_to(path) for kind, path in self.files.items()}

    @property
    def partition(self) -> tuple[str, ...]:
        return self.series.partition if self.series else ()

    @property
    def is_rerun(self) -> bool:
        return self.standing is not Standing.AUDIT

    @property
    def is_what_if(self) -> bool:
        return self.standing is Standing.WHAT_IF


class Index:
    """Call its methods within `writing_to`."""

    def __init__(self, lang: str) -> None:
        self._words = Wording(lang)
        self._template = environment(self._words).get_template("index.html.j2")

    def write(self, reports: Path) -> Path:
        index = reports / INDEX_FILE
        _read_own_index(index)
        self._replace(index, self._entries(reports))
        return index

    def export(self, reports: Path, destination: Path) -> Path:
        """Make the destination's copies those of the reports that there are now."""
        index = destination / INDEX_FILE
        last_index = _read_own_index(index)
        entries = self._entries(reports)
        files = [file for entry in entries for file in entry.files.values()]
        copies = site.copies_in(destination, files)
        # In this order, an export that is cut short leaves no copy that the index does not list.
        site.remove_stale_copies(destination, last_index, copies)
        self._replace(index, entries)
        site.write_copies(copies)
        return index

    def _replace(self, index: Path, entries: list[_Entry]) -> None:
        by_name: dict[tuple[str, ...], list[_Entry]] = {}
        for entry in entries:
            selection = entry.series.selection if entry.series else ()
            key = (Series(entry.name).key, *entry.partition, *selection)
            by_name.setdefault(key, []).append(entry)
        all_series = [
            {
                "name": named[0].name,
                "partition_columns": [key.partition("=")[0] for key in named[0].partition],
                "entries": sorted(named, key=_period_end, reverse=True),
                "trend": _trend(named),
            }
            for _, named in sorted(by_name.items())
        ]
        draft = index.with_name(f".{INDEX_FILE}")
        write_durably(draft, self._template.render(all_series=all_series).encode())
        draft.replace(index)

    def _entries(self, reports: Path) -> list[_Entry]:
        """The newest first."""
        entries = []
        audits = stored_audits(reports)
        current = {stored.folder for stored in without_renamed(audits)}
        for stored in audits:
            try:
                entries.append(self._entry(stored, is_renamed=stored.folder not in current))
            except (InputError, *DAMAGE):
                continue
        return entries

    def _entry(self, stored: StoredAudit, *, is_renamed: bool) -> _Entry:
        words, figures, series = self._words, stored.headline, series_of(stored)
        low, high = figures["ece_interval"]
        cut_offs = figures.get("cut_offs") or []
        return _Entry(
            name=series.name if series else stored.name,
            series=series,
            standing=standing_of(stored),
            period=stored.period,
            period_text=words.period(stored.period),
            created_text=words.day(stored.date),
            verdict=figures["verdict"],
            verdict_text=words.verdict(figures["verdict"]),
            critical=int(figures["critical"]),
            ece=None if figures["ece"] is None else float(figures["ece"]),
            low=float(low),
            high=float(high),
            threshold=None if cut_offs else float(figures["threshold"]),
            cut_offs=[words.threshold(cut_off) for cut_off in cut_offs],
            error_text=words.percent(figures["error_rate"], figures["error_interval"]),
            filters=frozenset(stored.parameters.get("where", [])),
            where=site.stored_filters_text(stored),
            is_renamed=is_renamed,
            files=site.shared_files(stored),
        )


def rebuild_index(reports: Path, lang: str | None, destination: Path | None) -> Path:
    """Also exports it, given a destination. With no language, it takes the newest audit's."""
    if not reports.is_dir():
        raise InputError(f"No such folder: {reports}. Name the folder that holds the reports.")
    if destination:
        site.require_separate(destination, reports)
    index = Index(lang or _newest_language(reports))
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


def _newest_language(reports: Path) -> str:
    audits = stored_audits(reports)
    newest = audits[0].parameters if audits else {}
    return str(newest.get("lang", OPTIONS["lang"].default))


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


def _period_end(entry: _Entry) -> str:
    return "" if entry.period == "undated" else entry.period.rpartition("_")[2]


def _trend(entries: list[_Entry]) -> list[_Entry]:
    """Each month's newest audit, of the broadest extract. `entries` come newest first."""
    monthly = []
    latest: Series | None = None
    for entry in entries:
        is_month = re.fullmatch(r"\d{4}-\d\d", entry.period)
        if is_month and entry.series and entry.standing.enters_history and not entry.is_renamed:
            # Logs with a commonplace name share a heading, but a trend is of one series.
            latest = latest or entry.series
            if entry.series.matches(latest):
                monthly.append(entry)
    broadest = min((entry.filters for entry in monthly), key=len, default=None)
    newest: dict[str, _Entry] = {}
    for entry in monthly:
        if entry.filters == broadest and entry.ece is not None:
            newest.setdefault(entry.period, entry)
    return [newest[period] for period in sorted(newest)][-_TREND_MONTHS:]
