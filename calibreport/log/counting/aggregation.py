"""The GROUP BY that makes the Tally. Written once, in Narwhals, for Polars and Spark alike."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.columns.layout import SEGMENT_PREFIX
from calibreport.log.decisions.schema import EVENT_MODES, Status
from calibreport.log.decisions.screening import Frame, is_count, millionths
from calibreport.options.parameters import MAX_BINS, Parameters
from calibreport.tally import LADDER, LADDER_TOP, MILLION, PENDING, Cells, Key

# Up to this many different confidences, each has a cell of its own. Past it they share steps of equal log-odds.
MAX_EXACT_CONFIDENCES = 20_000
_STEPS_PER_LOG_ODDS = 50
_WEIGHT_CLASSES = 32
# Engines group fastest on one integer, so these keys travel as its digits: each with its base, lowest first.
_SLOT = {
    "outcome": 3,
    "approved": 2,
    "says_no": 2,
    "leans_no": 2,
    "level": len(LADDER),
    "bucket": MAX_BINS,
}
_SLOT |= {"route_bucket": MAX_BINS, "weight_class": _WEIGHT_CLASSES}
_SUMS = ("n", "w", "w2", "wp", "wp2", "wr")


@dataclass(frozen=True)
class Aggregates:
    """The tables of some part of a log. All but `account` have the columns `key`, `slot` and the sums."""

    account: pl.DataFrame
    fine: pl.DataFrame
    is_exact: bool
    by_column: dict[str, pl.DataFrame]  # For `day` and each segment.


def routing_level(value: nw.Expr) -> nw.Expr:
    """The index of the highest threshold in LADDER that a value in millionths reaches."""
    level = (value // (MILLION // 100)).clip(upper_bound=99)
    for threshold in LADDER_TOP:
        level = level + (value >= round(threshold * MILLION)).cast(nw.Int32)
    return level


def placed(decisions: Frame, mode: str, parameters: Parameters) -> Frame:
    """The usable decisions, each with its audited probability `p`, its `level` and its `slot`."""
    columns = decisions.collect_schema().names()
    has_route = "route" in columns
    p, rounded, outcome = nw.col("p"), nw.col("rounded"), nw.col("outcome")
    usable = decisions.filter(nw.col("status") <= int(Status.HISTORY)).with_columns(
        p=nw.col("stated"), rounded=millionths(nw.col("stated")).cast(nw.Int32)
    )
    usable = usable.with_columns(
        leans_no=rounded < MILLION // 2 if mode in EVENT_MODES else nw.lit(False)
    )
    says_no = nw.col("leans_no")
    folded = nw.max_horizontal(rounded, MILLION - rounded)
    if mode == "top_label":
        usable = usable.with_columns(
            p=nw.when(says_no).then(1 - p).otherwise(p),
            outcome=nw.when(says_no).then(1 - outcome).otherwise(outcome),
            rounded=folded,
        )
    route = (
        millionths(nw.col("route")).cast(nw.Int32)
        if has_route
        else folded
        if mode == "event"
        else rounded
    )
    usable = usable.with_columns(routed=route).with_columns(level=routing_level(nw.col("routed")))

    def bucket(value: nw.Expr) -> nw.Expr:
        """Buckets are (low, high]. The half millionth rounds the edges too, so that 2/3 is not past its own edge."""
        return ((value * 2 - 1).clip(lower_bound=0) * parameters.bins) // (2 * MILLION)

    digits = {
        "outcome": outcome.fill_null(PENDING),
        "approved": nw.col("routed") >= int(parameters.applied_threshold * MILLION + 0.5),
        "says_no": says_no if mode == "event" else None,
        "leans_no": says_no if mode in EVENT_MODES else None,
        "weight_class": (nw.col("weight").clip(1e-30).log(4).floor() + 12).clip(
            0, _WEIGHT_CLASSES - 1
        )
        if "weight" in columns
        else None,
        "level": nw.col("level"),
        "bucket": bucket(rounded),
        "route_bucket": bucket(nw.col("routed")) if has_route else None,
    }
    whole = nw.Int64 if has_route or "weight" in columns else nw.Int32
    slot, unit = nw.lit(0, whole), 1
    for name, base in _SLOT.items():
        if (digit := digits[name]) is not None:
            slot = slot + digit.cast(whole) * unit
        unit *= base
    return usable.with_columns(slot=slot)


def aggregate(decisions: Frame, usable: Frame, *, is_exact: bool) -> Aggregates:
    """Reduce screened decisions, of which `usable` is what `placed` made."""
    columns = usable.collect_schema().names()
    p = nw.col("p")
    count = nw.col("count") if "count" in columns else None
    weight = nw.col("weight") if "weight" in columns else None
    mass = (
        weight * count
        if weight is not None and count is not None
        else count
        if weight is None
        else weight
    )
    terms = {
        "n": count,
        "w": None if weight is None else mass,
        "wp": p if mass is None else mass * p,
    }
    terms["wp2"] = p * p if mass is None else mass * p * p
    if weight is not None and mass is not None:
        terms["w2"] = mass * weight
    if "route" in columns:
        terms["wr"] = nw.col("route") if mass is None else mass * nw.col("route")
    summed = {name: term for name, term in terms.items() if term is not None}
    sums = {"n": nw.len()} | {name: nw.col(name).sum() for name in summed}
    if "route" in columns:
        sums["lowest"] = p.min()
    usable = usable.with_columns(**summed)
    extract = usable.filter(nw.col("status") == int(Status.USED))

    def table(frame: Frame, key: nw.Expr) -> pl.DataFrame:
        return collected(frame.with_columns(key=key).group_by("key", "slot").agg(**sums))

    by_column = {
        name: table(extract, nw.col(name)) for name in columns if name.startswith(SEGMENT_PREFIX)
    }
    if "day" in columns:
        by_column["day"] = table(usable.filter(~nw.col("day").is_null()), nw.col("day"))
    return Aggregates(
        _account(decisions), table(extract, p if is_exact else grid_step(p)), is_exact, by_column
    )


def distinct_confidences(usable: Frame) -> pl.Series:
    """The different confidences of the extract, or enough of them to show that there are too many."""
    extract = usable.filter(nw.col("status") == int(Status.USED))
    return collected(extract.select("p").unique().head(MAX_EXACT_CONFIDENCES + 1)).to_series()


def grid_step(p: nw.Expr) -> nw.Expr:
    inside = p.clip(1e-12, 1 - 1e-12)
    return ((inside / (1 - inside)).log() * _STEPS_PER_LOG_ODDS).floor()


def collected(frame: Frame) -> pl.DataFrame:
    result: pl.DataFrame = frame.collect(backend="polars").to_native()
    return result


def merged(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Add up the same table of several parts."""
    whole = pl.concat([table.cast({"n": pl.Float64}) for table in tables], how="vertical_relaxed")
    sums = [
        pl.col(name).min() if name == "lowest" else pl.col(name).sum() for name in whole.columns[2:]
    ]
    return whole.group_by("key", "slot").agg(sums)


