"""Makes each row's probabilities sum to 1, and takes the decision from them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.classes import Affixes, ClassColumns, Shape
from calibreport.log.columns.layout import OWN_PREDICTION_CELL, Layout, cell_of, class_cell
from calibreport.log.decisions.outcomes import comparable
from calibreport.log.decisions.probabilities.entries import Entries, entries_of
from calibreport.log.decisions.schema import ClassField, Field
from calibreport.log.decisions.values import Scale, as_class, by_distinct
from calibreport.log.formats.table import ROW_FAULT
from calibreport.origin import Fault, Role
from calibreport.statistics.arrays import Floats, Integers, Mask

# A sum this close to 1 is off by rounding only. Such a row stays as the threshold saw it.
SUM_TOLERANCE = 0.02 + 1e-9
# Float noise may take a probability this far past 0 or 1.
NOISE = 5e-7
# More different names than this are answers in free text, and no classes.
MOST_CLASSES = 10_000
# The fields of an item of `ClassField.ENTRIES`. The name is in the form that `class_keys` gives.
NAME, PROBABILITY = "name", "probability"
_ABSENT = -1


@frozen
class Spellings:
    """The classes that have a probability, as the log spells them."""

    names: frozenset[str] = frozenset()

    def __add__(self, other: "Spellings") -> "Spellings":
        return self if len(self.names) > MOST_CLASSES else Spellings(self.names | other.names)

    def by_key(self) -> dict[str, str]:
        names = sorted((name.strip() for name in self.names), reverse=True)
        return dict(zip(class_keys(names), names, strict=True))


def class_keys(names: Sequence[str]) -> list[str]:
    """The names in the form in which classes are compared."""
    return comparable(as_class(pl.Series(names, dtype=pl.String))).to_list()


def decide(
    cells: pl.DataFrame, layout: Layout, scale: Scale, affixes: Affixes | None
) -> tuple[dict[str, pl.Series], Spellings]:
    """The fields of a decision that follow from its class probabilities."""
    classes = layout.classes
    assert classes is not None
    by_name = cells.to_dict()
    columns = [by_name[class_cell(at)] for at in range(len(classes.columns))]
    entries = _with_one_entry_a_class(
        entries_of(columns, classes.shape, classes.names(affixes)), scale
    )
    keys = class_keys(entries.names)
    shares, odd_sum, is_usable = summing_to_one(entries, classes, scale)

    highest = np.maximum.reduceat(shares, entries.starts)
    chosen = _first(shares == highest[entries.rows], entries)
    is_overruled = np.zeros(len(cells), dtype=bool)
    if classes.own_prediction:
        own = _entry_of(cells[OWN_PREDICTION_CELL], entries, keys)
        is_tied = (own != _ABSENT) & (shares[own] == highest)
        is_overruled = (own != _ABSENT) & ~is_tied
        chosen = np.where(is_tied, own, chosen)
    if Role.PREDICTED in layout.roles:
        predicted = by_distinct(cells[cell_of(Role.PREDICTED)], as_class)
        chosen = _entry_of(predicted, entries, keys)
    else:
        predicted = as_class(pl.Series(entries.names, dtype=pl.String))[entries.codes[chosen]]
        predicted = predicted.set(pl.Series(~is_usable), None)

    fault = np.where(chosen == _ABSENT, Fault.UNKNOWN_CLASS, np.nan)
    fault = np.where(is_usable, fault, Fault.BAD_PROBABILITIES)
    fields: dict[str, pl.Series] = {
        Field.STATED: pl.Series(
            np.where(np.isnan(fault), shares[chosen], np.nan), nan_to_null=True
        ),
        Field.PREDICTED: predicted,
        Field.WRITTEN_STATED: _written(entries, ~is_usable, columns[0]),
        Field.READ_FAULT: cells[ROW_FAULT].fill_null(
            pl.Series(fault, nan_to_null=True).cast(pl.Int8)
        ),
        ClassField.ENTRIES: _lists(entries, keys, shares),
        ClassField.ODD_SUM: pl.Series(odd_sum, nan_to_null=True),
        ClassField.IS_OVERRULED: pl.Series(is_overruled),
    }
    is_stated = np.bincount(entries.codes, is_usable[entries.rows], len(keys)) > 0
    names = frozenset(
        name for name, is_used in zip(entries.names, is_stated, strict=True) if is_used
    )
    return fields, Spellings(names)


def summing_to_one(
    entries: Entries, classes: ClassColumns, scale: Scale
) -> tuple[Floats, Floats, Mask]:
    """Each entry's probability; each row's sum where that was not 1; and which rows are usable."""
    starts, rows = entries.starts, entries.rows
    is_missing = np.isnan(entries.values)
    with np.errstate(all="ignore"):
        if scale == "log":
            # Taking out the largest first keeps very small probabilities from all becoming 0.
            logs = np.where(is_missing, -np.inf, entries.values)
            largest = np.maximum.reduceat(logs, starts)
            relative, unit = np.exp(logs - largest[rows]), np.exp(largest)
        else:
            relative, unit = np.where(is_missing, 0, entries.values) / scale, np.ones(len(starts))
        relative_sum = np.add.reduceat(relative, starts)
        total = relative_sum * unit
        is_whole = np.abs(total - 1) <= SUM_TOLERANCE
        # An object with one entry is the answer with its probability, and has no sum to check.
        is_alone = (entries.lengths == 1) & (classes.shape in (Shape.OBJECT, Shape.FIELDS))
        is_within_one = np.maximum.reduceat(relative, starts) * unit <= 1 + NOISE
        is_kept = (is_whole | is_alone) & is_within_one
        is_usable = (
            (np.minimum.reduceat(relative, starts) >= -NOISE)
            & np.isfinite(relative_sum)
            & (relative_sum > 0)
            # A blank is 0 only where the others leave nothing for it.
            & (is_whole | ~np.logical_or.reduceat(is_missing, starts))
            & (is_kept | (entries.lengths > 1))
        )
        factor = np.where(is_kept, unit, 1 / relative_sum)
        shares = np.where(is_usable[rows], relative * factor[rows], 0).clip(0, 1)
    return shares, np.where(is_usable & ~is_kept, total, np.nan), is_usable


def _with_one_entry_a_class(entries: Entries, scale: Scale) -> Entries:
    """An object may spell one class in several ways, as tokens do. Their probabilities add up."""
    keys, firsts, code_of_name = np.unique(
        class_keys(entries.names), return_index=True, return_inverse=True
    )
    if len(keys) == len(entries.names):
        return entries
    pairs = entries.rows * len(keys) + code_of_name[entries.codes]
    _, first_entries, pair = np.unique(pairs, return_index=True, return_inverse=True)
    add = np.logaddexp if scale == "log" else np.add
    values = np.full(len(first_entries), add.identity, dtype=float)
    with np.errstate(invalid="ignore"):
        add.at(values, pair, entries.values)
    order = np.argsort(first_entries)
    kept = first_entries[order]
    names = [entries.names[first] for first in firsts]
    lengths = np.bincount(entries.rows[kept])
    return Entries(lengths, values[order], code_of_name[entries.codes[kept]], names)


def _first(is_wanted: Mask, entries: Entries) -> Integers:
    """Each row's first entry that is wanted, or _ABSENT."""
    wanted = np.flatnonzero(is_wanted)
    rows, firsts = np.unique(entries.rows[wanted], return_index=True)
    found = np.full(len(entries.lengths), _ABSENT)
    found[rows] = wanted[firsts]
    return found


