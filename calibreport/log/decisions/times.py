"""Turns times, in any common spelling, into microseconds on the clock of the audit's zone."""

from collections.abc import Mapping
from dataclasses import field, replace
from datetime import date
from enum import StrEnum

import polars as pl

from calibreport.dates import day_number
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY
from calibreport.log.decisions.time_patterns import parsed_times
from calibreport.log.decisions.values import as_text, nulls
from calibreport.log.decisions.zones import on_clock


class Order(StrEnum):
    """What comes first in a date such as 01/02/03."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


# A two-digit year read as the year 26, or a placeholder such as 9999-12-31, is no date.
EARLIEST = day_number(date(1900, 1, 1)) * MICROSECONDS_PER_DAY
LATEST = day_number(date(2199, 12, 31)) * MICROSECONDS_PER_DAY
# These are quick to parse, so they come first and see the text as it is.
_ISO = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S%.fZ",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f UTC",
)
_CLOCKS = (
    " %H:%M:%S%.f",
    " %H:%M",
    "",
    " %I:%M:%S%.f %p",
    " %I:%M %p",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
    " %I:%M:%S%.f %p%#z",
    " %I:%M %p%#z",
)
# As they are written, after a date in the order of ISO. Any other clock is tidied first.
_WRITTEN_CLOCKS = (
    *filter(None, _CLOCKS),
    " %H:%M:%S%.f %#z",
    " %H:%M:%S%.f UTC",
    " %H:%M:%S%.f GMT",
    " %I:%M:%S%.f %p %#z",
)
_START_OF_CLOCK = r"[ T][0-9][0-9]?:"
_PLAIN_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y")
_ORDERED_DATES = {
    Order.DAY_FIRST: ("%d-%m-%Y", "%d-%m-%y"),
    Order.MONTH_FIRST: ("%m-%d-%Y", "%m-%d-%y"),
    Order.YEAR_FIRST: ("%y-%m-%d",),
}
_SPANISH_MONTHS = (
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
)
_ENGLISH_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
# Excel counts days from 1900. These are its numbers for 1970 and for about 2119.
_EXCEL_EPOCH, _EXCEL_LATEST = 25_569, 80_000
# Seconds since 1970 that stand for 1973 and for 2191.
_EPOCH_RANGE = (1e8, 7e9)


@frozen
class DateEvidence:
    """What some dates say about their order. Each item is an example."""

    proofs: Mapping[Order, str] = field(default_factory=dict)
    doubtful: str | None = None  # It could be read with the day or with the month first.
    year_first: str | None = None
    was_guessed: bool = False  # Whether doubtful dates were read with no proof beside them.

    def __add__(self, other: "DateEvidence") -> "DateEvidence":
        return DateEvidence(
            {**other.proofs, **self.proofs},
            self.doubtful or other.doubtful,
            self.year_first or other.year_first,
            self.was_guessed or other.was_guessed,
        )


@frozen
class Times:
    values: pl.Series  # Null where a cell is no time.
    evidence: DateEvidence = field(default_factory=DateEvidence)


@frozen
class Clock:
    """How to read one column's times. Those without a zone are taken to be in `timezone`."""

    timezone: str
    order: Order = Order.DAY_FIRST
    is_told: bool = False  # Whether the user gave the order.
    pattern: str | None = None
    pattern_only: bool = True  # Whether a time that does not fit the pattern is unreadable.

    @classmethod
    def of(cls, timezone: str, date_format: str | None) -> "Clock":
        if date_format is None:
            return cls(timezone)
        if "%" not in date_format:
            return cls(timezone, Order(date_format), is_told=True)
        day, month = date_format.find("%d"), date_format.find("%m")
        order = Order.DAY_FIRST if day < month else Order.MONTH_FIRST
        # A pattern that starts with the year says nothing of the dates that do not.
        is_told = date_format.startswith(("%d", "%m"))
        return cls(timezone, order, is_told, date_format)

    def for_labels(self) -> "Clock":
        """Label times are only put in order, and another system may have spelt them."""
        return replace(self, timezone="UTC", pattern_only=False)

    def having_seen(self, evidence: DateEvidence) -> "Clock":
        """The clock with the order that the dates prove."""
        if self.is_told or len(evidence.proofs) != 1:
            return self
        return replace(self, order=next(iter(evidence.proofs)))

    def ambiguous_date(self, evidence: DateEvidence) -> str | None:
        """A date that could be read in two ways, if nothing settles the order."""
        if self.is_told:
            return None
        if evidence.year_first or len(evidence.proofs) == 1:
            return evidence.year_first
        return evidence.doubtful or evidence.proofs.get(Order.MONTH_FIRST)

    def read(self, cells: pl.Series) -> Times:
        """Unless the order was told, the cells are read in the one that they prove, if any."""
        if cells.dtype in (pl.Datetime, pl.Date):
            return Times(self._local(cells))
        if cells.dtype.is_numeric() and not self.pattern:
            return Times(self._from_numbers(cells))
        text = as_text(cells)
        # A failed cast is slow, so the first cell decides whether to try it.
        if not self.pattern and str(text.first(ignore_nulls=True)).isdigit():
            numbers = text.cast(pl.Float64, strict=False)
            if numbers.null_count() == text.null_count():
                return Times(self._from_numbers(numbers))
        times = self._from_pattern(text) if self.pattern else self._like_the_first(text, _ISO)
        if times.null_count() == text.null_count() or (self.pattern and self.pattern_only):
            return Times(times)
        odd_rows = (times.is_null() & text.is_not_null()).arg_true()
        odd = self._from_odd_text(text.gather(odd_rows).str.strip_chars())
        return Times(times.scatter(odd_rows, odd.values), odd.evidence)

    def _from_pattern(self, text: pl.Series) -> pl.Series:
        try:
            return self._parse(text.str.strip_chars(), self.pattern or "")
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"--date-format {self.pattern!r} is not a usable pattern: {error}"
            ) from None

    def _from_odd_text(self, text: pl.Series) -> Times:
        numbers = text.cast(pl.Float64, strict=False)
        if not numbers.null_count():
            return Times(self._from_numbers(numbers))
        # Tidying is slow, so it is done for the dates, which are few, and not for their clocks.
        cut = text.str.find(_START_OF_CLOCK).fill_null(text.str.len_bytes())
        dates, clocks = text.str.head(cut), text.str.slice(cut + 1)
        distinct = dates.unique(maintain_order=True)
        tidy = _tidied(distinct)
        evidence = _evidence(distinct, tidy)
        clock = self.having_seen(evidence)
        days = clock._from_tidy(tidy)

        has_clock = clocks != ""
        times = dates.set(has_clock, None).replace_strict(distinct, days, default=None)
        iso_days = days.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d ")
        rebuilt = dates.replace_strict(distinct, iso_days, default=None) + clocks
        patterns = tuple("%Y-%m-%d" + written for written in _WRITTEN_CLOCKS)
        times = times.fill_null(self._like_the_first(rebuilt.set(~has_clock, None), patterns))

        unread = text.set(times.is_not_null() | ~has_clock, None)
        if unread.count():
            distinct = unread.drop_nulls().unique()
            whole = clock._from_tidy(_tidied(distinct))
            times = times.fill_null(unread.replace_strict(distinct, whole, default=None))
        if numbers.count():
            times = times.fill_null(self._from_numbers(numbers))
        return Times(times, evidence)

    def _from_tidy(self, tidy: pl.Series) -> pl.Series:
        dates = (*_PLAIN_DATES, *_ORDERED_DATES[self.order])
        patterns = tuple(day + clock for day in dates for clock in _CLOCKS)
        times = self._like_the_first(tidy, patterns)
        for pattern in patterns:
            unread = (times.is_null() & tidy.str.contains("[0-9]-")).arg_true()
            if unread.is_empty():
                break
            times = times.scatter(unread, self._parse(tidy.gather(unread), pattern))
        return times

    def _like_the_first(self, text: pl.Series, patterns: tuple[str, ...]) -> pl.Series:
        """Read all the cells by the pattern that fits the first one."""
        first = text.drop_nulls().head(1)
        for pattern in patterns:
            if self._parse(first, pattern).count():
                return self._parse(text, pattern)
        return nulls(len(text), pl.Int64)

    def _parse(self, text: pl.Series, pattern: str) -> pl.Series:
        times = parsed_times(text, pattern)
        return self._local(times, is_utc=pattern.endswith(("Z", "UTC", "GMT")))

    def _from_numbers(self, cells: pl.Series) -> pl.Series:
        """Epoch seconds to nanoseconds, 20261231 and Excel's days, told apart by their size."""
        number = pl.lit(cells.cast(pl.Float64))
        by_clock_digits = self._from_digits(cells)
        if by_clock_digits is not None:
            return by_clock_digits
        low, high = _EPOCH_RANGE
        per_second = pl.coalesce(
            pl.when(number.is_between(low * unit, high * unit)).then(unit)
            for unit in (1.0, 1e3, 1e6, 1e9)
        )
        instants = pl.select((number * (1e6 / per_second)).round().cast(pl.Int64)).to_series()
        times = on_clock(instants, self.timezone)
        if times.null_count() == cells.null_count():
            return times
        digits = pl.when(number.is_between(19e6, 22e6)).then(number).cast(pl.Int64).cast(pl.String)
        by_digits = digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False).to_physical()
        days = pl.when(number.is_between(_EXCEL_EPOCH, _EXCEL_LATEST)).then(number) - _EXCEL_EPOCH
        by_excel = (days * 86_400).round().cast(pl.Int64) * 10**6
        return times.fill_null(pl.select(pl.coalesce(by_digits, by_excel)).to_series())

    def _from_digits(self, cells: pl.Series) -> pl.Series | None:
        """202612311800, with or without minutes and seconds. As epochs, these are after 2033."""
        numbers = cells.cast(pl.Float64)
        for unit in (1e6, 1e8, 1e10):
            if numbers.count() and numbers.is_between(2000 * unit, 2040 * unit).all():
                digits = (numbers * (1e10 / unit)).cast(pl.Int64).cast(pl.String)
                times = self._parse(digits, "%Y%m%d%H%M%S")
                return times if times.count() > numbers.count() / 2 else None
        return None

    def _local(self, times: pl.Series, *, is_utc: bool = False) -> pl.Series:
        is_instant = is_utc or bool(getattr(times.dtype, "time_zone", None))
        values = times.dt.epoch("us")
        is_plausible = values.is_between(EARLIEST, LATEST)
        if not is_plausible.all():
            values = pl.select(pl.when(is_plausible).then(values)).to_series()
        return on_clock(values, self.timezone) if is_instant else values


