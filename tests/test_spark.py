"""Real local Spark gives the audit that the same log gives as a file."""

import numpy as np
import polars as pl
import pytest
from support import figures, make_log

from calibreport import InputError, audit

pytestmark = pytest.mark.spark


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Asia/Tokyo",
    }
    settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


def assert_same(first, second):
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        first, second = list(first.values()), [second[name] for name in first]
    if isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    else:
        assert first == pytest.approx(second, abs=1e-8)


def messy_log():
    row = pl.int_range(40_000)
    log = make_log(40_000, overconfidence=0.04).with_columns(
        pl.col("ts").dt.replace_time_zone("UTC"),
        confidence=pl.when(row % 1_000 == 0)
        .then(1.5)
        .otherwise(pl.col("confidence") * (1 - row * 1e-9)),
        correct=pl.when((pl.col("confidence") < 0.85) | (row % 5 == 0)).then("correct"),
        queue=pl.when(row % 50 > 0).then("queue"),
        amount=row % 7,
    )
    return pl.concat([log, log.tail(500).with_columns(correct=None)])


@pytest.mark.parametrize(
    "options",
    [
        {"by": "queue", "threshold": 0.9},
        {
            "month": "2026-12",
            "timezone": "America/New_York",
            "weight": "amount",
            "where": "queue=España",
        },
        {
            "probability": "confidence",
            "outcome": "correct",
            "top_label": True,
            "count": "amount",
            "bins": 7,
        },
    ],
)
def test_same_as_a_file(spark, tmp_path, options):
    messy_log().write_parquet(path := tmp_path / "log.parquet")
    assert_same(
        figures(audit(spark.read.parquet(str(path)), **options)), figures(audit(path, **options))
    )


def test_text_columns_and_a_saved_report(spark, tmp_path):
    random = np.random.default_rng(0)
    log = (
        make_log()
        .drop("correct", "id")
        .with_columns(
            predicted=random.choice(["Cat", "dog"], 600),
            actual=random.choice(["cat", "dog", ""], 600),
        )
    )
    log.write_csv(path := tmp_path / "log.csv")
    result = audit(frame := spark.read.csv(str(path), header=True), month="2026-12")
    assert_same(figures(result), figures(audit(path, month="2026-12")))
    assert result.save().pdf.exists()
    with pytest.raises(InputError, match="covers 2026-11-01"):
        audit(frame, month="2020-01")
