"""What a comparison must not take for granted, and the settings that it must not urge."""

import shlex

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from test_comparisons import two_models

from benchmarks.real_logs import ROWS, month
from calibreport import InputError, audit, compare
from calibreport.options.pasting import with_whole_commands
from calibreport.report.comparison.terminal import comparison_summary


def test_a_verdict_fits_one_answer():
    old, new = (side.with_columns(predicted=pl.lit("a")) for side in two_models(600))
    reviews = old.select("id", "correct")
    old, new = old.drop("correct"), new.drop("correct")
    assert compare(old, new.with_columns(predicted=pl.lit("A ")), labels=reviews).paired

    other = pl.when(pl.col("id") % 5 == 0).then(pl.lit("b")).otherwise(pl.lit("a"))
    new = new.with_columns(predicted=other)
    with pytest.raises(InputError, match="same labels, but their predictions differ in 120 of 600"):
        compare(old, new, labels=reviews)
    wide = old.join(reviews, on="id").with_columns(second=other)
    with pytest.raises(InputError, match="from the column 'correct'"):
        compare(wide, current="predicted=predicted", candidate="predicted=second")
    with pytest.raises(InputError, match="have the same verdicts"):
        compare(old.join(reviews, on="id"), new.join(reviews, on="id"))

    truth = reviews.select("id", actual=pl.when("correct").then(pl.lit("a")).otherwise(pl.lit("b")))
    assert compare(old, new, labels=truth).paired
    own = reviews.with_columns(pl.col("correct") ^ (pl.col("id") % 5 == 0))
    assert compare(old, new, current={"labels": reviews}, candidate={"labels": own}).paired


def test_ids_that_restart_are_told_from_cases_that_were_scored_again():
    old, again = two_models(800)
    others = two_models(800, seed=1)[1]

    def pairing(*sides, without=()):
        dated = (
            side.with_columns(ts=pl.date(2026, month, 1) + pl.duration(days=pl.col("id") // 40))
            for month, side in enumerate(sides, 10)
        )
        return compare(*(side.drop(without) for side in dated)).candidate.pairing

    assert pairing(old, again) == pairing(old, again, without="queue") == "by_id"
    for without in ((), "queue", "ts"):
        assert pairing(old, others, without=without) == "reused_ids"
    assert pairing(old, others, without=["queue", "ts"]) == "by_id_alone"
    ranked = (side.drop("id").sort("confidence").with_row_index("id") for side in (old, others))
    assert pairing(*ranked) == "reused_ids"
    classed = (
        side.select("id", "confidence", actual="queue", predicted="queue") for side in (old, others)
    )
    assert pairing(*classed) == "other_cases"


@pytest.mark.parametrize("column", ["pages", "country"])
def test_a_lasting_effect_is_no_cluster_here_either(column):
    number = np.random.default_rng(9).integers(0, 120, ROWS)
    cells, is_bad = {
        "pages": (number, number >= 70),
        "country": ([f"c{n}" for n in number % 30], number % 30 == 7),
    }[column]
    log = pl.DataFrame(month(np.random.default_rng(0), -1.5 * is_bad) | {column: cells})
    log = log.with_row_index("id")
    # The current side is cut down to the shared cases, and the candidate stays whole.
    result = compare(log, log[200:])
    assert result.current.dependence is result.candidate.dependence is None


def test_a_remedy_for_one_side_spares_the_other():
    old, new = two_models(300)
    percent = pl.col("confidence") * 100
    command = ["compare", "a", "b", "--candidate", "confidence=x", "--correct", "correct"]
    with pytest.raises(InputError, match=r"write it as in --candidate scale=N\.$") as error:
        compare(old, new.with_columns(percent))
    pasted = shlex.split(with_whole_commands(str(error.value), command).splitlines()[-2])
    assert pasted[:6] == ["calibreport", "compare", "a", "b", "--correct", "correct"]
    assert set(pasted[6::2]) == {"--candidate"}
    assert compare(old, new.with_columns(percent), candidate=pasted[7::2]).paired

    with pytest.raises(InputError, match=r"give --scale 100\.") as error:
        compare(old.with_columns(percent), new.with_columns(percent))
    assert "--current" not in str(error.value)
    with pytest.raises(
        InputError, match=r"--candidate confidence='it is' .* --candidate scale=1\n"
    ):
        compare(old.with_columns(percent), new.rename({"confidence": "it is"}), scale=100)


def test_no_threshold_that_misses_the_target_is_urged():
    old, new = two_models()
    plain = compare(old, new, threshold=0.85)
    assert "Change the threshold" in comparison_summary(plain)
    assert "Change the threshold" in plain._repr_html_().partition("<figure")[0]
    target = round((plain.candidate.error_rate + plain.candidate.matched.error_rate) / 2, 3)
    result = compare(old, new, threshold=0.85, target_error=target)
    assert result.matching_threshold == plain.matching_threshold
    certified = audit(new, threshold=0.85, target_error=target).routing.certified_threshold
    assert result.candidate.target.certified["threshold"].threshold == certified
    summary = comparison_summary(result)
    assert "Change the threshold" not in summary
    assert f"The target is missed with threshold {result.matching_threshold:.2f}" in summary
    assert "With threshold 0.85, the candidate is within" in summary
    stricter = compare(old, new, threshold=0.85, target_error=0.03)
    assert "which is proven to meet 3%" in comparison_summary(stricter)


def test_flags_are_compared_at_todays_number():
    random = np.random.default_rng(0)
    odds = random.normal(-3.5, 1.5, 8000)
    happened = random.random(8000) < expit(odds)
    old, new = expit(odds + random.normal(0, 2, 8000)), expit(odds)
    sides = {"current": {"probability": old}, "candidate": {"probability": new}}
    result = compare(outcome=happened, flag_above=0.2, **sides)
    cut_off = result.candidate.same_flags.flag_above
    flagged = new >= cut_off
    assert flagged.mean() == pytest.approx((old >= 0.2).mean(), abs=0.003)
    assert (round(cut_off, 3), round(result.matching_threshold, 3)) == (
        cut_off,
        result.matching_threshold,
    )
    summary = comparison_summary(result)
    counts = (
        f"events caught: {happened[flagged].sum()}; false alarms: {(~happened[flagged]).sum():,}"
    )
    assert counts in summary.splitlines()[2]
    assert "through" not in summary and "threshold" not in summary
