"""What points hide: rare errors that far exceed those promised, and a confidence that is blind."""

from dataclasses import dataclass

from calibreport.analysis.records import Record
from calibreport.analysis.weighting import Weighting
from calibreport.tally import Counting

# A bucket with this share of the traffic holds nearly everything.
_NEARLY_EVERYTHING = 0.8


@dataclass(frozen=True)
class Risks(Record):
    is_crowded: bool  # Whether the first or the last bucket holds nearly everything.


def audit_risks(weighting: Weighting, counting: Counting) -> Risks:
    cells = weighting.extract.cells
    at_ends = [cells.weight[cells.bucket == end].sum() for end in (0, counting.bins - 1)]
    return Risks(is_crowded=bool(max(at_ends) > _NEARLY_EVERYTHING * cells.weight.sum()))
