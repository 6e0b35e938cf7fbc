"""Turns times, in any common spelling, into the clock time of the audit's zone."""

from datetime import datetime

import polars as pl

from calibreport.errors import InputError
from calibreport.log.decisions.values import as_text

_CLOCKS = (
    " %H:%M:%S%.f",
    " %H:%M",
    "",
    " %I:%M:%S %p",
    " %I:%M %p",
    " %H:%M:%S%.f%#z",
    " %H:%M%#z",
)
# Polars has a fast parser for these, so they come first and see the text as it is.
_ISO = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S%.fZ",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
)
_PLAIN_DATES = ("%Y-%m-%d", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%d-%b-%y")
_ORDERED_DATES = {
    "dmy": ("%d-%m-%Y", "%d-%m-%y"),
    "mdy": ("%m-%d-%Y", "%m-%d-%y"),
    "ymd": ("%y-%m-%d",),
}
_SPANISH_MONTHS = (
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
)
_ENGLISH_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_FIRST_YEAR, _LAST_YEAR = 1900, 2199
_EXCEL_EPOCH_DAYS = 25_569
_CLOCK_TIME = pl.Datetime("us")


class Clock:
    """Reads the times of one log, and gathers the evidence on whether its dates put the day or the month first."""

    def __init__(self, timezone: str, date_format: str | None) -> None:
        self._timezone = timezone
        self._pattern = date_format if date_format not in _ORDERED_DATES else None
        self._is_told = date_format in _ORDERED_DATES
        self._order = date_format if date_format in _ORDERED_DATES else "dmy"
        self._proofs: dict[str, str] = {}
        self._doubtful: str | None = None
        self._year_first: str | None = None

    @property
    def ambiguous_example(self) -> str | None:
        """A date that could be read both ways, if nothing in the log settles the order."""
        return (
            None
            if self._is_told
            else self._year_first or (None if len(self._proofs) == 1 else self._doubtful)
        )

    def learn_order(self) -> bool:
        """Take up the order that the dates have proved. True if that means reading them again."""
        if self._is_told or len(self._proofs) != 1 or self._order in self._proofs:
            return False
        (self._order,) = self._proofs
        return True

    def ask(self, file: str) -> InputError:
        return InputError(
            f"{file}: the date {self.ambiguous_example!r} may have the day, the month or the year first, "
            "and the other dates do not settle it. Say which with --date-format dmy, mdy or ymd."
        )

    def read(self, cells: pl.Series) -> pl.Series:
        """Times without a zone are taken to be in the audit's already. Null where a cell is no time."""
        if cells.dtype in (pl.Datetime, pl.Date):
            return self._local(cells)
        if cells.dtype.is_numeric() and not self._pattern:
            return self._from_numbers(cells)
        text = as_text(cells)
        if self._pattern:
            try:
                return self._parse(text.str.strip_chars(), self._pattern)
            except pl.exceptions.PolarsError as error:
                raise InputError(
                    f"--date-format {self._pattern!r} is not a usable pattern: {error}"
                ) from None
        times = self._parse_any(text, _ISO, only_likely=True)
        if times.null_count() > text.null_count():
            odd = (times.is_null() & text.is_not_null()).arg_true()
            times = times.scatter(odd, self._from_odd_text(text.gather(odd).str.strip_chars()))
        return times

    def _from_odd_text(self, text: pl.Series) -> pl.Series:
        numbers = text.cast(pl.Float64, strict=False)
        if not numbers.null_count():
            return self._from_numbers(numbers)
        distinct = text.unique(maintain_order=True)
        tidy = _tidied(distinct)
        self._gather_evidence(distinct, tidy)
        dates = (*_PLAIN_DATES, *_ORDERED_DATES[self._order])
        times = self._parse_any(tidy, tuple(day + clock for day in dates for clock in _CLOCKS))
        return text.replace_strict(distinct, times, default=None).fill_null(
            self._from_numbers(numbers)
        )

    def _gather_evidence(self, text: pl.Series, tidy: pl.Series) -> None:
        fields = (
            tidy.str.extract_groups(r"^([0-9]{1,2})-([0-9]{1,2})-([0-9]{2,4})")
            .struct.unnest()
            .cast(pl.Int16)
        )
        first, second, third = fields.get_columns()
        # In 26/12/31, what would be the year varies more than what would be the day.
        if third.filter(third <= 31).n_unique() > max(first.drop_nulls().n_unique(), 2):
            self._year_first = text.filter(third <= 31)[0]
        signs = {
            "dmy": first.is_between(13, 31) & (second <= 12),
            "mdy": second.is_between(13, 31) & (first <= 12),
        }
        for order, proves in signs.items():
            if proves.any():
                self._proofs[order] = text.filter(proves)[0]
        if (doubtful := (first <= 12) & (second <= 12) & (first != second)).any():
            self._doubtful = text.filter(doubtful)[0]
        elif len(self._proofs) > 1:
            self._doubtful = self._doubtful or self._proofs["mdy"]

    def _parse_any(
        self, text: pl.Series, patterns: tuple[str, ...], *, only_likely: bool = False
    ) -> pl.Series:
        """Try the pattern that fits the first cell, then the others on what is left."""
        first = text.drop_nulls().head(1)
        likely = next(
            ([pattern] for pattern in patterns if self._parse(first, pattern).count()), []
        )
        times = (
            self._parse(text, likely[0])
            if likely
            else pl.repeat(None, len(text), dtype=_CLOCK_TIME, eager=True)
        )
        for pattern in () if only_likely else patterns:
            left = (times.is_null() & text.str.contains("[0-9]-")).arg_true()
            if left.is_empty():
                break
            times = times.scatter(left, self._parse(text.gather(left), pattern))
        return times

    def _parse(self, text: pl.Series, pattern: str) -> pl.Series:
        if pattern.endswith("Z") and "%Z" not in pattern:
            times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            return self._local(times.dt.replace_time_zone("UTC"))
        return self._local(text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False))

    def _from_numbers(self, cells: pl.Series) -> pl.Series:
        """Epoch seconds to nanoseconds, 20261231 and Excel's day numbers, told apart by their size."""
        number = pl.lit(cells.cast(pl.Float64))
        per_second = pl.coalesce(
            pl.when(number.is_between(1e8 * unit, 7e9 * unit)).then(unit)
            for unit in (1.0, 1e3, 1e6, 1e9)
        )
        epoch = (number * (1e6 / per_second)).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
        times = self._local(pl.select(epoch).to_series())
        if times.null_count() == cells.null_count():
            return times
        digits = pl.when(number.is_between(19e6, 22e6)).then(number).cast(pl.Int64).cast(pl.String)
        serial = (
            pl.when(number.is_between(_EXCEL_EPOCH_DAYS, 80_000)).then(number) - _EXCEL_EPOCH_DAYS
        )
        others = pl.coalesce(
            digits.str.to_datetime("%Y%m%d", time_unit="us", strict=False),
            ((serial * 86_400).round() * 1e6).cast(pl.Int64).cast(_CLOCK_TIME),
        )
        return times.fill_null(pl.select(others).to_series())

    def _local(self, times: pl.Series) -> pl.Series:
        if getattr(times.dtype, "time_zone", None):
            times = times.dt.convert_time_zone(self._timezone).dt.replace_time_zone(None)
        times = times.cast(_CLOCK_TIME)
        # A two-digit year read as the year 26, or a placeholder such as 9999-12-31, is no date.
        plausible = times.is_between(datetime(_FIRST_YEAR, 1, 1), datetime(_LAST_YEAR, 12, 31))
        return times if plausible.all() else pl.select(pl.when(plausible).then(times)).to_series()


def _tidied(text: pl.Series) -> pl.Series:
    """One spelling for the many: hyphens within the date, a space before the clock, and none before the offset."""
    tidy = (
        text.str.to_lowercase()
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .str.replace_all(r"[\s,]+", " ")
    )
    tidy = tidy.str.replace(r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
    if tidy.str.contains("[a-z]{3}").any():
        tidy = tidy.str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* ", "").str.replace_all(
            " de ", " "
        )
        for spanish, english in zip(_SPANISH_MONTHS.split(), _ENGLISH_MONTHS.split(), strict=True):
            tidy = tidy.str.replace(rf"\b({spanish}|{spanish[:3]})\b\.?", english)
    # Dates with points are written day first everywhere.
    tidy = tidy.str.replace(r"^(\d{1,2})\.(\d{1,2})\.(\d{4})", "$3-$2-$1")
    tidy = tidy.str.replace(r"^(\w+)[-/. ](\w+)[-/. ](\d+)(?:[t ]|$)", "$1-$2-$3 ")
    return (
        tidy.str.replace(r" ?(z|utc|gmt)$", "+00")
        .str.replace(r" ([-+][\d:]+)$", "$1")
        .str.strip_chars_end()
    )