def date_question(file: str, example: str) -> InputError:
    return InputError(
        f"{file}: the date {example!r} may have the day, the month or the year first, "
        "and the other dates do not settle it. Say which with --date-format dmy, mdy or ymd."
    )


def _evidence(text: pl.Series, tidy: pl.Series) -> DateEvidence:
    parts = tidy.str.extract_groups(r"^([0-9]{1,2})-([0-9]{1,2})-([0-9]{2,4})")
    first, second, third = parts.struct.unnest().cast(pl.Int16).get_columns()

    def example(fits: pl.Series) -> str | None:
        return str(text.filter(fits)[0]) if fits.any() else None

    proofs = {
        Order.DAY_FIRST: example(first.is_between(13, 31) & (second <= 12)),
        Order.MONTH_FIRST: example(second.is_between(13, 31) & (first <= 12)),
    }
    # In 26/12/31, what would be the year varies more than what would be the day.
    may_be_day = third <= 31
    is_year_first = third.filter(may_be_day).n_unique() > max(first.drop_nulls().n_unique(), 2)
    doubtful = example((first <= 12) & (second <= 12) & (first != second))
    return DateEvidence(
        proofs={order: proof for order, proof in proofs.items() if proof},
        doubtful=doubtful,
        year_first=example(may_be_day) if is_year_first else None,
        was_guessed=doubtful is not None and not any(proofs.values()),
    )


