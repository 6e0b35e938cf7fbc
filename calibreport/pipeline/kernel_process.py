"""Starts the kernel's process, before all else has loaded, since a run waits on the kernel."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from calibreport.pipeline import kernel_main
from calibreport.resources import SCRATCH_VARIABLE

CONNECTION_FILE, OUTPUT_FILE = "kernel.json", "kernel.log"
# A Unix socket's whole path must fit in about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 60
# These let glibc's allocator, and Polars's jemalloc, reuse each batch's memory for the next. glibc
# also gets it in huge pages, which would only slow jemalloc.
_KEEP_MEMORY = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
# Keeping freed memory longer would take the largest join past 3 GB. With a threshold, large blocks
# would be handed back at once.
_JEMALLOC_KEEPS = "dirty_decay_ms:5000,narenas:2,oversize_threshold:0"
_JEMALLOC_VARIABLE = "_RJEM_MALLOC_CONF"


class Launch(NamedTuple):
    scratch: Path
    command: list[str]
    environment: dict[str, str]
    process: "subprocess.Popen[bytes] | None" = None  # On Windows, Jupyter starts it.

    def expect_users_cells(self) -> None:
        """This must come before the kernel is started."""
        (self.scratch / kernel_main.USERS_CELLS).touch()

    def kill(self) -> None:
        """Kill the process and its cells' subprocesses, without waiting for them to end."""
        if sys.platform != "win32" and self.process:
            # macOS gives the second error for a group whose processes have ended.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """A folder that only this user can enter."""
    is_too_long = len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_PATH
    parent = "/tmp" if is_too_long and sys.platform != "win32" else None
    with tempfile.TemporaryDirectory(prefix="calibreport-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def launched() -> Iterator[Launch]:
    """The process loads its libraries, and then waits until its standard input is closed."""
    with _scratch_folder() as scratch, _launched_in(scratch) as launch:
        yield launch


@contextmanager
def _launched_in(scratch: Path) -> Iterator[Launch]:
    arguments = [str(scratch / CONNECTION_FILE), str(os.getpid())]
    # Without -P, the modules beside the program would hide packages of the same name.
    command = [sys.executable, "-P", kernel_main.__file__, *arguments]
    # With a profile of its own, the user's IPython start-up files cannot change the numbers.
    private = {"IPYTHONDIR": str(scratch), SCRATCH_VARIABLE: str(scratch)}
    # A caller that has loaded Polars hands its settings down. The last one of each name counts.
    jemalloc = ",".join(filter(None, [os.environ.get(_JEMALLOC_VARIABLE), _JEMALLOC_KEEPS]))
    environment = {**_KEEP_MEMORY, **os.environ, **private, _JEMALLOC_VARIABLE: jemalloc}
    launch = Launch(scratch, command, environment)
    if sys.platform == "win32":
        yield launch
        return
    with (scratch / OUTPUT_FILE).open("ab") as output:
        process = subprocess.Popen(
            command,
            env=launch.environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    with process:
        try:
            yield launch._replace(process=process)
        finally:
            process.kill()
