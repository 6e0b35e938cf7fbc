"""A change within the period, and advice that rests on the days since."""

from dataclasses import replace
from typing import Any, TypeVar

from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.routing import Approval, Costs, Routing
from calibreport.analysis.routing.sides import Path
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis
from calibreport.dates import day_of
from calibreport.frozen import frozen
from calibreport.statistics.rates import TAIL, rate

Scaled = TypeVar("Scaled", Approval, Costs, Path)
_PATH_COUNTS = ("total", "estimated_events")


@frozen
class Era(Group):
    # What the buckets count: right decisions or, for an event's probability, events.
    stated_rate: float
    real_rate: float

    @property
    def gap(self) -> float:
        return abs(self.stated_rate - self.real_rate)


@frozen
class Onset(Record):
    first_day: str
    before: Era
    after: Era

    @property
    def is_worse(self) -> bool:
        """Whether the gap has grown, or the decisions fall further short of what was stated."""

        def shortfall(era: Era) -> float:
            return (era.mean_confidence or 0) - (era.accuracy or 0)

        falls_further_short = shortfall(self.after) > max(shortfall(self.before), 0)
        return self.after.gap > self.before.gap or falls_further_short


def audit_onset(weighting: Weighting, bins: int, limits: Limits) -> Onset | None:
    day = weighting.timeline.onset
    if day is None:
        return None
    table = weighting.by_day
    eras = Axis(table.cells.key >= day, 2)
    rates = rate(table.sums(eras), TAIL)
    before, after = (
        Era(
            **vars(group),
            stated_rate=rounded(rates.stated[at]),
            real_rate=rounded(rates.estimate[at]),
        )
        for at, group in enumerate(Groups.along(eras, table, bins).summaries(limits))
    )
    return Onset(day_of(day).isoformat(), before, after)


def with_later_advice(whole: Routing, later: Routing) -> Routing:
    """What went through stays the whole period's. All that looks ahead comes from the later days.

    Their counts are scaled to the whole period, since the advice compares them with its own.
    """
    scale = whole.total / later.total

    def scaled(record: Scaled, *names: str) -> Scaled:
        return replace(record, **{name: _times(record[name], scale) for name in names})

    costs = later.costs and scaled(later.costs, "current", "cheapest", "saving", "saving_interval")
    sides = whole.sides
    if sides and later.sides:
        sides = replace(
            sides,
            pass_certificate=later.sides.pass_certificate,
            flag_certificate=later.sides.flag_certificate,
            passing=[scaled(one, *_PATH_COUNTS) for one in later.sides.passing],
            flagging=[scaled(one, *_PATH_COUNTS) for one in later.sides.flagging],
        )
    return replace(
        whole,
        certified_threshold=later.certified_threshold,
        certification_obstacle=later.certification_obstacle,
        required_confidence=later.required_confidence,
        required_interval=later.required_interval,
        needless_reviews=round(later.needless_reviews * scale),
        costs=costs,
        thresholds=[scaled(one, "approved_total", "estimated_errors") for one in later.thresholds],
        sides=sides,
    )


def _times(amount: Any, scale: float) -> Any:
    if isinstance(amount, tuple):
        return tuple(_times(end, scale) for end in amount)
    if isinstance(amount, int):
        return round(amount * scale)
    return None if amount is None else rounded(amount * scale)
