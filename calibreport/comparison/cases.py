"""Reads each side as an audit would, and finds the cases that the two have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from calibreport.comparison.pairing import Overlap, Pairing, overlap_of, pairing_by_id
from calibreport.comparison.verdicts import refuse_shared_verdicts
from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.decisions.clusters import with_cluster_numbers
from calibreport.log.decisions.schema import (
    Field,
    Status,
    cluster_field,
    cluster_fields,
    collected,
    completed,
    lazy,
    segment_field,
)
from calibreport.log.decisions.settling import settled
from calibreport.log.decisions.values import as_class, as_key, by_distinct
from calibreport.log.plan import Plan
from calibreport.log.polars_pass import each_part
from calibreport.log.reading import is_spark, planned, read_tables
from calibreport.log.tallying import count_decisions, empty_totals
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.statistics.arrays import Integers, Mask
from calibreport.tally import BY_DAY, REJECTED, Tally

_ROW = "row"
_COUNTED = (Field.STATED, Field.ROUTE, Field.DAY, Field.WEIGHT, Field.COUNT, Field.OUTCOME)
# With the id, these name a case. The model and the partition are what may differ between sides.
_NAMING = (Field.QUESTION, Field.CHOICE, Field.ITEM)
# With fewer of the smaller side's decisions in common, pairing would throw most evidence away.
_LEAST_OVERLAP = 0.5
# The classes are held as hashes.
_CLASSES = (Field.PREDICTED, Field.ACTUAL)
# These only test the pairing.
_TESTING = (*_CLASSES, Field.TIME, Field.LABEL)


class Source(NamedTuple):
    """What `read_log` takes."""

    parameters: Parameters
    data: Any = None
    labels: Any = None


@frozen
class Cases:
    """One side's decisions."""

    plan: Plan
    whole: Tally  # Of its whole extract.
    tally: Tally  # Of the decisions that are compared.
    rows: pl.DataFrame  # Those decisions, with only the fields that are needed.


class Paired(NamedTuple):
    pairing: Pairing
    sides: list[Cases]  # Their shared cases, or all of them if they are not paired.
    # Parallel: on each side, the rows of the cases that have exactly one decision on both.
    # Decisions that share an id are compared too, but gain nothing from the pairing.
    linked: list[Integers]


def read_cases(source: Source) -> Cases:
    if is_spark(source.data):
        raise InputError(
            "A comparison pairs single decisions, which Spark does not hand over. Write the "
            "columns in use to Parquet, and compare those files."
        )
    with planned(*source) as first:
        # The weighting needs the Tally's sample, to tell a column's lasting effect from clusters.
        tally, plan = read_tables(first)
        plan = replace(plan, searched=[])
        parts = each_part(plan, lambda decisions: _held(decisions, plan))
        rows = pl.concat((part for part, _ in parts), how="vertical_relaxed")
    return Cases(plan, tally, tally, rows)


def pair(current: Cases, candidate: Cases, *, same_table: bool) -> Paired:
    """`same_table` says that Python gave both sides the same rows."""
    sides = current, candidate
    are_events = all(side.whole.counting.mode.states_event for side in sides)
    if not are_events and _files(current, "labels") == _files(candidate, "labels"):
        by_label = overlap_of(*(side.rows[Field.LABEL] for side in sides))
        refuse_shared_verdicts(*_verdicts(sides, by_label), "the same labels")
    pairing = Pairing.NO_ID
    for way, key in _ways_to_pair(current, candidate, same_table=same_table):
        overlap = overlap_of(*(side.rows.select(key).to_series() for side in sides))
        if max(is_shared.mean() for is_shared in overlap.is_shared) < _LEAST_OVERLAP:
            pairing = Pairing.FEW_SHARED if way is Pairing.BY_ID else pairing
            continue
        pairing = way if way is Pairing.BY_ROW else _by_id(sides, overlap, are_events=are_events)
        if pairing.is_paired:
            if not are_events:
                refuse_shared_verdicts(*_verdicts(sides, overlap), _shared_verdicts(sides, pairing))
            return _shared_cases(pairing, sides, overlap)
    whole = [replace(side, rows=_counted_fields(side)) for side in sides]
    return Paired(pairing, whole, [np.zeros(0, np.int64)] * len(sides))


def _verdicts(sides: Sequence[Cases], overlap: Overlap) -> tuple[pl.DataFrame, pl.DataFrame]:
    own, other = (
        side.rows.select(Field.OUTCOME, *_CLASSES)[rows]
        for side, rows in zip(sides, overlap.pairs, strict=True)
    )
    return own, other


def _by_id(sides: Sequence[Cases], overlap: Overlap, *, are_events: bool) -> Pairing:
    fields = [_describing(side.plan) for side in sides]
    shared = sorted(fields[0].keys() & fields[1].keys())
    names = [f"shared_{at}" for at in range(len(shared))]
    own, other = (
        side.rows.select(
            Field.OUTCOME,
            Field.STATED,
            Field.ACTUAL,
            Field.TIME,
            *(
                by_distinct(side.rows[field[column]], as_key).replace("", None).alias(name)
                for column, name in zip(shared, names, strict=True)
            ),
        )[rows]
        for side, field, rows in zip(sides, fields, overlap.pairs, strict=True)
    )
    return pairing_by_id(own, other, names, are_events=are_events)


