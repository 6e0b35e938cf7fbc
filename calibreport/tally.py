"""The Tally: a log reduced to counts and sums. It is all that the statistics ever see."""

import pickle
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Values are rounded to millionths to choose their bucket and their side of a threshold.
MILLION = 1_000_000
# The thresholds whose figures are exact in every Tally. A cell's level is the highest one that it reaches.
LADDER_TOP = (0.995, 0.999, 0.9999, 0.99999, 1.0)
LADDER = np.array([*(step / 100 for step in range(100)), *LADDER_TOP])
PENDING = 2
HISTORY_MONTHS = 12
# The modes whose stated value is an event's probability, and the roles of the columns that hold outcomes.
EVENT_MODES = ("event", "top_label")
TRUTH_ROLES = ("correct", "actual", "outcome")
_EPOCH = date(1970, 1, 1)


class Status(IntEnum):
    """What became of a row."""

    USED = 0
    HISTORY = 1  # Outside the audited month, but in the months that lead up to it.
    OUTSIDE = 2
    # Skipped: a Jev answer with nothing to audit.
    FAILED_CALL = 3
    NO_VERDICT = 4
    NO_PROBABILITY = 5
    # Rejected.
    BAD_LINE = 6
    EXTRA_FIELDS = 7
    BAD_TIME = 8
    BAD_CONFIDENCE = 9
    OUT_OF_RANGE = 10
    BAD_ROUTE = 11
    BAD_WEIGHT = 12
    BAD_COUNT = 13
    BAD_OUTCOME = 14
    NO_PREDICTION = 15
    UNKNOWN_LEVEL = 16
    CONTRADICTION = 17
    SHARED_LABEL = 18

    @property
    def is_rejected(self) -> bool:
        return self >= Status.BAD_LINE

    @property
    def is_skipped(self) -> bool:
        return Status.FAILED_CALL <= self < Status.BAD_LINE


@dataclass(frozen=True)
class Cells:
    """One table of the Tally, as parallel arrays. A cell holds decisions that are alike in all the keys."""

    key: NDArray[Any]  # A confidence (or its grid step), a segment's number or a day, by table.
    level: Integers  # Index into LADDER of the value that routing looks at.
    bucket: Integers
    route_bucket: Integers
    approved: Mask
    leans_no: Mask  # An event probability under 0.5, whether it has been folded or not.
    says_no: Mask  # The same, where the outcome and the sums are still those of the event.
    weight_class: Integers  # The weight's order of magnitude.
    outcome: Integers  # 0, 1 or PENDING.
    n: Floats
    w: Floats  # Σ weight
    w2: Floats  # Σ weight²
    wp: Floats  # Σ weight · stated probability
    wp2: Floats  # Σ weight · stated probability²
    wr: Floats  # Σ weight · routing value
    lowest: Floats  # The least stated probability; kept only where routing has an axis of its own.

    def __getitem__(self, keep: Mask | Integers | slice) -> "Cells":
        return Cells(**{name: column[keep] for name, column in vars(self).items()})

    @staticmethod
    def joined(parts: list["Cells"]) -> "Cells":
        return Cells(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.n)

    @property
    def labelled(self) -> Mask:
        mask: Mask = self.outcome != PENDING
        return mask

    @property
    def position(self) -> Integers:
        return position_of(self.level, self.leans_no)

    def folded(self) -> "Cells":
        """The same cells as "how sure was the decision, and was it right?"."""
        if not self.says_no.any():
            return self
        return replace(
            self,
            says_no=np.zeros_like(self.says_no),
            outcome=np.where(self.says_no & self.labelled, 1 - self.outcome, self.outcome),
            wp=np.where(self.says_no, self.w - self.wp, self.wp),
            wp2=np.where(self.says_no, self.w - 2 * self.wp + self.wp2, self.wp2),
        )


@dataclass(frozen=True)
class Segmentation:
    column: str
    values: list[str]  # Indexed by `cells.key`.
    cells: Cells


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class LeftOut:
    """Rows that were rejected or skipped for one reason, and the first places where that happened."""

    reason: str  # A `Status` name, in lower case.
    n: int
    places: list[tuple[str, int]]  # File name and line.


@dataclass(frozen=True)
class InputFile:
    name: str
    role: str  # "log" or "labels"
    bytes: int
    sha256: str


@dataclass(frozen=True)
class LabelJoin:
    matched: int
    orphan: int
    unreadable: int  # Rows of the labels files that are garbled or have no id.


@dataclass(frozen=True)
class Question:
    kind: str  # "noul", "choice" or "score"
    options: int | None  # None where it varies.


@dataclass(frozen=True)
class Origin:
    """How the log was read."""

    mode: str  # "confidence", "event" (as stated), "top_label" or "jev"
    columns: dict[str, str]  # By role.
    inputs: list[InputFile] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    labels: LabelJoin | None = None
    questions: dict[str, Question] = field(default_factory=dict)
    sharing_ids: int = 0  # Decisions of the whole log that have another's id, and yet differ from it.
    unpredicted_class: tuple[str, float] | None = None  # A frequent true class that is never predicted, and its share.
    undated: int = 0
    dates_ambiguous: bool = False

    @property
    def has_routing_axis(self) -> bool:
        return self.mode == "jev" or "route_on" in self.columns


@dataclass(frozen=True)
class Tally:
    fine: Cells  # The extract, by stated probability.
    segmentations: list[Segmentation]
    days: Cells  # The extract and the months that lead up to it, by days since 1970.
    rows: Rows
    origin: Origin

    def save(self, path: Path) -> None:
        """Write the Tally for a notebook kernel of this same installation. It is no archive format."""
        path.write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, path: str) -> Self:
        tally: Self = pickle.loads(Path(path).read_bytes())
        return tally


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def day_of(number: int) -> date:
    return _EPOCH + timedelta(days=int(number))


def monday_of(days: Integers) -> Integers:
    return days - (days + 3) % 7  # 1970 began on a Thursday.


def position_of(level: Integers, leans_no: Mask) -> Integers:
    """A place on the axis that strata are cut from: the ladder of "no", mirrored, and then that of "yes"."""
    return np.where(leans_no, len(LADDER) - 1 - level, len(LADDER) + level)
