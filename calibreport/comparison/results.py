"""What a comparison found: the one result that the terminal, the JSON and the page read."""

from datetime import date
from enum import StrEnum
from typing import Any

from calibreport.analysis.honesty.headline import Bucket
from calibreport.analysis.records import Interval, Record
from calibreport.analysis.results import plain
from calibreport.analysis.routing.approvals import Approval
from calibreport.analysis.weighting.dependence import Dependence
from calibreport.comparison.groups import WorseGroup
from calibreport.comparison.pairing import Pairing
from calibreport.frozen import frozen
from calibreport.grades import Choice, Verdict
from calibreport.options.matchup import Matchup
from calibreport.origin import InputFile, Role, Rows

_IN_JSON = (
    "current",
    "candidate",
    "paired",
    "choice",
    "matching_threshold",
    "coverage_gain",
    "coverage_gain_interval",
)


class Reason(StrEnum):
    """Why the choice is what it is."""

    MORE_COVERAGE = "more_coverage"
    FEWER_ERRORS = "fewer_errors"
    LESS_COVERAGE = "less_coverage"
    # With these, it is too close.
    WITHIN_CHANCE = "within_chance"
    TOO_SMALL = "too_small"
    OWN_THRESHOLD = "own_threshold"  # The current side could gain as much by another threshold.
    GROUP_THRESHOLDS = "group_thresholds"  # With one threshold on each side, neither would win.
    # With these, the choice is withheld, and there is no gain.
    NOTHING_THROUGH = "nothing_through"
    NO_LABELS = "no_labels"
    LABELS_MISSING = "labels_missing"
    ROWS_LEFT_OUT = "rows_left_out"

    @property
    def choice(self) -> Choice:
        if self in (Reason.MORE_COVERAGE, Reason.FEWER_ERRORS):
            return Choice.CANDIDATE
        return Choice.CURRENT if self is Reason.LESS_COVERAGE else Choice.TOO_CLOSE


@frozen
class CurvePoint(Record):
    threshold: float
    coverage: float
    error_rate: float


@frozen
class Setting(Approval):
    """What one side lets through, at a threshold or else at cut-offs."""

    pass_below: float | None
    flag_above: float | None
    has_group_thresholds: bool
    points: dict[str, CurvePoint]  # Its place on each of the side's curves, where that is known.


@frozen
class System(Setting):
    """One side at its own setting, on the decisions that were compared."""

    name: str  # Shared files may show it.
    decisions: int
    labelled: int
    unshared: int  # Decisions of its extract that the other side lacks.
    unshared_differ: bool  # Whether those are provably right more or less often than the rest.
    verdict: Verdict
    accuracy: float | None
    ece: float | None
    ece_interval: Interval
    is_event: bool
    buckets: list[Bucket]
    curves: dict[str, list[CurvePoint]]  # By the option that moves along the curve.
    dependence: Dependence | None
    rows: Rows  # Of its whole log.
    columns: dict[Role, str]
    inputs: list[InputFile]


@frozen
class Target(Record):
    error_rate: float
    certified: dict[str, CurvePoint]  # By the option that sets it, where one is proven.


@frozen
class Candidate(System):
    matched: Setting | None  # At no higher error rate than today's.
    same_flags: Setting | None  # Flags as many cases as today, where `matched` flags more.
    target: Target | None
    pairing: Pairing
    reason: Reason
    groups_checked: dict[str, int]  # By column.
    worse_groups: list[WorseGroup]

    @property
    def offered(self) -> Setting | None:
        """The setting that the report leads with. Most flags may be false, so more are no gain."""
        return self.same_flags or self.matched


@frozen
class ComparisonResults(Record):
    current: System
    candidate: Candidate
    paired: bool
    choice: Choice
    matching_threshold: float | None  # None with two cut-offs: see `candidate.matched`.
    coverage_gain: float | None
    coverage_gain_interval: Interval | None
    name: str
    period: str
    matchup: Matchup
    today: date

    def to_dict(self) -> dict[str, Any]:
        """The comparison as strict JSON values."""
        return {name: plain(self[name]) for name in _IN_JSON}

    def __repr__(self) -> str:
        return f"<Comparison {self.name!r}: {self.choice}, coverage gain {self.coverage_gain}>"
