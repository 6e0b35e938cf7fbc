"""What every service's responses are read into."""

from functools import lru_cache

from msgspec import Struct

from calibreport.log.responses.protocol import Form
from calibreport.origin import Fault

_REMEMBERED_GISTS = 4096


class Gist(Struct, frozen=True, eq=False, gc=False):
    """All that an answer says, other than its numbers. Answers that are alike should share one."""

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


class Answers(Struct):
    """The decisions of consecutive calls, as columns: an object for each would be far slower."""

    sizes: list[int]  # How many answers each call has. The other lists have an item for each.
    gists: list[Gist]
    probabilities: list[float | None]  # That the prediction is right.
    routed: list[float | None]  # What the threshold applies to, if not to that probability.

    def replace(self, call: int, other: "Answers") -> None:
        """Give the call at a position the answers of another."""
        start = sum(self.sizes[:call])
        own = slice(start, start + self.sizes[call])
        self.sizes[call] = len(other.gists)
        self.gists[own] = other.gists
        self.probabilities[own] = other.probabilities
        self.routed[own] = other.routed


def only_answer(gist: Gist, probability: float | None = None) -> Answers:
    """A call with one answer."""
    return Answers([1], [gist], [probability], [None])


def faulty(fault: Fault) -> Answers:
    """A call that says nothing."""
    return only_answer(gist_of(fault=fault))
