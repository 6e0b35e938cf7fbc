"""The GROUP BY that makes the Tally's tables. It runs on Polars and on Spark."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import reduce
from itertools import accumulate
from operator import add, mul, or_
from typing import Any, NamedTuple, TypeVar

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.dates import day_number
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.group_thresholds import is_member
from calibreport.log.counting.grouping import COUNT, Aggregates, GroupKey, grouped_by_each
from calibreport.log.decisions.replaying import replayed
from calibreport.log.decisions.schema import (
    Field,
    Frame,
    Status,
    collected,
    is_in_memory,
    lazy,
    segment_field,
    selected,
)
from calibreport.log.decisions.screening import millionths
from calibreport.options.parameters import MAX_BINS
from calibreport.origin import Fault, Mode, Role
from calibreport.statistics.arrays import sorted_distinct
from calibreport.tally import (
    BY_MONTH_AND_SEGMENT,
    CUT_OFF_RANGES,
    CUT_OFFS,
    LADDER,
    LADDER_TOP,
    MILLION,
    PENDING,
    TABLES,
    UNREADABLE,
    Cells,
    Counting,
    Key,
    Scope,
    Table,
)

# Up to this many different stated values, each has a cell of its own. Past it, they share steps
# of equal log-odds.
MAX_EXACT_VALUES = 20_000
_STEPS_PER_LOG_ODDS = 50
_FEWEST_CELLS_TO_MERGE = 500_000
_DAYS_FROM_MARCH_1896 = -day_number(date(1896, 3, 1))
_AFTER_NO_LEAP_DAY = [day_number(date(year, 3, 1)) for year in (1900, 2100)]
_MORE_THAN_ALL_DAYS = 2**20
# Weights are classed by their power of 4, from 4**-12 up.
_WEIGHT_CLASSES, _LOWEST_WEIGHT_POWER = 32, -12
# Engines group fastest on one integer, so a cell's traits travel as the digits of one. These are
# their bases, the lowest digit first.
TRAITS = "traits"
_BASES = {
    "outcome": 4,
    "approved": 2,
    "needs_folding": 2,
    "below_half": 2,
    "step": len(LADDER),
    "bucket": MAX_BINS,
    "route_bucket": MAX_BINS,
    "weight_class": _WEIGHT_CLASSES,
    "passed": 2,
    "flagged": 2,
    "cut_off_step": len(CUT_OFFS),
}
_UNITS = dict(zip(_BASES, accumulate(_BASES.values(), mul, initial=1), strict=False))
Packed = TypeVar("Packed", bound=Any)
_SUMS = ("count", "weight", "weight_squared", "stated", "stated_squared", "routed", "lowest_stated")
_AUDITED = "audited"  # The stated value, or for the top label the larger of it and its complement.
# The audited value and the routing value in millionths. `with_traits` keeps them if it is asked to.
ROUNDED, ROUNDED_ROUTE = "rounded", "rounded_route"
# Screening looks for these faults last, so a row that has one is sound in all its numbers.
PLACEABLE_FAULTS = [
    int(fault)
    for fault in (
        Fault.BAD_TIME,
        Fault.BAD_OUTCOME,
        Fault.NO_PREDICTION,
        Fault.UNKNOWN_LEVEL,
        Fault.CONTRADICTION,
        Fault.SHARED_LABEL,
    )
]
_STATUSES = {
    Scope.EXTRACT: [int(Status.USED)],
    Scope.WITH_HISTORY: [int(Status.USED), int(Status.HISTORY)],
    Scope.REJECTED: [int(Status.LEFT_OUT)],
}


class TableId(NamedTuple):
    table: Table
    segment: int | None  # The position of its segment column, if it has that key.


def table_ids(layout: Layout) -> list[TableId]:
    every = [
        TableId(table, segment)
        for table in TABLES
        for segment in (range(len(layout.segments)) if Key.SEGMENT in table.keys else [None])
    ]
    return [
        one
        for one in every
        if Key.MONTH not in one.table.keys
        or (layout.has(Role.TIME) and one.segment != layout.class_segment)
    ]


@replayed
def with_traits(
    decisions: Frame, layout: Layout, counting: Counting, kept: Sequence[str] = ()
) -> Frame:
    """The decisions that a table may count: their traits, terms of the sums and `kept` fields."""
    status, outcome = nw.col(Field.STATUS), nw.col(Field.OUTCOME)
    audited, rounded, routed = nw.col(_AUDITED), nw.col(ROUNDED), nw.col(ROUNDED_ROUTE)
    is_placeable = (status == int(Status.LEFT_OUT)) & nw.col(Field.FAULT).is_in(PLACEABLE_FAULTS)
    rows = decisions.filter((status <= int(Status.HISTORY)) | is_placeable)
    rows = rows.with_columns(
        nw.col(Field.STATED).alias(_AUDITED),
        rounded=millionths(nw.col(Field.STATED)).cast(nw.Int32),
    )

    traits: dict[str, nw.Expr] = {}
    route = rounded
    if counting.mode.states_event:
        rows = rows.with_columns(below_half=rounded < MILLION // 2)
        below_half = traits["below_half"] = nw.col("below_half")
        route = nw.max_horizontal(rounded, MILLION - rounded)
        if counting.mode is Mode.EVENT:
            traits["needs_folding"] = below_half
        else:
            rows = rows.with_columns(
                nw.when(below_half).then(1 - audited).otherwise(audited).alias(_AUDITED),
                nw.when(below_half).then(1 - outcome).otherwise(outcome).alias(Field.OUTCOME),
                rounded=route,
            )
    if layout.has(Role.ROUTE_ON):
        route = millionths(nw.col(Field.ROUTE)).cast(nw.Int32)
        traits["route_bucket"] = bucket_of(routed, counting.bins)
    if layout.has(Role.WEIGHT):
        power = nw.col(Field.WEIGHT).clip(1e-30).log(4).floor()
        traits["weight_class"] = (power - _LOWEST_WEIGHT_POWER).clip(0, _WEIGHT_CLASSES - 1)
    is_unreadable = ~nw.col(Field.OUTCOME_FAULT).is_null()
    traits["outcome"] = outcome.fill_null(PENDING) + is_unreadable.cast(nw.Int8) * (
        UNREADABLE - PENDING
    )
    if counting.threshold is None:
        traits |= _sides(rounded, counting)
    else:
        traits["approved"] = _is_approved(routed, counting.threshold, layout, counting)
    traits["step"] = _ladder_step(routed)
    traits["bucket"] = bucket_of(rounded, counting.bins)

    segments = [segment_field(at) for at in range(len(layout.segments))]
    return rows.with_columns(rounded_route=route).select(
        nw.col(Field.STATUS, Field.DAY, _AUDITED, *segments, *kept),
        _packed(traits).alias(TRAITS),
        **_terms(layout),
    )


def has_few_values(rows: Frame) -> bool:
    """Whether the extract's stated values can each have a cell. `rows` come from `with_traits`."""
    is_used = nw.col(Field.STATUS) == int(Status.USED)
    # The first rows usually settle it, at a fraction of the cost.
    first = selected(rows.head(2 * MAX_EXACT_VALUES).filter(is_used).select(_AUDITED))
    if len(sorted_distinct(first.to_series().to_numpy())) > MAX_EXACT_VALUES:
        return False
    values = collected(rows.filter(is_used).select(nw.col(_AUDITED).n_unique())).item()
    return (values or 0) <= MAX_EXACT_VALUES


