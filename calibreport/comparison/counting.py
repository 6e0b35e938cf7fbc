"""Reduces both sides' decisions to `Counts`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.sides import with_fine_strata
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.comparison.cases import Cases, Source, pair, read_cases
from calibreport.comparison.columns import Groups, cluster_of, shared_groups, split_of
from calibreport.comparison.counts import (
    ClusterSums,
    Counts,
    Gate,
    Joint,
    Links,
    SideCounts,
    SideTable,
)
from calibreport.comparison.strata import UNLINKED, fit_of_strata, within
from calibreport.comparison.thresholds import thresholds_for
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.counting.aggregation import (
    ROUNDED,
    ROUNDED_ROUTE,
    TRAITS,
    as_cells,
    key_column,
    merged,
    summed,
    trait,
    with_traits,
)
from calibreport.log.counting.ranges import in_ranges
from calibreport.log.decisions.schema import Field, collected, completed, lazy
from calibreport.options.matchup import Matchup, Side
from calibreport.options.side_flags import about_sides
from calibreport.statistics.arrays import Floats, Integers
from calibreport.tally import MILLION, Key, Table

_CELL, _SPLIT = key_column(Key.ROW), key_column(Key.GROUP)
_STEP, _GROUP, _LEADING, _PLACE = "step", "group", "leading", "place_of_cell"
_IS_KEPT = "is_kept"
_KEYS = (_STEP, _GROUP, _SPLIT, _LEADING, _IS_KEPT)
# Past this many, clusters share groups. Groups of whole clusters are independent too.
_MOST_CLUSTERS = 256
# Grouping and joining by several keys take some 100 bytes a row, so they go part by part.
_ROWS_AT_ONCE = 500_000
_TRAITS_OF_GATES = {Gate.THRESHOLD: "approved", Gate.PASS: "passed", Gate.FLAG: "flagged"}


@frozen
class _Side:
    cases: Cases
    weighting: Weighting
    rows: pl.DataFrame  # Parallel to those of the cases: their traits, terms and keys.


def read_sides(
    matchup: Matchup, sources: Mapping[Side, Source] | None = None, *, same_table: bool = False
) -> Counts:
    """Read the logs that the options name, or else the `sources`."""
    matchup.require_two_sides(has_data=sources is not None)
    read, failures = [], {}
    for side in Side:
        try:
            read.append(read_cases(sources[side] if sources else Source(matchup.parameters(side))))
        except InputError as error:
            failures[side] = str(error)
    if failures:
        raise InputError(about_sides(failures, matchup))
    pairing, cases, linked = pair(*read, same_table=same_table)
    del read  # The rows and fields that pairing has dropped are much of the memory.
    options = matchup.parameters(Side.CURRENT)
    gates = [gate for gate in (Gate.PASS, Gate.FLAG) if getattr(options, gate) is not None]
    gates = gates or [Gate.THRESHOLD]

    sides = [_with_traits(one) for one in cases]
    shares_below = [_share_below(sides[0], gate) for gate in gates]
    thresholds = [_thresholds(side, gates, shares_below) for side in sides]
    sides = [_with_steps(side, own) for side, own in zip(sides, thresholds, strict=True)]
    sides = _with_leading_strata(sides, linked)
    product, clusters = _weight_of_links(cases, linked), _clusters(sides)
    return Counts(
        pairing=pairing,
        sides={
            side: SideCounts(one.cases.whole, one.cases.tally, one.weighting, own)
            for side, one, own in zip(Side, sides, thresholds, strict=True)
        },
        gates=gates,
        overall=_joint(sides, linked, product, clusters, None),
        by_group=[
            _joint(sides, linked, product, clusters, groups) for groups in shared_groups(*cases)
        ],
    )


def _with_traits(cases: Cases) -> _Side:
    plan = cases.plan
    weighting = Weighting(cases.tally, plan.parameters.first_day)
    value = ROUNDED if plan.parameters.has_cut_offs else ROUNDED_ROUTE
    rows = with_traits(
        in_ranges(completed(lazy(cases.rows)), plan.cuts), plan.layout, plan.counting, [value]
    )
    keys = [split_of(cases, weighting).alias(_SPLIT), pl.lit(0).alias(_GROUP)]
    days = cases.rows[Field.DAY].fill_null(0).to_numpy()
    is_pending = cases.rows[Field.OUTCOME].is_null().to_numpy()
    is_early = is_pending & weighting.is_without_labels_yet(days)
    keys += [pl.lit(UNLINKED).alias(_LEADING), pl.Series(_IS_KEPT, ~is_early)]
    rows = rows.drop(Field.STATUS, Field.DAY).rename({value: _STEP})
    return _Side(cases, weighting, collected(rows).with_columns(keys))


def _weight(side: _Side) -> pl.Series:
    rows = side.cases.rows
    return (rows[Field.WEIGHT] * rows[Field.COUNT] * side.rows[_IS_KEPT]).alias("weight")


def _share_below(side: _Side, gate: Gate) -> float:
    gate_trait = trait(nw.col(TRAITS), _TRAITS_OF_GATES[gate])
    is_through = collected(lazy(side.rows).select(gate_trait)).to_series()
    through = float(np.average(is_through.to_numpy(), weights=_weight(side).to_numpy()))
    return through if gate is Gate.PASS else 1 - through


def _thresholds(side: _Side, gates: Sequence[Gate], shares_below: Sequence[float]) -> Integers:
    routed = side.rows[_STEP].to_numpy()  # In millionths, so there are few enough to count.
    values = np.flatnonzero(np.bincount(routed))
    weight = np.bincount(routed, _weight(side).to_numpy())[values].astype(float)
    counting = side.cases.plan.counting
    given = [int(getattr(counting, gate) * MILLION + 0.5) for gate in gates]
    return thresholds_for(values, weight, shares_below, given)


def _with_steps(side: _Side, thresholds: Integers) -> _Side:
    step_of_value = np.arange(len(thresholds) - 1, dtype=np.int32).repeat(np.diff(thresholds))
    step = step_of_value[side.rows[_STEP].to_numpy() - thresholds[0]]
    return replace(side, rows=side.rows.with_columns(pl.Series(_STEP, step)))


def _with_leading_strata(sides: list[_Side], linked: list[Integers]) -> list[_Side]:
    is_even = all(side.weighting.selection or not side.cases.tally.rows.pending for side in sides)
    if is_even or not len(linked[0]):
        return sides
    tables = [_cells_of(side) for side in sides]
    leader = int(np.argmax([fit_of_strata(table) for table, _, _ in tables]))
    table, _, cell = tables[leader]
    if table.stratum_count == 1:
        return sides
    follower = sides[1 - leader]
    leading = np.full(len(follower.rows), UNLINKED)
    own_cell = cell[linked[leader]]
    leading[linked[1 - leader]] = np.where(own_cell < 0, UNLINKED, table.stratum[own_cell])
    led = replace(follower, rows=follower.rows.with_columns(pl.Series(_LEADING, leading)))
    return [led if side is follower else side for side in sides]


def _cells_of(side: _Side) -> tuple[WeightedTable, pl.DataFrame, Integers]:
    """The side's table, the keys and sums of its cells, and each row's cell, or -1 for none."""
    keys = [*_KEYS, TRAITS]
    parts = list(side.rows.iter_slices(_ROWS_AT_ONCE))
    counted = merged([summed(lazy(part), _KEYS, side.cases.plan.layout) for part in parts])
    counted = counted.sort(keys)
    counted = counted.filter(_IS_KEPT).with_row_index(_CELL)
    cells = as_cells(counted, Table((Key.ROW, Key.GROUP)))
    versions = {None: cells, side.weighting.split_by: cells}
    weighted = side.weighting.by_class(versions)
    assert weighted  # It was given the version that its strata need.
    table = weighted.table
    counted = counted[table.cells.key].with_row_index(_PLACE)
    if side.cases.plan.parameters.has_cut_offs:
        table = with_fine_strata(table)
    leading = counted[_LEADING].to_numpy()
    if (leading != UNLINKED).any():
        table = within(table, leading, keeps_own=side.weighting.split_by is not None)
    places = counted.select(*keys, _PLACE)
    cell = pl.concat(
        part.select(keys).join(places, on=keys, how="left", maintain_order="left")[_PLACE]
        for part in parts
    )
    return table, counted, cell.cast(pl.Int32).fill_null(-1).to_numpy()


def _weight_of_links(cases: list[Cases], linked: list[Integers]) -> Floats:
    """The product of each linked case's weights, once for each decision that both sides have."""

    def of_both(field: Field) -> list[Floats]:
        return [one.rows[field].to_numpy()[rows] for one, rows in zip(cases, linked, strict=True)]

    product: Floats = np.multiply(*of_both(Field.WEIGHT)) * np.minimum(*of_both(Field.COUNT))
    return product


