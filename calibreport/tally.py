"""The Tally: a log reduced to counts and sums. It is all that the analysis ever sees.

`TABLES` declares its tables, and `Cells` the traits and sums that every table has. To add a table,
declare it there: the counting makes whatever is declared.
"""

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.origin import Mode, Origin, Rows, Service
from calibreport.ranges import Range
from calibreport.statistics.arrays import Floats, Integers, Mask

# Values are rounded to millionths to choose their bucket and their side of a threshold.
MILLION = 1_000_000
# The thresholds whose figures are exact in every Tally: every 0.01, and finer steps near 1.
LADDER_TOP = (0.995, 0.999, 0.9999, 0.99999, 1.0)
LADDER = np.array([*(step / 100 for step in range(100)), *LADDER_TOP])
# The cut-offs on an event's probability whose figures are exact in a Tally that was counted with
# any. They are finest near 0, for rare events. Each range is in millionths.
CUT_OFF_RANGES = (
    range(0, 100, 10),
    range(100, 2_000, 100),
    range(2_000, 10_000, 500),
    range(10_000, 100_000, 2_000),
    range(100_000, 990_000, 10_000),
    range(990_000, MILLION, 1_000),
)
CUT_OFFS = np.concatenate([*CUT_OFF_RANGES, [MILLION]]) / MILLION
# A cell's outcome is 0, 1 or one of these. Only a rejected decision's can be unreadable.
PENDING = 2
UNREADABLE = 3
HISTORY_MONTHS = 12
# A column with more segments is not followed from month to month, which would multiply its cells.
MOST_SEGMENTS_BY_MONTH = 1000
# `Clusters` has a band for each of these ranges of sureness; as many again for events stated under
# 0.5; and one for the pending decisions.
BAND_STARTS = (0.0, 0.7, 0.85, 0.95)
PENDING_BAND = 2 * len(BAND_STARTS)
NO_CLUSTER = -1  # That of a blank cell. Such decisions stand each by itself.
SMALL_NUMBERS = 2000  # Whole numbers nearer to 0 than this keep their order as clusters.
RARE_VALUE = -1  # The code of a cell that is not among a `SampledColumn`'s values.
# Day 0, the first of January 1970, was a Thursday.
_DAYS_FROM_MONDAY = 3
Days = TypeVar("Days", bound=Any)


class Key(StrEnum):
    """Something that a table counts by."""

    STATED = "stated"  # The audited probability or, where there are very many, its grid step.
    DAY = "day"  # Days since 1970, in the audit's time zone.
    MONTH = "month"  # Months since 1970, likewise.
    SEGMENT = "segment"  # An index into `Segmentation.values`.
    # Only `ClassTables` count by these.
    CLASS = "class"  # An index into `ClassTables.names`.
    ACTUAL = "actual"  # The same, for the true class.
    GROUP = "group"  # As SEGMENT, or a week by its Monday.
    ROW = "row"  # Only the `Sample` has this: each cell's own position.


class Scope(Enum):
    """Which decisions a table counts. It leaves out those that lack one of its keys."""

    EXTRACT = auto()
    WITH_HISTORY = auto()  # The extract, and the months that lead up to it.
    REJECTED = auto()  # The extract's rejected decisions, where their stated value is sound.


@frozen
class Table:
    """The declaration of a table. One with the key SEGMENT is made for each segment column."""

    keys: tuple[Key, ...]
    scope: Scope = Scope.EXTRACT


BY_STATED = Table((Key.STATED,))
BY_DAY = Table((Key.DAY,), Scope.WITH_HISTORY)
BY_SEGMENT = Table((Key.SEGMENT,))
# It has the latest months only, and is left out for classes and for very many segments.
BY_MONTH_AND_SEGMENT = Table((Key.MONTH, Key.SEGMENT), Scope.WITH_HISTORY)
REJECTED = Table((), Scope.REJECTED)
TABLES = (BY_STATED, BY_DAY, BY_SEGMENT, BY_MONTH_AND_SEGMENT, REJECTED)


