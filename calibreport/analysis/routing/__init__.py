"""What the threshold lets through, and what another threshold would."""

from dataclasses import dataclass

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, TAIL, Gap
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.weighting import Weighting
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Integers
from calibreport.statistics.certification import Obstacle, at_or_above, certify
from calibreport.statistics.rates import MOST_UNKNOWN, Rate, Sums, estimated_misses, rate, ratio
from calibreport.tally import LADDER, Cells

# The band at the threshold grows until it has this many labels, or this share of the approved ones...
_BAND_LABELS, _BAND_SHARE = 400, 0.05
# ...but not past this width, where safer decisions would dilute it, once it has the fewest that can be measured.
_BAND_WIDTH, _FEWEST_LABELS = 0.05, 30
_DRAWS = 400
_PROOF_TAIL = 0.005


@dataclass(frozen=True)
class Approval(Record):
    """The figures of one threshold. `approved` and `errors` count labelled decisions only."""

    threshold: float
    coverage: float
    approved: int
    errors: int
    error_rate: float | None
    error_interval: Interval | None
    implied_error_rate: float | None
    approved_total: int
    estimated_errors: float | None


@dataclass(frozen=True)
class Band(Record):
    """The approved decisions in a narrow range of confidence."""

    n: int
    confidence: float | None = None
    accuracy: float | None = None
    interval: Interval | None = None
    shortfall: Gap | None = None


@dataclass(frozen=True)
class Costs(Record):
    current: float
    cheapest_threshold: float | None  # None: review everything.
    cheapest: float
    saving: float
    saving_interval: Interval | None


@dataclass(frozen=True)
class Routing(Approval):
    at_threshold: Band
    worst_band: Band | None  # Anywhere above the threshold.
    certified_threshold: float | None
    certification_obstacle: Obstacle | None
    target_error: float
    # The least value from which decisions are right as often as the threshold suggests.
    required_confidence: float | None
    required_interval: tuple[float, float | None] | None
    excess_errors: Gap | None  # Against the stated confidence.
    over_target: Gap | None
    certain: int  # Labelled decisions stated at exactly 1, and the wrong ones among them.
    certain_errors: int
    reviewed_total: int
    reviewed_correct: float | None
    needless_reviews: int  # Reviewed although they reach `required_confidence`.
    costs: Costs | None
    thresholds: list[Approval]

    def at(self, threshold: float) -> Approval:
        """The figures of a tabulated threshold."""
        return next(row for row in self.thresholds if row.threshold == threshold)


def approval(threshold: float, sums: Sums, errors: Rate, whole: float) -> Approval:
    mass = sums.mass.sum()
    return Approval(
        threshold=float(threshold),
        coverage=rounded(ratio(mass, whole, 0)),
        approved=int(sums.n.sum()),
        errors=int(sums.n.sum() - sums.hits.sum()),
        error_rate=errors.value,
        error_interval=errors.interval,
        implied_error_rate=figure(1 - ratio(sums.promised.sum(), mass)),
        approved_total=int(sums.total.sum()),
        estimated_errors=None if errors.value is None else figure(estimated_misses(sums)),
    )


