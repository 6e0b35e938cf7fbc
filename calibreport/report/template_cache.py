"""Keeps compiled templates in the user's cache folder, as Python keeps compiled modules."""

import os
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

import jinja2
from jinja2.bccache import Bucket
from platformdirs import user_cache_dir

from calibreport.version import __version__


class TemplateCache(jinja2.FileSystemBytecodeCache):
    """Jinja checks each entry against its template's text. No log or report is kept here."""

    def __init__(self, environment: str) -> None:
        """Environments with different settings need different names."""
        versions = f"{__version__}-jinja-{jinja2.__version__}"
        try:
            folder = user_cache_dir("calibreport", False, versions)
        except RuntimeError:  # The user has no home, as in some containers.
            folder = os.devnull
        super().__init__(folder, f"{environment}-%s")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        # A home folder that is read-only or full only makes the next run slower.
        with suppress(OSError):
            Path(self.directory).mkdir(mode=0o700, parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
