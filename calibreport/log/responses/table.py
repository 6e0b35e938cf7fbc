"""Raw responses, bare or in the user's own wrapper, as a table with one row for each answer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout, cell_of, filter_cell
from calibreport.log.columns.names import (
    TRUTH_NAMES,
    USUAL_NAMES,
    leaf_name,
)
from calibreport.log.columns.roles import find_layout
from calibreport.log.formats.json.records import FieldPath, JsonRecords, as_line, value_at
from calibreport.log.formats.table import Selection, Table, are_numbers, batch_of
from calibreport.log.responses.protocol import (
    Answer,
    Reader,
    ResponseFormat,
    answer_in,
    field_of_each,
    text_of,
)
from calibreport.options.parameters import Parameters
from calibreport.origin import Role

if TYPE_CHECKING:
    from calibreport.log.responses.calls import CallReader

# Every batch of answers has these cells beside the selected ones.
KIND, FORM, OPTIONS, LEVELS, IS_ROUTED = "kind", "form", "options", "levels", "is_routed"

_ANSWER_TYPES = pl.Schema(
    {
        "question": pl.String,
        KIND: pl.String,
        FORM: pl.String,
        "predicted": pl.String,
        "probability": pl.Float64,
        "routed": pl.Float64,
        OPTIONS: pl.Int32,
        LEVELS: pl.String,
        "fault": pl.Int8,
        "position": pl.Int32,
    }
)
# The text, and the Python objects of the records in hand, stay in the processor's cache. That makes
# decoding about three times as fast.
_BLOCK_BYTES = 2**19
_LINES_AT_ONCE = 64
_LINES_IN_PART = 2**14  # Enough to be worth the calls to Polars.
_SEVERAL_ANSWERS = {
    Detail.QUESTION: "several questions. Write it as an object with a value for each question, or "
    "choose the one that it is for with --where question=NAME.",
    Detail.CHOICE: "several choices. Give the true answer with --actual, or choose the one that "
    "it is for with --where choice_index=0.",
}


class ResponseTable(Table):
    def __init__(
        self, records: JsonRecords, format: ResponseFormat, reader: Reader, paths: list[FieldPath]
    ) -> None:
        self.name = records.name
        self.format = format
        self.roles = reader.roles
        self._records = records
        self._reader = reader
        self._content_paths = paths
        self._wrapper = {
            name: spellings
            for name, spellings in records.fields.items()
            if self._is_wrapper_field(spellings[0])
        }
        self._wrapper["model"] = [*((*path[:-1], "model") for path in paths), ("model",)]
        self._fallbacks = {}
        # A file of failed calls has the fields of the others, though none of its records does.
        has_content = any(".".join(path) in records.fields for path in paths)
        for role, spellings in reader.fallbacks.items():
            if not has_content or any(".".join(path) in records.fields for path in spellings):
                self._fallbacks[role] = ".".join(spellings[0])
                self._wrapper[self._fallbacks[role]] = list(spellings)
        self.columns = list(dict.fromkeys([*reader.columns, *self._wrapper]))

    def layout(self, header: Header, parameters: Parameters) -> Layout:
        """The header is this table's own, with any keys of its partition."""
        if parameters.predicted:
            parameters = replace(parameters, predicted=self.roles[Role.PREDICTED])
        has_time = parameters.time or header.matching(USUAL_NAMES[Role.TIME])
        if not has_time:
            parameters = replace(parameters, time=self._fallbacks.get(Role.TIME))
        layout = find_layout(header, parameters, self.roles)
        if Role.ID in self._fallbacks and not layout.has(Role.ID):
            parameters = replace(parameters, id=(self._fallbacks[Role.ID],))
            layout = find_layout(header, parameters, self.roles)

        segments, details = dict(layout.segments), dict(layout.details)
        always = [Detail.QUESTION, Detail.MODEL] if self.format.has_questions else [Detail.MODEL]
        segments |= {name.value: name.value for name in always if name not in segments.values()}
        if Detail.CHOICE in self._reader.columns:
            details[Detail.CHOICE] = Detail.CHOICE.value
        return replace(layout, segments=segments, details=details)

    @property
    def questions(self) -> list[str]:
        """Those of the sampled records. A format without any may have a named field as its one."""
        answers = [answer for call in self._sampled_calls() for answer in call]
        return list(dict.fromkeys(answer.question for answer in answers if answer.question))

    @property
    def regular_columns(self) -> list[str]:
        own = tuple(".".join(path) + "." for path in self._reader.bookkeeping)
        return [
            name
            for name in self._records.regular_fields()
            if name in self._wrapper
            and (name == self._fallbacks.get(Role.ID) or not f"{name}.".startswith(own))
        ]

    def holds_numbers(self, column: str) -> bool:
        if column in self._reader.columns:
            return self._reader.predicts_numbers
        return are_numbers(_values(self._records.sample, self._wrapper[column]))

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        self._refuse_one_label_for_all(selection)
        derived = self._reader.columns
        wrapped = {name: self._wrapper[name] for name in selection.values() if name not in derived}
        first_line = 1
        for part in self._parts(wrapped):
            answers = _as_frame(part.answers)
            call_of = pl.Series(np.repeat(np.arange(len(part.sizes)), part.sizes))
            columns = {name: answers[own] for name, own in derived.items()}
            for name, values in part.wrapped.items():
                columns[name] = _for_each_answer(values, call_of, answers["question"])
            cells = {name: answers[name] for name in (KIND, FORM, OPTIONS, LEVELS, IS_ROUTED)}
            cells |= {cell: columns[name] for cell, name in selection.items()}
            yield batch_of(cells, call_of + first_line, answers["fault"])
            first_line += len(part.sizes)

    def _parts(self, wrapped: Mapping[str, list[FieldPath]]) -> Iterator["_Part"]:
        calls = self._call_reader([path for spellings in wrapped.values() for path in spellings])
        part = _Part(wrapped)
        for block in self._records.blocks(_BLOCK_BYTES):
            lines = block.split(b"\n")[:-1]
            for start in range(0, len(lines), _LINES_AT_ONCE):
                part.add(*calls.read(lines[start : start + _LINES_AT_ONCE]))
                if len(part.sizes) >= _LINES_IN_PART:
                    yield part
                    part = _Part(wrapped)
        yield part

    def _call_reader(self, wanted: list[FieldPath]) -> "CallReader":
        from calibreport.log.responses.calls import CallReader

        return CallReader(self._records, self._reader, self._content_paths, wanted)

    def _sampled_calls(self) -> list[list[Answer]]:
        return self._call_reader([]).read(list(map(as_line, self._records.sample)))[1]

    def _refuse_one_label_for_all(self, selection: Selection) -> None:
        label = selection.get(cell_of(Role.CORRECT))
        if self.format.has_questions:
            label = selection.get(cell_of(Role.ACTUAL)) or label
        filtered = [selection.get(filter_cell(at)) for at in range(len(selection))]
        part = Detail.QUESTION if self.format.has_questions else Detail.CHOICE
        if label not in self._wrapper or part in filtered:
            return
        values = _values(self._records.sample, self._wrapper[label])
        for call, value in zip(self._sampled_calls(), values, strict=True):
            if type(value) is not dict and text_of(value) and len(call) > 1:
                raise InputError(
                    f"{self.name} has one {label!r} for a call with {_SEVERAL_ANSWERS[part]}"
                )

    def _is_wrapper_field(self, path: FieldPath) -> bool:
        # A label with a value for each question is one column, and not one for each.
        is_inside_label = self.format.has_questions and any(
            leaf_name(parent) in TRUTH_NAMES for parent in path[:-1]
        )
        is_unread = self.format.content_field in path or self._reader.is_unread(path)
        return not is_inside_label and not is_unread


