"""Gathers the answers and the other fields of consecutive calls, and makes columns of them."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count, repeat
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from calibreport.log.formats.json.records import FieldPath, value_at
from calibreport.log.responses.answers import Answers, Gist
from calibreport.log.responses.fields import spelt_field_of_each, texts_of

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
_Counts = NDArray[np.uint32]


class Part:
    """Values go into arrays as they are added. Kept as objects, they would leave the cache."""

    def __init__(self, spellings: Mapping[str, list[FieldPath]]) -> None:
        """`spellings` are those of each field that is wanted beside the answers."""
        self.lines = self.rows = 0
        self._sizes: list[_Counts] = []  # How many answers each line has.
        self._fields = {name: _Field(paths) for name, paths in spellings.items()}
        self._number_of: dict[Gist, int] = defaultdict(count().__next__)  # They are given in turn.
        self._gist_numbers: list[_Counts] = []
        self._probabilities: list[pl.Series] = []
        self._routed: list[pl.Series] = []

    def add(self, records: list[Any], answers: Answers) -> None:
        rows = len(answers.gists)
        self.lines += len(records)
        self.rows += rows
        sizes = np.fromiter(answers.sizes, np.uint32, len(records))
        self._sizes.append(sizes)
        numbers = map(self._number_of.__getitem__, answers.gists)
        self._gist_numbers.append(np.fromiter(numbers, np.uint32, rows))
        self._probabilities.append(pl.Series("probability", answers.probabilities, pl.Float64))
        self._routed.append(pl.Series("routed", answers.routed, pl.Float64))
        for field in self._fields.values():
            field.add(records, answers, sizes)

    def line_of_answers(self) -> pl.Series:
        """The part's first line is 0."""
        return _repeated_positions(self._sizes).cast(pl.Int64)

    def answers(self) -> pl.DataFrame:
        """A row for each answer: the fields of its gist, `probability` and `routed`."""
        gists = pl.DataFrame(
            pl.Series(name, [getattr(gist, name) for gist in self._number_of], dtype)
            for name, dtype in _GIST_TYPES.items()
        )
        numbers = [pl.concat(own, rechunk=True) for own in (self._probabilities, self._routed)]
        return gists[pl.Series(np.concatenate(self._gist_numbers))].hstack(numbers)

    def fields(self) -> dict[str, pl.Series]:
        """The other fields as text, with a cell for each answer."""
        return {name: field.cells() for name, field in self._fields.items()}


class _Field:
    def __init__(self, spellings: list[FieldPath]) -> None:
        self._spellings = spellings
        self._texts: list[pl.Series] = []
        self._repeats: list[_Counts] = []  # How many answers each text is for.

    def add(self, records: list[Any], answers: Answers, sizes: _Counts) -> None:
        values = spelt_field_of_each(records, self._spellings)
        types = set(map(type, values))
        if dict in types:
            values = _by_answer(values, answers)
            sizes = np.ones(len(values), np.uint32)
        texts = values if types <= {str, NoneType} else texts_of(values)
        self._texts.append(pl.Series(texts, dtype=pl.String))
        self._repeats.append(sizes)

    def cells(self) -> pl.Series:
        return pl.concat(self._texts, rechunk=True).gather(_repeated_positions(self._repeats))


def _by_answer(values: list[Any], answers: Answers) -> list[Any]:
    """Each call's value for each of its answers. A label may hold one for each question."""
    repeated = chain.from_iterable(map(repeat, values, answers.sizes))
    return [
        value
        if type(value) is not dict
        else value[gist.question]
        if gist.question in value
        else _inside(value, gist.question)
        for value, gist in zip(repeated, answers.gists, strict=True)
    ]


def _inside(label: dict[str, Any], question: str | None) -> Any:
    """A question that is no key of the label may be a path into it."""
    return value_at(label, tuple(question.split("."))) if question and "." in question else None


def _repeated_positions(repeats: list[_Counts]) -> pl.Series:
    counts = np.concatenate(repeats)
    return pl.Series(np.repeat(np.arange(len(counts), dtype=np.uint32), counts))
