"""Refuses a log in which a service's responses stand beside another system's decisions."""

from calibreport.errors import InputError
from calibreport.log.columns.names import STATED_NAMES, leaf_name
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.responses.protocol import ResponseFormat
from calibreport.recorder import KIND_FIELD

_STATING_NAMES = STATED_NAMES | {"probabilities", "probs"}


def refuse_other_decisions(
    records: JsonRecords, format: ResponseFormat, paths: list[FieldPath]
) -> None:
    """A record that states a probability is no failed call, and must not be skipped as one."""
    stating = {
        name: spellings[0]
        for name, spellings in records.fields.items()
        if leaf_name(name) in _STATING_NAMES and format.content_field not in spellings[0]
    }
    for record in records.sample if stating else ():
        if KIND_FIELD in record or any(value_at(record, path) for path in paths):
            continue
        for name, path in stating.items():
            if value_at(record, path):
                raise InputError(
                    f"{records.name} has {format.title} responses, and also records that have "
                    f"none but state {name!r}. To audit every record by that, give --confidence "
                    f"{name}, and --predicted with the column of the answer. To audit only the "
                    "responses, pick their records with --where."
                )
