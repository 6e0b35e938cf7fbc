"""Checks that the stated column holds what its role says, whether it was named or guessed."""

import math
from collections.abc import Collection

import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.account import Account
from calibreport.log.counting.classes import ClassCounts
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.values import Scale
from calibreport.log.decisions.vocabulary import VERDICT_WORDS
from calibreport.origin import Fault, Role

_USUAL_SCALES = (1, 10, 100, 1000)
# Another scale is proposed if it leaves this share of the misfit, and gains this log-likelihood.
_REMAINING_MISFIT, _LEAST_GAIN = 0.2, 5.0
_LUCK = 0.01
_NEARLY_ALL = 0.95
_NOISE = 1e-6


def check_scale(account: Account, layout: Layout, scale: Scale) -> None:
    column = layout.roles[layout.stated_role]
    rows = account.of(Status.USED) + account.left_out(Fault.OUT_OF_RANGE)
    span = rows.span("lowest", "highest")
    if span is None or scale == "log":
        return
    lowest, highest = (end * scale for end in span)
    if lowest < 0 and highest <= _NOISE:
        raise InputError(
            f"The values of {column!r} run from {lowest:g} to {highest:g}, so they look like "
            "logarithms. If they are natural logarithms of a probability, add --scale log. "
            "Otherwise name another column, or export probabilities."
        )

    labelled = rows.total("ones") + rows.total("zeros")
    if not labelled or lowest < 0:
        return
    rate = rows.total("ones") / labelled
    mean = rows.total("stated_of_labelled") / labelled * scale
    # The smallest scale that holds the values is the only one that they give a reason for.
    other = next((one for one in _USUAL_SCALES if highest <= one * (1 + _NOISE)), scale)
    if other > scale:  # A rare event in percent may pass 1 without passing 10.
        candidates = [one for one in _USUAL_SCALES if one >= other]
        other = min(candidates, key=lambda one: _misfit(rate, mean / one))
    if _fits_far_better(rate, labelled, now=mean / scale, then=mean / other):
        raise InputError(
            f"The values of {column!r} run from {lowest:g} to {highest:g}. On a scale of 0 to "
            f"{scale:g} they state {mean / scale:.2%} on average, but the outcomes show "
            f"{rate:.2%}. If they run from 0 to {other}, give --scale {other}. If the scale was "
            "right, export them as percentages with a % sign and give no --scale."
        )
    _check_one_scale(rows, column, scale)


def scale_advice(account: Account, scale: Scale) -> str | None:
    """What values that are out of range may be."""
    span = account.left_out(Fault.OUT_OF_RANGE).span("lowest", "highest")
    if span is None:
        return None
    if scale == "log":
        return (
            "The logarithm of a probability is never above 0. If these are probabilities, give "
            "no --scale."
        )
    lowest, highest = (end * scale for end in span)
    if lowest < 0 < highest:
        return (
            f"The values run from {lowest:g} to {highest:g}. If they are logits or scores, export "
            "probabilities."
        )
    larger = next((one for one in _USUAL_SCALES if scale < highest <= one), None)
    if larger:
        return (
            f"The values reach {highest:g}. If they run from 0 to {larger}, add --scale {larger}. "
            "If they are logits or scores, export probabilities."
        )
    return None


def check_not_an_event(classes: ClassCounts, layout: Layout) -> None:
    """Refuse a confidence that decides between two classes, as only an event's probability does."""
    if classes.predicted is None:
        return
    predicted = classes.predicted.filter((pl.col("name") != "") & pl.col("lowest").is_not_null())
    if len(predicted) != 2:
        return
    low, high = predicted.sort(pl.col("stated") / pl.col("n")).iter_rows(named=True)
    has_cut_off = low["highest"] <= high["lowest"] and low["lowest"] < high["highest"]
    is_cut_at_half = (
        low["below_half"] >= _NEARLY_ALL * low["n"]
        and high["below_half"] <= (1 - _NEARLY_ALL) * high["n"]
    )
    states_little = low["stated"] < low["n"] / 2
    is_right_anyway = low["right"] >= low["labelled"] / 2
    # Any order of the two classes is as likely as any other, and only one separates them.
    orders = (
        math.lgamma(low["n"] + high["n"] + 1)
        - math.lgamma(low["n"] + 1)
        - math.lgamma(high["n"] + 1)
    )
    is_luck = orders < -math.log(_LUCK)
    if (has_cut_off or is_cut_at_half) and states_little and is_right_anyway and not is_luck:
        column = layout.roles[layout.stated_role]
        truth = layout.roles.get(Role.ACTUAL, "COLUMN")
        raise InputError(
            f"{column!r} is {low['lowest']:g} to {low['highest']:g} where {low['name']!r} is "
            f"predicted, and {high['lowest']:g} to {high['highest']:g} where {high['name']!r} is. "
            f"So it looks like the probability of {high['name']!r}, and not the confidence in the "
            f"prediction. If it is, give --probability {column} --outcome {truth} --positive "
            f"{high['name']}, and no --predicted. If it is a confidence, export a right-or-wrong "
            "column in place of the classes."
        )


def check_not_verdicts(outcome_words: Collection[str], layout: Layout) -> None:
    """An event happens or does not. It is an answer that is correct or wrong."""
    verdicts = sorted(VERDICT_WORDS.intersection(outcome_words))
    if verdicts:
        column = layout.roles[layout.stated_role]
        raise InputError(
            f"{column!r} was taken for the probability of an event, but the outcomes are "
            f"{quoted(verdicts)}. If it is the confidence in an answer, give --confidence "
            f"{column}. If it is the probability of an event, give --probability {column}."
        )


def _check_one_scale(rows: Account, column: str, scale: float) -> None:
    """Shares that stand among percentages all fall in the lowest hundredth of the scale."""
    small = Account(tuple(entry for entry in rows.entries if entry.is_at_most_one))
    labelled = small.total("ones") + small.total("zeros")
    if not labelled or small.total() == rows.total():
        return
    rate = small.total("ones") / labelled
    mean = small.total("stated_of_labelled") / labelled
    if _fits_far_better(rate, labelled, now=mean, then=mean * scale):
        raise InputError(
            f"{column!r} is read on a scale of 0 to {scale:g}, but {small.total():,.0f} of its "
            f"values are at most 1, and their outcomes ({rate:.0%}) fit a scale of 0 to 1. Export "
            "all of them on one scale."
        )


def _fits_far_better(rate: float, labelled: float, *, now: float, then: float) -> bool:
    old, new = _misfit(rate, now), _misfit(rate, then)
    return new < _REMAINING_MISFIT * old and labelled * (old - new) > _LEAST_GAIN


def _misfit(rate: float, stated: float) -> float:
    """The log-likelihood that one decision loses by stating `stated` in place of `rate`."""
    stated = min(max(stated, _NOISE), 1 - _NOISE)
    pairs = ((rate, stated), (1 - rate, 1 - stated))
    return sum(real * math.log(real / said) for real, said in pairs if real > 0)