def _tidied(text: pl.Series) -> pl.Series:
    """One spelling for the many: hyphens in the date, and a space before the clock only."""
    tidy = text.str.to_lowercase()
    tidy = tidy.str.replace(r"(:\d\d),(\d)", "$1.$2")
    tidy = tidy.str.replace_all(r"[\s,]+", " ")
    tidy = tidy.str.replace(r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
    if tidy.str.contains("[a-z]{3}").any():
        tidy = tidy.str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* ", "")
        tidy = tidy.str.replace_all(" de ", " ")
        for spanish, english in zip(_SPANISH_MONTHS.split(), _ENGLISH_MONTHS.split(), strict=True):
            tidy = tidy.str.replace(rf"\b({spanish}|{spanish[:3]})\b\.?", english)
    # Dates with points are written day first everywhere.
    tidy = tidy.str.replace(r"^(\d{1,2})\.(\d{1,2})\.(\d{4})", "$3-$2-$1")
    tidy = tidy.str.replace(r"^(\w+)[-/. ](\w+)[-/. ](\d+)(?:[t ]|$)", "$1-$2-$3 ")
    tidy = tidy.str.replace(r" ?(z|utc|gmt)$", "+00")
    return tidy.str.replace(r" ([-+][\d:]+)$", "$1").str.strip_chars_end()
