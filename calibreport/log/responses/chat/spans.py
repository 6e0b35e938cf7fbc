"""Finds the answer in what a model wrote, and the tokens that spell it."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from calibreport.log.columns.paths import path_of
from calibreport.log.formats.json.records import FieldPath
from calibreport.log.responses.protocol import FULL_STOPS

# Servers such as vLLM list the token that ends a turn, and some leave it in the text as well.
_END_OF_TURN = re.compile(r"<[|｜][^<>]*>|<[^<>]*\|>|</s>|<eos>|<end_of_turn>")  # noqa: RUF001
_END_OF_THOUGHT = "</think>"
_FENCED = re.compile(r"```(?:\w*[ \t\r]*\n)?(.*)```", re.DOTALL)
# Quotes and Markdown's emphasis, by the sign that opens them.
_CLOSING_SIGNS = {'"': '"', "'": "'", "`": "`", "*": "*", "“": "”"}
# In valid JSON, this leads from a key or a value to the next, if there is one.
_NEXT_VALUE = re.compile(r"[\s,:]*+(?![\]}])")
_OPENING = re.compile(r"[{\[]")
_CONTAINERS = (dict, list)
_JSON = json.JSONDecoder(strict=False)


class Span(NamedTuple):
    """An answer, and the characters of the text that spell it."""

    answer: str
    start: int
    end: int


def whole_answer(text: str) -> Span | None:
    """The text without the white space, fence, quotes and full stop around it."""
    start, end = _said(text)
    fenced = _FENCED.fullmatch(text, start, end)
    if fenced:
        start, end = _stripped(text, *fenced.span(1))
    has_lost_stop = False
    while end - start > 1:
        if text[end - 1] in FULL_STOPS and not has_lost_stop:
            end, has_lost_stop = end - 1, True
        elif end - start > 2 and _CLOSING_SIGNS.get(text[start]) == text[end - 1]:
            start, end = start + 1, end - 1
        else:
            break
    return Span(text[start:end], start, end) if start < end else None


def json_in(text: str, *, is_list: bool = False) -> tuple[Any, int] | None:
    """The one JSON object or list of a text, which may have a fence or prose around it.

    Also returns where it starts.
    """
    opening, closing = "[]" if is_list else "{}"
    first = text.find(opening, _said(text)[0])
    if first < 0:
        return None
    value, end = _json_at(text, first)
    return None if value is None or closing in text[end:] else (value, first)


def field_answer(text: str, path: FieldPath, *, is_list: bool) -> Span | None:
    """A field of a JSON answer. None if the answer lacks it, or has more than one value there."""
    found = json_in(text, is_list=is_list)
    if found is None:
        return None
    value, start = found
    end = len(text)
    for step in path:
        key = _position(value, step) if type(value) is list else step
        member = _member(text, start, key) if type(value) in _CONTAINERS else None
        if member is None:
            return None
        value, start, end = member
    if type(value) in _CONTAINERS:
        return None
    if type(value) is not str:
        return Span(text[start:end], start, end)
    if not value:  # Nothing but the closing quote says that the string is empty.
        return Span(value, end - 1, end)
    # An escape may stand for half a character, which no table can hold.
    return Span(value.encode(errors="replace").decode(), start + 1, end - 1)


def as_generated(text: str, tokens: Sequence[bytes], *, is_list: bool) -> str:
    """The text's JSON as the tokens spell it, or "". Servers respace a tool call's arguments."""
    found = json_in(text, is_list=is_list)
    spelt = b"".join(tokens).decode(errors="replace")
    for opening in _OPENING.finditer(spelt, _said(spelt)[0]):
        value, end = _json_at(spelt, opening.start())
        if found and value == found[0]:
            return spelt[opening.start() : end]
    return ""


def tokens_of(span: Span, text: str, tokens: Sequence[bytes]) -> slice | None:
    """Every token that holds a part of the span. None if the tokens do not spell the text."""
    spelt = b"".join(tokens)
    start = len(_utf8(text[: span.start]))
    if spelt != _utf8(text):
        # A server may keep white space, thoughts and special tokens out of the text.
        first, last = _said(text)
        offset = _offset(_utf8(text[first:last]), spelt)
        if offset is None:
            return None
        start += offset - len(_utf8(text[:first]))
    end = start + len(_utf8(text[span.start : span.end]))

    ends = list(accumulate(map(len, tokens)))
    first_token = bisect_right(ends, start)
    if not text[span.start].isascii():
        # Some servers send the first parts of a character as empty tokens.
        while first_token and not tokens[first_token - 1]:
            first_token -= 1
    return slice(first_token, bisect_left(ends, end) + 1)


def _offset(said: bytes, spelt: bytes) -> int | None:
    """Where the text stands, as whole words, in what the tokens spell."""
    whole = spelt.decode(errors="surrogateescape")
    first, last = (len(whole[:at].encode(errors="surrogateescape")) for at in _said(whole))
    # Thoughts come before the text, and a stop sequence after it. Tags surround a tool call.
    for offset in (last - len(said), first, spelt.rfind(said, first, last)):
        before, after = spelt[:offset][-1:], spelt[offset + len(said) :][:1]
        is_in_word = before.isalnum() or after.isalnum()
        if offset >= 0 and spelt.startswith(said, offset) and not is_in_word:
            return offset
    return None


def _said(text: str) -> tuple[int, int]:
    """The part after any thoughts and before the end of the turn."""
    start, end = _stripped(text, _after_thoughts(text), len(text))
    while text.endswith(">", start, end):
        last = _END_OF_TURN.fullmatch(text, max(text.rfind("<", start, end), start), end)
        if last is None:
            break
        start, end = _stripped(text, start, last.start())
    return start, end


def _after_thoughts(text: str) -> int:
    """The mark that ends them is mere text where it stands in a string of valid JSON."""
    start = at = 0
    while (mark := text.find(_END_OF_THOUGHT, at)) >= 0:
        opening = _OPENING.search(text, at, mark)
        at = _json_at(text, opening.start())[1] if opening else at
        if at <= mark:
            start = at = mark + len(_END_OF_THOUGHT)
    return start


def _json_at(text: str, start: int) -> tuple[Any, int]:
    """The object or the list that starts there, and its end. None if it is not valid."""
    try:
        return _JSON.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _position(items: list[Any], step: str) -> str:
    """That of the one item that a step picks, by its number or its name; or else ""."""
    path = path_of(step)
    if not path.steps:
        return ""
    index = path.indexes[0]
    if index is not None:
        return str(index + len(items) if index < 0 else index)
    picked, _ = next(path.picks(items, 0), ([], 0))
    return str(items.index(picked[0])) if len(picked) == 1 else ""


def _stripped(text: str, start: int, end: int) -> tuple[int, int]:
    while start < end and text[start].isspace():
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end


def _member(text: str, opening: int, wanted: str) -> tuple[Any, int, int] | None:
    """The value, start and end of a key or a position, in a valid JSON object or list."""
    is_object = text[opening] == "{"
    found, end, position = None, opening + 1, 0
    while following := _NEXT_VALUE.match(text, end):
        if is_object:
            key, end = _JSON.raw_decode(text, following.end())
            following = _NEXT_VALUE.match(text, end) or following
        else:
            key, position = str(position), position + 1
        value, end = _JSON.raw_decode(text, following.end())
        if key == wanted:  # Of repeated keys, parsers keep the last.
            found = value, following.end(), end
    return found


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")
