"""Keeps one label from standing for several decisions that merely reuse an id."""

import polars as pl

from calibreport.log.decisions.schema import MICROSECONDS_PER_DAY, Field, signed
from calibreport.options.parameters import Repeats
from calibreport.origin import Fault

# Decisions on one id within this time are taken to be about one case, as a retry is.
_SAME_CASE = MICROSECONDS_PER_DAY // 24


def label_use() -> pl.Expr:
    """A hash that is equal for decisions that would share a label, other than as rival models."""
    model = pl.when(~pl.col(Field.LABEL_IS_SINGLE)).then(Field.MODEL)
    use = signed(pl.col(Field.LABEL).hash(1) ^ model.hash(2))
    # A failed call decided nothing, so the label is that of the call which was made in its place.
    is_decision = pl.col(Field.READ_FAULT).ne_missing(int(Fault.FAILED_CALL))
    return pl.when(pl.col(Field.LABEL).is_not_null() & is_decision).then(use)


def without_shared_labels(decisions: pl.DataFrame, repeats: Repeats | None) -> pl.DataFrame:
    """Reject the decisions whose label may be another's. Copies must have been merged already.

    A right-or-wrong label fits one decision. A true class or an event may serve several, so long
    as they are about the same case. `--repeats keep` says that they are, unless the labels
    themselves show otherwise.
    """
    use = pl.col("use")

    def varies(field: Field) -> pl.Expr:
        return (pl.col(field).min() != pl.col(field).max()).over(use).fill_null(False)

    time = pl.col(Field.TIME)
    is_spread = ((time.max() - time.min()).over(use) > _SAME_CASE).fill_null(False)
    are_apart = is_spread | varies(Field.PARTITION)
    is_revised = pl.col(Field.LABEL_IS_REVISED)
    may_be_reused = (
        (are_apart & is_revised) if repeats is Repeats.KEEP else (are_apart | is_revised)
    )
    is_unfit = pl.col(Field.LABEL_IS_SINGLE) | varies(Field.LABEL_AGREES) | may_be_reused
    is_shared = use.is_not_null() & (pl.len().over(use) > 1) & is_unfit

    fault = pl.lit(int(Fault.SHARED_LABEL), pl.Int8)
    marked = decisions.with_columns(use=label_use()).with_columns(is_shared=is_shared)
    return marked.with_columns(
        pl.when(~pl.col("is_shared")).then(Field.OUTCOME).alias(Field.OUTCOME),
        pl.when("is_shared").then(fault).otherwise(Field.OUTCOME_FAULT).alias(Field.OUTCOME_FAULT),
    ).drop("use", "is_shared")
