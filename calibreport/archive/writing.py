"""Adds a report folder: whole or not at all, and never in place of another."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from calibreport.errors import RunError
from calibreport.locking import locked

_STAGING = ".unfinished"


def file_name(text: str) -> str:
    """A user's name, made safe for every file system and mail client."""
    return re.sub(r"[^\w-]+", "-", text).strip("-_")[:50] or "audit"


@contextmanager
def writing_to(reports: Path) -> Iterator[None]:
    """Sole use of a reports folder, with any trouble in writing it explained."""
    try:
        reports.mkdir(parents=True, exist_ok=True)
        with locked(reports / ".lock"):
            yield
    except OSError as error:
        raise RunError(
            f"Cannot write to {reports}: {error.strerror}. Fix that, or choose another folder."
        ) from None


def add_folder(reports: Path, name: str, files: Mapping[str, bytes]) -> Path:
    """Call it within `writing_to`. Whatever is in staging then, a killed run left there."""
    staging = reports / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        for file, content in files.items():
            write_durably(staging / file, content)
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        return staging.rename(
            next(reports / free for free in names if not os.path.lexists(reports / free))
        )
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
