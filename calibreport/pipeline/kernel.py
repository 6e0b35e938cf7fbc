"""A private Jupyter kernel on this very interpreter. Nothing is registered, or left behind."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

from calibreport.errors import RunError
from calibreport.pipeline import kernel_main
from calibreport.resources import SCRATCH_VARIABLE

_OUTPUT_FILE = "kernel.log"
# A Unix socket's whole path must fit in about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 60
# These let glibc's allocator, and Polars's jemalloc, reuse each batch's memory for the next. Fresh
# pages cost a large log a tenth of its time.
_KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,narenas:2",
}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that only this user can enter."""
    is_too_long = len(os.fsencode(tempfile.gettempdir())) > _LONGEST_TEMPORARY_PATH
    parent = "/tmp" if is_too_long and sys.platform != "win32" else None
    with tempfile.TemporaryDirectory(prefix="calibreport-", dir=parent) as folder:
        yield Path(folder)


@contextmanager
def running_kernel(scratch: Path, *, runs_users_cells: bool) -> Iterator[KernelManager]:
    """Returns at once, so that the kernel boots while the caller does other work."""
    # Sockets in the private folder keep other users out, and two runs off each other's ports.
    channel: dict[str, Any] = {"transport": "ipc", "ip": str(scratch / "channel")}
    if sys.platform == "win32":
        channel = {"transport_encryption": "required"}
    switches = [kernel_main.USERS_CELLS] if runs_users_cells else []
    kernel = KernelManager(
        kernel_spec_manager=_ThisInterpreter(switches),
        connection_file=str(scratch / "kernel.json"),
        **channel,
    )
    kernel.client_factory = _ExplainingClient
    # With a profile of its own, the user's IPython start-up files cannot change the numbers.
    private = {"IPYTHONDIR": str(scratch), SCRATCH_VARIABLE: str(scratch)}
    environment = {**_KEEP_MEMORY, **os.environ, **private}
    try:
        with (scratch / _OUTPUT_FILE).open("wb") as output:
            kernel.start_kernel(env=environment, stdout=output, stderr=output)
        yield kernel
    finally:
        if kernel.has_kernel:
            kernel.shutdown_kernel(now=True)


def dismiss(kernel: KernelManager) -> None:
    """Kill a kernel whose work is done, without waiting for it to end.

    The shutdown then finds it gone. Otherwise it would sleep for 0.1 s before it looked again.
    """
    if sys.platform != "win32":
        kernel.signal_kernel(signal.SIGKILL)


class _ThisInterpreter(KernelSpecManager):
    """Whatever kernel a notebook asks for, it gets kernel_main.py."""

    def __init__(self, switches: list[str]) -> None:
        super().__init__()
        self._switches = switches

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        # Without -P, the modules beside the program would hide packages of the same name.
        program = [sys.executable, "-P", kernel_main.__file__]
        return KernelSpec(
            argv=[*program, *self._switches, "{connection_file}", str(os.getpid())],
            language="python",
            metadata={"supported_encryption": "curve"},
        )


class _ExplainingClient(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """If the kernel does not start, the last line of its output usually says why."""
        try:
            await super().wait_for_ready(timeout)
        except RuntimeError:
            output = Path(self.connection_file).with_name(_OUTPUT_FILE).read_text(errors="replace")
            last_line = output.strip().rpartition("\n")[2]
            raise RunError(f"The notebook's kernel did not start. {last_line}".strip()) from None