def _describing(plan: Plan) -> dict[str, str]:
    """The field of each column that was read, and is neither the id nor the prediction."""
    layout = plan.layout
    fields = {
        cluster.name: cluster_field(at)
        for at, cluster in enumerate(plan.clusters)
        if not cluster.is_by_line and set(cluster.columns).isdisjoint(layout.id_columns)
    }
    return fields | {
        column: segment_field(at)
        for at, column in enumerate(layout.segments.values())
        if at != layout.class_segment and column not in layout.id_columns
    }


def _shared_verdicts(sides: Sequence[Cases], pairing: Pairing) -> str | None:
    own, other = (side.plan.layout.roles.get(Role.CORRECT) for side in sides)
    return f"the column {own!r}" if pairing is Pairing.BY_ROW and own and own == other else None


def _files(side: Cases, role: str) -> list[str]:
    return [file.sha256 for file in side.whole.origin.inputs if file.role == role]


def _held(decisions: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    layout, place = plan.layout, pl.col(Field.PLACE)
    row = place
    if plan.parameters.each or plan.format:  # A line may hold several decisions.
        row = pl.struct(place, at=pl.int_range(pl.len()).over(place)).hash()
    used = decisions.with_columns(row.alias(_ROW)).filter(pl.col(Field.STATUS) == int(Status.USED))
    if plan.parameters.settled_after is not None:
        used = collected(settled(lazy(used), layout))
    used = used.filter(pl.col(Field.COUNT) > 0)
    classes = [by_distinct(used[name], _class_hash).alias(name) for name in _CLASSES]
    clusters = cluster_fields(len(plan.clusters))
    held = used.with_columns(classes).select(
        _ROW,
        *_TESTING,
        Field.STATUS,
        *_COUNTED,
        *(pl.when(pl.col(part).is_not_null()).then(pl.col(part).hash()) for part in _id(plan)),
        *map(segment_field, range(len(layout.segments))),
        *clusters,
    )
    # Columns in unlike chunks would later be copied all at once.
    return with_cluster_numbers(held, clusters).rechunk()


def _class_hash(cells: pl.Series) -> pl.Series:
    names = as_class(cells)
    return names.hash().set(names == "", None)


def _id(plan: Plan) -> list[Field]:
    if not plan.layout.has(Role.ID):
        return []
    return [Field.ID, *(part for part in _NAMING if part in plan.identity.key)]


def _ways_to_pair(
    current: Cases, candidate: Cases, *, same_table: bool
) -> list[tuple[Pairing, pl.Expr]]:
    """The best first, each with the expression of a key that the same case has on both sides."""
    ways = []
    # Of a decision's copies, the two sides may have kept different ones.
    has_copies = current.whole.rows.duplicate or candidate.whole.rows.duplicate
    if not has_copies and _are_same_lines(current, candidate, same_table=same_table):
        ways.append((Pairing.BY_ROW, pl.col(_ROW)))
    parts = [part for part in _id(current.plan) if part in _id(candidate.plan)]
    if parts:
        has_id = pl.col(Field.ID).is_not_null()
        ways.append((Pairing.BY_ID, pl.when(has_id).then(pl.struct(parts).hash())))
    return ways


def _are_same_lines(current: Cases, candidate: Cases, *, same_table: bool) -> bool:
    def source(side: Cases) -> tuple[object, ...]:
        options = side.plan.parameters
        return _files(side, "log"), options.each, options.sheet, options.query

    # Two runs of one query may give its rows in different orders.
    has_files = any(source(current)[:1]) and not current.plan.parameters.query
    return (same_table or has_files) and source(current) == source(candidate)


def _shared_cases(pairing: Pairing, sides: Sequence[Cases], overlap: Overlap) -> Paired:
    kept, linked = [], []
    for side, is_shared, rows in zip(sides, overlap.is_shared, overlap.pairs, strict=True):
        kept.append(_cut_down(side, is_shared))
        linked.append(is_shared.cumsum()[rows] - 1)
    return Paired(pairing, kept, linked)


def _counted_fields(side: Cases) -> pl.DataFrame:
    return side.rows.drop(_ROW, *_TESTING, *_id(side.plan))


def _cut_down(side: Cases, is_kept: Mask) -> Cases:
    """The side with only these of its decisions, and with the Tally of those.

    That keeps the whole extract's sample, which only has to say what number a value stands for.
    """
    rows = _counted_fields(side)
    if is_kept.all():
        return replace(side, rows=rows)
    rows = rows.filter(is_kept)
    # Classes are no part of a comparison, and their fields were not held.
    roles = dict(side.plan.layout.roles)
    roles.pop(Role.PREDICTED, None)
    plan = replace(side.plan, layout=replace(side.plan.layout, roles=roles, classes=None))
    decisions = completed(lazy(rows))
    totals = empty_totals(plan)
    totals.add(count_decisions(decisions, plan)[0])

    whole = side.whole
    tables = totals.tables() | {REJECTED: whole.tables[REJECTED]}
    if whole.origin.dates_ambiguous:
        tables[BY_DAY] = tables[BY_DAY][:0]
    count = rows[Field.COUNT]
    pending = round(count.filter(rows[Field.OUTCOME].is_null()).sum())
    tally = replace(
        whole,
        tables=tables,
        segmentations=totals.segmentations(whole.rows.in_extract),
        clusters=totals.by_cluster.clusters(),
        rows=replace(whole.rows, labelled=round(count.sum()) - pending, pending=pending),
        classes=None,
    )
    return replace(side, tally=tally, rows=rows)
