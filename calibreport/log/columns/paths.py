"""Follows a dotted name into a value: through objects, lists and text that holds JSON."""

import ast
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from calibreport.log.columns.names import normalised

EVERY = "*"
# Between the field and the value in a step such as split:test. An = would clash with --where.
HAVING = ":"
_INDEX = re.compile(r"-?[0-9]{1,18}")
# The fields that say which item of a list an object is.
_NAMING_FIELD = re.compile(r"key|id|label|metric|field|role|question|.*name|.*type")
# Language models often put their JSON in a fenced block.
_FENCED = re.compile(r"(?s)```\w*\s*(.*?)\s*```")


class AmbiguousNameError(Exception):
    """Several items of a list have the name, and they lead to different values."""

    def __init__(self, after: int, items: list[Any], values: list[Any]) -> None:
        self.after = after  # The position of the first step after the name.
        self.items = items
        self.values = values


class Path:
    """A key may itself hold dots, so each run of steps is tried as one key, the shortest first."""

    def __init__(self, text: str) -> None:
        self.steps = text.split(".") if text else []
        positions = range(len(self.steps) + 1)
        self._runs = [
            [(".".join(self.steps[at:after]), after) for after in positions[at + 1 :]]
            for at in positions
        ]
        self.indexes = [int(step) if _INDEX.fullmatch(step) else None for step in self.steps]

    def follow(self, value: Any, at: int = 0) -> Any:
        """What the steps from `at` on lead to, or None."""
        if at == len(self.steps):
            return _untagged(value) if type(value) is dict else value
        if type(value) is not dict and type(value) is not list:
            value = opened(value)
        if type(value) is dict:
            return self._in_object(value, at)
        return self._in_list(value, at) if type(value) is list else None

    def starts_in(self, value: Any) -> bool:
        return isinstance(value, dict) and bool(self.fields(value, 0))

    def fields(self, value: dict[Any, Any], at: int) -> list[tuple[Any, int]]:
        """The keys of an object that the next steps spell, each with the step that comes after."""
        exact = [run for run in self._runs[at] if run[0] in value]
        if exact:
            return exact
        keys = {normalised(str(key)): key for key in value}
        runs = [(normalised(name), after) for name, after in self._runs[at]]
        return [(keys[name], after) for name, after in runs if name in keys]

    def picks(self, items: list[Any], at: int) -> Iterator[tuple[list[Any], int]]:
        """The items that the next steps name, with the step that comes after."""
        by_name: dict[str, list[Any]] = {}
        for item in items:
            for name in {normalised(name) for name in names_of(item)}:
                by_name.setdefault(name, []).append(item)
        for name, after in self._runs[at]:
            picked = by_name.get(normalised(name))
            if not picked and HAVING in name:
                field, _, wanted = name.partition(HAVING)
                picked = [one for one in items if spelt(path_of(field).follow(one)) == wanted]
            if picked:
                yield picked, after

    def _in_object(self, value: dict[Any, Any], at: int) -> Any:
        step = self.steps[at]
        if step in value and (found := self.follow(value[step], at + 1)) is not None:
            return found
        if step == EVERY:
            every = {key: self.follow(item, at + 1) for key, item in value.items()}
            return every if any(item is not None for item in every.values()) else None
        for key, after in self.fields(value, at):
            if key != step and (found := self.follow(value[key], after)) is not None:
                return found
        inner = _untagged(value)
        if inner is value:
            return None
        # A writer may tag 0.9 as a doubleValue and 1.0 as an intValue.
        return self.follow(inner, at + 1 if _is_tag(step) else at)

    def _in_list(self, items: list[Any], at: int) -> Any:
        index = self.indexes[at]
        if index is not None:
            return self.follow(items[index], at + 1) if -len(items) <= index < len(items) else None
        if self.steps[at] == EVERY:
            every = [self.follow(item, at + 1) for item in items]
            return every if any(item is not None for item in every) else None
        for picked, after in self.picks(items, at):
            found = self._in_picked(picked, after)
            if found is not None:
                return found
        return None

    def _in_picked(self, picked: list[Any], at: int) -> Any:
        found = [(item, self._in_item(item, at)) for item in picked]
        items = [item for item, value in found if value is not None]
        values = [value for _, value in found if value is not None]
        if any(value != values[0] for value in values[1:]):
            raise AmbiguousNameError(at, items, values)
        if values:
            return values[0]
        return self._in_list(picked, at) if at < len(self.steps) else None  # Narrow them further.

    def _in_item(self, item: Any, at: int) -> Any:
        """An item that was picked by its name may stand for its value."""
        value = item[1] if type(item) is not dict else item.get("value", item.get("Value", item))
        if at == len(self.steps) or value is item:
            return self.follow(value, at)
        found = self.follow(item, at)
        return self.follow(value, at) if found is None else found


path_of = lru_cache(maxsize=256)(Path)


def opened(value: Any) -> Any:
    """The object or the list that a value holds, in whatever form; or else the value itself."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return _parsed(value)
    if isinstance(value, tuple):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return dict(value) if type(value) is not dict and hasattr(value, "keys") else value


def is_broken_json(value: Any) -> bool:
    """For a value that `opened` returned."""
    return isinstance(value, str) and value.lstrip().startswith(("{", "["))


def names_of(item: Any) -> list[str]:
    """What an item of a list is called. A pair is called by its first half."""
    if type(item) is not dict:
        is_pair = isinstance(item, list | tuple) and len(item) == 2 and type(item[0]) is str
        return [item[0]] if is_pair else []
    names = []
    for field, name in item.items():
        if _is_naming(field):
            if type(name) is dict:
                name = name.get("name") or name.get("text") or name.get("Text")
            if type(name) is str:
                names.append(name)
    return names


def spelt(value: Any) -> str:
    """A plain value as JSON spells it, without quotation marks."""
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


@lru_cache(maxsize=4096)
def _is_naming(field: Any) -> bool:
    return bool(_NAMING_FIELD.fullmatch(normalised(str(field))))


def _is_tag(key: Any) -> bool:
    return str(key).endswith(("Value", "_value"))


def _untagged(value: dict[Any, Any]) -> Any:
    """{"doubleValue": 0.9} is 0.9. In a dataframe, the other types stand beside it as nulls."""
    if not value or not all(map(_is_tag, value)):
        return value
    given = [inner for inner in value.values() if inner is not None]
    return given[0] if len(given) == 1 else value


def _parsed(text: str) -> Any:
    content = text.strip()
    if content.startswith("```") and (fenced := _FENCED.fullmatch(content)):
        content = fenced[1]
    if not content.startswith(("{", "[", '"{', '"[')):
        return text
    # Python's own writer puts NaN in its JSON, and pandas saves a dict in CSV as Python spells it.
    for parse in (orjson.loads, json.loads, ast.literal_eval):
        try:
            value = parse(content)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return opened(value)  # JSON may have been encoded twice.
    return text
