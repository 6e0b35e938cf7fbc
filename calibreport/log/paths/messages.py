"""Says how far a wrong path got and what is there, or how to choose among items of one name."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.log.columns.paths import (
    HAVING,
    AmbiguousNameError,
    Path,
    is_broken_json,
    names_of,
    opened,
    spelt,
)
from calibreport.log.formats.json.records import field_paths, value_at
from calibreport.log.formats.table import Table
from calibreport.log.paths.routes import Route

_ROWS_LOOKED_AT = 200
_NAMES_SHOWN = 12


def dead_end(table: Table, name: str, route: Route, *, is_each: bool = False) -> InputError:
    path = Path(name)
    parts = table.with_values({}, [route.root])
    present = (one for _, values in parts for one in values[route.root] if one is not None)
    reached: dict[int, list[Any]] = {}
    for value in islice(present, _ROWS_LOOKED_AT):
        for at, found in _on_the_way(path, value, route.at, is_each=is_each):
            reached.setdefault(at, []).append(found)
    at = max(reached, default=route.at)
    step = path.steps[at] if at < len(path.steps) else ""
    what = _described(reached.get(at, []), step)
    start = f"no items at --each {name}" if is_each else f"nothing at {name!r}"
    so_far = ".".join(path.steps[:at])
    return InputError(f"{table.name} has {start}. The path gets as far as {so_far!r}, {what}")


def ambiguous(place: str, path: Path, error: AmbiguousNameError) -> InputError:
    before, after = path.steps[: error.after], path.steps[error.after :]
    choices = [shlex.quote(".".join([*before, step, *after])) for step in _choices(error.items)]
    return InputError(
        f"{place}: {len(error.items)} items fit {'.'.join(before)!r}, with the values "
        f"{quoted(error.values, 4)}. Say which: {' or '.join(choices)}."
    )


def _on_the_way(path: Path, value: Any, at: int, *, is_each: bool) -> Iterator[tuple[int, Any]]:
    """Every value that the path passes, with the position of its next step."""
    value = opened(value)
    if value is None:
        return
    yield at, value
    if at == len(path.steps):
        return
    onward: list[tuple[Any, int]] = []
    index = path.indexes[at]
    if path.steps[at] == "*" and isinstance(value, dict | list):
        onward = [(item, at + 1) for item in (value.values() if isinstance(value, dict) else value)]
    elif isinstance(value, dict):
        onward = [(value[key], after) for key, after in path.fields(value, at)]
    elif isinstance(value, list) and index is not None:
        onward = [(value[index], at + 1)] if -len(value) <= index < len(value) else []
    elif isinstance(value, list):
        onward = [(item, after) for picked, after in path.picks(value, at) for item in picked]
        onward += [(item, at) for item in value if is_each]
    for inner, after in onward[:_ROWS_LOOKED_AT]:
        yield from _on_the_way(path, inner, after, is_each=is_each)


def _described(values: Sequence[Any], step: str) -> str:
    objects = [value for value in values if isinstance(value, dict) and value]
    lists = [value for value in values if isinstance(value, list) and value]
    plain = [value for value in values if not isinstance(value, dict | list)]
    if objects:
        keys = list(dict.fromkeys(str(key) for value in objects for key in value))
        if step in keys:
            return f"whose {step!r} is empty in every row."
        return f"which has the fields {quoted(keys)}.{did_you_mean(step, keys)}"
    if lists:
        last = max(map(len, lists)) - 1
        names = list(dict.fromkeys(n for items in lists for one in items for n in names_of(one)))
        positions = f"from 0 to {last}" if last else "0"
        by_name = f", or with an item's name: {quoted(names, _NAMES_SHOWN)}" if names else ""
        return (
            f"which is a list. Go on with a position, {positions}{by_name}."
            f"{did_you_mean(step, names)}"
        )
    if not plain:
        return "which is empty in every row."
    if is_broken_json(plain[0]):
        return f"whose text is not valid JSON: {quoted(plain[:1])}. Export it whole."
    return f"which holds plain values, such as {quoted(plain[:1])}. Check the path."


def _choices(items: list[Any]) -> list[str]:
    """A step for each of the first two items: a text that tells them apart, or their positions."""
    for field in field_paths(items[0], ()) if isinstance(items[0], dict) else ():
        values = [value_at(item, field) for item in items]
        is_text = all(value is None or isinstance(value, str | bool) for value in values)
        if is_text and field != ("value",) and len(set(values)) == len(values):
            return [f"{'.'.join(field)}{HAVING}{spelt(value)}" for value in values[:2]]
    return ["0", "1"]
