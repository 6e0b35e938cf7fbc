"""Messages, numbers and dates in the report's language."""

from datetime import date
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.numbers import format_decimal

from calibreport.resources import LOCALES

Bounds = tuple[float, float] | None
MISSING = "–"


class Wording:
    """Called like gettext's `_`, with the message's {fields} as keywords."""

    def __init__(self, lang: str) -> None:
        self.lang, self._locale = lang, Locale.parse(lang)
        self._catalogue = _catalogue(lang)
        self._percent_pattern: str = self._locale.percent_formats[None].pattern

    def __call__(self, message: str, /, **fields: object) -> str:
        return self._catalogue.gettext(message).format(**fields)

    def ngettext(self, one: str, many: str, count: float, /, **fields: object) -> str:
        """The message for `count`, which fills the field {n}."""
        return self._catalogue.ngettext(one, many, round(count)).format(
            n=self.count(count), **fields
        )

    def count(self, number: float | None) -> str:
        return self.decimal(number, 0)

    def decimal(self, number: float | None, digits: int = 3) -> str:
        if number is None:
            return MISSING
        return format_decimal(
            round(number, digits) + 0, ("#,##0." + "0" * digits).rstrip("."), self._locale
        )

    def threshold(self, number: float | None) -> str:
        return MISSING if number is None else format_decimal(number, "0.00####", self._locale)

    def percent(self, share: float | None, bounds: Bounds = None) -> str:
        """A percentage with no more digits than its interval supports, but never a false 0% or 100%."""
        if share is None:
            return MISSING
        digits = _digits(bounds)
        while 0 < share < 1 and round(share * 100, digits) in (0, 100) and digits < 3:
            digits += 1
        return self._percent_pattern.replace("#,##0", self.decimal(share * 100, digits))

    def stated_percent(self, share: float) -> str:
        """A percentage that the user chose, with all its digits."""
        return self._percent_pattern.replace(
            "#,##0", format_decimal(share * 100, "0.####", self._locale)
        )

    def percent_range(self, bounds: Bounds) -> str:
        if bounds is None:
            return MISSING
        return self.between(self.percent(bounds[0], bounds), self.percent(bounds[1], bounds))

    def decimal_range(self, bounds: Bounds, digits: int = 3) -> str:
        return (
            MISSING
            if bounds is None
            else self.between(*(self.decimal(end, digits) for end in bounds))
        )

    def between(self, low: str, high: str) -> str:
        _ = self
        return _("{low} to {high}", low=low, high=high)

    def day(self, day: str | date, form: str = "d MMMM y") -> str:
        day = date.fromisoformat(day) if isinstance(day, str) else day
        return format_date(
            day, form if self.lang == "en" else "long" if "y" in form else form, self._locale
        )

    def month(self, month: str, skeleton: str = "yMMMM") -> str:
        return format_skeleton(skeleton, date.fromisoformat(f"{month}-01"), locale=self._locale)

    def period(self, period: str) -> str:
        """An audit's period, as `Results.period` spells it."""
        _ = self
        if period == "undated":
            return _("Undated decisions")
        return (
            self.between(*map(self.day, period.split("_"))) if "_" in period else self.month(period)
        )

    def verdict(self, verdict: str) -> str:
        _ = self
        return {
            "well_calibrated": _("Well calibrated"),
            "needs_attention": _("Needs attention"),
            "misleading": _("Misleading"),
            "inconclusive": _("Inconclusive"),
        }[verdict]

    def severity(self, severity: str) -> str:
        _ = self
        return {"critical": _("Critical"), "warning": _("Warning"), "info": _("Note")}[severity]

    def segment(self, column: str, value: str) -> str:
        return f"{column} = {self.segment_value(value)}"

    def segment_value(self, value: str) -> str:
        _ = self
        return (value if len(value) <= 120 else value[:119] + "…") or _("(blank)")


def _digits(bounds: Bounds) -> int:
    if bounds is None:
        return 0
    width, middle = bounds[1] - bounds[0], sum(bounds) / 2
    return int(width < 0.02 or (min(middle, 1 - middle) < 0.1 and width < 0.06))


@cache
def _catalogue(lang: str) -> NullTranslations:
    """Compiled on the spot, so that a new language is one .po file and no build step."""
    if lang == "en":
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with (LOCALES / f"{lang}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))
