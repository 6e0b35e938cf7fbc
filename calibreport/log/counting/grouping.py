"""GROUP BY several sets of keys at once, in the way that is fastest on each engine.

What is counted is its callers' business. Rows in memory are added up by position, which takes
half the time of Polars' own GROUP BY, since the keys of an audit have few values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.log.decisions.schema import Frame, collected, is_in_memory, selected
from calibreport.log.numbering import Numbering, Positions, numbered
from calibreport.statistics.arrays import Floats

COUNT = "count"
_SET = "set_of_keys"
# A key's range is worth its gaps up to this length, and all the keys' ranges up to this product.
_LONGEST_RANGE, _MOST_PLACES = 4096, 2**18


@dataclass(frozen=True)
class Aggregates:
    """What to work out for each group, from columns that have no nulls."""

    sums: Sequence[str]  # Unless COUNT is among them, that is the number of rows.
    lowest: Mapping[str, str] = field(default_factory=dict)  # Each result's name, and its column.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.sums, *self.lowest.values()]))

    @property
    def expressions(self) -> dict[str, nw.Expr]:
        sums = {COUNT: nw.len()} | {name: nw.col(name).sum() for name in self.sums}
        lowest = {name: nw.col(column).min() for name, column in self.lowest.items()}
        return {name: result.cast(nw.Float64) for name, result in (sums | lowest).items()}


@dataclass(frozen=True)
class GroupKey:
    name: str
    column: str
    # Arithmetic that makes the key from the column's whole numbers, in an expression or a Series.
    derive: Callable[[Any], Any] | None = None

    @property
    def expression(self) -> nw.Expr:
        column = nw.col(self.column)
        return self.derive(column) if self.derive else column


def grouped_by_each(
    rows: Frame,
    key_sets: Sequence[Sequence[GroupKey]],
    shared: Sequence[str],
    aggregates: Aggregates,
) -> list[pl.DataFrame]:
    """For each set, a row for each group: its own and the shared keys, COUNT and the rest."""
    shared_keys = [GroupKey(str(column), str(column)) for column in shared]
    if not is_in_memory(rows):
        return _by_queries(rows, [[*keys, *shared_keys] for keys in key_sets], aggregates)

    key_columns = [key.column for keys in (*key_sets, shared_keys) for key in keys]
    needed = selected(rows.select(*dict.fromkeys([*key_columns, *aggregates.columns])))
    terms = {name: needed[name].to_numpy() for name in aggregates.columns}
    by_shared = _Groups.whole(len(needed))
    for key in shared_keys:
        by_shared = by_shared.divided(_numbering(needed, key))
    tables = []
    for keys in key_sets:
        groups = by_shared
        for key in keys:
            groups = groups.divided(_numbering(needed, key))
        table = groups.added_up(terms, aggregates)
        tables.append(pl.DataFrame([table.pop(key.name) for key in keys] + list(table.values())))
    return tables


def _numbering(rows: pl.DataFrame, key: GroupKey) -> Numbering:
    own = Numbering.within_range(rows[key.column], _LONGEST_RANGE)
    if not key.derive:
        return Numbering(own.numbers, own.values.alias(key.name))
    # The column has far fewer values than rows.
    derived = Numbering.of(key.derive(own.values).alias(key.name))
    return Numbering(derived.numbers.take(own.numbers), derived.values)


@dataclass(frozen=True)
class _Groups:
    """A group's code has a digit for each key, the first key's highest: the number of its value."""

    codes: Positions  # One for each row.
    values: tuple[pl.Series, ...]

    @classmethod
    def whole(cls, rows: int) -> "_Groups":
        return cls(np.broadcast_to(np.intp(0), rows), ())

    @property
    def span(self) -> int:
        return prod(map(len, self.values))

    def divided(self, by: Numbering) -> "_Groups":
        values = (*self.values, by.values)
        if self.span == 1 or len(by.values) == 1:
            return _Groups(by.numbers if self.span == 1 else self.codes, values)
        codes = self.codes * len(by.values)
        codes += by.numbers
        return _Groups(codes, values)

    def added_up(self, terms: Mapping[str, Floats], aggregates: Aggregates) -> dict[str, pl.Series]:
        """By name, the keys and then the results, with an item for each group that has rows."""
        # Each code is its own place in the results, unless that would leave too many gaps.
        places, code_at = self.codes, None
        if self.span > _MOST_PLACES:
            places, examples = numbered(self.codes)
            code_at = self.codes[examples]

        def by_place(combine: np.ufunc, start: float, amounts: Floats | float) -> Floats:
            results = np.full(self.span if code_at is None else len(code_at), start)
            combine.at(results, places, amounts)
            return results

        results = {COUNT: by_place(np.add, 0.0, 1.0)}
        taken = np.flatnonzero(results[COUNT] > 0)
        results |= {name: by_place(np.add, 0.0, terms[name]) for name in aggregates.sums}
        for name, column in aggregates.lowest.items():
            results[name] = by_place(np.minimum, np.inf, terms[column])

        codes = taken if code_at is None else code_at[taken]
        keys = []
        for values in reversed(self.values):
            codes, digits = np.divmod(codes, len(values))
            keys.append(values[digits])
        amounts = [pl.Series(name, result[taken]) for name, result in results.items()]
        return {column.name: column for column in (*reversed(keys), *amounts)}


def _by_queries(
    rows: Frame, key_sets: Sequence[Sequence[GroupKey]], aggregates: Aggregates
) -> list[pl.DataFrame]:
    """Each query costs Spark seconds, so sets whose keys have the same names share one."""
    names = [tuple(key.name for key in keys) for keys in key_sets]
    tables: dict[int, pl.DataFrame] = {}
    for own_names in dict.fromkeys(names):
        alike = [at for at in range(len(key_sets)) if names[at] == own_names]
        stacked = nw.concat(
            rows.select(
                *(key.expression.alias(key.name) for key in key_sets[at]),
                *aggregates.columns,
                nw.lit(at).alias(_SET),
            )
            for at in alike
        )
        counted = collected(stacked.group_by(_SET, *own_names).agg(**aggregates.expressions))
        tables |= {at: counted.filter(pl.col(_SET) == at).drop(_SET) for at in alike}
    return [tables[at] for at in range(len(key_sets))]
