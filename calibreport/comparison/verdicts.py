"""Keeps one right-or-wrong verdict from standing for two different answers."""

import polars as pl

from calibreport.errors import InputError
from calibreport.log.decisions.schema import Field

# Two answers may both be right. With this many, and no verdict that differs, it is a copy.
_FEWEST_COPIED = 20


def refuse_shared_verdicts(own: pl.DataFrame, other: pl.DataFrame, source: str | None) -> None:
    """The frames are parallel. `source` names what both sides take their outcomes from, if one."""
    is_verdict = own[Field.ACTUAL].is_null() & other[Field.ACTUAL].is_null()
    are_equal = (own[Field.OUTCOME] == other[Field.OUTCOME]).filter(is_verdict)
    if not are_equal.all():
        return
    is_judged = is_verdict & own[Field.OUTCOME].is_not_null() & other[Field.OUTCOME].is_not_null()
    unfit = own[Field.OUTCOME].filter(is_judged & (own[Field.PREDICTED] != other[Field.PREDICTED]))
    is_copied = unfit.sum() >= _FEWEST_COPIED and (own[Field.OUTCOME] == 0).sum() >= _FEWEST_COPIED
    if len(unfit) and (source or is_copied):
        shared = f"take right or wrong from {source}" if source else "have the same verdicts"
        raise InputError(
            f"Both sides {shared}, but their predictions differ in {len(unfit):,} of "
            f"{int(is_judged.sum()):,} checked cases, and a verdict fits only the answer that was "
            "reviewed. Give the true class, in a column named with --actual. Or give each side its "
            "own verdicts, as in --current labels=old-reviews.csv --candidate "
            "labels=new-reviews.csv, or --current correct=COL --candidate correct=COL."
        )
