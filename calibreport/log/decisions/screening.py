"""Gives each decision its Status. Written in Narwhals, so that Polars and Spark run the same rules."""

from datetime import date
from typing import Any

import narwhals as nw

from calibreport.dates import day_number, shift_month
from calibreport.log.decisions.schema import Status
from calibreport.options.parameters import Parameters
from calibreport.tally import HISTORY_MONTHS, MILLION

Frame = nw.LazyFrame[Any]
_LARGEST_AMOUNT = 1e15


def millionths(value: nw.Expr) -> nw.Expr:
    """Round by hand: the engines' own rounding differs on halves."""
    return (value * MILLION + 0.5).floor()


def screened(decisions: Frame, parameters: Parameters) -> Frame:
    """Add `status`. A row outside the extract is outside, whatever else is wrong with it."""
    columns = decisions.collect_schema().names()
    faults = [nw.col("fault"), _where(nw.col("stated").is_null(), Status.BAD_CONFIDENCE)]
    faults.append(_where(~_is_share(nw.col("stated")), Status.OUT_OF_RANGE))
    if "route" in columns:
        faults.append(_where(~_is_share(nw.col("route")).fill_null(False), Status.BAD_ROUTE))
    if "weight" in columns:
        faults.append(
            _where(
                ~nw.col("weight").is_between(0, _LARGEST_AMOUNT).fill_null(False), Status.BAD_WEIGHT
            )
        )
    if "count" in columns:
        faults.append(_where(~is_count(nw.col("count")), Status.BAD_COUNT))
    faults.append(nw.when(nw.col("outcome") > 1).then(nw.col("outcome")))
    decisions = decisions.with_columns(fault=nw.coalesce(faults))

    fault, day = nw.col("fault"), nw.col("day")
    # A garbled row cannot vouch for its own date or segment.
    statuses: list[nw.Expr] = [
        nw.when(fault.is_in([int(Status.BAD_LINE), int(Status.EXTRA_FIELDS)])).then(fault)
    ]
    if "wanted" in columns:
        statuses.append(_where(~nw.col("wanted"), Status.OUTSIDE))
    if parameters.month:
        start = day_number(
            date.fromisoformat(shift_month(parameters.month, 1 - HISTORY_MONTHS) + "-01")
        )
        end = day_number(date.fromisoformat(parameters.month + "-01"))
        statuses.append(_where((day >= start) & (day < end) & fault.is_null(), Status.HISTORY))
    if parameters.first_day:
        statuses.append(_where(day < day_number(parameters.first_day), Status.OUTSIDE))
    if parameters.last_day:
        statuses.append(_where(day > day_number(parameters.last_day), Status.OUTSIDE))
    statuses.append(fault)
    if parameters.first_day or parameters.last_day:
        statuses.append(_where(day.is_null(), Status.BAD_TIME))
    return decisions.with_columns(status=nw.coalesce(statuses).fill_null(int(Status.USED)))


def is_count(value: nw.Expr) -> nw.Expr:
    return (value.is_between(0, _LARGEST_AMOUNT) & (value == value.floor())).fill_null(False)


def _is_share(value: nw.Expr) -> nw.Expr:
    """Between 0 and 1 once rounded, so that float noise at either end is no fault."""
    return (value >= -0.5 / MILLION) & (value < 1 + 0.5 / MILLION)


def _where(condition: nw.Expr, status: Status) -> nw.Expr:
    return nw.when(condition).then(nw.lit(int(status), nw.Int8))
