"""The quick form of benchmarks/simulation.py. Each rate pools the three shapes of confidence."""

import numpy as np
import pytest

from benchmarks import real_logs
from benchmarks.simulation import DISTORTIONS, SHAPES, case_rates, monthly_trial, trial

pytestmark = pytest.mark.simulation


def pooled(truths, rows, lopsided, runs):
    trials = [
        trial(shape, truth, rows, lopsided, seed)
        for shape in SHAPES
        for truth in truths
        for seed in range(runs)
    ]
    return {name: np.mean([one[name] for one in trials]) for name in trials[0]}


@pytest.mark.parametrize("lopsided", [False, True])
@pytest.mark.parametrize(("rows", "runs"), [(20, 3), (300, 12), (2_000, 12), (100_000, 4)])
def test_promises(rows, runs, lopsided):
    good = pooled(["calibrated"], rows, lopsided, 2 * runs)
    bad = pooled([truth for truth in DISTORTIONS if truth != "calibrated"], rows, lopsided, runs)
    assert min(good["covered"], bad["covered"]) >= 0.95
    assert max(good["alarm"], bad["cleared"], good["missed"], bad["missed"]) <= 0.05
    if rows >= (100_000 if lopsided else 2_000):
        assert min(good["cleared"], bad["adverse"]) >= 0.95
        assert max(good["width"], bad["width"]) < 0.07
        assert good["certified"] > 0.4  # Never certifying would keep the promise too.


def test_a_stable_system_raises_no_flag_and_no_change():
    trials = [monthly_trial(seed, False) for seed in range(40)]
    assert (
        max(np.mean([one[name] for one in trials]) for name in ("false flag", "change", "alarm"))
        <= 0.05
    )


@pytest.mark.parametrize("name", real_logs.CASES)
def test_hard_logs_get_their_right_answers(name):
    # An answer that is right 95 times in 100 fails thrice in eight runs less than once in 100.
    assert min(case_rates(name, runs=8).values()) >= 6 / 8


def test_one_bad_segment_among_twenty_is_found():
    assert np.mean([monthly_trial(seed, True)["found"] for seed in range(40)]) >= 0.9
