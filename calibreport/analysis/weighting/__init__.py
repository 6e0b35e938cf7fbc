"""How the labelled decisions stand for all decisions. Every statistic gets its table from here."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibreport.analysis.weighting.bad_spots import BadSpot, bad_spot
from calibreport.analysis.weighting.dependence import Dependence, days_stand_alone, find_dependences
from calibreport.analysis.weighting.left_out import LeftOutRows, put_back
from calibreport.analysis.weighting.one_sided import Selection, one_sided
from calibreport.analysis.weighting.strata import Stratum, describe_strata, strata_of
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.analysis.weighting.timeline import read_timeline
from calibreport.analysis.weighting.uneven import disagreement, finer_strata, groupings
from calibreport.dates import day_number, day_of
from calibreport.origin import Role
from calibreport.statistics.arrays import Integers, Mask
from calibreport.tally import BY_MONTH_AND_SEGMENT, Cells, Key, Segmentation, Tally

# A cell's mean that is this close to its key, in proportion, differs only by the noise of adding.
_SUM_NOISE = 1e-9


class _Finer(NamedTuple):
    column: str
    table: WeightedTable
    group: Integers  # Of each cell.


class ByClass(NamedTuple):
    table: WeightedTable
    extract: WeightedTable  # The whole extract under the same strata.


class Weighting:
    """The strata of one audit, and each of the Tally's tables with the strata that apply to it.

    The plain strata are ranges of confidence, and apply to any table. Where the chance of a label
    also depends on a column, that column has finer strata. Those apply only to the one table that
    tells the column's values apart, so:

    - `extract` takes finer strata if they show that the plain ones mislead;
    - `by_stated`, `by_day` and `by_segment` must be those very tables, and keep the plain strata;
    - each of the `months` has plain strata of its own, unless it is the whole of a finer `extract`.

    Every table also allows for decisions that go together, and for labels that are selective.
    """

    def __init__(self, tally: Tally, first_day: date | None = None) -> None:
        """Days before `first_day` are history, and not part of the extract."""
        self._tally = tally
        self._days = tally.by_day
        if first_day:
            self._days = self._days[self._days.key >= day_number(first_day)]
        self.selection = one_sided(tally.by_stated, tally.counting.mode)
        self.timeline = read_timeline(self._days, is_one_sided=self.selection is not None)
        if self.selection is None and self.timeline.first_in_doubt is not None:
            self.selection = Selection.DELAY
        # Where labels are selective, days without any are part of what is in doubt.
        self.unlabelled_runs = [] if self.selection else self.timeline.unlabelled
        self.dependences = find_dependences(tally, self.timeline.complete())
        # The days that the extract is cut down to, if it is.
        self._kept_days: Cells | None = None
        if self.unlabelled_runs and not tally.origin.undated:
            is_blank = self.timeline.is_unlabelled(self._days.key) & ~self._days.labelled
            self._kept_days = self._days[~is_blank]
        # The plain stratum of each position; see `tally.position_of`.
        self.strata = self._strata_of(self._kept_days or tally.by_stated)

    @property
    def since_onset(self) -> "Weighting":
        """After a change, the same with an `extract` of the later days, under plain strata."""
        if self.timeline.onset is None:
            return self
        later = copy(self)
        days = self._kept_days or self._days
        days = days[days.key >= self.timeline.onset]
        later._plain = self._table(days, self._strata_of(days)[days.position])
        later._finer, later._chosen = [], None
        return later

    def is_without_labels_yet(self, days: Integers) -> Mask:
        """Whether the `extract` leaves out the pending decisions of each of these days."""
        return self.timeline.is_unlabelled(days) & (self._kept_days is not None)

    @property
    def dependence(self) -> Dependence | None:
        """The strongest, which all figures allow for."""
        return next(iter(self.dependences), None)

    @property
    def bad_spots(self) -> list[BadSpot]:
        timeline = self.timeline
        if not len(timeline.bad_days):
            return []
        days = [day_of(day).isoformat() for day in timeline.bad_days.tolist()]
        is_bad = np.isin(timeline.days, timeline.bad_days)
        return [bad_spot(self._tally.origin.columns[Role.TIME], timeline.outcomes, is_bad, days)]

    @property
    def extract(self) -> WeightedTable:
        """The whole extract under the best strata. Its key may be any, so do not rely on that."""
        return self._chosen.table if self._chosen else self._plain

    @property
    def split_by(self) -> str | None:
        """The column whose finer strata the `extract` has."""
        return self._chosen.column if self._chosen else None

    @property
    def rivals(self) -> list[WeightedTable]:
        """The whole extract under each of the other finer strata."""
        return [finer.table for finer in self._finer if finer is not self._chosen]

    @cached_property
    def by_stated(self) -> WeightedTable:
        return self._table(_without_sum_noise(self._tally.by_stated))

    @cached_property
    def by_day(self) -> WeightedTable:
        """The extract's days, without the history."""
        return self._table(self._days)

    def by_segment(self, segmentation: Segmentation) -> WeightedTable:
        """A segment's own fault is what is asked about here, so it is not allowed for as noise."""
        return self._table(segmentation.cells, dependences=self._besides(segmentation.column))

    def month_by_segment(self, segmentation: Segmentation, month: str) -> WeightedTable:
        """As `by_segment` would be in an audit of that month alone."""
        cells = segmentation.tables[BY_MONTH_AND_SEGMENT]
        cells = cells[cells.key == np.datetime64(month, "M").astype(np.int64)]
        cells = replace(cells, keys={Key.SEGMENT: cells.keys[Key.SEGMENT]})
        strata = self._strata_of(cells)[cells.position]
        return self._table(cells, strata, self._besides(segmentation.column))

    def _of_month(self, days: Cells) -> list[Dependence]:
        """The extract's shocks by day do not count against an earlier month that shows none."""
        time = self._tally.origin.columns.get(Role.TIME)
        others = [one for one in self.dependences if one.column != time]
        is_history = len(self._days) > 0 and days.key[-1] < self._days.key[0]
        is_spared = is_history and others != self.dependences and days_stand_alone(days)
        return others if is_spared else self.dependences

    def _besides(self, column: str) -> list[Dependence]:
        is_named = any(one.is_named for one in self._tally.clusters)
        return [one for one in self.dependences if is_named or one.column != column]

    def by_class(self, versions: Mapping[str | None, Cells]) -> ByClass | None:
        """A table of `ClassTables`, unless no version of it can take the strata that it needs.

        Uneven labels may change the mix of classes and leave the accuracy as it is. So finer
        strata are taken here even where the `extract` has no need of them.
        """
        ranked = sorted(self._finer, key=lambda finer: -disagreement(self._plain, finer.table))
        for finer in [self._chosen] if self._chosen else ranked:
            table = self._with_strata_of(finer, versions)
            if table:
                return ByClass(table, finer.table)
        if self._chosen or None not in versions:
            return None
        return ByClass(self._table(versions[None]), self._plain)

    def _with_strata_of(
        self, chosen: _Finer, versions: Mapping[str | None, Cells]
    ) -> WeightedTable | None:
        column, finer, group = chosen
        if column == self._tally.origin.columns.get(Role.WEIGHT) and None in versions:
            cells, own_group = versions[None], versions[None].weight_class
        elif column in versions:
            cells, own_group = versions[column], versions[column].keys[Key.GROUP]
        else:
            return None
        # A cell's stratum follows from its group and its position.
        known, first = np.unique(group * len(self.strata) + finer.cells.position, return_index=True)
        wanted = own_group * len(self.strata) + cells.position
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        is_kept = known[at] == wanted  # The extract may be without the days that have no labels.
        return self._table(cells[is_kept], finer.stratum[first[at[is_kept]]])

    @cached_property
    def months(self) -> dict[str, WeightedTable]:
        """Each month of the extract and its history, as an audit of it alone would see it."""
        days = self._tally.by_day
        names, starts = np.unique(_months_of(days), return_index=True)
        months = {}
        for name, (start, end) in zip(names, pairwise([*starts, len(days)]), strict=True):
            cells = days[start:end]
            if cells.weight.sum():
                strata = self._strata_of(cells)[cells.position]
                months[str(name)] = self._table(cells, strata, self._of_month(cells))
        audited = np.unique(_months_of(self._days))
        if (self.split_by or self._kept_days) and len(audited) == 1:
            months[str(audited[0])] = self.extract  # The month must agree with the headline.
        return months

    @cached_property
    def left_out(self) -> LeftOutRows | None:
        return put_back(self._tally)

    @property
    def with_left_out(self) -> list[WeightedTable]:
        """The extract with the rows left out, in each way that they may have fallen."""
        return [self._table(cells) for cells in self.left_out.extremes] if self.left_out else []

    def describe(self) -> list[Stratum]:
        """The plain strata."""
        return describe_strata(self.strata, self._plain.sums())

    def _strata_of(self, cells: Cells) -> Integers:
        """Selective labels stand for no other decision, so there all are in one stratum."""
        return strata_of(cells[:0] if self.selection else cells)

    @cached_property
    def _plain(self) -> WeightedTable:
        return self._table(self._kept_days) if self._kept_days else self.by_stated

    def _table(
        self,
        cells: Cells,
        stratum: Integers | None = None,
        dependences: list[Dependence] | None = None,
    ) -> WeightedTable:
        """Every table is made here, by default with the plain strata and the strongest dependence.

        Every effective size and every variance is worked out from `weight_squared`. To multiply it
        by a design effect is to divide the evidence behind all figures by that effect.
        """
        dependences = self.dependences if dependences is None else dependences
        on_decisions = max((one.design_effect for one in dependences), default=1.0)
        effect = max((one.event_design_effect for one in dependences), default=1.0)
        cells = replace(cells, weight_squared=cells.weight_squared * effect)
        if stratum is None:
            stratum = self.strata[cells.position]
        is_doubtful = ~cells.labelled & (self.selection is not None)
        return WeightedTable(cells, stratum, is_doubtful, folded_effect=on_decisions / effect)

    @cached_property
    def _finer(self) -> list[_Finer]:
        """One for each column that the chance of a label depends on, going by counts alone."""
        is_labelled = self._tally.by_stated.labelled
        if is_labelled.all() or not is_labelled.any() or self.selection:
            return []
        found = []
        for grouping in groupings(self._tally, self._kept_days or self._days):
            stratum = finer_strata(grouping, self._table(grouping.cells))
            if stratum is not None:
                found.append(
                    _Finer(grouping.column, self._table(grouping.cells, stratum), grouping.group)
                )
        return found

    @cached_property
    def _chosen(self) -> _Finer | None:
        scores = [disagreement(self._plain, finer.table) for finer in self._finer]
        if not scores or not max(scores) > 1:
            return None
        return self._finer[scores.index(max(scores))]


def _months_of(days: Cells) -> NDArray[np.datetime64]:
    return days.key.astype("datetime64[D]").astype("datetime64[M]")


def _without_sum_noise(by_stated: Cells) -> Cells:
    """Work out the sums of each cell that holds one confidence from that confidence, its key.

    The engine's own sums vary in their last digits from run to run. That is enough to move a point
    across a jump of an isotonic map. The key of a grid step is never near its mean, so it stays.
    """
    product = by_stated.key * by_stated.weight
    is_exact = np.isclose(by_stated.stated, product, rtol=_SUM_NOISE, atol=0)
    return replace(
        by_stated,
        stated=np.where(is_exact, product, by_stated.stated),
        stated_squared=np.where(is_exact, product * by_stated.key, by_stated.stated_squared),
    )
