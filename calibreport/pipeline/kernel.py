"""A private Jupyter kernel on this very interpreter, with nothing to register and nothing left behind."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager

from calibreport.errors import RunError

_OUTPUT = "kernel.log"
# A Unix socket's whole path must fit in about a hundred bytes.
_LONGEST_TEMPORARY_PATH = 60
# Let the allocators (glibc's, and Polars's jemalloc) reuse each batch's memory. It reads large logs a tenth faster.
_KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:5000,narenas:2",
}


class _ThisInterpreter(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        program = str(Path(__file__).with_name("kernel_main.py"))
        argv = [sys.executable, "-P", program, "{connection_file}", str(os.getpid())]
        return KernelSpec(argv=argv, language="python", metadata={"supported_encryption": "curve"})


class _PromptClient(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Ready once output arrives. The stock method then idles for 0.2 s to drain messages that nbclient ignores."""
        deadline = time.monotonic() + (timeout or 60)
        while time.monotonic() < deadline and await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.shell_channel.get_msg(timeout=1)
                await self.iopub_channel.get_msg(timeout=0.05)
                return
        output = (
            Path(self.connection_file)
            .with_name(_OUTPUT)
            .read_text(errors="replace")
            .strip()
            .splitlines()
        )
        raise RunError(" ".join(["The notebook's kernel did not start.", *output[-1:]]))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that only this user can enter."""
    is_short = (
        len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_PATH
        or sys.platform == "win32"
    )
    with tempfile.TemporaryDirectory(
        prefix="calibreport-", dir=None if is_short else "/tmp"
    ) as folder:
        yield Path(folder)


@contextmanager
def running_kernel(scratch: Path) -> Iterator[KernelManager]:
    """Returns at once; the kernel boots while the caller does other work."""
    # Sockets in the private folder keep other users out, and simultaneous runs off each other's ports.
    channel: dict[str, Any] = {"transport": "ipc", "ip": str(scratch / "channel")}
    if sys.platform == "win32":
        channel = {"transport_encryption": "required"}
    kernel = KernelManager(
        kernel_spec_manager=_ThisInterpreter(),
        connection_file=str(scratch / "kernel.json"),
        **channel,
    )
    kernel.client_factory = _PromptClient
    # A profile of its own, so that the user's IPython start-up files cannot change the numbers.
    environment = {**_KEEP_MEMORY, **os.environ, "IPYTHONDIR": str(scratch)}
    try:
        with (scratch / _OUTPUT).open("wb") as output:
            kernel.start_kernel(env=environment, stdout=output, stderr=output)
        yield kernel
    finally:
        if kernel.has_kernel:
            kernel.shutdown_kernel(now=True)


def dismiss(kernel: KernelManager) -> None:
    """Kill a kernel that is done, without waiting. The shutdown then finds it gone, and need not poll for that."""
    if sys.platform != "win32":
        kernel.signal_kernel(signal.SIGKILL)