@frozen
class Cells:
    """One table, as parallel arrays in the order of its keys.

    A cell holds the decisions that are alike in the table's keys and in all the traits.
    """

    keys: Mapping[Key, NDArray[Any]]

    # The traits.
    step: Integers  # The highest threshold in LADDER that the routing value reaches.
    bucket: Integers
    route_bucket: Integers  # The bucket of the routing value, where that is another column.
    approved: Mask  # Whether the decisions skip review, by the audit's threshold or its cut-offs.
    # Without cut-offs, these three are False, False and 0.
    passed: Mask  # Whether an event's probability is under --pass-below.
    flagged: Mask  # Whether it reaches --flag-above.
    cut_off_step: Integers  # The highest of CUT_OFFS that it reaches.
    below_half: Mask  # Whether the log stated an event's probability under 0.5.
    needs_folding: Mask  # Whether the outcome and the sums describe the less likely result.
    weight_class: Integers  # The weight's order of magnitude.
    outcome: Integers  # 0, 1, PENDING or UNREADABLE.

    # The sums, over decisions with weight w and stated probability p.
    count: Floats  # Σ 1
    weight: Floats  # Σ w
    weight_squared: Floats  # Σ w²
    stated: Floats  # Σ w·p
    stated_squared: Floats  # Σ w·p²
    # The last two mean something only where routing looks at another column.
    routed: Floats  # Σ w·(routing value)
    lowest_stated: Floats  # min p

    def __getitem__(self, keep: Mask | Integers | slice) -> "Cells":
        if isinstance(keep, np.ndarray) and keep.dtype == bool:
            if keep.all():
                return self
            keep = np.flatnonzero(keep)  # Applying a mask takes ten times as long as positions do.
        keys = {key: values[keep] for key, values in self.keys.items()}
        return Cells(keys, **{name: column[keep] for name, column in self._columns().items()})

    def __len__(self) -> int:
        return len(self.count)

    @staticmethod
    def joined(parts: list["Cells"]) -> "Cells":
        """The cells of all the parts, with the keys that they have in common."""
        common = [key for key in parts[0].keys if all(key in part.keys for part in parts)]
        keys = {key: np.concatenate([part.keys[key] for part in parts]) for key in common}
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in parts[0]._columns()
        }
        return Cells(keys, **columns)

    @property
    def key(self) -> NDArray[Any]:
        """The values of the table's first key, by which the cells are sorted."""
        return next(iter(self.keys.values()))

    @property
    def labelled(self) -> Mask:
        mask: Mask = self.outcome != PENDING
        return mask

    @property
    def position(self) -> Integers:
        return position_of(self.step, self.below_half)

    def folded(self) -> "Cells":
        """The same cells as "how sure was the decision, and was it right?".

        An event stated at 0.2 that did not happen becomes a right decision stated at 0.8.
        """
        fold = self.needs_folding
        if not fold.any():
            return self
        complement_squared = self.weight - 2 * self.stated + self.stated_squared
        return replace(
            self,
            needs_folding=np.zeros_like(fold),
            outcome=np.where(fold & self.labelled, 1 - self.outcome, self.outcome),
            stated=np.where(fold, self.weight - self.stated, self.stated),
            stated_squared=np.where(fold, complement_squared, self.stated_squared),
        )

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {name: column for name, column in vars(self).items() if name != "keys"}


@frozen
class Clusters:
    """The extract by the values of one column, as parallel arrays with a cell for each band.

    It is far coarser than `Cells`, because there is one for nearly every column of the log.
    Outcomes y and stated values p are as the log has them.
    """

    column: str
    is_named: bool  # Whether the user gave it to --cluster.
    cluster: Integers
    band: Integers
    count: Floats
    weight: Floats  # Σ w
    weight_squared: Floats  # Σ w²
    hits: Floats  # Σ w·y
    stated: Floats  # Σ w·p
    stated_squared: Floats  # Σ w·p²
    residual_squared: Floats  # Σ w²·(y − p)²
    is_record: bool = False  # Whether each cluster is a record, and its decisions are its items.

    def __getitem__(self, keep: Mask) -> "Clusters":
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        changes: dict[str, Any] = {name: array[keep] for name, array in arrays.items()}
        return replace(self, **changes)


@frozen
class Counting:
    """The settings that are built into the cells. Other settings need another reading."""

    mode: Mode
    bins: int
    threshold: float | None  # None where one or both cut-offs take its place.
    pass_below: float | None
    flag_above: float | None
    options: Mapping[str, Any]  # All that shaped the reading; see `Parameters.reading_options`.
    # Each column is that of a segmentation. A decision in several groups must satisfy them all.
    threshold_for: tuple[GroupThreshold, ...] = ()


@frozen
class Unplaced:
    """Outcomes that were lost with no stated value to place them by, so no table has them.

    They are those of rows with an unusable stated value, and of labels that found no decision
    through a fault. For an event they say whether it happened, whatever the mode.
    """

    ones: float = 0.0
    zeros: float = 0.0
    unreadable: float = 0.0
    garbled: float = 0.0  # Of these rows, it is not even known whether they had an outcome.


@frozen
class Segmentation:
    """The tables of one segment column."""

    column: str
    values: list[str]
    tables: Mapping[Table, Cells]
    is_of_classes: bool = False  # Whether it is the predicted class, which nobody asked for.
    # Those that only earlier months have. As keys, they follow the others.
    earlier_values: Sequence[str] = ()

    @property
    def has_months(self) -> bool:
        return BY_MONTH_AND_SEGMENT in self.tables

    @property
    def has_ranges(self) -> bool:
        """Whether it cuts numbers into ranges, which are then the first of its values."""
        return isinstance(self.values[0], Range)

    @property
    def cells(self) -> Cells:
        return self.tables[BY_SEGMENT]


