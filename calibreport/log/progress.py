"""A progress bar for long runs. It is drawn on a terminal only, and erased at the end.

The work announces its steps, and a thread draws the latest. A kernel has no terminal, so its steps
reach its parent's thread through a file. This module loads nothing slow: the parent imports it.
"""

import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from calibreport.resources import SCRATCH_VARIABLE

# A run that ends sooner shows nothing, and does not even load tqdm.
_QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.2
_STEP_FILE = "progress.json"
_WITH_SHARE = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
_WITHOUT_SHARE = "{desc} {elapsed}"
# For a terminal that does not know its size.
_USUAL_COLUMNS, _USUAL_LINES = 80, 24


class Step(NamedTuple):
    name: str
    rows: int | None = None
    share: float | None = None  # How much of it is done, where that can be known.


_FIRST_STEP = Step("Opening the log")
_listener: ContextVar[Callable[[Step], object] | None] = ContextVar("listener", default=None)


def is_watched() -> bool:
    return _listener.get() is not None


def announce(name: str, rows: int | None = None, share: float | None = None) -> None:
    if listen := _listener.get():
        listen(Step(name, rows, share))


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the steps that this thread announces, here or on the terminal of a kernel's parent."""
    scratch = os.environ.get(SCRATCH_VARIABLE)
    if scratch and (file := Path(scratch, _STEP_FILE)).exists():
        with _listening(lambda step: file.write_text(json.dumps(step))):
            yield
            announce("Making the report")
    elif _is_terminal() and not is_watched():
        steps = deque([_FIRST_STEP], maxlen=1)
        with _listening(steps.append), _drawing(lambda: steps[-1]):
            yield
    else:
        yield


@contextmanager
def showing_kernels_progress(scratch: Path) -> Iterator[None]:
    if not _is_terminal():
        yield
        return
    file = scratch / _STEP_FILE
    file.write_text(json.dumps(_FIRST_STEP))
    with _drawing(lambda: _written_step(file)):
        yield


def _written_step(file: Path) -> Step | None:
    try:
        return Step(*json.loads(file.read_text()))
    except ValueError:  # The kernel is in the middle of writing it.
        return None


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def _listening(listen: Callable[[Step], object]) -> Iterator[None]:
    token = _listener.set(listen)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def _drawing(latest: Callable[[], Step | None]) -> Iterator[None]:
    done = threading.Event()
    drawer = threading.Thread(target=_draw, args=(latest, done), daemon=True)
    drawer.start()
    try:
        yield
    finally:
        done.set()
        drawer.join()


def _draw(latest: Callable[[], Step | None], done: threading.Event) -> None:
    if done.wait(_QUIET_SECONDS):
        return
    from tqdm import tqdm

    columns = _USUAL_COLUMNS
    with suppress(OSError):
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or columns
    # A line that filled the last column would wrap.
    with tqdm(
        total=1, leave=False, ncols=columns - 1, nrows=_USUAL_LINES, bar_format="{desc}"
    ) as bar:
        name = None
        while not done.is_set():
            if step := latest():
                share = min(step.share or 0, 1)
                if step.name != name or share < bar.n:
                    # The time left is reckoned from here.
                    name, bar.initial = step.name, share
                    bar.bar_format = "{desc}"
                    bar.reset()
                bar.n = share
                bar.bar_format = _WITHOUT_SHARE if step.share is None else _WITH_SHARE
                rows = "" if step.rows is None else f": {step.rows:,} rows"
                bar.set_description_str(step.name + rows)
            done.wait(_REDRAW_SECONDS)
