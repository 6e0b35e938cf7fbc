"""Gives the answers of each line, and tells a call that failed from one that cannot be read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from itertools import chain, islice
from typing import Any

from calibreport.log.columns.paths import is_broken_json, opened
from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.formats.table import BATCH_ROWS
from calibreport.log.responses.answers import Answers, faulty, gist_of, only_answer
from calibreport.log.responses.decoding import EMPTY_LINE, RecordDecoder
from calibreport.log.responses.fields import field_of_each, number_of, texts_of
from calibreport.log.responses.part import Part
from calibreport.log.responses.protocol import Reader
from calibreport.origin import Fault
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

# The lines in hand and their Python objects stay in the processor's cache, even if it is shared.
_LINES_AT_ONCE = 128
_FAILED = faulty(Fault.FAILED_CALL)
_NO_ANSWERS = Answers([0], [], [], [])
_ERROR_FIELD = re.compile(r"(?i)error|exception|failure|^err$")
_STATUS_FIELD = re.compile(r"(?i)status|^(code|object|type)$")
_FAILED_STATUS = re.compile(r"(?i)[45]\d\d|error|failed|failure|timeout|expired|cancell?ed")
_NOTHING: tuple[object, ...] = (None, "", [], {})


class CallReader:
    def __init__(
        self,
        records: JsonRecords,
        reader: Reader,
        content_paths: Sequence[FieldPath],
        wanted: Mapping[str, list[FieldPath]],
    ) -> None:
        """`wanted` has the spellings of each field that is to be read beside the answers."""
        self._records = records
        self._reader = reader
        self._paths = content_paths
        self._wanted = wanted
        types = dict.fromkeys([*chain.from_iterable(wanted.values()), *reader.success], Any)
        types |= dict.fromkeys(content_paths, reader.content_type)
        self._decoder = RecordDecoder(records, types)

    def parts(self) -> Iterator[Part]:
        """Every line of the file."""
        part = Part(self._wanted)
        for block in self._records.blocks():
            text = BytesIO(block)
            while lines := list(islice(text, _LINES_AT_ONCE)):
                part.add(*self.read(lines))
                if part.rows >= BATCH_ROWS:
                    yield part
                    part = Part(self._wanted)
        if part.lines:
            yield part

    def read(self, lines: list[bytes]) -> tuple[list[Any], Answers]:
        """The record and the answers of each line."""
        records = self._decoder.decode(lines)
        answers = self._answers(records, self._paths[0])
        if not all(answers.sizes):
            for at, line in enumerate(lines):
                if not answers.sizes[at]:
                    records[at], own = self._unusual(records[at], line)
                    answers.replace(at, own)
        return records, answers

    def _answers(self, records: list[Any], path: FieldPath) -> Answers:
        answers = self._reader.answers(field_of_each(records, path))
        for field, sound in self._reader.success.items():
            for at, value in enumerate(field_of_each(records, field)):
                if value not in sound:
                    answers.replace(at, _FAILED)
        return answers

    def _unusual(self, record: Any, line: bytes) -> tuple[Any, Answers]:
        """For a record with no answers in the usual place. They may be in another, or in text."""
        if record is EMPTY_LINE:
            return record, _NO_ANSWERS
        if record is None:
            return record, faulty(Fault.BAD_LINE)
        whole = self._decoder.whole(line) or {}
        for path in self._paths:
            _open_along(whole, path)
        record = self._decoder.typed(whole)
        if record is None:
            return record, faulty(Fault.BAD_LINE)
        for path in self._paths:
            answers = self._answers([record], path)
            if answers.gists:
                return record, answers
        if whole.get(KIND_FIELD) == OUTCOME:
            return record, _NO_ANSWERS
        if whole.get(KIND_FIELD) == DECISION and "confidence" in whole:
            # The recorder wrote a plain decision beside the responses.
            question, predicted = texts_of([whole.get("question"), whole.get("predicted")])
            gist = gist_of(question, predicted=predicted)
            return record, only_answer(gist, number_of(whole["confidence"]))
        return record, faulty(self._fault(whole))

    def _fault(self, record: dict[str, Any]) -> Fault:
        """A failed call is not put back as an error, so it must show an error or an empty reply."""
        ways = [list(_along(record, path)) for path in self._paths]
        if any(_tells_of_error(value) for way in ways for value in way):
            return Fault.FAILED_CALL
        ends = [way[-1] for way in ways if len(way) > 1] or [record]
        if any(map(is_broken_json, ends)):
            return Fault.BAD_LINE
        return Fault.FAILED_CALL if all(end in _NOTHING for end in ends) else Fault.NO_RESPONSE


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