def as_cells(table: pl.DataFrame, key: Key) -> Cells:
    table = table.filter(pl.col("n") > 0).sort("key", "slot")
    arrays: dict[str, Any] = {}
    slot = table["slot"].to_numpy().astype(np.int64)
    for name, base in _SLOT.items():
        slot, digit = np.divmod(slot, base)
        arrays[name] = digit.astype(bool) if base == 2 else digit
    for name in (*_SUMS, "lowest"):
        # Without weights they are all 1; without a routing axis, nothing reads the last two.
        arrays[name] = (
            table[name].cast(pl.Float64).to_numpy() if name in table.columns else arrays["n"]
        )
    names = {
        "n": "count",
        "w": "weight",
        "w2": "weight_squared",
        "wp": "stated",
        "wp2": "stated_squared",
        "wr": "routed",
        "lowest": "lowest_stated",
        "level": "step",
        "leans_no": "below_half",
        "says_no": "needs_folding",
    }
    return Cells(
        {key: table["key"].to_numpy()},
        **{names.get(name, name): array for name, array in arrays.items()},
    )


def _account(decisions: Frame) -> pl.DataFrame:
    """For each status: how many decisions, how many further copies of them, and the days and values they span."""
    columns = decisions.collect_schema().names()
    n = (
        nw.when(is_count(nw.col("count"))).then(nw.col("count")).otherwise(1.0)
        if "count" in columns
        else nw.lit(1.0)
    )
    decisions = decisions.with_columns(
        n=n,
        repeats=n * (nw.col("copies") - 1) if "copies" in columns else nw.lit(0.0),
        day=nw.col("day") if "day" in columns else nw.lit(None, nw.Int32),
    )
    return collected(
        decisions.group_by("status").agg(
            nw.col("n", "repeats").sum(),
            first_day=nw.col("day").min(),
            last_day=nw.col("day").max(),
            highest=nw.col("stated").max(),
        )
    )
