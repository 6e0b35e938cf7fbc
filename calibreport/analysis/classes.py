"""Each class's own probability, and the confusions that go through the threshold."""

from dataclasses import replace

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS, WARNING_RATIO, is_known
from calibreport.analysis.records import Interval, Record, figure, interval, rounded
from calibreport.analysis.segments import Leaning
from calibreport.analysis.verdict import Limits
from calibreport.analysis.weighting import Weighting
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.frozen import frozen
from calibreport.statistics.arrays import ratio
from calibreport.statistics.calibration import calibrate
from calibreport.statistics.rates import TAIL, rate
from calibreport.statistics.strata import stratum_factors
from calibreport.statistics.sums import Sums
from calibreport.tally import ClassTables, Key, Tally

MOST_CONFUSIONS = 100
# With more of the errors lacking their true class, every class would look rarer than it is.
_MOST_CLASSLESS = 0.01


@frozen
class OwnProbability(Record):
    """One class as an event: was it the true class as often as its probability said?"""

    name: str
    n: int  # The labelled decisions whose true class it is.
    stated: float  # Its mean probability.
    real: float  # The share of the decisions whose true class it is.
    real_interval: Interval
    ece: float
    ece_interval: Interval
    flagged: bool  # Off beyond doubt, and materially: in points or as a ratio.
    leaning: Leaning | None  # Only where it is beyond doubt.


@frozen
class Confusion(Record):
    """The wrong decisions of one kind that went through."""

    predicted: str
    actual: str
    n: int  # Labelled only.
    # These are weighted up, and None where the labels cannot speak for all that went through.
    share_of_errors: float | None
    rate: float | None  # As a share of all that went through.
    rate_interval: Interval | None
    stated_classes: tuple[bool, bool]  # Whether each of the two has a probability in the log.


@frozen
class Classes(Record):
    column: str  # The `column` of the segments that are the predicted classes.
    count: int  # The classes that have a probability.
    ece: float | None  # The mean of the classes' own.
    brier: float | None  # Half of the sum over the classes, so from 0 to 1.
    own: list[OwnProbability]  # The worst first.
    confusions: list[Confusion]  # The commonest first.
    kinds_of_confusion: int


def audit_classes(tally: Tally, weighting: Weighting, limits: Limits) -> Classes | None:
    tables = tally.classes
    if tables is None:
        return None
    own, brier = _own_probabilities(tables, weighting, tally.counting.bins, limits)
    confusions, kinds = _confusions(tables, weighting)
    return Classes(
        column=tables.column,
        count=tables.stated,
        ece=rounded(np.mean([one.ece for one in own])) if own else None,
        brier=brier,
        own=own,
        confusions=confusions,
        kinds_of_confusion=kinds,
    )


def _own_probabilities(
    tables: ClassTables, weighting: Weighting, bins: int, limits: Limits
) -> tuple[list[OwnProbability], float | None]:
    """Also gives the Brier score. There is neither where the labels would mislead."""
    weighted = weighting.by_class(tables.own)
    if weighted is None or tables.classless_share > _MOST_CLASSLESS:
        return [], None
    table, extract = weighted
    whole = extract.sums()
    if not is_known(rate(whole, TAIL)):
        return [], None

    # Half of the budget for classes is theirs, and half is for the predicted classes.
    tail = FALSE_ALARMS.classes / 2 / tables.stated
    found = []
    for keys, batch, axis in table.batches(tables.stated, bins):
        stated = batch.sums(axis, Axis(batch.cells.bucket, bins), strata=extract.stratum_count)
        found += _judge(_with_unstated(stated, whole), tables.names[keys], tail, limits)
    found.sort(key=lambda one: (not one.flagged, -one.ece, one.name))
    return found, _brier(table, whole)


def _with_unstated(sums: Sums, whole: Sums) -> Sums:
    """Add the decisions that state nothing for a class, and so state 0, to its lowest bucket.

    None of them is of that class: the Tally has those that are. Shapes: (classes, buckets, strata),
    and (strata,) for the whole.
    """
    stated = sums.pooled(1)
    is_short = whole.count > stated.count
    amounts = ("count", "weight", "weight_squared")
    changes = {}
    for name in (*amounts, *(f"labelled_{name}" for name in amounts), "doubtful_weight"):
        is_missing = (
            whole.labelled_count > stated.labelled_count if "labelled" in name else is_short
        )
        changes[name] = vars(sums)[name].copy()
        changes[name][:, 0] += (vars(whole)[name] - vars(stated)[name]).clip(0) * is_missing
    return replace(sums, **changes)


