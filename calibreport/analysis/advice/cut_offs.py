"""The cut-offs that meet a target for the error rate on each of their sides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibreport.analysis.advice.proposal import Proposal
from calibreport.analysis.advice.target import Standing, standing
from calibreport.analysis.routing.sides import Sides
from calibreport.analysis.weighting.sides import decided
from calibreport.analysis.weighting.table import WeightedTable
from calibreport.tally import CUT_OFFS


def for_cut_offs(
    tables: Sequence[WeightedTable], present: Proposal, sides: Sides, target: float
) -> Proposal | None:
    """Keep each side, tighten it, or send it to review. None if no side is left.

    No side is ever loosened: passing every case of a rare event would meet the target too.
    """
    cells = tables[0].cells
    decisions = [decided(table) for table in tables]
    passing = standing([one[one.cells.passed].sums() for one in decisions], target)
    flagging = standing([one[one.cells.flagged].sums() for one in decisions], target)
    pass_below, passed = present.pass_below, cells.passed
    flag_above, flagged = present.flag_above, cells.flagged
    reached = CUT_OFFS[cells.cut_off_step]

    if pass_below is not None and passing is Standing.MISSES:
        safe = sides.pass_certificate.threshold
        pass_below = safe if safe is not None and safe < pass_below else None
        passed = reached < (pass_below or 0)
        passing = Standing.PROVEN
    if flag_above is not None and flagging is Standing.MISSES:
        safe = sides.flag_certificate.threshold
        flag_above = safe if safe is not None and safe > flag_above else None
        flagged = reached >= (np.inf if flag_above is None else flag_above)
        flagging = Standing.PROVEN

    in_use = [
        own
        for own, cut_off in ((passing, pass_below), (flagging, flag_above))
        if cut_off is not None
    ]
    if not any(own.is_kept for own in in_use):
        return None
    cells = replace(cells, passed=passed, flagged=flagged, approved=passed | flagged)
    return Proposal(
        replace(tables[0], cells=cells),
        threshold=None,
        pass_below=pass_below,
        flag_above=flag_above,
        is_proven=all(own is Standing.PROVEN for own in in_use),
    )
