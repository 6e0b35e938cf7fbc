"""The closed sets in which an audit passes judgement. Their values are those of audit.json."""

from enum import StrEnum, auto


class Verdict(StrEnum):
    """The grade of the expected calibration error."""

    WELL_CALIBRATED = "well_calibrated"
    NEEDS_ATTENTION = "needs_attention"
    MISLEADING = "misleading"
    INCONCLUSIVE = "inconclusive"

    @property
    def is_adverse(self) -> bool:
        return self in (Verdict.NEEDS_ATTENTION, Verdict.MISLEADING)


class AnswerCode(StrEnum):
    """Whether the stated confidence can be trusted, going by the verdict and the findings."""

    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    TOO_EARLY = "too_early"


class Reply(StrEnum):
    """The things that an answer can say. Report folders keep these values, for the index."""

    YES = auto()
    MISLEADING = auto()
    RISK_FAR_LARGER = auto()
    TOO_EARLY = auto()
    TOO_EARLY_WITH_FAULT = auto()
    NEEDS_ATTENTION = auto()
    NOT_EVERYWHERE = auto()
    NOT_WHERE_APPROVED = auto()
    MISJUDGES_SMALL_RISKS = auto()
    NO_RANKING = auto()
    LESS_RELIABLE = auto()
    ONLY_AVERAGE_KNOWN = auto()  # Of an old folder whose findings are lost.

    @property
    def code(self) -> AnswerCode:
        if self in (Reply.MISLEADING, Reply.RISK_FAR_LARGER):
            return AnswerCode.NO
        if self in (Reply.TOO_EARLY, Reply.TOO_EARLY_WITH_FAULT):
            return AnswerCode.TOO_EARLY
        return AnswerCode.YES if self is Reply.YES else AnswerCode.PARTLY


class Severity(StrEnum):
    """How much a finding matters, the worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"

    @property
    def tone(self) -> Verdict:
        """The verdict whose colour an answer takes, if a finding this severe is its reason."""
        return Verdict.MISLEADING if self is Severity.CRITICAL else Verdict.NEEDS_ATTENTION

    def is_worse_than(self, other: "Severity") -> bool:
        return list(Severity).index(self) < list(Severity).index(other)


class Choice(StrEnum):
    """Which side a comparison picks."""

    CURRENT = "current"
    CANDIDATE = "candidate"
    TOO_CLOSE = "too_close"
