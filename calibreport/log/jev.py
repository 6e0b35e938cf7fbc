"""Raw Jev responses, bare or wrapped, as a table with one row for each answer."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from calibreport.log.columns import ANSWER_COLUMNS, TRUTH_NAMES, leaf_name
from calibreport.log.json_records import FieldPath, JsonRecords, field_paths, value_at
from calibreport.log.table import Selection, Table, batch_of
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME
from calibreport.tally import Question, Status

_KINDS = {"noul": "noul", "predicate": "noul", "choice": "choice", "score": "score"}
_UNAUDITED_KINDS = {"box", "refusal"}
# The customer's own text, which must never reach a report.
_PRIVATE = {"state", "request"}
_NAN = float("nan")

# Kind, predicted value, its probability, the confidence field, and the fault if there is one.
Decision = tuple[str | None, str | None, float | None, float | None, int | None]


def answer_paths(sample: list[dict[str, Any]]) -> list[FieldPath]:
    """Where in the records Jev's answers lie; nowhere if this is not a Jev log."""

    def holds_answers(value: Any) -> bool:
        answers = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        kinds = {str(answer.get("type")) for answer in answers if isinstance(answer, dict)}
        return bool(kinds & {*_KINDS, *_UNAUDITED_KINDS})

    paths = [path for spellings in field_paths(sample).values() for path in spellings if path[-1] == "answers"]
    return [path for path in paths if any(holds_answers(value_at(record, path)) for record in sample)]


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
        self._wrapper["model"] = [(*path[:-1], "model") for path in self._answer_paths] + [("model",)]
        self.columns = list(dict.fromkeys([*ANSWER_COLUMNS, *self._wrapper]))
        # Both fill as the log is read.
        self.questions: dict[str, Question] = {}
        self.level_names: dict[str, dict[str, str]] = {}
        for record in records.sample:
            self._decisions(record)

    def batches(self, selection: Selection) -> Iterator[pl.DataFrame]:
        wrapper = {alias: name for alias, name in selection.items() if name not in ANSWER_COLUMNS}
        # A label may be an object with a value for each question; other fields hold for the whole call.
        labels = [self._wrapper[name] for name in wrapper.values()]
        schema = {"line": pl.Int64, "question": pl.String, "type": pl.String, "predicted": pl.String}
        schema |= {"probability": pl.Float64, "confidence": pl.Float64, "fault": pl.Int8}
        schema |= {f"wrapper:{alias}": pl.String for alias in wrapper}
        line = 0
        for block in self.records.blocks():
            rows: list[tuple[Any, ...]] = []
            for text in block.split(b"\n")[:-1]:
                line += 1
                record = self.records.parse(text)
                if record is None:
                    if text.strip():
                        rows.append((line, None, None, None, None, None, int(Status.BAD_LINE), *[None] * len(labels)))
                    continue
                fields = [_first_value(record, paths) for paths in labels]
                per_question = dict in map(type, fields)
                for question, decision in self._decisions(record):
                    values = [_text(_own(field, question)) for field in fields] if per_question else fields
                    rows.append((line, question, *decision, *values))
            answers = pl.DataFrame(rows, schema=schema, orient="row")
            selected = {
                alias: answers[f"wrapper:{alias}" if alias in wrapper else name] for alias, name in selection.items()
            }
            yield batch_of(selected, answers["line"], answers["fault"])

    def _decisions(self, record: dict[str, Any]) -> list[tuple[str | None, Decision]]:
        answers = None
        for path in self._answer_paths:
            answers = answers or value_at(record, path)
        if isinstance(answers, list):
            answers = {str(value_at(answer, ("name",)) or at): answer for at, answer in enumerate(answers)}
        if answers and isinstance(answers, dict):
            return [(question, self._decision(question, answer)) for question, answer in answers.items()]
        if record.get(KIND_FIELD) == OUTCOME:
            return []
        if record.get(KIND_FIELD) == DECISION and "confidence" in record:  # Recorded beside Jev's answers.
            stated = _number(record["confidence"])
            return [(_text(record.get("question")), (None, _text(record.get("predicted")), stated, stated, None))]
        return [(None, (None, None, None, None, int(Status.FAILED_CALL)))]

    def _decision(self, question: str, answer: Any) -> Decision:
        kind = _KINDS.get(str(answer.get("type"))) if isinstance(answer, dict) else None
        if kind is None:
            return None, None, None, None, int(Status.NO_VERDICT)
        if kind == "noul":
            yes = _number(answer.get("noul", answer.get("probability")))
            says_yes = yes >= 0.4999995  # 0.5, once rounded to six decimals.
            self._note(question, kind, 2, answer)
            return kind, "true" if says_yes else "false", max(yes, 1 - yes), max(yes, 1 - yes), None
        probabilities = answer.get("probabilities")
        if isinstance(probabilities, list):
            probabilities = {
                _text(value_at(option, ("value",))): value_at(option, ("probability",)) for option in probabilities
            }
        if not probabilities or not isinstance(probabilities, dict):
            return kind, None, None, None, int(Status.NO_PROBABILITY)
        self._note(question, kind, len(probabilities), answer)
        predicted = _text(answer.get("choice"))
        if predicted is None:  # The most probable level; of equals the lowest, whatever order the keys came in.
            in_order = sorted(sorted(map(str, probabilities)), key=len)
            predicted = max(in_order, key=lambda level: _number(probabilities.get(level)))
        probability, confidence = _number(probabilities.get(predicted)), answer.get("confidence")
        return kind, predicted, probability, probability if confidence is None else _number(confidence), None

    def _note(self, question: str, kind: str, options: int, answer: dict[str, Any]) -> None:
        known = self.questions.get(question)
        if known is None:
            self.questions[question] = Question(kind, options)
            legend, listed = answer.get("legend"), answer.get("probabilities")
            if isinstance(listed, list):
                legend = {value_at(option, ("value",)): value_at(option, ("label",)) for option in listed}
            if kind == "score" and isinstance(legend, dict):
                self.level_names[question] = {str(name): str(level) for level, name in legend.items()}
        elif known.options not in (options, None):
            self.questions[question] = Question(kind, None)


def _first_value(record: dict[str, Any], paths: list[FieldPath]) -> Any:
    for path in paths:
        if (value := value_at(record, path)) is not None:
            return value if type(value) in (str, dict) else _text(value)
    return None


def _own(field: Any, question: str | None) -> Any:
    return field.get(question) if isinstance(field, dict) else field


def _text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return _NAN
