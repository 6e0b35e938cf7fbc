"""Classes that their source types as numbers compare as numbers; text stays text."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pytest
from logs import json_lines, saved
from test_completions import choice, completion

from calibreport import audit

TEXT = ["12.50", "0.00000010", "100.0", "1.25"]
NUMBERS = [12.5, 1e-7, 100.0, 1.2]
FRAME = pl.DataFrame({"id": list("abcd"), "confidence": 0.9, "predicted": TEXT, "actual": NUMBERS})
DECIMALS = FRAME.with_columns(pl.col("predicted").cast(pl.Decimal(20, 8)))


def parquet():
    DECIMALS.with_columns(pl.col("actual").cast(pl.String)).write_parquet("log.parquet")
    return audit("log.parquet")


def duck():
    with duckdb.connect("log.duckdb") as connection:
        connection.from_arrow(DECIMALS.to_arrow()).create("log")
    return audit("log.duckdb")


def sqlite():
    with closing(sqlite3.connect("log.db")) as connection:
        FRAME.to_pandas().to_sql("log", connection, index=False)
    return audit("log.db")


def objects():
    return audit(pd.DataFrame(FRAME.to_dicts()).assign(predicted=list(map(Decimal, TEXT))))


def path():
    rows = [row | {"truth": [row["actual"]]} for row in FRAME.to_dicts()]
    return audit(json_lines("log.jsonl", rows), actual="truth.0")


def items():
    return audit(json_lines("log.jsonl", [{"rows": FRAME.to_dicts()}]), each="rows")


def workbook_of_labels():
    FRAME.select("id", "actual").to_pandas().to_excel("labels.xlsx", index=False, startrow=2)
    return audit(saved("log.csv", FRAME.drop("actual").write_csv()), labels="labels.xlsx")


def completions():
    records = [
        completion(choice('{"total":', text, "}"), id=text) | {"label": str(number)}
        for text, number in zip(TEXT, NUMBERS, strict=True)
    ]
    return audit(json_lines("log.jsonl", records), predicted="total")


@pytest.mark.parametrize(
    "way", [parquet, duck, sqlite, objects, path, items, workbook_of_labels, completions]
)
def test_equal_numbers_are_one_class(way):
    result = way()
    assert (result.rows.labelled, result.accuracy) == (4, 0.75)


def test_text_that_looks_like_a_number_stays_text():
    rows = [{"confidence": 0.9, "predicted": "1.10", "actual": one} for one in ("1.1", "1.10")]
    for log in (json_lines("log.jsonl", rows), saved("log.csv", pl.DataFrame(rows).write_csv())):
        assert audit(log).accuracy == 0.5
