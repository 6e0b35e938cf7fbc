"""Reads the planned cells of a log's tables, in batches of a useful size."""

from collections.abc import Callable, Iterator
from itertools import accumulate

import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.columns.layout import Layout, cluster_cell
from calibreport.log.columns.names import normalised
from calibreport.log.decisions.labels.files import witness_cell
from calibreport.log.decisions.schema import LINES_PER_TABLE, Field, carried_field, searched_field
from calibreport.log.formats.table import BATCH_PROBABILITIES, BATCH_ROWS, LINE, Table
from calibreport.log.plan import Plan, TablePlan
from calibreport.log.progress import announce, is_watched
from calibreport.log.sources.opening import Source
from calibreport.recorder import DECISION, KIND_FIELD, OUTCOME

# A wide batch is worth its overhead with fewer rows, and more would cost fresh memory.
_ENOUGH_CELLS = 10_000_000


@frozen
class Batch:
    cells: pl.DataFrame  # Under the layout's names for them, with PLACE and PARTITION.
    others: pl.DataFrame  # The cells of the clusters, and of the searched and the carried columns.
    layout: Layout
    rest: list[str]  # The normalised names of the further cells, which only a second pass reads.


def rest_cell(name: str) -> str:
    return f"rest_{name.encode().hex()}"  # Polars would take a name such as ^a$ for a pattern.


def batches_of(plan: Plan) -> Iterator[Batch]:
    """Small tables are joined, to be worth a batch's overhead."""
    full = _rows_of_probabilities(plan) if plan.layout.classes else BATCH_ROWS
    enough = full * 3 // 4
    announce_rows = _announcer(plan)
    waiting: list[pl.DataFrame] = []
    waiting_rows = rows = 0
    last_shape: object = None
    last_table = plan.tables[0]
    for number, (log, planned) in enumerate(zip(plan.opened.logs, plan.tables, strict=True)):
        for cells in _table_cells(log.table, number, planned, plan):
            shape = (log.table.dialect, planned.layout, cells.schema)
            if waiting and shape != last_shape:
                yield _joined(waiting, last_table, plan)
                waiting, waiting_rows = [], 0
            waiting.append(cells)
            waiting_rows += len(cells)
            rows += len(cells)
            last_shape, last_table = shape, planned
            announce_rows(number, rows)
            if waiting_rows >= enough or waiting_rows * cells.width >= _ENOUGH_CELLS:
                yield _joined(waiting, planned, plan)
                waiting, waiting_rows = [], 0
    if waiting:
        yield _joined(waiting, last_table, plan)


def _announcer(plan: Plan) -> Callable[[int, int], None]:
    """It takes a table's number and the rows so far. Each file counts by its size."""
    step = "Reading the log" if plan.repeated is None else "Comparing repeated rows"
    files = [log.source for log in plan.opened.logs if isinstance(log.source, Source)]
    if not is_watched() or len(files) < len(plan.opened.logs):
        return lambda _, rows: announce(step, rows)
    sizes = [file.path.stat().st_size for file in files]
    starts = list(accumulate(sizes, initial=0))

    def announce_rows(number: int, rows: int) -> None:
        done = starts[number] + sizes[number] * files[number].share_read
        announce(step, rows, done / starts[-1])

    return announce_rows


def _table_cells(
    table: Table, number: int, planned: TablePlan, plan: Plan
) -> Iterator[pl.DataFrame]:
    selection = planned.layout.selection
    is_recorded = KIND_FIELD in table.columns
    if is_recorded:
        selection[KIND_FIELD] = KIND_FIELD
    selection |= {rest_cell(name): column for name, column in _rest(planned, plan).items()}

    others = _other_cells(planned, plan)
    witnesses = plan.labels.witnesses if plan.labels else ()
    optional = others | {witness_cell(at): column for at, column in enumerate(witnesses)}
    selection |= {cell: name for cell, name in optional.items() if name and name in table.columns}

    added = [
        (pl.col(LINE) + number * LINES_PER_TABLE).alias(Field.PLACE),
        pl.lit(planned.partition, pl.String).alias(Field.PARTITION),
    ]
    added += [pl.lit(None, pl.String).alias(cell) for cell in optional if cell not in selection]
    for cells in table.batches(selection):
        decisions = _recorded_decisions(cells, table) if is_recorded else cells
        size = _rows_of_probabilities(plan) if plan.layout.classes else max(len(decisions), 1)
        for rows in decisions.iter_slices(size):
            # Unlike `with_columns`, this does not copy cells that came in several chunks.
            yield rows.hstack(rows[LINE].to_frame().select(added))


def _rest(planned: TablePlan, plan: Plan) -> dict[str, str]:
    return {} if plan.repeated is None else {normalised(name): name for name in planned.rest}


def _other_cells(planned: TablePlan, plan: Plan) -> dict[str, str | None]:
    """The column that each of `Batch.others` comes from, if the table has it."""
    cells: dict[str, str | None] = {}
    for at, cluster in enumerate(plan.clusters):
        for part, name in enumerate(cluster.columns):
            column = planned.header.lookup(name, "cluster") if cluster.is_named else name
            cells[cluster_cell(at, part)] = column
    for at, searched in enumerate(plan.searched):
        if searched.column:
            cells[searched_field(at)] = planned.layout.segments.get(searched.name, searched.name)
    return cells | {carried_field(at): column for at, column in enumerate(plan.carried)}


def _rows_of_probabilities(plan: Plan) -> int:
    width = max(table.layout.classes.width for table in plan.tables if table.layout.classes)
    return BATCH_PROBABILITIES // width + 1


def _recorded_decisions(cells: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Leave out the recorder's outcomes, which are read as labels."""
    unknown = set(cells[KIND_FIELD].drop_nulls().unique()) - {DECISION, OUTCOME}
    if unknown:
        raise InputError(
            f"{table.name} has records of the kind {min(unknown)!r}. Upgrade calibreport to read "
            "them."
        )
    return cells.filter(pl.col(KIND_FIELD).ne_missing(OUTCOME))


def _joined(parts: list[pl.DataFrame], planned: TablePlan, plan: Plan) -> Batch:
    whole, others = pl.concat(parts), _other_cells(planned, plan)
    own = pl.DataFrame([column for column in whole if column.name not in others])
    further = pl.DataFrame([whole[cell] for cell in others])
    return Batch(own, further, planned.layout, list(_rest(planned, plan)))
