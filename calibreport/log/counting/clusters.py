"""Sums by the values of each column that decisions may hang together by. For both engines."""

from collections import defaultdict
from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import add_part
from calibreport.log.counting.grouping import COUNT, Aggregates, GroupKey, grouped_by_each
from calibreport.log.decisions.clusters import FIRST_LOOK, has_many_values, with_cluster_numbers
from calibreport.log.decisions.schema import (
    Field,
    Frame,
    Status,
    cluster_fields,
    computed,
    is_in_memory,
    lazy,
    selected,
)
from calibreport.origin import Role
from calibreport.tally import BAND_STARTS, NO_CLUSTER, PENDING_BAND, Clusters

# Past this many values, those of a column share a fixed number of groups by their hash. Groups of
# whole clusters are still independent of each other, and memory stays flat.
MAX_EXACT_CLUSTERS = 20_000
_GROUPS = 4096
_BANDS = PENDING_BAND + 1
_SUMS = (
    "count",
    "weight",
    "weight_squared",
    "hits",
    "stated",
    "stated_squared",
    "residual_squared",
)
# The keys of the counted rows: the column's position, and the cluster and the band as one integer.
_POSITION, _CELL = "position", "cell"
_IS_GROUPED = "is_grouped"
_STATE = "state"


def count_clusters(decisions: Frame, columns: int, layout: Layout) -> pl.DataFrame | None:
    """A row for each column, cluster, band and outcome."""
    if not columns:
        return None
    fields = cluster_fields(columns)
    terms = _terms(layout)
    # Engines group fastest on few keys, so the outcome is the last digit of the band's.
    state = _band(layout) * 2 + nw.col(Field.OUTCOME).fill_null(0)
    used = decisions.filter(nw.col(Field.STATUS) == int(Status.USED))
    rows = computed(used.select(state.alias(_STATE), nw.col(fields), **terms))

    # A column of measurements has no clusters, so all such columns have the same sums.
    filled = selected(rows.select(nw.col(fields).count())).row(0)
    sources = [fields[at if filled[at] else filled.index(0)] for at in range(columns)]
    distinct = list(dict.fromkeys(sources))
    rows, crowded = _with_crowded_in_groups(rows, distinct)

    key_sets = [[GroupKey(_CELL, source)] for source in distinct]
    found = grouped_by_each(rows, key_sets, [_STATE], Aggregates(list(terms)))
    by_source = dict(zip(distinct, found, strict=True))
    is_grouped = pl.col(_POSITION).is_in([fields.index(field) for field in crowded])
    return _stacked([by_source[source] for source in sources]).select(
        _POSITION,
        is_grouped.alias(_IS_GROUPED),
        pl.col(_CELL).fill_null(NO_CLUSTER) * _BANDS + pl.col(_STATE) // 2,
        COUNT,
        *(name for name in terms if name != COUNT),
        **_derived_sums(layout),
    )


def _stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The columns' tables as one, with their positions, and with numbers for all their keys."""
    by_type = defaultdict(list)
    for at, table in enumerate(tables):
        by_type[table[_CELL].dtype].append(at)
    parts = []
    for positions in by_type.values():
        alike = [tables[at] for at in positions]
        position = pl.Series(_POSITION, np.repeat(positions, list(map(len, alike))), pl.UInt32)
        parts.append(with_cluster_numbers(pl.concat(alike).hstack([position]), [_CELL]))
    return pl.concat(parts)


def _band(layout: Layout) -> nw.Expr:
    stated = nw.col(Field.STATED)
    below_half = (stated < 0.5) if layout.mode.states_event else nw.lit(False)
    sureness = nw.max_horizontal(stated, 1 - stated) if layout.mode.states_event else stated
    band = below_half.cast(nw.Int64) * len(BAND_STARTS)
    for start in BAND_STARTS[1:]:
        band = band + (sureness >= start).cast(nw.Int64)
    is_pending = nw.col(Field.OUTCOME).is_null()
    return nw.when(is_pending).then(nw.lit(PENDING_BAND, nw.Int64)).otherwise(band)


