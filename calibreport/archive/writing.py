"""Adds a report folder: whole or not at all, and never in place of another."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from calibreport.errors import RunError
from calibreport.options.naming import UNNAMED

_STAGING = ".unfinished"
# The name is in a path twice, and Windows allows a whole path 260 characters.
_LONGEST_NAME = 50


def file_name(text: str) -> str:
    """A user's name, made safe for every file system and mail client."""
    return re.sub(r"[^\w-]+", "-", text).strip("-_")[:_LONGEST_NAME] or UNNAMED


@contextmanager
def writing_to(reports: Path) -> Iterator[None]:
    """Sole use of a reports folder, with any trouble in writing it explained."""
    with explaining_write_errors(reports):
        reports.mkdir(parents=True, exist_ok=True)
        with FileLock(reports / ".lock"):
            yield


@contextmanager
def explaining_write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write to {folder}: {error.strerror}. Fix that, or choose another folder."
        ) from None


def add_folder(reports: Path, name: str, files: Mapping[str, bytes]) -> Path:
    """Write the files to a staging folder, and rename that. Call it within `writing_to`."""
    staging = reports / _STAGING
    # No other run holds the lock, so anything here was left by one that was killed.
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        for file, content in files.items():
            _write_durably(staging / file, content)
        return staging.rename(_free_path(reports, name))
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def replace_file(path: Path, content: bytes) -> None:
    """The new file appears whole, or the old one stays."""
    draft = path.with_name(f"{_STAGING}-{os.getpid()}")
    try:
        _write_durably(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _free_path(reports: Path, name: str) -> Path:
    """NAME, or else NAME-2, NAME-3 and so on."""
    path, number = reports / name, 1
    while os.path.lexists(path):
        number += 1
        path = reports / f"{name}-{number}"
    return path


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
