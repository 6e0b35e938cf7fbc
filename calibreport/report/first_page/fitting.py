"""Keeps the first page to its words and its sheet, by leaving out what later pages say anyway."""

import math
import re
from collections.abc import Callable
from enum import StrEnum

from markupsafe import Markup

from calibreport.analysis.finding import Finding
from calibreport.analysis.results import Results
from calibreport.report.first_page.actions import Step
from calibreport.report.first_page.flows import Flow
from calibreport.report.first_page.news import News

_MOST_WORDS = 300
# The PDF adds the page's number, as in "1 / 6", and a slanted word is read in pieces.
_WORDS_IN_FOOTER = 6
# A long name takes the room of a word for every so many letters.
_LETTERS_IN_WORD = 14
# However much the user writes above the answer, it keeps this many words.
_FEWEST_WORDS = 190
_TAG = re.compile(r"<[^>]*>")
# On paper: the lines that the page has besides those that it always needs, and a line's size.
_LINES, _LINE_INCHES, _LETTERS_IN_LINE = 39.3, 0.2, 88
# What these parts take up, in lines.
_HEADING, _BAR, _SMALL_CHART, _NOTICE = 2.2, 2.3, 6.2, 0.8


class Extra(StrEnum):
    """What the page can do without, from the most wanted to the least."""

    SECOND_ACTION = "second_action"
    CHART_KEY = "chart_key"
    THIRD_ACTION = "third_action"
    CHANGE_CHART = "change_chart"
    MEANING_OF_ECE = "meaning_of_ece"
    WHY_NO_ADVICE = "why_no_advice"
    PROMISED_ERRORS = "promised_errors"
    FURTHER_REASONS = "further_reasons"
    ERROR_RANGE = "error_range"
    MORE_CHANGES = "more_changes"
    DOUBTS_ON_ECE = "doubts_on_ece"


def fitted(render: Callable[[set[Extra]], str], masthead: str) -> str:
    """The page with every extra that fits under this masthead."""
    room = max(_MOST_WORDS - _WORDS_IN_FOOTER - _length(masthead), _FEWEST_WORDS)
    whole = render(set(Extra))
    if _length(whole) <= room:
        return whole
    kept: set[Extra] = set()
    for extra in Extra:
        if _length(render(kept | {extra})) <= room:
            kept.add(extra)
    return render(kept)


def room_for_diagram(
    results: Results,
    lead: str,
    flows: list[Flow],
    news: News,
    cause: Finding | None,
    steps: list[Step],
) -> float:
    """The height in inches that the other parts leave."""
    options = results.parameters
    used = _lines(options.title or results.name, 0.5) + _lines(options.organisation or "")
    used += _lines(results.answer.text, 0.66) + _lines(lead, 0.9) - 3
    used += _lines(options.notes or "") + options.synthetic + 2 * bool(options.rerun_of)
    used += _NOTICE * sum(map(bool, (options.notes, options.synthetic, options.rerun_of)))
    used += bool(options.where or options.author or "_" in results.period)  # A long second line.
    if flows:
        is_wordy = results.counting.mode.states_event
        used += options.target_error is not None and results.advice is None
        used += _HEADING + 1.6 + len(flows) * (_BAR + 2 * is_wordy)
    told = f"{news.text} {news.more}"
    used += (
        max(_HEADING + _lines(told, 0.5), _SMALL_CHART) if news.chart else _HEADING + _lines(told)
    )
    if cause:
        used += _HEADING + _lines(cause.text)
    for step in steps:
        texts = (step.before, step.action, step.after, step.further)
        used += 0.3 + sum(_lines(text, 0.9) for text in texts)
    return (_LINES - used) * _LINE_INCHES


def _lines(text: str, width: float = 1) -> float:
    """`width` is a share of the letters that a whole line of ordinary text holds."""
    return sum(math.ceil(len(line) / (_LETTERS_IN_LINE * width)) for line in text.split("\n"))


def _length(html: str) -> int:
    words = Markup(_TAG.sub(" ", html)).unescape().split()
    return sum(math.ceil(len(word) / _LETTERS_IN_WORD) for word in words)
