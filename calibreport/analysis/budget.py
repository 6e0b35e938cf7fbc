"""When a gap counts as a finding: it must be real, within one shared budget of false alarms, and material."""

from dataclasses import dataclass

from calibreport.analysis.records import Record

# The chance that each family of tests raises a false alarm. Together they make 5%.
FALSE_ALARMS = {
    "verdict": 0.005,
    "at_threshold": 0.01,
    "approved": 0.005,
    "target": 0.0025,
    "bands": 0.0025,
    "buckets": 0.0025,
    "segments": 0.005,
    "segment_routing": 0.005,
    "changes": 0.01,
    "last_certificate": 0.0025,
}
# One side of a 95% interval.
TAIL = 0.025
WARNING_GAP = 0.03
CRITICAL_GAP = 0.05
# A critical finding must show more than that there is some gap.
CRITICAL_EVIDENCE = 0.02


@dataclass(frozen=True)
class Gap(Record):
    """How far reality falls short of a claim, and the least that this can be at the test's share of the budget."""

    size: float
    at_least: float

    @property
    def is_real(self) -> bool:
        return self.at_least > 0

    @property
    def is_material(self) -> bool:
        return self.is_real and self.size >= WARNING_GAP

    @property
    def is_critical(self) -> bool:
        return self.size >= CRITICAL_GAP and self.at_least >= CRITICAL_EVIDENCE
