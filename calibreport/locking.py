"""The recorder's lock between processes, which the system releases if its holder dies.

The `filelock` package would do, but importing it takes longer than the whole recorder may.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Windows locks block readers too, so the locked byte lies a terabyte in, past any content.
_WINDOWS_LOCK_OFFSET = 2**40
# A holder writes one line, so the first pause is short. It doubles, up to the longest.
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.0005, 0.01


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[int]:
    """Open or create `path` for appending, and yield its descriptor once no one else holds it."""
    # Only Windows has O_BINARY, without which it would rewrite line endings.
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, 0o666)
    try:
        with _holding(descriptor):
            yield descriptor
    finally:
        os.close(descriptor)


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _holding(descriptor: int) -> Iterator[None]:
        """msvcrt's own way to wait, LK_LOCK, sleeps a whole second and fails after ten tries."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                _set_lock(descriptor, msvcrt.LK_NBLCK)
                break
            except PermissionError:  # Someone else holds it.
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        try:
            yield
        finally:
            # Windows may take its time over a lock that is left for the closing to release.
            _set_lock(descriptor, msvcrt.LK_UNLCK)

    def _set_lock(descriptor: int, mode: int) -> None:
        os.lseek(descriptor, _WINDOWS_LOCK_OFFSET, os.SEEK_SET)
        msvcrt.locking(descriptor, mode, 1)

else:
    import fcntl

    @contextmanager
    def _holding(descriptor: int) -> Iterator[None]:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            # A process that was forked meanwhile shares the lock, so closing would not free it.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
