"""Everything that an audit found. The terminal, the JSON, the notebook and the page all read this one result."""

from dataclasses import dataclass, is_dataclass
from datetime import date
from enum import Enum
from typing import Any

from calibreport.analysis.changes import Comparison
from calibreport.analysis.headline import Headline
from calibreport.analysis.periods import Period, Span, Week
from calibreport.analysis.records import Record
from calibreport.analysis.remedy import Remedy
from calibreport.analysis.routing import Routing
from calibreport.analysis.routing.axis import RoutingAxis
from calibreport.analysis.segments import Segment
from calibreport.grades import Severity
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode, Origin, Rows, Service
from calibreport.statistics.measures import Measures
from calibreport.statistics.strata import Stratum
from calibreport.tally import Counting

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Finding(Record):
    code: str
    severity: Severity
    text: str
    action: str


@dataclass(frozen=True, repr=False)
class Results(Measures, Headline):
    schema_version: int
    name: str
    period: str  # "2026-12", "2026-01-01_2026-03-31" or "undated"
    rows: Rows
    routing: Routing
    routing_axis: RoutingAxis | None
    strata: list[Stratum]
    strata_split_by: (
        str | None
    )  # A column, where labels are so uneven over it that it joins the strata.
    segments: list[Segment]
    periods: list[Period]
    weeks: list[Week]
    span: Span | None
    comparison: Comparison | None
    remedy: Remedy
    findings: list[Finding]
    origin: Origin
    # These are not in the JSON.
    parameters: Parameters
    counting: Counting
    service: Service | None
    today: date  # In the audit's time zone.

    def to_dict(self) -> dict[str, Any]:
        """The audit as strict JSON values. It leaves out the parameters, which hold local paths."""
        first = ("schema_version", "name", "period", "verdict", "rows")
        names = dict.fromkeys([*first, *Results.__dataclass_fields__])
        return {
            name: _plain(self[name])
            for name in names
            if name not in ("parameters", "counting", "service", "today")
        }

    @property
    def is_event(self) -> bool:
        """Whether buckets hold an event's probability as stated, and so count how often it happened."""
        return self.counting.mode is Mode.EVENT

    def __repr__(self) -> str:
        return f"<Audit {self.name!r}: {self.verdict}, ECE {self.ece}, {self.rows.labelled:,} labelled>"


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, float | int | str):
        return value
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return {
        str(name): _plain(item)
        for name, item in (vars(value) if is_dataclass(value) else value).items()
    }
