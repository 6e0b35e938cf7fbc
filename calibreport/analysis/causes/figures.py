"""The figures of a slice, with its labels weighted to stand for all of its decisions."""

from dataclasses import replace

import numpy as np

from calibreport.analysis.budget import is_known
from calibreport.analysis.causes.cause import Cause, Condition
from calibreport.analysis.causes.conditions import meets
from calibreport.analysis.records import figure, rounded
from calibreport.analysis.weighting.sides import decided
from calibreport.analysis.weighting.strata import strata_of
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.analysis.weighting.uneven import Grouping, finer_strata
from calibreport.origin import Role
from calibreport.statistics.arrays import Integers, Mask, ratio
from calibreport.statistics.rates import TAIL, rate
from calibreport.tally import Sample, Tally, monday_of

# A slice with hardly a right decision, and with under this share of labels, was checked only where
# something went wrong.
_HARDLY_ANY, _FEW_LABELS = 0.05, 0.5


class Figures:
    def __init__(
        self, tally: Tally, sample: Sample, split_by: str | None, *, is_routed: bool
    ) -> None:
        """`split_by` is a column that the chance of a label depends on."""
        self._sample, self._is_routed = sample, is_routed
        self._columns = {column.name: column for column in sample.columns}
        self._split_by = split_by or ""
        self._group: Integers | None = None
        if split_by and split_by == tally.origin.columns.get(Role.TIME):
            self._group = monday_of(sample.day.astype(np.int64))
        elif split_by and split_by == tally.origin.columns.get(Role.WEIGHT):
            self._group = sample.cells.weight_class
        elif split_by in self._columns:
            self._group = self._columns[split_by].code

    def rows_of(self, conditions: list[Condition]) -> Mask:
        met = [meets(one, self._columns[one.column]) for one in conditions]
        rows: Mask = np.all(met, axis=0)
        return rows

    def cause(self, conditions: list[Condition], *, is_of_event: bool) -> Cause | None:
        """None unless the slice's labels can speak for it."""
        inside = self.rows_of(conditions)
        table = self._table(inside)
        sums = (table if is_of_event else table.folded()).sums()
        hits = rate(sums, TAIL)
        has_few_labels = sums.labelled_count.sum() < _FEW_LABELS * sums.count.sum()
        bad_news = hits.estimate if is_of_event else 1 - hits.estimate
        if not is_known(hits) or (has_few_labels and bad_news > 1 - _HARDLY_ANY):
            return None
        own_errors, other_errors = self._errors(table), self._errors(self._table(~inside))
        return Cause(
            conditions=conditions,
            share=rounded(sums.weight.sum() / self._sample.cells.weight.sum()),
            n=round(sums.labelled_count.sum()),
            confidence=rounded(hits.stated),
            accuracy=rounded(hits.estimate),
            is_of_event=is_of_event,
            error_share=figure(ratio(own_errors, own_errors + other_errors)),
            is_from_sample=not self._sample.is_whole,
        )

    def _errors(self, table: WeightedTable) -> float:
        """Their weight, which is NaN where it is unknown."""
        table = decided(table)
        sums = (table[table.cells.approved] if self._is_routed else table).sums()
        if not sums.weight.sum():
            return 0.0
        hits = rate(sums, TAIL)
        return float((1 - hits.estimate) * sums.weight.sum()) if is_known(hits) else np.nan

    def _table(self, rows: Mask) -> WeightedTable:
        """These rows with strata of their own, since a slice may be checked in its own way."""
        cells = self._sample.cells[rows]
        # Scaled-up counts would make the luck of the draw look like uneven labels.
        drawn = replace(cells, count=self._sample.drawn[rows])
        none_doubtful = np.zeros(len(cells), dtype=bool)
        plain = WeightedTable(drawn, strata_of(drawn)[cells.position], none_doubtful)
        finer = None
        if self._group is not None:
            grouping = Grouping(
                self._split_by, drawn, self._group[rows], unlabelled_is_unknown=False
            )
            finer = finer_strata(grouping, plain)
        return WeightedTable(cells, plain.stratum if finer is None else finer, none_doubtful)
