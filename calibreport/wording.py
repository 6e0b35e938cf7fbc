"""Messages, numbers and dates in the report's language."""

from datetime import date
from decimal import Decimal
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.numbers import format_decimal

from calibreport.grades import Reply, Severity, Verdict
from calibreport.languages import SOURCE_LANGUAGE, catalogues_of, has_words
from calibreport.origin import Fault
from calibreport.ranges import Range

Bounds = tuple[float, float] | None
MISSING = "–"
# A percentage gets a decimal if its interval is narrower than this...
_NARROW = 0.02
# ...or than this, where it lies so near to 0% or 100% that a point is a large part of it.
_NARROW_NEAR_END, _NEAR_END = 0.06, 0.1
# It gets a second within these, and a further one whenever it is ten times nearer and narrower.
_NARROW_IF_TINY, _TINY = 0.003, 0.01
# Stated values are rounded to millionths.
_MOST_PERCENT_DECIMALS = 4
# A range may get this many digits more than its figure, to tell its ends apart.
_MOST_EXTRA_DIGITS = 1
# A longer value would crowd the figures out of a table's row.
_LONGEST_VALUE = 120
_LONGEST_CLASS = 40


class _Withheld(str):
    """A type of its own, so that no cell can be the same object."""


# Stands for a value that shared files may not quote. Test for it with `is`.
WITHHELD = _Withheld("…")


