"""Adds up the tables of a log's parts, on one thread, into those of the Tally."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import (
    MAX_EXACT_VALUES,
    TableId,
    add_part,
    as_cells,
    key_column,
    merged,
    with_grid_step,
)
from calibreport.log.counting.class_tables import ClassTotals, CountedClasses
from calibreport.log.counting.clusters import ClusterTotals
from calibreport.log.counting.ranges import Cuts
from calibreport.log.counting.sample import SampleTotals
from calibreport.log.counting.segments import SegmentTotals
from calibreport.log.decisions.schema import Frame, lazy, selected
from calibreport.tally import BY_STATED, REJECTED, Cells, Key, Segmentation, Table

_STATED = key_column(Key.STATED)


@frozen
class Counted:
    """The tables of one part of a log, as `count_tables` makes them."""

    tables: Mapping[TableId, pl.DataFrame]
    is_exact: bool  # Whether the key STATED is the value itself, and not its grid step.
    clusters: pl.DataFrame | None  # As `count_clusters` makes it.
    by_class: CountedClasses
    has_decimal_commas: bool
    rows: Frame  # Only the thread that adds up knows which of them the sample still takes.


class Totals:
    def __init__(
        self,
        layout: Layout,
        cluster_columns: Sequence[ClusterColumn],
        sampled: SampleTotals,
        by_segment: Sequence[SegmentTotals],
    ) -> None:
        self.by_cluster = ClusterTotals(cluster_columns)
        self.sampled = sampled
        self.by_class = ClassTotals(layout)
        self._by_segment = by_segment
        self._parts: dict[TableId, list[pl.DataFrame]] = {}
        self._is_exact = True
        self.has_decimal_commas = False

    def add(self, part: Counted) -> None:
        self.has_decimal_commas |= part.has_decimal_commas
        self.by_cluster.add(part.clusters)
        self.by_class.add(part.by_class)
        self.sampled.add(part.rows)
        if self._is_exact and not part.is_exact:
            self._move_to_grid()
        of_segments: list[dict[Table, pl.DataFrame]] = [{} for _ in self._by_segment]
        for table_id, counted in part.tables.items():
            if table_id.segment is not None:
                of_segments[table_id.segment][table_id.table] = counted
                continue
            if part.is_exact and not self._is_exact:
                counted = _on_grid(counted, table_id.table)
            add_part(self._parts.setdefault(table_id, []), counted)
        for totals, tables in zip(self._by_segment, of_segments, strict=True):
            totals.add(tables)

    def tables(self) -> dict[Table, Cells]:
        """Exact or on the grid by the whole extract's values, however the parts divided them."""
        by_stated = pl.concat(part[_STATED] for part in self._parts[TableId(BY_STATED, None)])
        if self._is_exact and by_stated.n_unique() > MAX_EXACT_VALUES:
            self._move_to_grid()
        tables = {
            table_id.table: as_cells(merged(parts), table_id.table)
            for table_id, parts in self._parts.items()
        }
        # Parts without rejected rows do not count that table.
        return {REJECTED: replace(tables[BY_STATED][:0], keys={})} | tables

    def segmentations(self, decisions: int) -> list[Segmentation]:
        found = [totals.segmentation(decisions) for totals in self._by_segment]
        return [segmentation for segmentation in found if segmentation]

    def cuts(self) -> dict[int, Cuts]:
        """By position, the segment columns that turned out to need ranges."""
        counts = [totals.value_counts for totals in self._by_segment]
        found = {
            at: own.cuts(file_has_commas=self.has_decimal_commas)
            for at, own in enumerate(counts)
            if own
        }
        return {at: cuts for at, cuts in found.items() if cuts}

    def _move_to_grid(self) -> None:
        self._is_exact = False
        for table_id, parts in self._parts.items():
            parts[:] = [_on_grid(part, table_id.table) for part in parts]


def _on_grid(counted: pl.DataFrame, table: Table) -> pl.DataFrame:
    if Key.STATED not in table.keys:
        return counted
    stepped = selected(with_grid_step(lazy(counted), _STATED))
    return stepped.cast({_STATED: pl.Float64}).select(counted.columns)
