"""Translates a query for Polars once, and not again for each batch of a log.

Narwhals takes milliseconds over a long query, and no other thread's Python runs meanwhile.
"""

from collections.abc import Callable
from functools import partialmethod, wraps
from operator import methodcaller
from typing import Any, Concatenate, ParamSpec

import narwhals as nw
import polars as pl

from calibreport.log.decisions.schema import Frame, is_in_memory

Settings = ParamSpec("Settings")
_Steps = tuple[Callable[[pl.LazyFrame], pl.LazyFrame], ...]


class _Recorded(pl.LazyFrame):
    """It notes the calls that made it. Any other call leaves no `steps`, and so fails loudly."""

    steps: _Steps

    def _noting(self, method: str, /, *arguments: Any, **keywords: Any) -> "_Recorded":
        result: _Recorded = getattr(super(), method)(*arguments, **keywords)
        result.steps = (*self.steps, methodcaller(method, *arguments, **keywords))
        return result

    filter = partialmethod(_noting, "filter")
    select = partialmethod(_noting, "select")
    with_columns = partialmethod(_noting, "with_columns")


def replayed(
    query: Callable[Concatenate[Frame, Settings], Frame],
) -> Callable[Concatenate[Frame, Settings], Frame]:
    """For a query that only filters and selects, in a way that its other arguments alone decide."""
    last: tuple[object, _Steps] = (None, ())

    @wraps(query)
    def run(rows: Frame, /, *arguments: Settings.args, **keywords: Settings.kwargs) -> Frame:
        nonlocal last
        if not is_in_memory(rows):
            return query(rows, *arguments, **keywords)
        settings, steps = last
        if settings != (arguments, keywords):
            start = _Recorded()
            start.steps = ()
            steps = query(nw.from_native(start), *arguments, **keywords).to_native().steps
            last = (arguments, keywords), steps
        native: pl.LazyFrame = rows.to_native()
        for step in steps:
            native = step(native)
        return nw.from_native(native)

    return run