class Wording:
    """Called like gettext's `_`, with the message's {fields} as keywords.

    Babel finds messages by the name `_`, which is why methods here give `self` that name too.
    """

    def __init__(self, lang: str) -> None:
        self.lang = lang
        # The language of the words, as HTML and PDF name it.
        self.tag = lang.replace("_", "-") if has_words(lang) else SOURCE_LANGUAGE
        self.is_translated = bool(catalogues_of(lang))
        self._locale = Locale.parse(lang)
        self._catalogue = _catalogue(lang)
        self._whole_pattern: str = self._locale.decimal_formats[None].pattern.partition(".")[0]
        self._percent_pattern: str = self._locale.percent_formats[None].pattern

    def __call__(self, message: str, /, **fields: object) -> str:
        return self._catalogue.gettext(message).format(**fields)

    def ngettext(self, one: str, many: str, count: float, /, **fields: object) -> str:
        """The message for `count`, which fills the field {n}."""
        message = self._catalogue.ngettext(one, many, round(count))
        return message.format(n=self.count(count), **fields)

    def count(self, number: float | None) -> str:
        return self.decimal(number, 0)

    def rough_count(self, number: float, of: float | None = None) -> str:
        """An estimated count, to two significant digits.

        Given the whole that it is part `of`, it gets more, rather than be rounded up to that.
        """
        for digits in range(2, len(str(round(number))) + 2):
            rough = float(f"{number:.{digits}g}")
            if of is None or round(rough) < of:
                return self.count(rough)
        return self.count(min(number, of or 0))

    def decimal(self, number: float | None, digits: int = 3) -> str:
        if number is None:
            return MISSING
        pattern = f"{self._whole_pattern}.{'0' * digits}".rstrip(".")
        rounded = round(number, digits) + 0  # Adding zero turns -0.0 into 0.0.
        return _formatted(rounded, pattern, self._locale)

    def points(self, gap: float, digits: int = 1) -> str:
        """A difference between two shares, in percentage points."""
        return self.decimal(gap * 100, digits)

    def significant(self, number: float) -> str:
        """A number of any size, to three significant digits."""
        return _formatted(number, "@##", self._locale)

    def number(self, number: float) -> str:
        """A number that the user chose, with all its digits."""
        return format_decimal(number, locale=self._locale, decimal_quantization=False)

    def threshold(self, number: float | None) -> str:
        return MISSING if number is None else _formatted(number, "0.00####", self._locale)

    def percent(self, share: float | None, bounds: Bounds = None) -> str:
        """A percentage with no more digits than its interval supports."""
        return self._percent(share, _supported_decimals(bounds))

    def percent_beside(self, share: float | None, target: float, bounds: Bounds) -> str:
        """As `percent`, with enough digits to show on which side of the target it lies."""
        decimals = _supported_decimals(bounds)
        while share is not None and decimals < _MOST_PERCENT_DECIMALS:
            shown_gap = round(round(share * 100, decimals) - target * 100, _MOST_PERCENT_DECIMALS)
            if shown_gap * (share - target) > 0:
                break
            decimals += 1
        return self._percent(share, decimals)

    def percents_apart(self, real: float, stated: float, bounds: Bounds) -> tuple[str, str]:
        """A measured and a stated share, with enough digits that their ratio can be read off."""
        decimals = _supported_decimals(bounds)
        while decimals < _MOST_PERCENT_DECIMALS:
            if round(real * 100, decimals) != round(stated * 100, decimals):
                break
            decimals += 1
        # The stated share is no estimate, so it may keep two digits however wide the interval is.
        is_finer = 0 < stated * 100 < 10 ** (1 - decimals)
        stated_text = self.rough_percent(stated) if is_finer else self._percent(stated, decimals)
        return self._percent(real, decimals), stated_text

    def rough_percent(self, share: float) -> str:
        """A percentage to two significant digits."""
        return self.stated_percent(float(f"{share:.2g}"))

    def fine_percent(self, share: float | None) -> str:
        """A percentage with one decimal, whatever its interval."""
        return self._percent(share, 1)

    def stated_percent(self, share: float | None) -> str:
        """A percentage that the user chose, with all its digits."""
        if share is None:
            return MISSING
        return self._with_percent_sign(share * 100, "#" * _MOST_PERCENT_DECIMALS)

    def percent_range(self, bounds: Bounds) -> str:
        if bounds is None:
            return MISSING
        low, high = bounds
        # An end that is this near to 0% or 100% is rounded outwards, to spare a row of zeros.
        slack = (high - low) / 100
        low, high = 0 if low < slack else low, 1 if 1 - high < slack else high
        return self.between(self.percent(low, bounds), self.percent(high, bounds))

    def decimal_range(self, bounds: Bounds, digits: int = 3) -> str:
        if bounds is None:
            return MISSING
        low, high = bounds
        digits = _digits_apart(low, high, digits, digits + _MOST_EXTRA_DIGITS)
        return self.between(self.decimal(low, digits), self.decimal(high, digits))

    def between(self, low: str, high: str) -> str:
        """A range whose ends read the same is that one value."""
        _ = self
        return low if low == high else _("{low} to {high}", low=low, high=high)

    def unproven_gap(self, stated: float, bounds: Bounds) -> str:
        """A gap that is no finding. Findings take more evidence than a likely range does."""
        _ = self
        low, high = bounds or (0, 1)
        return _("may be chance") if low <= stated <= high else _("possibly off")

    def day(self, day: str | date, pattern: str = "d MMMM y") -> str:
        if isinstance(day, str):
            day = date.fromisoformat(day)
        # Babel's own long form is American for English, and right for other languages.
        if self.lang == "en":
            return format_date(day, pattern, self._locale)
        if "y" in pattern:
            return format_date(day, "long", self._locale)
        return format_skeleton(pattern.replace(" ", ""), day, locale=self._locale)

    def month(self, month: str, skeleton: str = "yMMMM") -> str:
        return format_skeleton(skeleton, date.fromisoformat(f"{month}-01"), locale=self._locale)

    def period(self, period: str) -> str:
        """An audit's period, as `Results.period` spells it."""
        _ = self
        if period == "undated":
            return _("Undated decisions")
        if "_" not in period:
            return self.month(period)
        first, last = period.split("_")
        return self.between(self.day(first), self.day(last))

    def language(self, lang: str) -> str:
        return Locale.parse(lang).get_display_name(self._locale) or lang

    def verdict(self, verdict: str) -> str:
        _ = self
        return {
            Verdict.WELL_CALIBRATED: _("Well calibrated"),
            Verdict.NEEDS_ATTENTION: _("Needs attention"),
            Verdict.MISLEADING: _("Misleading"),
            Verdict.INCONCLUSIVE: _("Inconclusive"),
        }[Verdict(verdict)]

    def reply(self, reply: Reply, scope: str) -> str:
        """An answer to "can we trust the stated confidence?", and what it is limited to."""
        _ = self
        text = {
            Reply.YES: _("Yes. It is well calibrated."),
            Reply.MISLEADING: _("No. It is misleading."),
            Reply.RISK_FAR_LARGER: _("No. The risk is far larger than it states."),
            Reply.TOO_EARLY: _("It is too early to say."),
            Reply.TOO_EARLY_WITH_FAULT: _(
                "It is too early to say, but one fault is already clear."
            ),
            Reply.NEEDS_ATTENTION: _("Only partly. It needs attention."),
            Reply.NOT_EVERYWHERE: _("Not everywhere."),
            Reply.NOT_WHERE_APPROVED: _("Not for the decisions that skip review."),
            Reply.MISJUDGES_SMALL_RISKS: _("Only partly. It misjudges small risks."),
            Reply.NO_RANKING: _("Only partly. It does not tell cases apart."),
            Reply.LESS_RELIABLE: _("Only partly. It has become less reliable."),
            Reply.ONLY_AVERAGE_KNOWN: _("On average. For the rest, see the report."),
        }[reply]
        return f"{text.removesuffix('.')} ({scope})." if scope else text

    def measure(self, measure: str) -> str:
        """The name of what a chart follows from month to month."""
        _ = self
        return {
            "ece": _("Calibration error"),
            "error_rate": _("Wrong, of what goes through"),
            "gap": _("How much it overstates"),
            "accuracy": _("Share of right decisions"),
            "coverage": _("Share that goes through"),
            "mean_confidence": _("The average stated confidence"),
            "share": _("Share of all decisions"),
        }[measure]

    def severity(self, severity: str) -> str:
        _ = self
        return {
            Severity.CRITICAL: _("Critical"),
            Severity.WARNING: _("Warning"),
            Severity.INFO: _("Note"),
        }[Severity(severity)]

    def fault(self, reason: str) -> str:
        """Why rows were left out, given a `LeftOut.reason`."""
        _ = self
        return {
            Fault.FAILED_CALL: _("Failed call, with no answers"),
            Fault.NO_RESPONSE: _("Record with no response that could be read"),
            Fault.NO_VERDICT: _("Answer that is neither right nor wrong"),
            Fault.NO_PROBABILITY: _("Answer without probabilities"),
            Fault.REFUSAL: _("Refusal to answer"),
            Fault.CUT_OFF: _("Answer that was cut off"),
            Fault.FILTERED: _("Answer stopped by a content filter"),
            Fault.NO_ANSWER: _("Reply without the expected answer"),
            Fault.OTHER_TOKENS: _("Probabilities that belong to another text"),
            Fault.UNLIKELY_TOKEN: _("Answer too unlikely for the service to give its probability"),
            Fault.NO_ITEMS: _("Record without items, or empty item"),
            Fault.BAD_LINE: _("Unreadable line"),
            Fault.EXTRA_FIELDS: _("More fields than the header"),
            Fault.BAD_TIME: _("Missing or unreadable time"),
            Fault.BAD_CONFIDENCE: _("Missing or unreadable confidence"),
            Fault.OUT_OF_RANGE: _("Confidence out of range"),
            Fault.BAD_ROUTE: _("Unusable routing value"),
            Fault.BAD_WEIGHT: _("Unusable weight"),
            Fault.BAD_COUNT: _("Unusable count"),
            Fault.BAD_OUTCOME: _("Outcome that is neither yes nor no"),
            Fault.NO_PREDICTION: _("Missing predicted class"),
            Fault.UNKNOWN_LEVEL: _("Label that names an unknown level"),
            Fault.CONTRADICTION: _("Contradictory outcomes"),
            Fault.SHARED_LABEL: _("One label for several decisions"),
            Fault.BAD_SUM: _("Class probabilities that do not sum to 1"),
            Fault.BAD_PROBABILITIES: _("Missing or unusable class probabilities"),
            Fault.UNKNOWN_CLASS: _("Predicted class without a probability"),
        }[Fault[reason.upper()]]

    def segment(self, column: str, value: str) -> str:
        _ = self
        if value is WITHHELD:
            return _("one value of {column}", column=column)
        if isinstance(value, Range):
            return _("{column} {range}", column=column, range=self.segment_value(value))
        return f"{column} {self.quoted_value(value)}"

    def quoted_value(self, value: str) -> str:
        _ = self
        text = self.segment_value(value)
        return _("“{value}”", value=text) if value else text

    def segment_value(self, value: str) -> str:
        _ = self
        if isinstance(value, Range):
            return self._range(value)
        if not value:
            return _("(blank)")
        return value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 1] + "…"

    def class_name(self, name: str) -> str:
        """Shorter than a segment's value, so that a page has room for all the tables of classes."""
        if len(name) <= _LONGEST_CLASS:
            return self.segment_value(name)
        # Long names are often paths through a taxonomy, which differ at the end.
        return name[: _LONGEST_CLASS // 3] + "…" + name[-(_LONGEST_CLASS * 2 // 3) :]

    def _range(self, numbers: Range) -> str:
        _ = self

        def edge(number: float | None) -> str:
            # A number of four digits may be a year.
            pattern = "#,##0.#" if abs(number or 0) >= 10_000 else "0.#"
            return format_decimal(number or 0, pattern, self._locale, decimal_quantization=False)

        if numbers.low is None:
            return _("under {high}", high=edge(numbers.high))
        if numbers.high is None:
            return _("{low} or more", low=edge(numbers.low))
        return self.between(edge(numbers.low), edge(numbers.high))

    def _percent(self, share: float | None, decimals: int) -> str:
        if share is None:
            return MISSING
        # More decimals are added where rounding would give a false 0% or 100%.
        while 0 < share < 1 and decimals < _MOST_PERCENT_DECIMALS:
            if round(share * 100, decimals) not in (0, 100):
                break
            decimals += 1
        return self._with_percent_sign(share * 100, "0" * decimals)

    def _with_percent_sign(self, points: float, decimals: str) -> str:
        """`decimals` is that part of a number pattern: 0 for a digit, # for an optional one."""
        rounded = round(points, len(decimals)) + 0  # Adding zero turns -0.0 into 0.0.
        # A locale's pattern has no decimals, and its only 0 is the units.
        pattern = self._percent_pattern.replace("0", f"0.{decimals}".rstrip("."))
        return _formatted(Decimal(str(rounded)) / 100, pattern, self._locale)


@lru_cache(maxsize=4096)
def _formatted(number: float | Decimal, pattern: str, locale: Locale) -> str:
    """Babel is slow, and a report has over a thousand numbers, most of them more than once."""
    return format_decimal(number, pattern, locale)


def _supported_decimals(bounds: Bounds) -> int:
    if bounds is None:
        return 0
    low, high = bounds
    middle = (low + high) / 2
    from_end, width = min(middle, 1 - middle), high - low
    if width >= (_NARROW_NEAR_END if from_end < _NEAR_END else _NARROW):
        return 0
    decimals = 1
    while from_end < _TINY and 0 < width < _NARROW_IF_TINY and decimals < _MOST_PERCENT_DECIMALS:
        decimals, from_end, width = decimals + 1, from_end * 10, width * 10
    most = min(decimals + _MOST_EXTRA_DIGITS, _MOST_PERCENT_DECIMALS)
    return _digits_apart(low * 100, high * 100, decimals, most)


def _digits_apart(low: float, high: float, fewest: int, most: int) -> int:
    """The decimals that show two numbers to differ, or `fewest` if not even `most` do."""
    enough = (n for n in range(fewest, most + 1) if round(low, n) != round(high, n))
    return next(enough, fewest)


@cache
def _catalogue(lang: str) -> NullTranslations:
    """Compiled on the spot, so that a new language is one .po file and no build step."""
    chain = NullTranslations()
    for path in catalogues_of(lang):
        from babel.messages.mofile import write_mo
        from babel.messages.pofile import read_po

        with path.open("rb") as source:
            messages = read_po(source)
        # Babel would fill an untranslated plural with English, and hide the next catalogue's.
        for message in [one for one in messages if one.pluralizable and not any(one.string or ())]:
            messages.delete(message.id)
        compiled = BytesIO()
        write_mo(compiled, messages)
        chain.add_fallback(GNUTranslations(BytesIO(compiled.getvalue())))
    return chain
