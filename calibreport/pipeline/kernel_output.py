"""How the kernel sends what its cells print."""

import os
from typing import Any

from ipykernel.iostream import IOPubThread, OutStream

_KERNELS_PID = os.getpid()


class WithoutPort(IOPubThread):
    """ipykernel opens a TCP port for forked processes' output, and has no setting for that."""

    def __init__(self, socket: object, pipe: bool = False, **options: Any) -> None:
        super().__init__(socket, pipe=False, **options)  # type: ignore[no-untyped-call]


class CellStream(OutStream):
    """A cell's standard output or error, which its child processes can write to as well."""

    _has_text = False

    def fileno(self) -> int:
        """The one that ipykernel reads from. It would give that of the kernel's own log."""
        return 1 if self.name == "stdout" else 2

    def write(self, string: str) -> int | None:  # type: ignore[override]
        if os.getpid() != _KERNELS_PID:
            os.write(self.fileno(), string.encode(errors="replace"))
            return len(string)
        written = super().write(string)
        self._has_text = True
        return written

    def flush(self) -> None:
        # Each flush waits for another thread, and ipykernel asks for many even in a silent cell.
        if self._has_text and os.getpid() == _KERNELS_PID:
            self._has_text = False
            super().flush()  # type: ignore[no-untyped-call]
