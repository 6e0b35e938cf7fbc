"""What the days of the extract show: days without labels, labels that lag, and a change."""

from dataclasses import replace
from itertools import groupby

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, material_rise
from calibreport.analysis.weighting.bad_spots import are_bad_days
from calibreport.analysis.weighting.outcomes import (
    ALL_BANDS,
    AS_EVENTS,
    TAILS,
    orientations,
    outcomes_by_key,
    pending_by_key,
)
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_by
from calibreport.statistics.clusters.residuals import Outcomes, Strays
from calibreport.statistics.clusters.trends import FEWEST_DAYS, clear_slope, largest_step
from calibreport.statistics.curves.fits import isotonic
from calibreport.tally import Cells

# A day is unlabelled if it has at most this share of the usual labels. Chance would hardly leave a
# run of days so empty where this many labels are due.
_STRAY_LABELS, _FEWEST_DUE = 0.05, 12
# A run with this many labels is a thin sample, whose errors must be weighted up and not set aside.
_THIN_SAMPLE = 30
# Inside the period, a shorter run is a weekend.
_SHORTEST_GAP = 3
# The chance of taking a delay that is alike for all outcomes for one that is not.
_FALSE_DELAY = 0.02
# Labels lag if their share falls by this many standard errors from the first days to the last.
_LAG_STANDARD_ERRORS = 3.5
# Late errors hardly thin out a sample's labels. So where the errors fade more clearly than this,
# a mere hint of a lag is enough.
_FALSE_FADING, _HINT_STANDARD_ERRORS = 0.004, 0.75
_LAST_PART = 0.75  # Where the last days begin, as a share of all.
# A day that has this share of the first days' labels has as many as it will get.
_COMPLETE = 0.97
# A change is looked for in this many of the last days, against as many again before them.
_RECENT_DAYS = 31


@frozen
class Timeline:
    days: Integers  # Those that have labels.
    outcomes: Outcomes  # A row for each of them.
    unlabelled: list[tuple[int, int]]  # The first and the last day of each run without labels.
    # Where the delay of a label depends on the outcome: the first day that still lacks some.
    first_in_doubt: int | None
    onset: int | None  # The first day after a change.
    bad_days: Integers  # Those that are far worse than the rest, as in an outage.

    @property
    def eras(self) -> Integers:
        """For each day, a number that changes with the month, at the onset and on bad days."""
        return np.where(np.isin(self.days, self.bad_days), -1, _eras(self.days, self.onset))

    def errors_fade_from(self) -> int | None:
        """If the later days have clearly fewer errors than the earlier ones, the first of them."""
        if len(self.days) < FEWEST_DAYS:
            return None
        strays = self.outcomes.strays(ALL_BANDS)
        if self.onset is not None:
            return self.onset if strays.total[self.days >= self.onset].sum() > 0 else None
        is_fading = _slope(strays, self.days, _FALSE_FADING) > 0
        return int(np.quantile(self.days, _LAST_PART)) if is_fading else None

    @property
    def hits_are_late(self) -> bool:
        """Whether the days in doubt lack right decisions, or events, and not the other outcome."""
        totals = self.outcomes.strays(AS_EVENTS).total
        return bool(totals[self.days >= (self.first_in_doubt or 0)].sum() < 0)

    def complete(self) -> "Timeline":
        """Without the days whose labels are selective, which would seem to stray together."""
        if self.first_in_doubt is None:
            return self
        is_kept = self.days < self.first_in_doubt
        return replace(self, days=self.days[is_kept], outcomes=self.outcomes[is_kept])

    def is_unlabelled(self, days: Integers) -> Mask:
        is_in_run = np.zeros(len(days), dtype=bool)
        for first, last in self.unlabelled:
            is_in_run |= (days >= first) & (days <= last)
        return is_in_run


