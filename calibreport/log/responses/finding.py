"""Finds a known service's responses in a table."""

from typing import Any

from calibreport.errors import InputError, quoted
from calibreport.log.columns.header import Header
from calibreport.log.columns.names import STATED_NAMES, normalised
from calibreport.log.columns.paths import opened
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.table import Hints, Table
from calibreport.log.responses.cells import records_in_cells
from calibreport.log.responses.chat.format import ChatCompletions
from calibreport.log.responses.jev.format import Jev
from calibreport.log.responses.mixed import refuse_other_decisions
from calibreport.log.responses.protocol import ResponseFormat, is_response
from calibreport.log.responses.table import ResponseTable
from calibreport.options.parameters import Parameters

FORMATS: tuple[ResponseFormat, ...] = (Jev(), ChatCompletions())
_DEEPEST = 8  # Room for a list of Batch lines inside a record.


def find_responses(table: Table, parameters: Parameters, hints: Hints) -> ResponseTable | None:
    """The table as one of answers, if it holds a known service's responses."""
    if isinstance(table, JsonTable):
        responses = _response_table(table.records, parameters)
        if responses:
            return responses
    records = records_in_cells(table, hints, FORMATS)
    return _response_table(records, parameters) if records else None


def _response_table(records: JsonRecords, parameters: Parameters) -> ResponseTable | None:
    for format in FORMATS:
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


def refuse_items_of_completions(table: Table) -> None:
    """For a log in which --each finds no items, or none that states a confidence."""
    if isinstance(table, JsonTable) and any(map(_holds_completion, table.records.sample)):
        raise InputError(
            f"{table.name} holds chat completions, and --each cannot be used with the "
            "probabilities of their tokens. Save one completion a line, and leave out --each. "
            "Name one field of a JSON answer with --predicted, as in items.0.queue. If the items "
            "state a confidence, give their whole path to --each, and name it with --confidence."
        )


def _holds_completion(value: Any, depth: int = 0) -> bool:
    value = opened(value)
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return False
    if isinstance(value, dict) and is_response(value, [ChatCompletions()]):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return any(_holds_completion(one, depth + 1) for one in inner)
