"""A cause, as the results hold it."""

from calibreport.analysis.budget import CRITICAL_GAP, WARNING_RATIO
from calibreport.analysis.records import Record
from calibreport.frozen import frozen


@frozen
class Among(Record):
    """The column has one of these values. A blank is the empty one."""

    column: str
    values: list[str]


@frozen
class Within(Record):
    """The column's number is `low` or more, and under `high`. An end that is None is open."""

    column: str
    low: float | None
    high: float | None


Condition = Among | Within


@frozen
class Cause(Record):
    """The decisions that meet all the conditions."""

    conditions: list[Condition]
    share: float
    n: int  # Labelled decisions. From a sample it is an estimate, as the other figures are.
    confidence: float
    accuracy: float
    # Whether those two are an event's mean probability, and how often it happened.
    is_of_event: bool
    # Of all errors or, under a threshold that was given, of those that go through.
    error_share: float | None
    is_from_sample: bool  # Whether the extract was too long to be searched whole.

    @property
    def gap(self) -> float:
        return self.confidence - self.accuracy

    @property
    def is_grave(self) -> bool:
        """In points, or as a multiple of the risk that was stated."""
        is_multiple = is_multiple_of_risk(self.accuracy, self.confidence, of_hits=self.is_of_event)
        return abs(self.gap) >= CRITICAL_GAP or is_multiple


def is_multiple_of_risk(hit_rate: float, expected: float, *, of_hits: bool) -> bool:
    """Whether misses are materially commoner than expected, as a ratio. An event is a risk too."""
    has_more_hits = of_hits and hit_rate >= WARNING_RATIO * expected
    return has_more_hits or 1 - hit_rate >= WARNING_RATIO * (1 - expected)
