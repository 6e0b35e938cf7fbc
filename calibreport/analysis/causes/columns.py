"""Tells, by their content, which sampled columns were known when the decision was made."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
from scipy.special import logit

from calibreport.analysis.causes.cause import Among
from calibreport.analysis.causes.conditions import Column, at_rows, meets
from calibreport.statistics.arrays import Floats, Integers, Mask, correlation, ratio
from calibreport.tally import RARE_VALUE, Cells, Sample, SampledColumn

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


def searched_rows(sample: Sample) -> Integers | slice:
    """Those that have labels and weight. All of them are a slice, which copies nothing."""
    is_searched = sample.labels * sample.cells.weight > 0
    return slice(None) if is_searched.all() else np.flatnonzero(is_searched)


def searchable(columns: Iterable[SampledColumn], sample: Sample) -> Iterator[Column]:
    """Those of these columns that a cause, or a threshold by group, may rest on."""
    rows = searched_rows(sample)
    count, cells = sample.labels[rows], sample.cells[rows]
    truths = _true_classes([at_rows(one, rows) for one in sample.columns if one.values], cells)
    bad_outcomes = _bad_outcomes(cells, count)
    for sampled in columns:
        column = Column(at_rows(sampled, rows), count)
        is_unfit = not sampled.is_of_classes and (
            sampled.name in truths
            or _is_filled_at_review(sampled, sample)
            or (not sampled.is_named and _counts_rows_or_time(sampled, sample))
            or any(_gives_away(column, amounts) for amounts in bad_outcomes)
        )
        if not is_unfit:
            yield column


def _is_filled_at_review(column: SampledColumn, sample: Sample) -> bool:
    """Whether pending decisions have a blank, or a word such as "open", and others do not."""
    is_labelled, drawn = sample.cells.labelled, sample.drawn
    if is_labelled.all() or not is_labelled.any():
        return False
    sides = ~is_labelled, is_labelled
    pending, labelled = ((drawn * side).sum() for side in sides)

    def shares(is_chosen: Mask) -> tuple[float, float]:
        if_pending, if_labelled = ((drawn * (side & is_chosen)).sum() for side in sides)
        return if_pending / pending, if_labelled / labelled

    if_pending, if_labelled = shares(~_is_blank(column))
    is_blank_if_pending = if_pending < (1 - _NEARLY_ALL) * if_labelled
    if is_blank_if_pending and pending * if_labelled >= _FEWEST_PENDING / 2:
        return True
    commonest = np.bincount(column.code.compress(~is_labelled) + 1).argmax() - 1
    if_pending, if_labelled = shares(column.code == commonest)
    return bool(pending >= _FEWEST_PENDING and min(if_pending, 1 - if_labelled) > _NEARLY_ALL)


def _is_blank(column: SampledColumn) -> Mask:
    if column.numbers is None and "" not in column.values:
        return np.zeros(len(column.code), dtype=bool)
    return meets(Among(column.name, [""]), column)


def _counts_rows_or_time(column: SampledColumn, sample: Sample) -> bool:
    if column.numbers is None or 0 < len(column.values) <= _MOST_VERSIONS:
        return False
    if abs(correlation(column.numbers, sample.day)) > _NEARLY_ALL:
        return True
    numbers = column.numbers.compress(~np.isnan(column.numbers))
    if numbers.min() >= _LEAST_STAMP:
        return True
    are_whole = np.array_equal(numbers, np.floor(numbers))
    is_dense = are_whole and np.ptp(numbers) < _MOST_GAPS * sample.cells.count.sum()
    return bool(is_dense and len(np.unique(numbers)) > _NEARLY_ALL * len(numbers))


def _true_classes(columns: list[SampledColumn], cells: Cells) -> set[str]:
    """The columns that equal another just where the decision was right."""
    right, wrong = np.flatnonzero(cells.outcome == 1), np.flatnonzero(cells.outcome != 1)
    if not len(right) or not len(wrong):
        return set()
    numbering: dict[str, int] = {}
    if_right, if_wrong = {}, {}
    for column in columns:
        own = [numbering.setdefault(value.lower(), len(numbering)) for value in column.values]
        number_of_code = np.array([*own, RARE_VALUE], dtype=np.int32)
        if_right[column.name] = number_of_code.take(column.code[right])
        if_wrong[column.name] = number_of_code.take(column.code[wrong])
    found: set[str] = set()
    for first, second in combinations(if_right, 2):
        agreed_right = np.count_nonzero(if_right[first] == if_right[second]) / len(right)
        agreed_wrong = np.count_nonzero(if_wrong[first] == if_wrong[second]) / len(wrong)
        if agreed_right > _AGREEMENT and agreed_wrong < 1 - _AGREEMENT:
            found |= {first, second}
    return found


def _bad_outcomes(cells: Cells, count: Floats) -> list[list[Floats]]:
    """Each outcome that a column may give away, as amounts to add up over a slice's rows.

    With b for whether a row had it and r for the chance stated of it: 1, b, r, r² and b·r.
    """

    def of_misses(view: Cells) -> tuple[Mask, Floats]:
        return view.outcome == 0, 1 - view.stated / view.weight

    views = [of_misses(cells.folded())]
    if cells.needs_folding.any():
        is_miss, risk = of_misses(cells)
        views += [(is_miss, risk), (~is_miss, 1 - risk)]
    return [
        [count, count * is_bad, count * risk, count * risk**2, count * is_bad * risk]
        for is_bad, risk in views
    ]


def _gives_away(column: Column, amounts: list[Floats]) -> bool:
    """It tries each condition, its opposite, and all the bins that are always bad together."""
    by_bin = column.splits.by_bin(amounts)
    whole = by_bin.sum(1, keepdims=True)
    met = column.splits.by_condition(by_bin)
    always_bad = by_bin[:, _is_always_bad(by_bin)].sum(1, keepdims=True)
    inside = np.hstack([met, whole - met, always_bad])
    return bool(_follow_the_outcome(inside, (whole - inside).clip(0), column.sampled).any())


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
