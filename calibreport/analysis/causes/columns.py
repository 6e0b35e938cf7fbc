"""Tells, by their content, which sampled columns were known when the decision was made."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import logit

from calibreport.analysis.causes.conditions import Column
from calibreport.statistics.arrays import Floats, Integers, Mask, ratio
from calibreport.tally import RARE_VALUE, Sample, SampledColumn

_NEARLY_ALL = 0.95
_FEWEST_PENDING = 20
# An outcome that was stated to be likelier than this may well fill a slice.
_EXPECTED_ANYWAY = 0.8
_SUM_NOISE = 1e-6
# A count differs from what was stated once it is this many standard errors off.
_STANDARD_ERRORS = 3
# A column that splits the odds of an error by this ratio knows the outcome. Opposite faults of
# twelve points each, at a stated 85%, split them by twelve.
_TELLING_ODDS_RATIO = 20
# This ratio is enough where the stated values bear it out.
_STRONG_ODDS_RATIO = 8
# What one side has too many of, the other lacks, to within this ratio.
_BALANCE = 3
# Two columns whose agreement accounts for this share of the outcomes are the answer and the truth.
_AGREEMENT = 0.9
# Fewer numbers that rise with the days are versions, and no clock.
_MOST_VERSIONS = 12
# Row numbers leave few gaps, and times since 1970 and generated ids are at least this large.
_MOST_GAPS, _LEAST_STAMP = 3, 1e9


def usable_columns(sample: Sample) -> list[SampledColumn]:
    """Those that a cause, or a threshold by group, may rest on."""
    return [column.sampled for column in searchable_columns(sample)]


def searchable_columns(sample: Sample) -> list[Column]:
    """The same for the labelled rows: the named ones first, and otherwise by name."""
    rows = np.flatnonzero(sample.labels * sample.cells.weight)
    outcomes = _Outcomes(sample, rows)
    truths = _true_classes(sample, rows)
    found = []
    for sampled in sorted(sample.columns, key=lambda one: (not one.is_named, one.name)):
        column = Column(sampled, rows, sample.labels[rows])
        is_unfit = not sampled.is_of_classes and (
            sampled.name in truths
            or _is_filled_at_review(sampled, sample)
            or (not sampled.is_named and _counts_rows_or_time(sampled, sample))
            or outcomes.are_given_away_by(column)
        )
        if not is_unfit:
            found.append(column)
    return found


def _is_filled_at_review(column: SampledColumn, sample: Sample) -> bool:
    """Whether pending decisions have a blank, or a word such as "open", and others do not."""
    is_labelled, drawn = sample.cells.labelled, sample.drawn
    if is_labelled.all() or not is_labelled.any():
        return False

    def shares(is_chosen: Mask) -> Floats:
        sides = (~is_labelled, is_labelled)
        return np.array([np.average(is_chosen[side], weights=drawn[side]) for side in sides])

    pending = drawn[~is_labelled].sum()
    if_pending, if_labelled = shares(~_is_blank(column))
    if (
        if_pending < (1 - _NEARLY_ALL) * if_labelled
        and pending * if_labelled >= _FEWEST_PENDING / 2
    ):
        return True
    commonest = np.bincount(column.code[~is_labelled] + 1).argmax() - 1
    if_pending, if_labelled = shares(column.code == commonest)
    return bool(pending >= _FEWEST_PENDING and min(if_pending, 1 - if_labelled) > _NEARLY_ALL)


def _is_blank(column: SampledColumn) -> Mask:
    if column.numbers is not None:
        return np.isnan(column.numbers)
    return np.isin(column.code, [at for at, value in enumerate(column.values) if not value])


def _counts_rows_or_time(column: SampledColumn, sample: Sample) -> bool:
    if column.numbers is None or 0 < len(column.values) <= _MOST_VERSIONS:
        return False
    is_filled = ~np.isnan(column.numbers)
    numbers, days = column.numbers[is_filled], sample.day[is_filled]
    is_dated = ~np.isnan(days)
    if is_dated.any() and np.ptp(days[is_dated]) and np.ptp(numbers[is_dated]):
        with_the_day = np.corrcoef(numbers[is_dated], days[is_dated])[0, 1]
        if abs(with_the_day) > _NEARLY_ALL:
            return True
    if numbers.min() >= _LEAST_STAMP:
        return True
    is_dense = np.ptp(numbers) < _MOST_GAPS * sample.cells.count.sum() and not (numbers % 1).any()
    return bool(is_dense and len(np.unique(numbers)) > _NEARLY_ALL * len(numbers))


def _true_classes(sample: Sample, rows: Integers) -> set[str]:
    """The columns that equal another just where the decision was right."""
    is_right = sample.cells.outcome[rows] == 1
    if is_right.all() or not is_right.any():
        return set()
    numbering: dict[str, int] = {}
    classes = {}
    for column in (one for one in sample.columns if one.values):
        own = [numbering.setdefault(value.lower(), len(numbering)) for value in column.values]
        classes[column.name] = np.array([*own, RARE_VALUE], dtype=np.int32)[column.code[rows]]
    found: set[str] = set()
    wrong_rows = np.flatnonzero(~is_right)
    for (first, answers), (second, truths) in combinations(classes.items(), 2):
        if np.mean(answers[wrong_rows] == truths[wrong_rows]) < 1 - _AGREEMENT:
            agree = (answers == truths) & is_right
            found |= {first, second} if agree.sum() > _AGREEMENT * is_right.sum() else set()
    return found


class _Outcomes:
    """The labelled rows, with each outcome that a column may give away as the bad one."""

    def __init__(self, sample: Sample, rows: Integers) -> None:
        self._count = sample.labels[rows]
        self._cells = sample.cells[rows]

    @cached_property
    def _views(self) -> list[tuple[Floats, Floats]]:
        """Whether each row had the bad outcome, and the chance that it stated of that."""
        cells, folded = self._cells, self._cells.folded()
        views = [
            ((one.outcome == 0).astype(float), 1 - one.stated / one.weight)
            for one in (folded, cells)
        ]
        if not cells.needs_folding.any():
            return views[:1]
        return [*views, (1 - views[1][0], 1 - views[1][1])]

    def are_given_away_by(self, column: Column) -> bool:
        splits = column.splits
        for is_bad, risk in self._views:
            terms = (np.ones_like(risk), is_bad, risk, risk * risk, is_bad * risk)
            bins = np.array([np.bincount(splits.bin, self._count * term) for term in terms], float)
            always_bad = _is_always_bad(bins)
            sides = np.vstack([splits.members, ~splits.members, always_bad])
            if _follow_the_outcome(bins @ sides.T, bins @ ~sides.T, column.sampled).any():
                return True
        return False


def _follow_the_outcome(inside: Floats, outside: Floats, column: SampledColumn) -> Mask:
    """Whether each slice was chosen by its bad outcomes, and is not their cause.

    A fault of a slice leaves the rest as honest as it was. A slice that collects bad outcomes
    takes them away from the rest, and has the stated values that bad outcomes have.
    """
    count, bad, due, due_squared, _ = inside
    other_count, other_bad, other_due, other_due_squared, _ = outside
    surplus, lack = bad - due, other_due - other_bad
    has_surplus = surplus > _STANDARD_ERRORS * np.sqrt((due - due_squared).clip(1))
    is_always_bad = has_surplus & _is_always_bad(inside)
    holds_them_all = is_always_bad & (bad >= _NEARLY_ALL * (bad + other_bad))
    if column.is_named:
        return np.asarray(holds_them_all)

    has_lack = lack > _STANDARD_ERRORS * np.sqrt((other_due - other_due_squared).clip(1))
    is_balanced = has_surplus & has_lack & (surplus < _BALANCE * lack) & (lack < _BALANCE * surplus)
    split = _shift(bad, due, count) - _shift(other_bad, other_due, other_count)
    is_telling = column.has_doubtful_name | (split > np.log(_TELLING_ODDS_RATIO))

    is_clear = is_always_bad | (is_balanced & (split > np.log(_STRONG_ODDS_RATIO)))
    is_borne_out = is_clear & _states_as_its_outcomes_do(inside, outside)
    follows: Mask = holds_them_all | (is_balanced & is_telling) | is_borne_out
    return follows


def _states_as_its_outcomes_do(inside: Floats, outside: Floats) -> Mask:
    """Whether a slice states more risk than the rest, by just what its mix of outcomes would."""
    count, bad, due, _, _ = inside
    other_count, other_bad, other_due, other_due_squared, other_bad_due = outside
    usual = ratio(other_due, other_count, 0)
    spread = np.sqrt((ratio(other_due_squared, other_count, 0) - usual**2).clip(0))
    noise = _STANDARD_ERRORS * ratio(spread, np.sqrt(np.minimum(count, other_bad)), np.inf)
    if_bad = ratio(other_bad_due, other_bad, 0)
    if_good = ratio(other_due - other_bad_due, other_count - other_bad, 0)
    expected = ratio(bad * if_bad + (count - bad) * if_good, count, 0)
    own = ratio(due, count, 0)
    is_alike = np.abs(own - expected) < np.minimum((expected - usual) / 2, 2 * noise)
    is_riskier = own - usual > noise + _SUM_NOISE
    return np.asarray(is_alike & is_riskier)


def _is_always_bad(sums: Floats) -> Mask:
    count, bad, due, *_ = sums
    is_always_bad: Mask = (bad >= _NEARLY_ALL * count) & (due <= _EXPECTED_ANYWAY * count)
    return is_always_bad


def _shift(bad: Floats, due: Floats, count: Floats) -> Floats:
    """The log-odds of a bad outcome, less those that were stated."""
    shift: Floats = logit((bad + 0.5) / (count + 1)) - logit((due + 0.5) / (count + 1))
    return shift
