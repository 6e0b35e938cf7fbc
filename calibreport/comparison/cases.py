"""Reads each side as an audit would, and finds the cases that the two have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

import polars as pl

from calibreport.comparison.sameness import Sameness, sameness
from calibreport.comparison.verdicts import refuse_shared_verdicts
from calibreport.errors import InputError
from calibreport.log.decisions.schema import (
    Field,
    Status,
    cluster_field,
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
from calibreport.tally import BY_DAY, REJECTED, Tally

CASE = "case"  # A number that is the same on both sides for the same case.
_ROW = "row"
_COUNTED = (Field.STATED, Field.ROUTE, Field.DAY, Field.WEIGHT, Field.COUNT, Field.OUTCOME)
# With the id, these name a case. The model and the partition are what may differ between sides.
_NAMING = (Field.QUESTION, Field.CHOICE, Field.ITEM)
# With fewer of the smaller side's decisions in common, pairing would throw most evidence away.
_LEAST_OVERLAP = 0.5
# These only test the pairing. The classes are held as hashes.
_CLASSES = (Field.PREDICTED, Field.ACTUAL)
_TESTING = (*_CLASSES, Field.TIME, Field.LABEL)

# Rows of both sides, in which the same place is the same case.
Parallel = tuple[pl.DataFrame, pl.DataFrame]


class Pairing(StrEnum):
    """How the two sides' decisions were matched, or why they were not."""

    BY_ID = "by_id"
    BY_ID_ALONE = "by_id_alone"  # Nothing else shows that the cases are the same.
    BY_ROW = "by_row"
    NO_ID = "no_id"
    FEW_SHARED = "few_shared"
    OTHER_CASES = "other_cases"  # The ids are the same, but what happened under them is not.
    REUSED_IDS = "reused_ids"  # Their times or other columns differ, and nothing goes together.

    @property
    def is_paired(self) -> bool:
        return self in (Pairing.BY_ID, Pairing.BY_ID_ALONE, Pairing.BY_ROW)


_PAIRINGS = {
    Sameness.SHOWN: Pairing.BY_ID,
    Sameness.UNTESTED: Pairing.BY_ID_ALONE,
    Sameness.DOUBTFUL: Pairing.REUSED_IDS,
    Sameness.REFUTED: Pairing.OTHER_CASES,
}


class Source(NamedTuple):
    """What `read_log` takes."""

    parameters: Parameters
    data: Any = None
    labels: Any = None


@dataclass(frozen=True)
class Cases:
    """One side's decisions."""

    plan: Plan
    whole: Tally  # Of its whole extract.
    tally: Tally  # Of the decisions that are compared.
    rows: pl.DataFrame  # Those decisions, with only the fields that are counted.


def read_cases(source: Source) -> Cases:
    if is_spark(source.data):
        raise InputError(
            "A comparison pairs single decisions, which Spark does not hand over. Write the "
            "columns in use to Parquet, and compare those files."
        )
    with planned(*source) as first:
        # Nothing here looks for causes, so their columns need not be read.
        tally, plan = read_tables(replace(first, searched=[]))
        parts = each_part(plan, lambda decisions: _held(decisions, plan))
        rows = pl.concat((part for part, _ in parts), how="vertical_relaxed")
    return Cases(plan, tally, tally, rows)


def pair(current: Cases, candidate: Cases, *, same_table: bool) -> tuple[Pairing, Cases, Cases]:
    """Both sides' shared cases, which have a CASE. Unpaired sides come back as they were.

    `same_table` says that Python gave both sides the same rows.
    """
    sides = current, candidate
    are_events = all(side.whole.counting.mode.states_event for side in sides)
    if not are_events and _files(current, "labels") == _files(candidate, "labels"):
        labelled = _parallel(current.rows, candidate.rows, Field.LABEL)
        refuse_shared_verdicts(*labelled, "the same labels")
    pairing = Pairing.NO_ID
    for way, case in _ways_to_pair(current, candidate, same_table=same_table):
        own, other = (side.rows.with_columns(case.alias(CASE)) for side in sides)
        shared = own.join(other, on=CASE, how="semi"), other.join(own, on=CASE, how="semi")
        overlap = max(len(shared[0]) / len(own), len(shared[1]) / len(other))
        if overlap < _LEAST_OVERLAP:
            pairing = Pairing.FEW_SHARED if way is Pairing.BY_ID else pairing
            continue
        both = _parallel(*shared, CASE)
        pairing = way if way is Pairing.BY_ROW else _by_id(sides, both, are_events=are_events)
        if pairing.is_paired:
            if not are_events:
                refuse_shared_verdicts(*both, _shared_verdicts(sides, pairing))
            return pairing, _cut_down(current, shared[0]), _cut_down(candidate, shared[1])
    return pairing, _cut_down(current, current.rows), _cut_down(candidate, candidate.rows)


def _parallel(own: pl.DataFrame, other: pl.DataFrame, key: str) -> Parallel:
    """The rows whose key each side has once, in the order of the first side."""
    places = [
        rows.select(key).with_row_index(name).drop_nulls().unique(key, keep="none")
        for name, rows in (("own", own), ("other", other))
    ]
    both = places[0].join(places[1], on=key).sort("own")
    return own[both["own"]], other[both["other"]]


def _by_id(sides: Sequence[Cases], both: Parallel, *, are_events: bool) -> Pairing:
    fields = [_describing(side.plan) for side in sides]
    shared = sorted(fields[0].keys() & fields[1].keys())
    names = [f"shared_{at}" for at in range(len(shared))]
    own, other = (
        rows.with_columns(
            by_distinct(rows[field[column]], as_key).replace("", None).alias(name)
            for column, name in zip(shared, names, strict=True)
        )
        for rows, field in zip(both, fields, strict=True)
    )
    return _PAIRINGS[sameness(own, other, names, are_events=are_events)]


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
    row = place.hash()
    if plan.parameters.each or plan.format:  # A line may hold several decisions.
        row = pl.struct(place, at=pl.int_range(pl.len()).over(place)).hash()
    used = decisions.with_columns(row.alias(_ROW)).filter(pl.col(Field.STATUS) == int(Status.USED))
    if plan.parameters.settled_after is not None:
        used = collected(settled(lazy(used), layout))
    used = used.filter(pl.col(Field.COUNT) > 0)
    classes = [by_distinct(used[name], _class_hash).alias(name) for name in _CLASSES]
    return used.with_columns(classes).select(
        _ROW,
        *_TESTING,
        Field.STATUS,
        *_COUNTED,
        *(pl.when(pl.col(part).is_not_null()).then(pl.col(part).hash()) for part in _id(plan)),
        *map(segment_field, range(len(layout.segments))),
        *map(cluster_field, range(len(plan.clusters))),
    )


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
    """The best first, each with the expression of its CASE."""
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


def _cut_down(side: Cases, rows: pl.DataFrame) -> Cases:
    """The side with only these of its decisions, and with the Tally of those."""
    rows = rows.drop(_TESTING)
    if len(rows) == len(side.rows):
        return replace(side, rows=rows)
    # Classes are no part of a comparison, and their fields were not held.
    roles = dict(side.plan.layout.roles)
    roles.pop(Role.PREDICTED, None)
    plan = replace(side.plan, layout=replace(side.plan.layout, roles=roles, classes=None))
    decisions = completed(lazy(rows.drop(Field.ID, *_NAMING, strict=False)))
    totals = empty_totals(plan)
    totals.add(count_decisions(decisions, plan, lambda frame: lazy(collected(frame)))[0])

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
