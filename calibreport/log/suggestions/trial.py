"""Tries the likely readings on a sample of the log, and keeps those that work."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from calibreport.errors import InputError
from calibreport.log.formats.table import Table
from calibreport.log.suggestions.classes import class_readings
from calibreport.log.suggestions.readings import Reading, likely_readings
from calibreport.options.parameters import Parameters, flag
from calibreport.options.pasting import ROLE_OPTIONS

_MOST_TRIED, _MOST_SUGGESTED = 6, 2
# A second reading is offered if its skill is at most this far behind.
_CLOSE_SKILL = 0.05

Read = Callable[[Parameters, pl.DataFrame], None]


def suggested_flags(table: Table, parameters: Parameters, read: Read, *, failed: bool) -> list[str]:
    """For a log whose reading `failed`, or else found no outcomes."""
    try:
        sample = table.sample()
    except InputError:
        return []
    own = {name: value for name, value in parameters.chosen().items() if name in ROLE_OPTIONS}
    # If the user's own options can read the sample, the fault lies elsewhere.
    if not sample or (failed and _works(own, sample, parameters, read)):
        return []
    found: list[Reading] = []
    for reading in _best_first(sample, parameters)[:_MOST_TRIED]:
        is_behind = found and reading.skill < found[0].skill - _CLOSE_SKILL
        if is_behind or len(found) == _MOST_SUGGESTED:
            break
        if _works(reading.options, sample, parameters, read):
            found.append(reading)
    lines = [" ".join(map(_as_flag, reading.options.items())) for reading in found]
    return [line for line in lines if line.isprintable()]


def _best_first(sample: Mapping[str, pl.Series], parameters: Parameters) -> list[Reading]:
    """Two classes are also an event, so they stand beside the best reading of one column."""
    single = likely_readings(sample, parameters)
    best = single[0].skill if single else 0.0
    by_class = [
        Reading(one.options, max(one.skill, best)) for one in class_readings(sample, parameters)
    ]
    return sorted([*single[:1], *by_class, *single[1:]], key=lambda reading: -reading.skill)


def _works(
    options: Mapping[str, Any], sample: Mapping[str, pl.Series], parameters: Parameters, read: Read
) -> bool:
    """The sample is read without the labels, so with those only the stated value is tried."""
    if parameters.has_labels:
        stated = ("confidence", "probability", "probabilities", "classes", "scale")
        options = {name: value for name, value in options.items() if name in stated}
    leave = {"repeats": "keep", "settled_after": None if parameters.settled_after is None else 0}
    try:
        read(Parameters.of(options, leave), pl.DataFrame(sample))
    except InputError:
        return False
    return True


def _as_flag(option: tuple[str, Any]) -> str:
    name, value = option
    # After a space, a value such as -1 would be taken for a flag.
    return flag(name) + ("=" if str(value).startswith("-") else " ") + shlex.quote(str(value))
