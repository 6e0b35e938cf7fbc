"""Gives the opened tables the columns that the user's paths name, and the rows of --each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from calibreport.errors import InputError
from calibreport.log.columns.names import STATED_NAMES
from calibreport.log.columns.paths import path_of
from calibreport.log.columns.roles import label_names, log_names
from calibreport.log.formats.json.table import JsonTable
from calibreport.log.formats.table import PartitionTable, Table
from calibreport.log.opening import LogTable, Opened
from calibreport.log.paths.item_columns import Survey
from calibreport.log.paths.item_table import ItemTable
from calibreport.log.paths.path_table import reach
from calibreport.log.paths.routes import route_to
from calibreport.log.responses.finding import refuse_items_of_completions
from calibreport.options.parameters import Parameters
from calibreport.origin import TRUTH_ROLES

# A document often has no id but the name of its file.
FILE_COLUMN = "file"
_PACKED_SUFFIXES = (".gz", ".zst")


def with_nested_columns(opened: Opened, parameters: Parameters) -> Opened:
    names = log_names(parameters), label_names(parameters)
    given = [*names[0], *names[1]]
    if not parameters.each and not any("." in name or name == FILE_COLUMN for name in given):
        return opened

    logs = [_bare(log.table) for log in opened.logs]
    labels = [_bare(table) for table in opened.labels]
    log_items: Sequence[ItemTable | None] = [None] * len(logs)
    label_files = [_file_of_labels(table) for table in labels]
    if parameters.each:
        log_items = items = _items_of_log(logs, parameters.each, names[0])
        if not parameters.names_stated and not items[0].header.matching(STATED_NAMES):
            refuse_items_of_completions(logs[0])
        logs = [*items]
        labels = _items_of_labels(labels, parameters.each, names[1])

    truths = [getattr(parameters, role) for role in TRUTH_ROLES]
    in_logs, in_labels = reach(logs, names[0], truths), reach(labels, names[1], truths)
    found = in_logs.found | in_labels.found
    # In a service's responses, a name may also be that of a field of the answer.
    if any(log.responses for log in opened.logs):
        found.add(parameters.predicted or "")
    for name, error in (in_logs.dead_ends | in_labels.dead_ends).items():
        if name not in found:
            raise error

    new_logs = []
    for log, table, own_items in zip(opened.logs, in_logs.tables, log_items, strict=True):
        file = log.source.file_name if log.source and FILE_COLUMN in names[0] else None
        new_logs.append(replace(log, table=_keyed(table, log.table, file), items=own_items))
    if FILE_COLUMN in parameters.id:
        _refuse_namesakes(new_logs, parameters.id)
    new_labels = [
        _keyed(table, original, file if FILE_COLUMN in names[1] else None)
        for table, original, file in zip(in_labels.tables, opened.labels, label_files, strict=True)
    ]
    return replace(opened, logs=new_logs, labels=new_labels)


def _items_of_log(tables: Sequence[Table], each: str, names: Sequence[str]) -> list[ItemTable]:
    items = _surveyed(tables, each, names)
    if not any(table.has_items for table in items):
        if not any(table.steps_found for table in items):
            refuse_items_of_completions(tables[0])
        raise max(items, key=lambda table: table.steps_found).refusal()
    for table, own in zip(tables, items, strict=True):
        # Only in JSON may a file lack a column just because its records do.
        if not own.steps_found and not isinstance(table, JsonTable):
            raise own.refusal()
    return items


def _items_of_labels(tables: Sequence[Table], each: str, names: Sequence[str]) -> list[Table]:
    """Labels that have the log's own shape, such as corrected documents, are cut up as it is."""
    if each in names:  # There it is the name of the labels, and they are an object by key.
        return list(tables)
    alike = [table for table in tables if route_to(each, table)]
    items = dict(zip(alike, _surveyed(alike, each, names, keeps_empty=False), strict=True))
    if not any(table.has_items for table in items.values()):
        return list(tables)
    return [items.get(table, table) for table in tables]


def _surveyed(
    tables: Sequence[Table], each: str, names: Sequence[str], *, keeps_empty: bool = True
) -> list[ItemTable]:
    survey = Survey(path_of(each))
    items = [ItemTable(table, survey, keeps_empty=keeps_empty) for table in tables]
    columns = survey.columns(names)
    for table in items:
        table.name_columns(columns)
    return items


def _refuse_namesakes(logs: Sequence[LogTable], id_columns: Sequence[str]) -> None:
    """Two documents with one name would share their labels."""
    first_with: dict[tuple[str | None, ...], LogTable] = {}
    for log in logs:
        table = log.table
        if isinstance(table, PartitionTable) and FILE_COLUMN in table.keys:
            first = first_with.setdefault(tuple(map(table.keys.get, id_columns)), log)
            if first.source is not log.source:  # The sheets of a workbook are one file.
                raise InputError(
                    f"{first.table.name} and {table.name} would have the same id, since --id "
                    f"file is {table.keys[FILE_COLUMN]!r} for both. Rename the files, or "
                    "audit each folder by itself. Or name the folders like batch=nov, give the "
                    "labels that column, and add --id batch."
                )


def _file_of_labels(table: Table) -> str | None:
    """A file of many labels is not named after any of them."""
    is_document = isinstance(table, JsonTable) and table.records.is_one_record
    return PurePath(table.name).name if is_document else None


def _bare(table: Table) -> Table:
    return table.table if isinstance(table, PartitionTable) else table


def _keyed(table: Table, original: Table, file: str | None) -> Table:
    """The table with its partition's keys again, and with the name of its file."""
    keys = dict(original.keys) if isinstance(original, PartitionTable) else {}
    if file and not table.header.matching({FILE_COLUMN}):
        name = PurePath(file)
        unpacked = name.with_suffix("") if name.suffix in _PACKED_SUFFIXES else name
        keys.setdefault(FILE_COLUMN, unpacked.stem)
    return PartitionTable(table, keys) if keys else table
