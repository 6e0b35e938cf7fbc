"""Labels that are late or one-sided, and changes within the period."""

import numpy as np
import polars as pl
import pytest
from logs import question, table
from pytest import approx
from support import codes

from benchmarks.real_logs import DECEMBER, as_of_the_third, month
from calibreport import Report, audit


def log_of(**options):
    return month(np.random.default_rng(0), **options)


def without_labels(log, is_hidden):
    return log | {"correct": np.where(is_hidden, np.nan, log["correct"])}


def test_selective_labels_give_a_range_that_holds_both_extremes():
    log = as_of_the_third(log_of(), 14, 3)
    result = audit(log, threshold=0.85)
    approved = log["correct"][log["confidence"] >= 0.85]
    fewest, most = (approved == 0).mean(), (approved != 1).mean()
    low, high = result.routing.error_interval
    assert fewest - 0.015 < low < fewest < most < high < most + 0.015
    assert (result.routing.error_rate, result.ece, result.labels_needed) == (None, None, None)
    assert result.missing_labels.days_to_wait == 11


def test_a_fault_that_holds_either_way_is_still_reported():
    result = audit(as_of_the_third(log_of(shift=-3), 8, 3))
    assert result.missing_labels.selection == "delay"
    assert (result.answer.code, result.remedy.map) == ("no", None)
    assert "miscalibrated" in codes(result, "critical")


def test_only_confirmations_prove_nothing():
    log = log_of()
    result = audit(without_labels(log, log["correct"] == 0))
    assert (result.verdict, result.missing_labels.selection) == ("inconclusive", "only_good_news")


def test_a_bad_system_with_a_random_sample_is_not_taken_for_one_sided():
    log = log_of(shift=-3)
    result = audit(without_labels(log, np.arange(12_000) % 10 > 0))
    assert (result.verdict, result.missing_labels.selection) == ("misleading", None)


@pytest.mark.parametrize(("first", "last"), [(0, 5), (10, 14), (26, 30)])
def test_days_without_labels_are_named_and_leave_the_figures(first, last):
    log = log_of()
    day = (log["ts"] - DECEMBER).astype(int)
    is_hidden = (day >= first) & (day <= last)
    result = audit(without_labels(log, is_hidden), threshold=0.85)
    rest = audit(pl.DataFrame(log).filter(~is_hidden), threshold=0.85)
    assert result.answer.code == "yes"
    assert f"{first + 1} Dec to {last + 1} Dec" in result.answer.text
    assert (result.ece, result.routing.approved_total) == (rest.ece, rest.routing.approved_total)


def test_settling_counts_old_blanks_as_good_and_leaves_young_rows_out():
    log = table(
        "log.csv",
        "id,date,probability a,2026-10-01,0.1 b,2026-10-02,0.6 c,2026-12-20,0.1 d,2026-12-21,0.9",
    )
    bad_news = table("chargebacks.csv", "id b d")
    result = audit(log, labels=bad_news, settled_after=30, as_of="2026-12-31")
    assert (result.rows.labelled, result.rows.outside, result.accuracy) == (2, 2, 1)
    assert "up to 1 December 2026" in result.answer.text
    assert audit(log, labels=bad_news, settled_after=0).rows.labelled == 4
    assert audit(log, labels=bad_news, settled_after=1).rows.labelled == 3


def complaints(shift=0.0, delay=0.001):
    """A log without outcomes, and its errors with the days on which they were reported."""
    log = pl.DataFrame(log_of(shift=shift)).with_row_index("id")
    days = np.random.default_rng(1).exponential(delay, len(log)).astype(int)
    errors = log.with_columns(label_time=log["ts"].to_numpy() + days).filter(correct=0)
    return log.drop("correct"), errors


