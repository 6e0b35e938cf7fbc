"""What the reader needs from a service's response format."""

from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from calibreport.origin import Fault, Question


class Form(StrEnum):
    """How a label is compared with an answer."""

    YES_OR_NO = "yes_or_no"  # The answer is "true" or "false"; a label may say so in any way.
    CLASS = "class"
    LEVEL = "level"  # The answer is a step of a scale; a label gives its number or its name.


class Answer(NamedTuple):
    """One decision of a response. It is a tuple because a log has millions of them."""

    question: str | None = None
    kind: str | None = None  # The service's own word for the type of answer.
    form: Form | None = None
    predicted: str | None = None
    probability: float | None = None  # That the prediction is right.
    routed: float | None = None  # What the threshold applies to, if not to the probability.
    options: int | None = None
    levels: str | None = None  # For a level: a JSON object with each step's name, or null.
    fault: Fault | None = None


class ResponseFormat(Protocol):
    """To add a service, write one of these and list it in `responses.table.FORMATS`."""

    name: str  # For `origin.mode` in audit.json.
    title: str
    content_field: str  # The field of a response that holds its decisions.
    routing_field: str  # The field of an answer that users put their threshold on.
    private_fields: frozenset[str]  # Fields with the customer's text, which are never read.

    def recognises(self, content: Any) -> bool:
        """Whether the value of a field named `content_field` is this service's."""
        ...

    def answers(self, content: Any) -> list[Answer]:
        """The decisions in that value; none if the call failed."""
        ...

    def threshold_probability(self, threshold: float, question: Question) -> float | None:
        """The probability that a threshold on `routing_field` stands for, if it is one number."""
        ...

    def is_alias(self, model: str) -> bool:
        """Whether a model's name may stay the same when its version changes."""
        ...


def text_of(value: Any) -> str | None:
    """A JSON value as the text of a cell."""
    if value is None or type(value) is str:
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)


def number_of(value: Any) -> float:
    """A JSON value as a number, or NaN."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return float("nan")
