"""Asks where the first rows show that what was named is something other than probabilities."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from calibreport.errors import InputError, quoted
from calibreport.log.columns.classes import ClassColumns, Shape, common_affixes
from calibreport.log.decisions.probabilities.choice import SUM_TOLERANCE, class_keys
from calibreport.log.decisions.probabilities.entries import entries_of
from calibreport.log.decisions.values import Scale
from calibreport.statistics.arrays import Floats

# This share of the first rows must sum to 1. The rest may be damaged.
NEARLY_ALL = 0.9
# Pairs grow with the square of the columns, so among more only one is looked for.
_MOST_FOR_PAIRS = 30


def are_whole(sums: Floats) -> bool:
    return bool(len(sums) and (np.abs(sums - 1) <= SUM_TOLERANCE).mean() >= NEARLY_ALL)


def as_probabilities(values: Floats, scale: Scale) -> Floats:
    with np.errstate(over="ignore"):
        return np.exp(values) if scale == "log" else values / scale


def surplus_columns(shares: Floats) -> tuple[int, ...]:
    """The one or two columns, such as the maximum, without which the rows would sum to 1."""
    sums, width = shares.sum(1), shares.shape[1]
    if not np.isfinite(sums).all() or 2 * (sums > 1 + SUM_TOLERANCE).sum() <= len(sums):
        return ()
    # The last are tried first, since a summary usually follows what it sums up.
    places = range(width)[::-1]
    sizes = [size for size in (1, 2) if width - size > 1 and (size == 1 or width < _MOST_FOR_PAIRS)]
    choices = (choice for size in sizes for choice in combinations(places, size))
    return next((one for one in choices if are_whole(sums - shares[:, one].sum(1))), ())


def check_values(classes: ClassColumns, cells: list[pl.Series], scale: Scale, file: str) -> None:
    """Dividing by the sum would turn any numbers into something that looks like probabilities."""
    entries = entries_of(cells, classes.shape, ())
    if not len(entries.lengths):
        return
    values, starts = np.nan_to_num(entries.values, posinf=np.inf, neginf=-np.inf), entries.starts
    where = f"{file}: the values of {quoted([classes.title])}"
    if classes.shape is Shape.COLUMNS:
        shares = np.nan_to_num(as_probabilities(entries.values, scale)).reshape(len(starts), -1)
        if surplus := [classes.columns[at] for at in surplus_columns(shares)]:
            kept = ",".join(name for name in classes.columns if name not in surplus)
            raise InputError(
                f"{where} sum to 1 only without {quoted(surplus)}. Give --probabilities the "
                f"classes' columns only: {quoted([kept])}."
            )
    if values.min() < 0 or not np.isfinite(values).all():
        return
    sums = np.add.reduceat(values, starts)
    has_fractions = (values % 1).any()
    if scale == "log":
        if are_whole(sums) or are_whole(sums / 100):
            raise InputError(
                f"{where} sum to {np.median(sums):.0f} as they stand, so they are no logarithms "
                "or logits. Leave out --scale log."
            )
        return
    # Whole numbers may be votes, and a sum that never changes is only another scale.
    is_above_one = np.maximum.reduceat(values, starts) / scale > 1 + SUM_TOLERANCE
    if has_fractions and is_above_one.mean() > 0.5 and not are_whole(sums / np.median(sums)):
        raise InputError(
            f"{where} reach {values.max():g}, and their sums differ from row to row. If they are "
            "logits, add --scale log; if percentages, --scale 100. If each row is to be divided "
            f"by its sum, give --scale {np.ceil(values.max()):.0f}."
        )


def in_column_order(classes: ClassColumns, given: Sequence[str], file: str) -> tuple[str, ...]:
    """The names of --classes, each at the column that already has it, if they all have one."""
    if not classes.has_a_column_each or len(given) != len(classes.columns):
        return tuple(given)
    keys = class_keys(given)
    by_key = dict(zip(keys, given, strict=True))
    cuts = [classes.affixes, *common_affixes(classes.columns)]
    namings = [class_keys(cut.removed_from(classes.columns)) for cut in cuts]
    own = max(namings, key=lambda naming: len(by_key.keys() & naming))
    moved = [name for name, key in zip(own, keys, strict=True) if name != key and name in by_key]
    # Columns that only count, as those of a bare array do, may have no names at all.
    only_count = [name.lstrip("0") or "0" for name in own] in (
        [str(first + at) for at in range(len(own))] for first in (0, 1)
    )
    is_same_set = sorted(own) == sorted(keys)
    if not moved or (only_count and not is_same_set):
        return tuple(given)
    if is_same_set and not only_count:
        return tuple(by_key[key] for key in own)
    raise InputError(
        f"{file}: --classes names the columns {quoted(classes.columns, 5)} in order, and would "
        f"give the name {by_key[moved[0]]!r} to another column than the one that has it. List the "
        "classes in the columns' order, or rename the columns."
    )
