"""For logs where the threshold applies to some other value than the probability."""

from dataclasses import replace

import numpy as np

from calibreport.analysis.records import Interval, Record, figure, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis
from calibreport.frozen import frozen
from calibreport.statistics.calibration import calibrate
from calibreport.tally import Tally

# The segment column in which a service's responses name their question.
_QUESTION_COLUMN = "question"


@frozen
class QuestionThreshold(Record):
    """What the threshold means in probability, for one of a service's questions."""

    question: str
    kind: str
    options: int | None
    probability: float | None  # By the service's own formula, if it has one.
    lowest_approved: float | None


@frozen
class RoutingAxis(Record):
    ece: float | None  # Of the routing value, read as if it were a probability.
    ece_interval: Interval
    questions: list[QuestionThreshold]


def audit_routing_axis(tally: Tally, weighting: Weighting) -> RoutingAxis | None:
    if not tally.origin.has_routing_axis:
        return None
    decisions = weighting.by_stated.folded()
    cells = decisions.cells
    as_routed = replace(decisions, cells=replace(cells, stated=cells.routed))
    calibration = calibrate(as_routed.sums(Axis(cells.route_bucket, tally.counting.bins)))
    return RoutingAxis(
        ece=figure(calibration.ece),
        ece_interval=(rounded(calibration.low), rounded(calibration.high)),
        questions=_question_thresholds(tally),
    )


def _question_thresholds(tally: Tally) -> list[QuestionThreshold]:
    if tally.service is None:
        return []
    lowest_approved = _lowest_approved(tally)
    thresholds = []
    for name, question in tally.origin.questions.items():
        probability = tally.service.threshold_probabilities[name]
        thresholds.append(
            QuestionThreshold(
                question=name,
                kind=question.kind,
                options=question.options,
                probability=None if probability is None else rounded(probability),
                lowest_approved=lowest_approved.get(name),
            )
        )
    return thresholds


def _lowest_approved(tally: Tally) -> dict[str, float | None]:
    """The least probability that went through for each question, if the log is split by them."""
    for segmentation in tally.segmentations:
        if segmentation.column == _QUESTION_COLUMN:
            approved = segmentation.cells[segmentation.cells.approved]
            lowest = np.full(len(segmentation.values), np.inf)
            np.minimum.at(lowest, approved.key, approved.lowest_stated)
            return dict(zip(segmentation.values, map(figure, lowest), strict=True))
    return {}
