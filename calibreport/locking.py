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
    """Open or create `path` for appending, and yield its descriptor once no one else holds it."""
    # Only Windows has O_BINARY, without which it would rewrite line endings.
    flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags, 0o666)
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
