"""Sums by the values of each column that decisions may hang together by. For both engines."""

from collections.abc import Sequence

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import add_part
from calibreport.log.counting.grouping import Aggregates, GroupKey, grouped_by_each
from calibreport.log.decisions.schema import Field, Frame, Status, cluster_field, computed, selected
from calibreport.origin import Role
from calibreport.tally import BAND_STARTS, NO_CLUSTER, PENDING_BAND, Clusters

# Past this many values, those of a column share a fixed number of groups by their hash. Groups of
# whole clusters are still independent of each other, and memory stays flat.
MAX_EXACT_CLUSTERS = 20_000
_GROUPS = 4096
_FIRST_LOOK = 4000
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


def count_clusters(decisions: Frame, columns: int, layout: Layout) -> pl.DataFrame | None:
    """A row for each column, cluster and band."""
    if not columns:
        return None
    fields = [cluster_field(at) for at in range(columns)]
    terms = _terms(layout)
    is_used = nw.col(Field.STATUS) == int(Status.USED)
    rows = computed(decisions.filter(is_used).select(*fields, band=_band(layout), **terms))

    # A column of measurements has no clusters, so all such columns have the same sums.
    filled = selected(rows.select(nw.col(fields).count())).row(0)
    sources = [fields[at if filled[at] else filled.index(0)] for at in range(columns)]
    distinct = list(dict.fromkeys(sources))
    crowded = _crowded(rows, distinct)
    if crowded:
        rows = rows.with_columns(nw.col(crowded) % _GROUPS)

    key_sets = [[GroupKey(_CELL, source)] for source in distinct]
    found = grouped_by_each(rows, key_sets, ["band"], Aggregates(list(terms)))
    by_source = dict(zip(distinct, found, strict=True))
    counted = [by_source[source] for source in sources]
    positions = np.repeat(np.arange(columns, dtype=np.uint32), list(map(len, counted)))
    return pl.concat(counted).select(
        pl.col(_CELL).fill_null(NO_CLUSTER) * _BANDS + pl.col("band"),
        pl.exclude(_CELL, "band"),
        pl.Series(_POSITION, positions),
        pl.Series(_IS_GROUPED, np.isin(sources, crowded)[positions]),
    )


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
    """A row's term of each sum of `Clusters`, but for those that would only repeat the count."""
    stated, outcome = nw.col(Field.STATED), nw.col(Field.OUTCOME).fill_null(0).cast(nw.Float64)
    count = nw.col(Field.COUNT)
    weight = count * nw.col(Field.WEIGHT)
    weight_squared = weight * nw.col(Field.WEIGHT)
    terms = {
        "hits": weight * outcome,
        "stated": weight * stated,
        "stated_squared": weight * stated * stated,
        "residual_squared": weight_squared * (outcome - stated) ** 2,
    }
    if layout.has(Role.COUNT):
        terms["count"] = count
    if layout.has(Role.WEIGHT):
        terms |= {"weight": weight, "weight_squared": weight_squared}
    return terms


def _crowded(rows: Frame, fields: list[str]) -> list[str]:
    """Those with too many values. Missing one costs only time, since `_merged` then groups it."""
    # Most columns repeat themselves at once, which spares the longer look. A blank is a value here.
    looks = ((_FIRST_LOOK, _FIRST_LOOK / 2), (4 * MAX_EXACT_CLUSTERS, MAX_EXACT_CLUSTERS + 1))
    for looked_at, most in looks:
        if fields:
            values = selected(rows.head(looked_at).select(fields))
            fields = [column.name for column in values if column.n_unique() > most]
    return fields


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
