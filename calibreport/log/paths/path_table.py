"""A table with a further column for each path that the user named."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.paths import EVERY, AmbiguousNameError, is_broken_json, opened, path_of
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.python_values import cells_of
from calibreport.log.formats.table import LINE, ROW_FAULT, Selection, Table, are_numbers
from calibreport.log.paths.messages import ambiguous, dead_end
from calibreport.log.paths.routes import Route, route_to
from calibreport.origin import Fault


class PathTable(Table):
    def __init__(
        self, table: Table, routes: Mapping[str, Route | None], truths: Collection[str]
    ) -> None:
        """A path without a route is an empty column. `truths` are the names of outcomes."""
        self._truths = truths
        self._table = table
        self._routes = routes
        self.name = table.name
        self.columns = list(dict.fromkeys([*table.columns, *routes]))
        self.outer_columns = table.outer_columns
        self.nested_columns = table.nested_columns
        inherited = table.inherited_columns
        self.inherited_columns = inherited | {
            name for name, route in routes.items() if route and route.root in inherited
        }
        self.dialect = table.dialect

    @property
    def regular_columns(self) -> list[str]:
        # A path's root may hold the outcome, so it must not be taken to tell two copies apart.
        roots = {route.root for route in self._routes.values() if route}
        own = [name for name in self._table.regular_columns if name not in roots]
        return list(dict.fromkeys([*own, *self._routes]))

    def holds_numbers(self, column: str) -> bool:
        if column not in self._routes:
            return self._table.holds_numbers(column)
        route = self._routes[column]
        first = route and next(self._table.with_values({}, [route.root]), None)
        return bool(route and first and are_numbers(_found(self._table, column, route, *first)))

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        own = {cell: name for cell, name in selection.items() if name not in self._routes}
        routes = {name: self._routes[name] for name in selection.values() if name in self._routes}
        roots = list(dict.fromkeys(route.root for route in routes.values() if route))
        for batch, values in self._table.with_values(own, roots):
            columns = {
                name: cells_of([*_found(self._table, name, route, batch, values)])
                if route
                else cells_of([None] * len(batch))
                for name, route in routes.items()
            }
            for name, route in routes.items():
                if route and name in self._truths:
                    batch = _with_damage(batch, columns[name], values[route.root])
            yield batch.with_columns(
                columns[name].alias(cell) for cell, name in selection.items() if name in routes
            )


@dataclass
class Reached:
    """The tables of a log, or of its labels, with the paths that lead somewhere in any of them."""

    tables: list[Table]
    found: set[str] = field(default_factory=set)
    dead_ends: dict[str, InputError] = field(default_factory=dict)


def reach(tables: Sequence[Table], names: Sequence[str], truths: Collection[str]) -> Reached:
    reached = Reached([])
    routes: list[dict[str, Route | None]] = [{} for _ in tables]
    for name in names:
        starts = _starts(name, tables)
        if not starts:
            continue
        walks = {at: route for at, route in starts.items() if _needs_walk(name, route, tables[at])}
        is_column = len(walks) < len(starts)
        if not is_column and not any(_leads(tables[at], name, walks[at]) for at in walks):
            at, route = max(walks.items(), key=lambda walk: walk[1].at)
            reached.dead_ends[name] = dead_end(tables[at], name, route)
            continue
        reached.found.add(name)
        for at, table in enumerate(tables):
            # JSON has no header, so a file in which no record has a field is no other kind of log.
            if at in walks or (walks and at not in starts and isinstance(table, JsonTable)):
                routes[at][name] = walks.get(at)
    reached.tables = [
        PathTable(table, own, truths) if own else table
        for table, own in zip(tables, routes, strict=True)
    ]
    return reached


def _with_damage(batch: pl.DataFrame, cells: pl.Series, roots: list[Any]) -> pl.DataFrame:
    """An outcome in JSON that was cut short is lost, and must not pass for a pending one."""
    rows = [row for row in cells.is_null().arg_true() if is_broken_json(opened(roots[row]))]
    return batch.with_columns(batch[ROW_FAULT].scatter(rows, int(Fault.BAD_LINE)))


def _starts(name: str, tables: Sequence[Table]) -> dict[int, Route]:
    """The route in each table that has one, by the table's position."""
    starts = {}
    route = None
    for at, table in enumerate(tables):
        last = tables[at - 1]
        is_alike = (table.columns, table.nested_columns) == (last.columns, last.nested_columns)
        route = route if at and is_alike else route_to(name, table)
        if route:
            starts[at] = route
    return starts


def _needs_walk(name: str, route: Route, table: Table) -> bool:
    if route.at < len(path_of(name).steps):
        # --probabilities also takes a pattern for several columns, such as proba.* or p.*_pct.
        start, star, rest = name.partition(EVERY)
        is_pattern = star and "." not in rest
        return not (is_pattern and any(column.startswith(start) for column in table.columns))
    return isinstance(table, JsonTable) and table.is_sometimes_in_text(route.root)


def _leads(table: Table, name: str, route: Route) -> bool:
    """Whether the path finds a value in any row. Outcomes may start late in a log."""
    return any(
        value is not None
        for batch, values in table.with_values({}, [route.root])
        for value in _found(table, name, route, batch, values)
    )


def _found(
    table: Table, name: str, route: Route, batch: pl.DataFrame, values: Mapping[str, list[Any]]
) -> Iterator[Any]:
    path = path_of(name)
    last = found = None
    for row, value in enumerate(values[route.root]):
        try:
            if value is not last:  # All the items of a record inherit the same value.
                last, found = value, path.follow(value, route.at)
        except AmbiguousNameError as error:
            raise ambiguous(f"{table.name}, line {batch[LINE][row]}", path, error) from None
        yield found
