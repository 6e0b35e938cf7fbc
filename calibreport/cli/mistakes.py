"""Writes the wrong decisions that went through. They are rows, so they stay away from reports."""

import os
from fnmatch import fnmatch
from io import BytesIO
from pathlib import Path

from calibreport.archive.folders import PARAMETERS_FILE, is_report_folder
from calibreport.archive.site import INDEX_FILE, is_our_index
from calibreport.archive.writing import explaining_write_errors, replace_file
from calibreport.cli.spreadsheets import for_spreadsheets
from calibreport.errors import InputError
from calibreport.log.mistakes import CONFIDENCE, Mistakes, read_mistakes
from calibreport.options.parameters import Parameters


def write_mistakes(parameters: Parameters, file: Path) -> Mistakes:
    with explaining_write_errors(file.parent):
        _check_destination(parameters, file)
    mistakes = read_mistakes(parameters)
    content = BytesIO()
    for_spreadsheets(mistakes.table).write_csv(content, include_bom=True)
    with explaining_write_errors(file.parent):
        place = file.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        replace_file(place, content.getvalue())
    return mistakes


def _check_destination(parameters: Parameters, file: Path) -> None:
    if file.suffix.lower() != ".csv":
        raise InputError(f"--out {file} must name a file that ends in .csv.")
    place = file.resolve()
    shared = _shared_folder(place, Path(parameters.out).resolve())
    if shared:
        raise InputError(
            f"--out {file} is inside {shared}, which holds reports that get passed around. The "
            "mistakes are rows of the log, so choose a place outside it."
        )
    for location in (*parameters.log, *parameters.labels):
        if _takes_in(location, place):
            raise InputError(
                f"--out {file} would be part of the input {location}. Choose another place, or "
                "later audits would read it."
            )
    if place.exists() and not _holds_mistakes(place):
        raise InputError(f"{file} exists, and is no list of mistakes. Choose a new name for --out.")


def _shared_folder(file: Path, reports: Path) -> Path | None:
    """The report folder, folder of reports or exported site that the file would be in."""
    for folder in file.parents:
        index = folder / INDEX_FILE
        has_our_index = os.access(index, os.R_OK) and is_our_index(index)
        if folder == reports or has_our_index or is_report_folder(folder):
            return folder
    markers = file.parent.glob(f"*/{PARAMETERS_FILE}")
    return file.parent if any(is_report_folder(one.parent) for one in markers) else None


def _takes_in(location: str, file: Path) -> bool:
    """Whether a path, a folder or a pattern names the file. An address names no local one."""
    named = Path(os.path.realpath(location))
    return any(
        path == named or (len(path.parts) == len(named.parts) and fnmatch(str(path), str(named)))
        for path in (file, *file.parents)
    ) or ("**" in location and fnmatch(str(file), str(named).replace(f"**{os.sep}", "*")))


def _holds_mistakes(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return CONFIDENCE.encode() in content.readline()
