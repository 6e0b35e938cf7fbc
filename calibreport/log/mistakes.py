"""The wrong decisions that went through, from the audit's own plan and pass."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from calibreport.errors import InputError
from calibreport.frozen import frozen
from calibreport.log.counting.aggregation import TRAITS, unpacked, with_traits
from calibreport.log.decisions.schema import (
    LINES_PER_TABLE,
    Field,
    Status,
    carried_field,
    collected,
    lazy,
)
from calibreport.log.decisions.settling import settled
from calibreport.log.decisions.values import as_text
from calibreport.log.formats.arrays import ArrayTable
from calibreport.log.plan import Plan
from calibreport.log.polars_pass import each_part
from calibreport.log.reading import is_spark, planned, read_tables
from calibreport.options.parameters import Parameters
from calibreport.origin import Role, Rows
from calibreport.recorder import KIND_FIELD

# The columns that follow the log's own start like this.
PREFIX = "audit_"
CONFIDENCE = f"{PREFIX}confidence"
_SAYS_NO = "says_no"
# The complement of a probability has noise past this many decimals.
_DECIMALS = 14


@frozen
class Mistakes:
    table: pl.DataFrame
    decisions: int  # More than the rows, if those have a --count.
    rows: Rows  # Of the whole log.


def read_mistakes(parameters: Parameters, data: Any = None, labels: Any = None) -> Mistakes:
    """Takes what `read_log` does, Spark apart, and raises the same questions."""
    if is_spark(data):
        raise InputError(
            "mistakes() cannot read a Spark dataframe. Write it to Parquet, and give that folder."
        )
    with planned(parameters, data, labels) as plan:
        # Nothing here looks for causes, so no sample is drawn.
        tally, plan = read_tables(replace(plan, searched=[]))
        if not tally.rows.labelled:
            raise InputError(
                f"No decision of {plan.log_name} has an outcome yet, so none is known to be wrong. "
                "Name the outcomes with --labels, --correct, --actual or --outcome."
            )
        plan = replace(plan, carried=_own_columns(plan))
        parts = each_part(plan, lambda decisions: _wrong_and_approved(decisions, plan))
        found = pl.concat((wrong for wrong, _ in parts), how="vertical_relaxed")
    found = found.sort(CONFIDENCE, Field.PLACE, descending=[True, False], maintain_order=True)
    return Mistakes(_table(found, plan), round(found[Field.COUNT].sum()), tally.rows)


def _own_columns(plan: Plan) -> list[str]:
    """Those of all the log's tables, without the ones that hold several values."""
    found = []
    for log, own in zip(plan.opened.logs, plan.tables, strict=True):
        table, classes = log.table, own.layout.classes
        # JSON lists an object beside its fields.
        several = {name.rpartition(".")[0] for name in table.columns}
        if isinstance(table, ArrayTable):  # Here a column may be a matrix.
            several = {*table.columns}
        several -= {*table.regular_columns}
        if isinstance(table, ArrayTable) and classes and len(classes.columns) == 1:
            several.update(classes.columns)
        found += [name for name in table.columns if name not in several and name != KIND_FIELD]
    return list(dict.fromkeys(found))


def _wrong_and_approved(decisions: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    if plan.parameters.settled_after is not None:
        decisions = collected(settled(lazy(decisions), plan.layout))
    is_checked = (pl.col(Field.STATUS) == int(Status.USED)) & pl.col(Field.OUTCOME).is_not_null()
    checked = decisions.with_row_index("row").lazy().filter(is_checked & (pl.col(Field.COUNT) > 0))
    rows = collected(with_traits(nw.from_native(checked), plan.layout, plan.counting, ["row"]))
    traits = unpacked(rows[TRAITS])

    # Cut-offs say "no" by passing a case. A threshold says whichever is likelier.
    has_cut_offs = plan.counting.threshold is None
    says_no = traits["passed" if has_cut_offs else "below_half"]
    wrong_outcome = traits["passed" if has_cut_offs else "needs_folding"]
    chosen = np.flatnonzero(traits["approved"] & (traits["outcome"] == wrong_outcome))

    carried = map(carried_field, range(len(plan.carried)))
    fields = Field.PLACE, Field.COUNT, Field.STATED, Field.PREDICTED, Field.ACTUAL
    wrong = decisions.select(*fields, Field.WRITTEN_TRUTH, *carried)[rows["row"].gather(chosen)]
    wrong = wrong.with_columns(as_text(wrong[Field.WRITTEN_TRUTH]).alias(Field.WRITTEN_TRUTH))
    wrong = wrong.with_columns(pl.Series(_SAYS_NO, says_no[chosen], pl.Boolean))
    stated = pl.col(Field.STATED)
    confidence = pl.when(_SAYS_NO).then((1 - stated).round(_DECIMALS)).otherwise(stated)
    return wrong.with_columns(confidence.alias(CONFIDENCE))


def _table(found: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    added = {"confidence": pl.col(CONFIDENCE)}
    if plan.layout.mode.states_event:
        added["decision"] = pl.when(_SAYS_NO).then(pl.lit("no")).otherwise(pl.lit("yes"))
        added["outcome"] = pl.when(_SAYS_NO).then(pl.lit("yes")).otherwise(pl.lit("no"))
    else:
        if plan.layout.has(Role.PREDICTED):
            added["decision"] = pl.col(Field.PREDICTED)
        # A response's level or its yes or no is no class, so only the label itself has it.
        truths = [Field.ACTUAL, Field.WRITTEN_TRUTH] if plan.has_questions else [Field.ACTUAL]
        known = pl.coalesce(truths) if plan.compares_classes else None
        added["outcome"] = pl.coalesce(known, pl.lit("wrong"))
    if plan.opened.logs[0].source:
        files = pl.Series([table.header.file for table in plan.tables])
        added["file"] = pl.lit(files).gather(pl.col(Field.PLACE) // LINES_PER_TABLE)
    added["line"] = pl.col(Field.PLACE) % LINES_PER_TABLE

    columns = {name: found[carried_field(at)] for at, name in enumerate(plan.carried)}
    for own in found.select(**added):
        name = PREFIX + own.name
        while name in columns:
            name += "_"
        columns[name] = own
    return pl.DataFrame(columns)
