"""What the section on causes shows."""

from typing import NamedTuple

from calibreport.analysis.causes.cause import Cause
from calibreport.analysis.results import Results
from calibreport.findings.by_group.causes import (
    cause_name,
    how_to_name,
    real_and_stated,
    told_causes,
)
from calibreport.wording import Wording


class CauseRow(NamedTuple):
    cause: Cause
    name: str
    real: str
    stated: str


def cause_table(results: Results, _: Wording) -> dict[str, object]:
    """The template's variables, from the results that are for sharing."""
    causes = told_causes(results)
    return {
        "rows": [
            CauseRow(cause, cause_name(cause, _), *real_and_stated(cause, _)) for cause in causes
        ],
        "are_of_events": all(cause.is_of_event for cause in causes),
        "has_errors": any(cause.error_share and not cause.is_of_event for cause in causes),
        "is_sampled": any(cause.is_from_sample for cause in causes),
        "how_to_name": how_to_name(causes, results, _),
    }
