"""Everything that an audit found: the one result that the terminal, the JSON and the page read."""

from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from typing import Any

from calibreport.analysis.advice import Advice
from calibreport.analysis.by_group.changes import GroupChange
from calibreport.analysis.by_group.trends import GroupTrend
from calibreport.analysis.causes.cause import Cause
from calibreport.analysis.classes import Classes
from calibreport.analysis.finding import Answer, Finding
from calibreport.analysis.honesty.headline import Headline
from calibreport.analysis.honesty.measures import Measures
from calibreport.analysis.honesty.remedy import Remedy
from calibreport.analysis.honesty.risks import Risks
from calibreport.analysis.omissions.missing_labels import MissingLabels
from calibreport.analysis.omissions.silence import Silence
from calibreport.analysis.omissions.withholding import LeftOutCheck
from calibreport.analysis.over_time.changes import Comparison
from calibreport.analysis.over_time.onset import Onset
from calibreport.analysis.over_time.periods import Period, Span, Week
from calibreport.analysis.routing import Routing
from calibreport.analysis.routing.axis import RoutingAxis
from calibreport.analysis.segments import Segment
from calibreport.analysis.weighting.bad_spots import BadSpot
from calibreport.analysis.weighting.dependence import Dependence
from calibreport.analysis.weighting.strata import Stratum
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode, Origin, Rows, Service
from calibreport.tally import Counting

# Of audit.json. Each version needs a reader in archive/months.py.
SCHEMA_VERSION = 1
_FIRST_IN_JSON = ("schema_version", "name", "period", "answer", "verdict", "rows")
# The parameters hold local paths, and the date would make the same audit differ from day to day.
# The former error rate is in its own audit's file.
_NOT_IN_JSON = ("parameters", "counting", "service", "today", "former_error_rate")


@frozen
class Results(Measures, Headline):
    schema_version: int
    name: str
    period: str  # "2026-12", "2026-01-01_2026-03-31" or "undated"
    rows: Rows
    routing: Routing
    advice: Advice | None
    absent_groups: list[GroupThreshold]  # Those of --threshold-for that have no decision.
    routing_axis: RoutingAxis | None
    strata: list[Stratum]
    strata_split_by: str | None  # A column over which labels are so uneven that it has strata.
    left_out_check: LeftOutCheck | None
    dependence: Dependence | None
    missing_labels: MissingLabels
    silence: Silence | None
    onset: Onset | None
    bad_spots: list[BadSpot]
    causes: list[Cause]
    segments: list[Segment]
    classes: Classes | None
    periods: list[Period]
    weeks: list[Week]
    span: Span | None
    comparison: Comparison | None
    # What the audit of the month before reported, if its thresholds were not this one's.
    former_error_rate: float | None
    group_change: GroupChange | None
    group_trends: list[GroupTrend]  # Of the groups in that change, and of flagged ones.
    risks: Risks
    remedy: Remedy
    findings: list[Finding]
    answer: Answer
    origin: Origin
    parameters: Parameters
    counting: Counting
    service: Service | None
    today: date  # In the audit's time zone.

    def to_dict(self) -> dict[str, Any]:
        """The audit as strict JSON values."""
        names = dict.fromkeys([*_FIRST_IN_JSON, *(field.name for field in fields(Results))])
        return {name: plain(self[name]) for name in names if name not in _NOT_IN_JSON}

    @property
    def is_event(self) -> bool:
        """Whether buckets hold an event's probability as stated, and how often it happened."""
        return self.counting.mode is Mode.EVENT

    @property
    def is_forecast(self) -> bool:
        """Whether it states an event's probability, and no option says that anyone acts on that."""
        options = self.parameters
        has_goal = options.target_error is not None or options.error_cost is not None
        is_acted_on = options.is_routing_given or has_goal or self.routing_axis is not None
        return self.counting.mode.states_event and not is_acted_on

    def __repr__(self) -> str:
        labelled = f"{self.rows.labelled:,} labelled"
        return f"<Audit {self.name!r}: {self.verdict}, ECE {self.ece}, {labelled}>"


def plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, float | int | str):
        return value
    if isinstance(value, Finding | Answer):
        return value.to_dict()
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    items = vars(value) if is_dataclass(value) else value
    return {str(name): plain(item) for name, item in items.items()}