def count_tables(
    rows: Frame, wanted: Sequence[TableId], layout: Layout, *, is_exact: bool
) -> dict[TableId, pl.DataFrame]:
    """In each, rows of keys, TRAITS and sums, which `merged` makes one for each cell.

    `rows` come from `with_traits`.
    """
    with_months = {one.segment for one in wanted if one.table == BY_MONTH_AND_SEGMENT}

    def source_of(table_id: TableId) -> TableId:
        """A segment's table follows from the one by month, which spares a GROUP BY."""
        has_months = table_id.segment in with_months
        return TableId(BY_MONTH_AND_SEGMENT, table_id.segment) if has_months else table_id

    if is_exact:
        # Rows outside the extract may have any number of different values.
        exact = nw.when(nw.col(Field.STATUS) == int(Status.USED)).then(nw.col(_AUDITED))
        rows = rows.with_columns(exact.alias(key_column(Key.STATED)))
    else:
        rows = with_grid_step(rows, _AUDITED)

    sources = list(dict.fromkeys(map(source_of, wanted)))
    key_sets = [[_group_key(key, one.segment) for key in one.table.keys] for one in sources]
    found = grouped_by_each(rows, key_sets, [TRAITS, Field.STATUS], _aggregates(layout))
    groups = dict(zip(sources, found, strict=True))
    return {one: _table(groups[source_of(one)], one.table) for one in wanted}


def _group_key(key: Key, segment: int | None) -> GroupKey:
    name = key_column(key)
    if key is Key.SEGMENT:
        return GroupKey(name, segment_field(segment or 0))
    if key is Key.STATED:
        return GroupKey(name, name)
    return GroupKey(name, Field.DAY.value, _month_of if key is Key.MONTH else None)


