"""Turns a batch of cells into typed decisions."""

import polars as pl

from calibreport.log.columns.layout import SEGMENT_PREFIX, Layout
from calibreport.log.decisions.times import Clock
from calibreport.log.decisions.values import (
    as_amount,
    as_class,
    as_id,
    as_key,
    as_share,
    as_text,
    by_distinct,
)
from calibreport.options.parameters import Parameters

OTHER_PREFIX = "other:"


def typed_decisions(
    batch: pl.DataFrame, layout: Layout, parameters: Parameters, clock: Clock
) -> pl.DataFrame:
    """All that `screening` needs except the outcome. Unreadable values become null, and are judged there."""
    decisions = {name: batch[name] for name in ("place", "fault")}
    decisions["stated"] = as_share(batch["stated"], float(parameters.scale))
    if "route_on" in batch.columns:
        decisions["route"] = as_share(batch["route_on"], float(parameters.scale))
    if amounts := {"weight", "count"} & {*batch.columns}:
        decimal_comma = batch["stated"].dtype == pl.String and bool(
            batch["stated"].str.contains(r"^\s*\d*,").any()
        )
        decisions |= {name: as_amount(batch[name], decimal_comma=decimal_comma) for name in amounts}
    if "time" in batch.columns:
        decisions["day"] = clock.read(batch["time"]).cast(pl.Date).cast(pl.Int32)
    if "label_time" in batch.columns:
        decisions["label_time"] = Clock("UTC", None).read(batch["label_time"])
    if "id" in batch.columns:
        decisions["id"] = as_id(batch["id"])
    if "predicted" in batch.columns:
        decisions["predicted"] = by_distinct(batch["predicted"], as_class)
    for name in batch.columns:
        if name in ("question", "model", "kind"):
            decisions[name] = by_distinct(batch[name], as_key)
        elif name.startswith(SEGMENT_PREFIX):  # Tidied after aggregation, where they are far fewer.
            decisions[name] = as_text(batch[name])
        elif name.startswith(OTHER_PREFIX):
            decisions[name] = as_text(batch[name]).fill_null("").hash()
    for name in layout.filters:
        accepted = as_key(
            pl.Series([value for column, value in parameters.where if column == name])
        )
        wanted = by_distinct(batch[f"where:{name}"], as_key).is_in(accepted.to_list())
        decisions["wanted"] = wanted & decisions["wanted"] if "wanted" in decisions else wanted
    return pl.DataFrame(decisions)
