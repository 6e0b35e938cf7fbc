"""The one recommendation, and thresholds by group."""

import re
import tomllib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from logs import asks, question
from scipy.special import expit, logit
from support import audited, codes, groups, make_log, visible_text

from calibreport import Report, audit, recalibrate
from calibreport.archive import goals
from calibreport.findings.advice import advice_sentence
from calibreport.log.synthetic import demo_log
from calibreport.report.advice import settings_lines
from calibreport.report.terminal import terminal_summary
from calibreport.wording import Wording

ODD = 'a:b="c" d\\'
QUEUES = ["billing", "delivery", "technical", ODD]
COSTS = {"error_cost": 10, "review_cost": 1}


def shifted(shift=0.0, odd_shift=None, rows=12_000, seed=0):
    """The real log-odds are the stated ones plus a shift, which may differ for the last queue."""
    random = np.random.default_rng(seed)
    queue = random.choice(QUEUES, rows)
    confidence = random.beta(8, 1, rows).round(3).clip(0.01, 0.999)
    own = np.where(queue == ODD, shift if odd_shift is None else odd_shift, shift)
    truth = expit(logit(confidence) + own)
    log = {"queue": queue, "confidence": confidence, "correct": random.random(rows) < truth}
    return pl.DataFrame(log), truth


def passing(log, policy):
    own = {group.value: group.threshold or 2 for group in policy.threshold_for}
    thresholds = np.array([own.get(queue, policy.threshold) for queue in log["queue"]])
    return log["confidence"].to_numpy() >= thresholds


def pasted(result):
    return tomllib.loads("\n".join(settings_lines(result)))


def shared_text(result):
    report = Report(result)
    sections = (report.summary, report.routing, report.remedy, report.findings, report.provenance)
    return visible_text("".join(section().html for section in sections)) + report.markdown()


def test_a_missed_target_gets_one_threshold_however_underconfident_the_system_is():
    result = audit(shifted(0.8)[0], threshold=0.85, target_error=0.02)
    advice = result.to_dict()["advice"]
    assert advice["threshold"] == result.routing.certified_threshold > 0.85
    assert advice["threshold_for"] == []
    assert advice["error_interval"][0] < advice["error_rate"] < 0.02
    assert advice["coverage"] == result.routing.at(advice["threshold"]).coverage
    named = re.findall(r"threshold to (0\.\d+)", terminal_summary(result))
    assert named == [f"{advice['threshold']:.2f}"]


def test_the_demo_is_content_with_the_threshold_that_it_advised():
    options = {"month": "2026-12", "target_error": 0.05, "by": "queue"}
    assert pasted(audit(demo_log(), threshold=0.85, **options)) == {
        "threshold": 0.92,
        "target_error": 0.05,
    }
    again = audit(demo_log(), threshold=0.92, **options)
    assert (again.advice.threshold, again.advice.is_change, again.advice.is_proven) == (
        0.92,
        False,
        True,
    )
    assert not re.search("Raise|Lower", terminal_summary(again))


def test_a_policy_near_the_target_is_kept_without_being_called_proven():
    result = audit(*groups((0.95, 1_905, 95), (0.6, 60, 40)), threshold=0.9, target_error=0.05)
    assert (result.advice.threshold, result.advice.is_proven) == (0.9, False)
    assert "neither is it proven" in terminal_summary(result)


@pytest.mark.parametrize(
    "counts", [(0.95, 900, 100), (0.95, 20, 0), (0.95, 0, 0, 50)], ids=["bad", "few", "none"]
)
def test_nothing_is_advised_without_backing(counts):
    assert audit(*groups(counts), threshold=0.9, target_error=0.05).to_dict()["advice"] is None


def test_a_threshold_that_clearly_loses_coverage_is_lowered():
    log, truth = shifted()
    result = audit(log, threshold=0.99, target_error=0.05)
    assert result.advice.more_reviews < 0
    assert 1 - truth[passing(log, result.advice)].mean() <= 0.05
    assert "needless_reviews" in codes(result)


@pytest.mark.parametrize("goal", [{"target_error": 0.04}, {}, COSTS], ids=str)
def test_one_bad_queue_gets_its_own_threshold_and_the_pasted_lines_audit_it(goal):
    log, truth = shifted(odd_shift=-1.8)
    result = audit(log, threshold=0.85, **goal)
    advice = result.advice
    assert [(group.column, group.value) for group in advice.threshold_for] == [("queue", ODD)]
    assert (result.remedy.map, result.remedy.harms) == (None, "queue")
    assert "one value of queue" in shared_text(result)
    assert "a:b=" not in shared_text(result)
    assert ODD in terminal_summary(result)
    if "target_error" in goal:
        assert 1 - truth[passing(log, advice)].mean() <= 0.04
        single = result.routing.at(result.routing.certified_threshold)
        assert advice.coverage > single.coverage + 0.03

    again = audit(log, **goal | pasted(result))
    assert again.routing.approved_total == advice.approved_total == passing(log, advice).sum()
    assert again.routing.error_rate == pytest.approx(advice.error_rate)
    assert not again.advice.is_change


