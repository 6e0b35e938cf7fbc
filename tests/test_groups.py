"""Ranges of numbers, blame for being worse than the rest, and the groups that carry a change."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support import ROOT, codes, figures, make_log, real_log, visible_text

from calibreport import InputError, Report, audit
from calibreport.findings.grouping import grouped

ROWS = 8_000
RANDOM = np.random.default_rng(0)
P = RANDOM.beta(8, 1, ROWS).round(3)
LUCK = RANDOM.random(ROWS)
AMOUNT = RANDOM.lognormal(6, 1, ROWS).round(2)
LENGTH = RANDOM.integers(1, 2_500, ROWS)


def sizes(result):
    return {one.value: one.n for one in result.segments}


def by(name, values):
    return audit(P, LUCK < P, by={name: values})


def test_noise_gives_round_ranges_in_order_and_no_finding():
    result = by("amount", AMOUNT)
    edges = [one.low for one in result.segments[1:]]
    assert edges == sorted(edges) == [one.high for one in result.segments[:-1]]
    assert all(float(f"{edge:.2g}") == edge for edge in edges)
    assert [*sizes(result).values()] == np.bincount(np.digitize(AMOUNT, edges)).tolist()
    assert not codes(result, "warning", "critical")
    section = Report(result).segments().html
    assert "amount makes no difference" in section and "<table" not in section


def test_ranges_do_not_depend_on_order_batches_or_spelling(monkeypatch):
    expected = sizes(by("amount", AMOUNT))
    grouped = [f"${amount:,.2f}" for amount in AMOUNT]
    assert sizes(by("amount", grouped)) == expected
    european = [text.translate(str.maketrans(",.", ".,")) for text in grouped]
    assert sizes(by("amount", european)) == expected
    monkeypatch.setattr("calibreport.log.formats.frames.BATCH_ROWS", 2_500)
    monkeypatch.setattr("calibreport.log.batches.BATCH_ROWS", 2_500)
    log = pl.DataFrame({"confidence": P, "correct": LUCK < P, "amount": AMOUNT})
    assert sizes(audit(log.sort("amount"), by="amount")) == expected


def test_more_numbers_than_a_column_may_have_values():
    x = np.random.default_rng(1).normal(size=120_000)
    result = audit(np.full(len(x), 0.9), x < 9, by={"x": x})
    assert sizes(result)["-0.5 to 0"] == ((x >= -0.5) & (x < 0)).sum()


def test_blanks_and_words_among_numbers_keep_their_own_groups():
    cells = ["", "NULL", "refused"] * 100 + [*map(str, AMOUNT[300:])]
    found = sizes(by("amount", cells))
    assert (found[""], found["refused"], sum(found.values())) == (200, 100, ROWS)


@pytest.mark.parametrize(
    ("name", "values", "has_ranges"),
    [
        ("amount", LENGTH % 5 + 1, False),
        ("hour", LENGTH % 24, False),
        ("store_no", LENGTH % 300, False),
        ("place", [f"{number % 300:04}" for number in LENGTH], False),
        ("age", LENGTH % 40 + 18, True),
        ("x", LENGTH, True),
    ],
)
def test_codes_stay_as_they_are(name, values, has_ranges):
    assert (len(by(name, values).segments) < len(set(values))) == has_ranges


def test_the_column_that_matters_comes_first_and_the_others_take_one_line():
    noise = {f"noise{at}": np.random.default_rng(at).integers(0, 4, ROWS) for at in range(8)}
    result = audit(P, P - 0.2 * (LENGTH >= 1_500) > LUCK, by=noise | {"text_len": LENGTH})
    flagged = [one for one in result.segments if one.flagged]
    assert result.segments[0] is flagged[0]
    assert {one.column for one in flagged} == {"text_len"}
    assert min(one.low for one in flagged) == 1_500
    section = Report(result).segments().html
    assert section.count("<table") == 1
    text = visible_text(section)
    assert text.index("500 to 1000") < text.index("1500 to 2000") < text.index("these 8 columns")


def test_a_fault_that_all_share_blames_no_segment():
    side = LENGTH % 2
    result = audit(P, LUCK < P - 0.15, by={"side": side}, threshold=0.9, target_error=0.02)
    assert [(one.miscalibrated, one.flagged) for one in result.segments] == [(True, False)] * 2
    assert not {code for code in codes(result) if code.startswith("segment")}
    worse = audit(P, P - 0.1 - 0.15 * side > LUCK, by={"side": side}, threshold=0.9)
    assert [one.value for one in worse.segments if one.flagged] == ["1"]


def test_a_wrong_slope_is_blamed_though_its_mean_is_right():
    p = np.tile([0.6, 0.95], ROWS // 2)
    side = LENGTH % 2
    result = audit(p, np.where(side, 0.775, p) > LUCK, by={"side": side})
    assert [one.value for one in result.segments if one.flagged] == ["1"]


def test_real_classes_are_blamed_only_for_standing_out():
    result = audit(real_log("cifar10-resnet110.csv"), threshold=0.9)
    assert {one.value for one in result.segments if one.flagged} <= {"3", "5"}


def month(name, refunds=0.2, broken=0.0, everywhere=0.0, hard=0.0):
    """Refunds are this share of the traffic, `hard` honestly, and `broken` without saying so."""
    random = np.random.default_rng(int(name[-2:]))
    queue = random.choice(["refunds", "billing", "other"], ROWS, p=[refunds, 0.3, 0.7 - refunds])
    p = random.uniform(0.96, 1, ROWS).round(3) - hard * (queue == "refunds")
    return pl.DataFrame(
        {
            "date": np.datetime64(f"{name}-01") + random.integers(0, 30, ROWS),
            "queue": queue,
            "confidence": p,
            "correct": random.random(ROWS) < p - broken * (queue == "refunds") - everywhere,
        }
    )


OPTIONS = {"by": "queue", "threshold": 0.85}


def december(*months, **options):
    return audit(pl.concat(months), month="2026-12", **OPTIONS | options)


def test_the_group_that_broke_is_named_and_followed():
    months = [month("2026-10"), month("2026-11"), month("2026-12", broken=0.12)]
    result = december(*months)
    (trend,) = result.group_trends
    assert (result.group_change.explanation, trend.value) == ("groups", "refunds")
    for log, point in zip(months, trend.months, strict=True):
        is_group = log["queue"] == "refunds"
        assert point.group.error_rate == approx(1 - log["correct"].filter(is_group).mean())
        assert point.rest.error_rate == approx(1 - log["correct"].filter(~is_group).mean())
    whole = months[2]["correct"].mean() - months[1]["correct"].mean()
    assert result.group_change.within + result.group_change.mix == approx(-whole)
    assert "group_errors_changed" in codes(result, "warning")
    assert "the rest" in visible_text(Report(result).changes().html)
    unrouted = december(*months, threshold=None)
    assert "group_honesty_changed" in codes(unrouted, "warning")


@pytest.mark.parametrize(("threshold", "figure"), [(0.85, "error_rate"), (None, "accuracy")])
def test_the_findings_give_a_broken_groups_figure_once(threshold, figure):
    options = {"threshold": threshold, "target_error": 0.05}
    result = audit(synthetic=True, month="2026-12", by="queue", **options)
    before, now = (point.group[figure] for point in result.group_trends[0].months[-2:])
    (entry,) = [one.text for one in grouped(result.findings) if "month before" in one.text]
    assert f" {before:.0%} " in entry
    assert entry.count(f" {now:.0%} ") == 1


def test_the_name_of_a_group_that_broke_stays_text_in_the_summary_and_its_chart():
    names = pl.col("queue").replace("refunds", "font-family: *")
    logs = [month("2026-11"), month("2026-12", broken=0.12)]
    report = Report(december(*(log.with_columns(names) for log in logs)))
    summary = report.markdown()
    assert summary.count("font-family: ") == summary.count("font-family: \\*") > 1
    assert ">font-family: *</text>" in report.summary().html


def test_adjacent_ranges_carry_a_change_as_one():
    logs = [month(name).with_columns(size=LENGTH) for name in ("2026-11", "2026-12")]
    broken = logs[1].with_columns(pl.col("correct") & ((LENGTH < 1_500) | (LUCK < 0.8)))
    (trend,) = december(logs[0], broken, by="size").group_trends
    assert (trend.value, trend.months[0].group.decisions) == ("1500 or more", sum(LENGTH >= 1_500))


def test_a_mix_that_moved_blames_no_group():
    result = december(month("2026-11", 0.1, hard=0.1), month("2026-12", 0.6, hard=0.1))
    assert (result.group_change.explanation, result.group_change.is_worse) == ("mix", False)
    assert "mix that moved: queue “refunds” went from 10% to 60%" in visible_text(
        Report(result).changes().html
    )


def test_a_change_everywhere_or_none_names_no_group():
    everywhere = december(month("2026-11"), month("2026-12", everywhere=0.08))
    assert (everywhere.group_change.explanation, everywhere.group_trends) == ("neither", [])
    assert december(month("2026-11"), month("2026-12")).group_change is None


def store(log, name, *, without=(), **options):
    """A report folder as version 0.1.0 wrote it, with this month's audit."""
    folder = Path("reports", name)
    shutil.copytree(ROOT / "tests" / "format-1", folder)
    saved = json.loads((folder / "parameters.json").read_text())
    saved["parameters"] |= options
    (folder / "parameters.json").write_text(json.dumps(saved))
    figures = audit(log, month=name, **options).to_dict()
    for segment in figures["segments"]:
        for field in without:
            del segment[field]
    (folder / "audit.json").write_text(json.dumps(figures))


