"""Months and weeks, and how completely the audited period is logged and labelled."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from calibreport.analysis.groups import Group, Groups
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.weighting import Weighting, monday_of
from calibreport.dates import day_number, day_of
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Integers
from calibreport.statistics.certification import at_or_above, certify
from calibreport.statistics.strata import find_strata
from calibreport.tally import Cells

# A longer extract is shown by month only.
_MOST_DAYS_BY_WEEK = 70
_RECENT_SHARE = 0.25


@dataclass(frozen=True)
class Period(Group):
    period: str
    source: str  # "log", or "audit" for a month taken from an earlier report.
    # What a later month is compared with: the mean and variance of all confidences, and each bucket's figures.
    confidence_moments: tuple[float, float]
    effective_decisions: float
    shares: list[float]
    gaps: list[float]
    noise: list[float]
    certified_threshold: float | None


@dataclass(frozen=True)
class Week(Group):
    first_day: str
    last_day: str


@dataclass(frozen=True)
class Span(Record):
    """The days that the extract covers, and the share of labels before and in its last quarter."""

    first_day: str
    last_day: str
    labelled_early: float | None
    labelled_late: float | None
    labels_lag: bool


def by_month(days: Cells) -> dict[str, Weighting]:
    """Each month as an audit of it alone would see it, with strata of its own."""
    months, starts = np.unique(
        days.key.astype("datetime64[D]").astype("datetime64[M]"), return_index=True
    )
    parts = [days[start:end] for start, end in pairwise([*starts, len(days)])]
    return {
        str(month): Weighting(part, find_strata(part)[part.position])
        for month, part in zip(months, parts, strict=True)
        if part.weight.sum()
    }


def audit_months(months: dict[str, Weighting], parameters: Parameters) -> list[Period]:
    if not (parts := list(months.values())):
        return []
    group = np.repeat(np.arange(len(parts)), [len(part.cells) for part in parts])
    cells, stratum = (
        Cells.joined([part.cells for part in parts]),
        np.concatenate([part.stratum for part in parts]),
    )
    groups = Groups(cells, stratum, group, len(parts), parameters.bins)
    result, periods = groups.calibration, []
    shares, gaps = np.nan_to_num(result.share), result.gaps
    for at, (name, summary) in enumerate(
        zip(months, groups.summaries(parameters.ece_limits), strict=True)
    ):
        decisions, certified = parts[at].cells.folded(), None
        mass = decisions.weight.sum()
        mean = decisions.stated.sum() / mass
        if at >= len(parts) - 2:  # Only a recent month's certificate is ever put to the test.
            certified = certify(
                at_or_above(decisions, parts[at].stratum), parameters.applied_target_error
            ).threshold
        periods.append(
            Period(
                **summary,
                period=name,
                source="log",
                confidence_moments=(
                    rounded(mean),
                    rounded(max(decisions.stated_squared.sum() / mass - mean**2, 0)),
                ),
                effective_decisions=rounded(mass**2 / decisions.weight_squared.sum()),
                shares=[*map(rounded, shares[at])],
                gaps=[*map(rounded, gaps[at])],
                noise=[*map(rounded, result.noise[at])],
                certified_threshold=certified,
            )
        )
    return periods


def extract_days(days: Cells, parameters: Parameters) -> Cells:
    return days[days.key >= day_number(parameters.first_day)] if parameters.first_day else days


def audit_weeks(days: Cells, strata: Integers, parameters: Parameters) -> list[Week]:
    """Weeks from Monday to Sunday, cut to the extract."""
    if not len(days) or days.key[-1] - days.key[0] > _MOST_DAYS_BY_WEEK:
        return []
    mondays, group = np.unique(monday_of(days.key), return_inverse=True)
    summaries = Groups(days, strata[days.position], group, len(mondays), parameters.bins).summaries(
        parameters.ece_limits
    )
    return [
        Week(
            **summary,
            first_day=day_of(max(monday, days.key[0])).isoformat(),
            last_day=day_of(min(monday + 6, days.key[-1])).isoformat(),
        )
        for monday, summary in zip(mondays, summaries, strict=True)
    ]


def find_span(days: Cells) -> Span | None:
    if not len(days):
        return None
    first, last = days.key[0], days.key[-1]
    is_late = days.key > last - (last - first + 1) * _RECENT_SHARE
    (early_n, late_n), labelled = (
        np.bincount(is_late, days.count, 2),
        np.bincount(is_late, days.count * days.labelled, 2),
    )
    early, late = (
        rounded(labelled[at] / n) if n else None for at, n in enumerate((early_n, late_n))
    )
    # The late days lack a third of the labels that the early ones would lead one to expect, and not by chance.
    expected = (early or 0) * late_n
    lags = bool(
        early_n
        and labelled[1]
        < min(expected * 2 / 3, expected - 4 * np.sqrt(expected * (1 + late_n / early_n)))
    )
    return Span(day_of(first).isoformat(), day_of(last).isoformat(), early, late, lags)
