"""Adding up by position, against plain Python and against the queries that Spark is given."""

from collections import Counter

import narwhals as nw
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from calibreport.log.counting import grouping
from calibreport.log.counting.grouping import Aggregates, GroupKey, grouped_by_each
from calibreport.log.decisions.clusters import cluster_numbers
from calibreport.log.decisions.values import Distinct
from calibreport.log.numbering import Numbering, distinct_rows

KINDS = {
    "text": (st.text(max_size=14), pl.String),
    "tiny": (st.integers(-128, 127), pl.Int8),
    "huge": (st.integers(-(2**63), 2**63 - 1), pl.Int64),
    "unsigned": (st.integers(0, 2**64 - 1), pl.UInt64),
    "fractions": (st.floats(allow_nan=False), pl.Float64),
    "flags": (st.booleans(), pl.Boolean),
}


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_each_value_is_listed_once_and_every_row_finds_its_own(kind, data):
    value, dtype = KINDS[kind]
    cells = data.draw(st.lists(value, max_size=30) | st.lists(value | st.none(), max_size=30)) * 2
    column = pl.Series(cells, dtype=dtype)
    distinct = Distinct(column)
    assert dict(zip(distinct.values, distinct.counts, strict=True)) == Counter(cells)
    numbering = Numbering.within_range(column, 300)
    assert numbering.values[numbering.numbers].to_list() == cells


@pytest.mark.parametrize("step", [1, 2**20, 2**44])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_values_that_come_late_or_clash_in_the_table_stay_apart(step, is_sorted):
    cells = np.random.default_rng(0).integers(0, 150_000, 300_000) * step
    for column in (pl.Series(cells), pl.Series(cells).cast(pl.String)):
        column = column.sort() if is_sorted else column
        numbering = Numbering.of(column)
        assert len(numbering.values) == len(np.unique(cells))
        assert numbering.values[numbering.numbers].equals(column)


def test_rows_with_the_same_cells_in_other_columns_are_different_rows():
    cells = ["a", "b", "", None]
    rows = pl.DataFrame([(one, other) for one in cells for other in cells] * 2, orient="row")
    numbers, distinct = distinct_rows(rows)
    assert len(distinct) == 16
    assert_frame_equal(distinct[numbers], rows)


@pytest.mark.parametrize("rows", [0, 1, 50_000])
@pytest.mark.parametrize("sums", [["amount"], ["amount", "count"]])
def test_both_ways_of_grouping_agree(monkeypatch, rows, sums):
    random = np.random.default_rng(rows)
    day = pl.Series(random.integers(-400, 400, rows), dtype=pl.Int32)
    frame = pl.DataFrame(
        {
            "trait": random.integers(0, 40, rows) * 10**7,
            "status": np.zeros(rows, np.int8),
            "day": day,
            "day_or_none": day.set(day > 300, None),
            "name": pl.Series(["a", "", None, "a long name, kept apart"])[day.abs() % 4],
            "many": pl.Series(random.integers(0, 30_000, rows)).cast(pl.String),
            "value": random.random(rows).round(2),
            "amount": random.random(rows),
            "count": random.integers(0, 3, rows).astype(float),
        }
    )
    key_sets = [
        [],
        [GroupKey("when", "day")],
        [GroupKey("value", "value")],
        [GroupKey("week", "day_or_none", lambda day: day // 7), GroupKey("who", "name")],
        [GroupKey("week", "day", lambda day: day // 7), GroupKey("who", "many")],
    ]
    arguments = key_sets, ["trait", "status"], Aggregates(sums, {"least": "amount"})

    by_position = grouped_by_each(nw.from_native(frame.lazy()), *arguments)
    monkeypatch.setattr(grouping, "is_in_memory", lambda _: False)
    by_queries = grouped_by_each(nw.from_native(frame.lazy()), *arguments)

    for ours, theirs in zip(by_position, by_queries, strict=True):
        assert_frame_equal(ours, theirs, check_row_order=False, rel_tol=1e-12)
        assert ours["amount"].sum() == pytest.approx(frame["amount"].sum())


@pytest.mark.parametrize("spelling", ["7", " 7", "7.0", "70123.00", "acme ", "NULL", None])
def test_a_cell_has_one_cluster_whatever_else_its_batch_holds(spelling):
    """Among few values it is converted in another way than among many."""
    plain = spelling and spelling.strip().partition(".")[0]
    batches = [[plain], ["x"] * 9000 + [spelling], [*(f"x{at}" for at in range(9000)), spelling]]
    columns = [pl.Series(cells, dtype=pl.String) for cells in batches]
    numbers = {cluster_numbers([column])[0][-1] for column in columns}
    assert len(numbers) == 1
    assert (numbers == {None}) == (spelling in ("NULL", None))