@pytest.mark.parametrize("without", [(), ("share", "low", "high")])
def test_earlier_reports_tell_the_same_as_the_log(without):
    november, now = month("2026-11"), month("2026-12", broken=0.12)
    store(november, "2026-11", without=without, **OPTIONS)
    stored, logged = december(now, name="kept"), december(november, now)
    assert stored.periods[0].source == "audit"
    assert stored.to_dict()["group_change"] == logged.to_dict()["group_change"]
    # That report cannot say what another threshold let through for each group.
    assert december(now, name="kept", threshold=0.9).group_change.measure == "gap"


def test_ranges_that_were_cut_elsewhere_are_no_change_of_mix():
    store(month("2026-11").with_columns(amount=AMOUNT), "2026-11", by="amount", threshold=0.85)
    now = month("2026-12", everywhere=0.08).with_columns(amount=AMOUNT * 1.7)
    result = december(now, name="kept", by="amount")
    assert result.comparison.of("error_rate").direction == "up"
    assert not result.group_change or result.group_change.explanation == "neither"


def test_months_in_which_a_group_was_tiny_are_not_drawn():
    tiny = pl.when(pl.int_range(ROWS) < 4).then(pl.lit("secret")).otherwise("queue")
    logs = [month(name).with_columns(queue=tiny) for name in ("2026-11", "2026-12")]
    is_right = pl.col("correct") & (pl.col("queue") != "secret")
    result = december(logs[0], logs[1].with_columns(correct=is_right))
    assert [one.value for one in result.segments if one.flagged] == ["secret"]
    assert result.group_trends == []
    assert "secret" not in Report(result).changes().html


@pytest.mark.parametrize(
    "options",
    [
        {"by": "store_id"},
        {"by": "store_id", "month": "2026-12"},
        {"where": "store_id=12"},
        {"threshold": 0.8, "threshold_for": "store_id=12:0.95"},
        {},
    ],
)
def test_a_code_is_one_group_though_some_exports_give_it_a_decimal_point(options):
    row = pl.int_range(3_000)
    clean = make_log(3_000).with_columns(store_id=(row % 3 + 10).cast(pl.String))
    clean = clean.with_columns(correct=pl.when(row % 6 != 2).then("correct").otherwise(False))
    pointed = pl.when(row % 5 < 2).then(pl.col("store_id") + ".0").otherwise("store_id")
    mixed = clean.with_columns(store_id=pointed)
    assert figures(audit(mixed, **options)) == figures(audit(clean, **options))


def test_a_version_keeps_its_decimal_point():
    log = make_log(900).with_columns(version=pl.Series(["1.0", "1.1", "2.0"] * 300))
    assert {one.value for one in audit(log, by="version").segments} == {"1.0", "1.1", "2.0"}
    with pytest.raises(InputError, match=r"spells that value '2\.0'"):
        audit(log, threshold=0.8, threshold_for="version=2:0.9")
