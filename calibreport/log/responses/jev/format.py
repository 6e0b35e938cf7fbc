"""Recognises Jev's responses, and says what their columns are."""

from collections.abc import Collection, Sequence
from typing import Any

from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.responses.protocol import Reader
from calibreport.options.parameters import Parameters
from calibreport.origin import Question, Role

YES_OR_NO_TYPES = ("noul", "predicate")
OPTION_TYPES = ("choice", "score")
_KNOWN_TYPES = (*YES_OR_NO_TYPES, *OPTION_TYPES, "box", "refusal")
_PRIVATE_FIELDS = frozenset({"state", "request"})


class Jev:
    name = "jev"
    title = "Jev"
    content_field = "answers"
    routing_field = "confidence"
    has_questions = True

    def recognises(self, content: Any) -> bool:
        answers = list(content.values()) if type(content) is dict else content
        return type(answers) is list and any(
            value_at(answer, ("type",)) in _KNOWN_TYPES for answer in answers
        )

    def path_in_failure(self, record: dict[str, Any]) -> FieldPath | None:
        return None

    def is_flattened(self, names: Collection[str]) -> bool:
        return self.content_field in names

    def reader(
        self, records: JsonRecords, paths: Sequence[FieldPath], parameters: Parameters
    ) -> Reader:
        from calibreport.log.responses.jev.answers import (
            Content,
            JevGatherer,
            calls_of,
            questions_of,
        )

        has_own_type = "type" in map(str.casefold, records.fields)
        return Reader(
            content_type=Content,
            calls=calls_of,
            questions=questions_of,
            gatherer=JevGatherer,
            columns={
                "question": "question",
                "answer_type" if has_own_type else "type": "kind",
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
