"""The history of audits in a reports folder, and its export as a site."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from calibreport.archive.folders import DAMAGE, StoredAudit, stored_audits
from calibreport.archive.writing import write_durably, writing_to
from calibreport.errors import InputError
from calibreport.report.rendering import environment
from calibreport.wording import Wording

INDEX_FILE = "index.html"
_OUR_MARK = b'<meta name="generator" content="calibreport">'
_SHARED_KINDS = ("html", "pdf")
_TREND_MONTHS = 24


@dataclass(frozen=True)
class _Entry:
    period: str
    period_text: str
    created_text: str
    verdict: str
    verdict_text: str
    critical: int
    ece: float | None
    low: float
    high: float
    threshold: float
    error_text: str
    where: str
    is_rerun: bool
    links: dict[str, str]


class Index:
    def __init__(self, lang: str) -> None:
        self._words = Wording(lang)
        self._template = environment(self._words).get_template("index.html.j2")

    def write(self, reports: Path, into: Path | None = None) -> Path:
        """Call it within `writing_to`. With `into`, the files that are safe to publish are copied there too."""
        index = (into or reports) / INDEX_FILE
        if index.exists() and _OUR_MARK not in index.read_bytes():
            raise InputError(
                f"{index} was not made by calibreport, so it was left alone. Move it to get an index."
            )
        by_name: dict[str, list[_Entry]] = {}
        for stored in stored_audits(reports):
            shared = _shared_files(stored)
            with suppress(*DAMAGE):
                entry = self._entry(stored, shared)
                by_name.setdefault(stored.name, []).append(entry)
            for path in shared.values() if into else ():
                (index.parent / stored.folder.name).mkdir(exist_ok=True)
                shutil.copyfile(path, index.parent / stored.folder.name / path.name)
        series = [
            {
                "name": name,
                "entries": sorted(entries, key=_recency, reverse=True),
                "trend": _trend(entries),
            }
            for name, entries in sorted(by_name.items())
        ]
        draft = index.with_name(f".{INDEX_FILE}")
        write_durably(draft, self._template.render(all_series=series).encode())
        return draft.replace(index)

    def _entry(self, stored: StoredAudit, shared: dict[str, Path]) -> _Entry:
        _, figures = self._words, stored.headline
        return _Entry(
            period=stored.period,
            period_text=_.period(stored.period),
            created_text=_.day(stored.date),
            verdict=figures["verdict"],
            verdict_text=_.verdict(figures["verdict"]),
            critical=int(figures["critical"]),
            ece=None if figures["ece"] is None else float(figures["ece"]),
            low=float(figures["ece_interval"][0]),
            high=float(figures["ece_interval"][1]),
            threshold=float(figures["threshold"]),
            error_text=_.percent(figures["error_rate"], figures["error_interval"]),
            where=", ".join(stored.parameters.get("where", [])),
            is_rerun="rerun_of" in stored.parameters,
            links={
                kind: quote(f"{stored.folder.name}/{path.name}") for kind, path in shared.items()
            },
        )


def rebuild_index(reports: Path, lang: str | None, site: Path | None) -> Path:
    """Without a language, the index takes that of the newest audit."""
    if not reports.is_dir():
        raise InputError(f"No such folder: {reports}. Name the folder that holds the reports.")
    if site and reports.resolve().is_relative_to(site.resolve()):
        raise InputError(
            f"--export {site} holds the reports themselves, local paths and all. Choose a separate folder."
        )
    index = Index(
        lang
        or next((stored.parameters.get("lang", "en") for stored in stored_audits(reports)), "en")
    )
    with writing_to(reports):
        written = index.write(reports)
        if site:
            site.mkdir(parents=True, exist_ok=True)
            written = index.write(reports, site)
    return written


def _shared_files(stored: StoredAudit) -> dict[str, Path]:
    paths = {
        kind: stored.folder / Path(stored.files[kind]).name
        for kind in _SHARED_KINDS
        if kind in stored.files
    }
    return {
        kind: path for kind, path in paths.items() if path.suffix == f".{kind}" and path.is_file()
    }


def _recency(entry: _Entry) -> str:
    return entry.period.rpartition("_")[2] if entry.period != "undated" else ""


def _trend(entries: list[_Entry]) -> list[_Entry]:
    """Each month's newest audit, of the broadest extract. `entries` come newest first."""
    monthly = [
        entry
        for entry in entries
        if len(entry.period) == len("2026-12") and entry.period != "undated"
    ]
    broadest = min((entry.where for entry in monthly), key=len, default="")
    newest = {
        entry.period: entry
        for entry in reversed(monthly)
        if entry.where == broadest and entry.ece is not None
    }
    return [newest[period] for period in sorted(newest)][-_TREND_MONTHS:]