@pytest.mark.parametrize("shift", [-0.8, 0.8])
def test_a_promise_is_not_chased_from_month_to_month(shift):
    result = audit(shifted(shift)[0], threshold=0.85)
    assert (result.advice.goal, result.advice.threshold_for) == ("promise", [])
    assert 0.85 <= expit(logit(result.advice.threshold) + shift) < 0.9
    assert not audit(shifted(shift, seed=1)[0], **pasted(result)).advice.is_change


def test_a_bad_queue_cannot_hide_by_being_checked_less():
    log, truth = shifted(odd_shift=-1.8, rows=16_000)
    is_checked = (log["queue"] != ODD) | (pl.int_range(len(log), eager=True) % 6 == 0)
    log = log.with_columns(correct=pl.when(is_checked).then("correct"))
    advice = audit(log, threshold=0.85, target_error=0.05).advice
    assert 1 - truth[passing(log, advice)].mean() <= 0.05


def test_a_correction_comes_with_the_threshold_that_keeps_the_target():
    log, truth = shifted(0.8)
    result = audit(log, threshold=0.85, target_error=0.04)
    corrected = recalibrate(log["confidence"].to_numpy(), result.remedy.map)
    passes = corrected >= result.remedy.after.threshold
    assert 1 - truth[corrected >= 0.85].mean() > 0.04 > 1 - truth[passes].mean()
    assert not (passes & ~passing(log, result.advice)).any()
    assert passes.mean() > result.advice.coverage - 0.05
    assert f"must then be: {result.remedy.after.threshold}" in shared_text(result)


def test_a_saving_is_measured_on_labels_that_did_not_pick_the_threshold():
    """The present threshold is the cheapest, so every saving that is seen is luck."""
    logs = [shifted(rows=500, seed=seed)[0].drop("queue") for seed in range(8)]
    results = [audit(log, threshold=0.9, **COSTS) for log in logs]
    assert not any(result.advice.is_change for result in results)
    assert np.mean([result.routing.costs.saving for result in results]) < 8


def test_costs_have_a_unit():
    data = groups((0.95, 990, 10), (0.7, 980, 20), (0.5, 500, 500))
    options = {"threshold": 0.9, "error_cost": 20, "review_cost": 2}
    assert "1,600 (the cost of 800 reviews)" in shared_text(audit(*data, **options))
    assert "about 1,600 EUR" in shared_text(audit(*data, **options, cost_unit="EUR"))


def test_thresholds_by_group_reach_the_notebook_and_tell_stored_months_apart():
    log = make_log(2_000).with_columns(pl.col("queue").replace("refunds", ODD))
    for number in (11, 12):
        log.filter(pl.col("ts").dt.month() == number).write_csv(f"{number}.csv")
    own = f"queue={ODD}:review"
    flags = ("--threshold", "0.8", "--threshold-for", own, "--name", "q", "--format", "html")
    november = audited("audit", "11.csv", "--month", "2026-11", *flags)
    assert "At 0.80 or a group's own threshold" in november.text

    def stored(**options):
        return audit("12.csv", name="q", month="2026-12", threshold=0.8, **options).periods[0]

    assert stored(threshold_for=own).coverage == november.json["routing"]["coverage"]
    assert stored().coverage > stored(threshold_for=own).coverage
    assert stored(threshold_for="queue=billing:0.9").coverage is None


def test_an_events_correction_never_goes_without_a_word_on_the_threshold():
    random = np.random.default_rng(0)
    stated = random.beta(1, 4, 8_000)
    result = audit(probability=stated, outcome=random.random(8_000) < 1.5 * stated, threshold=0.87)
    assert (bool(result.remedy.map), result.remedy.after) == (True, None)
    assert "threshold to the uncorrected values" in terminal_summary(result)


SMALL = {
    "queue": ["a", " b ", "b", None, "c"] * 10 + ["secret"],
    "predicted": ["Spam", "ham", "ham", "ham", "ham"] * 10 + ["ham"],
    "confidence": [0.9, 0.7, 0.5, 0.9, 0.9] * 10 + [0.9],
    "correct": [1] * 51,
}