@frozen
class ClassTables:
    """The extract by class.

    Labels may be uneven over the weeks or over a column's segments, so a table comes in a version
    for each such column, with its GROUP, and under None without any. Large versions are left out.
    """

    column: str  # That of the segmentation by predicted class.
    names: list[str]  # A true class that no label gave is blank.
    stated: int  # The first this many of the classes have probabilities.
    # By CLASS: each decision as the event that this is its true class. The bucket, the outcome and
    # the stated sums are the event's. A decision that states nothing for a class is there only if
    # that is its true class.
    own: Mapping[str | None, Cells]
    # By predicted CLASS and ACTUAL class: the wrong decisions that skip review.
    confusions: Mapping[str | None, Cells]
    classless_share: (
        float  # Of the wrong decisions, those whose label does not give the true class.
    )


@frozen
class SampledColumn:
    """One column's cell in each row of the `Sample`."""

    name: str
    values: list[str]  # The commonest, sorted and spelt as --by does. Many numbers have none.
    code: Integers  # An index into the values, or RARE_VALUE.
    numbers: Floats | None  # Where the column holds amounts. A blank is NaN.
    is_named: bool  # Whether the user gave it to --by.
    is_of_classes: bool  # Whether it is the predicted class.
    has_doubtful_name: bool  # Such as "score", which may or may not be a result.
    has_serial_name: bool  # Such as "week" or "session", whose numbers measure nothing.

    @property
    def has_few_values(self) -> bool:
        return bool((self.code != RARE_VALUE).all())


@frozen
class Sample:
    """A bounded number of the extract's decisions, with their cells in the log's other columns.

    All its arrays are parallel. The order of the rows differs between engines, so use it for
    nothing. The sums of the cells are scaled up to the extract, and `weight_squared` is such that
    effective sizes are those of the sample.
    """

    cells: Cells  # One for each row, or for rows that are alike in everything.
    drawn: Floats  # How many decisions each cell really holds.
    day: Floats  # NaN without a date.
    columns: list[SampledColumn]
    clusters: Mapping[str, Integers]  # For each of the Tally's `Clusters`, by its column.
    is_whole: bool  # Whether it holds every decision of the extract.

    @property
    def labels(self) -> Floats:
        return self.drawn * self.cells.labelled

    def segmentation(self, column: SampledColumn) -> Segmentation:
        """What --by would make of a column that `has_few_values`, for `Weighting.by_segment`."""
        cells = replace(self.cells, keys={Key.SEGMENT: column.code.astype(np.int64)})
        tables = {BY_SEGMENT: cells[np.argsort(column.code, kind="stable")]}
        return Segmentation(column.name, column.values, tables, column.is_of_classes)


@frozen
class Tally:
    """What `read_log` makes of a log, and `assess` takes."""

    counting: Counting
    tables: Mapping[Table, Cells]  # Those without the key SEGMENT.
    segmentations: list[Segmentation]
    clusters: list[Clusters]
    unplaced: Unplaced
    rows: Rows
    origin: Origin
    # Under --settled-after: how much of the extract's bad news came after each number of days.
    delays: Mapping[int, int]
    service: Service | None = None  # Set where the log holds a service's raw responses.
    classes: ClassTables | None = None
    sample: Sample | None = None  # None where there is no column to search.
    absent_groups: tuple[GroupThreshold, ...] = ()  # Of `Counting.threshold_for`, with no decision.

    @property
    def by_stated(self) -> Cells:
        return self.tables[BY_STATED]

    @property
    def by_day(self) -> Cells:
        return self.tables[BY_DAY]

    def save(self, path: Path) -> None:
        """Write the Tally for a kernel of this same installation. It is no archive format."""
        path.write_bytes(pickle.dumps(self))

    @classmethod
    def load(cls, path: str) -> Self:
        tally: Self = pickle.loads(Path(path).read_bytes())
        return tally


def monday_of(days: Days) -> Days:
    """The first day of each day's week. Days are counted from 1970, in an array or a column."""
    mondays: Days = days - (days + _DAYS_FROM_MONDAY) % 7
    return mondays


def position_of(step: Integers, below_half: Mask) -> Integers:
    """A place on the axis that strata are cut from.

    The axis runs through the ladder backwards for events stated under 0.5, and then forwards for
    everything else, so that it rises with the stated probability.
    """
    return np.where(below_half, len(LADDER) - 1 - step, len(LADDER) + step)
