"""Small inputs whose right answers are known."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import codes, direct_ece, figures, groups, make_log

from calibreport import audit


def test_one_is_in_the_last_bucket_and_zero_in_the_first():
    top = audit([0.96, 1.0], [1, 0])
    assert ([bucket.n for bucket in top.buckets], top.ece) == ([0] * 9 + [2], 0.48)
    ends = audit([0, 1], [1, 1])
    assert (ends.buckets[0].n, ends.ece) == (1, 0.5)


def test_buckets_are_closed_on_the_right():
    result = audit(np.arange(100) / 100, np.ones(100))
    assert [bucket.n for bucket in result.buckets] == [11, *[10] * 8, 9]
    assert [bucket.n for bucket in audit([1 / 3, 2 / 3], [1, 1], bins=3).buckets] == [1, 1, 0]


@pytest.mark.parametrize(
    ("plain", "noisy"),
    [
        (0.7, np.array([0.7000000000000001])),
        (0.8, np.float32([0.8])),
        (0.9, np.float32([0.9])),
        (1.0, [1.0000001]),
    ],
)
def test_float_noise_moves_no_decision(plain, noisy):
    result = audit(noisy, [1], threshold=plain)
    assert result.buckets[round(plain * 10) - 1].n == 1
    assert result.routing.approved == 1


def test_equal_confidences_are_never_split():
    result = audit(*groups((0.9, 130, 70)))
    assert (result.ece, result.equal_mass_ece) == (0.25, 0.25)
    for bins in (1, 2, 7, 50):
        even = audit(*groups((0.5, 50, 50)), bins=bins)
        assert (even.ece, even.equal_mass_ece) == (0, 0)


def test_smooth_ece_keeps_the_mass_at_one():
    result = audit(*groups((1.0, 60, 40), (0.5, 50, 50)))
    assert (result.ece, result.smooth_ece) == approx((0.2, 0.2))


def test_empty_buckets_are_listed_without_an_accuracy():
    first = audit([0.95], [1]).to_dict()["buckets"][0]
    assert (first["n"], first["accuracy"], first["interval"]) == (0, None, None)


@pytest.mark.parametrize("correct", [[1, 1, 1], [0, 0, 0], [1], [None, None]])
def test_undefined_figures_are_null_and_called_so(correct):
    result = audit([0.6, 0.7, 0.9][: len(correct)], correct)
    assert (result.auroc, result.slope) == (None, None)
    json.dumps(result.to_dict(), allow_nan=False)


def test_event_probabilities_as_stated_and_folded():
    probability, outcome = groups((0.2, 4, 6), (0.8, 10, 0))
    stated = audit({"probability": probability, "outcome": outcome}, threshold=0.8)
    folded = audit(probability, outcome, top_label=True, threshold=0.8)
    assert (stated.ece, folded.ece) == (0.2, 0)
    for result in (stated, folded):
        assert (result.accuracy, result.mean_confidence, result.routing.errors) == (0.8, 0.8, 4)
    assert stated.buckets[1].is_overconfident(is_event=True)
    assert "audited as stated" in stated._repr_html_()
    assert "its confidence in the result it thought likelier" in folded._repr_html_()


def test_weights_are_importance_and_not_evidence():
    assert audit([0.8, 0.8], [1, 0], weight=[3, 1]).ece == 0.05
    confidence, correct = groups((0.8, 70, 30))
    assert (
        audit(confidence, correct, weight=np.full(100, 1000)).ece_interval
        == audit(confidence, correct).ece_interval
    )
    uneven = audit(confidence, correct, weight=np.tile([1, 20], 50))
    assert np.ptp(uneven.accuracy_interval) > np.ptp(audit(confidence, correct).accuracy_interval)


def test_a_count_is_that_many_rows():
    counted = audit([0.9, 0.9, 0.6, 0.6], [1, 0, 1, None], count=[130, 70, 40, 5])
    assert figures(counted) == figures(audit(*groups((0.9, 130, 70), (0.6, 40, 0, 5))))


def test_a_calibrated_log_has_zero_in_its_interval():
    log = make_log(1_000)
    result = audit(log)
    assert result.ece_interval[0] == 0 < result.ece
    assert result.noise_floor == approx(
        np.mean(
            [
                direct_ece(
                    log["confidence"],
                    np.random.default_rng(seed).random(1_000) < log["confidence"].to_numpy(),
                )
                for seed in range(9, 500)
            ]
        ),
        rel=0.07,
    )


def test_a_small_ece_does_not_hide_a_bad_band_at_the_threshold():
    data = groups((0.98, 9_408, 192), (0.87, 280, 120))
    result = audit(*data, threshold=0.85)
    assert (result.ece, result.verdict) == (0.0068, "well_calibrated")
    assert (result.findings[0].severity, result.findings[0].code) == ("critical", "at_threshold")
    assert "says 87% and is right 70% of the time" in result.findings[0].text
    assert (result.routing.at_threshold.n, result.routing.required_confidence) == (400, 0.98)
    assert "Not for the decisions that skip review" in result._repr_html_()
    example = audit(*data)
    assert "at_threshold" in codes(example, "info")
    assert not codes(example, "critical")


def test_a_bad_band_a_little_above_the_threshold_is_critical_too():
    result = audit(
        *groups((0.85, 1_700, 300), (0.91, 280, 120), (0.99, 9_900, 100)), threshold=0.85
    )
    assert result.verdict == "well_calibrated"
    assert codes(result, "critical")


def test_labels_are_weighted_up_to_their_stratum():
    result = audit(*groups((0.95, 72, 18, 8_910), (0.6, 600, 400)))
    assert (result.ece, result.accuracy) == (0.135, 0.78)
    assert (
        result.routing.errors,
        result.routing.estimated_errors,
        result.routing.approved_total,
    ) == (18, 1_800, 9_000)


def test_traffic_without_labels_is_unknown():
    result = audit(*groups((0.95, 0, 0, 9_000), (0.6, 600, 400)))
    assert (result.verdict, result.routing.error_rate, result.unknown_share) == (
        "inconclusive",
        None,
        0.9,
    )
    assert result.ece_interval[1] > 0.85
    assert f"about {result.labels_needed} more decisions, picked" in result._repr_html_()
    # A labelled sliver of the approved traffic cannot speak for the rest.
    assert (
        audit(*groups((0.95, 0, 0, 9_000), (0.6, 600, 400)), threshold=0.6).routing.error_rate
        is None
    )


def test_a_what_if_threshold_cannot_move_the_ece():
    random = np.random.default_rng(1)
    p = random.uniform(0.5, 1, 200_000)
    truth = p - 0.2 * ((p >= 0.85) & (p < 0.9))
    correct = np.where(
        (p < 0.85) | (random.random(len(p)) < 0.02), random.random(len(p)) < truth, np.nan
    )
    results = [audit(p, correct, threshold=threshold) for threshold in (0.8, 0.85, 0.9, 0.8537)]
    assert len({(result.ece, result.ece_interval, result.smooth_ece) for result in results}) == 1
    assert results[0].ece == approx(direct_ece(p, truth), abs=0.01)
    assert [stratum.low for stratum in results[0].strata] == [0, 0.85]


def test_no_observed_variance_is_not_certainty():
    result = audit(*groups((1.0, 20, 0)))
    assert result.verdict == "inconclusive"
    assert audit(*groups((1.0, 20 + result.labels_needed, 0))).verdict == "well_calibrated"


def test_a_significant_but_tiny_gap_is_no_finding():
    p = np.arange(50, 100) / 100
    right = (200_000 * (p - 0.002)).round()
    result = audit(
        np.tile(p, 2),
        np.repeat([1, 0], 50),
        count=np.append(right, 200_000 - right),
        threshold=0.85,
    )
    assert (result.rows.labelled, result.ece) == (10_000_000, 0.002)
    assert not codes(result, "warning", "critical")


def test_certifying_five_percent_takes_59_flawless_decisions():
    too_few, enough = (audit(*groups((0.99, n, 0))).routing for n in (58, 59))
    assert (too_few.certified_threshold, too_few.certification_obstacle) == (None, "too_few_labels")
    assert enough.certified_threshold == 0.99


def test_a_sparse_or_bad_top_end_does_not_stop_certification():
    assert (
        audit(
            *groups((1.0, 2, 1), (0.99, 90, 10), (0.95, 4_950, 50), (0.6, 600, 400))
        ).routing.certified_threshold
        == 0.95
    )


def test_certification_does_not_pool_unequally_labelled_strata():
    # Pooled, 0.80 would show 10 errors in 1,050. In truth most of its traffic rests on 50 labels
    # with 5 errors.
    routing = audit(*groups((0.8, 995, 5), (0.95, 45, 5, 9_950))).routing
    assert routing.certified_threshold is None


def test_wrong_decisions_stated_at_one_are_called_out():
    result = audit(*groups((1.0, 90, 10), (0.9999999, 5, 5)))
    assert (result.routing.certain, result.routing.certain_errors) == (100, 10)
    assert "certain_errors" in codes(result, "warning")


def test_the_cheapest_threshold_and_the_cost_of_underconfidence():
    data = groups((0.95, 990, 10), (0.7, 980, 20), (0.5, 500, 500))
    routing = audit(*data, threshold=0.9, error_cost=10, review_cost=1).routing
    assert (routing.costs.current, routing.costs.cheapest_threshold, routing.costs.saving) == (
        2_100,
        0.7,
        800,
    )
    assert routing.costs.saving_interval[0] < 800 < routing.costs.saving_interval[1]
    assert (routing.required_confidence, routing.needless_reviews, routing.reviewed_correct) == (
        0.7,
        1_000,
        1_480,
    )
    assert audit(*data, error_cost=1_000, review_cost=1).routing.costs.cheapest_threshold is None


def test_the_limits_are_parameters():
    data = groups((0.9, 8_300, 1_700))
    limits = ((0.03, 0.05, 0.1), (0.03, 0.08, 0.1), (0.01, 0.02, 0.05))
    assert [audit(*data, ece_limits=one).verdict for one in limits] == [
        "needs_attention",
        "well_calibrated",
        "misleading",
    ]


def test_it_says_when_the_verdict_hinges_on_the_buckets():
    result = audit(*groups((0.61, 4_600, 5_400), (0.69, 8_400, 1_600)))
    assert (result.ece, result.equal_mass_ece) == (0, 0.15)
    assert "bucket_choice" in codes(result)


def test_routing_on_another_column():
    log = pl.DataFrame(
        {"confidence": [0.9, 0.9, 0.6], "margin": [0.2, 0.8, 0.9], "correct": [1, 0, 1]}
    )
    routing = audit(log, route_on="margin", threshold=0.5).routing
    assert (routing.approved, routing.errors, routing.implied_error_rate) == (2, 1, 0.25)


ROWS = st.lists(
    st.tuples(
        st.floats(0, 1) | st.sampled_from([0, 0.5, 0.85, 1]),
        st.sampled_from([0, 1, None]),
        st.integers(0, 9),
    ),
    min_size=1,
    max_size=60,
).filter(lambda rows: any(weight for *_, weight in rows))


@given(ROWS, st.randoms(), st.sampled_from([0, 0.5, 0.85, 1]), st.booleans())
def test_row_order_changes_nothing_and_every_result_is_strict_json(
    rows, random, threshold, is_event
):
    def audited():
        names = ("probability", "outcome", "w") if is_event else ("confidence", "correct", "w")
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        if is_event and threshold <= 0.5:  # As a threshold, it would approve everything.
            return audit(columns, weight="w", pass_below=threshold, flag_above=0.85)
        return audit(columns, weight="w", threshold=threshold, error_cost=5, review_cost=1)

    first = audited()
    random.shuffle(rows)
    assert figures(first) == figures(audited())
    json.dumps(first.to_dict(), allow_nan=False)
    if all(outcome is not None for _, outcome, _ in rows):
        assert first.ece == approx(direct_ece(*np.array(rows).T), abs=1e-9)
        assert first.ece_interval[0] <= first.ece <= first.ece_interval[1]
