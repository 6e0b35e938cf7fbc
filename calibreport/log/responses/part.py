"""Gathers the answers and the other fields of consecutive calls, and makes columns of them."""

from array import array
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from calibreport.log.responses.answers import Answer, AnswerList, Answers
from calibreport.log.responses.fields import JsonColumn, spelt_field_of_each
from calibreport.log.responses.protocol import Gatherer
from calibreport.log.responses.wrapper_cells import WrapperField

_GIST_TYPES = pl.Schema(
    {
        "question": pl.String,
        "kind": pl.String,
        "form": pl.String,
        "predicted": pl.String,
        "options": pl.Int32,
        "position": pl.Int32,
        "levels": pl.String,
        "offered_words": pl.String,
        "fault": pl.Int8,
    }
)


class Calls(NamedTuple):
    """Consecutive lines."""

    records: list[Any]
    answers: list[Any]  # Those of each line, as `Reader.calls` gives them.
    # The one row of a line that has none: why the call failed, or the recorder's plain decision.
    stand_ins: dict[int, Answer]


class Part:
    """Values go into arrays as they are added. Kept as objects, they would leave the cache."""

    def __init__(self, gatherer: Gatherer, wanted: Mapping[str, WrapperField]) -> None:
        self.rows = 0
        self.gatherer = gatherer
        self._wanted = wanted
        self._sizes = array("I")  # How many rows each line has.
        self._written = {name: JsonColumn() for name in wanted}
        self._stand_ins = AnswerList()
        self._stand_in_lines: list[int] = []

    @property
    def lines(self) -> int:
        return len(self._sizes)

    def add(self, calls: Calls) -> None:
        sizes = list(map(len, calls.answers))
        for at in calls.stand_ins:
            sizes[at] = 1
            self._stand_in_lines.append(self.lines + at)
        self._stand_ins.extend(calls.stand_ins.values())
        self.gatherer.add(calls.answers)
        self._sizes.fromlist(sizes)
        self.rows += sum(sizes)
        for name, field in self._wanted.items():
            self._written[name].extend(spelt_field_of_each(calls.records, field.spellings))

    @cached_property
    def line_of_answers(self) -> pl.Series:
        """The part's first line is 0."""
        return pl.Series(np.repeat(np.arange(self.lines, dtype=np.uint32), self._sizes))

    def answers(self) -> pl.DataFrame:
        """A row for each answer: the fields of its gist, `probability` and `routed`."""
        answers = self.gatherer.answers()
        gists, rows = self._with_stand_ins(answers) if self._stand_in_lines else answers
        distinct = pl.DataFrame(
            pl.Series(name, [getattr(gist, name) for gist in gists], dtype)
            for name, dtype in _GIST_TYPES.items()
        )
        return distinct[rows["gist"]].hstack(rows.drop("gist"))

    def fields(self, questions: pl.Series) -> dict[str, pl.Series]:
        """The other fields as text, with a cell for each answer."""
        return {
            name: field.cells(self._written[name], self.line_of_answers, questions)
            for name, field in self._wanted.items()
        }

    def _with_stand_ins(self, answers: Answers) -> Answers:
        """Put each in the place of its line."""
        stand_ins = self._stand_ins.answers()
        renumbered = stand_ins.rows.with_columns(pl.col("gist") + len(answers.gists))
        rows = pl.concat([answers.rows, renumbered], rechunk=True)
        places = np.searchsorted(self.line_of_answers.to_numpy(), self._stand_in_lines)
        answers_before = places - np.arange(len(places))
        own, others = np.split(np.arange(len(rows)), [len(answers.rows)])
        return Answers(
            answers.gists + stand_ins.gists, rows[np.insert(own, answers_before, others)]
        )
