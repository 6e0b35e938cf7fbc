"""Pairs stated values with outcomes, and ranks the pairs by how well they fit."""

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from calibreport.frozen import frozen
from calibreport.log.columns.header import Header
from calibreport.log.columns.names import EITHER_SIDE_NAMES, STATED_NAMES, TRUTH_NAMES, normalised
from calibreport.log.suggestions.candidates import (
    Sample,
    Stated,
    Truth,
    stated_candidates,
    truth_candidates,
)
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Floats

# The outcome must rise with the stated value by this many standard errors. Few rows cannot show
# that, so there it need only not fall.
_STANDARD_ERRORS, _FEW_ROWS = 3, 100
# An event's probability is often under a half, and a confidence seldom.
_MOST_UNDER_HALF = 0.25
_VERDICT_NAME = re.compile("correct|right|accura|^acc$|match|^ok$|_ok$|valid|agree|^hit|acierto")
_STATED_NAME = re.compile("conf|prob|score|certain|likel|risk|^p$|^p_")


@frozen
class Reading:
    options: Mapping[str, Any]
    # How much of the outcomes' variance the stated values explain as they stand: the Brier skill.
    skill: float = 0.0


def likely_readings(sample: Sample, labels: Sample, parameters: Parameters) -> list[Reading]:
    """The best first. A column that the user named, or that has a usual name, keeps its part."""
    header = Header("", list(sample))
    own_stated = _meant(header, STATED_NAMES, parameters.confidence, parameters.probability)
    all_stated = list(stated_candidates(sample))
    stated = [one for one in all_stated if one.column in own_stated] or all_stated
    if parameters.has_labels and not labels:
        named = [one for one in stated if _STATED_NAME.search(normalised(one.column))] or stated
        roles = _roles_given(parameters)
        return [Reading(options) for one in named for options in _without_truth(one, roles)]
    named_truth = parameters.correct, parameters.outcome, parameters.actual
    holders = header.only(list(labels or sample))
    own_truth = _meant(holders, TRUTH_NAMES, *named_truth)
    truths = list(truth_candidates(sample, labels))
    # A yes or no that is a mere cut of a number was decided from it: it is no outcome, and the
    # number is no confidence in it.
    cuts = {
        (truth.column, one.column)
        for truth in truths
        for one in all_stated
        if not truth.predicted and _is_a_cut(*_known(one, truth))
    }
    decided = {column for column, _ in cuts}
    either = set() if any(named_truth) else set(holders.matching(EITHER_SIDE_NAMES))
    possible = set(own_truth) - (either & decided) or set(holders.columns) - decided
    truths = [
        truth
        for truth in truths
        if truth.column in possible or (truth.predicted in either and either >= set(own_truth))
        if truth.column != parameters.predicted
    ]
    readings = [
        reading
        for one, truth in product(stated, truths)
        if (truth.predicted, one.column) not in cuts
        for reading in _paired(one, truth)
    ]
    return sorted(readings, key=lambda reading: -reading.skill)


def _meant(header: Header, usual: frozenset[str], *given: str | None) -> list[str]:
    return header.matching({normalised(name) for name in given if name}) or header.matching(usual)


def _roles_given(parameters: Parameters) -> dict[str, str]:
    names = ("correct", "outcome", "predicted", "actual", "positive")
    return {name: getattr(parameters, name) for name in names if getattr(parameters, name)}


def _without_truth(stated: Stated, given: dict[str, str]) -> Iterator[dict[str, Any]]:
    """The outcomes are out of sight, so only the range of the values hints at their role."""
    if "outcome" not in given:
        yield {"confidence": stated.column} | given | _scale(stated)
    if given.keys() <= {"outcome", "positive"} and ("outcome" in given or _goes_low(stated)):
        yield {"probability": stated.column} | given | _scale(stated)


def _paired(stated: Stated, truth: Truth) -> Iterator[Reading]:
    if stated.column in (truth.column, truth.predicted):
        return
    skill = _skill(*_known(stated, truth))
    if skill is None:
        return
    others = _scale(stated) | ({"positive": truth.positive} if truth.positive else {})
    if truth.predicted:
        roles = {"confidence": stated.column, "predicted": truth.predicted, "actual": truth.column}
        yield Reading(roles | others, skill)
        return
    is_verdict = _VERDICT_NAME.search(normalised(truth.column))
    if is_verdict or not _goes_low(stated):
        roles = {"confidence": stated.column, "correct": truth.column}
        yield Reading(roles | others, skill)
    if not is_verdict and (stated.values < 0.5).any():
        roles = {"probability": stated.column, "outcome": truth.column}
        yield Reading(roles | others, skill)


def _known(stated: Stated, truth: Truth) -> tuple[Floats, Floats]:
    is_known = stated.values.is_not_null() & truth.values.is_not_null()
    return stated.values.filter(is_known).to_numpy(), truth.values.filter(is_known).to_numpy()


def _is_a_cut(p: Floats, y: Floats) -> bool:
    """Among few rows, a good model may part the outcomes cleanly."""
    return len(y) >= _FEW_ROWS and bool(y.std() and p[y == 1].min() >= p[y == 0].max() > p.min())


def _skill(p: Floats, y: Floats) -> float | None:
    """None where the two are unrelated."""
    if len(y) < 2 or not y.std():
        return None
    skill = float(1 - ((p - y) ** 2).mean() / y.var())
    correlation = np.corrcoef(p, y)[0, 1] if np.ptp(p) else 0.0
    if len(y) < _FEW_ROWS:
        return skill if correlation >= 0 else None
    return skill if correlation * len(y) ** 0.5 > _STANDARD_ERRORS else None


def beats_chance(predicted: Any, true: Any) -> bool:
    """Whether classes agree as a prediction and its truth do: beyond chance, but not always."""
    rows, agreeing = len(true), (predicted == true).sum()
    if rows < _FEW_ROWS:
        return bool(agreeing)
    by_chance = sum((predicted == name).sum() * (true == name).mean() for name in set(predicted))
    return bool(by_chance + _STANDARD_ERRORS * by_chance**0.5 < agreeing < rows)


def _goes_low(stated: Stated) -> bool:
    return bool((stated.values < 0.5).sum() > _MOST_UNDER_HALF * stated.values.count())


def _scale(stated: Stated) -> dict[str, Any]:
    return {} if stated.scale == 1 else {"scale": stated.scale}
