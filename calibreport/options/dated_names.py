"""Takes the period's date out of a file's name, however it is spelt.

Taking too little costs a log its history, but taking too much would compare two systems. So a
number counts as a date only in the shape of one, and model-v2, resnet110 and gpt-4o stay whole.
And only one date goes: any other may be a version, as in gpt-4o-2024-08-06_2026-11.
"""

import re
from dataclasses import replace
from functools import cache

from calibreport.frozen import frozen

# Each month in English and Spanish, with its abbreviations; then in French, German, Italian and
# Portuguese, whose abbreviations are too often words, such as "set" and "out".
_MONTH_NAMES = (
    "january|jan|enero|ene|janvier|januar|gennaio|janeiro",
    "february|feb|febrero|f[ée]vrier|februar|febbraio|fevereiro",
    "march|mar|marzo|mars|m(?:ä|ae)rz|mar[çc]o",
    "april|apr|abril|abr|avril|aprile",
    "may|mayo|mai|maggio|maio",
    "june|jun|junio|juin|juni|giugno|junho",
    "july|jul|julio|juillet|juli|luglio|julho",
    "august|aug|agosto|ago|ao[ûu]t",
    "september|sept?|sep?tiembre|septembre|settembre|setembro",
    "october|oct|octubre|octobre|oktober|ottobre|outubro",
    "november|nov|noviembre|novembre|novembro",
    "december|dec|diciembre|dic|d[ée]cembre|dezember|dicembre|dezembro",
)

_LETTER = r"[^\W\d_]"
_GAP = r"[-_. ]"
# A word's edge: there is no letter beyond it, or the case changes there, as in ticketsNov.
_CASE_CHANGE = r"(?-i:(?<=[a-z])(?=[A-Z]))"
_WORD_START = rf"(?:(?<!{_LETTER})|{_CASE_CHANGE})"
_WORD_END = rf"(?:(?!{_LETTER})|{_CASE_CHANGE})"
# Any place but the middle of a number.
_NUMBER_EDGE = r"(?!(?<=\d)\d)"
# A short number is a whole field, and not the 2 of v2 or the 7 of 7b.
_FIELD_START = r"(?<![^\W_])"
_FIELD_END = r"(?![^\W_])"

_YEAR = r"(?:19|20)\d\d"
_MM = r"(?:0[1-9]|1[0-2])"
_DD = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH = rf"(?:{_MM}|[1-9])"
_DAY = rf"(?:{_DD}|[1-9])"
_ORDINAL = r"(?:st|nd|rd|th)"
_MONTH_WORD = rf"{_WORD_START}(?:{'|'.join(_MONTH_NAMES)}){_WORD_END}"
_OF = rf"(?:{_GAP}(?:of|del?){_GAP}|[-_., ']*)"
_CLOCK = r"(?:[01]\d|2[0-3])(?:[-_.:h]?[0-5]\d){0,2}(?:\.?\d{3,9})?"
_ZONE = rf"(?:{_GAP}?[ap]m)?(?:{_GAP}?(?:z|utc|gmt)|[+-]\d\d:?\d\d)?"
# The 2026-11 after a day is another date, and not 20:26:11.
_NO_DATE = rf"(?!{_YEAR}{_GAP}{_MM})"
_TIME = rf"(?:t|{_GAP}at{_GAP}|{_GAP})?{_NO_DATE}{_CLOCK}{_ZONE}{_FIELD_END}"
# A single digit starts a date only where it cannot be a version, as in gpt-4-nov-2026.
_LONE_DIGIT = r"(?<![-.])[1-9]"
_YEAR_LAST = rf"{_FIELD_START}(?:{_DD}|{_LONE_DIGIT})(?P<gap>{_GAP}){_DAY}(?P=gap){_YEAR}"
_DAY_BEFORE_WORD = (
    rf"{_FIELD_START}(?:(?:{_DD}|{_DAY}{_ORDINAL}){_OF}|{_LONE_DIGIT}[- ]|\d(?:{_GAP}de{_GAP})?)"
)
_MONTH_WORDS = rf"(?:{_DAY_BEFORE_WORD})?{_MONTH_WORD}(?:{_GAP}{_MONTH_WORD})?"

