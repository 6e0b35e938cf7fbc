"""Adds up the tables of one segment column, into its `Segmentation`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from calibreport.errors import InputError
from calibreport.log.counting.aggregation import add_part, as_cells, key_column, merged
from calibreport.log.counting.ranges import MAX_SEGMENT_VALUES, Cuts, ValueCounts
from calibreport.log.decisions.values import as_group
from calibreport.tally import (
    BY_MONTH_AND_SEGMENT,
    BY_SEGMENT,
    HISTORY_MONTHS,
    MOST_SEGMENTS_BY_MONTH,
    Key,
    Segmentation,
    Table,
)

# Past ten values, a column with this many for each decision would show single rows.
_NEARLY_UNIQUE, _ALWAYS_FEW = 0.8, 10
_MOST_CLASSES = 1000
_FEWEST_IN_A_CLASS = 10  # On average.
_MONTH, _SEGMENT = key_column(Key.MONTH), key_column(Key.SEGMENT)


class SegmentTotals:
    def __init__(
        self,
        name: str,
        *,
        has_thresholds: bool,
        is_of_classes: bool,
        cuts: Cuts | None,
        value_counts: ValueCounts | None,
    ) -> None:
        """`cuts` are those of this pass. `value_counts` are to show whether another needs some."""
        self._name = name
        self._has_thresholds = has_thresholds
        self._is_of_classes = is_of_classes
        self._ranges = cuts.ranges if cuts else []
        self.value_counts = value_counts
        self._parts: list[pl.DataFrame] = []
        self._has_too_many_values = False
        self._monthly_parts: list[pl.DataFrame] = []
        self._values_of_any_month: set[str] = set()

    def add(self, tables: Mapping[Table, pl.DataFrame]) -> None:
        counted = tables[BY_SEGMENT]
        if self.value_counts:
            self.value_counts.add(counted[_SEGMENT], counted["count"])
        if not self._has_too_many_values:
            add_part(self._parts, counted)
            self._count_values(self._parts[-1][_SEGMENT].n_unique())
        # So many numbers may yet get ranges. So many words never will.
        words = self.value_counts.words if self.value_counts else 0
        if words > MAX_SEGMENT_VALUES or not self.value_counts:
            self._check_limit()
        if BY_MONTH_AND_SEGMENT in tables and self._follows_months:
            self._add_months(tables[BY_MONTH_AND_SEGMENT])

    def segmentation(self, decisions: int) -> Segmentation | None:
        self._check_limit()
        if self._has_too_many_values:
            return None
        counted = _tidied(merged(self._parts))
        values = self._in_order(counted)
        self._count_values(len(values))
        self._check_limit()
        if self._is_of_classes:
            # One class says nothing, and answers in free text are no classes.
            if self._has_too_many_values or not 1 < len(values) <= decisions / _FEWEST_IN_A_CLASS:
                return None
        elif len(values) > max(_ALWAYS_FEW, _NEARLY_UNIQUE * decisions):
            raise InputError(
                f"{self._subject} has {len(values):,} different values in {decisions:,} "
                "decisions. It would put single rows in a report that gets passed around. "
                f"{self._remedy}"
            )
        cells = as_cells(_numbered(counted, values), BY_SEGMENT)
        segmentation = Segmentation(self._name, values, {BY_SEGMENT: cells}, self._is_of_classes)
        return self._with_months(segmentation) if self._monthly_parts else segmentation

    @property
    def _subject(self) -> str:
        if self._has_thresholds:
            return f"--threshold-for breaks its column down by value, and {self._name}"
        return f"--by {self._name}"

    @property
    def _remedy(self) -> str:
        if self._has_thresholds:
            return "Add a column to the log that says which group a decision is in, and use that."
        return "Choose a coarser column."

    @property
    def _follows_months(self) -> bool:
        return len(self._values_of_any_month) <= MOST_SEGMENTS_BY_MONTH

    def _add_months(self, counted: pl.DataFrame) -> None:
        self._values_of_any_month.update(
            counted[_SEGMENT].unique().head(MOST_SEGMENTS_BY_MONTH + 1)
        )
        if self._follows_months:
            add_part(self._monthly_parts, _latest(counted))
        else:
            self._monthly_parts.clear()

    def _with_months(self, segmentation: Segmentation) -> Segmentation:
        counted = _tidied(_latest(merged(self._monthly_parts)), segmentation.values)
        audited = set(segmentation.values)
        earlier = [value for value in self._in_order(counted) if value not in audited]
        numbered = _numbered(counted, [*segmentation.values, *earlier])
        by_month = {BY_MONTH_AND_SEGMENT: as_cells(numbered, BY_MONTH_AND_SEGMENT)}
        return replace(
            segmentation, tables={**segmentation.tables, **by_month}, earlier_values=earlier
        )

    def _in_order(self, counted: pl.DataFrame) -> list[str]:
        values = counted[_SEGMENT].unique().sort().to_list()
        ranges = [one for one in self._ranges if one in values]
        return [*ranges, *(value for value in values if value not in ranges)]

    def _count_values(self, values: int) -> None:
        if values > (_MOST_CLASSES if self._is_of_classes else MAX_SEGMENT_VALUES):
            self._has_too_many_values = True
            self._parts.clear()

    def _check_limit(self) -> None:
        if self._has_too_many_values and not self._is_of_classes:
            raise InputError(
                f"{self._subject} has more than {MAX_SEGMENT_VALUES:,} values, the limit. "
                f"{self._remedy}"
            )


def _latest(counted: pl.DataFrame) -> pl.DataFrame:
    return counted.filter(pl.col(_MONTH) > pl.max(_MONTH) - HISTORY_MONTHS)


def _numbered(counted: pl.DataFrame, values: list[str]) -> pl.DataFrame:
    position = pl.col(_SEGMENT).cast(pl.Enum([*map(str, values)])).to_physical()
    return counted.with_columns(position.cast(pl.Int64))


def _tidied(counted: pl.DataFrame, known: Sequence[str] = ()) -> pl.DataFrame:
    """Join the segments that differ only in their spelling."""
    tidy = as_group(counted[_SEGMENT], known).alias(_SEGMENT)
    return counted if tidy.equals(counted[_SEGMENT]) else merged([counted.with_columns(tidy)])
