"""The estimators on their own, against independent implementations and known truth."""

from itertools import combinations_with_replacement, pairwise, product

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats
from sklearn import linear_model, metrics

from calibreport.statistics.arrays import ratio, sums_to_end
from calibreport.statistics.calibration import calibrate, distance, noise_floor, noise_quantile
from calibreport.statistics.certification import Obstacle, certify, error_bound
from calibreport.statistics.crossing import find_crossing
from calibreport.statistics.curves import measures
from calibreport.statistics.curves.curve import Curve
from calibreport.statistics.curves.fits import isotonic, logistic
from calibreport.statistics.rates import estimated_misses, rate, upper_bound
from calibreport.statistics.slices.contrast import Labels, bands_of
from calibreport.statistics.slices.screening import Screen, Splits
from calibreport.statistics.strata import allocate, find_strata
from calibreport.statistics.sums import Sums


def counted(hits, labels, count=None, p=0.9):
    """The sums of unweighted decisions, in the shape of the arguments."""
    arrays = np.broadcast_arrays(hits, labels, labels if count is None else count, p)
    hits, labels, count, p = (np.atleast_1d(array).astype(float) for array in arrays)
    return Sums(
        count, count, count, count * p, labels, labels, labels, labels * p, *[hits] * 3, 0 * count
    )


def weighted(y, w):
    """The sums of one fully labelled stratum, with the decisions along the last axis."""
    everything = [np.ones_like(w), w, w**2, 0.9 * w]
    terms = [*everything, *everything, y * 1.0, y * w, y * w**2]
    return Sums(*(term.sum(-1, keepdims=True) for term in [*terms, 0 * terms[0]]))


def curve_of(p, y, w):
    values, point = np.unique(p, return_inverse=True)
    sums = np.zeros((3, len(values), 2))
    for power in range(3):
        np.add.at(sums[power], (point, y), w**power)
    return Curve(values, *sums)


def sample(rows=2_000, seed=0):
    """Overconfident decisions with tied confidences and uneven weights."""
    random = np.random.default_rng(seed)
    p = random.uniform(0.02, 0.98, rows).round(2)
    return p, (random.random(rows) < p**1.5).astype(int), random.uniform(0.2, 3, rows)


def test_a_ratio_without_a_bottom_is_the_empty_value():
    assert ratio([1, 1], [4, 0], empty=7).tolist() == [0.25, 7]


@pytest.mark.parametrize(("hits", "n"), [(0, 1), (1, 1), (0, 20), (7, 20), (20, 20), (950, 1_000)])
def test_one_stratum_has_the_exact_binomial_interval(hits, n):
    found = rate(counted(hits, n), tail=0.05)
    exact = stats.binomtest(hits, n).proportion_ci(0.9)
    assert (found.estimate, found.low, found.high) == approx((hits / n, *exact))
    assert found.complement().high == approx(1 - exact.low)


def test_each_bound_may_have_its_own_tail():
    hits, n, tails = np.array([3.0, 3, 9]), np.array([9.0, 9, 9]), np.array([0.1, 0.01, 0.1])
    assert upper_bound(hits, n, tails) == approx([*stats.beta.isf(tails[:2], 4, 6), 1])


def test_a_stratified_rate_is_unbiased_and_its_interval_covers():
    truth, labels, count = np.array([0.6, 0.97]), np.array([400, 60]), np.array([400, 3_600])
    hits = np.random.default_rng(0).binomial(labels, truth, (4_000, 2))
    found = rate(counted(hits, labels, count), tail=0.025)
    overall = np.average(truth, weights=count)
    assert found.estimate.mean() == approx(overall, abs=0.001)
    assert np.mean((found.low <= overall) & (overall <= found.high)) >= 0.95


def test_a_stratum_without_labels_may_hold_anything():
    sums = counted([80, 0], [100, 0], [100, 300])
    found = rate(sums, tail=0.025)
    low, high = stats.binomtest(80, 100).proportion_ci()
    assert (found.estimate, found.unknown) == approx((0.8, 0.75))
    assert (found.low, found.high) == approx((low / 4, high / 4 + 0.75))
    assert estimated_misses(sums) == approx(80)


def test_effective_labels_match_the_variance_of_a_weighted_rate():
    random = np.random.default_rng(0)
    w = np.tile(random.lognormal(0, 0.7, 400), (3_000, 1))
    sums = weighted(random.random(w.shape) < 0.7, w)
    assert sums.kish_labels().mean() == approx(0.7 * 0.3 / sums.hit_rate().var(), rel=0.08)
    # Where only the heavy decisions go wrong, the weights alone overstate the evidence.
    w = np.repeat([1.0, 10.0], [990, 10])
    lopsided = weighted(np.arange(1_000) < 995, w)
    assert lopsided.effective_labels() < lopsided.kish_labels() / 2


