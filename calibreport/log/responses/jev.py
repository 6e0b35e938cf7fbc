"""Raw Jev responses, bare or wrapped, as a table with one row for each answer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from calibreport.log.columns.names import ANSWER_COLUMNS, TRUTH_NAMES, leaf_name
from calibreport.log.decisions.schema import Status
from calibreport.log.formats.json_records import FieldPath, JsonRecords, field_paths, value_at
from calibreport.log.formats.table import Selection, Table, batch_of
from calibreport.origin import Question
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

_KINDS = {"noul": "noul", "predicate": "noul", "choice": "choice", "score": "score"}
_UNAUDITED_KINDS = {"box", "refusal"}
# The customer's own text, which must never reach a report.
_PRIVATE = {"state", "request"}
_BLOCK_BYTES = (
    2**19
)  # Few enough records for their Python objects to stay in the processor's cache.
_NAN = float("nan")

_NO_RECORD: dict[str, Any] = {}  # An empty line.
_SCHEMA = pl.Schema(
    {
        "question": pl.String,
        "type": pl.String,
        "predicted": pl.String,
        "probability": pl.Float64,
        "confidence": pl.Float64,
        "fault": pl.Int8,
    }
)
Decision = tuple[str | None, str | None, str | None, float | None, float | None, int | None]


def answer_paths(sample: list[dict[str, Any]]) -> list[FieldPath]:
    """Where in the records Jev's answers lie; nowhere if this is not a Jev log."""

    def holds_answers(value: Any) -> bool:
        answers = (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        )
        kinds = {str(answer.get("type")) for answer in answers if isinstance(answer, dict)}
        return bool(kinds & {*_KINDS, *_UNAUDITED_KINDS})

    paths = [
        path
        for spellings in field_paths(sample).values()
        for path in spellings
        if path[-1] == "answers"
    ]
    return [
        path for path in paths if any(holds_answers(value_at(record, path)) for record in sample)
    ]


