"""Whether decisions without a label may be taken for granted, or set aside, as the audit does.

Under --settled-after, no news is good news. That holds only if all the bad news is there.
"""

import math
from dataclasses import replace
from datetime import date
from enum import StrEnum

import numpy as np

from calibreport.analysis.honesty.headline import Headline
from calibreport.analysis.over_time.periods import Period
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.routing import Routing
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.one_sided import bad_news
from calibreport.dates import day_number
from calibreport.frozen import frozen
from calibreport.grades import Verdict
from calibreport.statistics.certification import Obstacle
from calibreport.tally import Tally

# Chance would leave this much bad news wholly out less than once in 10,000 times.
_FEWEST_DUE = 10
# A count differs from what was due once it is this many standard errors, and this share, off.
_STANDARD_ERRORS, _SHARE_OFF = 3, 0.15
# More of the bad news than this must not be still to come.
_MOST_TO_COME = 0.05
_FEWEST_DELAYS = 20
# Past this share of the decisions, days without labels are no routine lag.
_MOST_UNLABELLED = 0.5


class Lack(StrEnum):
    NO_BAD_NEWS = "no_bad_news"
    UNMATCHED = "unmatched"  # About as much bad news is missing as there are labels left over.
    SETTLED_TOO_SOON = "settled_too_soon"
    DRIES_UP = "dries_up"  # The last days have less than the others, and than is due.
    FEW_DAYS = "few_days"


@frozen
class Silence(Record):
    """Why bad news may be missing. Nothing is then proven, and no verdict is good."""

    lack: Lack
    due: int  # The errors or events that the stated values imply, and those that were reported.
    reported: int
    missing_share: float | None = None  # Of the bad news; for FEW_DAYS, of the decisions.
    days_to_settle: int | None = None

    @property
    def explains_faults(self) -> bool:
        """Whether the gaps seen may be no more than the missing bad news."""
        return self.lack is not Lack.FEW_DAYS and self.reported < self.due

    def headline(self, headline: Headline) -> Headline:
        return replace(headline, verdict=self._verdict(headline.verdict), labels_needed=None)

    def routing(self, routing: Routing) -> Routing:
        return routing.unproven(Obstacle.LABELS_MISSING)

    def month(self, month: Period) -> Period:
        return replace(month, verdict=self._verdict(month.verdict), certified_threshold=None)

    def _verdict(self, verdict: Verdict) -> Verdict:
        return verdict if verdict.is_adverse and not self.explains_faults else Verdict.INCONCLUSIVE


def check_silence(tally: Tally, weighting: Weighting, settled_after: int | None) -> Silence | None:
    due, reported = bad_news(tally.by_stated, tally.counting.mode)
    counts = round(due), round(reported)
    if settled_after is None:
        days = weighting.by_day.cells
        unlabelled = days.count[weighting.timeline.is_unlabelled(days.key)].sum()
        share = unlabelled / tally.rows.in_extract
        is_few = weighting.unlabelled_runs and share > _MOST_UNLABELLED
        return Silence(Lack.FEW_DAYS, *counts, rounded(share)) if is_few else None

    if not reported and due >= _FEWEST_DUE:
        return Silence(Lack.NO_BAD_NEWS, *counts)
    # Labels of other periods also match nothing, but would seldom just fill the gap.
    unmatched = tally.origin.labels.orphan if tally.origin.labels else 0
    if due - reported > _tolerance(due) >= abs(due - reported - unmatched):
        return Silence(Lack.UNMATCHED, *counts)
    return _too_soon(tally, weighting, settled_after, counts) or _dries_up(tally, weighting)


def _tolerance(due: float) -> float:
    return max(_STANDARD_ERRORS * math.sqrt(due), _SHARE_OFF * due)


def _dries_up(tally: Tally, weighting: Weighting) -> Silence | None:
    first, days = weighting.timeline.errors_fade_from(), weighting.by_day.cells
    if first is None:
        return None
    due, reported = bad_news(days[days.key >= first], tally.counting.mode)
    is_short = due - reported > _tolerance(due)
    return Silence(Lack.DRIES_UP, round(due), round(reported)) if is_short else None


def _too_soon(
    tally: Tally, weighting: Weighting, settled_after: int, counts: tuple[int, int]
) -> Silence | None:
    """The delays seen so far are cut off by the day of the export, so this is the least lack."""
    until, days = tally.origin.settled_until, weighting.by_day.cells
    if until is None or not len(days) or sum(tally.delays.values()) < _FEWEST_DELAYS:
        return None
    delays, n = np.array(sorted(tally.delays.items())).T
    arrived = np.concatenate([[0], n.cumsum() / n.sum()])
    age = day_number(date.fromisoformat(until)) + settled_after - days.key
    to_come = 1 - np.average(arrived[np.searchsorted(delays, age, "right")], weights=days.count)
    if to_come <= _MOST_TO_COME:
        return None
    enough = int(delays[np.searchsorted(arrived[1:], 1 - _MOST_TO_COME)])
    return Silence(Lack.SETTLED_TOO_SOON, *counts, rounded(to_come), enough)