def route(weighting: Weighting, rivals: list[Weighting], parameters: Parameters) -> Routing:
    """A certificate must hold under the rival weightings too."""
    cells, stratum = weighting.cells, weighting.stratum
    decisions, threshold, target = (
        cells.folded(),
        parameters.applied_threshold,
        parameters.applied_target_error,
    )
    whole = float(cells.weight.sum())
    sides = Sums.of(decisions, stratum, (decisions.approved, 2))
    reviewed, approved = sides[0], sides[1]
    ladder = at_or_above(decisions, stratum)
    errors = rate(ladder, TAIL).complement()
    thresholds = [approval(step, ladder[at], errors[at], whole) for at, step in enumerate(LADDER)]
    current = approval(threshold, approved, rate(approved, TAIL).complement(), whole)
    ladders = [
        ladder,
        *(at_or_above(one.cells.folded(), one.stratum) for one in rivals if one is not weighting),
    ]
    certificate = max(
        (certify(one, target) for one in ladders),
        key=lambda one: 2 if one.obstacle else one.threshold or 0,
    )
    against_target = rate(approved, FALSE_ALARMS["target"]).complement()
    required, required_bounds = _required_confidence(decisions, stratum, threshold)
    safe_from = required_bounds[1] if required_bounds and required_bounds[1] is not None else np.inf
    is_certain = decisions.labelled & (ratio(decisions.stated, decisions.weight, 0) >= 1 - 1e-12)
    reviewed_wrong = (
        None if rate(reviewed, TAIL).value is None else figure(estimated_misses(reviewed))
    )
    return Routing(
        **vars(current),
        at_threshold=_nearest_band(decisions, stratum),
        worst_band=_worst_band(decisions, stratum),
        certified_threshold=certificate.threshold,
        certification_obstacle=certificate.obstacle,
        target_error=target,
        required_confidence=required,
        required_interval=required_bounds,
        excess_errors=rate(approved, FALSE_ALARMS["approved"]).shortfall(),
        over_target=None
        if current.error_rate is None
        else Gap(rounded(current.error_rate - target), rounded(against_target.low - target)),
        certain=int(decisions.count[is_certain].sum()),
        certain_errors=int(decisions.count[is_certain & (decisions.outcome == 0)].sum()),
        reviewed_total=int(reviewed.total.sum()),
        reviewed_correct=None
        if reviewed_wrong is None
        else rounded(reviewed.total.sum() - reviewed_wrong),
        needless_reviews=int(
            decisions.count[~decisions.approved & (LADDER[decisions.step] >= safe_from)].sum()
        ),
        costs=_costs(decisions, stratum, current, thresholds, parameters),
        thresholds=thresholds,
    )


def _nearest_band(decisions: Cells, stratum: Integers) -> Band:
    counted = decisions.approved & decisions.labelled
    labels = np.bincount(decisions.step, decisions.count * counted, len(LADDER))
    if not (levels := np.flatnonzero(labels)).size:
        return Band(0)
    gathered = labels[levels].cumsum()
    next_is_far = np.append(LADDER[levels[1:]], np.inf) >= LADDER[levels[0]] + _BAND_WIDTH - 1e-9
    is_enough = (gathered >= max(_BAND_LABELS, _BAND_SHARE * gathered[-1])) | (
        next_is_far & (gathered >= _FEWEST_LABELS)
    )
    last = int(is_enough.argmax()) if is_enough.any() else len(levels) - 1
    inside = decisions.approved & (decisions.step <= levels[last])
    sums = Sums.of(decisions[inside], stratum[inside])
    # If the nearest decisions have no labels, those further up cannot stand in for them.
    return (
        Band(0) if rate(sums, TAIL).unknown > 0.5 else _measured(sums, FALSE_ALARMS["at_threshold"])
    )


def _worst_band(decisions: Cells, stratum: Integers) -> Band | None:
    """Search every run of one to five steps of the ladder: a bucket may dilute a bad band with safer decisions."""
    if not (levels := np.unique(decisions.step[decisions.approved & decisions.labelled])).size:
        return None
    approved = decisions[decisions.approved]
    by_level = Sums.of(approved, stratum[decisions.approved], (approved.step, len(LADDER)))
    steps = np.arange(len(LADDER))
    windows = np.array(
        [(steps >= start) & (steps < start + width) for start in levels for width in (1, 2, 5)],
        float,
    )
    sums, tail = by_level.map(lambda part: windows @ part), FALSE_ALARMS["bands"] / len(windows)
    tested = rate(sums, tail)
    return _measured(
        sums[np.nan_to_num(tested.stated - tested.estimate - tested.up, nan=-1).round(9).argmax()],
        tail,
    )


