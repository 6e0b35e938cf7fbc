"""What the threshold costs in errors and reviews, and which threshold would cost least."""

from typing import NamedTuple, Self

import numpy as np

from calibreport.analysis.budget import is_known
from calibreport.analysis.records import Interval, Record, interval, rounded
from calibreport.analysis.routing.approvals import Approval
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import (
    STABLE_DECIMALS,
    Floats,
    Integers,
    Mask,
    sums_by,
    sums_to_end,
)
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import SIZE_DECIMALS, kish_size
from calibreport.tally import LADDER

# Each fold of the labels measures the threshold that the others pick. The splits are repeated, so
# that the luck of one does not count.
_FOLDS, _SPLITS = 5, 20


class Prices(NamedTuple):
    error: float  # Importance weights scale it.
    review: float

    @classmethod
    def of(cls, parameters: Parameters) -> Self | None:
        error, review = parameters.error_cost, parameters.review_cost
        return None if error is None or review is None else cls(error, review)


@frozen
class Costs(Record):
    current: float
    cheapest_threshold: float | None  # None: review everything.
    cheapest: float
    saving: float  # On labels that did not pick the threshold.
    saving_interval: Interval | None


class Cheapest(NamedTuple):
    steps: Integers  # The cheapest of the ladder for each part, or one past its end for review.
    held_out_gain: float  # What choosing in this way saves, against reviewing everything.


def audit_costs(decisions: WeightedTable, current: Approval, prices: Prices) -> Costs | None:
    """None where the present threshold's errors are unknown, so that nothing can be compared."""
    if current.approved_total and current.error_rate is None:
        return None
    cells = decisions.cells
    of_errors = prices.error * (current.error_rate or 0) * current.coverage * cells.weight.sum()
    present = float(of_errors + prices.review * (cells.count.sum() - current.approved_total))
    choice = cheapest_steps(decisions, prices)
    (step,) = choice.steps
    would_approve = cells.step >= step
    saving = min(choice.held_out_gain - gain_of(decisions, prices), present)
    if saving <= 0 or np.array_equal(would_approve, cells.approved):
        return Costs(rounded(present), current.threshold, rounded(present), 0.0, None)
    return Costs(
        current=rounded(present),
        cheapest_threshold=float(LADDER[step]) if step < len(LADDER) else None,
        cheapest=rounded(present - saving),
        saving=rounded(saving),
        saving_interval=saving_interval(decisions, would_approve, saving, prices),
    )


def gain_of(decisions: WeightedTable, prices: Prices) -> float:
    """What the approved decisions save, against reviewing them."""
    return float(_gains(decisions, prices)[decisions.cells.approved].sum())


def cheapest_steps(decisions: WeightedTable, prices: Prices, parts: Axis | None = None) -> Cheapest:
    """The cheapest threshold for each part. It does not depend on what is approved now.

    The best of a hundred thresholds looks better than it is, so its gain is cross-validated.
    """
    cells = decisions.cells
    parts = parts or Axis(np.zeros(len(cells), dtype=np.int64), 1)
    through = decisions.by_step(parts).map(sums_to_end)
    may_choose = is_known(rate(through, TAIL)) & (through.labelled_count.sum(-1) > 0)

    # Labels that are alike in all this are drawn together, as the equal labels that they are worth.
    place = cells.step * parts.length + parts.group
    traits = np.stack([place, cells.outcome, decisions.stratum, cells.weight_class])
    packed = np.ravel_multi_index(tuple(traits), traits.max(1) + 1)
    _, first, kind = np.unique(packed, return_index=True, return_inverse=True)
    amounts = _gains(decisions, prices), cells.weight, cells.weight_squared
    gain, weight, weight_squared = sums_by(kind, amounts, len(first))
    worth = kish_size(weight, weight_squared)
    labels = worth.round(SIZE_DECIMALS).round().clip(1).astype(np.int64)
    chances = np.full(_FOLDS, 1 / _FOLDS)
    drawn = np.random.default_rng(0).multinomial(labels[:, None], chances, (len(labels), _SPLITS))

    by_place = np.zeros((len(LADDER) * parts.length, _SPLITS, _FOLDS))
    np.add.at(by_place, place[first], drawn * (gain / labels)[:, None, None])
    by_step = by_place.reshape(len(LADDER), parts.length, _SPLITS, _FOLDS)
    # The last row is that of reviewing everything, which gains nothing.
    held_out = np.pad(sums_to_end(by_step), ((0, 1), (0, 0), (0, 0), (0, 0)))
    whole = held_out.sum(-1, keepdims=True)
    barred = np.pad(np.where(may_choose, 0, -np.inf), ((0, 1), (0, 0)))[..., None, None]
    unit = np.abs(gain).sum() or 1

    def best(gains: Floats) -> Integers:
        """Of thresholds that cost the same, the highest wins."""
        from_top = ((gains / unit).round(STABLE_DECIMALS) + barred)[::-1]
        steps: Integers = len(LADDER) - from_top.argmax(0)
        return steps

    measured = np.take_along_axis(held_out, best(whole - held_out)[None], 0)
    return Cheapest(best(whole)[:, 0, 0], float(measured.sum() / _SPLITS))


def saving_interval(
    decisions: WeightedTable, would_approve: Mask, saving: float, prices: Prices
) -> Interval | None:
    """The only doubt is the error rate of the decisions that would change sides."""
    approved = decisions.cells.approved
    down, up = [], []
    for was_approved in (True, False):
        is_moved = (approved != would_approve) & (approved == was_approved)
        if not is_moved.any():
            continue
        moved = decisions[is_moved]
        errors = rate(moved.sums(), TAIL).complement()
        if not is_known(errors):
            return None
        at_stake = prices.error * moved.cells.weight.sum()
        fewer, more = errors.estimate - errors.low, errors.high - errors.estimate
        # More errors add to the saving where they move to review, and cut it where they pass.
        down.append(at_stake * (fewer if was_approved else more))
        up.append(at_stake * (more if was_approved else fewer))
    if not down:
        return None
    return interval(saving - np.linalg.norm(down), saving + np.linalg.norm(up))


def _gains(decisions: WeightedTable, prices: Prices) -> Floats:
    """What letting each cell through saves, with the labels standing for their strata."""
    cells, sums = decisions.cells, decisions.sums()
    stands_for = stratum_factors(sums.count, sums.labelled_count)[decisions.stratum]
    reviews = cells.count * cells.labelled * stands_for
    errors = cells.weight * decisions.factors * (cells.outcome == 0)
    gains: Floats = prices.review * reviews - prices.error * errors
    return gains
