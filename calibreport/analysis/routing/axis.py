"""For logs where the threshold applies to something other than the probability, as with Jev's `confidence`."""

from dataclasses import dataclass, replace

import numpy as np

from calibreport.analysis.records import Interval, Record, figure, rounded
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Integers
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import Sums
from calibreport.tally import Tally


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


def audit_routing_axis(
    tally: Tally, strata: Integers, parameters: Parameters
) -> RoutingAxis | None:
    if not tally.origin.has_routing_axis:
        return None
    cells = replace(tally.by_stated.folded(), stated=tally.by_stated.routed)
    result = calibrate(
        Sums.of(cells, strata[cells.position], (cells.route_bucket, parameters.bins))
    )
    lowest: dict[str, float] = {}
    for split in tally.segmentations:
        if split.column == "question":
            approved, least = split.cells[split.cells.approved], np.full(len(split.values), np.inf)
            np.minimum.at(least, approved.key, approved.lowest_stated)
            lowest = dict(zip(split.values, least, strict=True))
    meanings = tally.service.threshold_probabilities if tally.service else {}
    questions = [
        QuestionThreshold(
            name,
            question.kind,
            question.options,
            None if meanings[name] is None else rounded(meanings[name]),
            figure(lowest.get(name, np.inf)),
        )
        for name, question in tally.origin.questions.items()
    ]
    return RoutingAxis(figure(result.ece), (rounded(result.low), rounded(result.high)), questions)