# In order: where two readings overlap, as in shard-10-2026-11, the earlier one wins.
_DATES = (
    # A pattern's wildcards, with any part of a date beside them: 2026-1?-*, 20*, *-2026
    rf"(?:{_YEAR}(?:(?!{_GAP}{_YEAR}[-_.*?])[-_.\d])*|(?<!\d)(?:19|20)\d?)?"
    rf"[*?](?:[-_.]*[*?]|\d|[-_.]\d+{_FIELD_END})*",
    rf"(?<!20\d\d{_GAP}){_YEAR_LAST}{_TIME}",  # 30-11-2026_06-00
    rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}(?:{_TIME}|{_FIELD_END})",  # 2026-11-30T06:00Z
    rf"{_YEAR}{_GAP}?{_MM}(?!{_GAP}{_YEAR}){_GAP}?{_DD}{_TIME}",  # 20261130T0600Z
    rf"{_YEAR}{_MM}{_DD}",  # 20261130
    rf"{_MONTH_WORDS}(?:{_OF}{_DAY}{_ORDINAL}?)?{_OF}{_YEAR}(?:{_TIME})?",  # Nov 30, 2026
    rf"{_YEAR}{_GAP}?{_MONTH_WORD}(?:{_GAP}?{_DAY}(?:{_TIME}|{_FIELD_END}))?",  # 2026-Nov-30
    rf"{_YEAR}(?:[-_. m]?{_MM}|{_GAP}\d{_FIELD_END})",  # 2026-11, 202611, 2026M11
    rf"{_YEAR}年{_MONTH}月(?:{_DAY}日)?",
    rf"{_YEAR}{_GAP}?(?:[qh]|w|week{_GAP}?)\d\d?{_FIELD_END}",  # 2026-Q4, 2026-W48
    rf"{_FIELD_START}(?:[qh]|w|week{_GAP}?)\d\d?{_GAP}?{_YEAR}",  # Q4-2026
    _YEAR_LAST,  # 30.11.2026, 11-30-2026
    rf"{_FIELD_START}(?:{_DD}{_DD}|{_MM}{_GAP}?){_YEAR}(?:{_TIME})?",  # 30112026, 11-2026
    rf"{_MONTH_WORDS}[-_. ']?\d\d{_ORDINAL}?{_FIELD_END}",  # Nov26, 30-Nov-26
    rf"{_FIELD_START}(?:\d\d{_GAP}{_MM}|{_MM}{_GAP}{_DD}){_GAP}\d\d{_FIELD_END}",  # 30-11-26
    rf"{_FIELD_START}1[5-9]\d{{8}}(?:\d{{3}})?",  # Seconds or milliseconds since 1970
    # A year by itself must be recent, or it is more likely a size, such as 2000 or 2048.
    rf"{_FIELD_START}20[1-3]\d{_FIELD_END}",
)
# Stands where a date was. No file's name can hold it.
_HOLE = "\0"
# A hole with its brackets and separators, or several of them in a row.
_HOLES = rf"({_GAP}*)[(\[]?{_HOLE}(?:{_GAP}*{_HOLE})*[)\]]?({_GAP}*)"
_RANGE_WORD = rf"(?i){_GAP}*(?:to|al?){_GAP}*"
_WILDCARD = r"[*?]"


@frozen
class _Date:
    """A date or a range of dates in a name."""

    start: int
    end: int
    text: str  # Of a range, that of its last date.
    first_month: str  # The months that it may stand for, as 2026-11.
    last_month: str

    @property
    def is_whole_year(self) -> bool:
        return re.fullmatch(rf"{_YEAR}[-_.*?]*", self.text) is not None

    def may_hold(self, month: str) -> bool:
        """A file may also be named after the later day on which it was exported."""
        return month <= self.last_month and not (self.is_whole_year and month < self.first_month)


@cache
def without_date(name: str, month: str | None, *, is_one_of_many: bool = False) -> str:
    """The name without its wildcards and the period's date. `month` is the audited one.

    A date before that month cannot be the period's, unless other files hold the rest of the log.
    """
    dates = _with_ranges_joined(_dates_in(name, month), name, month)
    spans, candidates = [], []
    for date in dates:
        may_be_period = month is None or is_one_of_many or date.may_hold(month)
        wildcard = re.search(_WILDCARD, date.text)
        if wildcard:
            spans.append((date.start + (0 if may_be_period else wildcard.start()), date.end))
        elif may_be_period:
            candidates.append(date)
    if candidates:
        period = max(candidates, key=lambda date: _likeness_to_period(date, month))
        spans.append((period.start, period.end))
    if not spans:
        return name

    marked = name
    for start, end in sorted(spans, reverse=True):
        marked = marked[:start] + _HOLE + marked[end:]
    closed = re.sub(_HOLES, lambda hole: hole[1] or hole[2], marked)
    return closed.strip("-_. ")


