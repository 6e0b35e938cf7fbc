"""How a log was read: what its number means, which columns it has, and where every row went."""

from dataclasses import field
from enum import IntEnum, StrEnum, auto, unique

from calibreport.frozen import frozen


class Mode(StrEnum):
    """What the audited number is."""

    CONFIDENCE = "confidence"  # The probability that the decision is right.
    EVENT = "event"  # The probability of an event, audited as stated.
    TOP_LABEL = "top_label"  # The probability of an event, audited as max(p, 1 - p).

    @property
    def states_event(self) -> bool:
        return self is not Mode.CONFIDENCE


class Role(StrEnum):
    """What a column of the log is for. Each role is also the option that names its column."""

    CONFIDENCE = "confidence"
    PROBABILITY = "probability"
    PROBABILITIES = "probabilities"
    CORRECT = "correct"
    PREDICTED = "predicted"
    ACTUAL = "actual"
    OUTCOME = "outcome"
    TIME = "time"
    ID = "id"
    WEIGHT = "weight"
    COUNT = "count"
    ROUTE_ON = "route_on"


# The roles of the columns that tell what really happened.
TRUTH_ROLES = (Role.CORRECT, Role.ACTUAL, Role.OUTCOME)


@unique
class Fault(IntEnum):
    """Why a row is left out. Its name in lower case is the `reason` in audit.json."""

    # A service's response that holds nothing to audit is skipped.
    FAILED_CALL = auto()
    NO_RESPONSE = auto()
    NO_VERDICT = auto()
    NO_PROBABILITY = auto()
    REFUSAL = auto()
    CUT_OFF = auto()
    FILTERED = auto()
    NO_ANSWER = auto()
    OTHER_TOKENS = auto()
    UNLIKELY_TOKEN = auto()
    NO_ITEMS = auto()  # So is a record in which --each finds nothing.
    # Any other fault rejects the row.
    BAD_LINE = auto()
    EXTRA_FIELDS = auto()
    BAD_TIME = auto()
    BAD_CONFIDENCE = auto()
    OUT_OF_RANGE = auto()
    BAD_ROUTE = auto()
    BAD_WEIGHT = auto()
    BAD_COUNT = auto()
    BAD_OUTCOME = auto()
    NO_PREDICTION = auto()
    UNKNOWN_LEVEL = auto()
    CONTRADICTION = auto()
    SHARED_LABEL = auto()
    BAD_SUM = auto()
    BAD_PROBABILITIES = auto()
    UNKNOWN_CLASS = auto()

    @property
    def is_rejected(self) -> bool:
        return self >= Fault.BAD_LINE


@frozen
class Rows:
    """Where every decision went. `read` is the sum of the rest."""

    read: int
    labelled: int
    pending: int
    rejected: int
    duplicate: int
    outside: int
    skipped: int

    @property
    def in_extract(self) -> int:
        return self.labelled + self.pending

    def __getitem__(self, name: str) -> int:
        count: int = vars(self)[name]
        return count


@frozen
class LeftOut:
    """Rows that were rejected or skipped for one reason, and the first places where that was."""

    reason: str  # The name of a `Fault`, in lower case.
    n: int
    places: list[tuple[str, int]]  # File name and line.
    example: str | None = None  # The commonest value at fault. It is a cell, and so private.


@frozen
class InputFile:
    name: str
    role: str  # "log" or "labels"
    bytes: int
    sha256: str


class Omission(StrEnum):
    """Why a file under a named folder is not read."""

    HIDDEN = "hidden"  # Its name starts with a dot, an underscore or a tilde.
    NO_DATA = "no_data"  # It is a report, a setting or a script.
    BACKUP = "backup"
    UNKNOWN_TYPE = "unknown_type"

    @property
    def may_hide_decisions(self) -> bool:
        return self in (Omission.BACKUP, Omission.UNKNOWN_TYPE)


@frozen
class FileLeftOut:
    name: str  # A folder's name ends in a slash.
    reason: Omission


@frozen
class NearMisses:
    """Labels that match no decision, but would if ids were compared loosely."""

    n: int
    examples: list[tuple[str, str]]  # The id in the labels and in the log. They are private.


@frozen
class LabelJoin:
    matched: int
    orphan: int
    unreadable: int  # Rows of the labels files that are garbled or have no id.


@frozen
class Question:
    """One of the things that a service is asked in each call."""

    kind: str  # The service's own word for the type of answer.
    options: int | None  # None where it varies.


@frozen
class Service:
    """What the rest of the audit may know of the service whose responses the log holds."""

    title: str  # Its name, as the report spells it.
    routing_field: str | None  # The field that the threshold applies to, if the answers have it.
    # For each question, the probability that the threshold stands for, or None if that varies.
    threshold_probabilities: dict[str, float | None]
    has_model_alias: bool  # Some call names its model by an alias, which hides the version.


@frozen
class Normalised:
    """The decisions whose class probabilities were divided by their sum, and the range of that."""

    n: int
    lowest_sum: float
    highest_sum: float


@frozen
class Overruled:
    """The decisions for which the log's own prediction is not the most probable class."""

    column: str
    n: int


@frozen
class Origin:
    """The account of the reading that audit.json gives."""

    # The kind of log, for people and for matching history: the `Mode`, or the response format's
    # name. Code that must know what the number means looks at `Counting.mode`.
    mode: str
    columns: dict[Role, str]
    inputs: list[InputFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    labels: LabelJoin | None = None
    questions: dict[str, Question] = field(default_factory=dict)
    # Decisions of the whole log that have another's id, and yet count separately.
    sharing_ids: int = 0
    # A frequent true class that is never predicted, and its share of the labels.
    unpredicted_class: tuple[str, float] | None = None
    undated: int = 0
    dates_ambiguous: bool = False
    files_left_out: list[FileLeftOut] = field(default_factory=list)
    unsearched_columns: list[str] = field(default_factory=list)  # Those past the limit.
    near_misses: NearMisses | None = None
    settled_until: str | None = None  # With --settled-after, the last day that is old enough.
    normalised: Normalised | None = None
    overruled: Overruled | None = None
    # Where no column has a name for the outcomes: flags under which the values would give some.
    suggestions: list[str] = field(default_factory=list)

    @property
    def has_truth(self) -> bool:
        return any(role in self.columns for role in TRUTH_ROLES)

    @property
    def has_routing_axis(self) -> bool:
        return Role.ROUTE_ON in self.columns
