"""Risks judged as ratios, the user's target, a confidence that ranks nothing, and the answer."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support import codes, groups, run, visible_text

from benchmarks.small_risks import CASES
from calibreport import Report, audit, recalibrate
from calibreport.analysis.weighting import Weighting
from calibreport.findings.answer import answer
from calibreport.report.first_page import split_findings
from calibreport.report.terminal import terminal_summary
from calibreport.statistics.curves import measures
from calibreport.wording import Wording

ENGLISH = Wording("en")


def counted(*specifications, **options):
    """An audit of (stated, hits, misses), given as counts."""
    stated, hits, misses = np.array(specifications).T
    outcome = np.repeat([1, 0], len(stated))
    columns = (
        ("probability", "outcome") if options.pop("event", False) else ("confidence", "correct")
    )
    log = dict(zip(columns, (np.tile(stated, 2), outcome), strict=True))
    return audit(log | {"n": np.append(hits, misses)}, count="n", **options)


def finding(result, code):
    return next((one for one in result.findings if one.code == code), None)


def severity(result, code):
    found = finding(result, code)
    return found and found.severity


@pytest.mark.parametrize("case", CASES)
def test_the_right_answers_hold(case):
    trials = [CASES[case](seed) for seed in range(3)]
    assert all(sum(one[held] for one in trials) >= 2 for held in trials[0])


@pytest.mark.parametrize(
    ("stated", "right", "wrong", "expected", "code"),
    [
        (0.999, 99_900, 100, None, "yes"),
        (0.999, 99_810, 190, None, "yes"),
        (0.999, 99_800, 200, "warning", "partly"),
        (0.999, 98_000, 2_000, "critical", "no"),
        (0.999, 997, 3, None, "yes"),  # It may be chance.
        (0.999999, 9_998, 2, None, "yes"),  # They may be wrong labels.
        (0.99, 99_900, 100, None, "yes"),  # Too much caution is safe.
        (1.0, 99_800, 200, None, "yes"),  # It may be 0.998, rounded.
        (1.0, 99_000, 1_000, "critical", "no"),
    ],
)
def test_twice_the_promised_errors_with_the_evidence(stated, right, wrong, expected, code):
    result = counted((stated, right, wrong))
    assert (severity(result, "small_risks"), result.answer.code) == (expected, code)


def test_the_finding_names_the_bad_range_and_not_its_sound_neighbours():
    result = counted((0.6, 3_000, 2_000), (0.99, 3_960, 40), (0.999, 980, 20))
    assert finding(result, "small_risks").text == (
        "For 10% of decisions the stated confidence implies that 0.1% are wrong, and 2.0% are. "
        "The real risk is about 20 times the stated one."
    )


def test_each_end_of_an_event_is_judged_by_itself():
    # Folded together, the two ends have exactly the errors that they promise.
    result = counted((0.002, 600, 99_400), (0.99, 99_400, 600), event=True)
    worst = result.risks.worst
    assert (worst.is_of_event, worst.promised, worst.real) == (True, 0.002, 0.006)
    mirrored = counted((0.998, 99_400, 600), (0.01, 600, 99_400), event=True)
    assert "0.20% that the event does not happen" in finding(mirrored, "small_risks").text


def test_routing_on_another_column_does_not_hide_the_top_end():
    p, correct = groups((0.6, 6_000, 4_000), (0.999, 1_960, 40))
    log = {"confidence": p, "correct": correct, "margin": np.full(len(p), 0.5)}
    assert "small_risks" in codes(audit(log, route_on="margin"), "warning")


def test_a_sliver_counts_if_it_is_all_that_goes_through():
    log = (0.6, 300_000, 200_000), (0.8, 400_000, 100_000), (0.999, 4_900, 100)
    assert counted(*log).answer.code == "yes"
    assert severity(counted(*log, threshold=0.99), "approved_errors") == "critical"


def test_the_gate_trips_with_no_target_or_threshold():
    p, correct = groups((0.999, 4_900, 100))
    pl.DataFrame({"confidence": p, "correct": correct}).write_csv("log.csv")
    result = run("check", "log.csv", "--fail-on", "misleading")
    assert (result.returncode, "No. The risk is far larger" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("target", "expected", "text"),
    [
        (0.003, None, None),
        (0.002, "warning", "The error rate of 0.22% is over the 0.2% target."),
        (0.001, "critical", "The error rate of 0.22% is over the 0.1% target."),
    ],
)
def test_a_sure_miss_of_the_target_is_no_note(target, expected, text):
    result = counted((0.9978, 997_800, 2_200), threshold=0.9, target_error=target)
    found = finding(result, "over_target")
    assert (found and found.severity, found and found.text) == (expected, text)
    assert result.answer.code == "yes"  # The confidence itself is honest.


def test_with_no_threshold_the_target_is_missed_only_if_every_threshold_misses_it():
    log = (0.9, 9_000, 1_000), (0.99, 9_900, 100)
    in_reach, unproven, out_of_reach = (
        finding(counted(*log, target_error=target), "over_target") for target in (0.02, 0.01, 0.002)
    )
    assert (in_reach.severity, unproven.severity) == ("info", "warning")
    assert unproven.text.startswith("If the threshold were 0.85:")
    assert out_of_reach.severity == "critical"
    assert out_of_reach.text == "No threshold meets the 0.2% target: at best, 1.0% are wrong."


def test_a_small_breach_of_last_months_certificate_is_a_warning():
    log = {
        "ts": ["2026-11-15"] * 2 + ["2026-12-15"] * 2,
        "confidence": [0.999] * 4,
        "correct": [1, 0, 1, 0],
        "n": [99_900, 100, 99_700, 300],
    }
    result = audit(log, count="n", month="2026-12", target_error=0.002)
    assert severity(result, "certificate_broken") == "warning"


def test_percentages_have_the_digits_that_tell_them_apart():
    assert ENGLISH.percent_beside(0.0504, 0.05, (0.0502, 0.0506)) == "5.04%"
    assert ENGLISH.percent_beside(0.0542, 0.0525, (0.01, 0.1)) == "5.4%"
    assert ENGLISH.percent_beside(0.12, 0.05, (0.09, 0.15)) == "12%"
    assert ENGLISH.percents_apart(0.0014, 0.0006, (0.001, 0.002)) == ("0.14%", "0.06%")
    assert ENGLISH.percent(0.0047, (0.001, 0.012)) == "0.5%"
    assert ENGLISH.percent(1.0, (1.0, 1.0)) == "100.0%"


def test_a_crowded_log_gets_the_second_diagram_and_a_map_that_fixes_it():
    result = counted((0.999, 19_920, 80))
    assert recalibrate(0.999, result.remedy.map) == approx(0.996)
    report = Report(result)
    assert "log-odds scale" in report.summary().html
    assert "Reliability diagram." in report.calibration().html
    assert "log loss" in report.remedy().html

    sound = counted((0.999, 19_980, 20))
    assert sound.remedy.map is None
    assert "log-odds scale" in Report(sound).calibration().html
    spread = counted((0.6, 600, 400), (0.95, 950, 50))
    assert "log-odds" not in Report(spread).calibration().html


@pytest.mark.parametrize(
    ("log", "is_blind"),
    [
        ([(0.9, 9_000, 1_000)], True),
        ([(0.9, 90, 10)], False),  # The next decisions may well state something else.
        ([(0.995, 995_000, 5_000)], False),  # There are hardly any errors to point out.
        ([(0.88, 88_000, 12_000), (0.92, 92_000, 8_000)], False),  # Weak, but true.
        ([(0.88, 90_000, 10_000), (0.92, 90_000, 10_000)], True),
    ],
)
def test_a_confidence_that_does_not_tell_right_from_wrong(log, is_blind):
    result = counted(*log)
    assert ("no_discrimination" in codes(result, "warning")) == is_blind
    assert not (is_blind and result.answer.code == "yes")


def test_the_aurocs_error_agrees_with_a_count_of_all_pairs():
    random = np.random.default_rng(0)
    y = random.random(600) < 0.8
    p = np.where(y, random.beta(3, 3, 600), random.beta(0.5, 0.5, 600)).round(2)
    w = random.lognormal(0, 0.5, 600)
    curve = Weighting(audit(p, y, weight=w).tally).by_stated.curve
    wins = (np.sign(p[y, None] - p[~y]) + 1) / 2
    hits, misses = w[y] / w[y].sum(), w[~y] / w[~y].sum()
    auroc = hits @ wins @ misses
    # The misses lie at both ends and the hits in the middle, so only the hits' part is floored.
    variance = misses**2 @ (hits @ wins - auroc) ** 2 + hits @ hits / 12
    assert measures.auroc_error(curve) == approx(np.sqrt(variance))


@pytest.mark.parametrize(
    ("log", "code"),
    [
        ([(0.6, 600, 400), (0.9, 900, 100)], "yes"),
        ([(0.9, 8_300, 1_700)], "partly"),
        ([(0.6, 6_000, 4_000), (1.0, 45, 5)], "partly"),  # A warning on errors at 100%.
        ([(0.9, 700, 300)], "no"),
        ([(0.9, 9, 1)], "too_early"),
    ],
)
def test_everything_gives_the_one_answer(log, code):
    result = counted(*log)
    text = result.answer.text
    assert result.to_dict()["answer"] == {"code": code, "text": text}
    report = Report(result)
    for shown in (terminal_summary(result), report.markdown(), visible_text(report.summary().html)):
        assert text in shown


def test_a_findings_scope_reaches_the_answer_and_the_first_page():
    result = counted((0.6, 600, 400), (1.0, 999, 1))
    (note,) = result.findings
    crowding = replace(note, statement="Long" * 500, calls_for=replace(note.calls_for, key="other"))
    scoped = replace(result, findings=[crowding, replace(note, scope="for 1 to 25 May only")])
    assert answer(scoped, ENGLISH).text == "Yes. It is well calibrated (for 1 to 25 May only)."
    assert len(split_findings(scoped)[0]) == 2


def test_a_risk_whose_range_excludes_the_promise_earns_no_yes():
    result = audit([0.999] * 300, [0] * 3 + [1] * 297)
    assert (result.answer.code, result.verdict) == ("too_early", "well_calibrated")
