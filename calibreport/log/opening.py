"""Opens what the user named as the log and the labels, as tables."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import field, replace
from typing import Any

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.names import STATED_NAMES, TRUTH_NAMES, normalised
from calibreport.log.columns.roles import label_names, log_names, names_that_matter
from calibreport.log.formats.memory import InMemory, readable, table_of
from calibreport.log.formats.table import Hints, PartitionTable, Table
from calibreport.log.inputs import Fingerprinted, Input, read_inputs
from calibreport.log.paths.item_table import ItemTable
from calibreport.log.responses.finding import FORMATS, find_responses
from calibreport.log.responses.protocol import is_response
from calibreport.log.responses.table import ResponseTable
from calibreport.options.parameters import IN_MEMORY, NO_LOG, Parameters
from calibreport.origin import FileLeftOut
from calibreport.recorder import KIND_FIELD


@frozen
class LogTable:
    table: Table
    source: Fingerprinted | None = None  # A dataframe has none.
    keys: Mapping[str, str | None] = field(default_factory=dict)  # Those of its partition.
    responses: ResponseTable | None = None  # What `table` reads, if that is a service's answers.
    items: ItemTable | None = None  # What it reads with --each.


@frozen
class Opened:
    logs: Sequence[LogTable]
    labels: Sequence[Table]  # The recorder's files, whose outcomes are labels, come first.
    has_recorded_labels: bool
    sources: Mapping[Fingerprinted, str]  # Every file, with its role as `InputFile` gives it.
    left_out: Sequence[FileLeftOut]


def open_inputs(
    parameters: Parameters, data: Any, cleanup: ExitStack, label_data: Any = None
) -> Opened:
    """The log is `data` if that is given. Temporary copies last until `cleanup` closes."""
    if data is None and not parameters.log:
        raise InputError(NO_LOG)
    if label_data is None and IN_MEMORY in parameters.labels:
        raise InputError("That audit's labels came from a program. Name a file with --labels.")
    log_hints, label_hints = _hints(parameters)
    inputs = read_inputs(
        parameters.log if data is None else (),
        parameters.labels if label_data is None else (),
        parameters,
        (log_hints, label_hints),
        cleanup,
    )
    log_sources = [one.source for one in inputs.logs]
    label_sources = [one.source for one in inputs.labels]

    logs = []
    if data is not None:
        logs.append(_log_table(_in_memory(data, "data", log_hints), None, parameters))
    recorded: list[Table] = []
    for one in inputs.logs:
        for table in one.tables:
            logs.append(_log_table(table, one, parameters))
            if KIND_FIELD in table.columns and not parameters.labels_only:
                recorded.append(table)
    if not logs:
        raise InputError(f"{inputs.logs[0].name} is empty. Check the export.")
    labels = [_with_keys(table, one.keys) for one in inputs.labels for table in one.tables]
    if label_data is not None:
        labels.append(_in_memory(label_data, "labels", label_hints))
    read = {source.file_name for source in (*log_sources, *label_sources)}
    return Opened(
        logs=[log for log in logs if _has_decisions(log.table)] or logs,
        labels=[*recorded, *labels],
        has_recorded_labels=bool(recorded),
        sources=dict.fromkeys(log_sources, "log") | dict.fromkeys(label_sources, "labels"),
        left_out=[one for one in inputs.left_out if one.name not in read],
    )


def _in_memory(data: Any, name: str, hints: Hints) -> Table:
    given = data if isinstance(data, InMemory) else InMemory(readable(data, name))
    return table_of(given, name, hints)


def _hints(parameters: Parameters) -> tuple[Hints, Hints]:
    def with_given(usual: frozenset[str], *given: str | None) -> frozenset[str]:
        return usual.union(normalised(name) for name in given if name)

    log = Hints(
        names=names_that_matter(parameters),
        essential_names=with_given(
            STATED_NAMES, parameters.confidence, parameters.probability, *parameters.probabilities
        ),
        response_fields=frozenset(format.content_field for format in FORMATS),
        is_response=lambda value: is_response(value, FORMATS),
        encoding=parameters.encoding,
        sheets=parameters.sheet,
        sheet_flag="--sheet",
        each=parameters.each,
        given_names=(*log_names(parameters), *label_names(parameters)),
    )
    truth = with_given(TRUTH_NAMES, parameters.correct, parameters.actual, parameters.outcome)
    labels = replace(
        log, essential_names=truth, sheets=parameters.label_sheet, sheet_flag="--label-sheet"
    )
    return log, labels


def _log_table(table: Table, given: Input | None, parameters: Parameters) -> LogTable:
    responses = None
    # A user who names the stated column wants that one, and not the responses beside it.
    if not (parameters.names_stated or parameters.each):
        responses = find_responses(table, parameters, _hints(parameters)[0])
    source, keys = (given.source, given.keys) if given else (None, {})
    return LogTable(_with_keys(responses or table, keys), source, keys, responses)


def _with_keys(table: Table, keys: Mapping[str, str | None]) -> Table:
    return PartitionTable(table, keys) if keys else table


def _has_decisions(table: Table) -> bool:
    """A recorder's file may hold nothing but the outcomes of decisions in an earlier one."""
    return KIND_FIELD not in table.columns or "ts" in table.columns
