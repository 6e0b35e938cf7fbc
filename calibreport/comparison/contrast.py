"""How the candidate, at each of several thresholds, differs from the current side at one.

Each error rate has the bounds that an audit would give it. What pairing adds is the correlation of
the two, from each decision's influence on either figure: Woodruff (1971), Journal of the American
Statistical Association 66. Arrays have the shape (levels, groups) unless they say otherwise.
"""

import math
from functools import cached_property

import numpy as np

from calibreport.analysis.weighting.sides import turned
from calibreport.analysis.weighting.table import Axis, WeightedTable
from calibreport.comparison.counts import ClusterSums, Gate, Joint, Links, SideTable
from calibreport.frozen import frozen
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio, sums_to_end
from calibreport.statistics.differences import correlation_of, few_clusters_factor, rate_difference
from calibreport.statistics.rates import Rate, rate, z_score
from calibreport.statistics.sums import Sums, kish_size


@frozen
class Levels:
    """Nested sets of one side's decisions. Level 0 is all of them, and each holds the next."""

    side: SideTable
    table: WeightedTable  # In it, a hit is a right decision.
    highest: Integers  # The last level that each cell belongs to.
    count: int
    groups: int

    @cached_property
    def sums(self) -> Sums:
        """Shape (levels, groups, strata)."""
        axes = Axis(self.highest, self.count), Axis(self.side.group, self.groups)
        return self.table.sums(*axes).map(sums_to_end)

    @cached_property
    def coverage(self) -> Floats:
        weight = self.sums.weight.sum(-1)
        return ratio(weight, weight[0], 0)

    @property
    def labels(self) -> Floats:
        labels: Floats = self.sums.labelled_count.sum(-1)
        return labels

    def errors(self, tail: float) -> Rate:
        return rate(self.sums, tail).complement()

    def influences(self, parts: ClusterSums, clusters: int) -> tuple[Floats, Floats]:
        """What each cluster adds to the error rate, up to a factor, and to the coverage.

        Both have the shape (clusters, levels, groups).
        """
        everything, labelled, hits = self._by_outcome(parts, clusters)
        on_errors = (self._factor * (labelled * self.sums.hit_rate() - hits)).sum(-1)
        through = everything.sum(-1)
        return on_errors, ratio(through - self.coverage * through[:, :1], self._whole, 0)

    def cell_influences(self, level: int) -> tuple[Floats, Floats]:
        """The same for a unit of weight in each cell, at one level. Shape (cells,)."""
        cells, group = self.table.cells, self.side.group
        own = level, group, self.table.stratum
        is_through = self.highest >= level
        residual = self.sums.hit_rate()[own] - (cells.outcome == 1)
        on_errors = is_through * cells.labelled * self._factor[own] * residual
        return on_errors, ratio(is_through - self.coverage[level, group], self._whole[group], 0)

    def variances(self) -> tuple[Floats, Floats]:
        """The sums of the squared influences of single decisions."""
        cell = np.arange(len(self.highest))
        squares = ClusterSums(cell, np.zeros_like(cell), self.side.weight_squared)
        everything, labelled, hits = (sums[0] for sums in self._by_outcome(squares, 1))
        right = self.sums.hit_rate()
        scatter = hits * (1 - right) ** 2 + (labelled - hits) * right**2
        through, share = everything.sum(-1), self.coverage
        spread = through * (1 - share) ** 2 + (through[0] - through) * share**2
        return (self._factor**2 * scatter).sum(-1).clip(0), ratio(spread, self._whole**2, 0)

    @cached_property
    def _factor(self) -> Floats:
        return ratio(self.sums.weight, self.sums.labelled_weight, 0)

    @cached_property
    def _whole(self) -> Floats:
        weight: Floats = self.sums.weight[0].sum(-1)
        return weight

    def _by_outcome(self, parts: ClusterSums, clusters: int) -> list[Floats]:
        """All, the labelled and the hits, each of shape (clusters, levels, groups, strata)."""
        cells, cell = self.table.cells, parts.cell
        shape = clusters, self.count, self.groups, self.table.stratum_count
        place = parts.cluster, self.highest[cell], self.side.group[cell], self.table.stratum[cell]
        flat = np.ravel_multi_index(place, shape)
        amounts = (1, cells.labelled[cell], cells.outcome[cell] == 1)
        added = (np.bincount(flat, parts.weight * one, math.prod(shape)) for one in amounts)
        return [sums_to_end(one.astype(float).reshape(shape), 1) for one in added]


