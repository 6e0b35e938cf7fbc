"""The records of a JSON or JSON Lines file, and the fields that a sample of them has."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import orjson
import polars as pl

from calibreport.errors import InputError
from calibreport.log.columns.names import normalised
from calibreport.log.columns.paths import path_of
from calibreport.log.formats.json.documents import records_of
from calibreport.log.formats.table import BATCH_ROWS, Hints
from calibreport.log.parallel import in_parallel, read_ahead
from calibreport.log.sources.decoding import Text
from calibreport.log.sources.opening import BLOCK_BYTES

MAX_NESTING = 1024  # The parsers set this.
MAX_DOCUMENT_BYTES = 2**30
# A record with this field stands in for a line that holds none.
UNREADABLE = "calibreport:unreadable"
FieldPath = tuple[str, ...]
_FIRST_LINES_SAMPLED = 200
_LAST_LINES_SAMPLED = 20
_LINES_FOR_KEY = 3
_FIELD_DEPTH = 6
# A field is regular if this share of the sampled records has it.
_REGULAR_SHARE = 0.05


class JsonRecords:
    """A file's records as lines of JSON, and a sample that shows every field that may matter."""

    def __init__(self, name: str, content: Text | Iterable[bytes], hints: Hints) -> None:
        """`content` is a file's text, or blocks of lines that can be gone through again."""
        self.name = name
        self.is_one_record = False  # Whether it is a file that holds a single object.
        self._hints = hints
        if isinstance(content, Text):
            self._text = content
            self._document: Iterable[bytes] | None = self._read_document(hints)
        else:
            self._document = content
        sample = self._only_record() if self.is_one_record else list(self._survey(hints))
        self._occurrences = Counter(path for one in sample for path in field_paths(one, ()))
        # Each field by its dotted name, objects included, with the spellings of its path.
        self.fields = by_name(self._occurrences)
        self._sampled = len(sample)
        self._sample: list[dict[str, Any]] | None = sample
        if hints.each and self.is_one_record:
            # A folder may hold thousands of large documents, so each is read again when needed.
            self._sample = self._document = None

    @property
    def sample(self) -> list[dict[str, Any]]:
        return self._only_record() if self._sample is None else self._sample

    def _only_record(self) -> list[dict[str, Any]]:
        return [record for record in map(self.parse, self.blocks()) if record]

    def regular_fields(self) -> list[str]:
        """The fields that many records have, without the objects around them."""
        return regular_fields(self.fields, self._occurrences, self._sampled)

    def blocks(self, size: int | None = None) -> Iterable[bytes]:
        """Without a size, they are large enough to be worth reading in another thread."""
        if self._document is None and self.is_one_record:
            return self._read_document(self._hints) or []
        if self._document is not None:
            return self._document
        return self._text.blocks(size) if size else read_ahead(self._text.blocks())

    def parse(self, line: bytes | str) -> dict[str, Any] | None:
        """The record on a line, or None where the line is torn or holds something else."""
        record = self._load(line)
        return record if isinstance(record, dict) else None

    def _load(self, text: bytes | str) -> Any:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            pass
        try:  # Python's own writer puts NaN where JSON has no such word.
            return json.loads(text, parse_constant=str, parse_float=str)
        except RecursionError:
            raise InputError(
                f"{self.name} nests JSON beyond the limit of {MAX_NESTING:,} levels. Flatten it."
            ) from None
        except ValueError:
            return None

    def _read_document(self, hints: Hints) -> list[bytes] | None:
        """If the file is one JSON value and not a record a line, its records as blocks of lines."""
        lines = next(self._text.pieces()).strip().split(b"\n", 3)[:3]
        may_be_lines = not lines[0].startswith(b"[") and lines[0].strip() != b"{"
        if may_be_lines and len(lines) > 1 and any(self.parse(line) for line in lines):
            return None
        content = self._whole_content()
        document = self._load(content)
        if document is None and may_be_lines:
            return None
        if not isinstance(document, dict | list):
            raise InputError(
                f"{self.name} is not valid JSON: {_json_error(content)}. Export it again."
            )
        is_response = isinstance(document, dict) and hints.is_response(document)
        has_items = hints.each and path_of(hints.each).starts_in(document)
        records = [document] if is_response or has_items else records_of(document, hints.names)
        self.is_one_record = isinstance(document, dict) and len(records) == 1
        return as_blocks(records, as_line)

    def _whole_content(self) -> bytes:
        content = bytearray()
        for piece in self._text.pieces():
            content += piece
            if len(content) > MAX_DOCUMENT_BYTES:
                raise InputError(
                    f"{self.name} is a JSON document over the limit of 1 GB. "
                    "Export it as JSON Lines."
                )
        return bytes(content)

    def _survey(self, hints: Hints) -> Iterator[dict[str, Any]]:
        """The first records, the last of each block, and the first with each name that matters.

        Outcomes often start late in a log, so its first records alone would not show them.
        """
        unseen = set(_key_spellings(hints))
        whole = self._document
        blocks = iter(self._text.blocks(BLOCK_BYTES, is_counted=False) if whole is None else whole)
        first = next(blocks, b"")
        first_lines = first.split(b"\n", _FIRST_LINES_SAMPLED)[:_FIRST_LINES_SAMPLED]
        yield from filter(None, map(self.parse, first_lines))
        # Most keys are in every line, and the first few spare a search of the whole block for them.
        yield from self._with_new_keys(b"\n".join(first_lines), unseen)

        def searched(block: bytes) -> tuple[bytes, bool]:
            # Few later blocks have a new key, and this spares the others being cut into lines.
            return block, _has_any(list(unseen), block)

        for block, has_key in in_parallel(searched, chain([first], blocks)):
            last_lines = block.rsplit(b"\n", _LAST_LINES_SAMPLED)[-_LAST_LINES_SAMPLED:]
            yield from filter(None, map(self.parse, last_lines))
            if has_key:
                yield from self._with_new_keys(block, unseen)

    def _with_new_keys(self, block: bytes, unseen: set[str]) -> Iterator[dict[str, Any]]:
        """The first records with each unseen key, which is then seen."""
        firsts = _first_lines_with(list(unseen), block)
        unseen -= set(map(_ascii_lower, firsts["key"]))
        return filter(None, map(self.parse, firsts["line"].cast(pl.Binary)))


