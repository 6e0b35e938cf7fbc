"""A private Jupyter kernel on this very interpreter. Nothing is registered, or left behind."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty
from subprocess import Popen
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient
from jupyter_client.connect import KernelConnectionInfo
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import KernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from calibreport.errors import RunError
from calibreport.pipeline.kernel_process import CONNECTION_FILE, OUTPUT_FILE, Launch

# How long to wait for the kernel's answers before asking again.
_REPLY_SECONDS, _OUTPUT_SECONDS = 1, 0.05


@contextmanager
def running_kernel(launch: Launch) -> Iterator[KernelManager]:
    """Returns at once, so that the kernel boots while the caller does other work."""
    # Sockets in the private folder keep other users out, and two runs off each other's ports.
    channel: dict[str, Any] = {"transport": "ipc", "ip": str(launch.scratch / "channel")}
    if sys.platform == "win32":
        channel = {"transport_encryption": "required"}
    kernel = KernelManager(
        kernel_spec_manager=_ThisInterpreter(launch.command),
        connection_file=str(launch.scratch / CONNECTION_FILE),
        **channel,
    )
    kernel.client_factory = _PromptClient
    if launch.process:
        kernel.provisioner = _AlreadyStarted(launch.process, kernel)
    is_interrupted = False
    try:
        with (launch.scratch / OUTPUT_FILE).open("ab") as output:
            kernel.start_kernel(env=launch.environment, stdout=output, stderr=output)
        yield kernel
    except (KeyboardInterrupt, SystemExit):
        is_interrupted = True
        raise
    finally:
        if launch.process:
            # Jupyter would look whether it has ended only every 0.1 s.
            launch.kill()
            launch.process.wait()
            # After an interruption, Jupyter would resume what it had half done, and could hang.
            if not is_interrupted:
                kernel.cleanup_resources()
        elif kernel.has_kernel:
            kernel.shutdown_kernel(now=True)


class _ThisInterpreter(KernelSpecManager):
    """Whatever kernel a notebook asks for, it gets kernel_main.py."""

    def __init__(self, command: list[str]) -> None:
        super().__init__()
        self._command = command

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        metadata = {"supported_encryption": "curve"}
        return KernelSpec(argv=self._command, language="python", metadata=metadata)


class _AlreadyStarted(LocalProvisioner):
    def __init__(self, process: Popen[bytes], kernel: KernelManager) -> None:
        super().__init__(kernel_spec=kernel.kernel_spec, parent=kernel)
        self._started = process

    async def launch_kernel(self, cmd: list[str], **_: Any) -> KernelConnectionInfo:
        """The connection file is written by now, which is what the process waits for."""
        self.process = self._started
        self.pid = self.pgid = self._started.pid
        assert self._started.stdin
        self._started.stdin.close()
        return self.connection_info


class _PromptClient(AsyncKernelClient):
    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Return once a reply and some output have come, which shows that both channels work.

        Jupyter's own method then idles for 0.2 s, to drain messages that nbclient ignores anyway.
        """
        deadline = time.monotonic() + (timeout or math.inf)
        while time.monotonic() < deadline and await self.is_alive():
            self.kernel_info()
            with suppress(Empty):
                await self.shell_channel.get_msg(timeout=_REPLY_SECONDS)
                await self.iopub_channel.get_msg(timeout=_OUTPUT_SECONDS)
                return
        # The last line of the kernel's output usually says why.
        output = Path(self.connection_file).with_name(OUTPUT_FILE).read_text(errors="replace")
        last_line = output.strip().rpartition("\n")[2]
        raise RunError(f"The notebook's kernel did not start. {last_line}".strip())
