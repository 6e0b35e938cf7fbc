"""Where it fails, and what changed."""

import numpy as np
import polars as pl
import pytest
from support import codes, groups, make_log, visible_text

from calibreport import InputError, Report, audit


def month(name, *specifications):
    confidence, correct = groups(*specifications)
    days = np.datetime64(f"{name}-01") + np.random.default_rng(0).integers(0, 30, len(correct))
    return pl.DataFrame({"date": days, "confidence": confidence, "correct": correct})


def changes(result):
    return {
        change.measure: change.direction for change in result.comparison.changes if change.direction
    }


def test_opposite_errors_cancel_in_the_total_but_not_on_the_first_page():
    confidence, correct = groups((0.8, 1_400, 600), (0.8, 1_800, 200))
    result = audit(confidence, correct, by={"country": np.repeat(["ES", "PT"], 2_000)})
    assert (result.ece, [one.flagged for one in result.segments]) == (0, [True, True])
    assert "overconfident for country “ES” and underconfident for country “PT”" in visible_text(
        Report(result).summary().html
    )


def test_a_threshold_that_is_safe_overall_can_fail_in_a_segment():
    confidence, correct = groups((0.97, 19_500, 500), (0.97, 400, 100))
    result = audit(
        confidence,
        correct,
        by=np.repeat(["big", "small"], [20_000, 500]),
        threshold=0.9,
        target_error=0.05,
    )
    assert result.routing.error_interval[1] < 0.05
    assert "segment_threshold" in codes(result, "critical")
    assert "segment “small”, 20% of the decisions that go through" in visible_text(
        Report(result).summary().html
    )


def test_thousands_of_segments_give_a_short_report_with_the_worst_first():
    random = np.random.default_rng(0)
    shop, p = np.arange(300_000) % 3_000, random.beta(6, 1, 300_000)
    result = audit(p, random.random(300_000) < p - 0.4 * (shop == 1_234), by={"shop": shop})
    assert (
        [one.value for one in result.segments if one.flagged]
        == [result.segments[0].value]
        == ["1234"]
    )
    assert Report(result).segments().html.count("<tr") == 13


def test_segments_that_would_show_single_rows_are_refused():
    log = make_log().with_columns(email=pl.format("user{}", pl.int_range(600) % 590))
    for column, message in (("id", "ids"), ("email", "590 different values")):
        with pytest.raises(InputError, match=message):
            audit(log, by=column)
    with pytest.raises(InputError, match="100,000 values"):
        audit(np.ones(300_003), np.ones(300_003), by=np.arange(300_003) // 3)


def test_a_shift_in_the_confidences_is_not_a_shift_in_their_honesty():
    # Each range is exactly as honest as before, but traffic has moved to the overconfident one.
    log = pl.concat(
        [
            month("2026-11", (0.95, 7_600, 400), (0.7, 1_000, 1_000)),
            month("2026-12", (0.95, 1_900, 100), (0.7, 4_000, 4_000)),
        ]
    )
    result = audit(log, month="2026-12")
    assert changes(result) == {"mean_confidence": "down", "accuracy": "down", "coverage": "down"}
    assert "honesty_changed" not in codes(result)


def test_lost_honesty_breaks_last_months_certificate():
    log = pl.concat([month("2026-11", (0.97, 2_910, 90)), month("2026-12", (0.97, 2_640, 360))])
    result = audit(log, month="2026-12", threshold=0.9, target_error=0.05)
    assert changes(result) == {"ece": "up", "accuracy": "down", "error_rate": "up"}
    assert (result.comparison.certificate.threshold, result.comparison.certificate.error_rate) == (
        0.97,
        0.12,
    )
    assert {"honesty_changed", "certificate_broken"} <= codes(result, "warning")


def test_a_broken_certificate_defers_to_the_advice():
    november = month("2026-11", (0.9, 2_910, 90), (0.99, 2_970, 30))
    december = month("2026-12", (0.9, 2_400, 600), (0.99, 2_970, 30))
    result = audit(pl.concat([november, december]), month="2026-12", target_error=0.05)
    (broken,) = (one for one in result.findings if one.code == "certificate_broken")
    assert result.advice.is_change and broken.action.startswith("Go by this audit's advice")


def test_history_is_twelve_months_and_never_looks_ahead():
    log = make_log(6_000, start="2025-01-01", days=700)
    result = audit(log, month="2026-06")
    assert [result.periods[0].period, result.periods[-1].period, len(result.periods)] == [
        "2025-07",
        "2026-06",
        12,
    ]
    assert (
        result.periods
        == audit(log.filter(pl.col("ts") < pl.date(2026, 7, 1)), month="2026-06").periods
    )
    assert result.periods[-1].ece == result.ece
    assert [week.first_day[-2:] for week in result.weeks] == ["01", "08", "15", "22", "29"]
    assert sum(week.n for week in result.weeks) == result.rows.labelled


def test_an_incomplete_month_and_a_dead_label_feed_are_said():
    assert "incomplete_month" in codes(
        audit(make_log(start="2025-03-01", days=12), month="2025-03")
    )
    whole = make_log(2_000, start="2025-03-01", days=31)
    assert not {"incomplete_month", "labels_lagging"} & codes(audit(whole, month="2025-03"))
    died = whole.with_columns(correct=pl.when(pl.col("ts").dt.day() < 15).then("correct"))
    result = audit(died, month="2025-03", min_labelled=0.8)
    assert "labels_lagging" in codes(result, "warning")
    assert "too_few_labels" in codes(result, "critical")


def test_small_error_rates_and_moved_confidences_are_compared_too():
    rare = pl.concat([month("2026-11", (0.99, 49_850, 150)), month("2026-12", (0.99, 49_400, 600))])
    assert changes(audit(rare, month="2026-12")) == {"error_rate": "up"}
    moved = pl.concat(
        [month("2026-11", (0.95, 4_750, 250)), month("2026-12", (0.75, 2_000, 3_000))]
    )
    assert changes(audit(moved, month="2026-12"))["ece"] == "up"
