"""GROUP BY several sets of keys at once, in the way that is fastest on each engine.

What is counted is its callers' business. Rows in memory are added up by position, which takes
half the time of Polars' own GROUP BY, since the keys of an audit have few values.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from math import prod
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.decisions.schema import Frame, collected, is_in_memory, selected
from calibreport.log.numbering import Numbering, Positions, hashes_of_texts, numbered
from calibreport.statistics.arrays import Floats

COUNT = "count"
_SET = "set_of_keys"
# A key's range is worth its gaps up to this length, and all the keys' ranges up to this product.
_LONGEST_RANGE, _MOST_PLACES = 4096, 2**18


@frozen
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


@frozen
class GroupKey:
    name: str
    column: str
    # Arithmetic that makes the key from the whole numbers, in either kind of expression.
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
    needed = selected(rows.select(nw.col(*dict.fromkeys([*aggregates.columns, *key_columns]))))
    terms = {name: needed[name].to_numpy() for name in aggregates.columns}
    hashes = dict(zip(needed.columns, hashes_of_texts(needed.get_columns()), strict=True))

    def divided(groups: _Groups, keys: Sequence[GroupKey]) -> _Groups:
        for key in keys:
            numbering = _numbering(needed[key.column], key, hashes[key.column])
            groups = groups.divided(key.name, numbering)
        return groups

    by_shared = divided(_Groups(np.broadcast_to(np.intp(0), len(needed)), ()), shared_keys)
    # Calls to Polars are quicker one after the other, so the tables are made once all is added up.
    sums = [divided(by_shared, keys).added_up(terms, aggregates) for keys in key_sets]
    return [
        one.table([key.name for key in (*keys, *shared_keys)])
        for one, keys in zip(sums, key_sets, strict=True)
    ]


def _numbering(column: pl.Series, key: GroupKey, hashes: pl.Series | None) -> Numbering:
    if hashes is not None:
        return Numbering.of(column, hashes)
    own = Numbering.within_range(column, _LONGEST_RANGE)
    if not key.derive:
        return own
    # The column has far fewer values than rows.
    derived = Numbering.of(pl.select(key.derive(pl.lit(own.values))).to_series())
    return derived._replace(numbers=derived.numbers.take(own.numbers))


class _Digit(NamedTuple):
    """A key's values, as in `Numbering`."""

    name: str
    cells: pl.Series
    examples: Positions


class _Sums(NamedTuple):
    """The groups that have rows."""

    codes: Positions
    digits: tuple[_Digit, ...]
    results: dict[str, Floats]

    def table(self, key_names: Sequence[str]) -> pl.DataFrame:
        codes, keys = self.codes, {}
        for name, cells, examples in reversed(self.digits):
            codes, numbers = np.divmod(codes, len(examples))
            keys[name] = cells[examples[numbers]]
        return pl.DataFrame({name: keys[name] for name in key_names} | self.results)


class _Groups(NamedTuple):
    """A group's code has a digit for each key, the first key's highest: the number of its value."""

    codes: Positions  # One for each row.
    digits: tuple[_Digit, ...]

    @property
    def span(self) -> int:
        return prod(len(digit.examples) for digit in self.digits)

    def divided(self, name: str, by: Numbering) -> "_Groups":
        digits = (*self.digits, _Digit(name, by.cells, by.examples))
        if self.span == 1 or len(by.examples) == 1:
            return _Groups(by.numbers if self.span == 1 else self.codes, digits)
        codes = self.codes * len(by.examples)
        codes += by.numbers
        return _Groups(codes, digits)

    def added_up(self, terms: Mapping[str, Floats], aggregates: Aggregates) -> _Sums:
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
        return _Sums(codes, self.digits, {name: result[taken] for name, result in results.items()})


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