def _entry_of(names: pl.Series, entries: Entries, keys: list[str]) -> Integers:
    """Each row's entry for the class that `names` has for it, or _ABSENT."""

    def as_code(distinct: pl.Series) -> pl.Series:
        return comparable(as_class(distinct)).cast(pl.Enum(keys), strict=False).to_physical()

    codes = by_distinct(names, as_code).cast(pl.Int64).fill_null(_ABSENT).to_numpy()
    return _first(entries.codes == codes[entries.rows], entries)


def _lists(entries: Entries, keys: list[str], shares: Floats) -> pl.Series:
    flat = pl.DataFrame(
        {
            "row": entries.rows,
            NAME: pl.Series(keys, dtype=pl.Categorical).gather(entries.codes),
            PROBABILITY: shares,
        }
    )
    by_row = flat.set_sorted("row").group_by("row", maintain_order=True)
    return by_row.agg(entries=pl.struct(NAME, PROBABILITY))["entries"]


def _written(entries: Entries, is_quoted: Mask, first_column: pl.Series) -> pl.Series:
    """For messages, an unusable row's cell if that is text with all of it, or else its numbers."""
    is_shown = is_quoted[entries.rows]
    numbers = pl.DataFrame({"row": entries.rows[is_shown], "value": entries.values[is_shown]})
    listed = numbers.group_by("row").agg(pl.col("value").head(8).cast(pl.String).str.join(", "))
    written = pl.repeat(None, len(is_quoted), dtype=pl.String, eager=True)
    written = written.scatter(listed["row"], listed["value"])
    if first_column.dtype != pl.String:
        return written
    holds_all = first_column.str.contains(r"^\s*[\[{(]") & pl.Series(is_quoted)
    return first_column.zip_with(holds_all.fill_null(False), written)
