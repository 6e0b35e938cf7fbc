"""What the section on causes shows."""

from typing import NamedTuple

from calibreport.analysis.causes.cause import Among, Cause
from calibreport.analysis.results import Results
from calibreport.findings.causes import described, figures_of
from calibreport.options.parameters import flag
from calibreport.wording import WITHHELD, Wording


class CauseRow(NamedTuple):
    cause: Cause
    name: str
    real: str
    stated: str


def cause_table(results: Results, _: Wording) -> dict[str, object]:
    """The template's variables, from the results that are for sharing."""
    causes = results.causes
    conditions = [one for cause in causes for one in cause.conditions if isinstance(one, Among)]
    unnamed = dict.fromkeys(one.column for one in conditions if one.values[0] is WITHHELD)
    return {
        "rows": [CauseRow(cause, described(cause, _), *figures_of(cause, _)) for cause in causes],
        "are_of_events": all(cause.is_of_event for cause in causes),
        "has_errors": any(cause.error_share and not cause.is_of_event for cause in causes),
        "is_sampled": any(cause.is_from_sample for cause in causes),
        "unnamed": " ".join(f"{flag('by')} {column}" for column in unnamed),
    }
