"""The conditions that are tried on a column: its common values, and ranges with round edges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from calibreport.analysis.causes.cause import Among, Condition, Within
from calibreport.ranges import roundest
from calibreport.statistics.arrays import Floats, Integers, Mask
from calibreport.statistics.slices.screening import Splits
from calibreport.tally import SampledColumn

# A slice with fewer labels is not tested.
FEWEST_LABELS = 20
# An edge is the roundest number between each two of these quantiles. Systems tend to fail at the
# ends, so those have more.
_QUANTILES = (0.01, 0.03, 0.07, 0.12, 0.18, 0.26, 0.35, 0.45)
_QUANTILES_OF_BOTH_ENDS = [*_QUANTILES, *(1 - share for share in reversed(_QUANTILES))]
# Up to this many whole numbers may be codes, and so are tried one by one as well.
_MOST_CODES = 60
# So is any number that has this share of the labels, and this many times the usual share.
_COMMON_SHARE, _COMMON_TIMES = 0.01, 5
# Up to this many numbers, such as the hours of a day, have an edge between every two.
_MOST_EDGES = 24
# Rarer values would add to the cost of the search, and hardly ever matter.
_RAREST_SHARE = 0.002


@dataclass(frozen=True)
class Column:
    """A sampled column, for the rows that are searched."""

    sampled: SampledColumn
    rows: Integers  # Their positions in the sample.
    count: Floats  # The labels in each.

    @cached_property
    def numbers(self) -> Floats | None:
        return None if self.sampled.numbers is None else self.sampled.numbers[self.rows]

    @property
    def conditions(self) -> list[Condition]:
        return self._cut[0]

    @property
    def splits(self) -> Splits:
        return self._cut[1]

    def rows_of(self, condition: Condition) -> Mask:
        return meets(condition, self.sampled, self.rows)

    @cached_property
    def _cut(self) -> tuple[list[Condition], Splits]:
        conditions, bin = self._values() if self.numbers is None else self._ranges(self.numbers)
        _, first, bin = np.unique(bin, return_index=True, return_inverse=True)
        sizes = np.bincount(bin, self.count)
        fewest = max(FEWEST_LABELS, _RAREST_SHARE * sizes.sum())
        # Of conditions that pick the same rows, the first is kept.
        kept: dict[bytes, tuple[Condition, Mask]] = {}
        for condition in conditions:
            members = meets(condition, self.sampled, self.rows[first])
            if fewest <= sizes @ members <= sizes.sum() - fewest:
                kept.setdefault(members.tobytes(), (condition, members))
        matrix = np.array([members for _, members in kept.values()], dtype=bool)
        return [one for one, _ in kept.values()], Splits(bin, matrix.reshape(len(kept), len(first)))

    def _values(self) -> tuple[list[Condition], Integers]:
        name, values, code = self.sampled.name, self.sampled.values, self.sampled.code[self.rows]
        is_common = np.bincount(code + 1, self.count, len(values) + 1) >= FEWEST_LABELS
        common = [values[at] for at in np.flatnonzero(is_common[1:])]
        return [Among(name, [value]) for value in common], np.where(is_common[code + 1], code, -1)

    def _ranges(self, numbers: Floats) -> tuple[list[Condition], Integers]:
        name, is_filled = self.sampled.name, ~np.isnan(numbers)
        values, position = np.unique(numbers[is_filled], return_inverse=True)
        if not len(values):
            return [], np.zeros(len(numbers), dtype=np.int64)
        sizes = np.bincount(position, self.count[is_filled]).astype(float)
        is_common = sizes >= max(_COMMON_SHARE * sizes.sum(), _COMMON_TIMES * np.median(sizes))
        are_codes = len(values) <= _MOST_CODES and not (values % 1).any()
        is_single = is_common | are_codes
        edges = _edges(values, sizes)

        conditions: list[Condition] = [Among(name, [""])]
        conditions += [Among(name, [_spelt(value)]) for value in values[is_single]]
        conditions += [Within(name, edge, None) for edge in edges]
        conditions += [Within(name, None, edge) for edge in edges]
        bin_of_value = np.searchsorted(edges, values, side="right")
        bin_of_value[is_single] = len(edges) + 1 + np.arange(is_single.sum())
        bin = np.full(len(numbers), -1)
        bin[is_filled] = bin_of_value[position]
        return conditions, bin


def meets(condition: Condition, column: SampledColumn, rows: Integers | slice) -> Mask:
    """Whether each of these rows of the sample meets the condition."""
    if column.numbers is None:
        assert isinstance(condition, Among)
        return np.isin(column.code[rows], [*map(column.values.index, condition.values)])
    numbers = column.numbers[rows]
    if isinstance(condition, Within):
        low, high = bounds(condition)
        return (numbers >= low) & (numbers < high)
    is_listed = np.isin(numbers, [float(value) for value in condition.values if value])
    return is_listed | np.isnan(numbers) if "" in condition.values else is_listed


def bounds(condition: Within) -> tuple[float, float]:
    low, high = condition.low, condition.high
    return -np.inf if low is None else low, np.inf if high is None else high


def _edges(values: Floats, sizes: Floats) -> list[float]:
    """`values` are sorted. Where one of them spans several quantiles, it gets an edge each side."""
    at = np.searchsorted(sizes.cumsum(), np.array(_QUANTILES_OF_BOTH_ENDS) * sizes.sum())
    marks = values[np.unique(at)] if len(values) > _MOST_EDGES else values
    return [roundest(low, high) for low, high in pairwise(marks)]


def _spelt(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
