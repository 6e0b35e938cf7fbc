"""The schema of a decision."""

from enum import IntEnum

EVENT_MODES = ("event", "top_label")


class Status(IntEnum):
    """What became of a row."""

    USED = 0
    HISTORY = 1  # Outside the audited month, but in the months that lead up to it.
    OUTSIDE = 2
    # Skipped: a Jev answer with nothing to audit.
    FAILED_CALL = 3
    NO_VERDICT = 4
    NO_PROBABILITY = 5
    # Rejected.
    BAD_LINE = 6
    EXTRA_FIELDS = 7
    BAD_TIME = 8
    BAD_CONFIDENCE = 9
    OUT_OF_RANGE = 10
    BAD_ROUTE = 11
    BAD_WEIGHT = 12
    BAD_COUNT = 13
    BAD_OUTCOME = 14
    NO_PREDICTION = 15
    UNKNOWN_LEVEL = 16
    CONTRADICTION = 17
    SHARED_LABEL = 18

    @property
    def is_rejected(self) -> bool:
        return self >= Status.BAD_LINE

    @property
    def is_skipped(self) -> bool:
        return Status.FAILED_CALL <= self < Status.BAD_LINE
