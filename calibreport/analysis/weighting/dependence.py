"""Finds the columns by which errors go together, and how much evidence each takes away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibreport.analysis.records import Record
from calibreport.analysis.weighting.echoes import (
    echoes_the_row,
    follows_the_outcome,
    is_filled_with_the_label,
)
from calibreport.analysis.weighting.outcomes import (
    AS_EVENTS,
    TAILS,
    orientations,
    outcomes_by_cluster,
    outcomes_by_key,
)
from calibreport.analysis.weighting.systematic import (
    measures_of,
    odd_values,
    stretches_of,
    without_worst_segments,
)
from calibreport.analysis.weighting.timeline import Timeline
from calibreport.frozen import frozen
from calibreport.origin import Role
from calibreport.statistics.arrays import Floats, Integers, ratio
from calibreport.statistics.clusters.dependence import chance_if_independent, design_effect
from calibreport.statistics.clusters.residuals import Outcomes, Strays
from calibreport.statistics.clusters.trends import FEWEST_DAYS
from calibreport.tally import Cells, Sample, Segmentation, Tally

# The chance of widening the intervals of an independent log, shared by all the columns.
_FALSE_DEPENDENCE = 0.01
# A column with fewer values holds kinds of decision, and not a sample of clusters. Some of a
# column's twenty values may have no label.
_FEWEST_CLUSTERS = 15
# A smaller effect would widen an interval by under 5%.
_LEAST_EFFECT = 1.1
# With fewer clusters or errors than this, a named column counts as one decision for each value.
_FEWEST_TO_ESTIMATE = 10
# A value with most of the decisions is a stand-in, such as "anonymous", and no cluster.
_DOMINANT_SHARE = 0.5
# Stretches that leave more of the effect than this may be shocks that outlast one cluster.
_MOST_LEFT = 0.25
# The bands from 0.85 up, where most thresholds lie.
_SURE = TAILS[2]


@frozen
class Dependence(Record):
    column: str
    design_effect: float  # This many labelled decisions are worth one that is independent.
    # The same for the number of events, in which a shock that works both ways does not cancel.
    event_design_effect: float


@frozen
class _Candidate:
    column: str
    outcomes: Outcomes
    is_named: bool = False
    is_of_days: bool = False
    keys: Integers | None = None  # Set where the clusters are the values of a searched column.
    segmentation: Segmentation | None = None
    eras: Integers | None = None  # What the clusters of one era have in common is no shock.

    def strays(self, signs: Floats) -> Strays:
        return self.outcomes.strays(signs, self.eras)


def find_dependences(tally: Tally, timeline: Timeline) -> list[Dependence]:
    """The strongest first."""
    candidates = list(_candidates(tally, timeline))
    labelled = tally.by_stated[tally.by_stated.labelled]
    found = []
    for tried in candidates:
        candidate = tried if tried.is_named else _as_clusters(tried, tally.sample, len(candidates))
        if candidate is None:
            continue
        # Decisions outside any cluster stand alone, and so add their own variance only.
        share = candidate.outcomes.weight_squared.sum() / labelled.weight_squared.sum()
        effects = 1 + (np.array(_effects(candidate)) - 1) * min(share, 1)
        if candidate.is_named or effects.max() >= _LEAST_EFFECT:
            found.append(Dependence(candidate.column, *effects.round(3).tolist()))
    return sorted(found, key=lambda one: -one.design_effect)


def days_stand_alone(cells: Cells) -> bool:
    """Whether these days have the labels to show shocks, and show none."""
    outcomes = outcomes_by_key(cells)[1]
    return len(outcomes) >= _FEWEST_CLUSTERS and not _is_dependent(_Candidate("", outcomes), 1)


def _candidates(tally: Tally, timeline: Timeline) -> Iterator[_Candidate]:
    columns = tally.origin.columns
    if len(timeline.outcomes) >= FEWEST_DAYS:
        yield _Candidate(columns[Role.TIME], timeline.outcomes, is_of_days=True, eras=timeline.eras)
    searched: list[tuple[str, Integers, Outcomes, Segmentation | None]] = []
    for clusters in tally.clusters:
        keys, outcomes = outcomes_by_cluster(clusters)
        # Records that are too few to test are taken for clusters. A single one is only a wrapper.
        is_assumed = clusters.is_record and 1 < len(outcomes) < _FEWEST_CLUSTERS
        if (clusters.is_named and len(outcomes)) or (
            is_assumed and outcomes.count.sum(-1).max() > 1
        ):
            yield _Candidate(clusters.column, outcomes, is_named=True)
        elif not is_filled_with_the_label(clusters):
            searched.append((clusters.column, keys, outcomes, None))
    for segmentation in tally.segmentations:
        if not segmentation.is_of_classes and len(segmentation.values) >= _FEWEST_CLUSTERS:
            searched.append(
                (segmentation.column, *outcomes_by_key(segmentation.cells), segmentation)
            )
    for column, keys, outcomes, of_segments in searched:
        counts = outcomes.count.sum(-1)
        is_kept = counts <= _DOMINANT_SHARE * tally.rows.labelled
        outcomes = outcomes[is_kept]
        if len(outcomes) < _FEWEST_CLUSTERS or counts.max() == 1:
            continue
        if not echoes_the_row(outcomes, is_aggregated=Role.COUNT in columns):
            yield _Candidate(column, outcomes, keys=keys[is_kept], segmentation=of_segments)


def _as_clusters(candidate: _Candidate, sample: Sample | None, tests: int) -> _Candidate | None:
    """The part of the column that chance shocks explain. None if it has no such part."""
    if not _is_dependent(candidate, tests):
        return None
    if candidate.keys is None:
        return candidate
    if follows_the_outcome(candidate.outcomes):
        return None
    # Only the search for causes can report what is set apart here.
    if sample is None:
        return candidate
    measures = measures_of(candidate.keys, candidate.column, sample, candidate.segmentation)
    if measures is not None:
        order = np.argsort(measures)[: np.isfinite(measures).sum()]
        in_order = candidate.outcomes[order]
        stretches = stretches_of(in_order)
        if stretches is not None:
            within = replace(candidate, outcomes=in_order, keys=None, eras=stretches)
            left, whole = (_effects(one)[1] - 1 for one in (within, candidate))
            if left < _MOST_LEFT * whole or not _is_dependent(within, tests):
                candidate = within
    # Where the other values have shocks too, the odd ones may be just the largest of those.
    is_usual = ~odd_values(candidate.outcomes)
    eras = None if candidate.eras is None else candidate.eras[is_usual]
    usual = replace(candidate, outcomes=candidate.outcomes[is_usual], keys=None, eras=eras)
    return candidate if _is_dependent(candidate, tests) and _is_dependent(usual, tests) else None


def _is_dependent(candidate: _Candidate, candidates: int) -> bool:
    def is_significant(one: _Candidate) -> bool:
        signs = [*orientations(one.outcomes), _SURE]
        least = min(chance_if_independent(one.strays(each)) for each in signs)
        return least < _FALSE_DEPENDENCE / candidates / len(signs)

    if not is_significant(candidate):
        return False
    if candidate.segmentation is None:
        return True
    # A few bad segments are a finding of their own, and no reason to doubt all the others.
    return is_significant(_Candidate(candidate.column, without_worst_segments(candidate.outcomes)))


def _effects(candidate: _Candidate) -> tuple[float, float]:
    """On decisions and on events. Each serves many figures, so it is the largest of several."""
    outcomes, is_series = candidate.outcomes, candidate.is_of_days
    # At worst, each cluster is one decision.
    highest = float((outcomes.weight.sum(-1) ** 2).sum() / outcomes.weight_squared.sum())
    right = outcomes.count * ratio(outcomes.hits, outcomes.weight, 0)
    rarer = min(right.sum(), (outcomes.count - right).sum())
    if candidate.is_named and min(len(outcomes), rarer) < _FEWEST_TO_ESTIMATE:
        return highest, highest
    views = [candidate.strays(signs) for signs in TAILS]
    views += [outcomes.raw_strays(tail, candidate.eras) for tail in TAILS]
    on_decisions = max(design_effect(view, is_series=is_series) for view in views)
    on_events = max(design_effect(candidate.strays(AS_EVENTS), is_series=is_series), on_decisions)
    return min(max(on_decisions, 1), highest), min(max(on_events, 1), highest)
