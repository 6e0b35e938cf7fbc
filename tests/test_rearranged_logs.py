"""However a log is split, overlapped, joined or respelt, its audit is the same, or a question."""

import shutil
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import direct_ece

from calibreport import InputError, audit

SEEDS = range(60)
OPTIONS = {"threshold": 0.85, "by": "queue"}
SPELLINGS = [
    ("true", "false"),
    ("YES", "no"),
    ("1.0", "0.0"),
    ("Sí", "No"),
    ("OK", "KO"),
    ("pass", "fail"),
    ("1", "-1"),
]


@dataclass
class Changes:
    """What was done to a log. Where none of it is inherently doubtful, no question may be asked."""

    done: list
    is_doubtful: bool = False

    def note(self, change, *, is_doubtful=False):
        self.done.append(change)
        self.is_doubtful |= is_doubtful


def generated(random, changes):
    rows = int(random.choice([60, 400, 3_000]))
    stated = random.beta(5, 1.3, rows)
    shape = random.choice(["six decimals", "two decimals", "four values"])
    values = {"six decimals": stated.round(6), "two decimals": stated.round(2)}
    confidence = values.get(shape, random.choice([0.7, 0.8, 0.9, 1.0], rows))
    per_id = int(random.choice([1, 1, 1, 3]))
    seconds = np.sort(random.choice(30 * 86_400, rows, replace=False))
    log = pl.DataFrame(
        {
            "id": [f"d{number // per_id}" for number in range(rows)],
            "ts": np.datetime64("2026-11-01", "ms") + seconds.astype("timedelta64[s]"),
            "queue": random.choice(["a", "b", "c"], rows),
            "confidence": confidence,
            "correct": (random.random(rows) < confidence - 0.05).astype(np.int8),
        }
    )
    log = log.with_columns(pl.when(pl.lit(random.random(rows) < 0.8)).then("correct"))
    time = random.choice(["clock", "clock", "date", "none"])
    if time == "date":
        log = log.with_columns(pl.col("ts").dt.date())
    changes.note((rows, shape, per_id, time), is_doubtful=per_id > 1)
    return log.drop("ts") if time == "none" else log


def with_labels_apart(log, random, changes):
    if random.random() > 0.35:
        return log, {}
    labels = log.select("id", "correct").drop_nulls().sample(fraction=1, shuffle=True, seed=1)
    key = random.choice(["id", "decision_id", "own id"])
    if key != "id":
        labels = labels.rename({"id": "decision_id"})
    if key == "own id":
        labels = labels.with_columns(id=pl.format("d{}", pl.int_range(len(labels))))
    respelt(labels, random, changes).write_csv("labels.csv")
    changes.note(f"labels by {key}", is_doubtful=key == "own id")
    return log.drop("correct"), {"labels": "labels.csv"}


def exports(log, random, changes):
    if random.random() < 0.3:
        log = log.sample(fraction=1, shuffle=True, seed=2)
        changes.note("shuffled")
    cuts = [
        0,
        *sorted(random.choice(range(1, len(log)), random.integers(0, 3), replace=False)),
        len(log),
    ]
    overlap = int(random.choice([0, 0, 1, 5, len(log) // 3]))
    parts = [log[max(start - overlap, 0) : end] for start, end in pairwise(cuts)]
    changes.note((cuts, overlap))
    if overlap and random.random() < 0.4 and "correct" in log.columns:
        # The earlier export was made before the last labels came in.
        for at, (part, end) in enumerate(zip(parts[:-1], cuts[1:], strict=False)):
            is_early = pl.int_range(len(part)) < len(part) - min(overlap, end)
            parts[at] = part.with_columns(pl.when(is_early).then("correct").alias("correct"))
        changes.note("pending at first")
    return parts


def with_unrelated_columns(part, number, kinds, random):
    columns = {
        "exported_at": pl.lit(f"2027-01-0{number + 1}"),
        "row": pl.int_range(len(part)),
        "source": pl.lit(f"run {number}"),
        "latency": pl.lit(random.random(len(part))),
        "note": pl.format('said "{}", twice', "id"),
    }
    return part.with_columns(**{kind: columns[kind] for kind in kinds})


def respelt(part, random, changes):
    if "correct" in part.columns and random.random() < 0.4:
        at = random.integers(len(SPELLINGS))
        right, wrong = SPELLINGS[at]
        part = part.with_columns(
            pl.col("correct").replace_strict({1: right, 0: wrong}, default=None)
        )
        changes.note(SPELLINGS[at], is_doubtful=right == "pass" or wrong == "-1")
    if "confidence" in part.columns and random.random() < 0.3:
        percent = pl.format("{}%", (pl.col("confidence") * 100).round(4))
        part = part.with_columns(
            confidence=[percent, pl.col("confidence").cast(pl.Float32)][random.integers(2)]
        )
    if "ts" in part.columns and random.random() < 0.3:
        part = part.with_columns(pl.col("ts").cast(pl.Datetime).dt.to_string("%d %b %Y %H:%M:%S"))
    return part


def write(log, random, changes):
    """Returns the options that the files need."""
    shutil.rmtree("logs", ignore_errors=True)
    Path("logs").mkdir()
    log, options = with_labels_apart(log, random, changes)
    kinds = [
        kind
        for kind in ("exported_at", "row", "source", "latency", "note")
        if random.random() < 0.2
    ]
    changes.note(kinds, is_doubtful=bool({"source", "latency"} & set(kinds)))
    parts = [
        with_unrelated_columns(part, at, kinds, random)
        for at, part in enumerate(exports(log, random, changes))
    ]
    # In one file, a few copies cannot be told from an id's decisions that look alike by chance.
    alike_by_chance = log.select(pl.col("^(id|ts|confidence)$")).is_duplicated().any()
    if random.random() < 0.25 and not alike_by_chance:
        parts = [pl.concat(parts)]
        changes.note("in one file")
    for number, part in enumerate(parts):
        kind = random.choice(["csv", "ndjson", "parquet"])
        getattr(respelt(part, random, changes), f"write_{kind}")(f"logs/{number}.{kind}")
    return options


def check(seed):
    """Returns whether the audit asked a question."""
    random, changes = np.random.default_rng(seed), Changes([])
    log = generated(random, changes)
    options = write(log, random, changes)
    try:
        result = audit("logs", **OPTIONS, **options)
    except InputError as error:
        assert changes.is_doubtful, (changes.done, error)
        return True
    labelled = log.drop_nulls("correct")
    approved = labelled.filter(pl.col("confidence") >= 0.85)
    found = (
        result.rows.in_extract,
        result.rows.labelled,
        result.routing.approved,
        result.routing.errors,
    )
    assert found == (
        len(log),
        len(labelled),
        len(approved),
        len(approved) - approved["correct"].sum(),
    ), changes.done
    assert {one.value: one.n for one in result.segments} == dict(
        labelled["queue"].value_counts().rows()
    )
    if len(result.strata) == 1 and not result.strata_split_by:
        assert result.ece == pytest.approx(
            direct_ece(labelled["confidence"], labelled["correct"]), abs=1e-6
        )
    return False


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_figures_or_a_question(seed):
    check(seed)
