"""What every service's responses are read into."""

from functools import lru_cache

from msgspec import Struct

from calibreport.log.responses.protocol import Form
from calibreport.origin import Fault

_REMEMBERED_GISTS = 4096


class Gist(Struct, frozen=True, eq=False, gc=False):
    """All that an answer says, other than its numbers. Make it with `gist_of`."""

    question: str | None = None
    kind: str | None = None  # The service's own word for the type of answer.
    form: Form | None = None
    predicted: str | None = None
    options: int | None = None
    position: int | None = None  # Among several answers of one call to the same question.
    levels: str | None = None  # For a level: a JSON object with each step's name, or null.
    fault: Fault | None = None


# Millions of answers share a few gists, and each object is put into columns only once.
gist_of = lru_cache(_REMEMBERED_GISTS)(Gist)

# One decision of a response: its gist, the probability that the prediction is right, and what the
# threshold applies to, if not to that probability. A plain tuple is much the quickest to make.
Answer = tuple[Gist, float | None, float | None]


def faulty(fault: Fault, question: str | None = None) -> Answer:
    """An answer that says nothing."""
    return gist_of(question, fault=fault), None, None