def _dates_in(name: str, month: str | None) -> list[_Date]:
    """From left to right."""
    patterns = []
    # Only a name with a digit or a wildcard need pay for compiling the patterns.
    if re.search(r"[\d*?]", name):
        # After a day, the audited month's 202611 is no time either.
        after_day = [rf"(?<=\d{_GAP}){month.replace('-', '')}{_FIELD_END}"] if month else []
        patterns = [rf"{_NUMBER_EDGE}(?:{date}){_NUMBER_EDGE}" for date in (*after_day, *_DATES)]
    found = []
    unread = name
    for pattern in patterns:
        for match in re.finditer(f"(?i){pattern}", unread):
            found.append(match)
            unread = unread[: match.start()] + _HOLE * len(match[0]) + unread[match.end() :]
    dates = [_Date(*match.span(), match[0], *_months_of(match[0])) for match in found]
    if not any(month is None or date.may_hold(month) for date in dates):
        for match in re.finditer(f"(?i){_doubtful_date(month)}", unread):
            dates.append(_Date(*match.span(), match[0], *_months_of(match[0])))
    return sorted(dates, key=lambda date: date.start)


def _months_of(date: str) -> tuple[str, str]:
    """The first and last month that a date may stand for. What it leaves in doubt stays open."""
    year = re.search(rf"(?<!\d){_YEAR}(?!{_YEAR}(?!\d))|{_YEAR}(?!\d)", date)
    is_timestamp = re.fullmatch(r"1\d{9,}", date)
    if year is None or is_timestamp:
        return "0000-01", "9999-12"
    numbers = [
        number
        for number, words in enumerate(_MONTH_NAMES, start=1)
        if re.search(rf"(?i){_WORD_START}(?:{words}){_WORD_END}", date)
    ]
    after_year = re.match(rf"(?i){_YEAR}[-_. m]?({_MM})", date)
    before_year = re.fullmatch(rf"({_MM}){_GAP}?{_YEAR}", date)
    digits = after_year or before_year
    if digits and not numbers:
        numbers = [int(digits[1])]
    return f"{year[0]}-{min(numbers, default=1):02}", f"{year[0]}-{max(numbers, default=12):02}"


def _with_ranges_joined(dates: list[_Date], name: str, month: str | None) -> list[_Date]:
    joined: list[_Date] = []
    for date in dates:
        if joined and _is_range(joined[-1], date, name, month):
            first = joined.pop()
            joined.append(replace(date, start=first.start, first_month=first.first_month))
        else:
            joined.append(date)
    return joined


def _is_range(first: _Date, last: _Date, name: str, month: str | None) -> bool:
    """Without a word such as "to", both must be spelt alike and start in the same month."""
    between = name[first.end : last.start]
    if re.fullmatch(_RANGE_WORD, between):
        return True
    is_adjacent = re.fullmatch(f"{_GAP}*", between) is not None
    is_spelt_alike = re.sub(r"\d", "0", first.text) == re.sub(r"\d", "0", last.text)
    return is_adjacent and is_spelt_alike and first.first_month in (month, last.first_month)


def _likeness_to_period(date: _Date, month: str | None) -> tuple[bool, bool, str, int, int]:
    """Higher for a date that has the audited month, then for the latest, then for the shortest."""
    has_month = month is not None and date.first_month <= month <= date.last_month
    return not date.is_whole_year, has_month, date.first_month, -len(date.text), date.start


def _doubtful_date(month: str | None) -> str:
    """Spellings that might be something else, as in march_madness or model-2611.

    A month's name is a date at the end of a name. Otherwise they must be the audited month.
    """
    spellings = [rf"{_MONTH_WORDS}$"]
    if month:
        yy, mm = month[2:4], month[5:]
        spellings += [
            rf"{_WORD_START}(?:{_MONTH_NAMES[int(mm) - 1]}){_WORD_END}",
            rf"{_FIELD_START}(?:{yy}{_GAP}?{mm}{_DD}?|{_DD}?{mm}{_GAP}?{yy}){_FIELD_END}",
        ]
    return "|".join(spellings)
