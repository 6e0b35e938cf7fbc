"""A lock between processes that the system releases if its holder dies.

The `filelock` package would do, but importing it takes longer than the whole recorder may.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Windows locks block readers too, so the locked byte lies far past any content.
_WINDOWS_LOCK_OFFSET = 2**62


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[int]:
    """Open `path` for appending, creating it if need be, and yield its descriptor once no one else holds it."""
    descriptor = os.open(
        path, os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666
    )
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, _WINDOWS_LOCK_OFFSET, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
