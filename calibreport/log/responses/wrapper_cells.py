"""Makes cells of a field that lies beside the answers, such as the id or the label."""

import re
from collections.abc import Container
from itertools import repeat
from typing import Any, NamedTuple

import polars as pl
from msgspec.json import decode

from calibreport.log.columns.names import normalised
from calibreport.log.columns.paths import opened
from calibreport.log.formats.json.records import FieldPath, as_line, value_at
from calibreport.log.numbering import Numbering, numbered
from calibreport.log.responses.fields import JsonColumn, texts_of

_START_OF_OBJECT = re.compile(r"""\{\s*["'}]""")


class WrapperField(NamedTuple):
    spellings: list[FieldPath]
    # Objects, such as labels for each question, are left as the JSON text that they came in.
    is_raw: bool = False
    is_by_question: bool = False  # A label of answers to questions. Its objects may be JSON text.

    def cells(
        self, written: JsonColumn, call_of_answers: pl.Series, questions: pl.Series
    ) -> pl.Series:
        """The text for each answer, from the value of each call.

        Plain strings, numbers and booleans are read as a column. Python reads only the rest, and
        each of its different values only once for each question.
        """
        lines = written.lines()
        if self.is_raw:
            return self._decoded(lines, call_of_answers, questions)
        line = pl.lit(lines)
        is_odd = line.str.starts_with("{") | line.str.starts_with("[")
        if self.is_by_question:
            is_odd |= line.str.starts_with('"{')
        if written.has_escapes:
            is_odd |= line.str.contains("\\", literal=True)
        text = pl.when(line != "null").then(line.str.strip_chars('"'))
        plain = pl.select(text=text, is_odd=is_odd)
        cells = plain["text"].gather(call_of_answers)
        if not plain["is_odd"].any():
            return cells
        odd_rows = plain["is_odd"].gather(call_of_answers).arg_true()
        odd = self._decoded(lines, call_of_answers.gather(odd_rows), questions.gather(odd_rows))
        return cells.scatter(odd_rows, odd)

    def _decoded(
        self, lines: pl.Series, call_of_answers: pl.Series, questions: pl.Series
    ) -> pl.Series:
        by_value, by_question = Numbering.of(lines), Numbering.of(questions)
        value_of_answers = by_value.numbers.take(call_of_answers.to_numpy())
        pairs = value_of_answers * len(by_question.examples) + by_question.numbers
        numbers, examples = numbered(pairs)
        values = map(_value_of, by_value.values.gather(value_of_answers[examples]))
        if self.is_by_question:
            values = map(opened_label, values)
        asked = set(by_question.values)
        own = map(_for_question, values, questions.gather(examples), repeat(asked))
        return pl.Series(texts_of(list(own)), dtype=pl.String).gather(numbers)


def opened_label(value: Any) -> Any:
    """The object of labels that a text holds, or else the value. A damaged one labels nothing."""
    if type(value) is str and _START_OF_OBJECT.match(value):
        return decode(as_line(opened(value)))
    return value


def _value_of(written: str) -> Any:
    try:
        return decode(written)
    except (ValueError, RecursionError):  # A number is too large, or the nesting too deep.
        return written


def _for_question(value: Any, question: str | None, asked: Container[str]) -> Any:
    """A label may hold a value for each question. One that is no key may be a path into it."""
    if type(value) is not dict:
        return value
    if question in value or not question:
        return value.get(question)
    for key in value:
        if key not in asked and normalised(key) == normalised(question):
            return value[key]
    return value_at(value, tuple(question.split("."))) if "." in question else None
