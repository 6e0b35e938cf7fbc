"""Decisions that stand or fall together count for less, and nothing else is mistaken for that."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from logs import case, question
from pytest import approx
from support import codes, figures, real_log

from benchmarks.real_logs import CONVERSATIONS, month
from calibreport import audit
from calibreport.analysis.weighting.outcomes import ALL_BANDS, outcomes_by_cluster
from calibreport.statistics.clusters.dependence import sandwich

GAMES = {"probability": "prob1", "outcome": "prob1_outcome", "threshold": 0.86}


def conversations(seed=0):
    return pl.DataFrame(CONVERSATIONS.log(np.random.default_rng(seed))).head(10_000).drop("ts")


def independent(seed=0):
    return pl.DataFrame(month(np.random.default_rng(seed))).with_row_index("row")


def clustered_mean(values, clusters, weights=1.0):
    model = sm.WLS(np.asarray(values, float), np.ones(len(values)), weights=weights)
    return model.fit(cov_type="cluster", cov_kwds={"groups": np.asarray(clusters)})


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_sandwich_is_that_of_statsmodels(is_weighted):
    log = conversations().with_columns(w=1 + is_weighted * (pl.col("account") % 3))
    (clusters,) = audit(log, cluster="account", weight="w").tally.clusters
    strays = outcomes_by_cluster(clusters)[1].raw_strays(ALL_BANDS)
    error = np.sqrt(sandwich(strays) * strays.squares.sum()) / strays.weight.sum()
    reference = clustered_mean(log["correct"], log["account"], log["w"].to_numpy())
    assert error == approx(reference.bse[0], rel=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_is_a_little_wider_than_that_of_statsmodels(seed):
    log = conversations(seed)
    low, high = audit(log).accuracy_interval
    reference = np.ptp(clustered_mean(log["correct"], log["account"]).conf_int())
    assert 1 <= (high - low) / reference <= 1.2


@pytest.mark.parametrize("cluster", [(), ("season", "team1", "team2")])
def test_the_forecasts_of_a_few_hundred_games_prove_no_target_near_their_threshold(cluster):
    result = audit(real_log("march_madness_in_game_men.csv"), cluster=cluster, **GAMES)
    low, high = result.routing.error_interval
    assert 0.015 < low <= 0.025
    assert 0.062 <= high < 0.085
    assert (result.routing.certified_threshold or 1) > 0.9
    assert "dependent_decisions" in codes(result)


def test_four_matches_are_four_decisions():
    result = audit(case("four-matches.csv"), cluster="match")
    assert (result.answer.code, result.dependence.design_effect) == ("too_early", 100)


def test_flawless_clusters_prove_only_what_their_number_does():
    log = {"confidence": [0.99] * 2_000, "correct": [1] * 2_000, "file": np.arange(2_000) // 100}
    assert audit(log).routing.certified_threshold is not None
    assert audit(log, cluster="file").routing.certified_threshold is None


def test_text_order_and_blanks_change_nothing():
    log = conversations()
    effect = audit(log).dependence.design_effect
    named = log.with_columns(account=pl.format("c-{}", "account")).sample(fraction=1, shuffle=True)
    assert audit(named).dependence.design_effect == approx(effect)
    alone = conversations(1).with_columns(account=None, correct=independent()["correct"][:10_000])
    diluted = audit(pl.concat([log, alone], how="vertical_relaxed")).dependence.design_effect
    assert diluted == approx((effect + 1) / 2, rel=0.01)


@pytest.mark.parametrize(
    "echo",
    [
        pl.format("{}-{}", "correct", pl.col("row") % 15),
        pl.when(pl.col("correct") == 0).then(pl.col("row") % 30),
        pl.when(pl.col("correct") == 0).then(pl.col("row") % 30).otherwise(99),
        (pl.col("confidence") * 50).round().cast(pl.Int32),
    ],
    ids=["a code", "blank if right", "a stand-in if right", "a range of confidence"],
)
def test_a_column_that_echoes_the_row_is_no_cluster(echo):
    wavy = np.random.default_rng(0).random(12_000) < 0.8 + 0.15 * np.sin(
        60 * independent()["confidence"].to_numpy()
    )
    log = independent().with_columns(correct=pl.Series(wavy.astype(int)))
    assert audit(log.with_columns(extra=echo)).dependence is None


def test_an_id_that_several_decisions_share_is_a_cluster():
    log = conversations().rename({"account": "id"})
    assert audit(log, repeats="keep").dependence.column == "id"


def test_the_answers_of_a_response_are_a_cluster():
    random = np.random.default_rng(0)
    lines = []
    for is_right in random.random(300) < 0.9:
        answers = {name: {"type": "noul", "noul": 0.9} for name in "abcde"}
        label = dict.fromkeys(answers, bool(is_right))
        lines.append(json.dumps({"model": "jev-1.13.0", "answers": answers, "label": label}))
    Path("log.jsonl").write_text("\n".join(lines))
    assert audit("log.jsonl").dependence.design_effect == approx(5, rel=0.05)


def test_counts_give_the_audit_of_their_rows():
    log = conversations()
    counted = audit(log.group_by(pl.all()).len("n"), count="n")
    assert counted.dependence.design_effect == approx(audit(log).dependence.design_effect)
    # The row's own number then names decisions that were sorted by their outcome.
    rows = independent().drop("row").group_by(pl.all()).len("n").with_row_index("line")
    assert audit(rows, count="n").dependence is None


def test_columns_that_do_not_matter_change_no_figure():
    log = independent()
    noisy = log.with_columns(a=pl.col("row") % 40, b=pl.col("row") // 9)
    assert figures(audit(noisy)) == figures(audit(log))


def test_a_cluster_that_is_no_column_is_refused():
    assert "'acount'" in question(conversations(), cluster="acount")
    assert "is blank" in question(conversations().with_columns(account=None), cluster="account")


def test_an_id_with_and_without_a_decimal_point_is_one_cluster(tmp_path):
    row = pl.int_range(400)
    log = pl.select(confidence=0.5 + row / 1000, correct=row % 3 > 0, customer=100_000 + row % 20)
    log.head(200).write_csv(tmp_path / "a.csv")
    log.tail(200).cast({"customer": pl.Float64}).write_csv(tmp_path / "b.csv")
    (clusters,) = audit([tmp_path / "a.csv", tmp_path / "b.csv"]).tally.clusters
    assert len(set(clusters.cluster)) == 20