def _judge(sums: Sums, names: list[str], tail: float, limits: Limits) -> list[OwnProbability]:
    negligible, acceptable, _ = limits
    overall = sums.pooled(1)
    calibration, shown = calibrate(sums), rate(overall, TAIL)
    # As for a segment: half of the tail bounds the ECE, and a quarter each side of the net gap.
    strict = rate(overall, tail / 4)
    over, under = strict.stated - strict.high, strict.low - strict.stated
    ece_at_least = np.maximum(calibrate(sums, tail / 2).low, np.maximum(over, under))
    is_off_in_points = (ece_at_least > negligible) & (calibration.ece > acceptable)
    # Among many classes each is rare, so that no gap could come to points.
    is_off_as_ratio = (strict.stated > WARNING_RATIO * strict.high) | (
        strict.low > WARNING_RATIO * strict.stated
    )
    labelled = overall.hit_count.sum(-1)
    low, high = shown.low, shown.high
    return [
        OwnProbability(
            name=name,
            n=round(labelled[at]),
            stated=rounded(shown.stated[at]),
            real=rounded(shown.estimate[at]),
            real_interval=(rounded(low[at]), rounded(high[at])),
            ece=rounded(calibration.ece[at]),
            ece_interval=(rounded(calibration.low[at]), rounded(calibration.high[at])),
            flagged=bool(is_off_in_points[at] or is_off_as_ratio[at]),
            leaning=Leaning.of(over[at], under[at]),
        )
        for at, name in enumerate(names)
    ]


def _brier(table: WeightedTable, whole: Sums) -> float | None:
    """½ Σ (p − y)² over the classes is ½ (Σ p² − 2·p of the true class + 1) for each decision."""
    cells = table.cells
    by_stratum = stratum_factors(whole.weight, whole.labelled_weight)
    factors = by_stratum[table.stratum] * cells.labelled
    squares = (factors * (cells.stated_squared - 2 * cells.stated * (cells.outcome == 1))).sum()
    return figure((ratio(squares, (by_stratum * whole.labelled_weight).sum()) + 1) / 2)


def _confusions(tables: ClassTables, weighting: Weighting) -> tuple[list[Confusion], int]:
    """The commonest, and how many kinds there are."""
    table, extract = weighting.by_class(tables.confusions) or (None, weighting.extract)
    is_weighted = table is not None
    cells = table.cells if table else tables.confusions.get(None)
    if cells is None or not len(cells):
        return [], 0
    approved = extract.sums(Axis(extract.cells.approved, 2))[1]
    errors = rate(approved, TAIL).complement()
    is_classless = np.array([not name for name in tables.names])[cells.keys[Key.ACTUAL]]
    is_complete = cells.count[is_classless].sum() <= _MOST_CLASSLESS * cells.count.sum()
    is_measured = is_weighted and is_complete and bool(is_known(errors))

    pairs, pair = np.unique(
        cells.key * len(tables.names) + cells.keys[Key.ACTUAL], return_inverse=True
    )
    counts = np.bincount(pair, cells.count)
    sizes = counts
    if table and is_measured:
        factors = stratum_factors(approved.weight, approved.labelled_weight)
        sizes = np.bincount(pair, cells.weight * factors[table.stratum])
    has_class = np.bincount(pair, is_classless) == 0
    # Rounding keeps the noise of adding from deciding between equals.
    order = np.argsort([-rounded(size) for size in sizes], kind="stable")
    commonest = order[has_class[order]][:MOST_CONFUSIONS]

    found = []
    for at in commonest:
        predicted, actual = divmod(int(pairs[at]), len(tables.names))
        confusion = Confusion(
            predicted=tables.names[predicted],
            actual=tables.names[actual],
            n=round(counts[at]),
            share_of_errors=None,
            rate=None,
            rate_interval=None,
            stated_classes=(predicted < tables.stated, actual < tables.stated),
        )
        if table and is_measured:
            own = table[pair == at].sums(strata=extract.stratum_count)
            hits = {
                "hit_count": own.count,
                "hit_weight": own.weight,
                "hit_weight_squared": own.weight_squared,
            }
            share = rate(replace(approved, **hits), TAIL)
            confusion = replace(
                confusion,
                share_of_errors=figure(ratio(share.estimate, errors.estimate)),
                rate=figure(share.estimate),
                rate_interval=interval(share.low, share.high),
            )
        found.append(confusion)
    return found, int(has_class.sum())
