"""Finds the items of a record, through any lists that lie on the way to them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from calibreport.log.columns.paths import EVERY, Path, is_broken_json, opened
from calibreport.origin import Fault

# An item that is no object has itself as this field.
VALUE = "value"


class Entry(NamedTuple):
    key: Any  # Its name in an object, or its position in a list.
    fields: dict[Any, Any]


# An item, and the entries that it lies in. A level is the position of the path's next step there.
Entries = Mapping[int, Entry]


def items_of(
    path: Path, value: Any, at: int, around: Entries
) -> Iterator[tuple[Entries, Fault | None]]:
    """Whatever should hold items, and holds none, comes once with a fault."""
    value = opened(value)
    if not isinstance(value, dict | list) or not value:
        yield around, Fault.BAD_LINE if is_broken_json(value) else Fault.NO_ITEMS
    elif at == len(path.steps):
        for key, item in _entries(value):
            fault = Fault.NO_ITEMS if item is None else None
            yield {**around, item_level(path): _entry(key, item)}, fault
    elif path.steps[at] == EVERY:
        yield from _across(path, _entries(value), at, at + 1, around)
    elif isinstance(value, dict):
        key, after = next(iter(path.fields(value, at)), (None, at))
        yield from items_of(path, value.get(key), after, around)
    else:
        yield from _in_list(path, value, at, around)


def item_level(path: Path) -> int:
    return len(path.steps)


def _in_list(
    path: Path, items: list[Any], at: int, around: Entries
) -> Iterator[tuple[Entries, Fault | None]]:
    index = path.indexes[at]
    if index is not None and -len(items) <= index < len(items):
        return _across(path, [(index, items[index])], at, at + 1, around)
    if any(isinstance(item, dict) and path.fields(item, at) for item in map(opened, items)):
        return _across(path, enumerate(items), at, at, around)
    picked, after = next(path.picks(items, at), (None, at))
    return items_of(path, picked, after, around)


def _across(
    path: Path, entries: Iterable[tuple[Any, Any]], level: int, at: int, around: Entries
) -> Iterator[tuple[Entries, Fault | None]]:
    for key, inner in entries:
        inner = opened(inner)
        entry = Entry(key, inner if isinstance(inner, dict) else {})
        yield from items_of(path, inner, at, {**around, level: entry})


def _entries(value: dict[Any, Any] | list[Any]) -> Iterable[tuple[Any, Any]]:
    return value.items() if isinstance(value, dict) else enumerate(value)


def _entry(key: Any, item: Any) -> Entry:
    if type(item) is dict or item is None:
        return Entry(key, item or {})
    fields = opened(item)
    return Entry(key, fields if isinstance(fields, dict) else {VALUE: item})
