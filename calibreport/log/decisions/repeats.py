"""Counts a repeated row once. Hashes find the few candidates; only those are compared."""

from collections.abc import Sequence
from itertools import pairwise

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from calibreport.log.decisions.conversion import OTHER_PREFIX
from calibreport.log.decisions.schema import Status
from calibreport.log.decisions.screening import Frame, millionths

Hashes = NDArray[np.uint64]
_HASHES_AT_A_TIME = 2_000_000
# Exports differ in their precision: float32, or four decimals.
_SAME_CONFIDENCE = 6e-5
_NOT_IDENTIFYING = {"stated", "outcome", "label_time", "label", "place", "status"}


def hashes(decisions: pl.DataFrame) -> list[pl.Series]:
    """Hashes that are equal for rows that may be repeats, or that share a label meant for one. Null for neither."""
    if "id" not in decisions.columns:
        return []
    identity = pl.col("id").hash()
    for seed, name in enumerate(("question", "model"), start=2):
        identity = identity ^ pl.col(name).hash(seed) if name in decisions.columns else identity
    candidates = {"identity": pl.when(pl.col("id").is_not_null()).then(identity)}
    if "label" in decisions.columns:
        candidates["label"] = pl.when(pl.col("label").is_not_null()).then(pl.col("label").hash())
    return decisions.select(**candidates).get_columns()


def sorted_hashes(decisions: pl.DataFrame) -> Hashes:
    found: list[Hashes] = [column.drop_nulls().to_numpy() for column in hashes(decisions)]
    joined = np.concatenate(found) if found else np.empty(0, np.uint64)
    joined.sort()
    return joined


def repeated_hashes(batches: Sequence[Hashes]) -> Hashes:
    """The hashes that occur twice among sorted batches. Works a range at a time, to need no second copy of them."""
    ranges = sum(map(len, batches)) // _HASHES_AT_A_TIME + 1
    edges = np.array([step * 2**64 // ranges for step in range(ranges)], dtype=np.uint64)
    cuts = [list(pairwise([*np.searchsorted(batch, edges), len(batch)])) for batch in batches]
    repeated = []
    for step in range(ranges):
        joined = np.concatenate(
            [
                edges[:0],
                *(batch[slice(*cut[step])] for batch, cut in zip(batches, cuts, strict=True)),
            ]
        )
        joined.sort()
        repeated.append(joined[1:][joined[1:] == joined[:-1]])
    return np.concatenate(repeated)


def are_suspect(decisions: pl.DataFrame, repeated: Hashes) -> pl.Series:
    suspect = np.zeros(len(decisions), dtype=bool)
    for column in hashes(decisions):
        values = column.fill_null(0).to_numpy()
        order = np.argsort(values)  # Searching in order keeps to the cache.
        nearest = repeated[np.searchsorted(repeated, values[order]).clip(max=len(repeated) - 1)]
        suspect[order] |= nearest == values[order]
    return pl.Series(suspect)


def settled(decisions: Frame, file: nw.Expr) -> Frame:
    """One row for each decision, with the number of its `copies`. Every row must have an id.

    Rows are one decision if they agree on all that the audit reads except the outcome. Another column keeps them
    apart only if it does so within one file, between rows that are both labelled or both pending. So a column that
    names the task is respected, and one that holds the export's date or the review's status is not.
    """
    columns = decisions.collect_schema().names()
    others = [name for name in columns if name.startswith(OTHER_PREFIX)]
    keys = [name for name in columns if name not in _NOT_IDENTIFYING and name not in others]
    outcome, time, stated = nw.col("outcome"), nw.col("label_time"), nw.col("stated")
    decisions = decisions.with_columns(least=stated.min().over(keys))
    decisions = decisions.with_columns(
        rounded=millionths(
            nw.when(stated - nw.col("least") < _SAME_CONFIDENCE).then("least").otherwise(stated)
        )
    )
    keys.append("rounded")
    if others:
        variety = (
            decisions.with_columns(file=file, pending=outcome.is_null())
            .group_by(*keys, "file", "pending")
            .agg(nw.col(others).n_unique())
            .select(nw.col(others).max())
            .collect(backend="polars")
        )
        keys += [name for name in others if (variety[name][0] or 0) > 1]
    if "label_time" in columns:
        decisions = decisions.with_columns(label_time=nw.when(~outcome.is_null()).then(time))
        decisions = decisions.with_columns(latest=time.max().over(keys))
        decisions = decisions.with_columns(
            outcome=nw.when(nw.col("latest").is_null() | (time == nw.col("latest"))).then(outcome)
        )
    kept = [name for name in ("stated", "place", "label") if name in columns]
    merged = decisions.group_by(keys).agg(
        nw.col(kept).min(), least=outcome.min(), outcome=outcome.max(), copies=nw.len()
    )
    merged = merged.with_columns(
        outcome=_overruled(nw.col("least") != outcome, Status.CONTRADICTION)
    )
    if "label" in columns:
        is_shared = ~nw.col("label").is_null() & (nw.len().over("label") > 1)
        merged = merged.with_columns(outcome=_overruled(is_shared, Status.SHARED_LABEL))
    return merged


def share_an_id(decisions: pl.DataFrame, *also: str) -> pl.Series:
    """Which settled decisions have the id, question and model of another, and the same in the columns `also`."""
    return (
        decisions.select(
            name for name in ("id", "question", "model", *also) if name in decisions.columns
        ).is_duplicated()
        & decisions["id"].is_not_null()
    )


def _overruled(condition: nw.Expr, status: Status) -> nw.Expr:
    return nw.when(condition).then(nw.lit(int(status), nw.Int8)).otherwise(nw.col("outcome"))
