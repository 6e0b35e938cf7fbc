"""What an event's cut-offs pass, send to review and flag, and what other cut-offs would."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from calibreport.analysis.budget import known_rates
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.routing.certificates import most_cautious
from calibreport.analysis.routing.events import shares_of_events
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.sides import PATHS, path_of, turned, with_fine_strata
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Mask, ratio
from calibreport.statistics.certification import Certificate, Obstacle, certify
from calibreport.statistics.rates import TAIL, estimated_misses, mean_stated, rate
from calibreport.statistics.sums import SIZE_DECIMALS, Sums
from calibreport.tally import CUT_OFFS, Counting

# For each of CUT_OFFS, the steps that it would pass. It would flag all the others.
_IS_BELOW: Mask = np.tri(len(CUT_OFFS), k=-1, dtype=bool)


@frozen
class Events(Record):
    """The labelled events on each path."""

    passed: int
    reviewed: int
    flagged: int


@frozen
class Path(Record):
    """The cases that are passed, or reviewed, or flagged. Rates and shares are weighted up."""

    cut_off: float | None  # None for review, and for a side that was not given.
    total: int
    share: float  # Of the traffic.
    labelled: int
    events: int  # Among the labelled cases.
    estimated_events: float | None  # Among all of them.
    event_rate: float | None
    event_interval: Interval | None
    implied_event_rate: float | None
    share_of_events: float | None
    share_of_events_interval: Interval | None


@frozen
class Sides(Record):
    passed: Path
    reviewed: Path
    flagged: Path
    # The estimated numbers of events that are passed, and of flagged cases without one. With
    # importance weights they have no interval, since the rates' intervals are then not of counts.
    events_missed: float | None
    events_missed_interval: Interval | None
    false_alarms: float | None
    false_alarms_interval: Interval | None
    # The share of the events that are flagged, and the share of the flagged cases that are events.
    recall: float | None
    recall_interval: Interval | None
    precision: float | None
    precision_interval: Interval | None
    # The highest cut-off that keeps the events among passed cases within the target, and the
    # lowest that keeps the false alarms among flagged cases within it.
    pass_certificate: Certificate
    flag_certificate: Certificate
    # What each of CUT_OFFS would pass, and what it would flag.
    passing: list[Path]
    flagging: list[Path]

    @property
    def events(self) -> Events:
        return Events(self.passed.events, self.reviewed.events, self.flagged.events)

    @property
    def certified_pass(self) -> Path | None:
        return _at(self.passing, self.pass_certificate.threshold)

    @property
    def certified_flag(self) -> Path | None:
        return _at(self.flagging, self.flag_certificate.threshold)

    def unproven(self, obstacle: Obstacle) -> Self:
        none = Certificate(None, obstacle)
        return replace(self, pass_certificate=none, flag_certificate=none)

    def proven_on(self, tables: list[WeightedTable], target: float, obstacle: Obstacle) -> Self:
        """See `Routing.with_cut_offs_proven_on`."""

        def explained(old: Certificate, new: Certificate) -> Certificate:
            return new if new.obstacle is None else Certificate(None, old.obstacle or obstacle)

        to_pass, to_flag = _certificates(tables, target)
        return replace(
            self,
            pass_certificate=explained(self.pass_certificate, to_pass),
            flag_certificate=explained(self.flag_certificate, to_flag),
        )


def audit_sides(weighting: Weighting, counting: Counting, target: float) -> Sides:
    table = with_fine_strata(weighting.extract)
    cells = table.cells
    passed, reviewed, flagged = _paths(
        [counting.pass_below, None, counting.flag_above],
        table.sums(Axis(path_of(cells), PATHS)),
        np.eye(PATHS, dtype=bool),
    )
    missed_interval = alarms_interval = None
    if np.array_equal(cells.weight, cells.count):
        if passed.event_interval:
            low, high = passed.event_interval
            missed_interval = interval(low * passed.total, high * passed.total)
        if flagged.event_interval:
            low, high = flagged.event_interval
            alarms_interval = interval((1 - high) * flagged.total, (1 - low) * flagged.total)
    caught = flagged.estimated_events
    has_flags = counting.flag_above is not None
    to_pass, to_flag = _certificates([weighting.extract, *weighting.rivals], target)
    by_step = _by_step(table)
    return Sides(
        passed=passed,
        reviewed=reviewed,
        flagged=flagged,
        events_missed=passed.estimated_events,
        events_missed_interval=missed_interval,
        false_alarms=None if caught is None else rounded(flagged.total - caught),
        false_alarms_interval=alarms_interval,
        recall=flagged.share_of_events if has_flags else None,
        recall_interval=flagged.share_of_events_interval if has_flags else None,
        precision=flagged.event_rate,
        precision_interval=flagged.event_interval,
        pass_certificate=to_pass,
        flag_certificate=to_flag,
        passing=_paths(CUT_OFFS.tolist(), by_step, _IS_BELOW),
        flagging=_paths(CUT_OFFS.tolist(), by_step, ~_IS_BELOW),
    )


def _certificates(tables: list[WeightedTable], target: float) -> tuple[Certificate, Certificate]:
    """The cut-offs to pass below and to flag from that are certified on every table."""
    to_pass, to_flag = [], []
    for table in map(with_fine_strata, tables):
        saying_no = turned(table, np.ones(len(table.cells), dtype=bool))
        passed = _by_step(saying_no).gathered(_IS_BELOW)
        # `certify` takes the cut-off that lets most through first.
        to_pass.append(certify(CUT_OFFS[::-1], passed[::-1], target))
        to_flag.append(certify(CUT_OFFS, _by_step(table).gathered(~_IS_BELOW), target))
    return most_cautious(to_pass, min), most_cautious(to_flag)


def _by_step(table: WeightedTable) -> Sums:
    return table.sums(Axis(table.cells.cut_off_step, len(CUT_OFFS)))


def _paths(cut_offs: Sequence[float | None], by_part: Sums, membership: Mask) -> list[Path]:
    """One for each cut-off, which takes the parts in its row of `membership`."""
    sums = by_part.gathered(membership)
    total = sums.count.sum(-1)
    share = ratio(sums.weight.sum(-1), by_part.weight.sum())
    events = rate(sums, TAIL)
    rates, low, high = known_rates(events), events.low, events.high
    estimated = np.where(total > 0, total - estimated_misses(sums), 0)
    implied = mean_stated(sums)
    of_events = shares_of_events(by_part, membership)
    paths = []
    for at, cut_off in enumerate(cut_offs):
        event_rate = figure(rates[at])
        is_unknown = event_rate is None and total[at] > 0
        path = Path(
            cut_off=cut_off,
            total=int(total[at]),
            share=rounded(share[at]),
            labelled=int(sums.labelled_count[at].sum()),
            events=int(sums.hit_count[at].sum()),
            # The subtraction leaves noise of the size of the total's last digits.
            estimated_events=None if is_unknown else figure(estimated[at].round(SIZE_DECIMALS)),
            event_rate=event_rate,
            event_interval=interval(low[at], high[at]),
            implied_event_rate=figure(implied[at]),
            share_of_events=of_events[at].estimate,
            share_of_events_interval=of_events[at].interval,
        )
        paths.append(path)
    return paths


def _at(paths: list[Path], cut_off: float | None) -> Path | None:
    return next((path for path in paths if path.cut_off == cut_off), None)
