"""Decodes only the wanted fields of JSON records, which is far faster than decoding them whole."""

import json
import re
from collections.abc import Mapping
from typing import Any, TypedDict

import msgspec

from calibreport.log.formats.json.records import FieldPath, JsonRecords
from calibreport.log.responses.fields import attribute_of

Record = dict[str, Any]
EMPTY_LINE: Record = {}  # The record of a line with nothing on it.
# A failed call may have anything where the others have an object.
NO_OBJECT = str | int | float | bool | None
# A struct is quicker to make than a dict, but its keys cannot have these characters.
_NOT_IN_A_STRUCT = re.compile(r'["\\\x00-\x1f]')


class RecordDecoder:
    def __init__(self, records: JsonRecords, types: Mapping[FieldPath, Any]) -> None:
        self._records = records
        record_type = _object_type(types)
        self._decoder = msgspec.json.Decoder(record_type)
        self._lenient_decoder = msgspec.json.Decoder(record_type, strict=False)

    def decode(self, lines: list[bytes]) -> list[Any]:
        """A record for each line; None where it is torn, or a field is not of its type."""
        decode = self._decoder.decode
        decoded = []
        for line in lines:
            try:
                decoded.append(decode(line))
            except (ValueError, RecursionError):
                decoded.append(self.typed(self.whole(line)) if line.strip() else EMPTY_LINE)
        return decoded

    def whole(self, line: bytes) -> Record | None:
        """Every field of a line, by the more lenient parser."""
        return _mended(self._records.parse(line))

    def typed(self, record: Record | None) -> Any:
        """The wanted fields of a record that the more lenient parser read, or None."""
        try:
            return self._lenient_decoder.decode(msgspec.json.encode(_mended(record)))
        except (msgspec.ValidationError, RecursionError):
            return None


def _mended(record: Record | None) -> Record | None:
    """Text that was cut in the middle of an emoji ends in half a character, which becomes "?".

    None for a record that is nested too deeply, or holds what JSON cannot.
    """
    try:
        msgspec.json.encode(record)
    except UnicodeEncodeError:
        record = json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace"))
    except (RecursionError, TypeError):
        return None
    return record


def _object_type(types: Mapping[FieldPath, Any]) -> Any:
    inner: dict[str, dict[FieldPath, Any]] = {}
    for path, own in types.items():
        inner.setdefault(path[0], {})[path[1:]] = own
    fields: dict[str, Any] = {}
    for key, rests in inner.items():
        if () in rests and all(own is Any for own in rests.values()):
            fields[key] = Any
        elif rests.get(()) is msgspec.Raw:
            fields[key] = msgspec.Raw
        elif list(rests) == [()]:
            fields[key] = rests[()] | NO_OBJECT
        else:
            nested = _object_type({path: own for path, own in rests.items() if path})
            fields[key] = nested | list[Any] | NO_OBJECT
    if not any(map(_NOT_IN_A_STRUCT.search, fields)):
        own = [(attribute_of(key), fields[key], None) for key in fields]
        keys = {attribute_of(key): key for key in fields}
        return msgspec.defstruct("Fields", own, rename=keys, gc=False)
    # Keys with accents are found only once encoded: https://github.com/msgspec/msgspec/pull/1126
    msgspec.json.encode(list(fields))
    return TypedDict("Fields", fields, total=False)  # type: ignore[operator]