@pytest.mark.parametrize(
    ("lack", "damage"),
    [
        (None, lambda errors: errors),
        ("no_bad_news", lambda errors: errors.head(0)),
        (
            "unmatched",
            lambda errors: errors.with_columns(pl.col("id") * (1 + pl.col("id") % 2 * 99)),
        ),
        ("dries_up", lambda errors: errors.filter(pl.col("ts").dt.day() < 22)),
    ],
)
def test_settling_proves_nothing_on_a_broken_feed(lack, damage):
    log, errors = complaints()
    damage(errors).select("id").write_csv("complaints.csv")
    result = audit(log, labels="complaints.csv", settled_after=0, threshold=0.85)
    assert (result.silence and result.silence.lack) == lack
    assert result.answer.code == ("too_early" if lack else "yes")
    assert (result.routing.certified_threshold is None) == bool(lack)
    assert codes(result, "warning") == ({"bad_news_missing"} if lack else set())


def test_bad_news_of_other_periods_is_no_broken_feed():
    log, errors = complaints(shift=1)
    ids = pl.concat([errors.select(pl.col("id") + 10**6 * month) for month in range(4)])
    ids.write_csv("complaints.csv")
    result = audit(log, labels="complaints.csv", settled_after=0)
    assert (result.silence, result.verdict) == (None, "needs_attention")


@pytest.mark.parametrize(
    ("as_of", "lack"), [("2027-01-08", "settled_too_soon"), ("2027-06-01", None)]
)
def test_the_delays_of_bad_news_show_that_it_has_not_settled(as_of, lack):
    log, errors = complaints(shift=-0.6, delay=20)
    known = errors.filter(pl.col("label_time").cast(pl.String) <= as_of).select("id", "label_time")
    known.write_csv("complaints.csv")
    result = audit(log, labels="complaints.csv", settled_after=7, as_of=as_of)
    assert (result.silence and result.silence.lack) == lack


def test_a_few_labelled_days_do_not_answer_for_the_month():
    log = log_of()
    result = audit(without_labels(log, log["ts"] > DECEMBER + 3))
    assert (result.answer.code, result.routing.certified_threshold) == ("too_early", None)


@pytest.mark.parametrize(("delays", "words"), [((14, 3), "sooner"), ((3, 14), "later")])
def test_the_report_says_which_outcome_is_late(delays, words):
    result = audit(as_of_the_third(log_of(), *delays))
    assert any(f"Errors seem to be reported {words}" in one.text for one in result.findings)


def test_the_known_errors_alone_can_miss_the_target():
    log = log_of()
    result = audit(without_labels(log, log["correct"] == 1), threshold=0.85, target_error=0.02)
    assert "over_target" in codes(result, "critical")


def test_settling_needs_times():
    assert "--time" in question({"confidence": [0.9], "correct": [None]}, settled_after=7)


def test_advice_after_a_change_is_that_of_the_days_since():
    log = log_of(shift=-1, last_days=10, rows=40_000)
    options = {"threshold": 0.85, "target_error": 0.08}
    whole, later = audit(log, **options), audit(log, since="2026-12-22", **options)
    assert whole.onset.first_day == "2026-12-22"
    assert whole.routing.certified_threshold == later.routing.certified_threshold is not None
    assert whole.routing.at(0.9).error_rate == approx(later.routing.at(0.9).error_rate)
    assert whole.periods[-1].certified_threshold == later.routing.certified_threshold
    assert whole.routing.error_rate < later.routing.error_rate
    assert whole.remedy.map is None


def test_a_repair_is_dated_but_is_no_warning():
    log = log_of()
    worse = log_of(shift=-1)["correct"]
    result = audit(log | {"correct": np.where(log["ts"] < DECEMBER + 6, worse, log["correct"])})
    assert "changed_within_period" in codes(result, "info")


@pytest.mark.parametrize("lang", ["en", "es"])
@pytest.mark.parametrize(
    "log",
    [
        as_of_the_third(log_of(), 14, 3),
        log_of(shift=-1.5, last_days=4),
        without_labels(log_of(), log_of()["ts"] > DECEMBER + 3),
    ],
    ids=["selective", "changed", "few days"],
)
def test_every_section_renders(log, lang):
    by_queue = log | {"queue": np.arange(12_000) % 3}
    report = Report(audit(by_queue, by="queue", threshold=0.85, month="2026-12", lang=lang))
    sections = ("summary", "calibration", "routing", "changes", "segments", "labels", "appendix")
    html = "".join(getattr(report, name)().html for name in sections) + report.markdown()
    assert report.audit.findings[0].action in html
    assert "None" not in html
