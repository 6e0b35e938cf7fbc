"""Gives each decision its fault and its status. The rules run on Polars and on Spark."""

from datetime import date

import narwhals as nw

from calibreport.dates import day_number, shift_month
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.replaying import replayed
from calibreport.log.decisions.schema import Field, Frame, Status
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Role
from calibreport.tally import HISTORY_MONTHS, MILLION

# A row with one of these faults cannot vouch for any of its values.
GARBLED = [int(Fault.BAD_LINE), int(Fault.EXTRA_FIELDS)]
# The field to quote for each fault.
CULPRITS = {
    Fault.BAD_TIME: Field.WRITTEN_TIME,
    Fault.BAD_CONFIDENCE: Field.WRITTEN_STATED,
    Fault.OUT_OF_RANGE: Field.WRITTEN_STATED,
    Fault.BAD_SUM: Field.WRITTEN_STATED,
    Fault.BAD_PROBABILITIES: Field.WRITTEN_STATED,
    Fault.UNKNOWN_CLASS: Field.PREDICTED,
    Fault.BAD_ROUTE: Field.WRITTEN_ROUTE,
    Fault.BAD_WEIGHT: Field.WRITTEN_WEIGHT,
    Fault.BAD_COUNT: Field.WRITTEN_COUNT,
    Fault.BAD_OUTCOME: Field.WRITTEN_TRUTH,
    Fault.UNKNOWN_LEVEL: Field.WRITTEN_TRUTH,
    Fault.CONTRADICTION: Field.ID,
    Fault.SHARED_LABEL: Field.ID,
}
_LARGEST_AMOUNT = 1e15  # Past this, a float no longer holds every whole number.


def millionths(value: nw.Expr) -> nw.Expr:
    """Round by hand, because the engines' own rounding differs on halves."""
    return (value * MILLION + 0.5).floor()


@replayed
def screened(
    decisions: Frame, layout: Layout, parameters: Parameters, settled_until: int | None
) -> Frame:
    """Set FAULT and STATUS. A row outside the extract is outside, whatever is wrong with it.

    Decisions after the day `settled_until` are too young for their outcome to be known.
    """
    fault, day = nw.col(Field.FAULT), nw.col(Field.DAY)
    decisions = decisions.with_columns(_first_fault(layout, parameters).alias(Field.FAULT))

    # The first rule that applies gives the status.
    rules = [(fault.is_in(GARBLED), Status.LEFT_OUT)]
    if layout.filters:
        rules.append((~nw.col(Field.WANTED), Status.OUTSIDE))
    if settled_until is not None:
        rules.append((day > settled_until, Status.OUTSIDE))
    if parameters.month:
        start = _first_day(shift_month(parameters.month, 1 - HISTORY_MONTHS))
        is_earlier = (day >= start) & (day < _first_day(parameters.month))
        rules.append((is_earlier & fault.is_null(), Status.HISTORY))
    if parameters.first_day:
        rules.append((day < day_number(parameters.first_day), Status.OUTSIDE))
    if parameters.last_day:
        rules.append((day > day_number(parameters.last_day), Status.OUTSIDE))
    rules.append((~fault.is_null(), Status.LEFT_OUT))
    status = nw.coalesce(_where(condition, status) for condition, status in rules)
    return decisions.with_columns(status.fill_null(int(Status.USED)).alias(Field.STATUS))


def decisions_in_row(layout: Layout) -> nw.Expr:
    """How many decisions a row stands for. One with an unusable count stands for one."""
    count = nw.col(Field.COUNT)
    return nw.when(_is_count(count)).then(count).otherwise(1.0) if layout.has(Role.COUNT) else count


def _first_fault(layout: Layout, parameters: Parameters) -> nw.Expr:
    stated = nw.col(Field.STATED)
    faults = [
        nw.col(Field.READ_FAULT),
        _where(stated.is_null(), Fault.BAD_CONFIDENCE),
        _where(~_is_share(stated), Fault.OUT_OF_RANGE),
    ]
    if layout.has(Role.ROUTE_ON):
        faults.append(_where(~_is_share(nw.col(Field.ROUTE)).fill_null(False), Fault.BAD_ROUTE))
    if layout.has(Role.WEIGHT):
        faults.append(_where(~_is_amount(nw.col(Field.WEIGHT)), Fault.BAD_WEIGHT))
    if layout.has(Role.COUNT):
        faults.append(_where(~_is_count(nw.col(Field.COUNT)), Fault.BAD_COUNT))
    faults.append(nw.col(Field.OUTCOME_FAULT))
    if parameters.first_day or parameters.last_day or parameters.settled_after:
        faults.append(_where(nw.col(Field.DAY).is_null(), Fault.BAD_TIME))
    return nw.coalesce(faults)


def _is_share(value: nw.Expr) -> nw.Expr:
    """Between 0 and 1 once rounded, so that float noise at either end is no fault."""
    return (value >= -0.5 / MILLION) & (value < 1 + 0.5 / MILLION)


def _is_amount(value: nw.Expr) -> nw.Expr:
    return value.is_between(0, _LARGEST_AMOUNT).fill_null(False)


def _is_count(value: nw.Expr) -> nw.Expr:
    return _is_amount(value) & (value == value.floor())


def _first_day(month: str) -> int:
    return day_number(date.fromisoformat(f"{month}-01"))


def _where(condition: nw.Expr, code: int) -> nw.Expr:
    return nw.when(condition).then(nw.lit(int(code), nw.Int8))
