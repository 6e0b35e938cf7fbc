"""Adds up the tables of a log's parts, on one thread, into those of the Tally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import narwhals as nw
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import (
    MAX_EXACT_VALUES,
    TableId,
    as_cells,
    grid_step,
    key_column,
    merged,
)
from calibreport.log.counting.class_tables import ClassTotals, CountedClasses
from calibreport.log.counting.clusters import ClusterTotals
from calibreport.log.counting.sample import SampleTotals
from calibreport.log.decisions.schema import Frame
from calibreport.log.decisions.values import as_key, by_distinct
from calibreport.tally import BY_SEGMENT, BY_STATED, REJECTED, Cells, Key, Segmentation, Table

MAX_SEGMENT_VALUES = 100_000
# Past ten values, a column with this many for each decision would show single rows.
_NEARLY_UNIQUE, _ALWAYS_FEW = 0.8, 10
_MOST_CLASSES = 1000
_FEWEST_IN_A_CLASS = 10  # On average.
_FEWEST_CELLS_TO_MERGE = 500_000
_STATED, _SEGMENT = key_column(Key.STATED), key_column(Key.SEGMENT)


@dataclass(frozen=True)
class Counted:
    """The tables of one part of a log, as `count_table` makes them."""

    tables: Mapping[TableId, pl.DataFrame]
    is_exact: bool  # Whether the key STATED is the value itself, and not its grid step.
    clusters: Mapping[
        int, pl.DataFrame
    ]  # As `count_clusters` makes them, by the column's position.
    by_class: CountedClasses
    decisions: Frame  # Only the thread that adds up knows which of them the sample still takes.


class Totals:
    def __init__(
        self, layout: Layout, cluster_columns: Sequence[ClusterColumn], sampled: SampleTotals
    ) -> None:
        self.by_cluster = ClusterTotals(cluster_columns)
        self.sampled = sampled
        self.by_class = ClassTotals(layout)
        self._class_segment = layout.class_segment
        self._has_too_many_classes = False
        self._segment_names = list(layout.segments)
        self._parts: dict[TableId, list[pl.DataFrame]] = {}
        self._is_exact = True

    def add(self, part: Counted) -> None:
        self.by_cluster.add(part.clusters)
        self.by_class.add(part.by_class)
        self.sampled.add(part.decisions)
        if self._is_exact and not part.is_exact:
            self._move_to_grid()
        for table_id, counted in part.tables.items():
            if self._has_too_many_classes and table_id.segment == self._class_segment:
                continue
            if part.is_exact and not self._is_exact:
                counted = _on_grid(counted, table_id.table)
            parts = self._parts.setdefault(table_id, [])
            parts.append(counted)
            # Merging whenever the newcomers outgrow what is merged keeps time and memory linear.
            if sum(map(len, parts[1:])) > max(len(parts[0]), _FEWEST_CELLS_TO_MERGE):
                parts[:] = [merged(parts)]
            if table_id.segment is not None:
                self._check_limit(table_id.segment, parts[-1][_SEGMENT].n_unique())

    def tables(self) -> dict[Table, Cells]:
        """Exact or on the grid by the whole extract's values, however the parts divided them."""
        by_stated = pl.concat(part[_STATED] for part in self._parts[TableId(BY_STATED, None)])
        if self._is_exact and by_stated.n_unique() > MAX_EXACT_VALUES:
            self._move_to_grid()
        tables = {
            table_id.table: as_cells(merged(parts), table_id.table)
            for table_id, parts in self._parts.items()
            if table_id.segment is None
        }
        # Parts without rejected rows do not count that table.
        return {REJECTED: replace(tables[BY_STATED][:0], keys={})} | tables

    def segmentations(self, decisions: int) -> list[Segmentation]:
        found = [self._segmentation(at, decisions) for at in range(len(self._segment_names))]
        return [segmentation for segmentation in found if segmentation]

    def _segmentation(self, position: int, decisions: int) -> Segmentation | None:
        name = self._segment_names[position]
        tables = {
            table_id.table: _tidied(merged(parts))
            for table_id, parts in self._parts.items()
            if table_id.segment == position
        }
        values = tables[BY_SEGMENT][_SEGMENT].unique().sort()
        self._check_limit(position, len(values))
        is_of_classes = position == self._class_segment
        if is_of_classes:
            # One class says nothing, and answers in free text are no classes.
            if self._has_too_many_classes or not 1 < len(values) <= decisions / _FEWEST_IN_A_CLASS:
                return None
        elif len(values) > max(_ALWAYS_FEW, _NEARLY_UNIQUE * decisions):
            raise InputError(
                f"--by {name} has {len(values):,} different values in {decisions:,} decisions. It "
                "would put single rows in a report that gets passed around. Choose a coarser "
                "column."
            )
        number = pl.col(_SEGMENT).cast(pl.Enum(values), strict=False).to_physical().cast(pl.Int64)
        cells = {
            table: as_cells(counted.with_columns(number).drop_nulls(_SEGMENT), table)
            for table, counted in tables.items()
        }
        return Segmentation(name, values.to_list(), cells, is_of_classes)

    def _move_to_grid(self) -> None:
        self._is_exact = False
        for table_id, parts in self._parts.items():
            parts[:] = [_on_grid(part, table_id.table) for part in parts]

    def _check_limit(self, position: int, values: int) -> None:
        if position == self._class_segment:
            self._has_too_many_classes |= values > _MOST_CLASSES
        elif values > MAX_SEGMENT_VALUES:
            raise InputError(
                f"--by {self._segment_names[position]} has more than {MAX_SEGMENT_VALUES:,} "
                "values, the limit. Choose a coarser column."
            )


def _on_grid(counted: pl.DataFrame, table: Table) -> pl.DataFrame:
    if Key.STATED not in table.keys:
        return counted
    step = grid_step(nw.col(_STATED)).alias(_STATED)
    return nw.from_native(counted).with_columns(step).to_native()


def _tidied(counted: pl.DataFrame) -> pl.DataFrame:
    """Join the segments that differ only in their spelling."""
    tidy = by_distinct(counted[_SEGMENT], as_key).alias(_SEGMENT)
    return counted if tidy.equals(counted[_SEGMENT]) else merged([counted.with_columns(tidy)])
