"""One pass over a log's tables, batch by batch and on all cores.

A worker is a pure function of the plan and one batch. All that it learns, it returns.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

import polars as pl

from calibreport.frozen import frozen
from calibreport.log.batches import Batch, batches_of, rest_cell
from calibreport.log.columns.layout import Detail, cell_of, cluster_cell, filter_cell
from calibreport.log.counting.totals import Counted, Totals
from calibreport.log.decisions.clusters import cluster_keys, with_cluster_numbers
from calibreport.log.decisions.conversion import convert
from calibreport.log.decisions.labels.joining import join_labels
from calibreport.log.decisions.labels.sharing import label_use, without_shared_labels
from calibreport.log.decisions.repeats.hashes import Hashes, are_repeated, sorted_hashes
from calibreport.log.decisions.repeats.identity import rest_hash
from calibreport.log.decisions.repeats.overlap import fingerprints
from calibreport.log.decisions.repeats.rule import Chance, count_values
from calibreport.log.decisions.schema import (
    LINES_PER_TABLE,
    WRITTEN_FIELDS,
    Field,
    Frame,
    Status,
    carried_field,
    cluster_field,
    cluster_fields,
    collected,
    completed,
    lazy,
    searched_field,
    selected,
)
from calibreport.log.decisions.screening import GARBLED, screened
from calibreport.log.decisions.searched import draws, with_short_texts
from calibreport.log.decisions.values import as_key, as_text, is_placeholder
from calibreport.log.evidence import FILTER_VALUES_SHOWN, PLACES_SHOWN, AnswerShape, Evidence
from calibreport.log.formats.table import ROW_FAULT
from calibreport.log.numbering import distinct_rows
from calibreport.log.parallel import in_parallel
from calibreport.log.plan import Plan
from calibreport.log.responses.table import FORM, IS_ROUTED, KIND, OPTIONS
from calibreport.log.tallying import count_decisions, count_sharing_ids, empty_totals
from calibreport.options.parameters import Repeats
from calibreport.origin import Fault, Role

Result = TypeVar("Result")


@frozen
class _Part(Generic[Result]):
    result: Result
    evidence: Evidence
    suspects: pl.DataFrame | None = None  # Rows held back, because they may be repeats.
    value_counts: pl.DataFrame | None = None  # What `Chance` is made of.


def run_pass(plan: Plan) -> tuple[Totals, Evidence]:
    def count(decisions: pl.DataFrame) -> tuple[Counted, Evidence]:
        counted, evidence = count_decisions(lazy(decisions), plan)
        has_left_out = bool(evidence.account.of(Status.LEFT_OUT).entries)
        return counted, replace(
            evidence,
            places=_first_places(decisions) if has_left_out else (),
            fingerprints=_fingerprints(decisions, plan),
            table_outcomes=_table_outcomes(decisions, plan),
        )

    totals, evidence = empty_totals(plan), Evidence()
    for (counted, from_counting), from_reading in each_part(plan, count):
        totals.add(counted)
        evidence += from_reading + from_counting
        del counted  # It holds on to its batch, whose memory the next one can use.
    return totals, evidence


def each_part(
    plan: Plan, use: Callable[[pl.DataFrame], Result]
) -> Iterator[tuple[Result, Evidence]]:
    """Call `use` on the screened decisions, part by part. Under a final plan, each comes once."""
    suspects, value_counts = [], []
    for part in in_parallel(lambda batch: _process(batch, plan, use), batches_of(plan)):
        if part.suspects is not None and part.value_counts is not None:
            suspects.append(part.suspects)
            value_counts.append(part.value_counts)
        yield part.result, part.evidence
        del part
    if sum(map(len, suspects)):
        together = completed(lazy(pl.concat(suspects, how="diagonal_relaxed")))
        del suspects
        decisions = collected(plan.merger.settle(together, Chance.of(value_counts), _kept))
        if plan.labels:
            decisions = without_shared_labels(decisions, plan.parameters.repeats)
        yield (
            use(_screened(decisions, plan)),
            Evidence(sharing_ids=count_sharing_ids(lazy(decisions))),
        )


def _process(batch: Batch, plan: Plan, use: Callable[[pl.DataFrame], Result]) -> _Part[Result]:
    decisions, seen = convert(batch.cells, batch.layout, plan.reading)
    evidence = Evidence(
        cells=seen, answers=_answer_shapes(batch, plan), filter_values=_filter_values(batch)
    )
    hashes = []
    if batch.layout.has(Role.ID):
        decisions = decisions.with_columns(plan.identity.key_hash())
        hashes.append(decisions[Field.KEY])
        if plan.labels:
            decisions, join, seen = join_labels(
                decisions, batch.cells, plan.labels, plan.layout, plan.reading
            )
            evidence += Evidence(cells=seen, join=join)
            hashes.append(decisions.select(label_use()).to_series())
    decisions = _with_other_cells(_screened(decisions, plan), batch, plan)

    if plan.repeated is None:
        return _Part(use(decisions), replace(evidence, hashes=(sorted_hashes(hashes),)))
    value_counts = count_values(lazy(decisions))
    is_repeated = (
        are_repeated(hashes, plan.repeated)
        if hashes
        else pl.repeat(False, len(decisions), eager=True)
    )
    decisions, is_suspect = _without_false_ids(decisions, is_repeated)
    suspects = _to_hold(decisions.filter(is_suspect), batch, is_suspect, plan)
    return _Part(use(decisions.filter(~is_suspect)), evidence, suspects, value_counts)


def _cluster_keys(batch: Batch, plan: Plan) -> list[pl.Series]:
    if not plan.clusters:
        return []
    clusters = []
    for at, cluster in enumerate(plan.clusters):
        parts = [batch.others[cluster_cell(at, part)] for part in range(len(cluster.columns))]
        clusters.append([*parts, batch.cells[Field.PLACE]] if cluster.is_by_line else parts)
    keys = cluster_keys(clusters, are_named=bool(plan.parameters.cluster))
    return [column.alias(cluster_field(at)) for at, column in enumerate(keys)]


def _searched_fields(plan: Plan) -> dict[str, str]:
    return {one.name: searched_field(at) for at, one in enumerate(plan.searched) if one.column}


def _with_other_cells(decisions: pl.DataFrame, batch: Batch, plan: Plan) -> pl.DataFrame:
    searched = {name: batch.others[field] for name, field in _searched_fields(plan).items()}
    if plan.searched:
        draw = draws(decisions, searched, ids_differ=plan.repeated is None)
        decisions = decisions.with_columns(draw)
    # Unlike `with_columns`, this does not copy cells that came in several chunks.
    return decisions.hstack(
        [*_cluster_keys(batch, plan), *searched.values(), *_carried_cells(batch, plan)]
    )


def _carried_cells(batch: Batch, plan: Plan) -> list[pl.Series]:
    """They keep their types, unless the tables might disagree on those."""
    if not plan.carried:
        return []
    cells = [batch.others[carried_field(at)] for at in range(len(plan.carried))]
    first, *others = (log.table for log in plan.opened.logs)
    are_alike = all((one.dialect, one.columns) == (first.dialect, first.columns) for one in others)
    return cells if are_alike else [as_text(one).alias(one.name) for one in cells]


def _without_false_ids(
    decisions: pl.DataFrame, is_repeated: pl.Series
) -> tuple[pl.DataFrame, pl.Series]:
    """NULL is no id, nor is that of a garbled row. It only matters here, where they repeat."""
    ids = decisions[Field.ID].set(~is_repeated, None)
    is_garbled = decisions[Field.READ_FAULT].is_in(GARBLED).fill_null(False)
    is_false = is_repeated & (is_placeholder(ids) | is_garbled)
    cleared = decisions.with_columns(pl.when(~is_false).then(pl.col(Field.ID, Field.KEY)))
    return cleared, is_repeated & ~is_false


def _to_hold(
    suspects: pl.DataFrame, batch: Batch, is_suspect: pl.Series, plan: Plan
) -> pl.DataFrame:
    """The suspects, with hashes of their other cells and without the fields that are empty."""
    rest = {name: batch.cells[rest_cell(name)].filter(is_suspect) for name in batch.rest}
    common_names = plan.common_rest
    common = rest_hash({name: rest[name] for name in rest if name in common_names}, len(suspects))
    own = rest_hash({name: rest[name] for name in rest if name not in common_names}, len(suspects))
    exact_time = suspects[Field.TIME].hash().reinterpret(signed=True)
    is_sound = suspects[Field.FAULT].is_null() & suspects[Field.DAY].is_not_null()
    if not plan.layout.has(Role.TIME):
        is_sound = suspects[Field.FAULT].is_null()
    held = suspects.with_columns(
        common.alias(Field.COMMON_REST),
        (common ^ own ^ exact_time).alias(Field.OWN_REST),
        *(as_text(suspects[name].set(is_sound, None)).alias(name) for name in WRITTEN_FIELDS),
    )
    held = with_cluster_numbers(held, cluster_fields(len(plan.clusters)))
    held = with_short_texts(held, list(_searched_fields(plan).values()))
    return held.drop(field for field in Field if not held[field].count())


def _screened(decisions: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    return selected(screened(lazy(decisions), plan.layout, plan.parameters, plan.settled_until))


def _kept(rows: Frame) -> Frame:
    """As `computed`, for queries that may group and join."""
    return lazy(collected(rows))


def _first_places(decisions: pl.DataFrame) -> tuple[tuple[Fault, int], ...]:
    left_out = decisions.select(Field.FAULT, Field.PLACE).filter(
        decisions[Field.STATUS] == int(Status.LEFT_OUT)
    )
    firsts = left_out.sort(Field.PLACE).group_by(Field.FAULT).head(PLACES_SHOWN)
    return tuple((Fault(fault), place) for fault, place in firsts.rows())


def _fingerprints(decisions: pl.DataFrame, plan: Plan) -> tuple[Hashes, ...]:
    may_overlap = len(plan.tables) > 1 and plan.parameters.repeats is not Repeats.KEEP
    return (sorted_hashes([fingerprints(decisions)]),) if may_overlap else ()


def _table_outcomes(decisions: pl.DataFrame, plan: Plan) -> Counter[tuple[int, int | str]]:
    if len(plan.tables) == 1 or plan.labels:  # Joined labels belong to no table of the log.
        return Counter()
    table = (pl.col(Field.PLACE) // LINES_PER_TABLE).alias("table")
    rows = decisions.lazy().filter(pl.col(Field.STATUS) != int(Status.OUTSIDE))
    known = rows.select(table, Field.OUTCOME).drop_nulls().unique().collect()
    is_unknown = pl.col(Field.FAULT) == int(Fault.BAD_OUTCOME)
    unknown = rows.filter(is_unknown).select(table, Field.WRITTEN_TRUTH).unique().collect()
    unknown = unknown.with_columns(as_text(unknown[Field.WRITTEN_TRUTH])).sort(pl.all())
    return Counter([*known.rows(), *unknown.group_by("table").head(PLACES_SHOWN).rows()])


def _answer_shapes(batch: Batch, plan: Plan) -> Counter[AnswerShape]:
    if not plan.has_questions:
        return Counter()
    is_answer = pl.col(ROW_FAULT).is_null() & pl.col(KIND).is_not_null()
    columns = cell_of(Detail.QUESTION), KIND, FORM, OPTIONS, IS_ROUTED
    _, shapes = distinct_rows(batch.cells.select(*columns, is_answer=is_answer))
    return Counter(AnswerShape(*shape) for *shape, is_answer in shapes.rows() if is_answer)


def _filter_values(batch: Batch) -> Counter[tuple[str, str]]:
    values: Counter[tuple[str, str]] = Counter()
    for at, name in enumerate(batch.layout.filters):
        some = batch.cells[filter_cell(at)].head(10_000).unique(maintain_order=True)
        values.update((name, value) for value in as_key(some.head(FILTER_VALUES_SHOWN)))
    return values