class _Part:
    """Consecutive calls, as columns of Python values."""

    def __init__(self, spellings: Mapping[str, list[FieldPath]]) -> None:
        self._spellings = spellings
        self.sizes: list[int] = []  # How many answers each line has.
        self.wrapped: dict[str, list[Any]] = {name: [] for name in spellings}
        self.answers: list[list[Any]] = [[] for _ in _ANSWER_TYPES]

    def add(self, records: list[Any], calls: list[list[Answer]]) -> None:
        self.sizes += map(len, calls)
        for name, spellings in self._spellings.items():
            self.wrapped[name] += _values(records, spellings)
        for at, values in enumerate(zip(*chain.from_iterable(calls), strict=True)):
            self.answers[at] += values


def _as_frame(columns: list[list[Any]]) -> pl.DataFrame:
    frame = pl.DataFrame(
        pl.Series(name, values, dtype)
        for (name, dtype), values in zip(_ANSWER_TYPES.items(), columns, strict=True)
    )
    routed = pl.col("routed")
    return frame.with_columns(
        routed.is_not_null().alias(IS_ROUTED), routed.fill_null(pl.col("probability"))
    )


def _values(records: list[Any], spellings: list[FieldPath]) -> list[Any]:
    """A field of each record, under the first of its spellings that the record has."""
    values = field_of_each(records, spellings[0])
    for path in spellings[1:]:
        if None in values:
            values = [
                value_at(record, path) if value is None else value
                for value, record in zip(values, records, strict=True)
            ]
    return values


def _for_each_answer(values: list[Any], call_of: pl.Series, questions: pl.Series) -> pl.Series:
    """Repeat each call's value for its answers. A label may hold a value for each question."""
    types = set(map(type, values))
    if dict not in types:
        if not types <= {str, NoneType}:
            values = list(map(str if types == {int} else text_of, values))
        return pl.Series(values, dtype=pl.String).gather(call_of)
    texts = []
    for call, question in zip(call_of.to_list(), questions.to_list(), strict=True):
        value = values[call]
        texts.append(text_of(answer_in(value, question) if type(value) is dict else value))
    return pl.Series(texts, dtype=pl.String)
