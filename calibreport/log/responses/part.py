"""Gathers the answers and the other fields of consecutive calls, and makes columns of them."""

from array import array
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from msgspec.json import Encoder

from calibreport.log.formats.json.records import FieldPath
from calibreport.log.responses.answers import Answers, Gist
from calibreport.log.responses.fields import spelt_field_of_each
from calibreport.log.responses.wrapper_cells import cells_of

_GIST_TYPES = pl.Schema(
    {
        "question": pl.String,
        "kind": pl.String,
        "form": pl.String,
        "predicted": pl.String,
        "options": pl.Int32,
        "position": pl.Int32,
        "levels": pl.String,
        "fault": pl.Int8,
    }
)
_ENCODER = Encoder()


class Part:
    """Values go into arrays as they are added. Kept as objects, they would leave the cache."""

    def __init__(self, spellings: Mapping[str, list[FieldPath]]) -> None:
        """`spellings` are those of each field that is wanted beside the answers."""
        self._spellings = spellings
        self._sizes = array("I")  # How many answers each line has.
        self._written: dict[str, list[bytes]] = {name: [] for name in spellings}
        self._number_of: dict[Gist, int] = defaultdict(count().__next__)  # They are given in turn.
        self._gist_numbers = array("I")
        self._probabilities: list[pl.Series] = []
        self._routed: list[pl.Series] = []

    @property
    def lines(self) -> int:
        return len(self._sizes)

    @property
    def rows(self) -> int:
        return len(self._gist_numbers)

    def add(self, records: list[Any], answers: Answers) -> None:
        self._sizes.fromlist(answers.sizes)
        self._gist_numbers.fromlist(list(map(self._number_of.__getitem__, answers.gists)))
        self._probabilities.append(pl.Series("probability", answers.probabilities, pl.Float64))
        self._routed.append(pl.Series("routed", answers.routed, pl.Float64))
        for name, spellings in self._spellings.items():
            # Writing values as JSON again takes far less time than looking at each in Python.
            values = spelt_field_of_each(records, spellings)
            self._written[name].append(_ENCODER.encode_lines(values))

    @cached_property
    def line_of_answers(self) -> pl.Series:
        """The part's first line is 0."""
        return pl.Series(np.repeat(np.arange(self.lines, dtype=np.uint32), self._sizes))

    def answers(self) -> pl.DataFrame:
        """A row for each answer: the fields of its gist, `probability` and `routed`."""
        gists = pl.DataFrame(
            pl.Series(name, [getattr(gist, name) for gist in self._number_of], dtype)
            for name, dtype in _GIST_TYPES.items()
        )
        numbers = [pl.concat(own, rechunk=True) for own in (self._probabilities, self._routed)]
        return gists[pl.Series(np.asarray(self._gist_numbers))].hstack(numbers)

    def fields(self, questions: pl.Series) -> dict[str, pl.Series]:
        """The other fields as text, with a cell for each answer."""
        return {
            name: cells_of(b"".join(written), self.line_of_answers, questions)
            for name, written in self._written.items()
        }
