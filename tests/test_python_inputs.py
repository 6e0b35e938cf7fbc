"""Arrays in any role, and the tables that Python programs hold, as the log and as the labels."""

import sqlite3
from collections import namedtuple
from dataclasses import make_dataclass

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from logs import asks, question
from support import figures, make_log

from calibreport import InputError, Parameters, audit, read_log

LOG = make_log(200, overconfidence=0.1)
P, Y = LOG["confidence"], LOG["correct"]
ARRAYS = {
    "list": pl.Series.to_list,
    "numpy": pl.Series.to_numpy,
    "pandas": pl.Series.to_pandas,
    "Polars": pl.Series.clone,
    "Arrow": lambda series: pa.chunked_array([series.to_arrow()]),
}


def database_rows(frame):
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    frame.to_pandas().to_sql("log", connection, index=False)
    return connection.execute("SELECT * FROM log")


TABLES = {
    "pandas": pl.DataFrame.to_pandas,
    "Arrow table": pl.DataFrame.to_arrow,
    "Arrow reader": lambda frame: frame.to_arrow().to_reader(max_chunksize=30),
    "DuckDB": lambda frame: duckdb.connect().from_arrow(frame.to_arrow()),
    "dicts": lambda frame: frame.to_pandas().to_dict("records"),
    "named tuples": lambda frame: map(namedtuple("Row", frame.columns)._make, frame.rows()),
    "dataclasses": lambda frame: [*map(make_dataclass("Row", frame.columns), *frame)],
    "database rows": database_rows,
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_roles_as_arrays_alone_and_beside_a_frame(kind):
    as_array = ARRAYS[kind]
    log = LOG.select("ts", "queue", probability=P, outcome=Y)
    expected = figures(audit(log, by="queue"))
    arrays = {"probability": as_array(P), "outcome": as_array(Y)}
    alone = audit(**arrays, time=as_array(LOG["ts"]), by={"queue": as_array(LOG["queue"])})
    assert figures(alone) == expected
    assert figures(audit(log.select("ts", "queue"), **arrays, by=["queue"])) == expected


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_is_a_log_or_its_labels(kind):
    as_table = TABLES[kind]
    result = audit(as_table(LOG.drop("correct")), labels=as_table(LOG.select("id", "correct")))
    assert figures(result) == figures(audit(LOG))


def test_classes_as_arrays():
    result = audit(confidence=[0.5, 0.5], predicted=["a", "b"], actual=np.array(["a", "c"]))
    assert (result.accuracy, result.ece) == (0.5, 0)


def test_a_matrix_of_one_column_is_an_array():
    result = audit(probability=np.full((2, 1), 0.5), outcome=pd.DataFrame({"y": [1, 0]}))
    assert (result.rows.labelled, result.ece) == (2, 0)


def test_an_array_leaves_the_frames_column_of_its_name_free():
    result = audit(LOG.to_dicts(), confidence=P / 2, route_on="confidence")
    expected = audit(LOG.with_columns(half=P / 2), confidence="half", route_on="confidence")
    assert figures(result) == figures(expected)


def test_a_list_beside_a_frame_is_names_or_values():
    by_values = audit(LOG.drop("queue"), by=LOG["queue"].to_list())
    assert {one.value for one in by_values.segments} == set(LOG["queue"])
    assert "Did you mean 'queue'" in question(LOG, by=["qeue"])
    assert asks(question(LOG, by=["a", "a"]), "200 rows", "2 values")


def test_arrays_that_do_not_pair_are_refused():
    frame = LOG.to_pandas()
    assert asks(question(probability=P, outcome=Y[1:]), "probability has 200", "outcome has 199")
    assert asks(question(frame, correct=Y[1:]), "200 rows", "199 values")
    assert "different orders" in question(frame, correct=frame["correct"][::-1])
    early, late = frame[1:101], frame[100:]
    assert "different indexes" in question(early["confidence"], late["correct"])
    assert audit(pd.Series(P[100:]), late["correct"]).accuracy == Y[100:].mean()


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (["log.csv"], {"correct": Y}, "beside a local dataframe"),
        (["log.csv"], {"confidence": P}, "beside a file"),
        ([LOG, "correct"], {}, "two arrays are expected"),
        ([P, Y], {"correct": Y}, "given twice"),
        ([P.to_pandas()], {}, "by their roles"),
        ([P], {}, "by their roles"),
        ([pa.chunked_array([[0.5]])], {}, "by their roles"),
        ([LOG], {"labels": Y.to_list()}, "as the labels"),
        ([LOG], {"labels": [LOG.to_pandas()]}, "as the labels"),
        ([LOG], {"correct": {"a": 1}}, "must be an array"),
        ([[{"confidence": 2**70}]], {}, "as text"),
    ],
)
def test_misplaced_arguments_get_a_remedy(data, options, expected):
    assert expected in question(*data, **options)


def test_an_audit_is_not_repeated_without_the_labels_that_it_had_in_memory(log):
    stored = audit(log, labels=LOG.select("id", "correct"), labels_only=True).parameters.chosen()
    with pytest.raises(InputError, match="came from a program"):
        read_log(Parameters.of(stored))
