"""Finds the slice with the strongest evidence of a fault, and its plainest description."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb, copysign, inf, sqrt
from typing import NamedTuple

import numpy as np

from calibreport.analysis.budget import FEWEST_ERRORS, SMALLEST_SHARE, WARNING_GAP
from calibreport.analysis.causes.cause import Among, Condition, Within, is_multiple_of_risk
from calibreport.analysis.causes.conditions import FEWEST_LABELS, Column
from calibreport.frozen import frozen
from calibreport.ranges import roundest
from calibreport.statistics.arrays import Floats, Mask
from calibreport.statistics.rates import z_score
from calibreport.statistics.slices.contrast import Contrast, Labels, contrast
from calibreport.statistics.slices.screening import Screen, plausible_cuts
from calibreport.statistics.slices.shocks import Clustering, score_with_shocks

# Of the budget, pairs get most since they are far more, and overconfidence since it does the harm.
_SHARE_OF_PAIRS, _SHARE_OF_OVERCONFIDENCE = 0.75, 0.8
# Pairs are tried among this many columns: those that show most by themselves.
_MOST_PAIRED = 32
# In each direction, this many of the screen's best get the full test, if their rough score is this
# share of the one needed.
_MOST_TESTED, _PROMISING = 12, 0.6
# A second condition, or a further value, is added by chance this often.
_NEEDLESS_DETAIL = 0.01
# A second condition must leave out decisions whose gap is smaller by this share of the slice's.
_LEAST_DIFFERENCE = 0.5
# Values are affected alike if their gaps are within this ratio.
_ALIKE = 1.6
# Values with this share of a slice's gap are exceptions among the clusters too, unless together
# they have more than this share of the labels.
_ALSO_BAD, _MOST_EXCEPTIONS = 0.4, 1 / 3
_NEARLY_ALL = 0.9
# A slice under SMALLEST_SHARE still matters if it adds this share to the rarer outcome.
_MATERIAL_SURPLUS = 0.05


class Term(NamedTuple):
    column: Column
    condition: Condition


class _Candidate(NamedTuple):
    promise: float  # Its rough score, as a signed share of the one needed.
    terms: tuple[Term, ...]
    tail: float


@frozen
class Slice:
    terms: tuple[Term, ...]
    tail: float  # The share of the budget that its test had.
    inside: Mask
    found: Contrast

    @property
    def evidence(self) -> float:
        """What is left of it once the search is paid for."""
        return self.found.score**2 - z_score(self.tail) ** 2


@frozen
class Search:
    """One look at the labels that are not set aside."""

    labels: Labels
    columns: Sequence[Column]
    is_of_event: bool
    tail: float  # The chance of finding anything where there is nothing.
    clusterings: Sequence[Clustering]
    # For each row, how many labels are worth one. It is 1 unless like rows were drawn as one.
    bunching: Floats

    def strongest(self) -> list[Slice]:
        """The best slice, if any. Where all the rest is off the other way, that comes second."""
        tested = (self._slice(one.terms, one.tail) for one in self._candidates())
        ranked = sorted(filter(self._stands_out, tested), key=lambda one: -one.evidence)
        best = next(self._confirmed(ranked), None)
        if best is None:
            return []
        # Once the best is set aside, its opposite would have nothing left to stand out from.
        opposites = [one for one in ranked if one.found.score * best.found.score < 0]
        opposite = next(self._confirmed(opposites), None)
        if opposite is None:
            return [best]
        covered = np.average(best.inside | opposite.inside, weights=self.labels.count)
        return [best, opposite] if covered >= _NEARLY_ALL else [best]

    def _confirmed(self, slices: Sequence[Slice]) -> Iterator[Slice]:
        """Those that no clusters account for, each in its plainest and fullest description."""
        for one in slices:
            seed = self._with_best_edges(self._simplest(one))
            if self._is_beyond_clusters(seed):
                yield self._with_like_values(seed, 1 / _ALIKE, _ALIKE)

    def _candidates(self) -> list[_Candidate]:
        """The budget is spread evenly over the columns, and over their pairs."""
        screen = Screen(self.labels)
        singles = [screen.singles(column.splits) for column in self.columns]
        scored: list[_Candidate] = []
        budget = self.tail * (1 - _SHARE_OF_PAIRS) / len(self.columns)
        for column, scores in zip(self.columns, singles, strict=True):
            scored += self._best_of((column,), scores, budget)
        strongest = np.argsort([-np.abs(scores).max() for scores in singles], kind="stable")
        paired = [self.columns[at] for at in sorted(strongest[:_MOST_PAIRED])]
        budget = self.tail * _SHARE_OF_PAIRS / comb(len(self.columns) + 1, 2)
        splits = [column.splits for column in paired]
        for (first, second), scores in screen.pairs(splits, self._leasts(paired, budget)).items():
            if first == second:
                scores *= np.outer(*_open_ends(paired[first]))
            scored += self._best_of((paired[first], paired[second]), scores, budget)
        scored.sort(key=lambda one: one.promise)
        lowest = [one for one in scored[:_MOST_TESTED] if one.promise < 0]
        highest = [one for one in scored[::-1][:_MOST_TESTED] if one.promise > 0]
        return lowest + highest

    def _leasts(self, columns: Sequence[Column], budget: float) -> Floats:
        """For each pair of the columns, the lowest score that may be promising."""
        leasts = np.full((len(columns), len(columns)), inf)
        for one, other in combinations_with_replacement(range(len(columns)), 2):
            first, second = columns[one], columns[other]
            # Two ranges of one column make a range with two ends, but two values make nothing.
            if first is not second or first.numbers is not None:
                tails = self._tails(budget, len(first.splits) * len(second.splits))
                leasts[one, other] = leasts[other, one] = _PROMISING * z_score(max(tails.values()))
        return leasts

    def _best_of(
        self, columns: tuple[Column, ...], scores: Floats, budget: float
    ) -> Iterator[_Candidate]:
        """The lowest and the highest score of these columns, if they are promising."""
        for sign, tail in self._tails(budget, scores.size).items():
            flat = scores.argmax() if sign > 0 else scores.argmin()
            promise = scores.flat[flat] / z_score(tail)
            if sign * promise >= _PROMISING:
                positions = zip(columns, np.unravel_index(flat, scores.shape), strict=True)
                terms = tuple(Term(one, one.conditions[at]) for one, at in positions)
                yield _Candidate(promise, terms, tail)

    def _tails(self, budget: float, tests: int) -> dict[int, float]:
        """Each test's share of the budget, by the sign of its score."""
        share = 0.5 if self.is_of_event else _SHARE_OF_OVERCONFIDENCE
        return {-1: budget * share / tests, 1: budget * (1 - share) / tests}

    def _slice(self, terms: Sequence[Term], tail: float) -> Slice:
        inside = np.all([column.rows_of(condition) for column, condition in terms], axis=0)
        return Slice(tuple(terms), tail, inside, contrast(self.labels, inside))

    def _stands_out(self, one: Slice) -> bool:
        found = one.found
        if found.n < FEWEST_LABELS or not self._is_beyond_chance(found.score, one):
            return False
        usual = found.hit_rate - found.excess
        if not all(
            is_material(found.hit_rate, due, self.is_of_event) for due in (usual, found.stated)
        ):
            return False
        count, hits, _ = self.labels.totals.sum(1)
        surplus = abs(found.excess) * found.n
        is_large = found.n >= SMALLEST_SHARE * count
        return surplus >= FEWEST_ERRORS and (
            is_large or surplus >= _MATERIAL_SURPLUS * min(hits, count - hits)
        )

    def _is_beyond_chance(self, score: float, one: Slice) -> bool:
        bunching = np.average(self.bunching, weights=self.labels.count * one.inside)
        return abs(score) / sqrt(bunching) >= z_score(one.tail)

    def _is_beyond_clusters(self, seed: Slice) -> bool:
        """A few other bad values are left out of the rest, or they would excuse each other."""
        if not self.clusterings:
            return True
        whole = self._with_like_values(seed, _ALSO_BAD, inf)
        are_exceptions = whole.found.n <= _MOST_EXCEPTIONS * self.labels.count.sum()
        rest = ~(whole if are_exceptions else seed).inside
        scores = (
            score_with_shocks(seed.found, self.labels, seed.inside, rest, one, seed.tail)
            for one in self.clusterings
        )
        return all(self._is_beyond_chance(score, seed) for score in scores)

    def _simplest(self, pair: Slice) -> Slice:
        """One of a pair's conditions, unless the other leaves out decisions that clearly differ."""
        if len(pair.terms) == 1:
            return pair
        conditions = sum(len(column.splits) for column in self.columns)
        tail = self.tail * (1 - _SHARE_OF_PAIRS) / 2 / conditions
        singles = [self._slice([term], tail) for term in pair.terms]
        for single in sorted(filter(self._stands_out, singles), key=lambda one: -one.evidence):
            within = contrast(self.labels.only(single.inside), pair.inside)
            is_real = abs(within.against_rest) >= z_score(_NEEDLESS_DETAIL / conditions)
            if not is_real or within.excess / pair.found.excess < _LEAST_DIFFERENCE:
                return single
        return pair

    def _with_like_values(self, seed: Slice, least: float, most: float) -> Slice:
        """Add the other values of the slice's columns whose gap is these multiples of its own."""
        whole, seed_gap = seed, seed.found.hit_rate - seed.found.stated
        for at, (column, own) in enumerate(seed.terms):
            if not isinstance(own, Among):
                continue
            others = [*whole.terms[:at], *whole.terms[at + 1 :]]
            rest = self.labels.only(~whole.inside)
            needed = z_score(_NEEDLESS_DETAIL / len(column.splits))
            may_be_inside = np.all([one.rows_of(condition) for one, condition in others], axis=0)
            values = list(own.values)
            for condition in column.conditions:
                if not isinstance(condition, Among) or condition == own:
                    continue
                inside = column.rows_of(condition) & may_be_inside
                is_alike = least <= rest.over_stated(inside) / seed_gap <= most
                if is_alike and abs(contrast(rest, inside).score) >= needed:
                    values += condition.values
            grown = Term(column, Among(own.column, sorted(values)))
            whole = self._slice([*others[:at], grown, *others[at:]], seed.tail)
        return whole

    def _with_best_edges(self, one: Slice) -> Slice:
        """Move each edge to the roundest number that fits the labels about as well as any."""
        terms, sign = list(one.terms), copysign(1, one.found.score)
        for at, (column, condition) in enumerate(one.terms):
            if not isinstance(condition, Within) or column.numbers is None:
                continue
            others = [other.rows_of(own) for other, own in [*terms[:at], *terms[at + 1 :]]]
            may_be_inside = np.all([~np.isnan(column.numbers), *others], axis=0)
            side = 1 if condition.high is None else -1
            cuts = plausible_cuts(self.labels, side * column.numbers, may_be_inside, sign)
            if np.isfinite(cuts).all():
                edge = roundest(*sorted(side * cuts))
                ends = (edge, None) if side > 0 else (None, edge)
                terms[at] = Term(column, Within(condition.column, *ends))
        moved = self._slice(terms, one.tail)
        return moved if self._stands_out(moved) else one


def is_material(hit_rate: float, expected: float, is_of_event: bool) -> bool:
    is_multiple = is_multiple_of_risk(hit_rate, expected, of_hits=is_of_event)
    return abs(hit_rate - expected) >= WARNING_GAP or is_multiple


def conditions_of(one: Slice) -> list[Condition]:
    """Values before ranges, and two ranges of one column as one."""
    first, *others = (condition for _, condition in one.terms)
    for other in others:
        if isinstance(first, Within) and isinstance(other, Within) and first.column == other.column:
            return [replace(first, high=other.high)]
    return sorted([first, *others], key=lambda condition: isinstance(condition, Within))


def _open_ends(column: Column) -> tuple[list[bool], list[bool]]:
    """Which conditions have only a lower edge, and which only an upper one."""
    ranges = [one if isinstance(one, Within) else None for one in column.conditions]
    return (
        [one is not None and one.high is None for one in ranges],
        [one is not None and one.low is None for one in ranges],
    )
