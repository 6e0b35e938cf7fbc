"""Raw responses, bare or in the user's own wrapper, as a table with one row for each answer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout, cell_of, filter_cell
from calibreport.log.columns.names import (
    STATED_NAMES,
    TRUTH_NAMES,
    USUAL_NAMES,
    leaf_name,
    normalised,
)
from calibreport.log.columns.roles import find_layout
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.table import Hints, Selection, Table, batch_of
from calibreport.log.responses.cells import records_in_cells
from calibreport.log.responses.chat.format import ChatCompletions
from calibreport.log.responses.jev import Jev
from calibreport.log.responses.mixed import refuse_other_decisions
from calibreport.log.responses.protocol import (
    EMPTY_LINE,
    Answer,
    Reader,
    ResponseFormat,
    answer_in,
    number_of,
    text_of,
)
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Role
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

if TYPE_CHECKING:
    from calibreport.log.responses.decoding import RecordDecoder

FORMATS: tuple[ResponseFormat, ...] = (Jev(), ChatCompletions())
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
_FAILED = Answer(fault=Fault.FAILED_CALL)
_RECORDED_FIELDS = (KIND_FIELD, "question", "predicted", "confidence")
_SEVERAL_ANSWERS = {
    Detail.QUESTION: "several questions. Write it as an object with a value for each question, or "
    "choose the one that it is for with --where question=NAME.",
    Detail.CHOICE: "several choices. Give the true answer with --actual, or choose the one that "
    "it is for with --where choice_index=0.",
}


def find_responses(table: Table, parameters: Parameters, hints: Hints) -> "ResponseTable | None":
    """The table as one of answers, if it holds a known service's responses."""
    if isinstance(table, JsonTable):
        responses = _response_table(table.records, parameters, FORMATS)
        if responses:
            return responses
    # A dataframe gives every response the questions of all, so those that have any need JSON.
    formats = [format for format in FORMATS if not format.has_questions]
    records = records_in_cells(table, hints, lambda value: is_response(value, formats))
    return _response_table(records, parameters, formats) if records else None


def _response_table(
    records: JsonRecords, parameters: Parameters, formats: Sequence[ResponseFormat]
) -> "ResponseTable | None":
    for format in formats:
        paths = [
            path
            for spellings in records.fields.values()
            for path in spellings
            if path[-1] == format.content_field
            and any(format.recognises(value_at(record, path)) for record in records.sample)
        ]
        if not paths and records.sample:
            paths = list(filter(None, [format.path_in_failure(records.sample[0])]))
        reader = format.reader(records, paths, parameters) if paths else None
        if reader:
            _refuse_several(records, format, paths)
            if not parameters.where:
                refuse_other_decisions(records, format, paths)
            return ResponseTable(records, format, reader, paths)
    return None


def is_response(value: dict[str, Any], formats: Sequence[ResponseFormat] = FORMATS) -> bool:
    """Whether an object is a response, and not a table with a column of the same name."""
    return any(format.recognises(value.get(format.content_field)) for format in formats)


def _refuse_several(records: JsonRecords, format: ResponseFormat, paths: list[FieldPath]) -> None:
    for record in records.sample:
        held = [".".join(path) for path in paths if format.recognises(value_at(record, path))]
        if len(held) > 1:
            raise InputError(
                f"{records.name} has several responses on one line: {quoted(held)}. Save the "
                "ones to audit one to a line."
            )


def refuse_flattened_responses(header: Header) -> None:
    """A dataframe or a CSV file spreads responses over columns, where they cannot be read."""
    if STATED_NAMES & {normalised(column) for column in header.columns}:
        return
    names = {name for column in header.columns for name in column.split(".")}
    for format in FORMATS:
        if format.is_flattened(names):
            raise InputError(
                f"{header.file} seems to hold raw {format.title} responses, which are read from "
                "JSON. Save one response a line, as JSON Lines."
            )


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
        decoder = self._decoder([path for spellings in wrapped.values() for path in spellings])
        part = _Part(wrapped)
        for block in self._records.blocks(_BLOCK_BYTES):
            lines = block.split(b"\n")[:-1]
            for start in range(0, len(lines), _LINES_AT_ONCE):
                records = decoder.decode(lines[start : start + _LINES_AT_ONCE])
                part.add(records, self._calls(records))
                if len(part.sizes) >= _LINES_IN_PART:
                    yield part
                    part = _Part(wrapped)
        yield part

    def _decoder(self, paths: list[FieldPath]) -> "RecordDecoder":
        from calibreport.log.responses.decoding import RecordDecoder

        if KIND_FIELD in self._records.fields:
            paths = [*paths, *((name,) for name in _RECORDED_FIELDS)]
        types = dict.fromkeys([*paths, *self._reader.success], Any)
        types |= dict.fromkeys(self._content_paths, self._reader.content_type)
        return RecordDecoder(self._records, types)

    def _sampled_calls(self) -> list[list[Answer]]:
        return self._calls(list(map(self._decoder([]).typed, self._records.sample)))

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

    def _calls(self, records: list[Any]) -> list[list[Answer]]:
        """The answers of each record."""
        read = self._reader.answers
        calls = list(map(read, _column(records, self._content_paths[0])))
        for path, sound in self._reader.success.items():
            for at, value in enumerate(_column(records, path)):
                if value not in sound:
                    calls[at] = [_FAILED]
        if not all(calls):
            calls = [call or self._other(one) for call, one in zip(calls, records, strict=True)]
        return calls

    def _other(self, record: dict[str, Any] | None) -> list[Answer]:
        """The answers of a record that has none in the usual place."""
        if record is None:
            return [Answer(fault=Fault.BAD_LINE)]
        for path in self._content_paths[1:]:
            answers = self._reader.answers(value_at(record, path))
            if answers:
                return answers
        if record is EMPTY_LINE or record.get(KIND_FIELD) == OUTCOME:
            return []
        if record.get(KIND_FIELD) == DECISION and "confidence" in record:
            # The recorder wrote a plain decision beside the responses.
            answer = Answer(
                question=text_of(record.get("question")),
                predicted=text_of(record.get("predicted")),
                probability=number_of(record["confidence"]),
            )
            return [answer]
        return [_FAILED]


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


def _column(records: list[Any], path: FieldPath) -> list[Any]:
    """`value_at` for each record, without a call for each."""
    for key in path:
        records = [one.get(key) if type(one) is dict else None for one in records]
    return records


def _values(records: list[Any], spellings: list[FieldPath]) -> list[Any]:
    """A field of each record, under the first of its spellings that the record has."""
    values = _column(records, spellings[0])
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
