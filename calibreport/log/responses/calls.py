"""Gives the answers of each line, and tells a call that failed from one that cannot be read."""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from itertools import chain
from typing import Any

from msgspec import Raw

from calibreport.log.columns.paths import is_broken_json, opened
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.table import BATCH_ROWS
from calibreport.log.responses.answers import Answer, faulty, gist_of
from calibreport.log.responses.decoding import EMPTY_LINE, RecordDecoder
from calibreport.log.responses.fields import field_of_each, number_of, texts_of
from calibreport.log.responses.part import Calls, Part
from calibreport.log.responses.protocol import Reader
from calibreport.log.responses.wrapper_cells import WrapperField
from calibreport.origin import Fault
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

# The lines in hand and their Python objects stay in the processor's cache, even if it is shared.
_BYTES_AT_ONCE = 200_000
# A batch's fixed cost is higher than in other logs, as its calls to Polars wait for the decoding.
_PART_ROWS = BATCH_ROWS * 3 // 2
# Answers with long legends would otherwise make a batch take gigabytes.
_MOST_BYTES_HELD = 45_000_000
_ERROR_FIELD = re.compile(r"(?i)error|exception|failure|^err$")
_STATUS_FIELD = re.compile(r"(?i)status|^(code|object|type)$")
_FAILED_STATUS = re.compile(r"(?i)[45]\d\d|error|failed|failure|timeout|expired|cancell?ed")
_NOTHING: tuple[object, ...] = (None, "", [], {})


class CallReader:
    def __init__(
        self,
        records: JsonRecords,
        reader: Reader,
        content_paths: list[FieldPath],
        wanted: Mapping[str, list[FieldPath]],
        by_question: str | None = None,
    ) -> None:
        """`wanted` has the spellings of each field that is to be read beside the answers.

        `by_question` names the one that may have a label for each question.
        """
        self._records = records
        self._reader = reader
        self._paths = content_paths
        paths = [*chain.from_iterable(wanted.values()), *reader.success]
        self._wanted = {
            name: WrapperField(
                spellings,
                is_raw=_can_stay_raw(spellings, records, paths + content_paths),
                is_by_question=name == by_question,
            )
            for name, spellings in wanted.items()
        }
        types: dict[FieldPath, Any] = dict.fromkeys(paths, Any)
        types |= {field.spellings[0]: Raw for field in self._wanted.values() if field.is_raw}
        types |= dict.fromkeys(content_paths, reader.content_type)
        self._decoder = RecordDecoder(records, types)

    def parts(self) -> Iterator[Part]:
        """Every line of the file."""
        part = Part(self._reader.gatherer(), self._wanted)
        for block in self._records.blocks():
            text = BytesIO(block)
            while lines := text.readlines(_BYTES_AT_ONCE):
                part.add(self.read(lines))
                if part.rows >= _PART_ROWS or part.gatherer.bytes_held >= _MOST_BYTES_HELD:
                    yield part
                    part = Part(self._reader.gatherer(), self._wanted)
        if part.lines:
            yield part

    def read(self, lines: list[bytes]) -> Calls:
        records = self._decoder.decode(lines)
        calls = Calls(records, self._answers(records, self._paths[0]), {})
        if not all(calls.answers):
            for at, line in enumerate(lines):
                if not calls.answers[at] and records[at] is not EMPTY_LINE:
                    self._read_unusual(calls, at, line)
        return calls

    def _answers(self, records: list[Any], path: FieldPath) -> list[Any]:
        contents = field_of_each(records, path)
        for at in self._failures(records):
            contents[at] = None
        return self._reader.calls(contents)

    def _failures(self, records: list[Any]) -> list[int]:
        return [
            at
            for field, sound in self._reader.success.items()
            for at, value in enumerate(field_of_each(records, field))
            if value not in sound
        ]

    def _read_unusual(self, calls: Calls, at: int, line: bytes) -> None:
        """For a record with no answers in the usual place. They may be in another, or in text."""
        whole = {}
        if calls.records[at] is not None:
            whole = self._decoder.whole(line) or {}
            for path in self._paths:
                _open_along(whole, path)
            calls.records[at] = self._decoder.typed(whole)
        for path in self._paths:
            (calls.answers[at],) = self._answers([calls.records[at]], path)
            if calls.answers[at]:
                return
        if stand_in := self._stand_in(calls.records[at], whole):
            calls.stand_ins[at] = stand_in

    def _stand_in(self, record: Any, whole: dict[str, Any]) -> Answer | None:
        """The row of a line without answers, if it is to have one."""
        if record is None:
            return faulty(Fault.BAD_LINE)
        if self._failures([record]):
            return faulty(Fault.FAILED_CALL)
        if whole.get(KIND_FIELD) == OUTCOME:
            return None
        if whole.get(KIND_FIELD) == DECISION and "confidence" in whole:
            # The recorder wrote a plain decision beside the responses.
            question, predicted = texts_of([whole.get("question"), whole.get("predicted")])
            return gist_of(question, predicted=predicted), number_of(whole["confidence"])
        return faulty(self._fault(whole))

    def _fault(self, record: dict[str, Any]) -> Fault:
        """A failed call is not put back as an error, so it must show an error or an empty reply."""
        ways = [list(_along(record, path)) for path in self._paths]
        if any(_tells_of_error(value) for way in ways for value in way):
            return Fault.FAILED_CALL
        ends = [way[-1] for way in ways if len(way) > 1] or [record]
        if any(map(is_broken_json, ends)):
            return Fault.BAD_LINE
        return Fault.FAILED_CALL if all(end in _NOTHING for end in ends) else Fault.NO_RESPONSE


def _can_stay_raw(spellings: list[FieldPath], records: JsonRecords, read: list[FieldPath]) -> bool:
    """Whether a field holds objects, and none of the other paths that are `read` leads into it."""
    path, *others = spellings
    if others or sum(one[: len(path)] == path for one in read) > 1:
        return False
    return dict in map(type, field_of_each(records.sample, path))


def _open_along(record: dict[str, Any], path: FieldPath) -> None:
    """Put objects in place of any JSON text on the way."""
    for at, key in enumerate(path):
        holder = value_at(record, path[:at])
        if type(holder) is dict and type(holder.get(key)) is str:
            holder[key] = opened(holder[key])


def _along(value: Any, path: FieldPath) -> Iterator[Any]:
    """The value, and those on the path as far as that leads."""
    yield value
    if path and type(value) is dict and path[0] in value:
        yield from _along(value[path[0]], path[1:])


def _tells_of_error(value: Any) -> bool:
    return type(value) is dict and any(
        (_ERROR_FIELD.search(key) and inner)
        or (_STATUS_FIELD.search(key) and _FAILED_STATUS.fullmatch(str(inner)))
        for key, inner in value.items()
        if type(key) is str
    )
