"""An event's cut-offs, and what a threshold on the likelier result does to events."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from support import ROOT, audited, codes, real_log, visible_text

import calibreport
from benchmarks.sides import CASES, COMMON, RARE, SHARP
from calibreport import InputError, audit
from calibreport.analysis.weighting import Weighting
from calibreport.options.parameters import Parameters
from calibreport.report.sections import Sections
from calibreport.report.terminal import terminal_summary
from calibreport.statistics.certification import Certificate, Obstacle

HEART = {"probability": "Prob_Gradient_Boosting", "outcome": "actual_heart_disease"}
CUT_OFFS = {"pass_below": 0.02, "flag_above": 0.2}


def dated_log(team=COMMON, seed=0):
    random = np.random.default_rng(seed)
    days = np.datetime64("2026-11-01") + random.integers(0, 61, team.rows)
    queue = random.choice(["cards", "loans"], team.rows)
    return pl.DataFrame(team.log(seed) | {"ts": days, "queue": queue}).fill_nan(None)


def shown(result):
    sections = Sections(result)
    parts = (sections.summary, sections.routing, sections.changes, sections.findings)
    page = visible_text("".join(part().html for part in parts))
    return " ".join([page, sections.markdown(), terminal_summary(result)])


def test_one_cut_off():
    log = ROOT / "tests" / "cases" / "own-cutoff.csv"
    routing = audit(log, probability="y_prob", pass_below=0.2, flag_above=0.2).to_dict()["routing"]
    assert (routing["errors"], routing["approved"], routing["coverage"]) == (8, 20, 1)
    assert routing["error_interval"] == pytest.approx(binomtest(8, 20).proportion_ci())
    assert routing["events"] == {"passed": 1, "reviewed": 0, "flagged": 3}
    sides = routing["sides"]
    assert (sides["events_missed"], sides["false_alarms"]) == (1, 7)
    assert (sides["recall"], sides["precision"]) == (0.75, 0.3)
    assert sides["precision_interval"] == pytest.approx(binomtest(3, 10).proportion_ci())
    assert routing["threshold"] is routing["certified_threshold"] is None


def test_the_published_heart_figures():
    log = real_log("heart-six-models.csv")
    sides = audit(log, **HEART, **CUT_OFFS).routing.sides
    paths = [(path.total, path.events) for path in (sides.passed, sides.reviewed, sides.flagged)]
    assert paths == [(10_875, 33), (6_537, 575), (1_187, 286)]
    routing = audit(log, **HEART, pass_below=0.0475, flag_above=0.0475).routing
    assert 1 - routing.error_rate == pytest.approx(0.74789, abs=5e-6)
    assert "lets nearly every event through" in shown(audit(log, **HEART))


@pytest.mark.parametrize(
    ("given", "totals"),
    [
        ({"pass_below": 0.2}, (1, 3, 0)),
        ({"flag_above": 0.2}, (0, 1, 3)),
        ({"pass_below": 0.7, "flag_above": 1}, (3, 0, 1)),
        ({"pass_below": 0}, (0, 4, 0)),
        ({"flag_above": 0}, (0, 0, 4)),
    ],
)
def test_what_no_cut_off_takes_is_reviewed(given, totals):
    result = audit({"probability": [0, 0.2, 0.6, 1], "outcome": [0, 1, 1, 1]}, **given)
    sides = result.routing.sides
    assert (sides.passed.total, sides.reviewed.total, sides.flagged.total) == totals
    assert result.routing.errors == sides.passed.events + sides.flagged.total - sides.flagged.events
    assert "Choosing the cut-offs" in shown(result)


def test_every_tabulated_cut_off_is_exact():
    log = SHARP.log(0)
    log["probability"] = p = log["probability"].round(4)
    sides = audit(log, **CUT_OFFS).routing.sides
    for passed, flagged in zip(sides.passing, sides.flagging, strict=True):
        is_under = p < passed.cut_off
        assert (passed.total, passed.events) == (is_under.sum(), log["outcome"][is_under].sum())
        assert passed.total + flagged.total == len(p)


def test_segments_weeks_and_months_describe_the_automatic_decisions():
    log = dated_log()
    result = audit(log, by="queue", month="2026-12", **CUT_OFFS)
    p, day = pl.col("probability"), pl.col("ts")
    decided = log.filter((p < 0.02) | (p >= 0.2)).with_columns(
        wrong=(p >= 0.2) != (pl.col("outcome") == 1)
    )
    in_december = day.dt.month() == 12
    cards = next(segment for segment in result.segments if segment.value == "cards")
    for group, rows in (
        (result.routing, in_december),
        (result.periods[0], ~in_december),
        (result.weeks[0], in_december & (day.dt.day() <= 6)),
        (cards, in_december & (pl.col("queue") == "cards")),
    ):
        wrong = decided.filter(rows)["wrong"]
        assert (group.approved, group.error_rate) == (len(wrong), pytest.approx(wrong.mean()))


def test_alerts_do_not_stand_for_the_passed_cases_beside_them():
    """Both sides of 0.003 lie in one stratum. Each passed label stands for twenty cases."""
    log = {
        "probability": [0.002, 0.002, 0.002, 0.004, 0.004],
        "outcome": [1, 0, None, 1, 0],
        "n": [2, 998, 19_000, 5, 995],
        "ts": ["2026-12-01"] * 5,
    }
    result = audit(log, count="n", pass_below=0.003, flag_above=0.003)
    sides = result.routing.sides
    assert (sides.events_missed, sides.recall) == pytest.approx((40, 5 / 45))
    for group in (result.routing, *result.periods, *result.weeks):
        assert group.error_rate == pytest.approx((40 + 995) / 21_000)


def test_a_months_strata_do_not_depend_on_how_another_was_checked():
    log = {
        "probability": [0.002, 0.002, 0.002, 0.004, 0.004, 0.002, 0.004, 0.004],
        "outcome": [1, 0, None, 1, 0, 0, 0, None],
        "n": [2, 998, 19_000, 5, 995, 1_000, 1_000, 19_000],
        "ts": ["2026-12-01"] * 5 + ["2026-11-01"] * 3,
    }
    result = audit(log, count="n", month="2026-12", pass_below=0.003, flag_above=0.003)
    assert result.periods[-1].error_rate == pytest.approx((40 + 995) / 21_000)


def test_the_error_rate_allows_for_chance_in_how_many_are_flagged():
    """Nearly every flag is an error, so the rate is about as uncertain as the flagged share."""
    log = {
        "probability": [0.00002, 0.00002, 0.00004],
        "outcome": [0, None, 0],
        "n": [45_000, 45_000, 10_000],
        "ts": ["2026-12-01"] * 3,
    }
    result = audit(log, count="n", pass_below=0.00003, flag_above=0.00003)
    flagged_share = binomtest(10_000, 100_000).proportion_ci()
    for group in (result.routing, *result.periods):
        assert group.error_interval == pytest.approx(flagged_share, abs=5e-5)


def test_recall_is_unknown_if_no_passed_case_was_checked():
    result = audit(replace(COMMON, passed_labelled=0).log(0), **CUT_OFFS)
    sides = result.routing.sides
    assert sides.recall is sides.events_missed is sides.pass_certificate.threshold is None
    assert sides.recall_interval[0] < 0.05
    assert "How many of them are events is unknown" in shown(result)


def test_a_few_clean_checks_do_not_show_that_no_event_is_missed():
    log = {"probability": [0.01, 0.01, 0.5, 0.5], "outcome": [0, None, 1, 0]}
    text = shown(audit(log | {"n": [100, 9_900, 100, 100]}, count="n", **CUT_OFFS))
    assert "found no event, but they could hold up to 81% of all events" in text
    assert "misses between 0% and 81% of all events" in text


def test_calibration_does_not_depend_on_the_cut_offs():
    log = dated_log(replace(COMMON, passed_labelled=0.1, pass_below=0.025))
    plain, cut = (audit(log, by="queue", **given) for given in ({}, CUT_OFFS))
    assert len(plain.strata) > 1
    assert cut.strata == plain.strata
    for name in ("ece", "ece_interval", "accuracy", "noise_floor", "auroc"):
        assert cut[name] == pytest.approx(plain[name])
    for one, other in zip(cut.buckets, plain.buckets, strict=True):
        assert (one.n, one.accuracy) == pytest.approx((other.n, other.accuracy))


def test_both_sides_get_certified():
    rare = audit(RARE.log(0), pass_below=0.003, target_error=0.0005).routing.sides
    assert 0.0005 < rare.pass_certificate.threshold < 0.003
    sharp = audit(SHARP.log(0), flag_above=0.5).routing.sides
    assert 0.7 < sharp.flag_certificate.threshold < 0.95


def test_certificates_can_be_withheld_or_made_again():
    result = audit(SHARP.log(0), **CUT_OFFS)
    withheld = Certificate(None, Obstacle.ROWS_LEFT_OUT)
    sides = result.routing.unproven(Obstacle.ROWS_LEFT_OUT).sides
    assert sides.pass_certificate == sides.flag_certificate == withheld
    whole = Weighting(result.tally).extract
    assert result.routing.with_cut_offs_proven_on([whole], Obstacle.ROWS_LEFT_OUT) == result.routing
    tables = [whole, whole[~whole.cells.flagged]]
    sides = result.routing.with_cut_offs_proven_on(tables, Obstacle.ROWS_LEFT_OUT).sides
    assert sides.flag_certificate == withheld
    assert sides.pass_certificate.threshold <= 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.02}, "give --pass-below 0.02"),
        ({"threshold": 0.5, "top_label": True}, "would approve everything"),
        ({"pass_below": 0.3, "flag_above": 0.2}, "both passed and flagged"),
        ({"pass_below": 0.1, "threshold": 0.9}, "cannot be used together"),
        ({"flag_above": 0.1, "top_label": True}, "--top-label cannot be used"),
        ({"flag_above": 0.1, "route_on": "probability"}, "--route-on cannot be used"),
        ({"flag_above": 0.1, "error_cost": 0, "review_cost": 1}, "--error-cost cannot be used"),
        ({"flag_above": 0.1, "confidence": "probability"}, "confidence in a decision"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        audit({"probability": [0.1, 0.8], "outcome": [0, 1]}, **options)


def test_cut_offs_displace_the_threshold_of_the_settings_and_are_built_into_the_tally():
    assert Parameters.of({"threshold": 0.9}, {"pass_below": 0.1}).applied_threshold is None
    tally = audit(COMMON.log(0), **CUT_OFFS).tally
    with pytest.raises(InputError, match=r"flag_above \(0.2, not 0.3\)"):
        calibreport.assess(tally, Parameters.of(CUT_OFFS, {"flag_above": 0.3}))


@pytest.mark.parametrize("top_label", [False, True])
def test_a_proven_threshold_says_which_share_of_events_it_misses(top_label):
    log = dated_log()
    result = audit(log, month="2026-12", threshold=0.8, target_error=0.03, top_label=top_label)
    events = log.filter(pl.col("outcome") == 1, pl.col("ts").dt.month() == 12)["probability"]
    for row in (result.routing, result.routing.at(0.95)):
        assert row.missed_share == pytest.approx((events <= round(1 - row.threshold, 6)).mean())
    assert "events_let_through" in codes(result, "warning")
    sentences = shown(result).split(". ")
    proofs = [text for text in sentences if "proven to" in text or "meets the" in text]
    assert len(proofs) >= 4
    assert all("of all events" in text for text in proofs)


def test_a_threshold_that_happens_to_approve_everything_asks_for_cut_offs():
    result = audit({"probability": [0.1, 0.9] * 50, "outcome": [0, 1] * 50}, threshold=0.8)
    (finding,) = (one for one in result.findings if one.code == "events_let_through")
    assert "--pass-below" in finding.action


def test_no_talk_of_a_threshold_beside_cut_offs():
    log = dated_log(replace(COMMON, shift=1.5))
    result = audit(log, month="2026-12", by="queue", target_error=0.02, **CUT_OFFS)
    assert "over_target" in codes(result, "warning", "critical")
    text = shown(result)
    assert "Pass only under" in text
    assert "threshold" not in text.lower()


def test_stored_months_count_only_under_the_same_cut_offs():
    log = dated_log()
    for number in (11, 12):
        log.filter(pl.col("ts").dt.month() == number).write_csv(f"{number}.csv")
    flags = ("--pass-below", "0.02", "--flag-above", "20%", "--format", "html")
    november = audited("audit", "11.csv", "--name", "risk", "--month", "2026-11", *flags)
    assert "0.02 / 0.20" in (november.folder.parent / "index.html").read_text(encoding="utf-8")
    assert json.loads((november.folder / "audit.json").read_bytes())["routing"]["events"]

    def stored(**options):
        return audit("12.csv", name="risk", month="2026-12", **options).periods[0]

    assert stored(**CUT_OFFS).error_rate == november.json["routing"]["error_rate"]
    assert stored(pass_below=0.02).error_rate is stored(threshold=0.9).error_rate is None


def test_the_trials_keep_their_promises():
    trials = [trial(seed) for trial in CASES.values() for seed in range(4)]
    for name in {name for trial in trials for name in trial}:
        assert np.mean([trial[name] for trial in trials if name in trial]) >= 0.9, name