@frozen
class Contrast:
    """The candidate less the current side. Without labels, the errors' fields are NaN."""

    current: Rate  # The error rates: this one has the shape (groups,).
    candidate: Rate
    errors_low: Floats
    errors_high: Floats
    coverage: Floats
    coverage_margin: Floats

    @property
    def errors(self) -> Floats:
        return self.candidate.estimate - self.current.estimate


def by_threshold(side: SideTable, gate: Gate, steps: int) -> Levels:
    """A level for each threshold, from the one that lets everything through to nothing."""
    highest = steps - 1 - side.step if gate is Gate.PASS else side.step
    return Levels(side, _as_decisions(side.table, gate), highest, steps + 1, 1)


def only(side: SideTable, gate: Gate, is_through: Mask, groups: int = 1) -> Levels:
    """These cells as level 1."""
    return Levels(side, _as_decisions(side.table, gate), is_through.astype(np.int64), 2, groups)


def through_today(side: SideTable, gate: Gate) -> Mask:
    cells = side.table.cells
    return {Gate.THRESHOLD: cells.approved, Gate.PASS: cells.passed, Gate.FLAG: cells.flagged}[gate]


def contrast(joint: Joint, current: Levels, candidate: Levels, tail: float) -> Contrast:
    """Each level of the candidate against level 1 of the current side."""
    own_errors, own_coverage = (variance[1] for variance in current.variances())
    errors, coverage = candidate.variances()
    of_errors, of_coverage = _covariances(joint.links, current, candidate)
    correlation = correlation_of(of_errors, own_errors, errors)
    variance = (own_coverage + coverage - 2 * of_coverage).clip(0)

    # Clusters can only take evidence away. Each rate's own bounds allow for them already.
    for column in joint.current.clusters.keys() | joint.candidate.clusters.keys():
        by_cluster = _by_cluster(column, current, candidate, tail)
        correlation = np.minimum(correlation, by_cluster[0])
        variance = np.maximum(variance, by_cluster[1])

    before, after = current.errors(tail)[1], candidate.errors(tail)
    low, high = rate_difference(after, before, correlation)
    gain = candidate.coverage - current.coverage[1]
    return Contrast(before, after, low, high, gain, z_score(tail) * np.sqrt(variance))


def _as_decisions(table: WeightedTable, gate: Gate) -> WeightedTable:
    if gate is Gate.THRESHOLD:
        return table.folded()
    return turned(table, np.full(len(table.cells), gate is Gate.PASS))


def _covariances(links: Links, current: Levels, candidate: Levels) -> tuple[Floats, Floats]:
    in_one_group = current.side.group[links.current] == candidate.side.group[links.candidate]

    def with_candidate(influence: Floats) -> tuple[Floats, Floats]:
        amount = links.product * in_one_group * influence[links.current]
        parts = ClusterSums(links.candidate, np.zeros_like(links.candidate), amount)
        return candidate.influences(parts, 1)

    on_errors, on_coverage = current.cell_influences(1)
    return with_candidate(on_errors)[0][0], with_candidate(on_coverage)[1][0]


def _by_cluster(
    column: str, current: Levels, candidate: Levels, tail: float
) -> tuple[Floats, Floats]:
    """The correlation of the error rates, and the variance of the gain, between clusters."""
    found = [levels.side.clusters.get(column) for levels in (current, candidate)]
    nothing = ClusterSums(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    own, other = (parts or nothing for parts in found)
    clusters = int(np.append(own.cluster, other.cluster).max(initial=0)) + 1
    own_errors, own_coverage = (part[:, 1:] for part in current.influences(own, clusters))
    errors, coverage = candidate.influences(other, clusters)

    cluster, weight = np.append(own.cluster, other.cluster), np.append(own.weight, other.weight)
    sizes = np.bincount(cluster, weight, clusters)
    factor = few_clusters_factor(kish_size(sizes.sum(), (sizes**2).sum()), tail)
    squares = (own_errors**2).sum(0), (errors**2).sum(0)
    correlation = correlation_of((own_errors * errors).sum(0), *squares)
    least = (1 - (1 - correlation) * factor).clip(np.minimum(correlation, 0))
    return least, factor * ((coverage - own_coverage) ** 2).sum(0)
