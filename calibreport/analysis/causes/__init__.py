"""Searches the log's other columns for the slices where the confidence is least honest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibreport.analysis.budget import FALSE_ALARMS
from calibreport.analysis.causes.cause import Among, Cause, Condition
from calibreport.analysis.causes.columns import searchable, searched_rows
from calibreport.analysis.causes.conditions import FEWEST_LABELS, Column
from calibreport.analysis.causes.figures import Figures
from calibreport.analysis.causes.search import Search, Slice, conditions_of, is_material
from calibreport.analysis.weighting import Weighting
from calibreport.options.parameters import Parameters
from calibreport.origin import Mode, Role
from calibreport.statistics.arrays import Integers, Mask
from calibreport.statistics.slices.contrast import Labels, bands_of
from calibreport.statistics.slices.shocks import Clustering
from calibreport.tally import NO_CLUSTER, Sample, Tally

MOST_CAUSES = 3
# Some of what is found only restates an earlier cause, so the search may go on a little longer.
_MOST_ROUNDS = 5
# What holds for more of the decisions than this is a fault of the whole.
_LARGEST_SHARE = 0.85
# A slice restates another if they share this much of the smaller one.
_MOST_OVERLAP = 0.5
# With fewer of an event's probabilities on one side of a half, folding them shows nothing new.
_FEW_ON_ONE_SIDE = 0.1


def find_causes(tally: Tally, weighting: Weighting, parameters: Parameters) -> list[Cause]:
    """The worst first. Each is found among the decisions that the earlier ones leave."""
    sample = tally.sample
    if sample is None or weighting.selection or tally.rows.labelled < 2 * FEWEST_LABELS:
        return []
    named_first = sorted(sample.columns, key=lambda one: (not one.is_named, one.name))
    columns = [column for column in searchable(named_first, sample) if column.conditions]
    if not columns:
        return []
    searches = list(_searches(tally, sample, columns, weighting))
    figures = Figures(tally, sample, weighting.split_by, is_routed=parameters.is_routing_given)
    causes: list[Cause] = []
    for _ in range(_MOST_ROUNDS):
        search, slices = max(((one, one.strongest()) for one in searches), key=_evidence)
        for one in slices:
            cause = figures.cause(conditions_of(one), is_of_event=search.is_of_event)
            if cause and _holds_when_weighted(cause, one):
                restates = any(_restates(cause, earlier, figures, sample) for earlier in causes)
                if not restates:
                    causes.append(cause)
            searches = [replace(each, labels=each.labels.only(~one.inside)) for each in searches]
        if not slices or len(causes) >= MOST_CAUSES:
            break
    return sorted(causes, key=lambda cause: -abs(cause.gap))[:MOST_CAUSES]


def _evidence(found: tuple[Search, list[Slice]]) -> float:
    _, slices = found
    return slices[0].evidence if slices else -np.inf


def _searches(
    tally: Tally, sample: Sample, columns: list[Column], weighting: Weighting
) -> Iterator[Search]:
    """An event may be stated too high or too low, or too surely on both sides, so it gets two."""
    rows = searched_rows(sample)
    count, cells = sample.labels[rows], sample.cells[rows]
    stated = cells.stated / cells.weight
    labels = Labels(count, cells.outcome.astype(float), stated, bands_of(stated, count))
    views = [(labels, tally.counting.mode is Mode.EVENT)]
    if _FEW_ON_ONE_SIDE < np.average(cells.needs_folding, weights=count) < 1 - _FEW_ON_ONE_SIDE:
        views.append((labels.turned(cells.needs_folding), False))
    clusterings = [_clustering(one[rows]) for one in _clusters(tally, sample, weighting)]
    bunching = cells.weight_squared * count / cells.weight**2
    for view, is_of_event in views:
        tail = FALSE_ALARMS.causes / len(views)
        yield Search(view, columns, is_of_event, tail, clusterings, bunching)


def _clusters(tally: Tally, sample: Sample, weighting: Weighting) -> Iterator[Integers]:
    """Each row's value in each column that errors go together by."""
    days = np.nan_to_num(sample.day, nan=NO_CLUSTER).astype(np.int64)
    known = {column.name: column.code for column in sample.columns}
    known |= {tally.origin.columns.get(Role.TIME, ""): days, **sample.clusters}
    return (known[one.column] for one in weighting.dependences if one.column in known)


def _clustering(values: Integers) -> Clustering:
    return Clustering(np.unique(values, return_inverse=True)[1], values == NO_CLUSTER)


def _holds_when_weighted(cause: Cause, tested: Slice) -> bool:
    """The test counts each label once, and the figures weight them."""
    leans_alike = cause.gap * tested.found.score < 0
    is_off = is_material(cause.accuracy, cause.confidence, cause.is_of_event)
    return leans_alike and is_off and cause.share <= _LARGEST_SHARE


def _restates(cause: Cause, earlier: Cause, figures: Figures, sample: Sample) -> bool:
    """Whether they are mostly the same decisions, or the same fault a little further along."""
    own, other = figures.rows_of(cause.conditions), figures.rows_of(earlier.conditions)

    def size(rows: Mask) -> float:
        return float(sample.cells.weight @ rows)

    if size(own & other) > _MOST_OVERLAP * min(size(own), size(other)):
        return True
    shapes = [{_shape(condition) for condition in one.conditions} for one in (cause, earlier)]
    is_nested = shapes[0] <= shapes[1] or shapes[1] <= shapes[0]
    return is_nested and cause.gap * earlier.gap > 0


def _shape(condition: Condition) -> tuple[object, ...]:
    """A condition without the places of its edges."""
    if isinstance(condition, Among):
        return condition.column, *condition.values
    return condition.column, condition.low is None, condition.high is None
