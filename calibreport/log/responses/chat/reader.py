"""Settles how one file's completions are read: where the answer, the id and the time are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from calibreport.errors import InputError, did_you_mean, quoted
from calibreport.log.columns.header import Header
from calibreport.log.columns.layout import Detail
from calibreport.log.columns.names import STATED_NAMES, leaf_name
from calibreport.log.columns.paths import AmbiguousNameError, path_of
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.table import are_numbers
from calibreport.log.responses.chat.choices import (
    TOKEN_LIMIT,
    Choice,
    ChoiceGatherer,
    ChoiceReader,
    calls_of,
)
from calibreport.log.responses.chat.format import BATCH_CHOICES, BATCH_ID
from calibreport.log.responses.chat.spans import field_answer, json_in, whole_answer
from calibreport.log.responses.protocol import Form, Reader
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.recorder import KIND_FIELD

# --predicted may give the whole path to the answer, or to a field of it.
_PATH_TO_TEXT = re.compile(r"(.*\.)?choices\.\d+\.message\.content(\.|$)")
_FINISH = re.compile(rb'finish_reason\\*"\s*:\s*\\*"(stop|length)')
# These fields of a completion tell of the call, and never of the case.
_BOOKKEEPING = ("id", "object", "created", "model", "usage", "error", "timings")
# A Batch job's own ids, which no label has.
_BATCH_IDS = (("id",), ("response", "request_id"))
_BATCH_SUCCESS: dict[FieldPath, tuple[object, ...]] = {
    ("error",): (None,),
    ("response", "status_code"): (None, 200),
}
_FIELD_DEPTH = 6


def chat_reader(
    records: JsonRecords, paths: Sequence[FieldPath], parameters: Parameters
) -> Reader | None:
    """None for a log that states a confidence of its own, unless --predicted names an answer."""
    columns = Header(records.name, list(records.fields))
    choices = list(_sampled_choices(records, paths))
    name = parameters.predicted or ""
    is_path = _PATH_TO_TEXT.match(name)
    is_column = bool(name) and not is_path and bool(columns.lookup(name, Role.PREDICTED))
    has_stated_column = columns.matching(STATED_NAMES) and KIND_FIELD not in records.fields
    if has_stated_column and (is_column or not name):
        return None

    name = name[is_path.end() :] if is_path else name
    field, is_list = _field(records.name, choices, name, is_column=is_column)
    predicted = f"answer[{name}]" if field else "predicted"
    derived = {predicted: "predicted", "probability": "probability", Detail.CHOICE: "position"}
    if is_column and not field:  # The user's own reading of the text is the predicted class.
        del derived[predicted]
        predicted = name

    completions = [path[:-1] for path in paths]
    # A Batch job's line may itself lie inside a record of the user's.
    line = paths[0][: -len(BATCH_CHOICES)]
    custom_id = (*line, BATCH_ID)
    has_custom_id = ".".join(custom_id) in records.fields
    is_batch = has_custom_id and paths[0] == (*line, *BATCH_CHOICES)
    success = {(*line, *path): sound for path, sound in _BATCH_SUCCESS.items() if is_batch}
    ids = [(*completion, "id") for completion in completions]
    unread: list[FieldPath] = [("messages",)]
    if has_custom_id and set(map(leaf_name, parameters.id)) <= {BATCH_ID}:
        unread += ids + [(*line, *path) for path in _BATCH_IDS if is_batch]
        ids = [custom_id]
    bookkeeping = [(*completion, own) for completion in completions for own in _BOOKKEEPING]
    choice_reader = ChoiceReader(
        field,
        Form.CLASS if name else Form.TEXT,
        is_list=is_list,
        is_one_token=not field and _asks_for_one_token(records, choices),
    )
    return Reader(
        content_type=list[Choice],
        calls=calls_of,
        questions=lambda _: [choice_reader.name],
        gatherer=lambda: ChoiceGatherer(choice_reader),
        columns=derived,
        roles={Role.PROBABILITY: "probability", Role.PREDICTED: predicted},
        fallbacks={Role.ID: ids, Role.TIME: [(*one, "created") for one in completions]},
        is_unread=lambda path: any(path[: len(one)] == one for one in unread),
        bookkeeping=[*bookkeeping, *success],
        success=success,
        predicts_numbers=bool(field and are_numbers(_field_values(choices, field))),
    )


def _sampled_choices(records: JsonRecords, paths: Sequence[FieldPath]) -> Iterator[Choice]:
    for record in records.sample:
        for path in paths:
            try:
                yield from msgspec.convert(value_at(record, path), list[Choice], strict=False)
            except (msgspec.ValidationError, UnicodeEncodeError):
                continue  # The pass accounts for it.


def _field(
    file: str, choices: list[Choice], name: str, *, is_column: bool
) -> tuple[FieldPath | None, bool]:
    """The path to the named field of the answers, and whether they are lists."""
    texts = [text for choice in choices for text in _texts(choice)]
    documents = [document for document in map(_document, texts) if document]
    paths = {".".join(path): path for one in documents for path in _leaves(one, ())}
    if name and name not in paths:  # It may pick an item by its name, or count from the end.
        steps = tuple(name.split("."))
        for is_list in {isinstance(document, list) for document in documents}:
            if any(field_answer(text, steps, is_list=is_list) for text in texts):
                return steps, is_list
    fields = Header(file, list(paths))
    found = name and fields.lookup(name, Role.PREDICTED)
    if found:
        path = paths[found]
        holder = next(one for one in documents if path in _leaves(one, ()))
        return path, isinstance(holder, list)

    if 2 * len(documents) > len(texts):
        if not any(choice.tokens() for choice in choices):
            raise InputError(
                f"{file} has JSON answers with the fields {quoted(fields.columns)}, but no "
                "log-probabilities. Make the calls with logprobs=true; those of a tool call may "
                "not be sent. If a field states a confidence, give its whole path to "
                "--confidence, as in choices.0.message.content.confidence."
            )
        problem = f"have no field {name!r} with a single value" if name else "are JSON"
        raise InputError(
            f"The answers in {file} {problem}. Their fields are {quoted(fields.columns)}. "
            + f"{did_you_mean(name, fields.columns)} Name the decision with --predicted.".strip()
        )
    if not name or is_column:
        return None, False
    if texts:
        raise InputError(
            f"{file} has no column {name!r}, and its answers are not JSON objects with such a "
            "field. Leave out --predicted to audit each answer as a whole."
        )
    return tuple(name.split(".")), False  # Every sampled call failed.


def _field_values(choices: list[Choice], field: FieldPath) -> Iterator[Any]:
    path = path_of(".".join(field))
    for text in chain.from_iterable(map(_texts, choices)):
        with suppress(AmbiguousNameError):  # The pass accounts for it.
            yield path.follow(_document(text))


def _texts(choice: Choice) -> list[str]:
    if choice.message is None or choice.finish_reason == TOKEN_LIMIT:
        return []
    return [text for text in choice.message.arguments() or [choice.message.content] if text]


def _document(text: str) -> Any:
    span = whole_answer(text)
    found = json_in(text, is_list=bool(span and span.answer.startswith("[")))
    return found and found[0]


def _leaves(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if not isinstance(value, dict | list):
        yield path
    elif len(path) < _FIELD_DEPTH:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, (*path, str(key)))


def _asks_for_one_token(records: JsonRecords, choices: list[Choice]) -> bool:
    """Classifiers often set max_tokens=1. Few calls then end by themselves, yet none is cut."""
    if any(len(choice.tokens()) > 1 for choice in choices):
        return False
    ends = Counter(chain.from_iterable(map(_FINISH.findall, records.blocks())))
    return ends[TOKEN_LIMIT.encode()] > ends[b"stop"]
