"""Ends a command on Ctrl-C or SIGTERM by an exception, so that it cleans up on the way out."""

import math
import signal
import sys
import time
from types import FrameType

# A shell reports a process that a signal ended as this plus the signal's number.
SIGNALLED = 128
_RETRY_SECONDS = 0.01
# For so long after one signal, another does not cut the cleaning up short.
_GRACE_SECONDS = 2


def unwind_on_signals() -> None:
    last = -math.inf

    def unwind(number: int, frame: FrameType | None) -> None:
        nonlocal last
        if time.monotonic() - last < _GRACE_SECONDS:
            return
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, lambda _, later: unwind(number, later))
            # An exception can crash an extension that is loading.
            if _is_importing(frame):
                signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS)
                return
            # A library may swallow the exception, or hang on what it left half done.
            signal.setitimer(signal.ITIMER_REAL, 2 * _GRACE_SECONDS)
        last = time.monotonic()
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(SIGNALLED + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        # A shell's background job starts with Ctrl-C ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, unwind)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None