@pytest.mark.parametrize(
    ("own", "approved"),
    [
        ("queue=a:review", 21),
        ("Queue=b:60%", 41),
        ("queue=:0.95", 21),
        ("predicted=SPAM:review", 21),
        ({"queue": {"a": None, "b": 0.5}}, 41),
        (["queue=b:0.5", "predicted=ham:0.6"], 41),
        ([{"column": "queue", "value": "c", "threshold": None}], 21),
    ],
)
def test_a_group_follows_its_own_threshold(own, approved):
    result = audit(SMALL, threshold=0.85, threshold_for=own)
    assert (result.routing.approved_total, result.absent_groups) == (approved, [])


def test_a_group_that_cannot_be_meant_is_refused_and_an_absent_one_is_told_of():
    assert asks(question(SMALL, threshold_for="qeue=a:0.9"), "'queue'", "--threshold-for")
    assert asks(question(SMALL, threshold_for="queue=A:0.9"), "'queue=a:0.9'")
    assert asks(question(SMALL, threshold_for="queue=a"), "COL=VALUE:N")
    assert asks(question(SMALL, threshold_for=["queue=a:0.9", "queue=a:0.8"]), "one threshold")
    result = audit(SMALL, threshold=0.85, threshold_for=["queue=gone:0.9", "queue=secret:0.9"])
    assert "group_not_in_log" in codes(result, "warning")
    assert "queue “gone”" in terminal_summary(result)
    assert not re.search("gone|secret", shared_text(result))


@pytest.mark.parametrize("name", ["checked_by", "QA status", "rater2", "verificadoPor", "revisor"])
def test_a_column_that_tells_of_the_review_gets_no_advice(name):
    result = audit(shifted(0.5, -1.5)[0].rename({"queue": name}), threshold=0.85, target_error=0.05)
    assert not result.advice.threshold_for
    assert not result.causes


def test_groups_that_nobody_named_come_with_their_condition_and_a_way_out():
    log, goal = shifted(0.5, -1.5)[0], {"threshold": 0.85, "target_error": 0.05}
    result = audit(log, **goal)
    assert "It needs queue to be known" in terminal_summary(result)
    assert result.advice.single_threshold == audit(log, no_search=True, **goal).advice.threshold
    assert "best without groups" in shared_text(result)
    assert "to be known" not in terminal_summary(audit(log, by="queue", **goal))


def test_a_group_that_is_set_apart_but_not_flagged_is_explained():
    result = audit(shifted(0.5, -1.5)[0], by="queue", threshold=0.85, target_error=0.05)
    unflagged = replace(result, segments=[replace(one, flagged=False) for one in result.segments])
    sentences = [advice_sentence(one.advice, one, Wording("en")) for one in (result, unflagged)]
    assert ["tables to flag" in text for text in sentences] == [False, True]


def test_the_lines_to_paste_hold_the_example_target():
    log = shifted(-0.6)[0]
    first = audit(log)
    assert "target_error = 0.05" in terminal_summary(first)
    assert not audit(log, **pasted(first)).advice.is_change


@pytest.mark.parametrize("goal", [{}, {"threshold": 0.85}, {"threshold": 0.85, **COSTS}])
def test_an_adopted_threshold_is_judged_by_the_goal_that_it_was_advised_for(goal, monkeypatch):
    shifted(-0.8)[0].write_csv("log.csv")
    first = audit("log.csv", **goal)
    assert audit("log.csv", threshold=first.advice.threshold).advice.goal == "promise"
    for _month in range(2):  # The second knows of the first advice only through the audit between.
        stored = SimpleNamespace(
            parameters=first.parameters.chosen(), audit=first.to_dict(), date="2027-01-02"
        )
        monkeypatch.setattr(goals, "_earlier_audits", lambda _, stored=stored: [stored])
        later = audit("log.csv", threshold=first.advice.threshold)
        assert not later.advice.is_change
        assert later.advice.target_error == first.advice.target_error
        assert "the one behind the advice of" in terminal_summary(later)
        first = later
    assert audit("log.csv", threshold=0.6).advice.goal_from is None
    assert audit("log.csv", threshold=later.advice.threshold, **COSTS).advice.goal_from is None


def test_the_blanks_of_a_column_of_amounts_may_have_their_own_threshold():
    log = shifted()[0].with_row_index("row")
    log = log.with_columns(amount=pl.when(pl.col("row") % 10 > 0).then(pl.col("row") / 4))
    result = audit(log, threshold=0.85, threshold_for="amount=:review")
    passing = log.filter(pl.col("amount").is_not_null(), pl.col("confidence") >= 0.85)
    assert result.routing.approved_total == len(passing)
    assert "--threshold-for breaks" in question(log, threshold=0.85, threshold_for="amount=5:0.9")
