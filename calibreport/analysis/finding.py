"""A finding and the answer, as the results hold them. `calibreport.findings` makes both."""

from dataclasses import field
from enum import Enum, auto
from typing import Any

from calibreport.analysis.records import Record
from calibreport.frozen import frozen
from calibreport.grades import AnswerCode, Reply, Severity, Verdict


class Doubt(Enum):
    """What a warning or a critical finding denies, however good the verdict is."""

    NONE = auto()
    SOME_DECISIONS = auto()  # That the confidence is honest everywhere.
    APPROVED_DECISIONS = auto()  # That it is honest for the decisions that skip review.
    SMALL_RISKS = auto()  # That it is honest as a ratio, as well as in points.
    RANKING = auto()  # That it tells right from wrong.
    STABILITY = auto()  # That it is as honest as it was.


class Placement(Enum):
    """A finding's claim to the first page."""

    ALWAYS = auto()  # As a warning or worse, it goes before others that are as severe.
    IF_ROOM = auto()
    NOT_AS_NOTE = auto()  # As a mere note, it always comes later.


@frozen
class Action:
    """What to do. Findings whose actions have the same key are told as one."""

    key: str
    text: str = field(compare=False)
    points_into_report: bool = False  # The terminal leaves such an action out.
    # For the first page: the action in a line that stands by itself, and what to say under it.
    headline: str = field(default="", compare=False)
    support: str = field(default="", compare=False)


@frozen
class Finding(Record):
    code: str
    severity: Severity
    # Phrases that lead into the statement, such as "If the threshold were 0.85:".
    conditions: tuple[str, ...]
    statement: str
    details: str  # What follows the statement in the terminal and audit.json alone.
    calls_for: Action
    doubt: Doubt
    placement: Placement
    scope: str  # What the audit's figures are limited to, if this finding limits them.
    is_supposed: bool  # Whether it rests on a threshold that nobody gave.

    @property
    def text(self) -> str:
        return " ".join(filter(None, [*self.conditions, self.statement, self.details]))

    @property
    def action(self) -> str:
        return self.calls_for.text

    def to_dict(self) -> dict[str, str]:
        """The finding as audit.json gives it."""
        return {
            "code": self.code,
            "severity": self.severity.value,
            "text": self.text,
            "action": self.action,
        }

    def __getitem__(self, name: str) -> str:
        return self.to_dict()[name]


@frozen
class Answer(Record):
    """The one answer to "can we trust the stated confidence?"."""

    text: str
    tone: Verdict  # The verdict whose colour the answer takes.
    reply: Reply
    reason: Finding | None = None  # The finding that makes the answer worse than the verdict.
    scope: str = ""  # What the findings limit the answer to. The text holds it too.

    @property
    def code(self) -> AnswerCode:
        return self.reply.code

    @property
    def rests_on_small_risks(self) -> bool:
        return self.reason is not None and self.reason.doubt is Doubt.SMALL_RISKS

    def to_dict(self) -> dict[str, str]:
        """The answer as audit.json gives it."""
        return {"code": self.code.value, "text": self.text}

    def __getitem__(self, name: str) -> Any:
        return self.code if name == "code" else super().__getitem__(name)


# What the results hold while the findings, on which the answer rests, are being made.
UNANSWERED = Answer("", Verdict.INCONCLUSIVE, Reply.TOO_EARLY)
