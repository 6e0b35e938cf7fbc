"""Names the columns of a log of items: the items' own, and those that they inherit.

A name belongs to one level for the whole log. So a field that has no confidence never borrows
its document's, even in a file where no field has one.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from calibreport.frozen import frozen
from calibreport.log.columns.names import ITEM_KEY, normalised
from calibreport.log.columns.paths import EVERY, Path
from calibreport.log.formats.json.records import (
    FieldPath,
    by_name,
    field_paths,
    regular_fields,
    value_at,
)
from calibreport.log.paths.items import Entries, item_level

# The record's own columns lie at this level.
RECORD_LEVEL = 0
# Before a column of the record whose name the items have taken.
_RECORD_PREFIX = "record"
# Past this many, an entry is looked into only if it has a field that none before it had.
_ENTRIES_SAMPLED = 1000

# A longer text is content, and no name of a group.
LONGEST_NAME = 1000


def is_bulky(value: Any) -> bool:
    """Whether a field is of no use to group items by, and too costly to repeat for each."""
    return isinstance(value, list) or (isinstance(value, str) and len(value) > LONGEST_NAME)


class Place(NamedTuple):
    """Where a column's values are. Without a spelling, they are the keys of the entries."""

    level: int
    spellings: Sequence[FieldPath]


@dataclass
class _Level:
    sampled: int = 0
    keys: set[Any] = field(default_factory=set)
    occurrences: Counter[FieldPath] = field(default_factory=Counter)
    bulky: set[FieldPath] = field(default_factory=set)  # Lists and long texts.

    def see(self, fields: dict[Any, Any]) -> None:
        if self.sampled >= _ENTRIES_SAMPLED and fields.keys() <= self.keys:
            return
        self.sampled += 1
        self.keys.update(fields)
        for path in field_paths(fields, ()):
            self.occurrences[path] += 1
            if is_bulky(value_at(fields, path)):
                self.bulky.add(path)


@frozen
class ItemColumns:
    places: dict[str, Place]
    names: list[str]
    regular: list[str]
    inherited: frozenset[str]


class Survey:
    """Gathers the fields of all the files, since one document shows only some of them."""

    def __init__(self, path: Path) -> None:
        self.each = ".".join(path.steps)
        self.path = path
        self.entry_names: dict[str, None] = {}  # The keys of items that lie in objects.
        self._levels: dict[int, _Level] = defaultdict(_Level)
        self._record_columns: dict[str, bool] = {}  # Whether each is regular.

    def see(self, entries: Entries) -> None:
        for level, entry in entries.items():
            self._levels[level].see(entry.fields)
            if level == item_level(self.path) and isinstance(entry.key, str):
                self.entry_names[entry.key] = None

    def see_record(self, columns: Sequence[str], regular: Sequence[str]) -> None:
        for column in columns:
            self._record_columns.setdefault(column, False)
        self._record_columns.update(dict.fromkeys(regular, True))

    @property
    def outer_levels(self) -> dict[int, str]:
        """The lists between the record and its items, outermost first, each with its name."""
        levels = sorted(self._levels.keys() - {item_level(self.path)})
        return {level: self._level_name(level) for level in levels}

    def columns(self, wanted: Sequence[str]) -> ItemColumns:
        """`wanted` are the user's names, which may spell out the way to a field."""
        innermost = item_level(self.path)
        places, regular = self._fields(innermost, "")
        own = set(places)
        for level in (innermost, *self.outer_levels):
            spelt_out = self._spelt_out(level, wanted)
            if level == innermost:
                own.update(spelt_out)
            else:
                outer, outer_regular = self._fields(level, f"{self._level_name(level)}.")
                places = places | outer | places
                regular += outer_regular
            places = places | spelt_out | places

        taken = {normalised(name) for name in places}
        by_spelling = by_name((column,) for column in self._record_columns)
        for column, spellings in by_spelling.items():
            qualified = f"{_RECORD_PREFIX}.{column}"
            name = qualified if normalised(column) in taken else column
            for one in {name, *({qualified} & set(wanted))}:
                places.setdefault(one, Place(RECORD_LEVEL, spellings))
            if any(self._record_columns[spelling] for (spelling,) in spellings):
                regular.append(name)
        return ItemColumns(places, list(places), regular, frozenset(places.keys() - own))

    def _fields(self, level: int, prefix: str) -> tuple[dict[str, Place], list[str]]:
        """A level's columns, and those of them that are regular and plain."""
        seen = self._levels[level]
        # The field that leads on to the items holds them all, and so is none of their columns.
        onward = [normalised(self.path.steps[at]) for at in self._named_steps() if at >= level][:1]
        fields = {
            name: paths
            for name, paths in by_name(seen.occurrences).items()
            if normalised(name.partition(".")[0]) not in onward
        }
        regular = regular_fields(fields, seen.occurrences, seen.sampled)
        plain = [prefix + name for name in regular if not seen.bulky.intersection(fields[name])]
        places = {prefix + name: Place(level, paths) for name, paths in fields.items()}
        places.setdefault(prefix + ITEM_KEY, Place(level, ()))
        return places, plain

    def _spelt_out(self, level: int, wanted: Sequence[str]) -> dict[str, Place]:
        """The fields that the user named with the way to them, as in fields.confidence."""
        way = self.path.steps[:level]
        prefixes = [".".join(way[start:]) for start in range(level)]
        prefixes += [f"{prefix}.{EVERY}" for prefix in prefixes]
        names = [f"{name}." for name in wanted]
        return {
            column: place
            for prefix in prefixes
            if any(name.startswith(f"{prefix}.") for name in names)
            for column, place in self._fields(level, f"{prefix}.")[0].items()
            if any(name.startswith(f"{column}.") for name in names)
        }

    def _level_name(self, level: int) -> str:
        """The last step before it that is a name, with any that follow."""
        start = max((at for at in self._named_steps() if at < level), default=0)
        return ".".join(self.path.steps[start:level])

    def _named_steps(self) -> list[int]:
        steps = enumerate(zip(self.path.steps, self.path.indexes, strict=True))
        return [at for at, (step, index) in steps if step != EVERY and index is None]
