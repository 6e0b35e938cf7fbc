"""Filters and paths as shared files may show them.

This is the part of `privacy.py` that needs no results, so the index can use it without numpy.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from calibreport.options.addresses import database_name, is_postgres
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.options.parameters import OPTIONS, Parameters
from calibreport.options.parsers import Pairs
from calibreport.wording import WITHHELD

# A smaller group is close to naming single decisions, or the people who made them.
SMALLEST_GROUP = 10
# A query may quote any cell, so shared files only say that there was one.
QUERY_OPTIONS = ("query", "label_query")
# The value in a Hive folder such as customer=acme/ is a cell of that column.
_PARTITION_VALUE = re.compile(r"(?<==)[^/]*(?=/)")


def shareable_filters(
    where: Pairs, decisions: int, groups: Iterable[tuple[str, str, int]]
) -> Pairs:
    """The pairs of --where. Their values are cells too, and need a group known to be large.

    The group of a column's only value is the extract, which has `decisions`. Alternatives split
    it, and then only `groups`, the column, value and size of each segment, can vouch for one.
    """
    if not where:
        return ()
    large = {(column.casefold(), value) for column, value, n in groups if n >= SMALLEST_GROUP}
    values: dict[str, set[str]] = {}
    for column, value in where:
        values.setdefault(column.casefold(), set()).add(value)

    pairs = []
    for column, value in where:
        is_whole_extract = len(values[column.casefold()]) == 1
        is_large = (column.casefold(), value) in large
        may_quote = decisions >= SMALLEST_GROUP and (is_whole_extract or is_large)
        pairs.append((column, value if may_quote else WITHHELD))
    return tuple(pairs)


def shareable_thresholds(
    given: Iterable[GroupThreshold], groups: Iterable[tuple[str, str, int]]
) -> tuple[GroupThreshold, ...]:
    """Those of --threshold-for, with the values that `groups` do not show to be large withheld."""
    given = list(given)
    if not given:
        return ()
    groups = list(groups)
    exact = {(column.casefold(), value): n for column, value, n in groups}
    # A predicted class may be spelt in any case.
    folded = {(column.casefold(), value.casefold()): n for column, value, n in groups}

    def size(group: GroupThreshold) -> int:
        column = group.column.casefold()
        return exact.get((column, group.value), folded.get((column, group.value.casefold()), 0))

    return tuple(
        group if size(group) >= SMALLEST_GROUP else replace(group, value=WITHHELD)
        for group in given
    )


def shareable_path(path: str) -> str:
    """The last part of an option's path. It may be a folder, and so a partition."""
    if is_postgres(path):
        return database_name(path) or "PostgreSQL"
    return shareable_name(f"{Path(path).name}/").removesuffix("/")


def without_local_paths(parameters: Parameters) -> Parameters:
    """The options as templates see them. No file can be opened with these."""
    names: dict[str, Any] = {}
    for name, value in vars(parameters).items():
        if OPTIONS[name].is_path and value:
            is_single = isinstance(value, str)
            names[name] = shareable_path(value) if is_single else tuple(map(shareable_path, value))
        elif name in QUERY_OPTIONS and value:
            names[name] = WITHHELD
    return replace(parameters, **names)


def shareable_name(file: str) -> str:
    return _PARTITION_VALUE.sub(WITHHELD, file)


def filters_text(pairs: Pairs) -> str:
    return ", ".join(f"{column}={value}" for column, value in pairs)
