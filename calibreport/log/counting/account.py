"""Where every row went, and what the rows left out look like. It runs on Polars and on Spark."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.schema import Field, Frame, Status, collected
from calibreport.log.decisions.screening import CULPRITS, decisions_in_row
from calibreport.log.decisions.values import Scale, as_text
from calibreport.origin import Fault, Role

_QUOTES_KEPT = 8


@dataclass(frozen=True)
class Entry:
    """The decisions of one status and fault. Outcomes and stated values are as the log has them."""

    status: Status
    fault: Fault | None
    is_at_most_one: bool  # As written, in a log whose scale is larger.
    n: float
    copies: float  # Further decisions that were dropped as their copies.
    ones: float
    zeros: float
    unreadable: float
    undated: float
    stated_of_labelled: float  # The sum of the stated values of `ones` and `zeros`.
    lowest: float | None
    highest: float | None
    first_day: int | None
    last_day: int | None


@dataclass(frozen=True)
class Account:
    entries: tuple[Entry, ...] = ()
    # The commonest values at fault, and how often each occurs.
    quotes: tuple[tuple[Fault, str, int], ...] = ()

    def __add__(self, other: "Account") -> "Account":
        return Account(self.entries + other.entries, self.quotes + other.quotes)

    def of(self, *statuses: Status) -> "Account":
        return Account(tuple(entry for entry in self.entries if entry.status in statuses))

    def left_out(self, *faults: Fault) -> "Account":
        entries = self.of(Status.LEFT_OUT).entries
        return Account(tuple(entry for entry in entries if entry.fault in faults))

    def total(self, amount: str = "n") -> float:
        return float(sum(getattr(entry, amount) for entry in self.entries))

    def span(self, low: str, high: str) -> tuple[float, float] | None:
        known = [entry for entry in self.entries if getattr(entry, low) is not None]
        if not known:
            return None
        return min(getattr(one, low) for one in known), max(getattr(one, high) for one in known)

    def fault_counts(self) -> dict[Fault, int]:
        counts = {fault: round(self.left_out(fault).total()) for fault in Fault}
        return {fault: n for fault, n in counts.items() if self.left_out(fault).entries}

    def quoted(self, fault: Fault) -> list[str]:
        counts: Counter[str] = Counter()
        for own, value, n in self.quotes:
            if own is fault:
                counts[value] += n
        return sorted(counts, key=lambda value: (-counts[value], value))


def account_of(decisions: Frame, layout: Layout, scale: Scale) -> Account:
    outcome, stated, day = nw.col(Field.OUTCOME), nw.col(Field.STATED), nw.col(Field.DAY)
    # Status, fault, outcome and lack of a date make one integer key, which groups fastest.
    state = outcome.fill_null(2) + (~nw.col(Field.OUTCOME_FAULT).is_null()).cast(nw.Int8)
    code = nw.col(Field.FAULT).fill_null(0).cast(nw.Int32) * 4 + nw.col(Field.STATUS)
    code = (code * 4 + state) * 2 + day.is_null().cast(nw.Int32)
    code = code * 2
    if scale != "log" and scale > 1:
        code = code + (stated <= 1 / scale).fill_null(False).cast(nw.Int32)
    size, rows = nw.len().cast(nw.Float64), decisions.with_columns(code=code, stated_sum=stated)
    if layout.has(Role.COUNT):
        size, n = nw.col("n").sum(), decisions_in_row(layout)
        rows = rows.with_columns(n=n, stated_sum=stated * n)
    groups = rows.group_by("code").agg(
        nw.col("stated_sum", Field.SURPLUS).sum(),
        n=size,
        lowest=stated.min(),
        highest=stated.max(),
        first_day=day.min(),
        last_day=day.max(),
    )
    entries = tuple(_entry(**group) for group in collected(groups).iter_rows(named=True))

    is_left_out = nw.col(Field.STATUS) == int(Status.LEFT_OUT)
    quotes = []
    for fault in {entry.fault for entry in entries if entry.status is Status.LEFT_OUT}:
        if fault in CULPRITS:
            quotes += _quotes(
                decisions.filter(is_left_out & (nw.col(Field.FAULT) == int(fault))), fault
            )
    if layout.has(Role.TIME) and any(one.undated and one.status is Status.USED for one in entries):
        quotes += _quotes(decisions.filter(day.is_null()), Fault.BAD_TIME)
    return Account(entries, tuple(quotes))


def _entry(code: int, n: float, stated_sum: float | None, surplus: float, **spans: Any) -> Entry:
    code, is_at_most_one = divmod(code, 2)
    code, is_undated = divmod(code, 2)
    code, state = divmod(code, 4)
    fault, status = divmod(code, 4)
    zeros, ones, _, unreadable = (n if state == own else 0.0 for own in range(4))
    return Entry(
        status=Status(status),
        fault=Fault(fault) if fault else None,
        is_at_most_one=bool(is_at_most_one),
        n=n,
        copies=surplus,
        ones=ones,
        zeros=zeros,
        unreadable=unreadable,
        undated=n * is_undated,
        stated_of_labelled=(stated_sum or 0.0) if ones or zeros else 0.0,
        **spans,
    )


def _quotes(rows: Frame, fault: Fault) -> list[tuple[Fault, str, int]]:
    field = CULPRITS[fault].value
    counts = rows.group_by(field).agg(n=nw.len()).sort("n", field, descending=[True, False])
    commonest = collected(counts.head(_QUOTES_KEPT))
    values = as_text(commonest[field]).fill_null("")
    return [(fault, value, n) for value, n in zip(values, commonest["n"], strict=True)]