def _table(groups: pl.DataFrame, table: Table) -> pl.DataFrame:
    """From groups by the status and by the table's keys, and perhaps by the month too."""
    keys = {key: groups[key_column(key)] for key in table.keys}
    if Key.SEGMENT in keys and keys[Key.SEGMENT].has_nulls():
        keys[Key.SEGMENT] = keys[Key.SEGMENT].fill_null("")
    if Key.STATED in keys:
        keys[Key.STATED] = keys[Key.STATED].cast(pl.Float64)
    is_counted = np.isin(groups[Field.STATUS].to_numpy(), _STATUSES[table.scope])
    for key in filter(pl.Series.has_nulls, keys.values()):
        is_counted &= key.is_not_null().to_numpy()
    sums = [column for column in groups if column.name in _SUMS]
    cells = pl.DataFrame([*keys.values(), groups[TRAITS], *sums])
    return cells if is_counted.all() else cells.filter(is_counted)


def count_alike(rows: Frame, kept: Sequence[str], layout: Layout) -> pl.DataFrame:
    """A table by the day, the stated value and the `kept` fields of `with_traits`."""
    return summed(rows, [Field.DAY.value, _AUDITED, *kept], layout)


def count_singly(rows: Frame, kept: Sequence[str], layout: Layout) -> pl.DataFrame:
    """As `count_alike`, with a cell for each row. That spares a GROUP BY on many keys."""
    aggregates = _aggregates(layout)
    sums = {COUNT: nw.lit(1.0)} | {name: nw.col(name) for name in aggregates.sums}
    sums |= {name: nw.col(column) for name, column in aggregates.lowest.items()}
    return selected(rows.select(nw.col(Field.DAY, _AUDITED, *kept, TRAITS), **sums))


def summed(rows: Frame, keys: Sequence[str], layout: Layout) -> pl.DataFrame:
    return collected(rows.group_by(*keys, TRAITS).agg(**_aggregates(layout).expressions))


def _aggregates(layout: Layout) -> Aggregates:
    lowest = {"lowest_stated": _AUDITED} if layout.has(Role.ROUTE_ON) else {}
    return Aggregates(list(_terms(layout)), lowest)


def _month_of(day: Packed) -> Packed:
    """Months since 1970, from days, in arithmetic that both engines have.

    Years are counted from March, so that a leap day comes last. Five months then have 153 days.
    """
    since_march = day + _DAYS_FROM_MARCH_1896
    # The years 1900 and 2100 have no leap day, so one is added to the days that follow each.
    for march in _AFTER_NO_LEAP_DAY:
        since_march = since_march + (day - march) // _MORE_THAN_ALL_DAYS + 1
    quarter_days = since_march * 4 + 3
    years, day_of_year = quarter_days // 1461, quarter_days % 1461 // 4
    month: Packed = (years + (1896 - 1970)) * 12 + 2 + (day_of_year * 5 + 2) // 153
    return month


def key_column(key: Key) -> str:
    return f"{key}_key"


def with_grid_step(rows: Frame, stated: str) -> Frame:
    """The rows with the step of this column as their key STATED."""

    def step(inside: Any, log: Callable[[Any], Any]) -> Any:
        return log(inside / (1 - inside)) * _STEPS_PER_LOG_ODDS

    key, ends = key_column(Key.STATED), (1e-12, 1 - 1e-12)
    if not is_in_memory(rows):
        steps = step(nw.col(stated).clip(*ends), nw.Expr.log).floor()
        return rows.with_columns(steps.cast(nw.Int32).alias(key))
    # numpy's logarithm takes a fraction of the time of Polars'.
    table = selected(rows)
    steps = np.floor(step(table[stated].to_numpy().clip(*ends), np.log))
    return lazy(table.drop(key, strict=False).hstack([pl.Series(key, steps.astype(np.int32))]))


def merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Add up what `count_tables` made of several parts of a log."""
    whole = pl.concat(parts, how="vertical_relaxed")
    sums = [name for name in whole.columns if name in _SUMS]
    totals = [pl.min(name) if name == "lowest_stated" else pl.sum(name) for name in sums]
    return whole.group_by(pl.exclude(sums)).agg(totals)


def add_part(
    parts: list[pl.DataFrame],
    counted: pl.DataFrame,
    merge: Callable[[list[pl.DataFrame]], pl.DataFrame] = merged,
) -> None:
    parts.append(counted)
    if are_due_to_merge(parts):
        parts[:] = [merge(parts)]


def are_due_to_merge(parts: Sequence[pl.DataFrame]) -> bool:
    """Merging whenever the newcomers outgrow what is merged keeps time and memory linear."""
    return len(parts) > 1 and sum(map(len, parts[1:])) > max(len(parts[0]), _FEWEST_CELLS_TO_MERGE)


def as_cells(counted: pl.DataFrame, table: Table) -> Cells:
    columns = {key: key_column(key) for key in table.keys}
    counted = counted.filter(pl.col("count") > 0).sort(*columns.values(), TRAITS)
    arrays = unpacked(counted[TRAITS])
    for name in _SUMS:
        # Without weights, each is 1. Without a routing value, nothing reads its two sums.
        summed = counted.get_column(name, default=counted["count"])
        arrays[name] = summed.cast(pl.Float64).to_numpy()
    return Cells({key: counted[name].to_numpy() for key, name in columns.items()}, **arrays)


def unpacked(traits: pl.Series) -> dict[str, Any]:
    """An array for each trait of `Cells`, by name."""
    arrays = {}
    rest = traits.to_numpy().astype(np.int64)
    for name, base in _BASES.items():
        rest, digit = np.divmod(rest, base)
        arrays[name] = digit.astype(bool) if base == 2 else digit
    return arrays


def trait(traits: Packed, name: str) -> Packed:
    """One of the packed traits, from a column or an array of them."""
    digit: Packed = traits // _UNITS[name] % _BASES[name]
    return digit


def trait_term(name: str, value: nw.Expr) -> nw.Expr:
    """What a trait with this value adds to the packed ones."""
    return value * _UNITS[name]


def without_traits(traits: nw.Expr, *names: str) -> nw.Expr:
    """The packed traits, with 0 for each of these."""
    return traits - nw.sum_horizontal(trait_term(name, trait(traits, name)) for name in names)


def _terms(layout: Layout) -> dict[str, nw.Expr]:
    """A row's term of each sum of `Cells`. Sums that would only repeat the count are left out."""
    audited, weight = nw.col(_AUDITED), nw.col(Field.WEIGHT)
    terms = {"stated": audited, "stated_squared": audited * audited}
    if layout.has(Role.ROUTE_ON):
        terms["routed"] = nw.col(Field.ROUTE)
    if layout.has(Role.WEIGHT):
        terms = {name: term * weight for name, term in terms.items()}
        terms |= {"weight": weight, "weight_squared": weight * weight}
    if layout.has(Role.COUNT):
        terms = {name: term * nw.col(Field.COUNT) for name, term in terms.items()}
        terms["count"] = nw.col(Field.COUNT)
    return terms


def _packed(traits: Mapping[str, nw.Expr]) -> nw.Expr:
    needs_64_bits = traits.keys() & {"route_bucket", "weight_class", "cut_off_step"}
    whole = nw.Int64 if needs_64_bits else nw.Int32
    return reduce(add, (trait_term(name, value.cast(whole)) for name, value in traits.items()))


def _reaches(rounded: nw.Expr, limit: float) -> nw.Expr:
    return rounded >= int(limit * MILLION + 0.5)


def _is_approved(routed: nw.Expr, general: float, layout: Layout, counting: Counting) -> nw.Expr:
    if not counting.threshold_for:
        return _reaches(routed, general)
    has_own, falls_short = [], []
    for group in counting.threshold_for:
        member = is_member(group, layout)
        has_own.append(member)
        is_reviewed = group.threshold is None
        falls_short.append(
            member if is_reviewed else member & ~_reaches(routed, group.threshold or 0)
        )
    is_held = reduce(or_, falls_short)
    return (reduce(or_, has_own) | _reaches(routed, general)) & ~is_held


def _sides(rounded: nw.Expr, counting: Counting) -> dict[str, nw.Expr]:
    """The traits that cut-offs give to an event's probability in millionths."""
    # No probability is under 0, and none reaches 2.
    passed = ~_reaches(rounded, counting.pass_below or 0)
    flagged = _reaches(rounded, 2 if counting.flag_above is None else counting.flag_above)
    steps_in_each_range = [
        (rounded.clip(span.start, span.stop) - span.start) // span.step for span in CUT_OFF_RANGES
    ]
    return {
        "approved": passed | flagged,
        "passed": passed,
        "flagged": flagged,
        "cut_off_step": nw.sum_horizontal(steps_in_each_range),
    }


def _ladder_step(rounded: nw.Expr) -> nw.Expr:
    """The index of the highest threshold in LADDER that a value in millionths reaches."""
    step = (rounded // (MILLION // 100)).clip(upper_bound=99)
    for threshold in LADDER_TOP:
        # The quotient is 1 from the threshold up, and is quicker than a comparison and a cast.
        step = step + rounded // round(threshold * MILLION)
    return step


def bucket_of(rounded: nw.Expr, bins: int) -> nw.Expr:
    """Buckets are (low, high]. Half a millionth is taken off, so that 2/3 is not past its edge."""
    return ((rounded * 2 - 1).clip(lower_bound=0) * bins) // (2 * MILLION)
