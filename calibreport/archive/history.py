"""Earlier months, taken from earlier audits where the log no longer holds them."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from calibreport.analysis.periods import Period
from calibreport.archive.folders import DAMAGE, StoredAudit, stored_audits
from calibreport.dates import shift_month
from calibreport.options.parameters import Parameters
from calibreport.origin import Origin
from calibreport.tally import HISTORY_MONTHS

# With other values of these, a month's figures measure something else.
_MUST_AGREE = ("where", "bins", "timezone", "scale", "labels_only")


def earlier_months(parameters: Parameters, origin: Origin) -> list[Period]:
    """The months before the audited one, each from its newest comparable audit."""
    if not parameters.month or parameters.synthetic:
        return []
    months = {shift_month(parameters.month, -back) for back in range(1, HISTORY_MONTHS)}
    found: dict[str, Period] = {}
    for stored in stored_audits(Path(parameters.out)):
        if stored.name == parameters.audit_name and stored.period in months - found.keys():
            try:
                found |= {month.period: month for month in _own_month(stored, parameters, origin)}
            except DAMAGE:
                continue
    return list(found.values())


def _own_month(stored: StoredAudit, parameters: Parameters, origin: Origin) -> Iterator[Period]:
    then, audit = Parameters.of(stored.parameters), stored.audit
    measured = ("confidence", "probability", "route_on", "weight")

    def essence(mode: str, columns: dict[str, str]) -> list[str]:
        return [mode, *(columns.get(role, "").casefold() for role in measured)]

    if any(getattr(then, name) != getattr(parameters, name) for name in _MUST_AGREE):
        return
    if essence(audit["origin"]["mode"], audit["origin"]["columns"]) != essence(
        origin.mode, origin.columns
    ):
        return
    month = replace(
        Period(**{field.name: audit["periods"][-1][field.name] for field in fields(Period)}),
        source="audit",
    )
    if len(month.gaps) != parameters.bins:
        return
    if then.applied_threshold != parameters.applied_threshold:
        # The routing figures must be those of today's threshold, which the old audit has probably tabulated.
        rows = [
            row
            for row in audit["routing"]["thresholds"]
            if row["threshold"] == parameters.applied_threshold
        ]
        names = ("coverage", "error_rate", "error_interval", "implied_error_rate")
        figures: dict[str, Any] = {name: rows[0][name] if rows else None for name in names}
        month = replace(month, approved=rows[0]["approved"] if rows else 0, **figures)
    yield (
        month
        if then.applied_target_error == parameters.applied_target_error
        else replace(month, certified_threshold=None)
    )
