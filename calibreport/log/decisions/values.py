"""Turns cells, as people type them, into text to compare and numbers."""

from collections.abc import Callable, Collection
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from calibreport.log.missing import MISSING_WORDS
from calibreport.log.numbering import Numbering

NO_ID = [
    *MISSING_WORDS,
    "nil",
    "undefined",
    "unknown",
    "(null)",
    "00000000-0000-0000-0000-000000000000",
]
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_WHOLE = r"(-?[1-9]\d*|0)"
_GROUPED = r"^[1-9]\d{0,2}(%s\d{3})+(%s\d+)?$"
# numpy.savetxt writes 1 as 1.000000000000000000e+00.
_SCIENTIFIC = r"^-?\d\.\d+e\+\d+$"
_EXPONENT = r"^-?\d+(\.\d+)?e[-+]?\d{1,3}$"
# Rounding to two decimals moves a sum of class probabilities by up to this much for each class.
_ROUNDING_PER_CLASS = 0.005
_LEAST_SUM_TOLERANCE, _MOST_SUM_TOLERANCE = 0.02, 0.1

Scale = float | Literal["log"]


class Distinct:
    """A column with few different values, so that each of them needs converting only once."""

    def __init__(self, cells: pl.Series, hashes: pl.Series | None = None) -> None:
        self._cells = cells
        self._numbering = Numbering.of(cells, hashes)
        self.values = self._numbering.values

    @property
    def counts(self) -> list[int]:
        counts: list[int] = np.bincount(self._numbering.numbers).tolist()
        return counts

    def spread(self, converted: pl.Series) -> pl.Series:
        """Give each cell the item of `converted` that stands where its value does in `values`."""
        if not converted.count():
            return nulls(len(self._cells), converted.dtype)
        if converted.dtype == self.values.dtype and converted.equals(self.values):
            return self._cells
        if converted.dtype in (pl.Int8, pl.Int64) and not converted.has_nulls():
            # numpy takes a third of the time.
            return pl.Series(converted.name, converted.to_numpy().take(self._numbering.numbers))
        return converted[self._numbering.numbers]


def by_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    distinct = Distinct(cells)
    return distinct.spread(convert(distinct.values))


