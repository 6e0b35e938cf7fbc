"""Gathers the answers and the other fields of consecutive calls, and makes columns of them."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from calibreport.log.formats.json.records import FieldPath
from calibreport.log.responses.answers import Answer, Gist
from calibreport.log.responses.protocol import answer_in, spelt_field_of_each, text_of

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


class Part:
    """Records are looked into as they are added, while they are still in the processor's cache."""

    def __init__(self, spellings: Mapping[str, list[FieldPath]]) -> None:
        """`spellings` are those of each field that is wanted beside the answers."""
        self.lines = 0
        self._sizes: list[NDArray[np.int64]] = []  # How many answers each line has.
        self._fields = {name: _Field(paths) for name, paths in spellings.items()}
        self._row_of: dict[Gist, int] = defaultdict(count().__next__)  # Rows are given in turn.
        self._gist_rows: list[int] = []
        self._probabilities: list[float | None] = []
        self._routed: list[float | None] = []

    def add(self, records: list[Any], calls: list[list[Answer]]) -> None:
        sizes = np.fromiter(map(len, calls), np.int64, len(calls))
        self.lines += len(calls)
        self._sizes.append(sizes)
        answers, row_of = list(chain.from_iterable(calls)), self._row_of
        self._gist_rows += [row_of[gist] for gist, _, _ in answers]
        self._probabilities += [probability for _, probability, _ in answers]
        self._routed += [routed for _, _, routed in answers]
        for field in self._fields.values():
            field.add(records, calls, sizes)

    def line_of_answers(self) -> pl.Series:
        """The part's first line is 0."""
        return _repeated_positions(self._sizes)

    def answers(self) -> pl.DataFrame:
        """A row for each answer: the fields of its gist, `probability` and `routed`."""
        gists = pl.DataFrame(
            pl.Series(name, [getattr(gist, name) for gist in self._row_of], dtype)
            for name, dtype in _GIST_TYPES.items()
        )
        numbers = [
            pl.Series("probability", self._probabilities, pl.Float64),
            pl.Series("routed", self._routed, pl.Float64),
        ]
        return gists[pl.Series(self._gist_rows, dtype=pl.UInt32)].hstack(numbers)

    def fields(self) -> dict[str, pl.Series]:
        """The other fields as text, with a cell for each answer."""
        return {name: field.cells() for name, field in self._fields.items()}


class _Field:
    def __init__(self, spellings: list[FieldPath]) -> None:
        self._spellings = spellings
        self._texts: list[str | None] = []
        self._repeats: list[NDArray[np.int64]] = []  # How many answers each text is for.

    def add(self, records: list[Any], calls: list[list[Answer]], sizes: NDArray[np.int64]) -> None:
        values = spelt_field_of_each(records, self._spellings)
        types = set(map(type, values))
        if dict in types:  # A label may hold a value for each question.
            values = [
                answer_in(value, gist.question) if type(value) is dict else value
                for value, call in zip(values, calls, strict=True)
                for gist, _, _ in call
            ]
            sizes = np.ones(len(values), np.int64)
        if types == {int}:
            values = list(map(repr, values))
        elif types != {str}:
            values = [value if type(value) is str else text_of(value) for value in values]
        self._texts += values
        self._repeats.append(sizes)

    def cells(self) -> pl.Series:
        return pl.Series(self._texts, dtype=pl.String).gather(_repeated_positions(self._repeats))


def _repeated_positions(repeats: list[NDArray[np.int64]]) -> pl.Series:
    counts = np.concatenate([np.zeros(0, np.int64), *repeats])
    return pl.Series(np.repeat(np.arange(len(counts)), counts))
