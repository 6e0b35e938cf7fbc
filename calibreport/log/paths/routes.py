"""Finds the column in which a path starts."""

from typing import NamedTuple

from calibreport.log.columns.header import Header
from calibreport.log.columns.names import normalised
from calibreport.log.formats.table import Table


class Route(NamedTuple):
    root: str  # A column of the table.
    at: int  # How many steps of the path name that column.


def route_to(name: str, table: Table) -> Route | None:
    """By the column that covers the most steps of the name."""
    header = Header(table.name, [*table.columns, *table.nested_columns], table.outer_columns)
    steps = name.split(".")
    for at in range(len(steps), 0, -1):
        start = ".".join(steps[:at])
        roots = [start] if start in header.columns else header.matching({normalised(start)})
        if roots:
            return Route(roots[0], at)
    return None
