"""The search for causes: what it names, what it passes over, and what the report says of it."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit, ndtr, ndtri
from support import codes, visible_text

from calibreport import Report, audit
from calibreport.report.later_pages.tables import segment_page
from calibreport.report.terminal import terminal_summary

ROWS = 8_000
random = np.random.default_rng(0)
P = random.beta(6, 1.2, ROWS).clip(0.3, 0.999).round(3)
LUCK, OTHER_LUCK = random.random((2, ROWS))
CHANNEL = random.choice(["app", "chat", "email", "phone", "web"], ROWS)
TEXT_LEN = (random.lognormal(0, 0.7, ROWS) * 832).astype(int)
COUNTRY = random.integers(0, 20, ROWS)
NOISE = random.normal(size=ROWS)
IS_EMAIL, IS_LONG = CHANNEL == "email", TEXT_LEN >= 1500
EMAIL = {"column": "channel", "values": ["email"]}
LONG = {"column": "text_len", "low": 1500, "high": None}


def log(accuracy, confidence=P, **columns):
    known = {"channel": CHANNEL, "text_len": TEXT_LEN, "noise": NOISE}
    return pl.DataFrame(known | {"confidence": confidence, "correct": accuracy > LUCK} | columns)


def named(result):
    return [cause["conditions"] for cause in result.to_dict()["causes"]]


@pytest.fixture(scope="module")
def pair():
    is_hard = (CHANNEL == "chat") & (NOISE > 0.5)
    stated = np.where(is_hard, P * 0.6, P).round(3)
    return log(stated - 0.3 * (IS_EMAIL & IS_LONG), stated)


def test_a_pair_is_named_beside_a_hard_but_honest_slice_with_its_own_figures(pair):
    result = audit(pair, threshold=0.85)
    assert named(result) == [[EMAIL, LONG]]
    (cause,) = result.causes
    own = pair.filter(IS_EMAIL & IS_LONG)
    passed = ~pl.col("correct") & (pl.col("confidence") >= 0.85)
    assert (cause.n, cause.share, cause.confidence, cause.accuracy) == pytest.approx(
        (len(own), len(own) / ROWS, own["confidence"].mean(), own["correct"].mean())
    )
    assert cause.error_share == pytest.approx(len(own.filter(passed)) / len(pair.filter(passed)))
    assert result.answer.code != "yes"


def test_order_and_format_change_nothing(pair):
    grouped = pl.format("{},0", "text_len")
    pair.reverse().with_columns(text_len=grouped).write_csv("log.csv", separator=";")
    assert audit("log.csv").causes == audit(pair).causes


def test_shared_files_give_the_value_only_once_its_column_is_named(pair):
    result = audit(pair)
    report = Report(result)
    shared = [report.markdown(), visible_text(report.causes().html)]
    for text in shared:
        assert "one value of channel and text" in text
    assert "--by channel" in shared[1]
    assert "email" not in " ".join([*shared, json.dumps(report.page_data())])
    assert "channel “email” and text_len 1500 or more" in terminal_summary(result)
    assert "--by channel" in terminal_summary(result)

    result = audit(pair, by="channel")
    assert "channel “email” and text_len 1500" in visible_text(Report(result).causes().html)
    assert "segment_miscalibrated" not in codes(result)


def test_a_flagged_segment_is_told_once():
    result = audit(log(P - 0.2 * IS_EMAIL), by="channel")
    assert named(result) == [[EMAIL]]
    assert codes(result) & {"cause_found", "segment_miscalibrated"} == {"segment_miscalibrated"}
    assert Report(result).causes().html == ""


FOUND = {
    "a range alone": (log(P - 0.2 * IS_LONG), [[LONG]]),
    "underconfidence": (log(P, (P - 0.2 * IS_EMAIL).round(3)), [[EMAIL]]),
    "two causes": (log(P - 0.15 * IS_EMAIL - 0.25 * IS_LONG), [[LONG], [EMAIL]]),
    "one worse than an overconfident rest": (log(P - 0.08 - 0.2 * IS_EMAIL), [[EMAIL]]),
    "a range with two ends": (
        log(P - 0.3 * ((TEXT_LEN >= 700) & (TEXT_LEN < 1000))),
        [[LONG | {"low": 700, "high": 1000}]],
    ),
    "blanks": (
        log(P - 0.2 * IS_EMAIL, channel=np.where(IS_EMAIL, np.nan, NOISE**2)),
        [[{"column": "channel", "values": [""]}]],
    ),
    "values that pass for dependence": (
        log(P - 0.3 * np.isin(COUNTRY, [3, 12]), country=COUNTRY),
        [[{"column": "country", "values": ["12", "3"]}]],
    ),
    "a bad value and a worse one": (
        log(P - 0.2 * (COUNTRY == 3) - 0.45 * (COUNTRY == 12), country=COUNTRY),
        [[{"column": "country", "values": [value]}] for value in ("12", "3")],
    ),
    "a slice that is never right": (
        log(P * (COUNTRY != 7), country=COUNTRY),
        [[{"column": "country", "values": ["7"]}]],
    ),
    "two halves that cancel": (
        log(np.where(IS_LONG, 0.6, 0.87), np.full(ROWS, 0.8)),
        [[LONG], [LONG | {"low": None, "high": 1500}]],
    ),
    "a small risk": (log(0.999 - 0.02 * IS_EMAIL, np.full(ROWS, 0.999)), [[EMAIL]]),
}


@pytest.mark.parametrize("case", FOUND)
def test_what_is_found(case):
    frame, expected = FOUND[case]
    result = audit(frame)
    assert named(result) == expected
    assert "cause_found" in codes(result, "warning", "critical")


IS_WRONG = P <= LUCK
CLASS = random.integers(0, 3, ROWS)
SHOCK = random.normal(size=160).repeat(50)
SILENT = {
    "a fault of the confidence, and a column that follows it": log(
        expit(logit(P) / 3), noise=logit(P) + NOISE / 4
    ),
    "clusters": log(
        ndtr((ndtri(P) + 0.6 * SHOCK) / 0.8),
        customer=np.arange(ROWS) // 50,
        channel=CHANNEL[:160].repeat(50),
        text_len=TEXT_LEN[:160].repeat(50),
    ),
    "columns that give the outcome away": log(
        P,
        kind=np.where(IS_WRONG, CHANNEL, ""),
        complaint=np.where(IS_WRONG, 0.6, 0.02) > OTHER_LUCK,
        minutes=NOISE + 3 * IS_WRONG,
        answer=CLASS,
        topic=(CLASS + IS_WRONG) % 3,
    ),
    "some errors of an overconfident log": log(P - 0.1, refund=(P - 0.1 <= LUCK) & (NOISE > 0.5)),
    "a column that is filled at review": log(
        P,
        correct=np.where(NOISE > 0, P - 0.3 * (COUNTRY < 5) > LUCK, np.nan),
        checker=np.where(NOISE > 0, np.where(COUNTRY < 5, "a", "b"), ""),
    ),
    "row numbers, times and prose": log(
        P - 0.2 * (np.arange(ROWS) > 6_000),
        seq=np.arange(ROWS),
        sent=np.datetime64("2026-12-01") + np.arange(ROWS) // 2_000,
        note=np.char.add(
            "a note that goes on for many more words ", (np.arange(ROWS) // 2_000).astype(str)
        ),
    ),
}


@pytest.mark.parametrize("case", SILENT)
def test_what_is_no_cause(case):
    result = audit(SILENT[case])
    assert result.causes == []
    assert Report(result).causes().html == ""


def test_the_figures_allow_for_labels_that_are_uneven_in_the_slice_alone():
    is_checked = np.where(IS_EMAIL & (P >= 0.85), 0.2, 1) > OTHER_LUCK
    correct = np.where(is_checked, P - 0.2 * IS_EMAIL > LUCK, np.nan)
    (cause,) = audit(log(P, correct=correct)).causes
    assert cause.share == pytest.approx(IS_EMAIL.mean())
    assert cause.confidence == pytest.approx(P[IS_EMAIL].mean(), abs=0.01)
    assert cause.confidence - cause.accuracy == pytest.approx(0.2, abs=0.05)


def test_labels_without_weight_leave_nothing_to_search():
    unweighted = log(P, correct=np.where(IS_EMAIL, P > LUCK, np.nan), w=1 - IS_EMAIL)
    assert audit(unweighted, weight="w").causes == []


def test_an_event_that_happens_more_often_on_both_sides_of_a_half():
    p = (0.1 + 0.65 * OTHER_LUCK).round(2)
    events = log(p + 0.2 * IS_EMAIL, p).rename({"confidence": "probability", "correct": "outcome"})
    result = audit(events)
    assert named(result) == [[EMAIL]]
    assert result.causes[0].accuracy == pytest.approx(events.filter(IS_EMAIL)["outcome"].mean())
    assert "and it happens" in terminal_summary(result)


def test_nested_fields_are_searched_where_the_labels_come_from_a_file():
    frame = log(P - 0.2 * IS_EMAIL).with_row_index("id")
    frame.select("id", "confidence", meta=pl.struct("channel")).write_ndjson("log.jsonl")
    frame.select("id", "correct").head(4_000).write_csv("labels.csv")
    result = audit("log.jsonl", labels="labels.csv")
    assert named(result) == [[EMAIL | {"column": "meta.channel"}]]


@pytest.mark.parametrize("is_event", [True, False])
def test_naming_the_column_of_a_critical_cause_keeps_it_critical(is_event):
    random = np.random.default_rng(3)
    risk, country = random.beta(1, 25, 10_000), random.choice(list("abcd"), 10_000)
    went_wrong = random.random(10_000) < risk + 0.07 * (country == "a")
    roles = {"confidence": 1 - risk, "correct": ~went_wrong}
    roles = {"probability": risk, "outcome": went_wrong} if is_event else roles
    data = pl.DataFrame({**roles, "country": country})
    unnamed, by_country = (audit(data, **by).findings[0] for by in ({}, {"by": "country"}))
    assert (unnamed.code, unnamed.severity) == ("cause_found", "critical")
    assert (by_country.statement, by_country.severity) == (unnamed.statement, "critical")


def test_columns_past_the_limit_are_named_and_an_id_is_not_among_them(monkeypatch):
    monkeypatch.setattr("calibreport.log.columns.searched._MOST_UNNAMED", 2)
    row = np.arange(len(P))
    data = log(P, first=row % 3, second=row % 4, third=row % 5, customer_id=row % 50)
    data = data.drop("channel", "text_len", "noise")
    result = audit(data)
    assert result.origin.unsearched_columns == ["second", "third"]
    assert "2 columns were not searched for causes: second, third." in terminal_summary(result)
    assert {one.column for one in result.tally.clusters} == {"first", "customer_id"}
    assert audit(data, by="third").origin.unsearched_columns == ["second"]
    assert "columns_not_searched" not in codes(audit(data, no_search=True))


def test_a_column_of_a_cause_is_not_said_to_make_no_difference(pair):
    result = audit(pair, by="channel")
    result = replace(result, segments=[replace(one, differs=False) for one in result.segments])
    assert named(result) == [[EMAIL, LONG]]
    assert not segment_page(result).alike
    assert segment_page(replace(result, causes=[])).alike