def _as_cell(block: bytes) -> pl.Series:
    return pl.Series([block]).cast(pl.String)


def _key_pattern(keys: list[str]) -> str:
    """For hundreds of keys, a pattern is quicker than `contains_any`."""
    return f'(?i-u)"(?:{"|".join(map(pl.escape_regex, sorted(keys)))})" ?:'


def _has_any(keys: list[str], block: bytes) -> bool:
    return bool(keys) and _as_cell(block).str.contains(_key_pattern(keys)).item()


def _first_lines_with(keys: list[str], block: bytes) -> pl.DataFrame:
    """A few lines for each of the keys, with the key as they spell it."""
    lines = _as_cell(block).str.split("\n").explode()
    found = lines.str.extract_all(_key_pattern(keys))
    news = pl.DataFrame({"line": lines, "key": found}).filter(pl.col("key").list.len() > 0)
    firsts = news.explode("key").group_by("key", maintain_order=True).head(_LINES_FOR_KEY)
    return firsts.with_columns(pl.col("key").str.replace('^"(.*)" ?:$', "$1"))


def value_at(record: Any, path: FieldPath) -> Any:
    for key in path:
        if not isinstance(record, dict):
            return None
        record = record.get(key)
    return record


def as_line(record: object) -> bytes:
    try:
        return orjson.dumps(record if isinstance(record, dict) else {UNREADABLE: True})
    except orjson.JSONEncodeError:
        return as_line(None)


def as_blocks(records: Iterable[Any], write: Callable[[Any], bytes]) -> list[bytes]:
    lines = map(write, records)
    blocks = []
    while chunk := list(islice(lines, BATCH_ROWS // 4)):
        blocks.append(b"\n".join(chunk) + b"\n")
    return blocks


def regular_fields(
    fields: Mapping[str, list[FieldPath]], occurrences: Counter[FieldPath], records: int
) -> list[str]:
    parents = {name.rpartition(".")[0] for name in fields}
    fewest = _REGULAR_SHARE * records
    return [
        name
        for name, paths in fields.items()
        if name not in parents and sum(occurrences[path] for path in paths) >= fewest
    ]


def field_paths(record: dict[str, Any], parent: FieldPath) -> Iterator[FieldPath]:
    for key, value in record.items():
        path = (*parent, key)
        yield path
        if isinstance(value, dict) and len(path) < _FIELD_DEPTH:
            yield from field_paths(value, path)


def by_name(paths: Iterable[FieldPath]) -> dict[str, list[FieldPath]]:
    """Paths that differ only in letter case are one field, named as it was first spelt."""
    spellings: dict[str, list[FieldPath]] = {}
    for path in paths:
        spellings.setdefault(".".join(path).strip().casefold(), []).append(path)
    return {".".join(paths[0]).strip(): paths for paths in spellings.values()}


@lru_cache(maxsize=4)  # Every file of a folder has the same hints.
def _key_spellings(hints: Hints) -> frozenset[str]:
    """The names that matter, as each may stand between the quotes of a key."""
    leaves = {normalised(name.rpartition(".")[2]) for name in hints.names | hints.response_fields}
    words = {leaf.replace("_", gap) for leaf in leaves for gap in ("_", " ", "-", "")}
    words |= {re.sub(r"io(n?)$", r"ió\1", word) for word in words}  # As in ocurrió and predicción.
    words |= {name.rpartition(".")[2] for name in hints.given_names}
    keys = {json.dumps(word, ensure_ascii=escapes) for word in words for escapes in (False, True)}
    return frozenset(_ascii_lower(key[1:-1]) for key in keys)


def _ascii_lower(key: str) -> str:
    """The search ignores the case of these letters only."""
    return key.encode(errors="replace").lower().decode()


def _json_error(content: bytes) -> str:
    try:
        orjson.loads(content)
    except orjson.JSONDecodeError as error:
        return f"{error.msg} at line {error.lineno}, column {error.colno}"
    return "it holds no records"
