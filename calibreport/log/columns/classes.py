"""Which columns hold the probability of each class, and what the classes are called."""

import os
import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from calibreport.errors import InputError, quoted
from calibreport.frozen import frozen
from calibreport.log.columns.header import Header

OPTION = "probabilities"
# These set a class's name apart from the rest of its column's name.
_SEPARATORS = "_.:=- ()[]"


class Shape(Enum):
    """How a row holds its probabilities."""

    COLUMNS = auto()  # One for each class.
    FIELDS = auto()  # The same, made from an object, so that an absent class is blank.
    LIST = auto()
    OBJECT = auto()  # Or two lists: the probabilities, and then their classes.


class Affixes(NamedTuple):
    """The parts of the columns' names that are no part of the classes' names."""

    prefix: str = ""
    suffix: str = ""

    def removed_from(self, columns: Sequence[str]) -> list[str]:
        return [name.removeprefix(self.prefix).removesuffix(self.suffix) for name in columns]


@frozen
class ClassColumns:
    title: str  # As --probabilities would take them.
    columns: tuple[str, ...]
    shape: Shape
    width: int  # How many classes a row has; for a list or an object, going by the first rows.
    affixes: Affixes = Affixes()
    given_names: tuple[str, ...] = ()  # From --classes.
    # A column that looks like the system's own prediction, and that the user did not name.
    own_prediction: str | None = None
    is_sorted: bool = False  # Whether the first rows' lists all fall from the first item on.

    @property
    def has_a_column_each(self) -> bool:
        return self.shape in (Shape.COLUMNS, Shape.FIELDS)

    def names(self, affixes: Affixes | None = None) -> list[str]:
        """The classes in order. Empty for an object, and for a list that goes by position."""
        if self.given_names or not self.has_a_column_each:
            return list(self.given_names)
        return (affixes or self.affixes).removed_from(self.columns)


def named_columns(header: Header, given: Sequence[str]) -> ClassColumns | str:
    """What --probabilities names: a column for each class, or the one that holds them all."""
    title = ",".join(given)
    if title in header.columns:
        return title
    if len(given) == 1 and "*" not in title:
        whole = header.lookup(title, OPTION)
        return whole or fields_of(header, title) or header.require(title, OPTION)

    columns: list[str] = []
    for name in given:
        is_pattern = "*" in name and name not in header.columns
        columns += _matches(header, name) if is_pattern else [header.require(name, OPTION)]
    columns = list(dict.fromkeys(columns))
    if len(columns) == 1:
        raise InputError(
            f"In {header.file}, --probabilities {title} fits only {columns[0]!r}, and it takes a "
            f"column for each class. For an event, give --probability {columns[0]}."
        )
    affixes = common_affixes(columns)[-1]
    if len(given) == 1:
        affixes = _pattern_affixes(title, columns, affixes)
    return ClassColumns(title, tuple(columns), Shape.COLUMNS, len(columns), affixes)


def fields_of(header: Header, name: str) -> ClassColumns | None:
    """The columns that a typed table makes of the object `name`."""
    prefix = f"{name}.".casefold()
    columns = tuple(column for column in header.columns if column.casefold().startswith(prefix))
    if len(columns) < 2:
        return None
    affixes = Affixes(columns[0][: len(prefix)])
    return ClassColumns(name, columns, Shape.FIELDS, len(columns), affixes)


def common_affixes(columns: Sequence[str]) -> list[Affixes]:
    """Each way to cut what the names have in common at the end of a word, the longest last."""
    start = _common_start(columns)
    end = _common_start([name[::-1] for name in columns])[::-1]
    prefixes = [start[: at + 1] for at, sign in enumerate(start) if sign in _SEPARATORS]
    suffixes = [end[at:] for at, sign in enumerate(end) if sign in _SEPARATORS][::-1]
    stem = start.rstrip("0123456789")
    if all(name.removeprefix(stem).isdigit() for name in columns):  # As in p0, p1 and p2.
        prefixes = [*(prefix for prefix in prefixes if len(prefix) < len(stem)), stem]
    cuts = [Affixes(prefix, suffix) for prefix in ["", *prefixes] for suffix in ["", *suffixes]]
    shortest = min(map(len, columns))
    return [cut for cut in cuts if len(cut.prefix) + len(cut.suffix) < shortest]


def _common_start(names: Sequence[str]) -> str:
    return os.path.commonprefix(list(names))  # noqa: RUF071 (These are no paths.)


def _matches(header: Header, pattern: str) -> list[str]:
    expression = re.compile(".+".join(map(re.escape, pattern.split("*"))), re.DOTALL)
    loose = re.compile(expression.pattern, re.DOTALL | re.IGNORECASE)
    found = [*filter(expression.fullmatch, header.columns)]
    found = found or [*filter(loose.fullmatch, header.columns)]
    if not found:
        remedy = "Give --probabilities a pattern or the names of the classes' columns."
        raise header.lacks(f"column that fits {quoted([pattern])}", remedy)
    return found


def _pattern_affixes(pattern: str, columns: Sequence[str], common: Affixes) -> Affixes:
    """What stands around the star. If that ends within a word, the rest of the word goes too."""
    before, after = pattern.partition("*")[0], pattern.rpartition("*")[2]
    prefix = columns[0][: len(before)]
    suffix = columns[0][len(columns[0]) - len(after) :]
    if not before.endswith(tuple(_SEPARATORS)):
        prefix = max(prefix, common.prefix, key=len)
    if not after.startswith(tuple(_SEPARATORS)) and after:
        suffix = max(suffix, common.suffix, key=len)
    return Affixes(prefix, suffix)