def _clusters(sides: list[_Side]) -> list[dict[str, Integers]]:
    """For each side and column, the cluster of each row, or -1 for a blank."""
    found: list[dict[str, Integers]] = [{} for _ in sides]
    columns = {side.weighting.dependence.column for side in sides if side.weighting.dependence}
    for column in sorted(columns):
        numbers = [cluster_of(side.cases, column) for side in sides]
        known = pl.concat(own.drop_nulls().unique() for own in numbers if own is not None)
        ordered = known.unique().sort().to_numpy()
        for clusters, own in zip(found, numbers, strict=True):
            if own is not None:
                rank = np.searchsorted(ordered, own.fill_null(0).to_numpy()) % _MOST_CLUSTERS
                clusters[column] = np.where(own.is_null().to_numpy(), -1, rank)
    return found


def _joint(
    sides: list[_Side],
    linked: list[Integers],
    product: Floats,
    clusters: list[dict[str, Integers]],
    groups: Groups | None,
) -> Joint:
    tables, cells = [], []
    for side, own_clusters in zip(sides, clusters, strict=True):
        if groups:
            group = groups.in_rows(side.cases).alias(_GROUP)
            side = replace(side, rows=side.rows.with_columns(group))
        table, counted, cell = _cells_of(side)
        by_cluster = {
            name: ClusterSums(*_added(cell, cluster, _weight(side).to_numpy()))
            for name, cluster in own_clusters.items()
        }
        squared = counted.get_column("weight_squared", default=counted["count"]).to_numpy()
        step, group_of_cell = (counted[key].cast(pl.Int64).to_numpy() for key in (_STEP, _GROUP))
        tables.append(SideTable(table, step, group_of_cell, squared, by_cluster))
        cells.append(cell)

    links = Links(*_added(cells[0][linked[0]], cells[1][linked[1]], product))
    column, values = (groups.column, groups.values) if groups else (None, [])
    return Joint(tables[0], tables[1], links, column, values)


def _added(first: Integers, second: Integers, amount: Floats) -> tuple[Integers, Integers, Floats]:
    """The sum for each pair of numbers, of which neither is negative."""
    rows = pl.DataFrame({"first": first, "second": second, "amount": amount})
    rows = rows.filter(pl.min_horizontal("first", "second") >= 0)
    sums = rows.group_by("first", "second").sum().sort("first", "second")
    sums = sums.cast({"first": pl.Int64, "second": pl.Int64})
    return sums["first"].to_numpy(), sums["second"].to_numpy(), sums["amount"].to_numpy()
