"""Picks pending decisions for people to review, and writes the sheet that comes back as labels."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from calibreport.analysis.weighting.reviews import ReviewPlan, plan_reviews
from calibreport.cli.spreadsheets import without_formulas
from calibreport.errors import InputError, RunError
from calibreport.log.columns.layout import Layout
from calibreport.log.counting.aggregation import TRAITS, unpacked, with_traits
from calibreport.log.decisions.labels.columns import SHEET_ID_COLUMN, SHEET_ID_PREFIX
from calibreport.log.decisions.schema import (
    NAMING_FIELDS,
    Field,
    Status,
    collected,
    lazy,
    segment_field,
)
from calibreport.log.decisions.stable_hash import stable_hash
from calibreport.log.decisions.values import is_placeholder, nulls
from calibreport.log.plan import Plan
from calibreport.log.polars_pass import each_part
from calibreport.log.reading import planned, read_tables
from calibreport.options.parameters import Parameters
from calibreport.origin import Role
from calibreport.tally import position_of

_NAMING = (Field.ID, *NAMING_FIELDS.values())


def write_sample(parameters: Parameters, size: int, sheet: Path) -> int:
    """Returns how many decisions the sheet holds: `size`, or all that are pending."""
    _check_request(size, sheet)
    # A decision that is only presumed to be right is as worth reviewing as any.
    parameters = replace(parameters, settled_after=None, as_of=None)
    with planned(parameters) as plan:
        if not plan.layout.has(Role.ID):
            raise InputError(
                "A sample needs ids, to find each decision and join its label. "
                "Name the column with --id."
            )
        # Nothing here looks for causes, so the Tally needs no sample of its own.
        tally, plan = read_tables(replace(plan, searched=[]))
        reviews = plan_reviews(tally, size)
        parts = each_part(plan, lambda decisions: _candidates(decisions, plan, reviews))
        picked = _winners(pl.concat(candidates for candidates, _ in parts), reviews)
    if picked.is_empty():
        raise InputError(
            "No decision is pending, so there is nothing to review. "
            "To review afresh, add --labels-only."
        )
    shared = picked.filter("is_shared")
    if len(shared):
        raise InputError(
            f"The id {shared[Field.ID][0]!r} has several decisions, so a review of one could not "
            "be joined back. Name each column that tells them apart with --id, or one with --by, "
            "here and in the audit."
        )
    try:
        sheet.parent.mkdir(parents=True, exist_ok=True)
        with sheet.open("xb") as file:
            _sheet(picked, plan.layout).write_csv(file, include_bom=True)
    except OSError as error:
        raise RunError(f"Cannot write {sheet}: {error.strerror}. Choose another --out.") from None
    return len(picked)


def _check_request(size: int, sheet: Path) -> None:
    if size < 1:
        raise InputError(f"--size must be 1 or more; got {size}.")
    if sheet.suffix.lower() != ".csv":
        raise InputError(
            f"--out {sheet} must end in .csv. Excel opens it, and it may come back as a workbook."
        )
    if sheet.exists():
        raise InputError(
            f"{sheet} exists, and may hold someone's reviews. Choose a new name for --out."
        )


def _candidates(decisions: pl.DataFrame, plan: Plan, reviews: ReviewPlan) -> pl.DataFrame:
    """The decisions of one part that would be picked if it were the whole log."""
    segments = [segment_field(at) for at in range(len(plan.layout.segments))]
    # Rows that share an id always come in the same part.
    named = [field for at, field in enumerate(segments) if at != plan.layout.class_segment]
    is_shared = decisions.select(*_NAMING, *named).is_duplicated()
    is_open = (
        (pl.col(Field.STATUS) == int(Status.USED))
        & pl.col(Field.OUTCOME).is_null()
        & ~is_placeholder(decisions[Field.ID])
    )
    pending = decisions.with_columns(is_shared=is_shared).filter(is_open)
    traits = unpacked(collected(with_traits(lazy(pending), plan.layout, plan.counting))[TRAITS])
    stratum = reviews.strata[position_of(traits["step"], traits["below_half"])]
    # A hash of the identity is a lottery ticket that does not depend on the order of the rows.
    millionths = (pl.col(Field.STATED) * 10**6).round().cast(pl.Int64)
    ticket = stable_hash(pending.select(*_NAMING, millionths))
    shown = [*_NAMING, *segments, Field.PREDICTED, Field.DAY, Field.STATED, "is_shared"]
    return _winners(pending.select(*shown, ticket=ticket, stratum=pl.Series(stratum)), reviews)


def _winners(pending: pl.DataFrame, reviews: ReviewPlan) -> pl.DataFrame:
    quota = pl.lit(pl.Series(reviews.quotas)).gather("stratum")
    in_reach = pending.filter(pl.col("ticket").rank("min").over("stratum") <= quota)
    # Decisions that differ only in a segment share a ticket, so the other columns break the tie.
    ordered = in_reach.sort("ticket", pl.exclude("ticket"))
    return ordered.filter(pl.int_range(pl.len()).over("stratum") < quota)


def _sheet(picked: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    answer = Role.OUTCOME if layout.mode.states_event else Role.CORRECT
    texts: dict[str, str] = {"id": Field.ID}
    for detail, field in NAMING_FIELDS.items():
        if layout.has(detail):
            texts[detail] = field
    for at, name in enumerate(layout.segments):
        if name not in texts and name != answer and at != layout.class_segment:
            texts[name] = segment_field(at)
    if layout.has(Role.PREDICTED):
        texts["predicted"] = Field.PREDICTED

    columns = {name: without_formulas(picked[field]) for name, field in texts.items()}
    if layout.has(Role.TIME):
        columns.setdefault("day", picked[Field.DAY].cast(pl.Date))
    columns["stated"] = picked[Field.STATED]
    columns[answer] = nulls(len(picked), pl.String)
    columns[SHEET_ID_COLUMN] = SHEET_ID_PREFIX + picked[Field.ID]
    headings = without_formulas(pl.Series(list(columns)))
    return pl.DataFrame(dict(zip(headings, columns.values(), strict=True)))
