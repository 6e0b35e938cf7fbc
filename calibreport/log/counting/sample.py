"""Draws the Tally's sample: the extract's decisions with the lowest DRAW. For both engines.

Rows that are alike in everything share a draw, and become one row with their count. So a coarse
log stays whole however long it is, and the result does not depend on how the log was divided.
"""

from collections.abc import Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.columns.clusters import ClusterColumn
from calibreport.log.columns.layout import Layout
from calibreport.log.columns.searched import SearchedColumn
from calibreport.log.counting.aggregation import (
    TRAITS,
    as_cells,
    count_alike,
    count_singly,
    key_column,
    merged,
    trait,
)
from calibreport.log.counting.sampled_columns import sampled_column
from calibreport.log.decisions.clusters import with_cluster_numbers
from calibreport.log.decisions.schema import (
    Field,
    Frame,
    Status,
    cluster_field,
    cluster_fields,
    computed,
    searched_field,
    selected,
)
from calibreport.log.decisions.searched import with_short_texts
from calibreport.log.parallel import in_parallel
from calibreport.origin import Role, Rows
from calibreport.statistics.arrays import Integers, Mask, ratio, sorted_distinct
from calibreport.tally import (
    NO_CLUSTER,
    PENDING,
    Cells,
    Key,
    Sample,
    SampledColumn,
    Table,
)

# Enough labels to find a gap of 5 points in 4% of the decisions, in a fraction of a second.
MOST_LABELLED = 50_000
# These only tell how large a slice is, and how much of it has labels.
MOST_PENDING = 20_000
_LOWEST_DRAW, _HIGHEST_DRAW = -(2**63), 2**63 - 1
_MARGIN = 1.1
# Past this, the engine adds up the rows that are alike before it hands them over.
_MOST_ROWS_FOR_A_DRAW = 2
# Rows that later ones have displaced are dropped once this many samples' worth are held.
_MOST_HELD = 3
_FEW_ROWS = 20_000
_BY_ROW = Table((Key.ROW,))


def sampled_fields(columns: Sequence[SearchedColumn], clusters: int) -> list[str]:
    """Those that the sample needs `with_traits` to keep."""
    if not columns:
        return []
    cells = [*_cell_fields(columns), *cluster_fields(clusters)]
    return [Field.DRAW.value, Field.OUTCOME.value, *cells]


def _cell_fields(columns: Sequence[SearchedColumn]) -> list[str]:
    return [
        searched_field(at) if one.column else Field.PREDICTED.value
        for at, one in enumerate(columns)
    ]


class _Bound:
    """The highest draw that is still among a number of the lowest, of all that were seen."""

    def __init__(self, most: int, condition: nw.Expr) -> None:
        self._most, self._condition = most, condition
        self._lowest = np.empty(0, np.int64)
        self.highest = _HIGHEST_DRAW

    @property
    def admits(self) -> nw.Expr:
        return self._condition & (nw.col(Field.DRAW) <= self.highest)

    def lower(self, decisions: Frame, admitted: int) -> None:
        """`admitted` of them pass `admits`."""
        draw = nw.col(Field.DRAW)
        # Draws are spread evenly, so unless many repeat, a small part holds all the lowest.
        part = min(_MARGIN * self._most / admitted, 1)
        guess = min(_LOWEST_DRAW + round((self.highest - _LOWEST_DRAW) * part), self.highest)
        for limit in (guess, self.highest):
            draws = decisions.filter(self._condition, draw <= limit).select(draw).unique()
            if admitted > self._most:
                draws = draws.top_k(self._most + 1, by=Field.DRAW.value, reverse=True)
            self.take_in(selected(draws).to_series().to_numpy())
            if self.highest <= limit:
                return

    def take_in(self, draws: Integers) -> None:
        """Lower it by draws that meet its condition."""
        if len(draws):
            self._lowest = sorted_distinct(np.concatenate([self._lowest, draws]))[: self._most + 1]
            self.lower_to(self._lowest)

    def lower_to(self, sorted_draws: Integers) -> None:
        if len(sorted_draws) > self._most:
            self.highest = min(self.highest, int(sorted_draws[self._most]) - 1)


