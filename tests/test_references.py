"""Agreement with published figures and with independent implementations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import stats
from sklearn import calibration, isotonic, linear_model, metrics
from support import codes, direct_ece, real_log

from calibreport import audit, recalibrate

GAMES = {"probability": "prob1", "outcome": "prob1_outcome"}


def six(value):
    return approx(value, abs=6e-7)


def test_imagenet():
    path = real_log("imagenet-resnext101.csv")
    ten, twenty = audit(path), audit(path, bins=20)
    assert (ten.accuracy, ten.ece, twenty.ece, twenty.mce) == six(
        (0.79312, 0.080692, 0.080736, 0.191947)
    )


def test_cifar():
    result, log = audit(path := real_log("cifar10-resnet110.csv")), pd.read_csv(path)
    assert (result.ece, result.routing.certain) == (six(0.047504), 2_885)
    assert result.smooth_ece == approx(0.0475, abs=5e-5)
    assert result.auroc == six(
        metrics.roc_auc_score(log.true_label == log.pred_label, log.confidence)
    )


def test_llm_segments_match_pandas():
    path = real_log("llm-stated-confidence.csv")
    result, log = audit(path, by=["llm", "qset"]), pd.read_csv(path)
    assert (result.rows.labelled, result.ece) == (72_185, six(0.112831))
    one = audit(path, where={"llm": "gpt-4o", "qset": "boolq_valid"})
    assert (one.rows.labelled, one.ece) == (3_247, six(0.092596))
    assert len(result.segments) == log.llm.nunique() + log.qset.nunique()
    for segment in result.segments:
        rows = log[log[segment.column] == segment.value]
        errors = 1 - rows.correct[rows.stated_confidence >= 0.85].mean()
        assert (segment.n, segment.ece, segment.error_rate) == six(
            (len(rows), direct_ece(rows.stated_confidence, rows.correct), errors)
        )


def test_nba():
    path = real_log("nba_games.csv")
    stated, january = audit(path, threshold=0.9, **GAMES), audit(path, month="2022-01", **GAMES)
    assert (stated.ece, audit(path, top_label=True, **GAMES).ece, january.ece) == six(
        (0.048352, 0.034221, 0.087351)
    )
    assert (january.rows.labelled, stated.routing.approved, stated.routing.errors) == (231, 478, 56)
    assert stated.routing.implied_error_rate * 478 == approx(34.3, abs=0.05)
    assert stated.spiegelhalter_z == approx(9.381, abs=5e-4)
    log = pd.read_csv(path)
    assert (january.periods[0].period, january.periods[-1].period) == ("2021-02", "2022-01")
    for month in january.periods:
        rows = log[log.date.str.startswith(month.period)]
        accuracy = ((rows.prob1 >= 0.5) == rows.prob1_outcome).mean()
        assert (month.n, month.ece, month.accuracy) == six(
            (len(rows), direct_ece(rows.prob1, rows.prob1_outcome), accuracy)
        )


def test_nfl_ties_are_rejected():
    result = audit(real_log("nfl_games.csv"), **GAMES)
    assert (result.rows.rejected, result.rows.labelled, result.ece) == (7, 1_882, six(0.032302))


def test_niamey_decomposition():
    parts = audit(real_log("niamey-rain.csv"), probability="ENS", outcome="obs").decomposition
    assert (parts.miscalibration, parts.discrimination, parts.uncertainty) == six(
        (0.066072, 0.044115, 0.244211)
    )


def test_jev_benchmarks():
    yelp = real_log("jev/yelp-stars.jsonl")
    top = audit(yelp, confidence="p_top", threshold=0.9)
    assert (top.accuracy, top.ece, audit(yelp).ece) == approx((0.704, 0.1468, 0.1697), abs=5e-5)
    assert (top.routing.approved, top.routing.errors) == (256, 47)
    assert (
        audit(yelp, confidence="p_top", route_on="confidence").routing_axis.ece == audit(yelp).ece
    )
    spam = audit(real_log("jev/sms-spam.jsonl"), confidence="p_top")
    assert (spam.accuracy, spam.ece) == approx((0.986, 0.058), abs=5e-4)
    assert spam.mean_confidence < spam.accuracy
    claims = real_log("jev/claims.jsonl")
    assert (
        audit(claims, bins=5).ece,
        audit(claims, bins=5, confidence="probabilities").ece,
    ) == six((0.092857, 0.088333))


def test_jev_triage():
    labels, levels = real_log("jev/triage/cases.jsonl"), "urgency=low,normal,high,unknown"
    result = audit(real_log("jev/triage/predictions.jsonl"), labels=labels, levels=levels)
    assert (result.rows.labelled, result.accuracy, result.ece) == (30, six(0.933333), six(0.058333))


def sample(rows, seed=3):
    random = np.random.default_rng(seed)
    p = random.beta(3, 1.5, rows)
    return p, (random.random(rows) < p**1.5).astype(int), random.uniform(0.5, 2, rows)


# Past 20,000 different confidences, the rank measures and curves use a grid. docs/methods.md
# states its tolerance.
@pytest.mark.parametrize(("rows", "tolerance"), [(3_000, 1e-6), (60_000, 5e-4)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_scikit_learn(rows, tolerance, is_weighted):
    p, y, w = sample(rows)
    w = w if is_weighted else None
    result = audit(p, y, weight=w)
    assert result.ece == approx(direct_ece(p, y, 1 if w is None else w), abs=1e-10)
    assert result.brier == approx(metrics.brier_score_loss(y, p, sample_weight=w), abs=1e-10)
    assert result.log_loss == approx(metrics.log_loss(y, p, sample_weight=w), abs=tolerance)
    assert result.auroc == approx(metrics.roc_auc_score(y, p, sample_weight=w), abs=tolerance)
    fitted = isotonic.IsotonicRegression().fit_transform(p, y, sample_weight=w)
    gain = result.brier - metrics.brier_score_loss(y, fitted, sample_weight=w)
    assert result.decomposition.miscalibration == approx(gain, abs=tolerance)
    model = linear_model.LogisticRegression(C=1e12, tol=1e-10).fit(
        np.log(p / (1 - p))[:, None], y, sample_weight=w
    )
    assert (result.slope, result.intercept) == approx(
        (model.coef_[0, 0], model.intercept_[0]), abs=tolerance
    )


def test_buckets_match_calibration_curve_and_exact_binomial_intervals():
    p, y, _ = sample(3_000)
    result = audit(p, y)
    filled = [bucket for bucket in result.buckets if bucket.n]
    accuracy, confidence = calibration.calibration_curve(y, p, n_bins=10)
    assert [bucket.accuracy for bucket in filled] == approx(accuracy)
    assert [bucket.confidence for bucket in filled] == approx(confidence)
    for bucket in filled:
        assert bucket.interval == approx(
            stats.binomtest(round(bucket.accuracy * bucket.n), bucket.n).proportion_ci()
        )
    accuracy, confidence = calibration.calibration_curve(y, p, n_bins=10, strategy="quantile")
    assert result.equal_mass_ece == approx(np.abs(accuracy - confidence).mean())
    for row in result.routing.thresholds:
        approved = p.round(6) >= row.threshold
        assert (row.approved, row.errors) == (approved.sum(), (1 - y[approved]).sum())


def test_model_diagnostics():
    from model_diagnostics.scoring import SquaredError, decompose

    p, y, w = sample(2_000)
    theirs = decompose(y, p, w, scoring_function=SquaredError()).row(0, named=True)
    ours = audit(p, y, weight=w).to_dict()["decomposition"]
    assert ours == approx({name: theirs[name] for name in ours})


def test_mapie():
    from mapie.metrics.calibration import spiegelhalter_statistic

    p, y, _ = sample(2_000)
    assert audit(p, y).spiegelhalter_z == approx(spiegelhalter_statistic(y, p), abs=1e-6)


@pytest.mark.parametrize("rows", [2_000, 60_000])
def test_relplot(rows):
    import relplot

    p, y, _ = sample(rows)
    wavy = np.random.default_rng(5).random(rows) < p + 0.1 * np.sin(10 * p)
    for outcome in (y, wavy.astype(int)):
        assert audit(p, outcome).smooth_ece == approx(relplot.smECE(p, outcome), abs=1e-3)


def test_a_map_that_helps_does_so_on_fresh_data():
    p, y, _ = sample(5_000)
    remedy = audit(p, y).remedy
    assert {trial.kind for trial in remedy.trials if trial.helps} == {"logistic", "isotonic"}
    fresh_p, fresh_y, _ = sample(50_000, seed=4)
    assert (
        direct_ece(recalibrate(fresh_p, remedy.map), fresh_y)
        < 0.02
        < 0.09
        < direct_ece(fresh_p, fresh_y)
    )


def test_no_map_is_offered_to_a_calibrated_system():
    for seed in range(10):
        p, _, _ = sample(1_000, seed)
        result = audit(pl.Series(p), np.random.default_rng(100 + seed).random(1_000) < p)
        assert result.remedy.map is None
        assert "miscalibrated" not in codes(result)
