"""What every service's responses are read into."""

from array import array
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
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
    # If it lists its options: those that are also words for no label, in lower case, one a line.
    offered_words: str | None = None
    fault: Fault | None = None


# Millions of answers share a few gists, and each object is put into columns only once.
gist_of = lru_cache(_REMEMBERED_GISTS)(Gist)
Answer = tuple[Gist, float | None]  # With its probability.


class Answers(NamedTuple):
    """The decisions of consecutive calls."""

    gists: list[Gist]
    # A row for each answer: the position of its `gist`, the `probability` that its prediction is
    # right, and the number that is `routed` by the threshold, if that is not the probability.
    rows: pl.DataFrame


class AnswerList:
    """Gathers answers that were worked out one by one."""

    def __init__(self) -> None:
        self._number_of: dict[Gist, int] = defaultdict(count().__next__)  # They are given in turn.
        self._gist_numbers = array("I")
        self._probabilities: list[float | None] = []

    def extend(self, answers: Collection[Answer]) -> None:
        self._gist_numbers.fromlist([self._number_of[gist] for gist, _ in answers])
        self._probabilities += [probability for _, probability in answers]

    def answers(self) -> Answers:
        columns = [
            pl.Series("probability", self._probabilities, pl.Float64),
            pl.Series("routed", dtype=pl.Float64).clear(len(self._probabilities)),
            pl.Series("gist", np.asarray(self._gist_numbers)),
        ]
        return Answers(list(self._number_of), pl.DataFrame(columns))


def faulty(fault: Fault) -> Answer:
    """For a call that says nothing."""
    return gist_of(fault=fault), None
