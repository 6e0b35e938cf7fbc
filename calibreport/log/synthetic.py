"""The demo's synthetic log: high accuracy, and an overconfident band just above the threshold."""

from pathlib import Path

import numpy as np
import polars as pl

from calibreport.errors import InputError

_ROWS = 36_000
_QUEUES = ["billing", "delivery", "refunds", "technical"]


def demo_log() -> pl.DataFrame:
    """Six months of ticket routing. In December, the band from 0.85 to 0.90 and refunds go bad."""
    random = np.random.default_rng(12)
    seconds = np.sort(random.integers(0, 184 * 86_400, _ROWS))
    time = np.datetime64("2026-07-01", "ms") + seconds.astype("timedelta64[s]")
    queue = random.choice(_QUEUES, _ROWS, p=[0.35, 0.3, 0.15, 0.2])
    is_easy = random.random(_ROWS) < 0.62
    confidence = np.where(
        is_easy, random.beta(45, 1, _ROWS), 0.3 + 0.7 * random.beta(5, 1.5, _ROWS)
    ).round(3)
    in_band = (confidence >= 0.85) & (confidence <= 0.9)
    in_december = time >= np.datetime64("2026-12-01")
    shortfall = np.where(in_december, 0.16 * in_band + 0.11 * (queue == "refunds"), 0.02 * in_band)
    correct = random.random(_ROWS) < confidence - shortfall
    log = pl.DataFrame({"ts": time, "queue": queue, "confidence": confidence, "correct": correct})
    is_labelled = pl.Series(random.random(_ROWS) < 0.9)
    return log.select(
        pl.format("t-{}", pl.int_range(1, _ROWS + 1)).alias("id"),
        "ts",
        "queue",
        "confidence",
        pl.when(is_labelled).then("correct").alias("correct"),
    )


def write_demo_log(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists, and was left alone. Choose a new name.")
    with path.open("xb") as file:
        demo_log().write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%SZ")
