"""Which side to pick, and when not to say."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from calibreport.analysis.budget import MOST_DOUBTFUL, is_known
from calibreport.analysis.omissions.silence import check_silence
from calibreport.comparison.contrast import only, through_today
from calibreport.comparison.counts import Counts, SideCounts
from calibreport.comparison.matching import WINNER_TAIL, Match
from calibreport.comparison.results import Reason
from calibreport.options.matchup import Side
from calibreport.options.parameters import Parameters
from calibreport.statistics.rates import rate

# A smaller gain is not worth a switch: a point of the traffic, or a tenth of what goes through.
_MATERIAL_GAIN, _MATERIAL_SHARE = 0.01, 0.1


class Gain(NamedTuple):
    estimate: float
    low: float
    high: float

    @classmethod
    def of(cls, matches: list[Match]) -> "Gain":
        """The sum over the gates, which decide on different cases."""
        gain = sum(one.gain for one in matches)
        down = math.hypot(*(one.down for one in matches))
        return cls(gain, gain - down, gain + math.hypot(*(one.up for one in matches)))


def withheld(counts: Counts, options: Mapping[Side, Parameters]) -> Reason | None:
    """Why the labels cannot support any choice, if they cannot."""
    tables = counts.overall.current, counts.overall.candidate
    for side, own in zip(Side, tables, strict=True):
        tally, weighting = counts.sides[side].tally, counts.sides[side].weighting
        if not own.table.sums().labelled_weight.any():
            return Reason.NO_LABELS
        is_selective = rate(own.table.sums(), WINNER_TAIL).doubtful > MOST_DOUBTFUL
        if is_selective or check_silence(tally, weighting, options[side].settled_after):
            return Reason.LABELS_MISSING
        if weighting.left_out:
            check = counts.sides[side].claims(options[side]).left_out_check
            if check and check.withholds_verdict:
                return Reason.ROWS_LEFT_OUT
    current = counts.overall.current
    if not current.table.cells.weight[current.table.cells.approved].any():
        return Reason.NOTHING_THROUGH
    for gate in counts.gates:
        through = only(current, gate, through_today(current, gate))
        if through.coverage[1, 0] and not is_known(through.errors(WINNER_TAIL)[1, 0]):
            return Reason.NO_LABELS
    return None


def reason_for(counts: Counts, matches: list[Match], coverage: float) -> Reason:
    """`coverage` is today's."""
    gain = Gain.of(matches)
    material = min(_MATERIAL_GAIN, _MATERIAL_SHARE * coverage)
    # A decision that a side failed to make cannot go through, and is in none of its figures.
    lost = _lost_share(counts.sides[Side.CANDIDATE]) - _lost_share(counts.sides[Side.CURRENT])
    if gain.high < 0 and gain.estimate <= -material:
        return Reason.LESS_COVERAGE if gain.estimate < lost * coverage else Reason.ROWS_LEFT_OUT

    has_gain = gain.low > 0 and gain.estimate >= material
    is_better = has_gain and any(one.beats_own_curve for one in matches)
    others = [one for one in matches if one.errors_avoided < _MATERIAL_SHARE]
    loses_elsewhere = any(one.gain <= -material for one in others)
    errs_less = gain.high >= 0 and len(others) < len(matches) and not loses_elsewhere
    if is_better or errs_less:
        if lost * (coverage + gain.estimate) > max(gain.estimate, material):
            return Reason.ROWS_LEFT_OUT
        # Two cut-offs that would cross have no more to gain, and make fewer errors instead.
        has_room = 1 - coverage >= material
        return Reason.MORE_COVERAGE if is_better and has_room else Reason.FEWER_ERRORS
    if has_gain:
        return Reason.OWN_THRESHOLD
    is_small = gain.low > 0 or gain.high < 0 or max(-gain.low, gain.high) < material
    return Reason.TOO_SMALL if is_small else Reason.WITHIN_CHANCE


def _lost_share(side: SideCounts) -> float:
    rows = side.whole.rows
    lost = rows.rejected + rows.skipped
    return lost / (lost + rows.in_extract)