def nulls(length: int, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    return pl.repeat(None, length, dtype=dtype, eager=True)


def as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():  # A dataframe turns 7 into 7.0 as soon as one value is missing.
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Binary:
        return _bytes_as_text(cells)
    return cells.cast(pl.String)


def _bytes_as_text(cells: pl.Series) -> pl.Series:
    """Printable bytes as they read, sixteen others as a UUID, and the rest in hexadecimal."""
    digits = pl.lit(cells.bin.encode("hex"))
    is_printable = digits.str.contains(r"^([2-6].|7[^f])*$")
    printed = pl.when(is_printable).then(pl.lit(cells)).cast(pl.String)
    uuid = digits.str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")
    return pl.select(pl.coalesce(printed, uuid)).to_series()


def as_key(cells: pl.Series) -> pl.Series:
    """Text to match or group on: no stray spaces, and accents and booleans spelt one way."""
    text = pl.lit(as_text(cells)).str.strip_chars().fill_null("")
    return pl.select(text.str.normalize("NFC").replace(_BOOLEANS)).to_series()


def as_group(cells: pl.Series, known: Collection[str] = ()) -> pl.Series:
    """As `as_key`, with 12 and 12.0 spelt one way: that of the `known` groups, or else as 12.

    Where there is only 12.0 it stays, since it may be a version.
    """
    return by_distinct(cells, lambda values: _in_one_spelling(as_key(values), known))


def _in_one_spelling(keys: pl.Series, known: Collection[str]) -> pl.Series:
    has_point = keys.str.ends_with(".0")
    if not (has_point.any() or any(name.endswith(".0") for name in known)):
        return keys
    other, names = _other_spelling(keys), [*map(str, known)]
    is_other_better = other.is_in(names) | (has_point & other.is_in(keys.implode()))
    return other.zip_with(is_other_better & ~keys.is_in(names), keys)


def spellings_of(value: str) -> list[str]:
    """The keys that a value which the user typed stands for. The first is its own."""
    key = as_key(pl.Series([value]))
    return list(dict.fromkeys([*key, *_other_spelling(key)]))


def _other_spelling(keys: pl.Series) -> pl.Series:
    """A dataframe's export spells 12 as 12.0 as soon as one value is missing."""
    pointed = keys.str.replace(f"^{_WHOLE}$", "${1}.0")
    return pointed.zip_with(pointed != keys, keys.str.replace(rf"^{_WHOLE}\.0$", "$1"))


def as_class(cells: pl.Series) -> pl.Series:
    """Class names in a form to compare: Spam is spam, and 3.0 is 3."""
    key = as_key(cells)
    name = _without_exponent(key.str.to_lowercase()).str.replace(r"^(-?\d+)[.,]0+$", "$1")
    # Python's None may be a missing value. Spelt any other way, it is a class.
    return name.set(key == "None", "None")


def as_number_class(cells: pl.Series) -> pl.Series:
    """As `as_class`, with one spelling for each number. No digit is lost, as in a float."""
    names = as_class(cells)
    with_exponent = names.filter(names.str.contains(_EXPONENT)).unique()
    names = names.replace({name: f"{Decimal(name):f}" for name in with_exponent})
    return names.str.replace(r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0+)$", "${1}${2}").replace("-0", "0")


def _without_exponent(text: pl.Series) -> pl.Series:
    is_scientific = text.str.contains(_SCIENTIFIC)
    if not is_scientific.any():
        return text
    plain = as_text(text.cast(pl.Float64, strict=False))
    return plain.zip_with(is_scientific.fill_null(False), text)


def as_id(cells: pl.Series) -> pl.Series:
    text = as_text(cells)
    # Looking is far cheaper than stripping. Empty text, or a leading space, sorts before "!".
    ids = pl.lit(text)
    needs_tidying = (ids < "!") | ids.str.ends_with(" ") | ids.str.ends_with(".0")
    if not pl.select(needs_tidying.any()).item():
        return text
    return text.str.strip_chars().str.replace(r"^([1-9]\d*|0)\.0$", "$1").replace("", None)


def is_placeholder(ids: pl.Series) -> pl.Series:
    """Whether each id only says that there is none."""
    return ids.str.to_lowercase().is_in(NO_ID).fill_null(True)


class Shares(NamedTuple):
    values: pl.Series  # From 0 to 1, but not yet checked for that; null where there is no number.
    has_bad_sum: pl.Series | None = None  # For objects of class probabilities.


def as_shares(cells: pl.Series, scale: Scale) -> Shares:
    if not cells.dtype.is_numeric() and cells.dtype != pl.Boolean:
        cells = as_text(cells)
    plain = cells
    # A failed cast is slow, so the first cell decides whether to replace decimal commas first.
    if cells.dtype == pl.String and "," in str(cells.first(ignore_nulls=True)):
        plain = cells.str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    if scale != 1:
        values = pl.select(_scaled(pl.lit(values), scale)).to_series()
    if values.null_count() == cells.null_count():
        return Shares(values.fill_nan(None))
    odd_rows = (values.is_null() & cells.is_not_null()).arg_true()
    odd = _odd_shares(cells.gather(odd_rows), scale)
    has_bad_sum = nulls(len(cells), pl.Boolean).scatter(odd_rows, odd["has_bad_sum"])
    return Shares(values.scatter(odd_rows, odd["value"]).fill_nan(None), has_bad_sum)


def _scaled(number: pl.Expr, scale: Scale) -> pl.Expr:
    return number.exp() if scale == "log" else number / scale


def _odd_shares(cells: pl.Series, scale: Scale) -> pl.DataFrame:
    """Percentages, stray marks, and objects of class probabilities, which stand for the top one."""
    text = pl.lit(cells).str.normalize("NFKC").str.strip_chars().str.strip_prefix("'")
    digits = text.str.strip_suffix("%").str.strip_chars().str.replace_many([",", "−"], [".", "-"])
    number = digits.cast(pl.Float64, strict=False)
    plain = pl.when(text.str.ends_with("%")).then(number / 100).otherwise(_scaled(number, scale))

    objects = pl.when(text.str.starts_with("{")).then(text)
    # A class's name may hold a colon and digits too, but only a value ends at a comma or a brace.
    written = objects.str.extract_all(r":\s*[-+.\deE]+\s*[,}]")
    each = pl.element().str.strip_chars(":,} ").cast(pl.Float64, strict=False)
    classes = written.list.eval(_scaled(each, scale))
    tolerance = classes.list.len() * _ROUNDING_PER_CLASS
    tolerance = tolerance.clip(_LEAST_SUM_TOLERANCE, _MOST_SUM_TOLERANCE) + 1e-9
    # An object with one entry is the answer with its probability, and has no sum to check.
    has_bad_sum = ((classes.list.sum() - 1).abs() > tolerance) & (classes.list.len() > 1)
    return pl.select(value=pl.coalesce(plain, classes.list.max()), has_bad_sum=has_bad_sum)


def as_amount(cells: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Weights and counts. Thousands may be grouped by the mark that is not the decimal one."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).fill_nan(None)
    group, decimal = (".", ",") if decimal_comma else (",", ".")
    text = pl.lit(as_text(cells)).str.normalize("NFKC").str.replace_all(r"[\s'$€£]", "")
    is_grouped = text.str.contains(_GROUPED % (f"[{group}]", f"[{decimal}]"))
    plain = pl.when(is_grouped).then(text.str.replace_all(group, "", literal=True)).otherwise(text)
    number = plain.str.replace(",", ".").cast(pl.Float64, strict=False)
    return pl.select(number.fill_nan(None)).to_series()


def has_decimal_comma(stated: pl.Series) -> bool:
    """Whether stated values have decimal commas, which speaks for the whole file."""
    is_text = stated.dtype == pl.String
    return is_text and bool(
        stated.str.contains(r"^\s*'?[-−]?\d*,\d+([eE][-+]?\d+)?\s*%?\s*$").any()
    )
