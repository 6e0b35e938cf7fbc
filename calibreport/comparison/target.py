"""What the candidate can do for the user's target, by the certificate that its audit would give."""

from calibreport.analysis.records import rounded
from calibreport.comparison.counts import Counts, Gate
from calibreport.comparison.results import CurvePoint, Target
from calibreport.options.matchup import Side
from calibreport.options.parameters import Parameters


def target_of(counts: Counts, options: Parameters) -> Target | None:
    """`options` are the candidate's."""
    if options.target_error is None:
        return None
    routing = counts.sides[Side.CANDIDATE].claims(options).routing
    found: dict[Gate, tuple[float | None, float, float | None]] = {}
    if routing.sides is None:
        if routing.certified_threshold is not None:
            one = routing.at(routing.certified_threshold)
            found[Gate.THRESHOLD] = one.threshold, one.coverage, one.error_rate
    else:
        if path := routing.sides.certified_pass:
            found[Gate.PASS] = path.cut_off, path.share, path.event_rate
        if (path := routing.sides.certified_flag) and path.event_rate is not None:
            found[Gate.FLAG] = path.cut_off, path.share, rounded(1 - path.event_rate)
    certified = {
        gate.value: CurvePoint(value, coverage, error_rate)
        for gate, (value, coverage, error_rate) in found.items()
        if gate in counts.gates and value is not None and error_rate is not None
    }
    return Target(options.target_error, certified)
