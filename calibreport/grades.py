"""The closed sets in which an audit passes judgement. Their values are those of audit.json."""

from enum import StrEnum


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


class Severity(StrEnum):
    """How much a finding matters, the worst first."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"

    def is_worse_than(self, other: "Severity") -> bool:
        return list(Severity).index(self) < list(Severity).index(other)
