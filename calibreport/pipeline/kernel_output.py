"""How the kernel sends what its cells print."""

from typing import Any

from ipykernel.iostream import IOPubThread, OutStream


class WithoutPort(IOPubThread):
    """ipykernel opens a TCP port for forked processes' output, and has no setting for that."""

    def __init__(self, socket: object, pipe: bool = False, **options: Any) -> None:
        super().__init__(socket, pipe=False, **options)


class SeldomFlushed(OutStream):
    """A flush waits for another thread, and ipykernel asks for ten in a cell that prints nothing."""

    _has_text = False

    def write(self, string: str) -> int | None:  # type: ignore[override]
        written = super().write(string)
        self._has_text = True
        return written

    def flush(self) -> None:
        if self._has_text:
            self._has_text = False
            super().flush()
