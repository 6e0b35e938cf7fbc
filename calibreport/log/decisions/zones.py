"""Moves instants onto a zone's clock.

Polars and Spark each carry zone rules of their own, which lag behind the law. All engines take
the offsets from `zoneinfo` instead, so that a decision falls on the same day in each.
"""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY

_SECONDS_PER_DAY = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Offset(NamedTuple):
    """From the instant `start`, the clock is `ahead` of UTC. Both are in microseconds."""

    start: int
    ahead: int


def offsets(timezone: str, utc_days: Iterable[int]) -> list[Offset]:
    """The offsets in force on the given days, in order."""
    zone = ZoneInfo(timezone)

    def ahead_at(second: int) -> int:
        offset = (_EPOCH + timedelta(seconds=second)).astimezone(zone).utcoffset()
        return (offset or timedelta()) // timedelta(microseconds=1)

    found: list[Offset] = []
    for day in sorted(utc_days):
        seconds = range(day * _SECONDS_PER_DAY, (day + 1) * _SECONDS_PER_DAY)
        first, last = ahead_at(seconds[0]), ahead_at(seconds[-1])
        if not found or found[-1].ahead != first:
            found.append(Offset(seconds[0] * 10**6, first))
        if last != first:
            change = bisect_left(seconds, True, key=lambda second: ahead_at(second) == last)
            found.append(Offset(seconds[change] * 10**6, last))
    return found


def on_clock(instants: pl.Series, timezone: str) -> pl.Series:
    """Microseconds since 1970 in UTC, as microseconds on the zone's clock."""
    if timezone == "UTC" or not instants.count():
        return instants
    days = (instants // MICROSECONDS_PER_DAY).drop_nulls().unique()
    starts, aheads = zip(*offsets(timezone, days), strict=True)
    following = pl.Series(starts[1:], dtype=pl.Int64).search_sorted(instants, side="right")
    return instants + pl.Series(aheads).gather(following)
