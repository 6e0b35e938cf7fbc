"""The one schema of a decision. Every engine's rows have all of its fields, whatever the log has.

A field that the log lacks holds its default, which costs nothing: both engines keep a constant as
one value. So no step needs to ask which columns are there.
"""

from collections.abc import Mapping
from enum import IntEnum, StrEnum, auto
from functools import cache
from typing import Any

import narwhals as nw
import polars as pl

from calibreport.log.columns.layout import Detail

# Rows of either engine. Rules that are written for this type run on Polars and on Spark.
Frame = nw.LazyFrame[Any]
# A row's place is its table's number times this, plus its line.
LINES_PER_TABLE = 2**40
MICROSECONDS_PER_DAY = 86_400 * 10**6


class Field(StrEnum):
    PLACE = auto()

    # What the system stated. An unreadable value is null.
    STATED = auto()  # From 0 to 1, but not yet checked for that.
    ROUTE = auto()  # What the threshold applies to, if not to the stated value.
    PREDICTED = auto()
    TIME = auto()  # Microseconds since 1970, on the clock of the audit's zone.
    DAY = auto()
    WEIGHT = auto()
    COUNT = auto()
    WANTED = auto()  # Whether the row passes --where.

    # Which decision it is. `repeats.identity.Identity` says how these are used.
    ID = auto()
    QUESTION = auto()
    MODEL = auto()
    CHOICE = auto()
    PARTITION = auto()
    ITEM = auto()  # How many earlier items of its record agree with it on those.
    KEY = auto()  # A hash of those six; null without an id.
    OWN_REST = auto()  # A hash of the row's other columns.
    COMMON_REST = auto()  # The same, of the columns that all the files have.
    DRAW = auto()  # A hash of the row without its outcome. The lowest make the Tally's sample.
    SURPLUS = auto()  # How many decisions were dropped as copies of this one.

    # What really happened.
    OUTCOME = auto()  # 1 if it was right or the event happened, 0 if not, and otherwise null.
    ACTUAL = auto()
    LABEL_TIME = auto()
    LABEL = auto()  # The number of the joined label that gave the outcome.
    LABEL_IS_SINGLE = auto()  # Whether that label can speak for one decision only.
    LABEL_IS_REVISED = auto()  # Whether it overruled a different label for its id.
    LABEL_AGREES = auto()  # Whether it agrees with this row in the other columns that both have.

    # Cells as they were written, in their own types, for messages to quote.
    WRITTEN_STATED = auto()
    WRITTEN_ROUTE = auto()
    WRITTEN_WEIGHT = auto()
    WRITTEN_COUNT = auto()
    WRITTEN_TIME = auto()
    WRITTEN_TRUTH = auto()

    # What is wrong with the row: a `Fault`, or null.
    READ_FAULT = auto()  # Found in reading it.
    OUTCOME_FAULT = auto()  # Found in its outcome.
    FAULT = auto()  # The one that screening reports, of these and its own.
    STATUS = auto()


class ClassField(StrEnum):
    """The further fields of a decision that has a probability for each class."""

    ENTRIES = "class_entries"  # A list of each class's name and probability.
    ODD_SUM = "class_odd_sum"  # What they summed to, if they had to be normalised.
    IS_OVERRULED = "class_is_overruled"  # Whether the log itself predicts a less probable class.


class Status(IntEnum):
    """What becomes of a row."""

    USED = 0
    HISTORY = 1  # It is outside the audited month, but in the months that lead up to it.
    OUTSIDE = 2
    LEFT_OUT = 3  # It would be in the extract, but has a fault.


