"""How the kernel sends what its cells print."""

import os
from functools import cached_property
from typing import Any, TextIO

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
        """The one that ipykernel reads from. It would give that of the kernel's own log.

        How it reads them: https://github.com/ipython/ipykernel/pull/630.
        """
        return 1 if self.name == "stdout" else 2

    def write(self, string: str) -> int | None:  # type: ignore[override]
        if os.getpid() != _KERNELS_PID:
            return self._after_fork.write(string)
        written = super().write(string)
        self._has_text = True
        return written

    def flush(self) -> None:
        if os.getpid() != _KERNELS_PID:
            self._after_fork.flush()
        elif self._has_text:
            # A flush waits for another thread, and ipykernel asks for many even in a silent cell.
            self._has_text = False
            super().flush()  # type: ignore[no-untyped-call]

    @cached_property
    def _after_fork(self) -> TextIO:
        """Line by line, so that what several processes print is not mixed within a line."""
        return os.fdopen(self.fileno(), "w", 1, "utf-8", errors="replace", closefd=False)
