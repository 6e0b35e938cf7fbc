"""Cuts a segment column of quantities into ranges. It runs on Polars and on Spark.

One pass counts the column's values, and so shows where to cut. The next counts the ranges.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.quantities import Naming
from calibreport.log.counting.decimal_marks import MARKS, DecimalMarks
from calibreport.log.decisions.schema import Frame, collected, lazy, segment_field
from calibreport.log.missing import MISSING_WORDS
from calibreport.ranges import Range, roundest
from calibreport.statistics.arrays import Floats

MAX_SEGMENT_VALUES = 100_000
# Up to this many numbers are codes, such as ratings or months, and fit in one table.
_FEW_NUMBERS = 12
# So are this many whole ones, such as hours or weeks, unless the name says that they are measured
# or they have under ten decisions each.
_FEW_WHOLE_NUMBERS, _FEWEST_FOR_A_CODE = 60, 10
# Quantities may have this many different words among them, or more in this share of the decisions.
_FEW_WORDS, _STRAY_WORDS = 10, 0.01
# A range with more than this share of the decisions is cut at the roundest number in its middle.
_WIDEST_RANGE, _MIDDLE = 0.26, np.array([0.3, 0.7])
# Systems tend to fail at the ends, so those get one more cut, between these shares.
_ENDS = np.array([[0.88, 0.97], [0.03, 0.12]])
_FEWEST_IN_A_RANGE = 50
# Past MAX_SEGMENT_VALUES, the numbers are counted to this many significant digits.
_DIGITS = 4
_NUMBER = r"^[-+]?(\d{1,30}(\.\d*)?|\.\d+)([eE][-+]?\d{1,2})?$"
_GROUPED = r"^[-+]?[1-9]\d{0,2}([%s]\d{3})+([%s]\d+)?$"
_LEADING_ZERO = r"^0\d+$"


@frozen
class Cuts:
    edges: tuple[float, ...]
    has_decimal_comma: bool

    @property
    def ranges(self) -> list[Range]:
        return [Range(low, high) for low, high in pairwise([None, *self.edges, None])]


def in_ranges(decisions: Frame, cuts: Mapping[int, Cuts]) -> Frame:
    """Put each number's range in its place. Other text stays, but all that is missing is blank."""
    for position, own in cuts.items():
        text, number = nw.col(segment_field(position)), nw.col("number")
        decisions = with_number(decisions, segment_field(position), own.has_decimal_comma)
        # As in a sorted list, the first range whose end the number is under is its own.
        ends = zip([*own.edges, math.inf], own.ranges, strict=True)
        ranges = [nw.when(number < end).then(nw.lit(str(name))) for end, name in ends]
        word = nw.when(~_is_missing(text)).then(text)
        decisions = decisions.with_columns(
            nw.coalesce(*ranges, word).alias(segment_field(position))
        )
    return decisions.drop("number") if cuts else decisions


def with_number(rows: Frame, column: str, has_decimal_comma: bool = False) -> Frame:
    """Add the column `number`: what the text stands for, if anything."""
    group, decimal = (".", ",") if has_decimal_comma else (",", ".")
    text = nw.col("number")
    rows = rows.with_columns(number=_bare(nw.col(column)))
    ungrouped = text.str.replace_all(group, "", literal=True)
    plain = nw.when(text.str.contains(_GROUPED % (group, decimal))).then(ungrouped).otherwise(text)
    rows = rows.with_columns(number=plain.str.replace_all(",", ".", literal=True))
    return rows.with_columns(number=nw.when(text.str.contains(_NUMBER)).then(text).cast(nw.Float64))


def as_numbers(text: pl.Series, *, file_has_commas: bool) -> pl.Series | None:
    """As `with_number`, for a whole column. None unless that shows what its marks mean."""
    marks = DecimalMarks()
    marks.add(text)
    has_comma = marks.is_comma(file_has_commas=file_has_commas)
    if has_comma is None:
        return None
    return collected(with_number(lazy(text.to_frame("text")), "text", has_comma))["number"]


def coarse(number: nw.Expr) -> nw.Expr:
    """The number to a few significant digits."""
    unit = 10.0 ** (number.abs().clip(1e-100).log(10).floor() - (_DIGITS - 1))
    return (number / unit + 0.5).floor() * unit


