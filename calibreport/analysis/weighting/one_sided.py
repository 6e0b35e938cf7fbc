"""Notices a log in which only one of the two outcomes is ever written down."""

from enum import StrEnum

import numpy as np
from scipy.special import rel_entr

from calibreport.origin import Mode
from calibreport.statistics.arrays import Floats, ratio
from calibreport.tally import Cells

# Bad news makes up this much of the labels, although stated values make that this unlikely.
_NEARLY_ALL, _CHANCE = 0.9, 1e-4
# With fewer pending decisions than this for each label, the blanks cannot hold the good news.
_FEWEST_PENDING_PER_LABEL = 0.25
# Labels without any bad news may come from a modest system. They are doubted if this much bad news
# was due among them, or if the blanks are at most this many times the bad news due overall.
_MOST_MISSING_NEWS, _BLANKS_PER_BAD_NEWS = 30, 3
# Where fewer are pending, the verdict hardly depends on them.
_LEAST_PENDING_SHARE = 0.01


class Selection(StrEnum):
    """Why the pending decisions may be unlike the labelled ones."""

    DELAY = "delay"  # One outcome takes longer to be labelled than the other.
    ONLY_BAD_NEWS = "only_bad_news"  # Only errors, or only events, are labelled.
    ONLY_GOOD_NEWS = "only_good_news"


def one_sided(by_stated: Cells, mode: Mode) -> Selection | None:
    count = by_stated.count
    due, reported = _bad_news_by_cell(by_stated, mode)
    labelled = by_stated.labelled & (by_stated.weight > 0)
    labels, pending = count[labelled].sum(), count[~by_stated.labelled].sum()
    if not labels or pending < _LEAST_PENDING_SHARE * count.sum():
        return None

    real = reported[labelled].sum() / labels
    stated = due[labelled].sum() / labels
    # Chernoff's bound on the chance, which also holds where the stated values differ.
    surprise = labels * (rel_entr(real, stated) + rel_entr(1 - real, 1 - stated))
    if surprise < -np.log(_CHANCE):
        return None
    if real >= max(_NEARLY_ALL, stated) and pending >= _FEWEST_PENDING_PER_LABEL * labels:
        return Selection.ONLY_BAD_NEWS
    is_telling = stated * labels >= _MOST_MISSING_NEWS
    if not real and (is_telling or pending <= _BLANKS_PER_BAD_NEWS * due.sum()):
        return Selection.ONLY_GOOD_NEWS
    return None


def bad_news(cells: Cells, mode: Mode) -> tuple[float, float]:
    """How many errors, or events, the stated values imply, and how many were reported."""
    due, reported = _bad_news_by_cell(cells, mode)
    return float(due.sum()), float(reported.sum())


def _bad_news_by_cell(cells: Cells, mode: Mode) -> tuple[Floats, Floats]:
    count, mean = cells.count, ratio(cells.stated, cells.weight, 0)
    # The top label's cells count right decisions, and those are events only from one half up.
    hit_is_bad = mode.states_event & ~(cells.below_half & (mode is Mode.TOP_LABEL))
    due = count * (cells.weight > 0) * np.where(hit_is_bad, mean, 1 - mean)
    return due, count * (cells.outcome == hit_is_bad)
