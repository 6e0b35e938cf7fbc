"""Turns each choice of a completion into an answer, with the joint probability of its tokens."""

from functools import lru_cache
from math import exp
from typing import Any

from msgspec import Struct

from calibreport.log.formats.json.records import FieldPath
from calibreport.log.responses.answers import Answer, AnswerList, gist_of
from calibreport.log.responses.chat.spans import as_generated, field_answer, tokens_of, whole_answer
from calibreport.log.responses.chat.vocabularies import readings
from calibreport.log.responses.protocol import Form
from calibreport.origin import Fault

# The API gives this in place of the log-probability of a token outside the 20 likeliest.
_PLACEHOLDER = -9999.0
TOKEN_LIMIT = "length"
# Why a call ended before its answer did. The last three are those of other servers.
_UNFINISHED = {
    TOKEN_LIMIT: Fault.CUT_OFF,
    "content_filter": Fault.FILTERED,
    "model_length": Fault.CUT_OFF,
    "abort": Fault.CUT_OFF,
    "error": Fault.FAILED_CALL,
}
# A classifier gives the same few answers again and again, so their tokens are found only once.
_REMEMBERED_ANSWERS = 1024


# The decoder passes over all that these do not declare, such as `top_logprobs`.


class Token(Struct, gc=False):
    token: str = ""
    logprob: float | None = None
    bytes: list[int] | None = None


class Logprobs(Struct, gc=False):
    content: list[Token] | None = None


class Function(Struct, gc=False):
    arguments: str | None = None


class ToolCall(Struct, gc=False):
    function: Function | None = None


class Message(Struct, gc=False):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[ToolCall] | None = None
    function_call: Function | None = None  # The older form of a tool call.

    def arguments(self) -> list[str | None]:
        """Those of each tool that was called."""
        functions = [call.function for call in self.tool_calls or ()] or [self.function_call]
        return [function.arguments for function in functions if function]


class Choice(Struct, gc=False):
    message: Message | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    def tokens(self) -> list[Token]:
        return (self.logprobs and self.logprobs.content) or []


def calls_of(contents: list[Any]) -> list[list[Choice]]:
    return [choices if type(choices) is list else [] for choices in contents]


class ChoiceReader:
    """Gives the answers of the choices. `field` is the path to them in JSON, if they are in it."""

    def __init__(
        self, field: FieldPath | None, form: Form, *, is_list: bool, is_one_token: bool
    ) -> None:
        self._field = field
        self._is_list = is_list
        self._is_one_token = is_one_token
        self.name = ".".join(field) if field else None
        self._form = form
        self._locate = lru_cache(_REMEMBERED_ANSWERS)(self._answer_and_tokens)

    def answer(self, choice: Choice, at: int) -> Answer:
        message = choice.message
        if message is None:
            fault = _UNFINISHED.get(choice.finish_reason or "", Fault.NO_RESPONSE)
            return self._without_probability(at, fault)
        if message.refusal:
            return self._without_probability(at, Fault.REFUSAL)
        tokens = choice.tokens()
        if choice.finish_reason in _UNFINISHED:
            is_meant = self._is_one_token and choice.finish_reason == TOKEN_LIMIT
            if not is_meant or len(tokens) > 1:
                return self._without_probability(at, _UNFINISHED[choice.finish_reason])
        text = message.content
        if message.tool_calls or message.function_call:
            arguments = message.arguments()
            if self._field is None or len(arguments) != 1:
                return self._without_probability(at, Fault.NO_ANSWER)
            text = arguments[0]
        text = text or ""

        # A token's text is its bytes, unless it holds part of a character or is spelt in code.
        predicted, spelling = None, None
        if text.isascii():
            predicted, spelling = self._locate(text, *[token.token for token in tokens])
        if spelling is None:
            predicted, spelling = self._locate(text, *map(_bytes_of, tokens))
        if predicted is None:
            return self._without_probability(at, Fault.NO_ANSWER)
        if spelling is None:
            listed = readings([token.token for token in tokens])
            spelling = next(filter(None, (self._locate(text, *one)[1] for one in listed)), None)
        if spelling is None:
            fault = Fault.OTHER_TOKENS if tokens else Fault.NO_PROBABILITY
            return self._without_probability(at, fault, predicted)

        total = 0.0
        for token in tokens[spelling]:
            logprob = token.logprob
            if logprob is None or logprob != logprob:
                return self._without_probability(at, Fault.NO_PROBABILITY, predicted)
            if logprob <= _PLACEHOLDER:
                return self._without_probability(at, Fault.UNLIKELY_TOKEN, predicted)
            total += logprob
        # Anything above 0 is out of range, and far above it would overflow.
        probability = exp(total if total < 1 else 1)
        return gist_of(self.name, None, self._form, predicted, None, at), probability

    def _answer_and_tokens(
        self, text: str, *tokens: str | bytes
    ) -> tuple[str | None, slice | None]:
        if self._field is None:
            span = whole_answer(text)
        else:
            span = field_answer(text, self._field, is_list=self._is_list)
        if span is None:
            return None, None
        pieces = [
            one if isinstance(one, bytes) else one.encode("utf-8", "replace") for one in tokens
        ]
        spelling = tokens_of(span, text, pieces)
        if spelling is None and self._field:
            generated = as_generated(text, pieces, is_list=self._is_list)
            own = field_answer(generated, self._field, is_list=self._is_list)
            spelling = tokens_of(own, generated, pieces) if own else None
        return span.answer, spelling

    def _without_probability(self, at: int, fault: Fault, predicted: str | None = None) -> Answer:
        gist = gist_of(self.name, None, self._form, predicted, position=at, fault=fault)
        return gist, None


class ChoiceGatherer(AnswerList):
    def __init__(self, reader: ChoiceReader) -> None:
        super().__init__()
        self.bytes_held = 0
        self._reader = reader

    def add(self, calls: list[list[Choice]]) -> None:
        answer = self._reader.answer
        self.extend([answer(choice, at) for call in calls for at, choice in enumerate(call)])


def _bytes_of(token: Token) -> str | bytes:
    try:
        return bytes(token.bytes) if token.bytes else token.token
    except ValueError:  # Some servers list code points, which do not fit in a byte.
        return token.token