@pytest.mark.parametrize("seed", range(5))
def test_the_strata_are_the_best_of_all_partitions(seed):
    random = np.random.default_rng(seed)
    count = random.integers(20, 200, 8)
    labelled = random.binomial(count, random.choice([0.1, 0.25, 0.9], 8))

    def score(strata):
        share = (np.bincount(strata, labelled) / np.bincount(strata, count))[strata]
        return stats.binom.logpmf(labelled, count, share).sum() - 7 * strata.max()

    best = max((np.cumsum([0, *cuts]) for cuts in product([0, 1], repeat=7)), key=score)
    assert find_strata(count * 1.0, labelled * 1.0).tolist() == best.tolist()


def test_labels_missing_at_random_rarely_split_the_strata():
    count = np.full(50, 200)
    draws = np.random.default_rng(0).binomial(count, 0.3, (200, 50))
    assert np.mean([find_strata(count * 1.0, row * 1.0).any() for row in draws]) <= 0.03


def test_the_allocation_leaves_the_least_variance():
    hits, labels, count = np.array([[150, 19, 0], [300, 20, 0], [3_000, 6_000, 1_000]])
    quotas = allocate(counted(hits, labels, count), 500)
    error_rate = (labels - hits + 2.5) / (labels + 10)

    def variance(new):
        return (count**2 * error_rate * (1 - error_rate) / (labels + new)).sum()

    options = [(a, b, 500 - a - b) for a in range(0, 100) for b in range(300, 500 - a)]
    assert quotas.sum() == 500
    assert variance(quotas) == approx(min(map(variance, map(np.array, options))), rel=1e-4)
    assert allocate(counted([5, 5], [10, 10], [12, 9_000]), 9_500).tolist() == [2, 8_990]


@pytest.mark.parametrize("gap", [0, 0.02, 0.1])
def test_the_ece_and_the_coverage_of_its_interval(gap):
    p, labels = np.array([[0.55], [0.7], [0.85], [0.97]]), np.array([[50], [150], [300], [500]])
    hits = np.random.default_rng(0).binomial(labels, p - gap, (2_000, 4, 1))
    found = calibrate(counted(hits, labels, p=p))
    assert found.ece == approx(np.abs(hits - p * labels).sum((1, 2)) / 1_000)
    assert np.mean((found.low <= gap) & (gap <= found.high)) >= 0.95
    assert np.mean(found.high - found.low) < 0.1


def test_the_last_digits_of_a_gap_of_zero_pick_no_side():
    under, over = (calibrate(counted([[9]], 10, p=0.9 + noise)) for noise in (-1e-15, 1e-15))
    assert under.noise == approx(over.noise)


def test_the_noise_quantile_is_that_of_a_simulation():
    errors, has_sign = np.array([1, 0.5, 2, 0.3, 1]), np.array([0, 0, 0, 0, 1], bool)
    noise = np.random.default_rng(0).normal(0, errors, (200_000, 5))
    simulated = np.quantile(np.where(has_sign, noise, np.abs(noise)).sum(1), 0.975)
    assert noise_quantile(errors, has_sign, stats.norm.isf(0.025)) == approx(simulated, rel=0.02)


def test_a_distance_is_rarely_found_in_noise_and_usually_where_it_is():
    share, noise = np.full(5, 0.2), np.full(5, 0.01)
    draws = np.random.default_rng(0).normal(0, noise, (20_000, 5))
    assert np.mean(distance(share, draws, noise, tail=0.05).at_least > 0) <= 0.05
    found = distance(share, draws + 0.05 * np.array([1, -1, 1, -1, 1]), noise, tail=0.05)
    assert found.size.mean() == approx(0.05, abs=0.002)
    assert np.mean((found.at_least > 0) & (found.at_least <= 0.05)) >= 0.95


def test_the_noise_floor_is_the_binomial_mean_deviation():
    p, labels = np.array([0.6, 0.8, 0.95]), np.array([40, 100, 260])
    deviations = [
        stats.binom(n, chance).expect(lambda hits, mean=n * chance: abs(hits - mean))
        for n, chance in zip(labels, p, strict=True)
    ]
    sums = counted(0, labels[None, :, None], p=p[None, :, None])
    assert noise_floor(sums) == approx(sum(deviations) / 400, rel=0.06)


