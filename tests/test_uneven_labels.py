"""Labels that favour some kind of decision, in ways that the counts reveal."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support import codes, groups, make_log

from calibreport import audit


@pytest.mark.parametrize("top_label", [False, True])
def test_reviewing_every_alert_but_few_of_the_rest(top_label):
    probability, outcome = groups((0.05, 54, 126, 8_820), (0.95, 950, 50))
    result = audit({"probability": probability, "outcome": outcome}, top_label=top_label)
    assert (result.ece, result.routing.error_rate, result.routing.certified_threshold) == (
        0.225,
        0.275,
        None,
    )
    assert [(stratum.low, stratum.high) for stratum in result.strata] == [(0, 0.95), (0.95, 1)]


@pytest.mark.parametrize(
    "options",
    [
        {"by": np.repeat(["a", "b"], [2_000, 8_000])},
        {"time": np.repeat(["2026-12-01", "2026-12-09"], [2_000, 8_000]), "month": "2026-12"},
    ],
)
def test_one_part_checked_far_more_than_another(options):
    result = audit(*groups((0.97, 1_960, 40), (0.97, 128, 32, 7_840)), **options)
    assert (result.routing.error_rate, result.routing.certified_threshold) == (0.164, None)
    assert (result.ece, result.verdict, result.remedy.map) == (0.134, "misleading", None)
    assert all(month.ece == result.ece for month in result.periods)
    assert "uneven_labels" in codes(result)


def test_a_segment_without_labels_is_unknown():
    result = audit(
        *groups((0.97, 1_960, 40), (0.97, 0, 0, 8_000)), by=np.repeat(["a", "b"], [2_000, 8_000])
    )
    assert (result.verdict, result.unknown_share, result.routing.certified_threshold) == (
        "inconclusive",
        0.8,
        None,
    )


def test_labels_that_merely_lag_leave_the_plain_strata():
    log = make_log(8_000, start="2025-03-01", days=31)
    is_in = pl.int_range(8_000) % 31 >= pl.col("ts").dt.day()
    assert audit(log.with_columns(correct=pl.when(is_in).then("correct"))).strata_split_by is None


def test_labels_that_follow_the_confidence_while_routing_looks_elsewhere():
    result = audit(*groups((0.6, 1_200, 800), (0.95, 56, 24, 7_920)), route_on=np.full(10_000, 0.9))
    assert (result.ece, result.mean_confidence) == (0.2, 0.88)


def test_reviewing_the_heavy_decisions_first():
    confidence, correct = groups((0.97, 990, 10), (0.97, 140, 40, 8_820))
    result = audit(confidence, correct, weight=np.repeat([20, 1], [1_000, 9_000]))
    assert result.routing.error_rate == approx((200 + 2_000) / 29_000)


def test_heavy_decisions_that_escape_the_labels_widen_the_interval():
    confidence, correct = groups((0.98, 296, 4, 19_660), (0.98, 0, 0, 40))
    routing = audit(confidence, correct, weight=np.repeat([1, 500], [19_960, 40])).routing
    assert routing.certified_threshold is None
    assert routing.error_interval[1] > 0.5


def test_a_small_checked_part_neither_condemns_nor_corrects_the_whole():
    result = audit(*groups((0.6, 200, 800), (0.95, 0, 0, 9_000)))
    assert (result.verdict, result.remedy.map) == ("inconclusive", None)
    assert "10% of all" in next(
        finding.text for finding in result.findings if finding.code == "bucket_gap"
    )


def test_no_threshold_is_advised_on_a_lucky_top_end():
    advised = []
    for random in map(np.random.default_rng, range(40)):
        result = audit(random.uniform(0.85, 1, 500), random.random(500) < 0.8, threshold=0.85)
        advised.append(any("Raise the threshold" in finding.action for finding in result.findings))
    assert np.mean(advised) <= 0.05
