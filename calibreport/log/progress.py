"""Signs of life on stderr, for work that takes long enough to need them."""

import sys
import time

from calibreport.errors import PREFIX

_QUIET_SECONDS = 3.0


class Progress:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def update(self, message: str) -> None:
        if time.monotonic() - self._last > _QUIET_SECONDS:
            self._last = time.monotonic()
            sys.stderr.write(f"{PREFIX}{message}\n")
            sys.stderr.flush()
