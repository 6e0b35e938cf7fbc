"""Standard output and error, made to outlast their readers.

`calibreport check --fail-on misleading | head -1` must exit as the audit decides, however early
`head` leaves, and so must a job whose scheduler has closed its streams.
"""

import io
import os
import sys
from typing import Any, TextIO


def guard_streams() -> None:
    # A stream that was closed is None, and the next file to be opened would take its descriptor.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Results that a full disk swallows are a failure. A message that is lost never is.
    sys.stdout = _Guarded(sys.stdout, harmless=BrokenPipeError)
    sys.stderr = _Guarded(sys.stderr, harmless=OSError)


class _Guarded:
    """A text stream that writes at once, and discards everything after a write has failed."""

    def __init__(self, stream: TextIO, harmless: type[OSError]) -> None:
        self._stream = stream
        self._harmless = harmless

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # What stays in the buffer would fail again at exit, and change the status to 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            if not isinstance(error, self._harmless):
                raise
        return len(text)

    def writelines(self, lines: list[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
