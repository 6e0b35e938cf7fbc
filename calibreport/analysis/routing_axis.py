"""For logs where the threshold applies to something other than the probability, as with Jev's `confidence`."""

from dataclasses import dataclass, replace

import numpy as np

from calibreport.options.parameters import Parameters
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import Sums
from calibreport.statistics.records import Interval, Record, exact, figure
from calibreport.tally import Integers, Question, Tally


@dataclass(frozen=True)
class QuestionThreshold(Record):
    """What the threshold means in probability, for one Jev question."""

    question: str
    kind: str
    options: int | None
    probability: float | None  # By Jev's formula; a score has none.
    lowest_approved: float | None


@dataclass(frozen=True)
class RoutingAxis(Record):
    ece: float | None  # Of the routing value, read as if it were a probability.
    ece_interval: Interval
    questions: list[QuestionThreshold]


def audit_routing_axis(tally: Tally, strata: Integers, parameters: Parameters) -> RoutingAxis | None:
    if not tally.origin.has_routing_axis:
        return None
    cells = replace(tally.fine.folded(), wp=tally.fine.wr)
    result = calibrate(Sums.of(cells, strata[cells.position], (cells.route_bucket, parameters.bins)))
    lowest: dict[str, float] = {}
    for split in tally.segmentations:
        if split.column == "question":
            approved, least = split.cells[split.cells.approved], np.full(len(split.values), np.inf)
            np.minimum.at(least, approved.key, approved.lowest)
            lowest = dict(zip(split.values, least, strict=True))
    questions = [
        QuestionThreshold(
            name,
            question.kind,
            question.options,
            _as_probability(parameters.applied_threshold, question),
            figure(lowest.get(name, np.inf)),
        )
        for name, question in tally.origin.questions.items()
    ]
    return RoutingAxis(figure(result.ece), (exact(result.low), exact(result.high)), questions)


def _as_probability(threshold: float, question: Question) -> float | None:
    """Invert confidence = (p − 1/K) / (1 − 1/K). A yes-or-no answer is routed on its probability itself."""
    if question.kind == "noul":
        return max(threshold, 0.5)
    if question.kind == "choice" and question.options:
        return exact(threshold + (1 - threshold) / question.options)
    return None
