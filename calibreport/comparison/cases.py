"""Reads each side as an audit would, and finds the cases that the two have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

import polars as pl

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
# An event happened or not, whoever forecast it. Past this, the ids cannot be of the same cases.
_MOST_DISAGREEMENT = 0.02


class Pairing(StrEnum):
    """How the two sides' decisions were matched, or why they were not."""

    BY_ID = "by_id"
    BY_ROW = "by_row"
    NO_ID = "no_id"
    FEW_SHARED = "few_shared"
    OTHER_CASES = "other_cases"  # The ids are the same, but the events under them are not.

    @property
    def is_paired(self) -> bool:
        return self in (Pairing.BY_ID, Pairing.BY_ROW)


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
    pairing = Pairing.NO_ID
    for way, case in _ways_to_pair(current, candidate, same_table=same_table):
        own, other = (side.rows.with_columns(case.alias(CASE)) for side in sides)
        shared = own.join(other, on=CASE, how="semi"), other.join(own, on=CASE, how="semi")
        overlap = max(len(shared[0]) / len(own), len(shared[1]) / len(other))
        is_by_id = way is Pairing.BY_ID
        if overlap < _LEAST_OVERLAP:
            pairing = Pairing.FEW_SHARED if is_by_id else pairing
        elif is_by_id and _state_events(sides) and _events_disagree(*shared):
            pairing = Pairing.OTHER_CASES
        else:
            return way, _cut_down(current, shared[0]), _cut_down(candidate, shared[1])
    return pairing, current, candidate


def _held(decisions: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    layout, place = plan.layout, pl.col(Field.PLACE)
    row = place.hash()
    if plan.parameters.each or plan.format:  # A line may hold several decisions.
        row = pl.struct(place, at=pl.int_range(pl.len()).over(place)).hash()
    used = decisions.with_columns(row.alias(_ROW)).filter(pl.col(Field.STATUS) == int(Status.USED))
    if plan.parameters.settled_after is not None:
        used = collected(settled(lazy(used), layout))
    return used.filter(pl.col(Field.COUNT) > 0).select(
        _ROW,
        Field.STATUS,
        *_COUNTED,
        *(pl.when(pl.col(part).is_not_null()).then(pl.col(part).hash()) for part in _id(plan)),
        *map(segment_field, range(len(layout.segments))),
        *map(cluster_field, range(len(plan.clusters))),
    )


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
        files = [file.sha256 for file in side.whole.origin.inputs if file.role == "log"]
        return files, options.each, options.sheet, options.query

    # Two runs of one query may give its rows in different orders.
    has_files = any(source(current)[:1]) and not current.plan.parameters.query
    return (same_table or has_files) and source(current) == source(candidate)


def _state_events(sides: Iterable[Cases]) -> bool:
    return all(side.whole.counting.mode.states_event for side in sides)


def _events_disagree(own: pl.DataFrame, other: pl.DataFrame) -> bool:
    outcomes = [rows.select(CASE, Field.OUTCOME).unique(CASE, keep="none") for rows in (own, other)]
    both = outcomes[0].join(outcomes[1].rename({Field.OUTCOME: "other"}), on=CASE).drop_nulls()
    return bool((both[Field.OUTCOME] != both["other"]).sum() > _MOST_DISAGREEMENT * len(both))


def _cut_down(side: Cases, rows: pl.DataFrame) -> Cases:
    """The side with only these of its decisions, and with the Tally of those."""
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
