"""What the reader needs from a service's response format."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

from calibreport.frozen import frozen
from calibreport.log.formats.json.records import FieldPath, JsonRecords
from calibreport.options.parameters import Parameters
from calibreport.origin import Question, Role

if TYPE_CHECKING:
    from calibreport.log.responses.answers import Answers

FULL_STOPS = ".。"


class Form(StrEnum):
    """How a label is compared with an answer."""

    YES_OR_NO = "yes_or_no"  # The answer is "true" or "false"; a label may say so in any way.
    CLASS = "class"
    TEXT = "text"  # A class that was written freely, so that a full stop after it is no part of it.
    LEVEL = "level"  # The answer is a step of a scale; a label gives its number or its name.


class Gatherer(Protocol):
    """Collects the answers of consecutive calls, a few calls at a time."""

    @property
    def bytes_held(self) -> int:
        """Of text that is yet to be read."""
        ...

    def add(self, calls: list[Any]) -> None: ...

    def answers(self) -> "Answers": ...


@frozen
class Reader:
    """How the responses of one file are read."""

    content_type: Any  # What msgspec decodes the content field as.
    # From the content of each call, a collection of its answers. A failed call's is empty.
    calls: Callable[[list[Any]], list[Any]]
    questions: Callable[[Any], Iterable[str | None]]  # Those that one of these calls answers.
    gatherer: Callable[[], Gatherer]
    columns: Mapping[str, str]  # Those that the answers give, each with its name in a `Part`.
    roles: Mapping[Role, str]  # The column of each role that the answers fill.
    is_unread: Callable[[FieldPath], bool]  # Whether a field is no column, as customers' text is.
    # The service's own field for a role, which serves where the user's record has none.
    fallbacks: Mapping[Role, Sequence[FieldPath]] = field(default_factory=dict)
    # Fields that are read only if the user names them, with all that lies in them.
    bookkeeping: Sequence[FieldPath] = ()
    # A call failed, whatever it holds, if one of these fields has any other value.
    success: Mapping[FieldPath, tuple[object, ...]] = field(default_factory=dict)
    predicts_numbers: bool = False  # Whether the answers are JSON's numbers, and not text.


class ResponseFormat(Protocol):
    """To add a service, write one of these and list it in `responses.finding.FORMATS`."""

    name: str  # For `origin.mode` in audit.json.
    title: str
    content_field: str  # The field of a response that holds its decisions.
    has_questions: bool  # Whether a call answers several named questions.

    @property
    def routing_field(self) -> str | None:
        """The field of an answer that users put their threshold on, if not its probability."""
        ...

    def recognises(self, content: Any) -> bool:
        """Whether the value of a field named `content_field` is this service's."""
        ...

    def path_in_failure(self, record: dict[str, Any]) -> FieldPath | None:
        """Where the content would lie, if a record shows itself to be this service's without it."""
        ...

    def is_flattened(self, names: Collection[str]) -> bool:
        """Whether a table whose dotted column names have these parts was made of responses."""
        ...

    def reader(
        self, records: JsonRecords, paths: Sequence[FieldPath], parameters: Parameters
    ) -> Reader | None:
        """For a file with content at these paths. None if it is to be read as a plain table."""
        ...

    def threshold_probability(self, threshold: float, question: Question) -> float | None:
        """The probability that a threshold on `routing_field` stands for, if it is one number."""
        ...


def is_response(value: dict[str, Any], formats: Iterable[ResponseFormat]) -> bool:
    """Whether an object is a response, and not a table with a column of the same name."""
    return any(format.recognises(value.get(format.content_field)) for format in formats)


def is_alias(model: str) -> bool:
    """Whether a model's name may stay the same when its version changes."""
    return model.endswith("latest")
