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
    unpacked,
    with_traits,
)
from calibreport.log.counting.sampled_columns import sampled_column
from calibreport.log.decisions.schema import (
    Field,
    Frame,
    Status,
    cluster_field,
    collected,
    searched_field,
)
from calibreport.log.decisions.searched import with_short_texts
from calibreport.log.parallel import in_parallel
from calibreport.origin import Rows
from calibreport.statistics.arrays import ratio
from calibreport.tally import (
    NO_CLUSTER,
    PENDING,
    Cells,
    Counting,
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
_BY_ROW = Table((Key.ROW,))


class _Lowest:
    """The different rows with the lowest draws, up to a number of them."""

    def __init__(self, most: int, condition: nw.Expr) -> None:
        self._most, self._condition = most, condition
        self._highest = _HIGHEST_DRAW
        self._parts: list[pl.DataFrame] = []

    @property
    def is_whole(self) -> bool:
        return self._highest == _HIGHEST_DRAW

    def admits(self, decisions: Frame) -> nw.Expr:
        """Which of them may still get in. Finding that touches none of the searched columns."""
        draw = nw.col(Field.DRAW)
        draws = decisions.filter(self._condition, draw <= self._highest).select(draw)
        count = collected(draws.select(nw.len())).item()
        if count > self._most:
            # Draws are spread evenly, so unless many repeat, a small part holds all the lowest.
            part = min(_MARGIN * self._most / count, 1)
            guess = min(_LOWEST_DRAW + round((self._highest - _LOWEST_DRAW) * part), self._highest)
            for limit in (guess, self._highest):
                different = draws.filter(draw <= limit).unique().sort(Field.DRAW)
                self._lower_to(collected(different.head(self._most + 1)).to_series())
                if self._highest <= limit:
                    break
        return self._condition & (draw <= self._highest)

    def add(self, counted: pl.DataFrame) -> None:
        self._parts.append(counted)
        if sum(map(len, self._parts)) > 2 * self._most:
            self._parts = [self.rows()]

    def rows(self) -> pl.DataFrame:
        draw = pl.col(Field.DRAW)
        whole = pl.concat(self._parts, how="vertical_relaxed")
        is_repeated = whole[Field.DRAW].is_duplicated()
        if is_repeated.any():
            whole = pl.concat([whole.filter(~is_repeated), merged([whole.filter(is_repeated)])])
        self._lower_to(whole[Field.DRAW].sort())
        return whole.lazy().filter(draw <= self._highest).collect()

    def _lower_to(self, sorted_draws: pl.Series) -> None:
        if len(sorted_draws) > self._most:
            self._highest = min(self._highest, sorted_draws[self._most] - 1)


class SampleTotals:
    def __init__(
        self,
        columns: Sequence[SearchedColumn],
        clusters: Sequence[ClusterColumn],
        layout: Layout,
        counting: Counting,
    ) -> None:
        self._columns, self._clusters = columns, clusters
        self._layout, self._counting = layout, counting
        self._fields = [
            searched_field(at) if one.column else Field.PREDICTED.value
            for at, one in enumerate(columns)
        ]
        is_used = (nw.col(Field.STATUS) == int(Status.USED)) & (nw.col(Field.COUNT) > 0)
        is_pending = nw.col(Field.OUTCOME).is_null()
        self._labelled = _Lowest(MOST_LABELLED, is_used & ~is_pending)
        self._pending = _Lowest(MOST_PENDING, is_used & is_pending)

    def add(self, decisions: Frame) -> None:
        if not self._columns:
            return
        cluster_fields = map(cluster_field, range(len(self._clusters)))
        kept = [Field.DRAW.value, *self._fields, *cluster_fields]
        is_admitted = self._labelled.admits(decisions) | self._pending.admits(decisions)
        admitted = decisions.filter(is_admitted)
        sizes = admitted.select(nw.len(), nw.col(Field.DRAW).n_unique())
        size, different = collected(sizes).row(0)
        count = count_alike if size > _MOST_ROWS_FOR_A_DRAW * different else count_singly
        counted = count(
            with_traits(admitted, self._layout, self._counting, kept), kept, self._layout
        )
        counted = with_short_texts(counted, self._fields)
        is_pending = pl.Series(unpacked(counted[TRAITS])["outcome"] == PENDING)
        self._labelled.add(counted.filter(~is_pending))
        self._pending.add(counted.filter(is_pending))

    def sample(self, extract: Rows, *, file_has_commas: bool) -> Sample | None:
        if not self._columns:
            return None
        rows = pl.concat([self._labelled.rows(), self._pending.rows()], how="vertical_relaxed")
        rows = rows.sort(Field.DRAW, TRAITS).with_row_index(key_column(Key.ROW))

        def column_at(at: int) -> SampledColumn | None:
            cells = rows[self._fields[at]]
            return sampled_column(cells, self._columns[at], file_has_commas=file_has_commas)

        found = in_parallel(column_at, range(len(self._columns)))
        columns = [column for column in found if column]
        if not columns:
            return None
        cells = as_cells(rows, _BY_ROW)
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
            is_whole=self._labelled.is_whole and self._pending.is_whole,
        )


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
