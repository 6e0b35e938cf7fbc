"""Recognises chat completions and the lines of a Batch job's output."""

from collections.abc import Collection, Sequence
from typing import Any

from calibreport.log.formats.json.records import FieldPath, JsonRecords, value_at
from calibreport.log.responses.protocol import Reader
from calibreport.options.parameters import Parameters
from calibreport.origin import Question

BATCH_ID = "custom_id"
BATCH_CHOICES = ("response", "body", "choices")


class ChatCompletions:
    name = "chat_completions"
    title = "chat completion"
    content_field = "choices"
    routing_field = None
    has_questions = False

    def recognises(self, content: Any) -> bool:
        return type(content) is list and any(
            type(value_at(choice, ("message",))) is dict for choice in content
        )

    def path_in_failure(self, record: dict[str, Any]) -> FieldPath | None:
        """A Batch job writes its failed calls to a file of their own."""
        return BATCH_CHOICES if {BATCH_ID, "response", "error"} <= record.keys() else None

    def is_flattened(self, names: Collection[str]) -> bool:
        # A multiple-choice question has choices too.
        return self.content_field in names and "logprobs" in names

    def reader(
        self, records: JsonRecords, paths: Sequence[FieldPath], parameters: Parameters
    ) -> Reader | None:
        from calibreport.log.responses.chat.reader import chat_reader

        return chat_reader(records, paths, parameters)

    def threshold_probability(self, threshold: float, question: Question) -> float | None:
        return threshold
