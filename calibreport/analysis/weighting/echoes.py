"""Tells the columns that only echo a row's outcome or its stated value, whatever their names.

Errors go together by such a column, but that takes no evidence away.
"""

import numpy as np

from calibreport.analysis.weighting.outcomes import AS_EVENTS
from calibreport.statistics.arrays import Floats, ratio
from calibreport.statistics.clusters.residuals import Outcomes
from calibreport.tally import NO_CLUSTER, PENDING_BAND, Clusters

_NEARLY_ALL = 0.95
_FEWEST_PENDING = 20
# A stated value to two decimals, or a range of it, has no more values than this.
_MOST_STATED_VALUES = 101
# Clusters differ in their stated values once their F statistic is this many standard errors over 1.
_STANDARD_ERRORS = 4
# Right and wrong clusters are alike in size if their medians are within this ratio.
_ALIKE_SIZES = 1.5
_SUM_NOISE = 1e-9
# A smaller cluster says little about its stated values.
_FEWEST_TO_COMPARE = 5
# Stated values are alike within this many standard errors.
_ALIKE_STANDARD_ERRORS = 3


def is_filled_with_the_label(clusters: Clusters) -> bool:
    """Whether it is blank while a decision is pending, and filled afterwards."""
    is_pending, is_blank = clusters.band == PENDING_BAND, clusters.cluster == NO_CLUSTER
    pending = clusters.count[is_pending].sum()
    blank_when_pending = ratio(clusters.count[is_pending & is_blank].sum(), pending, 0)
    blank_when_labelled = ratio(
        clusters.count[~is_pending & is_blank].sum(), clusters.count[~is_pending].sum(), 0
    )
    is_filled_later = blank_when_pending > _NEARLY_ALL and blank_when_labelled < _NEARLY_ALL / 2
    return bool(pending >= _FEWEST_PENDING and is_filled_later)


def echoes_the_row(outcomes: Outcomes, *, is_aggregated: bool) -> bool:
    """Whether the clusters are ranges of the stated value, or kinds of outcome such as reasons.

    The rows of a match also share one outcome, but some matches are surer than others. Nor
    does a match's size depend on its outcome, whereas the commoner outcome has the larger kinds.
    """
    weight = outcomes.weight.sum(-1)
    is_event = AS_EVENTS < 0
    events = np.where(is_event, outcomes.weight - outcomes.hits, outcomes.hits).sum(-1)
    for ones in (outcomes.hits.sum(-1), events):
        share = ones / weight
        if _has_one_outcome_each(share, outcomes.count.sum(-1)):
            # An aggregated row holds decisions that have been sorted by their outcome.
            outcome = share.round()
            is_real = _stated_differs(outcomes, outcome) or _sizes_are_alike(outcomes, outcome)
            return is_aggregated or not is_real
    return _are_ranges_of_stated(outcomes)


def follows_the_outcome(outcomes: Outcomes) -> bool:
    """Whether the clusters differ in their stated values just as their mix of outcomes would.

    Errors state less than right decisions do. So a column that is set after the outcome, such as
    a handling time, has lower stated values where it has more errors, and nowhere else. A shock
    leaves the stated values as they are, and harder clusters differ in them whatever the outcome.
    """
    weight, hits = outcomes.weight.sum(-1), outcomes.hits.sum(-1)
    stated, squared = outcomes.stated.sum(-1), outcomes.stated_squared.sum(-1)
    typical_weight = outcomes.weight_squared.sum(-1) / weight
    stated_if_right = (hits + squared - outcomes.residual_squared.sum(-1) / typical_weight) / 2
    is_compared = outcomes.count.sum(-1) >= _FEWEST_TO_COMPARE

    def spread_around(if_right: Floats, if_wrong: Floats) -> float:
        """By how many standard errors the clusters stray from these two mean stated values."""
        misses = weight - hits
        totals = stated - if_right * hits - if_wrong * misses
        squares = squared + if_right**2 * hits + if_wrong**2 * misses
        squares -= 2 * (if_right * stated_if_right + if_wrong * (stated - stated_if_right))
        scores = ratio(totals**2, (squares * typical_weight).clip(_SUM_NOISE))[is_compared]
        return float(ratio((scores - 1).sum(), np.sqrt(2 * len(scores)), 0))

    mean = ratio(stated.sum(), weight.sum())
    by_outcome = spread_around(
        ratio(stated_if_right.sum(), hits.sum(), 0),
        ratio((stated - stated_if_right).sum(), (weight - hits).sum(), 0),
    )
    is_explained = abs(by_outcome) < _ALIKE_STANDARD_ERRORS
    return is_explained and spread_around(mean, mean) > max(by_outcome, 0) + _STANDARD_ERRORS


def _has_one_outcome_each(share: Floats, count: Floats) -> bool:
    """It goes by the rarer outcome, since most small clusters lack that one by chance."""
    rarer = share if share @ count < count.sum() / 2 else 1 - share
    return bool(count[rarer > 1 - _SUM_NOISE].sum() >= _NEARLY_ALL * (rarer @ count))


def _sizes_are_alike(outcomes: Outcomes, outcome: Floats) -> bool:
    count = outcomes.count.sum(-1)
    if outcome.min() == outcome.max():
        return False
    smaller, larger = sorted(np.median(count[outcome == side]) for side in (0, 1))
    return bool(larger <= _ALIKE_SIZES * smaller)


def _stated_differs(outcomes: Outcomes, outcome: Floats) -> bool:
    """An analysis of variance of the stated values, between clusters that have the same outcome."""
    weight, stated = outcomes.weight.sum(-1), outcomes.stated.sum(-1)
    mean = stated / weight
    side = outcome.astype(np.int64)
    expected = ratio(np.bincount(side, stated, 2), np.bincount(side, weight, 2), 0)[side]
    size = weight**2 / outcomes.weight_squared.sum(-1)
    between = size @ (mean - expected) ** 2 / (len(outcomes) - 2)
    within = ratio(size @ _variances(outcomes), (size - 1).sum(), 0)
    margin = 1 + _STANDARD_ERRORS * np.sqrt(2 / len(outcomes))
    return bool(between > within * margin + _SUM_NOISE)


def _are_ranges_of_stated(outcomes: Outcomes) -> bool:
    """Whether no two clusters overlap in their stated values."""
    if len(outcomes) > _MOST_STATED_VALUES:
        return False
    as_logged = np.where(AS_EVENTS < 0, outcomes.weight - outcomes.stated, outcomes.stated)
    mean = as_logged.sum(-1) / outcomes.weight.sum(-1)
    order = np.argsort(mean)
    spread = np.sqrt(_variances(outcomes))[order]
    is_apart = np.diff(mean[order]) > spread[1:] + spread[:-1] + _SUM_NOISE
    return bool(is_apart.mean() >= _NEARLY_ALL)


def _variances(outcomes: Outcomes) -> Floats:
    weight = outcomes.weight.sum(-1)
    mean = outcomes.stated.sum(-1) / weight
    variances: Floats = (outcomes.stated_squared.sum(-1) / weight - mean**2).clip(0)
    return variances
