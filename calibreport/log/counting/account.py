"""Where every row went, and what the rows left out look like. It runs on Polars and on Spark."""

from collections import Counter
from typing import Any

import narwhals as nw

from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.replaying import replayed
from calibreport.log.decisions.schema import Field, Frame, Status, collected, is_in_memory, selected
from calibreport.log.decisions.screening import CULPRITS, decisions_in_row
from calibreport.log.decisions.values import Scale, as_text
from calibreport.origin import Fault, Role

_QUOTES_KEPT = 8


@frozen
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


@frozen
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
        return sorted(counts, key=lambda value: (-counts[value], not value, value))


def account_of(decisions: Frame, layout: Layout, scale: Scale) -> Account:
    entries = _entries(decisions, layout, scale)
    is_left_out = nw.col(Field.STATUS) == int(Status.LEFT_OUT)
    quotes = []
    for fault in {entry.fault for entry in entries if entry.status is Status.LEFT_OUT}:
        if fault in CULPRITS:
            quotes += _quotes(
                decisions.filter(is_left_out & (nw.col(Field.FAULT) == int(fault))), fault
            )
    if layout.has(Role.TIME) and any(one.undated and one.status is Status.USED for one in entries):
        quotes += _quotes(decisions.filter(nw.col(Field.DAY).is_null()), Fault.BAD_TIME)
    return Account(entries, tuple(quotes))


def _entries(decisions: Frame, layout: Layout, scale: Scale) -> tuple[Entry, ...]:
    # Nearly all rows have the code 0, and adding them up without a GROUP BY is far faster.
    usual = selected(_sums_of_usual(decisions, layout, scale)).row(0, named=True)
    groups = [{"code": 0, **usual}] if usual["rows"] else []
    if not is_in_memory(decisions) or usual["rows"] < selected(decisions.select(nw.len())).item():
        (code, is_usual), (terms, results) = _codes(scale), _sums(layout)
        others = decisions.filter(~is_usual).with_columns(code=code, **terms)
        groups += collected(others.group_by("code").agg(**results)).iter_rows(named=True)
    return tuple(map(_entry, groups))


@replayed
def _sums_of_usual(decisions: Frame, layout: Layout, scale: Scale) -> Frame:
    (_, is_usual), (terms, results) = _codes(scale), _sums(layout)
    return decisions.with_columns(**terms).filter(is_usual).select(**results)


def _codes(scale: Scale) -> tuple[nw.Expr, nw.Expr]:
    """Fault, status and size as one integer, which groups fastest; and whether that is 0."""
    code = nw.col(Field.FAULT).fill_null(0).cast(nw.Int32) * 8 + nw.col(Field.STATUS) * 2
    is_usual = nw.col(Field.STATUS) == int(Status.USED)
    if scale == "log" or scale <= 1:
        return code, is_usual
    is_at_most_one = (nw.col(Field.STATED) <= 1 / scale).fill_null(False)
    return code + is_at_most_one.cast(nw.Int32), is_usual & ~is_at_most_one


def _sums(layout: Layout) -> tuple[dict[str, nw.Expr], dict[str, nw.Expr]]:
    """The columns to add to the rows, and what to work out from them for each entry."""
    outcome, stated, day = nw.col(Field.OUTCOME), nw.col(Field.STATED), nw.col(Field.DAY)
    terms = {"ones": outcome, "stated_of_labelled": nw.when(~outcome.is_null()).then(stated)}
    # These count the decisions for which a field is filled.
    filled = {"labelled": outcome, "unreadable": nw.col(Field.OUTCOME_FAULT), "dated": day}
    results = {"n": nw.len()} | {name: field.count() for name, field in filled.items()}
    if layout.has(Role.COUNT):
        n = decisions_in_row(layout)
        terms = {name: term * n for name, term in terms.items()} | {"n": n}
        terms |= {name: nw.when(~field.is_null()).then(n) for name, field in filled.items()}
    results |= {name: nw.col(name).sum() for name in terms}
    return terms, results | {
        "rows": nw.len(),
        "copies": nw.col(Field.SURPLUS).sum(),
        "lowest": stated.min(),
        "highest": stated.max(),
        "first_day": day.min(),
        "last_day": day.max(),
    }


def _entry(group: dict[str, Any]) -> Entry:
    code, is_at_most_one = divmod(group["code"], 2)
    fault, status = divmod(code, 4)

    def amount(name: str) -> float:
        return float(group[name] or 0)

    return Entry(
        status=Status(status),
        fault=Fault(fault) if fault else None,
        is_at_most_one=bool(is_at_most_one),
        n=amount("n"),
        copies=amount("copies"),
        ones=amount("ones"),
        zeros=amount("labelled") - amount("ones"),
        unreadable=amount("unreadable"),
        undated=amount("n") - amount("dated"),
        stated_of_labelled=amount("stated_of_labelled"),
        lowest=group["lowest"],
        highest=group["highest"],
        first_day=group["first_day"],
        last_day=group["last_day"],
    )


def _quotes(rows: Frame, fault: Fault) -> list[tuple[Fault, str, int]]:
    field = CULPRITS[fault].value
    counts = rows.group_by(field).agg(n=nw.len()).sort("n", field, descending=[True, False])
    commonest = collected(counts.head(_QUOTES_KEPT))
    values = as_text(commonest[field]).fill_null("")
    return [(fault, value, n) for value, n in zip(values, commonest["n"], strict=True)]
