"""Takes the date out of a file's name, however it is spelt.

Taking too little costs a log its history, but taking too much would compare two systems. So a
number counts as a date only in the shape of one, and model-v2, resnet110 and gpt-4o stay whole.
"""

import re
from functools import cache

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
_TIME = rf"(?:t|{_GAP}at{_GAP}|{_GAP})?{_CLOCK}{_ZONE}{_FIELD_END}"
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
    rf"(?:{_YEAR}[-_.\d]*|(?<!\d)(?:19|20)\d?)?[*?](?:[-_.]*[*?]|\d|[-_.]\d+{_FIELD_END})*",
    rf"{_YEAR_LAST}{_TIME}",  # 30-11-2026_06-00
    rf"{_YEAR}{_GAP}{_MONTH}{_GAP}{_DAY}(?:{_TIME}|{_FIELD_END})",  # 2026-11-30T06:00Z
    rf"{_YEAR}{_GAP}?{_MM}{_GAP}?{_DD}{_TIME}",  # 20261130T0600Z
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
# A hole with its brackets and separators, or two of them that make a range.
_HOLES = rf"({_GAP}*)[(\[]?{_HOLE}(?:{_GAP}*(?:to|al?)?{_GAP}*{_HOLE})*[)\]]?({_GAP}*)"


@cache
def without_date(name: str, month: str | None) -> str:
    """The name with its dates and wildcards taken out. `month` is the audited one, as 2026-11."""
    marked = name
    # Only a name with a digit or a wildcard need pay for compiling the patterns.
    for date in _DATES if re.search(r"[\d*?]", name) else ():
        marked = re.sub(rf"(?i){_NUMBER_EDGE}(?:{date}){_NUMBER_EDGE}", _HOLE, marked)
    if _HOLE not in marked:
        marked = re.sub(rf"(?i){_doubtful_date(month)}", _HOLE, marked)
    if _HOLE not in marked:
        return name
    closed = re.sub(rf"(?i){_HOLES}", lambda hole: hole[1] or hole[2], marked)
    return closed.strip("-_. ")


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
