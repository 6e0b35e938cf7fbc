"""The Tally's sample: whole under its bounds, fair over them, and the same in any order."""

import numpy as np
import polars as pl
import pytest
from support import make_log

from calibreport import audit
from calibreport.analysis.weighting import Weighting
from calibreport.log.counting import sample as drawing
from calibreport.log.formats import frames
from calibreport.statistics.rates import TAIL, rate


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(drawing, "MOST_LABELLED", 500)
    monkeypatch.setattr(drawing, "MOST_PENDING", 200)


def partly_labelled(rows):
    return make_log(rows).with_columns(correct=pl.when(pl.int_range(rows) % 3 > 0).then("correct"))


def queue_table(log, **options):
    tally = audit(log, **options).tally
    (column,) = [one for one in tally.sample.columns if one.name == "queue"]
    segmentation = tally.sample.segmentation(column)
    return tally, segmentation, Weighting(tally).by_segment(segmentation)


def test_under_its_bounds_a_sampled_column_gives_the_table_of_by():
    log = partly_labelled(2_000).with_columns(w=pl.int_range(2_000) % 5)
    tally, sampled, _ = queue_table(log, by="queue", weight="w")
    (counted,) = tally.segmentations
    assert tally.sample.is_whole
    assert sampled.values == counted.values
    for name in ("count", "weight", "weight_squared", "stated"):
        first, second = (
            np.bincount(one.key * 4 + one.outcome, getattr(one, name) * one.approved)
            for one in (sampled.cells, counted.cells)
        )
        assert first == pytest.approx(second)


@pytest.mark.parametrize("dropped", [[], ["id"], ["id", "ts"]])
@pytest.mark.usefixtures("small_bounds")
def test_over_its_bounds_it_is_scaled_up_and_order_and_batches_change_nothing(dropped, monkeypatch):
    log = partly_labelled(3_000).drop(dropped)
    tally, _, table = queue_table(log)
    sums = table.sums()
    assert not tally.sample.is_whole
    assert len(tally.sample.cells) <= 700
    assert (sums.count.sum(), sums.labelled_count.sum()) == pytest.approx((3_000, 2_000))
    assert 350 < sums.effective_labels().sum() < 510

    monkeypatch.setattr(frames, "BATCH_ROWS", 700)
    monkeypatch.setattr("calibreport.log.batches.BATCH_ROWS", 700)
    _, _, other = queue_table(log.reverse())
    assert other.cells.key.tolist() == table.cells.key.tolist()
    assert other.cells.stated == pytest.approx(table.cells.stated)


@pytest.mark.usefixtures("small_bounds")
def test_a_coarse_log_without_ids_stays_whole():
    log = make_log(5_000).select("queue", "correct", pl.col("confidence").round(1))
    tally, _, table = queue_table(log)
    assert tally.sample.is_whole
    assert rate(table.sums(), TAIL).estimate == pytest.approx(log["correct"].mean())
    assert table.sums().effective_labels().sum() == 5_000


def test_there_is_none_with_nothing_to_search():
    assert audit(make_log(200).drop("queue")).tally.sample is None
    tally = audit(make_log(200), no_search=True).tally
    assert (tally.sample, tally.clusters) == (None, [])


@pytest.mark.usefixtures("small_bounds")
def test_clusters_and_long_texts_do_not_depend_on_the_batches(monkeypatch):
    """Twenty batches are more than the sample holds before it drops the displaced rows."""
    monkeypatch.setattr("calibreport.log.counting.clusters.MAX_EXACT_CLUSTERS", 1_000)
    row = pl.int_range(6_000)
    log = partly_labelled(6_000).with_columns(
        customer=pl.format("c{}", row // 2),
        shop=pl.when(row % 7 > 0).then(pl.format("a shop with a long name, {} ", row % 40)),
        size=row / 7 + 0.01,
        tries=row % 5,
    )
    whole = audit(log).tally
    monkeypatch.setattr(frames, "BATCH_ROWS", 300)
    monkeypatch.setattr("calibreport.log.batches.BATCH_ROWS", 300)
    parts = audit(log.reverse()).tally

    assert parts.sample.cells.stated == pytest.approx(whole.sample.cells.stated)
    for one, other in zip(whole.sample.columns, parts.sample.columns, strict=True):
        assert (one.values, one.code.tolist()) == (other.values, other.code.tolist())
    for one, other in zip(whole.clusters, parts.clusters, strict=True):
        assert one.cluster.tolist() == other.cluster.tolist()
        assert one.hits == pytest.approx(other.hits)
        assert (one.count.sum(), one.hits.sum()) == (6_000, log["correct"].sum())
    values = {one.column: len(set(one.cluster)) for one in parts.clusters}
    assert (values["shop"], values["size"], values["tries"]) == (41, 1, 5)
    assert 1_000 < values["customer"] < 3_000  # So many values share groups.


@pytest.mark.parametrize("pending_last", [False, True])
@pytest.mark.usefixtures("small_bounds")
def test_pending_decisions_that_come_all_at_once_change_nothing(pending_last, monkeypatch):
    log = partly_labelled(6_000)
    whole = audit(log).tally.sample
    monkeypatch.setattr(frames, "BATCH_ROWS", 900)
    monkeypatch.setattr("calibreport.log.batches.BATCH_ROWS", 900)
    parts = audit(log.sort("correct", nulls_last=pending_last)).tally.sample
    assert len(parts.cells) == 700
    assert parts.cells.stated == pytest.approx(whole.cells.stated)


@pytest.mark.parametrize("amounts", [{}, {"weight": "w"}, {"count": "n"}])
@pytest.mark.parametrize("customers", [40, 5_000])
def test_the_sums_of_each_cluster_are_those_of_its_rows(customers, amounts):
    """Text with few values is grouped as it is spelt, and some sums follow from others."""
    row = pl.int_range(10_000)
    spelling = pl.Series(["", " ", ".0"]).gather(np.arange(10_000) % 3)
    log = make_log(10_000).with_columns(number=row % customers, w=row % 4 + 0.5, n=row % 3 + 1)
    log = log.with_columns(customer=pl.col("number").cast(pl.String) + spelling)
    tally = audit(log.drop("number"), **amounts).tally
    (clusters,) = [one for one in tally.clusters if one.column == "customer"]

    y, p = log["correct"].cast(pl.Float64).to_numpy(), log["confidence"].to_numpy()
    w = log["w"].to_numpy() if "weight" in amounts else 1.0
    n = log["n"].to_numpy() if "count" in amounts else 1.0
    terms = {"hits": w * y, "stated_squared": w * p**2, "residual_squared": (w * (y - p)) ** 2}
    _, position = np.unique(clusters.cluster, return_inverse=True)
    for name, term in terms.items():
        expected = np.sort(np.bincount(log["number"], n * term))
        found = np.sort(np.bincount(position, getattr(clusters, name)))
        assert found == pytest.approx(expected, abs=1e-9)
    assert set(tally.sample.clusters["customer"]) == set(clusters.cluster)