def _terms(layout: Layout) -> dict[str, nw.Expr]:
    """A row's term of each sum of `Clusters` that does not follow from the others."""
    stated, outcome = nw.col(Field.STATED), nw.col(Field.OUTCOME).fill_null(0).cast(nw.Float64)
    count = nw.col(Field.COUNT)
    weight = count * nw.col(Field.WEIGHT)
    weight_squared = weight * nw.col(Field.WEIGHT)
    residual = outcome - stated
    terms = {"stated": weight * stated, "residual_squared": weight_squared * residual * residual}
    if layout.has(Role.COUNT):
        terms[COUNT] = count
    if layout.has(Role.WEIGHT):
        terms["stated_squared"] = weight * stated * stated
        terms |= {"weight": weight, "weight_squared": weight_squared}
    return terms


def _derived_sums(layout: Layout) -> dict[str, pl.Expr]:
    """All the decisions of a counted row have the same outcome y, which is 0 or 1."""
    outcome = pl.col(_STATE) % 2
    if layout.has(Role.WEIGHT):
        return {"hits": outcome * pl.col("weight")}
    hits = outcome * pl.col(COUNT)
    # This is (y − p)² = y − 2·y·p + p², solved for p².
    stated_squared = pl.col("residual_squared") - hits + 2 * outcome * pl.col("stated")
    return {"hits": hits, "stated_squared": stated_squared.clip(0)}


def _with_crowded_in_groups(rows: Frame, fields: list[str]) -> tuple[Frame, list[str]]:
    """The rows, and the fields that have too many values and now hold their groups.

    Missing such a field costs only time, since `_merged` then groups it.
    """
    first = selected(rows.head(FIRST_LOOK).select(nw.col(fields)))
    # Most columns repeat themselves at once, which spares the longer look.
    suspects = [field for field in fields if has_many_values(first[field])]
    if not suspects:
        return rows, []
    if is_in_memory(rows):  # Spark's fields are all numbers already.
        rows = lazy(with_cluster_numbers(selected(rows), suspects))
    # Where rows share their values, it takes more of them to show too many.
    looks = {
        field: 3 * MAX_EXACT_CLUSTERS * FIRST_LOOK // first[field].n_unique() for field in suspects
    }
    more = selected(rows.head(max(looks.values())).select(suspects))
    values = {field: more[field].head(look).n_unique() for field, look in looks.items()}
    crowded = [field for field in suspects if values[field] > MAX_EXACT_CLUSTERS + 1]  # And blank.
    return rows.with_columns(nw.col(field) % _GROUPS for field in crowded), crowded


class ClusterTotals:
    """Adds up the parts of a log. The result does not depend on how the log was divided."""

    def __init__(self, columns: Sequence[ClusterColumn]) -> None:
        self._columns = columns
        self._parts: list[pl.DataFrame] = []

    def add(self, counted: pl.DataFrame | None) -> None:
        if counted is not None:
            add_part(self._parts, counted, _merged)

    def clusters(self) -> list[Clusters]:
        if not self._parts:
            return []
        counted = _merged(self._parts).filter(pl.col("count") > 0).sort(_POSITION, _CELL)
        cluster, band = np.divmod(counted[_CELL].to_numpy(), _BANDS)
        arrays = {"cluster": cluster, "band": band}
        for name in _SUMS:  # Without weights, each is 1.
            arrays[name] = counted.get_column(name, default=counted["count"]).to_numpy()
        starts = np.searchsorted(counted[_POSITION].to_numpy(), range(len(self._columns) + 1))
        return [
            Clusters(
                column.name,
                column.is_named,
                **{name: array[start:end] for name, array in arrays.items()},
                is_record=column.is_record,
            )
            for column, start, end in zip(self._columns, starts, starts[1:], strict=False)
        ]


def _merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
    cell = pl.col(_CELL)
    clusters = (cell.filter(cell >= 0) // _BANDS).n_unique()
    is_grouped = pl.col(_IS_GROUPED).any() | (clusters > MAX_EXACT_CLUSTERS)
    whole = pl.concat(parts, how="diagonal_relaxed").with_columns(is_grouped.over(_POSITION))
    grouped = pl.when(pl.col(_IS_GROUPED) & (cell >= 0)).then(cell % (_GROUPS * _BANDS))
    return whole.with_columns(grouped.otherwise(cell)).group_by(_POSITION, _IS_GROUPED, _CELL).sum()