def test_the_error_bound_splits_its_risk_between_the_strata():
    bound = error_bound(counted([95, 48], [100, 50], [100, 300]), risk=0.05)
    assert bound == approx(
        0.25 * stats.beta.isf(0.025, 6, 95) + 0.75 * stats.beta.isf(0.025, 3, 48)
    )


def test_a_certificate_is_wrong_at_most_one_time_in_twenty():
    thresholds, labels = np.linspace(0.5, 0.95, 10), np.full((10, 1), 300)
    error_rates = np.linspace(0.13, 0.01, 10)[:, None]
    true_errors = sums_to_end(error_rates * labels) / sums_to_end(labels)
    target = true_errors[3, 0] - 1e-4  # Only just missed, where a wrong pass is likeliest.
    draws = np.random.default_rng(0).binomial(labels, 1 - error_rates, (300, 10, 1))
    ladders = [counted(hits, labels).map(sums_to_end) for hits in draws]
    certified = [certify(thresholds, ladder, target).threshold or 1 for ladder in ladders]
    assert np.mean(np.array(certified) <= thresholds[3]) <= 0.05
    assert np.median(certified) <= thresholds[6]


@pytest.mark.parametrize(
    ("hits", "labels", "obstacle"),
    [
        (58, 58, Obstacle.TOO_FEW_LABELS),
        (59, 59, None),
        (192, 200, Obstacle.NOT_PROVEN),
        (160, 200, Obstacle.TOO_MANY_ERRORS),
    ],
)
def test_why_there_is_no_certificate(hits, labels, obstacle):
    assert certify(np.array([0.9]), counted([[hits]], labels), 0.05).obstacle is obstacle


@pytest.mark.parametrize("seed", range(5))
def test_the_crossing_is_where_the_isotonic_fit_reaches_the_promise(seed):
    random = np.random.default_rng(seed)
    values, labels = np.linspace(0.5, 0.99, 30), random.integers(50, 300, 30)
    hits = random.binomial(labels, values)
    found = find_crossing(values, counted(hits[:, None], labels[:, None]), promise=0.8)
    fitted = optimize.isotonic_regression(hits / labels, weights=labels).x
    assert found.estimate == values[np.argmax(fitted >= 0.8)]
    assert found.low <= found.estimate <= found.high < found.low + 0.15


def test_a_promise_that_is_never_kept_has_no_crossing():
    found = find_crossing(np.array([0.8, 0.9]), counted([[500], [600]], 1_000), promise=0.8)
    assert (found.estimate, found.low, found.high) == (None, None, None)


@pytest.mark.parametrize("least", [1e-6, 3])
def test_a_pair_of_conditions_scores_as_its_rows_do(least):
    """The columns with few values are added up together, in one bundle or with a larger column."""
    random = np.random.default_rng(0)
    sizes = (30, 2, 30, 3, 70, 2, 4)
    bins = [random.integers(0, size, 4_000, dtype=np.uint8) for size in sizes]
    stated = random.uniform(0.6, 0.9, 4_000)
    fault = 0.5 * ((bins[0] == 20) & (bins[2] >= 10)) + 0.2 * ((bins[3] == 1) & (bins[6] == 2))
    outcome = random.random(4_000) < stated - fault
    count = random.integers(1, 3, 4_000) * 1.0
    screen = Screen(Labels(count, outcome * 1.0, stated, bands_of(stated, count)))
    columns = [Splits(own, np.eye(size, dtype=bool)) for own, size in zip(bins, sizes, strict=True)]
    columns[2] = Splits(bins[2], np.tri(30, dtype=bool).T[1::3])

    def direct(first, second):
        """The second's conditions alone, in the rows that meet each of the first's."""
        members = np.hstack([second.members, np.zeros((len(second), 1), dtype=bool)])
        inside = (np.where(one[first.bin], second.bin, second.bins) for one in first.members)
        return np.array([screen.singles(Splits(bin, members)) for bin in inside])

    leasts = np.full((7, 7), float(least))
    np.fill_diagonal(leasts, np.inf)
    leasts[2, 2] = least
    leasts[1, 5] = leasts[5, 1] = np.abs(direct(columns[1], columns[5])).max() + 1
    found = screen.pairs(columns, leasts)
    for first, second in combinations_with_replacement(range(7), 2):
        expected = direct(columns[first], columns[second])
        if (first, second) in found or np.abs(expected).max() >= leasts[first, second]:
            assert found[first, second] == approx(expected, abs=2e-6)
    assert not {(0, 0), (1, 1), (1, 5)} & set(found)
    assert np.unravel_index(found[0, 2].argmin(), (30, 10)) == (20, 3)
    assert np.unravel_index(found[3, 6].argmin(), (3, 4)) == (1, 2)


