"""Sums by the values of each column that decisions may hang together by. For both engines."""

from collections.abc import Mapping, Sequence

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.decisions.schema import Field, Frame, Status, cluster_field, collected
from calibreport.origin import Role
from calibreport.tally import BAND_STARTS, NO_CLUSTER, PENDING_BAND, Clusters

# Past this many values, those of a column share a fixed number of groups by their hash. Groups of
# whole clusters are still independent of each other, and memory stays flat.
MAX_EXACT_CLUSTERS = 20_000
_GROUPS = 4096
_FIRST_LOOK = 4000
_BANDS = PENDING_BAND + 1
_FEWEST_CELLS_TO_MERGE = 200_000
_IS_GROUPED = "is_grouped"


def with_cluster_terms(decisions: Frame, layout: Layout, positions: Sequence[int]) -> Frame:
    """The extract's decisions, with their band and their terms of the sums of `Clusters`."""
    stated, outcome = nw.col(Field.STATED), nw.col(Field.OUTCOME).fill_null(0).cast(nw.Float64)
    below_half = (stated < 0.5) if layout.mode.states_event else nw.lit(False)
    sureness = nw.max_horizontal(stated, 1 - stated) if layout.mode.states_event else stated
    band = below_half.cast(nw.Int64) * len(BAND_STARTS)
    for start in BAND_STARTS[1:]:
        band = band + (sureness >= start).cast(nw.Int64)
    count = nw.col(Field.COUNT)
    weight = count * nw.col(Field.WEIGHT)
    weight_squared = weight * nw.col(Field.WEIGHT)
    return decisions.filter(nw.col(Field.STATUS) == int(Status.USED)).select(
        *map(cluster_field, positions),
        band=nw.when(nw.col(Field.OUTCOME).is_null())
        .then(nw.lit(PENDING_BAND, nw.Int64))
        .otherwise(band),
        count=count,
        weight=weight,
        weight_squared=weight_squared,
        hits=weight * outcome,
        stated=weight * stated,
        stated_squared=weight * stated * stated,
        residual_squared=weight_squared * (outcome - stated) ** 2,
    )


def count_clusters(rows: Frame, position: int, layout: Layout) -> pl.DataFrame:
    """A row for each cluster and band. `rows` come from `with_cluster_terms`."""
    cluster = nw.col(cluster_field(position))
    is_grouped = _has_too_many(rows.select(cluster))
    key = (cluster % _GROUPS if is_grouped else cluster).fill_null(NO_CLUSTER)
    sums = ["count", "hits", "stated", "stated_squared", "residual_squared"]
    sums += ["weight", "weight_squared"] if layout.has(Role.WEIGHT) else []
    cells = rows.with_columns(cell=key * _BANDS + nw.col("band")).group_by("cell")
    return collected(cells.agg(nw.col(sums).sum())).with_columns(
        pl.lit(is_grouped).alias(_IS_GROUPED)
    )


def _has_too_many(values: Frame) -> bool:
    """A wrong "no" costs only time, since adding up the parts then groups them."""

    def different(rows: int) -> int:
        return len(collected(values.head(rows).drop_nulls().unique()))

    # Most columns repeat themselves at once, which spares the longer look.
    repeats_early = different(_FIRST_LOOK) < _FIRST_LOOK / 2
    return not repeats_early and different(4 * MAX_EXACT_CLUSTERS) > MAX_EXACT_CLUSTERS


class ClusterTotals:
    """Adds up the parts of a log. The result does not depend on how the log was divided."""

    def __init__(self, columns: Sequence[ClusterColumn]) -> None:
        self._columns = columns
        self._parts: dict[int, list[pl.DataFrame]] = {at: [] for at in range(len(columns))}

    def add(self, part: Mapping[int, pl.DataFrame]) -> None:
        for position, counted in part.items():
            parts = self._parts[position]
            parts.append(counted)
            if sum(map(len, parts[1:])) > max(len(parts[0]), _FEWEST_CELLS_TO_MERGE):
                parts[:] = [_merged(parts)]

    def clusters(self) -> list[Clusters]:
        return [
            _as_clusters(_merged(parts), self._columns[at])
            for at, parts in self._parts.items()
            if parts
        ]


def _merged(parts: list[pl.DataFrame]) -> pl.DataFrame:
    whole = pl.concat(parts, how="vertical_relaxed")
    cell = pl.col("cell")
    clusters = (whole["cell"].filter(whole["cell"] >= 0) // _BANDS).n_unique()
    is_grouped = bool(whole[_IS_GROUPED].any()) or clusters > MAX_EXACT_CLUSTERS
    if is_grouped:
        whole = whole.with_columns(
            cell=pl.when(cell >= 0).then(cell % (_GROUPS * _BANDS)).otherwise(cell)
        )
    summed = whole.drop(_IS_GROUPED).group_by("cell").sum()
    return summed.with_columns(pl.lit(is_grouped).alias(_IS_GROUPED))


def _as_clusters(counted: pl.DataFrame, column: ClusterColumn) -> Clusters:
    counted = counted.filter(pl.col("count") > 0).sort("cell")
    cluster, band = np.divmod(counted["cell"].to_numpy().astype(np.int64), _BANDS)
    names = (
        "count",
        "weight",
        "weight_squared",
        "hits",
        "stated",
        "stated_squared",
        "residual_squared",
    )
    # Without weights, each is 1.
    sums = {name: counted.get_column(name, default=counted["count"]).to_numpy() for name in names}
    return Clusters(column.name, column.is_named, cluster, band, **sums, is_record=column.is_record)
