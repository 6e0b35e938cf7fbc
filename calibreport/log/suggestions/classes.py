"""Finds a probability for each class in a sample, and the column with the true class."""

import math
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.classes import Shape, common_affixes
from calibreport.log.columns.names import PREDICTED_WORDS, normalised
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.probabilities.choice import class_keys
from calibreport.log.decisions.probabilities.doubts import (
    NEARLY_ALL,
    are_whole,
    as_probabilities,
    surplus_columns,
)
from calibreport.log.decisions.probabilities.entries import entries_of, shape_of
from calibreport.log.decisions.values import Scale, as_class, as_shares, as_text
from calibreport.log.formats.table import FIRST_ROWS
from calibreport.log.suggestions.candidates import Sample
from calibreport.log.suggestions.readings import Reading, beats_chance
from calibreport.options.parameters import Parameters
from calibreport.statistics.arrays import Floats, Integers

_SCALES: tuple[Scale, ...] = (1, 100, "log")


@frozen
class _Stated:
    title: str  # As --probabilities would take them.
    scale: Scale
    namings: list[list[str]]  # What the classes may be called without --classes.
    top: Integers  # Each row's likeliest class.


def class_readings(sample: Sample, labels: Sample, parameters: Parameters) -> Iterator[Reading]:
    """With more than two classes, no reading of a single column comes close."""
    if parameters.confidence or parameters.probability or parameters.outcome:
        return
    truths = labels or sample
    if parameters.actual and parameters.actual in truths:
        truths = {parameters.actual: truths[parameters.actual]}
    for stated in [*_in_columns(sample), *_in_cells(sample)]:
        options: dict[str, Any] = {"probabilities": stated.title}
        scale = {} if stated.scale == 1 else {"scale": stated.scale}
        skill = math.inf if len(stated.namings[0]) > 2 else -math.inf
        if parameters.has_labels and not labels:
            named = {name: getattr(parameters, name) for name in ("actual", "correct")}
            named["classes"] = ",".join(parameters.classes)
            yield Reading(options | {key: one for key, one in named.items() if one} | scale, skill)
            continue
        for column, cells in truths.items():
            if column == parameters.actual or not PREDICTED_WORDS.search(normalised(column)):
                for classes in _as_truth(stated, cells):
                    yield Reading(options | classes | {"actual": column} | scale, skill)


def _in_columns(sample: Sample) -> Iterator[_Stated]:
    numbers = {name: as_shares(cells, 1).values.to_numpy() for name, cells in sample.items()}
    numbers = {name: own for name, own in numbers.items() if np.isfinite(own).mean() >= NEARLY_ALL}
    names = [name for name, own in numbers.items() if (own[np.isfinite(own)] % 1).any()]
    if len(names) < 2:
        return
    values = np.column_stack([numbers[name] for name in names])
    spread = values[np.isfinite(values).all(1)]
    spread = spread[:: len(spread) // FIRST_ROWS + 1]
    sets = {places: scale for scale in _SCALES for places in _whole_sets(names, spread, scale)}
    logits = tuple(at for at, name in enumerate(names) if "logit" in normalised(name))
    if len(logits) > 1:
        sets.setdefault(logits, "log")
    for places, scale in sets.items():
        columns = [names[at] for at in places]
        namings = [cut.removed_from(columns) for cut in common_affixes(columns)]
        title, start = ",".join(columns), os.path.commonprefix(columns)  # noqa: RUF071
        fitting = [name for name in sample if name.startswith(start) and name != start]
        if start and fitting == columns:
            title = f"{start}*"
            namings.append([name.removeprefix(start) for name in columns])
        top = np.nan_to_num(values[:, places], nan=-np.inf).argmax(1)
        yield _Stated(title, scale, namings, top)


def _whole_sets(names: Sequence[str], values: Floats, scale: Scale) -> Iterator[tuple[int, ...]]:
    """Neighbours that sum to 1, perhaps but for one or two among those that are named alike."""
    shares = as_probabilities(values, scale).clip(-1, 2)
    running = np.column_stack([np.zeros(len(shares)), shares.cumsum(1)])
    first = 0
    while first < len(names):
        ends = range(len(names), first + 1, -1)
        end = next((end for end in ends if are_whole(running[:, end] - running[:, first])), None)
        if end:
            yield tuple(range(first, end))
        first = end or first + 1
    for _, group in groupby(range(len(names)), lambda at: names[at][:2]):
        places = list(group)
        if surplus := surplus_columns(shares[:, places]):
            yield tuple(place for at, place in enumerate(places) if at not in surplus)


def _in_cells(sample: Sample) -> Iterator[_Stated]:
    for column, cells in sample.items():
        if shape_of(cells) is not Shape.LIST:
            continue
        entries = entries_of([cells], Shape.LIST, ())
        if np.ptp(entries.lengths) or entries.lengths[0] < 2 or np.isnan(entries.values).any():
            continue
        values = entries.values.reshape(len(cells), -1)
        scales = [one for one in _SCALES if are_whole(as_probabilities(values, one).sum(1))]
        if "logit" in normalised(column):
            scales.append("log")
        if scales and (values % 1).any():
            yield _Stated(column, scales[0], [list(entries.names)], values.argmax(1))


def _as_truth(stated: _Stated, cells: pl.Series) -> Iterator[dict[str, str]]:
    """If the column may be the true class, the option --classes that it needs, or no option."""
    written = as_text(cells).str.strip_chars().replace("", None)
    is_known = written.is_not_null().to_numpy()
    true, top = comparable(as_class(written.drop_nulls())).to_numpy(), stated.top[is_known]
    seen = set(true)
    own = max(map(class_keys, stated.namings), key=lambda keys: len(seen.intersection(keys)))
    if np.isin(true, own).sum() > NEARLY_ALL * len(true):
        if beats_chance(np.array(own, dtype=object)[top], true):
            yield {}
        return
    # Most libraries sort the classes. That is offered only if each is then mostly itself.
    names = sorted(written.drop_nulls().unique())
    if len(names) != len(own) or len(names) < 3 or any("," in name for name in names):
        return
    keys = class_keys(names)
    commonest = [max(keys, key=list(true[top == at]).count) for at in range(len(keys))]
    if commonest == keys and beats_chance(np.array(keys, dtype=object)[top], true):
        yield {"classes": ",".join(names)}
