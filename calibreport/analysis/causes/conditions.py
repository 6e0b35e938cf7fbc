"""The conditions that are tried on a column: its common values, and ranges with round edges."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from calibreport.analysis.causes.cause import Among, Condition, Within
from calibreport.frozen import frozen
from calibreport.ranges import roundest
from calibreport.statistics.arrays import Floats, Integers, Mask, sums_by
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


@frozen
class Column:
    """A sampled column, cut down to the rows that are searched."""

    sampled: SampledColumn
    count: Floats  # The labels in each row.

    @property
    def numbers(self) -> Floats | None:
        return self.sampled.numbers

    @property
    def conditions(self) -> list[Condition]:
        return self._cut[0]

    @property
    def splits(self) -> Splits:
        return self._cut[1]

    def rows_of(self, condition: Condition) -> Mask:
        return meets(condition, self.sampled)

    @cached_property
    def _cut(self) -> tuple[list[Condition], Splits]:
        conditions, bin = self._values() if self.numbers is None else self._ranges(self.numbers)
        # No condition tells the rows of a bin apart, so any one of them can stand for it.
        any_row = np.full(bin.max(initial=0) + 1, -1)
        any_row[bin] = np.arange(len(bin))
        is_used = any_row >= 0
        examples = at_rows(self.sampled, any_row[is_used])
        (sizes,) = sums_by(bin, [self.count], len(is_used))[:, is_used]
        whole = sizes.sum()
        fewest = max(FEWEST_LABELS, _RAREST_SHARE * whole)
        # Of conditions that pick the same rows, the first is kept.
        kept: dict[bytes, tuple[Condition, Mask]] = {}
        for condition in conditions:
            members = meets(condition, examples)
            if fewest <= sizes @ members <= whole - fewest:
                kept.setdefault(members.tobytes(), (condition, members))
        matrix = np.array([members for _, members in kept.values()], dtype=bool)
        without_gaps = (is_used.cumsum() - 1).astype(np.min_scalar_type(len(sizes)))
        splits = Splits(without_gaps[bin], matrix.reshape(len(kept), len(sizes)))
        return [one for one, _ in kept.values()], splits

    def _values(self) -> tuple[list[Condition], Integers]:
        """The conditions, and each row's bin. Bin 0 has the values that are not common."""
        name, values = self.sampled.name, self.sampled.values
        position = self.sampled.code.astype(np.int64) + 1
        is_common = sums_by(position, [self.count], len(values) + 1)[0] >= FEWEST_LABELS
        common = [values[at] for at in np.flatnonzero(is_common[1:])]
        return [Among(name, [value]) for value in common], position * is_common[position]

    def _ranges(self, numbers: Floats) -> tuple[list[Condition], Integers]:
        """The same for numbers. Bin 0 has the blanks."""
        name, filled = self.sampled.name, np.flatnonzero(~np.isnan(numbers))
        bin = np.zeros(len(numbers), dtype=np.int64)
        if not len(filled):
            return [], bin
        values, position = np.unique(numbers[filled], return_inverse=True)
        (sizes,) = sums_by(position, [self.count[filled]], len(values))
        is_common = sizes >= max(_COMMON_SHARE * sizes.sum(), _COMMON_TIMES * np.median(sizes))
        are_codes = len(values) <= _MOST_CODES and not (values % 1).any()
        is_single = is_common | are_codes
        edges = _edges(values, sizes)

        conditions: list[Condition] = [Among(name, [""])]
        conditions += [Among(name, [_spelt(value)]) for value in values[is_single]]
        conditions += [Within(name, edge, None) for edge in edges]
        conditions += [Within(name, None, edge) for edge in edges]
        bin_of_value = 1 + np.searchsorted(edges, values, side="right")
        bin_of_value[is_single] = len(edges) + 2 + np.arange(is_single.sum())
        bin[filled] = bin_of_value[position]
        return conditions, bin


def at_rows(column: SampledColumn, rows: Integers | slice) -> SampledColumn:
    numbers = None if column.numbers is None else column.numbers[rows]
    return replace(column, code=column.code[rows], numbers=numbers)


def meets(condition: Condition, column: SampledColumn) -> Mask:
    """Whether each row meets the condition."""
    numbers = column.numbers
    if isinstance(condition, Within):
        assert numbers is not None
        low = -np.inf if condition.low is None else condition.low
        high = np.inf if condition.high is None else condition.high
        return (numbers >= low) & (numbers < high)
    is_listed = np.zeros(len(column.code), dtype=bool)
    for value in condition.values:
        if numbers is None:
            is_listed |= column.code == column.values.index(value)
        else:
            is_listed |= numbers == float(value) if value else np.isnan(numbers)
    return is_listed


def _edges(values: Floats, sizes: Floats) -> list[float]:
    """`values` are sorted. Where one of them spans several quantiles, it gets an edge each side."""
    at = np.searchsorted(sizes.cumsum(), np.array(_QUANTILES_OF_BOTH_ENDS) * sizes.sum())
    marks = values[np.unique(at)] if len(values) > _MOST_EDGES else values
    return [roundest(low, high) for low, high in pairwise(marks)]


def _spelt(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
