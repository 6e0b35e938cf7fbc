"""What each column of the sample holds: categories, numbers, or nothing to search."""

import numpy as np
import polars as pl

from calibreport.log.columns.names import may_tell_of_the_result, tells_the_result
from calibreport.log.columns.quantities import Naming, is_serial, naming_of
from calibreport.log.columns.searched import SearchedColumn
from calibreport.log.counting.decimal_marks import DECIMAL_POINT
from calibreport.log.counting.ranges import as_numbers
from calibreport.log.decisions.searched import LONGEST_VALUE
from calibreport.log.decisions.values import Distinct, as_group
from calibreport.log.missing import MISSING_WORDS
from calibreport.tally import RARE_VALUE, SampledColumn

# A column's commonest values are told apart up to this many.
_MOST_VALUES = 200
# A column is of one kind, such as numbers or dates, in spite of a few stray cells.
_NEARLY_ALL = 0.95
# A larger number is a hash or a stand-in, and its square would overflow.
_LARGEST_NUMBER = 1e100
_CODE = r"^0\d"  # Such as a postcode.
_DATE = r"^(\d{4}[-/]\d\d?([-/]\d|$)|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d{4}-?[WQ]\d|\d\d?:\d\d)"
_SENTENCE = r"^[\[{].*[,:]|(\S+\s+){7}"
_LOOKED_AT = 200


def sampled_column(
    text: pl.Series, searched: SearchedColumn, *, file_has_commas: bool
) -> SampledColumn | None:
    """None for a column with one value and, unless named, for dates, free text and the truth."""
    name, is_own = searched.name, searched.is_named or searched.column is None
    if not is_own and tells_the_result(name):
        return None
    is_code = searched.column is None or naming_of(name) is Naming.CODES
    numbers = None if is_code else _numbers(text, file_has_commas)
    values, code = [], np.full(len(text), RARE_VALUE)
    if numbers is None or _has_few_values(numbers):
        distinct = Distinct(text)
        counted = pl.DataFrame({"value": as_group(distinct.values), "count": distinct.counts})
        if numbers is None and not is_own and _are_no_categories(counted):
            return None
        common = counted.group_by("value").agg(pl.sum("count"))
        common = common.sort("count", "value", descending=True).head(_MOST_VALUES)
        if len(common) < 2:
            return None
        values = common["value"].sort().to_list()
        position = counted["value"].cast(pl.Enum(values), strict=False).to_physical()
        position = position.cast(pl.Int64).fill_null(RARE_VALUE)
        code = distinct.spread(position).to_numpy()
    return SampledColumn(
        name,
        values,
        code.astype(np.int16),
        None if numbers is None else numbers.to_numpy(),
        is_named=searched.is_named,
        is_of_classes=searched.column is None,
        has_doubtful_name=not is_own and may_tell_of_the_result(name),
        has_serial_name=is_serial(name),
    )


def _has_few_values(numbers: pl.Series) -> bool:
    # A measurement's first cells settle it.
    parts = numbers.head(2 * _MOST_VALUES), numbers
    return all(part.n_unique() <= _MOST_VALUES for part in parts)


def _numbers(text: pl.Series, file_has_commas: bool) -> pl.Series | None:
    """The cells as numbers, if nearly all that are filled are numbers."""
    # A failed cast is slow. The sample is in the order of its draws, so its first rows are typical.
    first = text.filter(text != "").head(_LOOKED_AT)
    if not first.str.contains(r"^[-+$€£ .]*\d").any():
        return None
    numbers = text.cast(pl.Float64, strict=False)
    may_group = not first.str.contains(DECIMAL_POINT).any() and (numbers % 1 != 0).any()
    if may_group or numbers.null_count() > text.null_count():
        read = as_numbers(text, file_has_commas=file_has_commas)
        if read is None:
            return None
        numbers = read
        words = text.filter(numbers.is_null()).drop_nulls().str.strip_chars().str.to_lowercase()
        if (~words.is_in(MISSING_WORDS)).sum() > (1 - _NEARLY_ALL) * numbers.count():
            return None
    numbers = numbers.set(~(numbers.abs() < _LARGEST_NUMBER).fill_null(False), None)
    is_code = text.filter(text.str.starts_with("0") & (numbers >= 1)).str.contains(_CODE).any()
    return numbers if numbers.count() and not is_code else None


def _are_no_categories(counted: pl.DataFrame) -> bool:
    """Whether the cells are dates or times, or mostly sentences or nested values."""
    filled = counted.filter(pl.col("value") != "")
    value, count = pl.col("value"), pl.col("count")
    is_prose = value.str.contains(_SENTENCE) | (value.str.len_chars() > LONGEST_VALUE)
    dates, prose = filled.select(
        dates=count.filter(value.str.contains(_DATE)).sum(), prose=count.filter(is_prose).sum()
    ).row(0)
    total = int(filled["count"].sum())
    return bool(dates >= _NEARLY_ALL * total or 2 * prose > total)
