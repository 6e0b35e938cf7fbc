"""How the kernel sends what its cells print."""

from typing import Any

from ipykernel.iostream import IOPubThread, OutStream


class WithoutPort(IOPubThread):
    """ipykernel opens a TCP port for forked processes' output, and has no setting for that."""

    def __init__(self, socket: object, pipe: bool = False, **options: Any) -> None:
        super().__init__(socket, pipe=False, **options)  # type: ignore[no-untyped-call]


class SeldomFlushed(OutStream):
    """Each flush waits for another thread, and ipykernel asks for many even in a silent cell."""

    _has_text = False

    def write(self, string: str) -> int | None:  # type: ignore[override]
        written = super().write(string)
        self._has_text = True
        return written

    def flush(self) -> None:
        if self._has_text:
            self._has_text = False
            super().flush()  # type: ignore[no-untyped-call]
