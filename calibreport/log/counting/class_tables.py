"""Counts each class's own probability, and the confusions. It runs on Polars and on Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from enum import Enum, auto
from typing import NamedTuple

import narwhals as nw
import polars as pl

from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import (
    TRAITS,
    are_due_to_merge,
    as_cells,
    bucket_of,
    key_column,
    merged,
    trait,
    trait_term,
    without_traits,
)
from calibreport.log.decisions.outcomes import comparable_column
from calibreport.log.decisions.probabilities.choice import (
    MOST_CLASSES,
    NAME,
    PROBABILITY,
    Spellings,
)
from calibreport.log.decisions.schema import (
    ClassField,
    Field,
    Frame,
    Status,
    collected,
    computed,
    segment_field,
)
from calibreport.log.decisions.screening import millionths
from calibreport.log.decisions.values import as_group
from calibreport.origin import Normalised, Overruled, Role
from calibreport.tally import PENDING, Cells, ClassTables, Key, Segmentation, Table, monday_of

# A table of every class in every group grows as their product, so it has limits. Past them, a
# class's own probability is not judged where labels are uneven over those groups.
_MOST_CLASSES_TO_SPLIT = 50
_MOST_CELLS_OF_A_SPLIT = 1_000_000
_CLASS, _ACTUAL, _GROUP = map(key_column, (Key.CLASS, Key.ACTUAL, Key.GROUP))
_WEEK = -1  # In the place of a segment's position.


class Subject(Enum):
    OWN = auto()  # Each class's own probability.
    CONFUSIONS = auto()


class ClassTableId(NamedTuple):
    subject: Subject
    split: int | None  # The position of the segment column that it also counts by, or _WEEK.


@frozen
class CountedClasses:
    """What one part of a log gives."""

    tables: Mapping[ClassTableId, pl.DataFrame] = field(default_factory=dict)
    oddities: pl.DataFrame | None = None  # One row: what was normalised, overruled or classless.


def needed_fields(layout: Layout, *, has_actual: bool) -> list[str]:
    """Those that `count_class_tables` needs `with_traits` to keep."""
    fields: list[str] = [Field.PREDICTED, Field.ACTUAL, Field.OUTCOME] if has_actual else []
    if layout.classes:
        fields += [Field.OUTCOME, *ClassField]
    return list(dict.fromkeys(map(str, fields)))


def count_class_tables(
    rows: Frame, layout: Layout, bins: int, *, has_actual: bool
) -> CountedClasses:
    """`rows` come from `with_traits`."""
    if not has_actual and not layout.classes:
        return CountedClasses()
    rows = rows.filter(nw.col(Field.STATUS) == int(Status.USED))
    oddities = _oddities(rows, has_actual=has_actual) if layout.classes else None
    if not has_actual:
        return CountedClasses({}, oddities)

    present = rows.collect_schema().names()
    amounts: list[str] = [name for name in ("count", "weight", "weight_squared") if name in present]
    splits: dict[int | None, nw.Expr] = {None: nw.lit(0)}
    splits |= {at: nw.col(segment_field(at)).fill_null("") for at in range(len(layout.segments))}
    if layout.has(Role.TIME):
        splits[_WEEK] = monday_of(nw.col(Field.DAY))

    segments = map(segment_field, range(len(layout.segments)))
    needed = [_CLASS, _ACTUAL, TRAITS, Field.DAY.value, *segments, *amounts]
    outcome = nw.col(Field.OUTCOME)
    is_approved = trait(nw.col(TRAITS), "approved") == 1
    confused = computed(_with_classes(rows.filter((outcome == 0) & is_approved)).select(needed))
    confused = confused.with_columns(nw.col(_ACTUAL).fill_null(""))
    tables = {
        ClassTableId(Subject.CONFUSIONS, split): _summed(
            confused, group, [_CLASS, _ACTUAL], amounts
        )
        for split, group in splits.items()
    }
    if layout.classes:
        if layout.classes.width > _MOST_CLASSES_TO_SPLIT:
            splits = {None: splits[None]}
        rows = _with_classes(rows)
        for split, group in splits.items():
            own = _own_probabilities(rows, group, amounts, bins)
            tables[ClassTableId(Subject.OWN, split)] = own
    return CountedClasses(tables, oddities)


def _with_classes(rows: Frame) -> Frame:
    predicted, outcome = comparable_column(nw.col(Field.PREDICTED)), nw.col(Field.OUTCOME)
    # A label that only says "right" names the true class too.
    actual = (
        nw.when(outcome == 1).then(predicted).otherwise(comparable_column(nw.col(Field.ACTUAL)))
    )
    return rows.with_columns(
        predicted.alias(_CLASS), nw.when(~outcome.is_null()).then(actual).alias(_ACTUAL)
    )


def _oddities(rows: Frame, *, has_actual: bool) -> pl.DataFrame:
    size = nw.col("count") if "count" in rows.collect_schema().names() else nw.lit(1.0)
    odd_sum, is_wrong = nw.col(ClassField.ODD_SUM), nw.col(Field.OUTCOME) == 0
    conditions = {
        "normalised": ~odd_sum.is_null(),
        "overruled": nw.col(ClassField.IS_OVERRULED),
        "wrong": is_wrong,
        "classless": is_wrong & (nw.col(Field.ACTUAL).fill_null("") == "")
        if has_actual
        else is_wrong,
    }
    sizes = {name: (is_so.cast(nw.Float64) * size).sum() for name, is_so in conditions.items()}
    return collected(rows.select(lowest=odd_sum.min(), highest=odd_sum.max(), **sizes))


def _summed(rows: Frame, group: nw.Expr, keys: list[str], sums: Sequence[str]) -> pl.DataFrame:
    totals = {"count": nw.len()} | {name: nw.col(name).sum() for name in sums}
    grouped = rows.with_columns(group.alias(_GROUP)).group_by(*keys, _GROUP, TRAITS)
    return collected(grouped.agg(**totals)).cast({"count": pl.Float64, _CLASS: pl.String})


def _own_probabilities(rows: Frame, group: nw.Expr, amounts: list[str], bins: int) -> pl.DataFrame:
    """Each decision once for each class, as an event: that this is the true class."""
    traits, probability = nw.col(TRAITS), nw.col(PROBABILITY)
    # Only the traits that strata are cut from stay those of the decision.
    is_pending = nw.col(Field.OUTCOME).is_null().cast(nw.Int32)
    plain = without_traits(traits, "outcome", "approved", "bucket", "route_bucket")
    plain = plain + is_pending * PENDING
    rows = rows.with_columns(plain.alias(TRAITS), group.alias(_GROUP))
    rows = rows.select(ClassField.ENTRIES.value, _ACTUAL, _GROUP, TRAITS, *amounts)

    entry = nw.col(ClassField.ENTRIES).struct
    # In Polars the names are categorical, which compares and groups in half the time of text.
    name_type = rows.explode(ClassField.ENTRIES.value).select(entry.field(NAME)).collect_schema()
    entries = rows.with_columns(nw.col(_ACTUAL).cast(name_type.dtypes()[0]))
    entries = entries.explode(ClassField.ENTRIES.value).with_columns(
        entry.field(NAME).alias(_CLASS), entry.field(PROBABILITY).alias(PROBABILITY)
    )
    is_hit = (nw.col(_CLASS) == nw.col(_ACTUAL)).fill_null(False).cast(nw.Int32)
    bucket = bucket_of(millionths(probability).cast(nw.Int32), bins)
    size = next((nw.col(name) for name in ("weight", "count") if name in amounts), nw.lit(1.0))
    entries = entries.with_columns(
        (traits + trait_term("bucket", bucket) + is_hit).alias(TRAITS),
        stated=probability * size,
        stated_squared=probability * probability * size,
    )
    stated = _summed(entries, nw.col(_GROUP), [_CLASS], [*amounts, "stated", "stated_squared"])

    # An object may leave the true class out, and so state 0 for it. Those are the decisions of
    # each true class, less the ones that were just counted.
    known = rows.filter(~nw.col(_ACTUAL).is_null())
    known = known.with_columns(nw.col(_ACTUAL).alias(_CLASS), (traits + 1).alias(TRAITS))
    every = _summed(known, nw.col(_GROUP), [_CLASS], amounts)
    hits = nw.from_native(stated).filter(trait(traits, "outcome") == 1)
    hits = hits.with_columns(without_traits(traits, "bucket").alias(TRAITS))
    counted = hits.to_native().select(every.columns).with_columns(-pl.col({"count", *amounts}))
    unstated = merged([every, counted]).filter(pl.col("count") > 0)
    unstated = unstated.with_columns(stated=0.0, stated_squared=0.0)
    return pl.concat([stated, unstated], how="diagonal_relaxed")


class ClassTotals:
    """Adds up the parts, and gives up a table that has outgrown its limit."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._parts: dict[ClassTableId, list[pl.DataFrame]] = {}
        self._given_up: set[ClassTableId] = set()
        self._oddities: list[pl.DataFrame] = []

    def add(self, part: CountedClasses) -> None:
        if part.oddities is not None:
            self._oddities.append(part.oddities)
        for table_id, counted in part.tables.items():
            if table_id in self._given_up:
                continue
            parts = self._parts.setdefault(table_id, [])
            parts.append(counted)
            if are_due_to_merge(parts):
                self._merge(table_id)

    def normalised(self) -> Normalised | None:
        n = self._total("normalised")
        if not n:
            return None
        whole = pl.concat(self._oddities)
        lowest, highest = whole.select(pl.min("lowest"), pl.max("highest").clip(0, 1e300)).row(0)
        return Normalised(n, float(f"{min(lowest, highest):.6g}"), float(f"{highest:.6g}"))

    def overruled(self) -> Overruled | None:
        column = self._layout.classes.own_prediction if self._layout.classes else None
        n = self._total("overruled")
        return Overruled(column, n) if column and n else None

    def tables(
        self, spellings: Mapping[str, str], segmentations: Sequence[Segmentation]
    ) -> ClassTables | None:
        """`spellings` names each class that has a probability, by its key."""
        for table_id in list(self._parts):
            self._merge(table_id)
        whole = {table_id: parts[0] for table_id, parts in self._parts.items()}
        plain = whole.get(ClassTableId(Subject.CONFUSIONS, None))
        if len(spellings) > MOST_CLASSES or (plain is None and not spellings):
            return None
        stated = sorted(spellings)
        confused = set() if plain is None else {*plain[_CLASS], *plain[_ACTUAL]}
        keys = [*stated, *sorted(confused - {*stated})]
        groups = {one.column: one.values for one in segmentations}
        column_of_predicted = self._column_of_predicted()
        # Without probabilities, a class is spelt as it is predicted: "yes", and not its key "1".
        spellings = Spellings(frozenset(groups.get(column_of_predicted, ()))).by_key() | {
            **spellings
        }
        found: dict[Subject, dict[str | None, Cells]] = {subject: {} for subject in Subject}
        for (subject, split), counted in whole.items():
            column = self._column_of(split)
            if column is not None and split != _WEEK:
                if column not in groups:
                    continue
                tidy = as_group(counted[_GROUP], groups[column]).alias(_GROUP)
                counted = counted.with_columns(_position(tidy, groups[column]))
            is_own = subject is Subject.OWN
            names = [name for name in (_CLASS, _ACTUAL) if name in counted.columns]
            counted = counted.with_columns(
                _position(counted[name], stated if is_own else keys) for name in names
            )
            declared = Table(
                (Key.CLASS, Key.GROUP) if is_own else (Key.CLASS, Key.ACTUAL, Key.GROUP)
            )
            found[subject][column] = as_cells(counted.drop_nulls([*names, _GROUP]), declared)
        return ClassTables(
            column=column_of_predicted,
            names=[spellings.get(key, key) for key in keys],
            stated=len(stated),
            own=found[Subject.OWN],
            confusions=found[Subject.CONFUSIONS],
            classless_share=self._total("classless") / max(self._total("wrong"), 1),
        )

    def _merge(self, table_id: ClassTableId) -> None:
        whole = merged(self._parts[table_id])
        self._parts[table_id] = [whole]
        names = [name for name in (_CLASS, _ACTUAL) if name in whole.columns]
        is_free_text = any(whole[name].n_unique() > MOST_CLASSES for name in names)
        if is_free_text or (table_id.split is not None and len(whole) > _MOST_CELLS_OF_A_SPLIT):
            del self._parts[table_id]
            self._given_up.add(table_id)

    def _column_of(self, split: int | None) -> str | None:
        if split is None:
            return None
        return (
            self._layout.roles[Role.TIME] if split == _WEEK else list(self._layout.segments)[split]
        )

    def _column_of_predicted(self) -> str:
        layout = self._layout
        if layout.class_segment is not None:
            return list(layout.segments)[layout.class_segment]
        column = layout.roles.get(Role.PREDICTED, "")
        return next((name for name, own in layout.segments.items() if own == column), column)

    def _total(self, name: str) -> int:
        return round(sum(part[name].sum() for part in self._oddities))


def _position(values: pl.Series, known: Sequence[str]) -> pl.Series:
    positions = values.cast(pl.Enum([*map(str, known)]), strict=False).to_physical().cast(pl.Int64)
    return positions.alias(values.name)
