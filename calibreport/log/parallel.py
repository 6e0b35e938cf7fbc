"""Keeps the other cores busy while a log is read, with only a few items in hand at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_WORKERS = min(os.cpu_count() or 1, 4)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order. Only a few items are taken ahead, so that memory stays flat."""
    with ThreadPoolExecutor(_WORKERS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            while running and (len(running) > _WORKERS or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Another thread makes the next item while one is in use. No item may be None."""
    with ThreadPoolExecutor(1) as background:
        coming = background.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = background.submit(next, items, None)
            yield item
