"""Whether the stated value tells right from wrong at all. An honest one need not."""

from calibreport.analysis.budget import FALSE_ALARMS, is_known
from calibreport.analysis.records import Record, rounded
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.curves import measures
from calibreport.statistics.rates import TAIL, rate, z_score
from calibreport.statistics.sums import kish_size

# Under the first AUROC, a ranking is hardly better than guessing. From the second on, it is of use.
_GUESSING, _USEFUL = 0.55, 0.6
# The AUROC's normal bound needs this many effective hits, and as many misses.
_FEWEST_OF_EACH = 30
# A system that always says 99%, and rightly, has hardly any errors to point out.
_HARDLY_ANY = 0.02


@frozen
class Ranking(Record):
    auroc: float
    at_most: float  # An upper bound, at the test's share of the budget.
    promised: float  # The AUROC that the stated values would have if they were true.
    is_blind: bool


def audit_ranking(by_stated: WeightedTable) -> Ranking | None:
    """None where the labels are too few, or speak for too little of the traffic."""
    curve = by_stated.curve
    of_each = kish_size(curve.weight.sum(0), curve.weight_squared.sum(0))
    if of_each.min() < _FEWEST_OF_EACH or not is_known(rate(by_stated.sums(), TAIL)):
        return None
    auroc = rounded(measures.auroc(curve))
    at_most = rounded(auroc + z_score(FALSE_ALARMS.ranking) * measures.auroc_error(curve))
    promised = rounded(measures.promised_auroc(curve))
    if promised >= _GUESSING:
        is_blind = at_most < _GUESSING
    else:
        # The values barely vary, which takes no labels to see. A calibrated system that does rank
        # its cases never comes here, so the labels need only confirm it.
        rarer_share = min(curve.base_rate, 1 - curve.base_rate)
        is_blind = auroc < _GUESSING and at_most < _USEFUL and rarer_share >= _HARDLY_ANY
    return Ranking(auroc, min(at_most, 1.0), promised, is_blind)