class JevTable(Table):
    def __init__(self, records: JsonRecords) -> None:
        self.name, self.records = records.name, records
        self._answer_paths = answer_paths(records.sample)
        self._wrapper = {
            name: paths
            for name, paths in field_paths(records.sample).items()
            if "answers" not in paths[0]
            and not any(leaf_name(parent) in TRUTH_NAMES for parent in paths[0][:-1])
            and not _PRIVATE & set(paths[0])
        }
        self._wrapper["model"] = [(*path[:-1], "model") for path in self._answer_paths] + [
            ("model",)
        ]
        self.columns = list(dict.fromkeys([*ANSWER_COLUMNS, *self._wrapper]))
        # Both fill as the log is read.
        self.questions: dict[str, Question] = {}
        self.level_names: dict[str, dict[str, str]] = {}
        for record in records.sample:
            self._decisions(record)

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        wrapper = {
            alias: self._wrapper[name]
            for alias, name in selection.items()
            if name not in ANSWER_COLUMNS
        }
        first_line = 1
        for block in self.records.blocks(_BLOCK_BYTES):
            records = [
                self.records.parse(text) if text.strip() else _NO_RECORD
                for text in block.split(b"\n")[:-1]
            ]
            calls = [self._decisions(record) for record in records]
            answers = pl.DataFrame(
                [decision for call in calls for decision in call], _SCHEMA, orient="row"
            )
            call_of = pl.Series(np.repeat(np.arange(len(calls)), [*map(len, calls)]))
            selected = {
                alias: answers[name] for alias, name in selection.items() if alias not in wrapper
            }
            selected |= {
                alias: _wrapper_column(records, paths, call_of, answers["question"])
                for alias, paths in wrapper.items()
            }
            yield batch_of(
                {alias: selected[alias] for alias in selection},
                call_of + first_line,
                answers["fault"],
            )
            first_line += len(records)

    def _decisions(self, record: dict[str, Any] | None) -> list[Decision]:
        if record is None:
            return [(None, None, None, None, None, int(Status.BAD_LINE))]
        answers = None
        for path in self._answer_paths:
            answers = answers or value_at(record, path)
        if type(answers) is list:
            answers = {
                str(value_at(answer, ("name",)) or at): answer for at, answer in enumerate(answers)
            }
        if answers and type(answers) is dict:
            return [self._decision(question, answer) for question, answer in answers.items()]
        if record is _NO_RECORD or record.get(KIND_FIELD) == OUTCOME:
            return []
        if (
            record.get(KIND_FIELD) == DECISION and "confidence" in record
        ):  # Recorded beside Jev's answers.
            stated = _number(record["confidence"])
            return [
                (
                    _text(record.get("question")),
                    None,
                    _text(record.get("predicted")),
                    stated,
                    stated,
                    None,
                )
            ]
        return [(None, None, None, None, None, int(Status.FAILED_CALL))]

    def _decision(self, question: str, answer: Any) -> Decision:
        kind = _KINDS.get(str(answer.get("type"))) if type(answer) is dict else None
        if kind is None:
            return question, None, None, None, None, int(Status.NO_VERDICT)
        if kind == "noul":
            yes = _number(answer.get("noul", answer.get("probability")))
            # 0.5 is yes, once rounded to six decimals.
            predicted, probability = ("true", yes) if yes >= 0.4999995 else ("false", 1 - yes)
            options, confidence = 2, None
        else:
            probabilities = answer.get("probabilities")
            if type(probabilities) is list:
                probabilities = {
                    str(_text(value_at(one, ("value",)))): value_at(one, ("probability",))
                    for one in probabilities
                }
            if not probabilities or type(probabilities) is not dict:
                return question, kind, None, None, None, int(Status.NO_PROBABILITY)
            chosen = _text(answer.get("choice"))
            predicted = _most_probable(probabilities) if chosen is None else chosen
            probability = _number(probabilities.get(predicted))
            options, confidence = len(probabilities), answer.get("confidence")
        known = self.questions.get(question)
        if known is None or known.options not in (options, None):
            self._note(question, Question(kind, None if known else options), answer)
        return (
            question,
            kind,
            predicted,
            probability,
            probability if confidence is None else _number(confidence),
            None,
        )

    def _note(self, name: str, question: Question, answer: dict[str, Any]) -> None:
        self.questions[name] = question
        legend, listed = answer.get("legend"), answer.get("probabilities")
        if isinstance(listed, list):
            legend = {
                value_at(option, ("value",)): value_at(option, ("label",)) for option in listed
            }
        if question.kind == "score" and isinstance(legend, dict):
            self.level_names[name] = {str(words): str(level) for level, words in legend.items()}


def _most_probable(probabilities: dict[str, Any]) -> str:
    """Of equally probable levels the lowest, whatever order their keys came in."""
    best, highest = "", -1.0
    for level, stated in probabilities.items():
        probability = _number(stated)
        if probability > highest or (
            probability == highest and (len(level), level) < (len(best), best)
        ):
            best, highest = level, probability
    return best


def _wrapper_column(
    records: list[Any], paths: list[FieldPath], call_of: pl.Series, questions: pl.Series
) -> pl.Series:
    """A field of the call for each of its answers. A label may be an object with a value for each question."""
    values = [value_at(record, paths[0]) for record in records]
    for path in paths[1:]:
        if None in values:
            values = [
                value_at(record, path) if value is None else value
                for value, record in zip(values, records, strict=True)
            ]
    if dict not in set(map(type, values)):
        return pl.Series([*map(_text, values)], dtype=pl.String).gather(call_of)
    pairs = zip(map(values.__getitem__, call_of.to_list()), questions.to_list(), strict=True)
    return pl.Series(
        [_text(value.get(name) if type(value) is dict else value) for value, name in pairs],
        dtype=pl.String,
    )


def _text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return _NAN