# The details of a layout that help the id to name a decision, and their fields.
NAMING_FIELDS = {
    Detail.QUESTION: Field.QUESTION,
    Detail.MODEL: Field.MODEL,
    Detail.CHOICE: Field.CHOICE,
}
WRITTEN_FIELDS = tuple(field for field in Field if field.startswith("written_"))
_TYPES: dict[Any, tuple[Field, ...]] = {
    nw.Float64: (Field.STATED, Field.ROUTE, Field.WEIGHT, Field.COUNT, Field.SURPLUS),
    nw.Int64: (
        Field.PLACE,
        Field.TIME,
        Field.LABEL_TIME,
        Field.KEY,
        Field.OWN_REST,
        Field.COMMON_REST,
        Field.DRAW,
    ),
    nw.Int32: (Field.DAY, Field.LABEL, Field.ITEM),
    nw.Int8: (Field.OUTCOME, Field.READ_FAULT, Field.OUTCOME_FAULT, Field.FAULT, Field.STATUS),
    nw.Boolean: (Field.WANTED, Field.LABEL_IS_SINGLE, Field.LABEL_IS_REVISED, Field.LABEL_AGREES),
    nw.String: (
        Field.PREDICTED,
        Field.ACTUAL,
        Field.ID,
        Field.QUESTION,
        Field.MODEL,
        Field.CHOICE,
        Field.PARTITION,
        *WRITTEN_FIELDS,
    ),
}
_DEFAULTS = {
    Field.PLACE: 0,
    Field.WEIGHT: 1.0,
    Field.COUNT: 1.0,
    Field.SURPLUS: 0.0,
    Field.WANTED: True,
}
_CONSTANTS = {
    field: nw.lit(_DEFAULTS.get(field), dtype).alias(field.value)
    for dtype, fields in _TYPES.items()
    for field in fields
}


def segment_field(position: int) -> str:
    """Beside the fields above, a decision has the text of each of the layout's segment columns."""
    return f"segment_{position}"


def cluster_field(position: int) -> str:
    """It also has a key for each column that is searched for dependence: a number, or text."""
    return f"cluster_{position}"


def cluster_fields(count: int) -> list[str]:
    return [cluster_field(position) for position in range(count)]


def searched_field(position: int) -> str:
    """It has its cell, in the cell's own type, for each column that the sample holds."""
    return f"searched_{position}"


def carried_field(position: int) -> str:
    """Where the plan asks for them, it has the cells of the log's own columns too."""
    return f"carried_{position}"


def completed(rows: Frame) -> Frame:
    """The rows with the default of each field that they lack."""
    present = set(rows.collect_schema().names())
    return rows.with_columns(_CONSTANTS[field] for field in Field if field not in present)


def decisions_of(fields: Mapping[str, pl.Series]) -> pl.DataFrame:
    """As `completed`, but for every batch of a pass, so the defaults are worked out only once."""
    defaults = _polars_constants()
    # Polars copies all of a query's columns if its first is in chunks. Most queries need these two.
    first = {name: fields[name].rechunk() for name in (Field.DAY, Field.STATED) if name in fields}
    rows = pl.DataFrame(first | {name: fields[name] for name in fields if name not in first})
    return rows.with_columns(defaults[name] for name in Field if name not in fields)


@cache
def _polars_constants() -> dict[str, pl.Expr]:
    row = collected(completed(lazy(pl.DataFrame({Field.PLACE.value: [0]}))))
    return {one.name: pl.lit(one.item(), one.dtype).alias(one.name) for one in row}


def lazy(rows: pl.DataFrame) -> Frame:
    return nw.from_native(rows.lazy())


def collected(rows: Frame) -> pl.DataFrame:
    result: pl.DataFrame = rows.collect(backend="polars").to_native()
    return result


def is_in_memory(rows: Frame) -> bool:
    return rows.implementation.is_polars()


def selected(rows: Frame) -> pl.DataFrame:
    """As `collected`, for a query with no GROUP BY or join. Polars does those faster unstreamed."""
    if not is_in_memory(rows):
        return collected(rows)
    result: pl.DataFrame = rows.to_native().collect(engine="in-memory")
    return result


def computed(rows: Frame) -> Frame:
    """Work such a query out once, for many uses. Spark's are left to its own planning."""
    return lazy(selected(rows)) if is_in_memory(rows) else rows


def signed(hashes: pl.Expr) -> pl.Expr:
    """Polars's hashes in the type of the schema, which is also Spark's."""
    return hashes.reinterpret(signed=True)