def _measured(sums: Sums, tail: float) -> Band:
    accuracy = rate(sums, TAIL)
    stated, real = figure(accuracy.stated), figure(accuracy.estimate)
    return Band(int(sums.n.sum()), stated, real, accuracy.interval, rate(sums, tail).shortfall())


def _required_confidence(
    decisions: Cells, stratum: Integers, promise: float
) -> tuple[float | None, tuple[float, float | None] | None]:
    """Where the isotonic fit of accuracy reaches the promise: the start of the best suffix of Σ(right − promise)."""
    by_level = Sums.of(decisions, stratum, (decisions.step, len(LADDER)))
    if not promise or not (levels := np.flatnonzero(by_level.w.sum(-1) > 0)).size:
        return None, None
    sums = by_level[levels]
    n, observed = (
        np.maximum(sums.effective_labels().sum(-1), 1),
        rate(sums, TAIL).estimate.round(9).clip(0, 1),
    )
    # The prior is half a decision at the promise, so that a step which happens to be all right is not taken as certain.
    prior = np.array([promise, 1 - promise + 1e-9]) / 2
    draws = np.random.default_rng(0).beta(
        observed * n + prior[0], (1 - observed) * n + prior[1], (_DRAWS, len(n))
    )
    surplus = (np.vstack([observed, draws]) - promise) * sums.mass.sum(-1) / sums.mass.sum()
    starts = np.pad(surplus[:, ::-1].cumsum(1)[:, ::-1], ((0, 0), (0, 1))).round(12).argmax(1)
    values = [*map(float, LADDER[levels]), None]
    low, high = (
        values[int(at)] for at in np.quantile(starts[1:], [TAIL, 1 - TAIL], method="nearest")
    )
    # A lucky top end looks like a crossing. Unless all that lies above it provably delivers, there may be none.
    is_proven = (
        starts[0] < len(levels)
        and rate(sums[starts[0] :].map(lambda part: part.sum(0)), _PROOF_TAIL).low >= promise
    )
    return values[starts[0]], None if low is None else (low, high if is_proven else None)


def _costs(
    decisions: Cells,
    stratum: Integers,
    current: Approval,
    thresholds: list[Approval],
    parameters: Parameters,
) -> Costs | None:
    error_cost, review_cost = parameters.error_cost, parameters.review_cost
    if (
        error_cost is None
        or review_cost is None
        or (current.approved_total and current.error_rate is None)
    ):
        return None
    total, mass = decisions.count.sum(), decisions.weight.sum()

    def cost(option: Approval) -> float:
        """Importance weights scale the cost of an error; every review costs the same."""
        return float(
            error_cost * (option.error_rate or 0) * option.coverage * mass
            + review_cost * (total - option.approved_total)
        )

    best = min(
        (option for option in reversed(thresholds) if option.error_rate is not None),
        key=cost,
        default=None,
    )
    if best is None or cost(best) > review_cost * total:
        best, cheapest, would_approve = (
            None,
            review_cost * total,
            np.zeros(len(decisions), dtype=bool),
        )
    else:
        cheapest, would_approve = cost(best), LADDER[decisions.step] >= best.threshold
    if cheapest >= cost(current):
        return Costs(rounded(cost(current)), current.threshold, rounded(cost(current)), 0.0, None)
    saving = cost(current) - cheapest
    moved = would_approve != decisions.approved
    errors = rate(Sums.of(decisions[moved], stratum[moved]), TAIL).complement()
    stake = error_cost * decisions.weight[moved].sum() * (-1 if would_approve[moved].any() else 1)
    ends = sorted(saving + stake * (end - errors.estimate) for end in (errors.low, errors.high))
    bounds = interval(*ends) if errors.unknown <= MOST_UNKNOWN else None
    return Costs(
        rounded(cost(current)),
        best.threshold if best else None,
        rounded(cheapest),
        rounded(saving),
        bounds,
    )
