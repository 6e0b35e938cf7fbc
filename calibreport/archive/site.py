"""The copies of reports in an exported site.

The site's own index is the record of what the last export wrote. So the site needs no other
file, and nothing that the index does not link to is ever removed.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from calibreport.archive.comparisons import is_comparison_folder
from calibreport.archive.folders import (
    CORRECTION_FILE,
    DAMAGE,
    StoredAudit,
    StoredRun,
    is_report_folder,
)
from calibreport.errors import InputError
from calibreport.options.group_thresholds import GroupThreshold, as_group_thresholds
from calibreport.options.parameters import Document
from calibreport.options.parsers import as_pairs
from calibreport.shareable import filters_text, shareable_filters, shareable_thresholds

INDEX_FILE = "index.html"
# The index of a reports folder has this, and so has that of an exported site.
_OUR_MARK = b'<meta name="generator" content="calibreport">'
_LINK = rf'<a href="([^"/]+)/([^"/]+\.(?:{"|".join(Document)})|{re.escape(CORRECTION_FILE)})"'
_BODY_TAG = re.compile(rb"<body\b[^>]*>", re.IGNORECASE)


def is_our_index(file: Path) -> bool:
    return _OUR_MARK in file.read_bytes()


def shared_files(stored: StoredRun) -> dict[Document, Path]:
    """The files of a report folder that are safe to publish."""
    shared = {}
    for kind in Document:
        path = stored.folder / Path(stored.files.get(kind, "")).name
        if path.suffix == f".{kind}" and path.is_file():
            shared[kind] = path
    return shared


def correction_file(stored: StoredAudit) -> Path | None:
    """It holds only a curve's numbers, so it too is safe to publish."""
    path = stored.folder / CORRECTION_FILE
    return path if path.is_file() else None


def _stored_thresholds(stored: StoredAudit) -> tuple[GroupThreshold, ...]:
    """The --threshold-for of a report folder, as shared files may show it."""
    given = as_group_thresholds(stored.parameters.get("threshold_for", []))
    groups = []
    if given:
        with suppress(*DAMAGE):
            groups = _groups_of(stored.read_audit())
    return shareable_thresholds(given, groups)


def shareable_options(stored: StoredAudit) -> dict[str, Any]:
    """A report folder's options, with the two that quote cells as shared files may show them."""
    where = stored_filters_text(stored) or None
    return stored.parameters | {"where": where, "threshold_for": _stored_thresholds(stored)}


def _groups_of(audit: dict[str, Any]) -> list[tuple[str, str, int]]:
    segments = audit["segments"]
    return [(one["column"], one["value"], one["n"] + one["pending"]) for one in segments]


def stored_filters_text(stored: StoredAudit) -> str:
    """The --where of a report folder, as shared files may show it."""
    if "where" not in stored.parameters:
        return ""
    try:
        audit = stored.read_audit()
        rows = audit["rows"]
        decisions = int(rows["labelled"] + rows["pending"])
        groups = _groups_of(audit)
    except DAMAGE:
        # A damaged record shows nothing to be safe, so it counts as empty.
        decisions, groups = 0, []
    return filters_text(shareable_filters(as_pairs(stored.parameters["where"]), decisions, groups))


def link_to(file: Path) -> str:
    """A shared file's address, from the index of the reports or of the site."""
    return quote(f"{file.parent.name}/{file.name}")


def copies_in(site: Path, files: list[Path]) -> dict[Path, Path]:
    """Each shared file, by the place of its copy."""
    return {site / file.parent.name / file.name: file for file in files}


def require_separate(site: Path, reports: Path) -> None:
    holds_reports = reports.resolve().is_relative_to(site.resolve())
    folders = site.glob("*/")
    if holds_reports or any(is_report_folder(one) or is_comparison_folder(one) for one in folders):
        raise InputError(
            f"--export {site} holds reports themselves, local paths and all. "
            "Choose a separate folder."
        )


def remove_stale_copies(site: Path, last_index: str, copies: Mapping[Path, Path]) -> None:
    """Remove what the last export wrote and this one will not, and any folder that that empties."""
    for folder_name, file_name in re.findall(_LINK, last_index):
        folder = site / unquote(folder_name)
        copy = folder / unquote(file_name)
        # An index that was edited by hand could point anywhere.
        is_in_site = copy.resolve().parent.parent == site.resolve()
        if copy not in copies and is_in_site and copy.is_file():
            copy.unlink()
            if not any(folder.iterdir()):
                folder.rmdir()


def write_copies(copies: Mapping[Path, Path], bars: Mapping[Path, str]) -> None:
    """`bars` has the markup to put at the top of each page's copy."""
    for copy, file in copies.items():
        copy.parent.mkdir(exist_ok=True)
        content = file.read_bytes()
        body = _BODY_TAG.search(content) if file in bars else None
        if body:
            # A user's own page template may declare no encoding.
            bar = bars[file].encode("ascii", "xmlcharrefreplace")
            content = content[: body.end()] + bar + content[body.end() :]
        copy.write_bytes(content)
