"""Tries the likely readings on a sample of the log, and keeps those that work."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from calibreport.errors import InputError
from calibreport.log.formats.table import Table
from calibreport.log.suggestions.candidates import Sample
from calibreport.log.suggestions.classes import class_readings
from calibreport.log.suggestions.labels import SampleLabels, labels_of
from calibreport.log.suggestions.readings import Reading, likely_readings
from calibreport.options.declaration import flag
from calibreport.options.parameters import IN_MEMORY, Parameters
from calibreport.options.pasting import ROLE_OPTIONS

_MOST_TRIED, _MOST_SUGGESTED = 6, 2
# A second reading is offered if its skill is at most this far behind.
_CLOSE_SKILL = 0.05
_STATED_OPTIONS = ("confidence", "probability", "probabilities", "classes", "scale")

# Reads a log, and its labels if there are any.
Read = Callable[[Parameters, pl.DataFrame, pl.DataFrame | None], None]


def suggested_flags(
    table: Table, label_tables: Sequence[Table], parameters: Parameters, read: Read, *, failed: bool
) -> list[str]:
    """For a log whose reading `failed`, or else found no outcomes."""
    try:
        sample = table.sample()
    except InputError:
        return []
    labels = None
    with suppress(InputError):
        labels = labels_of(sample, label_tables, parameters)

    def works(options: Mapping[str, Any]) -> bool:
        try:
            trial = _for_trial(options, parameters, labels)
            read(trial, pl.DataFrame(sample), labels.rows if labels else None)
        except InputError:
            return False
        return True

    own = {name: value for name, value in parameters.chosen().items() if name in ROLE_OPTIONS}
    # If the user's own options can read the sample, the fault lies elsewhere.
    if not sample or (failed and works(own)):
        return []
    found = []
    if labels and labels.beside:
        found = _best_that_work(_best_first(sample, labels.beside, parameters), works)
    found = found or _best_that_work(_best_first(sample, {}, parameters), works)
    lines = [" ".join(map(_as_flag, reading.options.items())) for reading in found]
    return [line for line in lines if line.isprintable()]


def _best_first(sample: Sample, labels: Sample, parameters: Parameters) -> list[Reading]:
    """Two classes are also an event, so they stand beside the best reading of one column."""
    single = likely_readings(sample, labels, parameters)
    best = single[0].skill if single else 0.0
    by_class = [
        Reading(one.options, max(one.skill, best))
        for one in class_readings(sample, labels, parameters)
    ]
    return sorted([*single[:1], *by_class, *single[1:]], key=lambda reading: -reading.skill)


def _best_that_work(
    readings: list[Reading], works: Callable[[Mapping[str, Any]], bool]
) -> list[Reading]:
    found: list[Reading] = []
    for reading in readings[:_MOST_TRIED]:
        is_behind = found and reading.skill < found[0].skill - _CLOSE_SKILL
        if is_behind or len(found) == _MOST_SUGGESTED:
            break
        if works(reading.options):
            found.append(reading)
    return found


def _for_trial(
    options: Mapping[str, Any], parameters: Parameters, labels: SampleLabels | None
) -> Parameters:
    """If the labels have none of the sample's rows, only the stated value can be tried."""
    others: dict[str, Any] = {"repeats": "keep"}
    if parameters.settled_after is not None:
        others["settled_after"] = 0
    if labels:
        chosen = parameters.chosen()
        others |= {name: chosen.get(name) for name in ("id", "label_id", "labels_only")}
        others["labels"] = IN_MEMORY
    elif parameters.has_labels:
        options = {name: value for name, value in options.items() if name in _STATED_OPTIONS}
    return Parameters.of(options, others)


def _as_flag(option: tuple[str, Any]) -> str:
    name, value = option
    # After a space, a value such as -1 would be taken for a flag.
    return flag(name) + ("=" if str(value).startswith("-") else " ") + shlex.quote(str(value))