def test_isotonic_fits_each_series_as_scipy_does():
    random = np.random.default_rng(0)
    weight, rates = random.uniform(0.1, 5, 40), random.random((20, 40)).round(1)
    for fitted, series in zip(isotonic(rates * weight, weight), rates, strict=True):
        assert fitted == approx(optimize.isotonic_regression(series, weights=weight).x)


def test_logistic_fits_as_scikit_learn_does():
    p, y, w = sample()
    fit = logistic(curve_of(p, y, w))
    theirs = linear_model.LogisticRegression(C=1e12, tol=1e-10)
    theirs.fit(special.logit(p)[:, None], y, sample_weight=w)
    assert (fit.intercept, fit.slope) == approx((*theirs.intercept_, *theirs.coef_[0]), abs=1e-5)


def test_standard_errors_match_the_spread_between_samples():
    curves = [curve_of(*sample(600, seed)) for seed in range(400)]
    fits = [logistic(curve) for curve in curves]
    slope_error = np.mean([fit.slope_error for fit in fits])
    assert slope_error == approx(np.std([fit.slope for fit in fits]), rel=0.1)
    gains = [curve.brier(curve.p) - curve.brier(curve.p**1.5) for curve in curves]
    gain_error = np.mean([curve.brier_gain_error(curve.p**1.5) for curve in curves])
    assert gain_error == approx(np.std(gains), rel=0.1)


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1]])
def test_separated_outcomes_have_no_logistic_fit(y):
    assert logistic(curve_of([0.2, 0.4, 0.6, 0.8], y, np.ones(4))) is None


def test_scores_match_scikit_learn():
    p, y, w = sample()
    curve = curve_of(p, y, w)
    assert curve.brier(curve.p) == approx(metrics.brier_score_loss(y, p, sample_weight=w))
    assert measures.log_loss(curve, curve.p) == approx(metrics.log_loss(y, p, sample_weight=w))
    assert measures.auroc(curve) == approx(metrics.roc_auc_score(y, p, sample_weight=w))


def test_the_brier_parts_of_a_forecast_with_two_values():
    y = np.repeat([1, 0, 1, 0], [4, 6, 8, 2])
    curve = curve_of(np.repeat([0.3, 0.9], 10), y, np.ones(20))
    parts = measures.brier_parts(curve, curve.brier(curve.p))
    # Each value is off by 0.1, and each real rate is 0.2 from the base rate of 0.6.
    assert vars(parts) == approx(
        {"miscalibration": 0.01, "discrimination": 0.04, "uncertainty": 0.24}
    )


def test_the_equal_mass_ece_is_that_of_equal_slices():
    _, y, _ = sample(1_000)
    p = np.linspace(0, 1, 1_000)
    gaps = [abs(np.mean(p[a:b] - y[a:b])) for a, b in pairwise(range(0, 1_001, 200))]
    assert measures.equal_mass_ece(curve_of(p, y, np.ones(1_000)), 5) == approx(np.mean(gaps))


def test_the_smooth_ece_is_a_fixed_point_of_direct_smoothing():
    p, _, w = sample()
    y = (np.random.default_rng(1).random(len(p)) < p + 0.2 * np.sin(12 * p)).astype(int)
    width = measures.smooth_ece(curve_of(p, y, w))
    mesh = (np.arange(400)[:, None] + 0.5) / 400
    kernel = sum(stats.norm.pdf(mesh, image, width) for image in (p, -p, 2 - p))
    assert np.abs(kernel @ (w * (y - p))).mean() / w.sum() == approx(width, abs=2e-4)


def test_a_calibrated_system_has_a_normal_z_and_stays_in_its_band():
    p, _, w = sample(1_000)
    outcomes = np.random.default_rng(1).binomial(1, p, (300, len(p)))
    curves = [curve_of(p, y, w) for y in outcomes]
    assert stats.kstest([*map(measures.spiegelhalter_z, curves)], "norm").pvalue > 0.01
    bands = map(measures.reliability_curve, curves[:60])
    inside = [(band.low <= band.fitted) & (band.fitted <= band.high) for band in bands]
    assert np.mean(inside) == approx(0.95, abs=0.03)


def test_the_halves_of_a_curve_share_out_every_decision():
    curve = curve_of(*sample())
    one, other = curve.halves()
    assert one.count.sum() == approx(1_000, abs=70)
    assert one.weight.sum(0) + other.weight.sum(0) == approx(curve.weight.sum(0))
