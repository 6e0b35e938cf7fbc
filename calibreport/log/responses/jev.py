"""Jev, TypeSafe's decision API, and services that answer in its shape.

One call answers several named questions. A `noul` gives the probability of "yes", a `choice` one
for each option, and a `score` one for each level of a scale.
"""

from collections.abc import Collection, Sequence
from typing import Any

import orjson

from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.responses.protocol import Answer, Form, Reader, number_of, text_of
from calibreport.options.parameters import Parameters
from calibreport.origin import Fault, Question, Role

_KINDS = {"noul": "noul", "predicate": "noul", "choice": "choice", "score": "score"}
_UNAUDITED_KINDS = {"box", "refusal"}
# A probability counts as "yes" from 0.5, once it is rounded to six decimals.
_LEAST_YES = 0.4999995
_PRIVATE_FIELDS = frozenset({"state", "request"})


class Jev:
    name = "jev"
    title = "Jev"
    content_field = "answers"
    routing_field = "confidence"
    has_questions = True

    def recognises(self, content: Any) -> bool:
        kinds = {str(value_at(answer, ("type",))) for answer in _by_question(content).values()}
        return bool(kinds & {*_KINDS, *_UNAUDITED_KINDS})

    def path_in_failure(self, record: dict[str, Any]) -> FieldPath | None:
        return None

    def is_flattened(self, names: Collection[str]) -> bool:
        return self.content_field in names

    def reader(
        self, records: JsonRecords, paths: Sequence[FieldPath], parameters: Parameters
    ) -> Reader:
        return Reader(
            content_type=Any,
            answers=_answers,
            columns={
                "question": "question",
                "type": "kind",
                "predicted": "predicted",
                "probability": "probability",
                self.routing_field: "routed",
            },
            roles={
                Role.PROBABILITY: "probability",
                Role.ROUTE_ON: self.routing_field,
                Role.PREDICTED: parameters.predicted or "predicted",
            },
            is_unread=lambda path: not _PRIVATE_FIELDS.isdisjoint(path),
        )

    def threshold_probability(self, threshold: float, question: Question) -> float | None:
        """Among K options, confidence = (p − 1/K) / (1 − 1/K). A score's has no such formula."""
        if question.kind == "choice" and question.options:
            return threshold + (1 - threshold) / question.options
        return None


def _answers(content: Any) -> list[Answer]:
    return [_answer(question, answer) for question, answer in _by_question(content).items()]


def _by_question(content: Any) -> dict[str, Any]:
    if type(content) is list:  # OpenAI's form lists the answers, each with its name.
        return {str(value_at(answer, ("name",)) or at): answer for at, answer in enumerate(content)}
    return content if type(content) is dict else {}


def _answer(question: str, answer: Any) -> Answer:
    kind = _KINDS.get(str(answer.get("type"))) if type(answer) is dict else None
    if kind is None:
        return Answer(question, fault=Fault.NO_VERDICT)
    if kind == "noul":
        yes = number_of(answer.get("noul", answer.get("probability")))
        if yes >= _LEAST_YES:
            return Answer(question, kind, Form.YES_OR_NO, "true", yes, None, 2)
        return Answer(question, kind, Form.YES_OR_NO, "false", 1 - yes, None, 2)

    probabilities, legend = answer.get("probabilities"), answer.get("legend")
    if type(probabilities) is list:
        legend = _listed(probabilities, "label")
        probabilities = _listed(probabilities, "probability")
    predicted = text_of(answer.get("choice"))
    if not probabilities or type(probabilities) is not dict:
        return Answer(question, kind, Form.CLASS, predicted, fault=Fault.NO_PROBABILITY)
    if predicted is None:
        predicted = _most_probable(probabilities)
    probability = number_of(probabilities.get(predicted))
    confidence = answer.get("confidence")
    routed = None if confidence is None else number_of(confidence)
    options = len(probabilities)
    if kind == "choice":
        return Answer(question, kind, Form.CLASS, predicted, probability, routed, options)
    names = dict.fromkeys(probabilities) | (legend if type(legend) is dict else {})
    levels = orjson.dumps(names, option=orjson.OPT_SORT_KEYS).decode()
    return Answer(question, kind, Form.LEVEL, predicted, probability, routed, options, levels)


def _listed(options: list[Any], field: str) -> dict[str, Any]:
    """One field of each option, by the option's value."""
    return {str(text_of(value_at(one, ("value",)))): value_at(one, (field,)) for one in options}


def _most_probable(probabilities: dict[str, Any]) -> str:
    """Of equally probable levels the lowest, whatever order their keys came in."""
    best, highest = "", -1.0
    for level, stated in probabilities.items():
        probability = number_of(stated)
        is_lower_tie = probability == highest and (len(level), level) < (len(best), best)
        if probability > highest or is_lower_tie:
            best, highest = level, probability
    return best
