"""A user's query, and the period that is bound to its :since and :until."""

import re
from collections.abc import Mapping
from datetime import date, timedelta

from calibreport.dates import shift_month
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.options.parameters import Parameters
from calibreport.tally import HISTORY_MONTHS

# The audit itself cuts the period, so the query only has to lose no row of it. Two clocks are at
# most 26 hours apart, so with this margin neither the column's zone nor < against <= matters.
_MARGIN = timedelta(days=2)
# No decision is dated outside these, and every database can compare its times with them.
_EARLIEST, _LATEST = date(1900, 1, 1), date(2200, 1, 1)

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_LITERAL = r"\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"
_QUOTED_NAME = r'"[^"]*"|`[^`]*`'
# A colon after a name or a bracket is a cast, a slice or a struct's field.
_PARAMETER = r"(?<![:\w\])'\"])[:$](?P<parameter>since|until)\b"
_TOKEN = re.compile(
    rf"(?s)(?P<comment>{_COMMENT})|(?P<literal>{_LITERAL})|{_QUOTED_NAME}|{_PARAMETER}"
)
_READING_START = re.compile(r"(?i)[\s(]*(select|with|from|table|values|pivot|unpivot)\b")


@frozen
class Query:
    text: str  # One statement, without comments or a semicolon, so that it can be a subquery.
    period: Mapping[str, date]  # The values of the parameters that it uses.

    @classmethod
    def of(cls, sql: str, flag: str, period: Mapping[str, date]) -> "Query":
        """The connection is what forbids writing. This check only gives a plainer message."""
        text = _TOKEN.sub(lambda token: " " if token["comment"] else token[0], sql)
        text = text.strip().rstrip("; \t\r\n")
        if not _READING_START.match(text) or ";" in _TOKEN.sub("", text):
            raise InputError(
                f"{flag} must be one statement that only reads, such as "
                f'{flag} "SELECT * FROM decisions". Nothing was run.'
            )
        used = {token["parameter"] for token in _TOKEN.finditer(text)}
        return cls(text, {name: day for name, day in period.items() if name in used})

    def spelt(self, placeholder: str) -> str:
        """The text, with each parameter's name put into a database's own placeholder."""

        def respelt(token: re.Match[str]) -> str:
            return placeholder.format(token["parameter"]) if token["parameter"] else token[0]

        return _TOKEN.sub(respelt, self.text)

    @property
    def literals(self) -> list[str]:
        return [token[0] for token in _TOKEN.finditer(self.text) if token["literal"]]


def identifier(name: str) -> str:
    """A name as a query spells it."""
    return '"' + name.replace('"', '""') + '"'


def period_to_read(parameters: Parameters, *, for_labels: bool) -> dict[str, date]:
    """Days that enclose every row that could move the audit's figures."""
    first, last = parameters.first_day, parameters.last_day
    if parameters.month:
        first = date.fromisoformat(f"{shift_month(parameters.month, 1 - HISTORY_MONTHS)}-01")
    # Labels come after the period. And without --as-of, ages are counted to the log's last day.
    if for_labels or (parameters.settled_after and not parameters.as_of):
        last = None
    return {
        "since": max(first, _EARLIEST) - _MARGIN if first else _EARLIEST,
        "until": min(last, _LATEST) + timedelta(days=1) + _MARGIN if last else _LATEST,
    }
