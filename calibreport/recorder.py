"""Appends decisions, and later their outcomes, to a JSON Lines log.

It runs inside the user's production code, so it imports only the standard library.
"""

import json
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from calibreport.locking import locked

# Every line has this field. Its value gives the kind of line and the version of its format.
KIND_FIELD = "calibreport"
DECISION = "decision/1"
OUTCOME = "outcome/1"
# Random ids of this length are unlikely to collide, even among a trillion decisions.
_ID_BYTES = 12


class Recorder:
    """A log that `calibreport audit` reads with no flags. Processes may share one file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)  # noqa: PTH100 (pathlib is slow to import)
        os.makedirs(os.path.dirname(self.path), exist_ok=True)  # noqa: PTH103, PTH120

    def decision(
        self,
        id: str | int | None = None,
        confidence: float | None = None,
        *,
        predicted: object = None,
        response: object = None,
        time: datetime | None = None,
        **segments: object,
    ) -> str:
        """Record a decision's `confidence`, or a Jev or chat completion `response` as it comes.

        Other keywords become columns for `--by` and `--where`. Returns the id, which is made up
        if none is given.
        """
        if (confidence is None) == (response is None):
            raise ValueError("Give either a confidence or a response.")
        if confidence is not None and not 0 <= confidence <= 1:
            raise ValueError(f"A confidence lies between 0 and 1; got {confidence!r}.")
        decision_id = os.urandom(_ID_BYTES).hex() if id is None else str(id)
        if response is None:
            stated = {"confidence": confidence, "predicted": predicted}
        else:
            stated = _answers_of(response)
        self._append(
            {**segments, KIND_FIELD: DECISION, "id": decision_id, "ts": _timestamp(time), **stated}
        )
        return decision_id

    def outcome(
        self,
        id: str | int,
        correct: bool | None = None,
        *,
        actual: object = None,
        question: str | None = None,
        time: datetime | None = None,
    ) -> None:
        """Record whether a decision was `correct`, or the `actual` class.

        The latest outcome for an id wins.
        """
        if (correct is None) == (actual is None):
            raise ValueError("Give either correct or actual.")
        label = {
            "question": question,
            "correct": correct,
            "actual": actual,
            "label_time": _timestamp(time),
        }
        self._append({KIND_FIELD: OUTCOME, "id": str(id), **label})

    def _append(self, record: Mapping[str, object]) -> None:
        stated = {key: value for key, value in record.items() if value is not None}
        line = json.dumps(stated, default=_plain, separators=(",", ":")).encode() + b"\n"
        with locked(self.path) as log:
            if _ends_in_mid_line(log):
                # A crash cut the last line short. This one must not be lost with it.
                line = b"\n" + line
            while line:
                written = os.write(log, line)
                line = line[written:]


def _ends_in_mid_line(descriptor: int) -> bool:
    if os.fstat(descriptor).st_size == 0:
        return False
    os.lseek(descriptor, -1, os.SEEK_END)
    return os.read(descriptor, 1) != b"\n"


def _answers_of(response: Any) -> dict[str, object]:
    """Keep the model and the answers, and nothing of the request."""
    if hasattr(response, "model_dump"):
        response = response.model_dump(mode="json")
    elif isinstance(response, str | bytes):
        response = json.loads(response)
    if not isinstance(response, Mapping):
        raise ValueError(
            f"A response is a dict, JSON text or a client's response object; got {type(response)}."
        )
    # A gateway may wrap the response in an envelope.
    body = response.get("result") or response
    if body.get("choices"):
        return {"model": body.get("model"), "choices": body["choices"]}
    return {"model": body.get("model"), "answers": body.get("answers") or {}}


def _timestamp(time: datetime | None) -> str:
    return (time or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _plain(value: Any) -> object:
    """Turn numpy scalars into numbers, and anything else into text."""
    return value.item() if hasattr(value, "item") else str(value)