class SampleTotals:
    def __init__(
        self,
        columns: Sequence[SearchedColumn],
        clusters: Sequence[ClusterColumn],
        layout: Layout,
    ) -> None:
        self._columns, self._clusters = columns, clusters
        self._layout = layout
        self._fields = _cell_fields(columns)
        self._is_used = nw.col(Field.STATUS) == int(Status.USED)
        if layout.has(Role.COUNT):
            self._is_used &= nw.col("count") > 0
        is_pending = nw.col(Field.OUTCOME).is_null()
        self._labelled = _Bound(MOST_LABELLED, ~is_pending)
        self._pending = _Bound(MOST_PENDING, is_pending)
        self._parts: list[pl.DataFrame] = []
        self._last_admitted = 0  # The number of the last part's rows that were admitted.

    @property
    def _admits(self) -> nw.Expr:
        return self._is_used & (self._labelled.admits | self._pending.admits)

    def add(self, rows: Frame) -> None:
        """`rows` come from `with_traits`, which kept the `sampled_fields`."""
        if not self._columns:
            return
        # Late in a long log, few rows are still admitted, and they can be taken as they are.
        are_few = self._labelled.highest < _HIGHEST_DRAW and self._last_admitted <= _FEW_ROWS
        count = count_singly
        if not are_few:
            self._last_admitted, draws = self._narrow_down(rows)
            if self._last_admitted > _MOST_ROWS_FOR_A_DRAW * draws:
                count = count_alike
        kept = sampled_fields(self._columns, len(self._clusters))
        counted = count(rows.filter(self._admits), kept, self._layout)
        if are_few:
            self._last_admitted = len(counted)
            taken, is_pending = counted[Field.DRAW].to_numpy(), _are_pending(counted)
            self._labelled.take_in(taken[~is_pending])
            self._pending.take_in(taken[is_pending])
        counted = with_cluster_numbers(counted, cluster_fields(len(self._clusters)))
        self._parts.append(with_short_texts(counted, self._fields))
        if sum(map(len, self._parts)) > _MOST_HELD * (MOST_LABELLED + MOST_PENDING):
            self._parts = [self._rows()]

    def _narrow_down(self, rows: Frame) -> tuple[int, int]:
        """Lower the bounds by these rows. Returns how many rows and draws are still admitted."""
        candidates = computed(
            rows.filter(self._admits).select(Field.DRAW.value, Field.OUTCOME.value)
        )
        sizes = candidates.select(nw.len(), nw.col(Field.OUTCOME).count())
        size, labelled = selected(sizes).row(0)
        for bound, own in ((self._labelled, labelled), (self._pending, size - labelled)):
            if own:
                bound.lower(candidates, own)
        within = candidates.filter(self._labelled.admits | self._pending.admits)
        size, draws = selected(within.select(nw.len(), nw.col(Field.DRAW).n_unique())).row(0)
        # Where there is no row, Spark gives no number of draws.
        return size, draws or 0

    def _rows(self) -> pl.DataFrame:
        """Those within the bounds, in the order of their draws."""
        rows = self._within_bounds(pl.concat(self._parts, how="vertical_relaxed"))
        is_repeated = rows[Field.DRAW].is_duplicated()
        if not is_repeated.any():
            return rows
        rows = pl.concat([rows.filter(~is_repeated), merged([rows.filter(is_repeated)])])
        # One draw has a row for each outcome, and it is the rows that are limited.
        draws, is_pending = rows[Field.DRAW].to_numpy(), _are_pending(rows)
        self._labelled.lower_to(np.sort(draws[~is_pending]))
        self._pending.lower_to(np.sort(draws[is_pending]))
        return self._within_bounds(rows)

    def _within_bounds(self, rows: pl.DataFrame) -> pl.DataFrame:
        highest = np.where(_are_pending(rows), self._pending.highest, self._labelled.highest)
        keys = pl.DataFrame([rows[Field.DRAW], rows[TRAITS]]).with_row_index("at")
        order = keys.filter(pl.col(Field.DRAW) <= pl.Series(highest)).sort(Field.DRAW, TRAITS)["at"]
        # Column by column, each copy is freed before the next is made.
        return pl.DataFrame([*in_parallel(lambda column: column.rechunk().gather(order), rows)])

    def sample(self, extract: Rows, *, file_has_commas: bool) -> Sample | None:
        if not self._columns:
            return None
        rows = self._rows().with_row_index(key_column(Key.ROW))

        def column_at(at: int) -> SampledColumn | None:
            cells = rows[self._fields[at]]
            return sampled_column(cells, self._columns[at], file_has_commas=file_has_commas)

        found = in_parallel(column_at, range(len(self._columns)))
        columns = [column for column in found if column]
        if not columns:
            return None
        cells = as_cells(rows.drop(self._fields), _BY_ROW)
        clusters = {
            one.name: rows[cluster_field(at)].fill_null(NO_CLUSTER).to_numpy()
            for at, one in enumerate(self._clusters)
        }
        return Sample(
            cells=_scaled_up(cells, extract),
            drawn=cells.count,
            day=rows[Field.DAY].cast(pl.Float64).to_numpy(),
            columns=columns,
            clusters=clusters,
            is_whole=self._labelled.highest == self._pending.highest == _HIGHEST_DRAW,
        )


def _are_pending(rows: pl.DataFrame) -> Mask:
    is_pending: Mask = trait(rows[TRAITS].to_numpy(), "outcome") == PENDING
    return is_pending


def _scaled_up(cells: Cells, extract: Rows) -> Cells:
    """Each row stands for f rows, so that the labelled and the pending add up to the extract's.

    A labelled row of k like decisions was drawn as one, with the chance 1/f. That makes its term
    of the variance k·w²·f·(1 + k·(f − 1)), which is (f·w)² for one decision.
    """
    is_labelled = cells.labelled
    factor = np.where(
        is_labelled,
        ratio(np.float64(extract.labelled), cells.count[is_labelled].sum(), 1),
        ratio(np.float64(extract.pending), cells.count[~is_labelled].sum(), 1),
    )
    lost_evidence = 1 + is_labelled * cells.count * (factor - 1)
    return replace(
        cells,
        count=cells.count * factor,
        weight=cells.weight * factor,
        weight_squared=cells.weight_squared * factor * lost_evidence,
        stated=cells.stated * factor,
        stated_squared=cells.stated_squared * factor,
        routed=cells.routed * factor,
    )
