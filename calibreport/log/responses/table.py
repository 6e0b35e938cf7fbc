"""Raw responses, bare or in the user's own wrapper, as a table with one row for each answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import cell_of, filter_cell
from calibreport.log.columns.names import STATED_NAMES, TRUTH_NAMES, leaf_name, normalised
from calibreport.log.formats.json_records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.table import Selection, Table, batch_of
from calibreport.log.responses.jev import Jev
from calibreport.log.responses.protocol import Answer, ResponseFormat, number_of, text_of
from calibreport.origin import Fault, Role
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

FORMATS: tuple[ResponseFormat, ...] = (Jev(),)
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
    }
)
# Few enough records for their Python objects to stay in the processor's cache.
_BLOCK_BYTES = 2**19
_EMPTY_LINE: dict[str, Any] = {}


def response_table(records: JsonRecords) -> "ResponseTable | None":
    """The records as a table of answers, if they hold a known service's responses."""
    for format in FORMATS:
        paths = [
            path
            for spellings in records.fields.values()
            for path in spellings
            if path[-1] == format.content_field
            and any(format.recognises(value_at(record, path)) for record in records.sample)
        ]
        if paths:
            _refuse_several(records, format, paths)
            return ResponseTable(records, format, paths)
    return None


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
    for format in FORMATS:
        if any(format.content_field in column.split(".") for column in header.columns):
            raise InputError(
                f"{header.file} seems to hold raw {format.title} responses, which are read from "
                "JSON. Save one response a line, as JSON Lines."
            )


class ResponseTable(Table):
    def __init__(
        self, records: JsonRecords, format: ResponseFormat, paths: list[FieldPath]
    ) -> None:
        self.name = records.name
        self.format = format
        self._records = records
        self._content_paths = paths
        # The columns that come from the answers, each with the field of `Answer` behind it.
        self._derived = {
            "question": "question",
            "type": KIND,
            "predicted": "predicted",
            "probability": "probability",
            format.routing_field: "routed",
        }
        self._wrapper = {
            name: spellings
            for name, spellings in records.fields.items()
            if self._is_wrapper_field(spellings[0])
        }
        self._wrapper["model"] = [*((*path[:-1], "model") for path in paths), ("model",)]
        self.columns = list(dict.fromkeys([*self._derived, *self._wrapper]))

    @property
    def roles(self) -> dict[Role, str]:
        """The roles that the answers fill."""
        return {
            Role.PROBABILITY: "probability",
            Role.ROUTE_ON: self.format.routing_field,
            Role.PREDICTED: "predicted",
        }

    @property
    def questions(self) -> list[str]:
        """Those of the sampled records."""
        answers = [answer for record in self._records.sample for answer in self._answers(record)]
        return list(dict.fromkeys(answer.question for answer in answers if answer.question))

    @property
    def regular_columns(self) -> list[str]:
        return [name for name in self._records.regular_fields() if name in self._wrapper]

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        self._refuse_one_label_for_all(selection)
        first_line = 1
        for block in self._records.blocks(_BLOCK_BYTES):
            lines = block.split(b"\n")[:-1]
            records = [self._records.parse(line) if line.strip() else _EMPTY_LINE for line in lines]
            calls = [self._answers(record) for record in records]
            answers = _as_frame([answer for call in calls for answer in call])
            call_of = pl.Series(np.repeat(np.arange(len(calls)), [len(call) for call in calls]))

            cells = answers.select(KIND, FORM, OPTIONS, LEVELS, IS_ROUTED).to_dict()
            for cell, name in selection.items():
                if name in self._derived:
                    cells[cell] = answers[self._derived[name]]
                else:
                    values = _values(records, self._wrapper[name])
                    cells[cell] = _for_each_answer(values, call_of, answers["question"])
            yield batch_of(cells, call_of + first_line, answers["fault"])
            first_line += len(records)

    def _refuse_one_label_for_all(self, selection: Selection) -> None:
        label = selection.get(cell_of(Role.ACTUAL)) or selection.get(cell_of(Role.CORRECT))
        filtered = [selection.get(filter_cell(at)) for at in range(len(selection))]
        if label not in self._wrapper or "question" in filtered:
            return
        sample = self._records.sample
        for record, value in zip(sample, _values(sample, self._wrapper[label]), strict=True):
            if type(value) is not dict and text_of(value) and len(self._answers(record)) > 1:
                raise InputError(
                    f"{self.name} has one {label!r} for a call with several questions. Write it "
                    "as an object with a value for each question, or choose the one that it is "
                    "for with --where question=NAME."
                )

    def _is_wrapper_field(self, path: FieldPath) -> bool:
        # A label with a value for each question is one column, and not one for each.
        is_inside_label = any(leaf_name(parent) in TRUTH_NAMES for parent in path[:-1])
        is_private = bool(self.format.private_fields.intersection(path))
        return self.format.content_field not in path and not is_inside_label and not is_private

    def _answers(self, record: dict[str, Any] | None) -> list[Answer]:
        if record is None:
            return [Answer(fault=Fault.BAD_LINE)]
        for path in self._content_paths:
            answers = self.format.answers(value_at(record, path))
            if answers:
                return answers
        if record is _EMPTY_LINE or record.get(KIND_FIELD) == OUTCOME:
            return []
        if record.get(KIND_FIELD) == DECISION and "confidence" in record:
            # The recorder wrote a plain decision beside the responses.
            answer = Answer(
                question=text_of(record.get("question")),
                predicted=text_of(record.get("predicted")),
                probability=number_of(record["confidence"]),
            )
            return [answer]
        return [Answer(fault=Fault.FAILED_CALL)]


def _as_frame(answers: list[Answer]) -> pl.DataFrame:
    columns = zip(*answers, strict=True) if answers else [()] * len(_ANSWER_TYPES)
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
    values = [value_at(record, spellings[0]) for record in records]
    for path in spellings[1:]:
        if None in values:
            values = [
                value_at(record, path) if value is None else value
                for value, record in zip(values, records, strict=True)
            ]
    return values


def _for_each_answer(values: list[Any], call_of: pl.Series, questions: pl.Series) -> pl.Series:
    """Repeat each call's value for its answers. A label may hold a value for each question."""
    if dict not in set(map(type, values)):
        return pl.Series([text_of(value) for value in values], dtype=pl.String).gather(call_of)
    texts = []
    for call, question in zip(call_of.to_list(), questions.to_list(), strict=True):
        value = values[call]
        texts.append(text_of(value.get(question) if type(value) is dict else value))
    return pl.Series(texts, dtype=pl.String)
