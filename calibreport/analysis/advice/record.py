"""The one recommendation, from which every threshold that the report advises is taken."""

from enum import StrEnum

from calibreport.analysis.records import Interval
from calibreport.analysis.routing import Approval
from calibreport.frozen import frozen
from calibreport.options.group_thresholds import GroupThreshold
from calibreport.options.parameters import Parameters


class Goal(StrEnum):
    """What the advice serves. Of those that the user gave, the first counts."""

    COSTS = "costs"
    TARGET = "target"
    # The least sure decisions that go through are right as often as the threshold says.
    PROMISE = "promise"
    EXAMPLE_TARGET = "example_target"  # Neither a goal nor a threshold was given.


@frozen
class EarlierGoal:
    """What an earlier audit advised the present policy for."""

    date: str  # That audit's.
    parameters: Parameters  # This audit's, with that goal.


@frozen
class Advice(Approval):
    """A policy, and its figures on the extract. After an onset they are the later days', scaled.

    Without cut-offs, a `threshold` of None sends every decision to review.
    """

    threshold_for: list[GroupThreshold]
    pass_below: float | None
    flag_above: float | None
    goal: Goal
    is_change: bool  # Whether it differs from the user's policy, or the user gave none.
    is_proven: bool  # A policy that is kept may be only not shown to miss the goal.
    reviewed_total: int
    more_reviews: int  # Than under the audited policy. It is negative if there are fewer.
    # The target that goes with it. Under the promise, a change comes with one that it meets, or
    # else the next audit would take the new threshold for a new promise.
    target_error: float | None
    error_cost: float | None  # These two are set under the costs.
    review_cost: float | None
    goal_from: str | None  # The date of the earlier audit that the goal is taken from.
    single_threshold: float | None  # Where it newly sets groups apart, the best without any.
    saving: float | None  # Under the costs, against the audited policy and on held-out labels.
    saving_interval: Interval | None
