"""Months and weeks, and how completely the audited period is logged and labelled."""

import math
from collections.abc import Mapping, Sequence
from enum import StrEnum

import numpy as np

from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.dates import day_of
from calibreport.frozen import frozen
from calibreport.statistics.certification import certify
from calibreport.statistics.sums import kish_size
from calibreport.tally import LADDER, Cells, monday_of

# Only the latest months get a certificate: no older one is ever put to the test.
_CERTIFIED_MONTHS = 2
# A longer extract is shown by month only.
_MOST_DAYS_BY_WEEK = 70
_DAYS_TO_SUNDAY = 6
# The late days are this last share of the extract. Labels lag when those days have under this share
# of what the early days would lead one to expect, and fall short by this many standard errors.
_LATE_SHARE = 0.25
_LAGGING_SHARE = 2 / 3
_LAGGING_STANDARD_ERRORS = 4


class Source(StrEnum):
    """Where a month's figures come from."""

    LOG = "log"
    AUDIT = "audit"  # An earlier report.


@frozen
class Period(Group):
    """One month. Later audits read these back, so a new field also goes in archive/months.py."""

    period: str
    source: Source
    # The rest is what a later month is compared with.
    confidence_moments: tuple[float, float]  # The mean and the variance of all confidences.
    effective_decisions: float
    shares: list[float]  # These three are by bucket, as in `Calibration`.
    gaps: list[float]
    noise: list[float]
    certified_threshold: float | None


@frozen
class Week(Group):
    first_day: str
    last_day: str


@frozen
class Span(Record):
    """The days that the extract covers, and the share of labels before and in its last quarter."""

    first_day: str
    last_day: str
    labelled_early: float | None
    labelled_late: float | None
    labels_lag: bool


def audit_months(
    months: Mapping[str, WeightedTable], bins: int, limits: Limits, target: float | None
) -> list[Period]:
    """Without a `target`, no month gets a certified threshold."""
    if not months:
        return []
    groups = Groups.of_tables([*months.values()], bins)
    calibration = groups.calibration
    shares = np.nan_to_num(calibration.share)
    summaries = groups.summaries(limits)

    periods = []
    for at, (name, table) in enumerate(months.items()):
        certified = None
        if target is not None and at >= len(months) - _CERTIFIED_MONTHS:
            certified = certify(LADDER, table.at_or_above(), target).threshold
        decisions = table.cells.folded()
        effective = kish_size(decisions.weight.sum(), decisions.weight_squared.sum())
        periods.append(
            Period(
                **vars(summaries[at]),
                period=name,
                source=Source.LOG,
                confidence_moments=_confidence_moments(decisions),
                effective_decisions=rounded(effective),
                shares=[rounded(share) for share in shares[at]],
                gaps=[rounded(gap) for gap in calibration.gaps[at]],
                noise=[rounded(noise) for noise in calibration.noise[at]],
                certified_threshold=certified,
            )
        )
    return periods


def with_history(logged: Sequence[Period], history: Sequence[Period]) -> list[Period]:
    """The months of the log and of earlier audits, in order.

    Where both have a month, the one with more labels wins: an export may hold only its last hours.
    """
    by_name = {month.period: month for month in logged}
    for month in history:
        if month.period not in by_name or month.n > by_name[month.period].n:
            by_name[month.period] = month
    return [by_name[name] for name in sorted(by_name)]


def audit_weeks(by_day: WeightedTable, bins: int, limits: Limits) -> list[Week]:
    """Weeks from Monday to Sunday, cut to the extract."""
    days = by_day.cells.key
    if not len(days) or days[-1] - days[0] > _MOST_DAYS_BY_WEEK:
        return []
    mondays, week_of_cell = np.unique(monday_of(days), return_inverse=True)
    groups = Groups.along(Axis(week_of_cell, len(mondays)), by_day, bins)
    return [
        Week(
            **vars(summary),
            first_day=day_of(max(monday, days[0])).isoformat(),
            last_day=day_of(min(monday + _DAYS_TO_SUNDAY, days[-1])).isoformat(),
        )
        for monday, summary in zip(mondays, groups.summaries(limits), strict=True)
    ]


def find_span(by_day: Cells) -> Span | None:
    if not len(by_day):
        return None
    first, last = by_day.key[0], by_day.key[-1]
    is_late = by_day.key > last - (last - first + 1) * _LATE_SHARE
    early_count, late_count = np.bincount(is_late, by_day.count, 2)
    early_labels, late_labels = np.bincount(is_late, by_day.count * by_day.labelled, 2)
    labelled_early = rounded(early_labels / early_count) if early_count else None
    labelled_late = rounded(late_labels / late_count) if late_count else None

    labels_lag = False
    if labelled_early is not None:
        expected = labelled_early * late_count
        # The variance is that of a Poisson count, and of the expectation, which is estimated too.
        standard_error = math.sqrt(expected * (1 + late_count / early_count))
        is_material = late_labels < expected * _LAGGING_SHARE
        is_real = late_labels < expected - _LAGGING_STANDARD_ERRORS * standard_error
        labels_lag = bool(is_material and is_real)
    return Span(
        first_day=day_of(first).isoformat(),
        last_day=day_of(last).isoformat(),
        labelled_early=labelled_early,
        labelled_late=labelled_late,
        labels_lag=labels_lag,
    )


def _confidence_moments(decisions: Cells) -> tuple[float, float]:
    weight = decisions.weight.sum()
    mean = decisions.stated.sum() / weight
    variance = max(decisions.stated_squared.sum() / weight - mean**2, 0)
    return rounded(mean), rounded(variance)