def read_timeline(by_day: Cells, *, is_one_sided: bool) -> Timeline:
    logged, day_of_cell = np.unique(by_day.key, return_inverse=True)
    amounts = by_day.count, by_day.count * by_day.labelled
    count, labelled = sums_by(day_of_cell, amounts, len(logged))
    days, outcomes = outcomes_by_key(by_day)
    unlabelled = _unlabelled_runs(logged, count, labelled)
    if len(days) < FEWEST_DAYS:
        return Timeline(days, outcomes, unlabelled, None, None, days[:0])

    has_labels = np.isin(logged, days)
    count, share = count[has_labels], (labelled / count)[has_labels]
    # A change that missing labels cannot explain is real. Any other may be the delay's doing.
    pending = pending_by_key(by_day, days)
    onset = _find_onset(days, outcomes, pending)
    first_in_doubt = None
    lag = _lag_score(days, count, share)
    if lag > _HINT_STANDARD_ERRORS:
        falling, eras = -isotonic(-share * count, count), _eras(days, onset)
        if lag > _LAG_STANDARD_ERRORS:
            is_selective = _residuals_follow([days, falling], outcomes, eras)
        else:
            is_selective = _slope(outcomes.strays(ALL_BANDS, eras), days, _FALSE_FADING) > 0
        if is_selective:
            first_in_doubt = int(days[falling >= _COMPLETE * falling[0]][-1]) + 1
    if first_in_doubt is None and not is_one_sided:
        onset = _find_onset(days, outcomes, np.zeros_like(pending))
    is_complete = days < (first_in_doubt or np.inf)
    is_bad = are_bad_days(outcomes, is_complete & (not is_one_sided), _eras(days, onset))
    return Timeline(days, outcomes, unlabelled, first_in_doubt, onset, days[is_bad])


def _eras(days: Integers, onset: int | None) -> Integers:
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return months if onset is None else 2 * months + (days >= onset)


def _unlabelled_runs(days: Integers, count: Floats, labelled: Floats) -> list[tuple[int, int]]:
    if not labelled.any():
        return []
    # This is the share on the day of a typical label, so the empty days do not lower it.
    usual = np.average(labelled / count, weights=labelled)
    runs = []
    is_empty = labelled <= _STRAY_LABELS * usual * count
    overall = labelled.sum() / count.sum()
    for is_run, members in groupby(range(len(days)), key=is_empty.__getitem__):
        run = list(members)
        is_at_an_end = run[0] == 0 or run[-1] == len(days) - 1
        is_telling = overall * count[run].sum() >= _FEWEST_DUE
        is_telling &= labelled[run].sum() < _THIN_SAMPLE
        if is_run and is_telling and (is_at_an_end or len(run) >= _SHORTEST_GAP):
            runs.append((int(days[run[0]]), int(days[run[-1]])))
    return runs


def _lag_score(days: Integers, count: Floats, share: Floats) -> float:
    """By how many standard errors younger days have fewer labels: Cochran and Armitage's test."""
    overall = np.average(share, weights=count)
    age = np.average(days, weights=count) - days
    standard_error = np.sqrt(overall * (1 - overall) * (count @ age**2))
    return float(ratio((count * share) @ age, standard_error, 0))


def _residuals_follow(
    measures: list[Floats | Integers], outcomes: Outcomes, eras: Integers
) -> bool:
    signs = orientations(outcomes)
    tail = _FALSE_DELAY / len(signs) / len(measures)
    views = [outcomes.strays(each, eras) for each in signs]
    return any(_slope(strays, measure, tail) for strays in views for measure in measures)


def _slope(strays: Strays, along: Floats | Integers, tail: float) -> float:
    is_used = strays.variance > 0
    return clear_slope(strays[is_used], along[is_used].astype(float), tail)


def _find_onset(days: Integers, outcomes: Outcomes, doubtful: Floats) -> int | None:
    """`doubtful` is the weight, by day and band, of the decisions that could have any outcome."""
    is_compared = days > days[-1] - 2 * _RECENT_DAYS
    days, outcomes, doubtful = days[is_compared], outcomes[is_compared], doubtful[is_compared]
    # The surest decisions are tested apart, since a doubled small risk drowns among the others.
    signs = [*orientations(outcomes), TAILS[-1]]
    for each in signs:
        strays = outcomes.strays(each)
        is_used = strays.variance > 0
        own_days, strays = days[is_used], strays[is_used]
        may_start = own_days > days[-1] - _RECENT_DAYS
        step = largest_step(strays, may_start, FALSE_ALARMS.onset / len(signs))
        if step is None:
            continue
        sides = slice(step.first_after), slice(step.first_after, None)
        missing = (doubtful @ np.abs(each))[is_used]
        slack = sum(missing[side].sum() / (missing + strays.weight)[side].sum() for side in sides)
        errors = ((outcomes.weight - outcomes.hits) @ np.abs(each))[is_used]
        lower = min(float(ratio(errors[side].sum(), strays.weight[side].sum())) for side in sides)
        is_material = abs(step.size) >= material_rise(lower)
        if step.at_least > slack and is_material:
            return int(own_days[step.first_after])
    return None