class ValueCounts:
    """How many of the extract's decisions have each value of one column."""

    def __init__(self, name: str, naming: Naming) -> None:
        self._name, self._naming = name, naming
        self._waiting: list[pl.DataFrame] = []
        # By whether a comma is taken for the decimal mark, which only the whole column can show.
        empty = pl.DataFrame(schema={"number": pl.Float64, "count": pl.Float64})
        self._numbers = {False: empty, True: empty}
        self._words = pl.DataFrame(schema={"text": pl.String, "count": pl.Float64})
        self._marks = DecimalMarks()
        self._has_leading_zeros = False
        self._is_coarse = False

    @property
    def words(self) -> int:
        """How many different values are known to be no numbers."""
        return len(self._words)

    def add(self, values: pl.Series, counts: pl.Series) -> None:
        part = pl.DataFrame({"text": values, "count": counts})
        self._waiting.append(_added_up([part]))
        if sum(map(len, self._waiting)) > MAX_SEGMENT_VALUES:
            self._read_waiting()

    def cuts(self, *, file_has_commas: bool) -> Cuts | None:
        """None unless the column holds quantities, and more than a few."""
        self._read_waiting()
        has_comma = self._marks.is_comma(file_has_commas=file_has_commas)
        counted = self._numbers[bool(has_comma)].sort("number")
        numbers, counts = counted["number"].to_numpy(), counted["count"].to_numpy()
        has_words = self.words > _FEW_WORDS
        if has_words and self._words["count"].sum() > _STRAY_WORDS * counts.sum():
            return None
        if len(numbers) <= _FEW_NUMBERS or self._are_codes(numbers, counts):
            return None
        if has_comma is None:
            pointed, whole = self._marks.examples
            plain = pointed.replace(".", "")
            raise InputError(
                f"The column {self._name} holds {pointed!r} beside {whole!r}, and nothing shows "
                f"whether that point groups thousands. If it does, export it as {plain}. If it is "
                f"a decimal point, export the column with four decimals, as {pointed}0."
            )
        return Cuts(_edges(numbers, counts), has_comma)

    def _are_codes(self, numbers: Floats, counts: Floats) -> bool:
        if self._naming is Naming.QUANTITIES or (numbers % 1).any():
            return False
        is_few = len(numbers) <= min(_FEW_WHOLE_NUMBERS, counts.sum() / _FEWEST_FOR_A_CODE)
        return bool(is_few or self._has_leading_zeros)

    def _read_waiting(self) -> None:
        if not self._waiting:
            return
        text = nw.col("text")
        values = nw.from_native(_added_up(self._waiting).lazy())
        values = values.filter((nw.col("count") > 0) & ~_is_missing(text))
        self._waiting = []
        cells = values.select(text).to_native().collect().to_series()
        self._marks.add(cells)
        self._has_leading_zeros |= cells.str.contains(_LEADING_ZERO).any()

        readings = {
            comma: with_number(values, "text", comma).to_native().collect()
            for comma in self._numbers
        }
        is_word = readings[False]["number"].is_null() & readings[True]["number"].is_null()
        self._words = _added_up([self._words, readings[False].filter(is_word).drop("number")])
        for comma, read in readings.items():
            numbers = read.select("number", "count").drop_nulls()
            self._numbers[comma] = _added_up([self._numbers[comma], numbers])
        self._is_coarse |= max(map(len, self._numbers.values())) > MAX_SEGMENT_VALUES
        if self._is_coarse:
            for comma, numbers in self._numbers.items():
                rounded = nw.from_native(numbers).with_columns(number=coarse(nw.col("number")))
                self._numbers[comma] = _added_up([rounded.to_native()])


def _bare(text: nw.Expr) -> nw.Expr:
    return text.str.replace_all(MARKS, "")


def _is_missing(text: nw.Expr) -> nw.Expr:
    return text.str.strip_chars().str.to_lowercase().is_in(MISSING_WORDS)


def _added_up(parts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts).group_by(pl.nth(0)).agg(pl.sum("count"))


def _edges(numbers: Floats, counts: Floats) -> tuple[float, ...]:
    """Round cuts through sorted numbers, of which there are `counts`."""
    under = np.append(0, counts.cumsum())
    edges: list[float] = []

    def bounds(cuts: list[float]) -> Floats:
        """How many decisions lie under each range's start, and under the last one's end."""
        return under[[0, *np.searchsorted(numbers, sorted(cuts)), -1]]

    def cut_within(band: Floats) -> bool:
        first, last = np.searchsorted(under[1:], band)
        # Where one number fills the whole band, as 0 may, the cut goes on either side of it.
        for start in (min(first, len(numbers) - 2), max(first - 1, 0)):
            edge = roundest(numbers[start], numbers[max(last, start + 1)])
            if not edges or np.diff(bounds([*edges, edge])).min() >= _FEWEST_IN_A_RANGE:
                edges.append(edge)
                return True
        return False

    has_cut = True
    while has_cut:
        wide = [
            pair for pair in pairwise(bounds(edges)) if np.ptp(pair) > _WIDEST_RANGE * under[-1]
        ]
        has_cut = any(cut_within(start + _MIDDLE * (end - start)) for start, end in wide)
    for band in _ENDS * under[-1]:
        if not any(band[0] <= bound <= band[1] for bound in bounds(edges)):
            cut_within(band)
    return tuple(sorted(edges))
