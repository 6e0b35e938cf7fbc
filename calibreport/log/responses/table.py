"""Raw responses, bare or in the user's own wrapper, as a table with one row for each answer."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail, Layout, cell_of, filter_cell
from calibreport.log.columns.names import TRUTH_NAMES, USUAL_NAMES, leaf_name
from calibreport.log.columns.roles import find_layout
from calibreport.log.formats.json.records import FieldPath, JsonRecords, as_line
from calibreport.log.formats.table import Selection, Table, are_numbers, batch_of
from calibreport.log.parallel import read_ahead
from calibreport.log.responses.fields import spelt_field_of_each
from calibreport.log.responses.protocol import Reader, ResponseFormat
from calibreport.log.responses.wrapper_cells import opened_label
from calibreport.options.parameters import Parameters
from calibreport.origin import Role

if TYPE_CHECKING:
    from calibreport.log.responses.calls import CallReader
    from calibreport.log.responses.part import Calls

# Every batch of answers has these cells beside the selected ones.
KIND, FORM, OPTIONS, LEVELS, IS_ROUTED = "kind", "form", "options", "levels", "is_routed"
OFFERED_WORDS = "offered_words"
_OWN_CELLS = (KIND, FORM, OPTIONS, LEVELS, IS_ROUTED, OFFERED_WORDS)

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
        models = [*((*path[:-1], "model") for path in paths), ("model",)]
        self._wrapper["model"] = list(dict.fromkeys(models))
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
        calls = self._sampled_calls()
        asked = chain.from_iterable(map(self._reader.questions, filter(None, calls.answers)))
        recorded = (gist.question for gist, _ in calls.stand_ins.values())
        return list(filter(None, dict.fromkeys([*asked, *recorded])))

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
        return are_numbers(spelt_field_of_each(self._records.sample, self._wrapper[column]))

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        label = selection.get(cell_of(Role.CORRECT))
        if self.format.has_questions:
            label = selection.get(cell_of(Role.ACTUAL)) or label
        self._refuse_one_label_for_all(label, selection)
        derived = self._reader.columns
        wrapped = {name: self._wrapper[name] for name in selection.values() if name not in derived}
        calls = self._call_reader(wrapped, label if self.format.has_questions else None)
        first_line = 1
        # Decoding takes the longest, so it goes on while the last part is made into columns.
        for part in read_ahead(calls.parts()):
            routed = pl.col("routed")
            answers = part.answers().with_columns(
                routed.is_not_null().alias(IS_ROUTED), routed.fill_null(pl.col("probability"))
            )
            columns = {name: answers[own] for name, own in derived.items()}
            columns |= part.fields(answers["question"])
            cells = {name: answers[name] for name in _OWN_CELLS}
            cells |= {cell: columns[name] for cell, name in selection.items()}
            yield batch_of(
                cells, part.line_of_answers.cast(pl.Int64) + first_line, answers["fault"]
            )
            first_line += part.lines

    def _call_reader(
        self, wanted: dict[str, list[FieldPath]], by_question: str | None = None
    ) -> "CallReader":
        from calibreport.log.responses.calls import CallReader

        return CallReader(self._records, self._reader, self._content_paths, wanted, by_question)

    def _sampled_calls(self) -> "Calls":
        return self._call_reader({}).read(list(map(as_line, self._records.sample)))

    def _refuse_one_label_for_all(self, label: str | None, selection: Selection) -> None:
        filtered = [selection.get(filter_cell(at)) for at in range(len(selection))]
        part = Detail.QUESTION if self.format.has_questions else Detail.CHOICE
        if label not in self._wrapper or part in filtered:
            return
        values = spelt_field_of_each(self._records.sample, self._wrapper[label])
        if self.format.has_questions:
            values = list(map(opened_label, values))
        for answers, value in zip(self._sampled_calls().answers, values, strict=True):
            if type(value) is not dict and value not in (None, "") and len(answers) > 1:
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
