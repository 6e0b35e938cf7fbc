"""Temporary copies of logs that cannot be read twice where they are."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from calibreport.errors import InputError, RunError, quoted
from calibreport.resources import SCRATCH_VARIABLE


def temporary_folder(cleanup: ExitStack) -> Path:
    """A private folder, which lasts until `cleanup` closes."""
    parent = os.environ.get(SCRATCH_VARIABLE)
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory("", "calibreport-", parent)))


def place_for(name: str, folder: Path, owner: str) -> Path:
    """Where the copy of an archive's member or of a stored object goes."""
    place = folder.joinpath(*PurePosixPath(name.lstrip("/")).parts)
    if ".." in place.parts or not place.is_relative_to(folder):
        raise InputError(
            f"{owner} has a file whose name leads out of its folder: {quoted([name])}. Rename it."
        )
    return place


def cannot_copy(name: str, error: OSError) -> RunError:
    return RunError(
        f"Cannot keep a temporary copy of {name}: {error.strerror or error}. "
        "Set TMPDIR to a folder with room for it."
    )
