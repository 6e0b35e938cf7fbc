"""A column's lasting effect on the errors is a cause, and only chance shocks are clusters."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.real_logs import CONVERSATIONS, ROWS, Clustered, by_day, in_blocks, month
from calibreport import Report, audit
from calibreport.report.sentences.changes import changes_sentence
from calibreport.wording import Wording

GOAL = {"threshold": 0.85, "target_error": 0.07}
NUMBER = np.random.default_rng(9).integers(0, 120, ROWS)
HOUR = NUMBER % 24


def log_with(shift=0.0, **columns):
    return month(np.random.default_rng(0), shift) | columns


@pytest.mark.parametrize(
    ("name", "values", "is_bad"),
    [
        ("hour_of_day", HOUR, (HOUR >= 22) | (HOUR < 3)),
        ("pages", NUMBER, NUMBER >= 70),
        ("x", 5_000 + 100 * NUMBER, NUMBER / 120),
        ("country", [f"c{n}" for n in NUMBER % 30], NUMBER % 30 == 7),
    ],
    ids=["round the clock", "a step", "a slope in large numbers", "one value"],
)
def test_a_systematic_effect_is_a_cause_and_widens_nothing(name, values, is_bad):
    result = audit(log_with(-1.5 * is_bad, **{name: values}), **GOAL)
    assert result.dependence is None
    assert result.causes[0].conditions[0].column == name


@pytest.mark.parametrize("by", [(), "hour"])
def test_only_the_bad_hours_are_set_apart(by):
    result = audit(log_with(-1.5 * (HOUR < 5), hour=HOUR), by=by, **GOAL)
    assert result.dependence is None
    assert {one.value for one in result.advice.threshold_for} == set("01234")
    assert ("separate rules for 5 values of hour" in Report(result).markdown()) == (not by)


@pytest.mark.parametrize("are_codes", [False, True])
def test_a_column_that_follows_the_outcome_is_no_cluster(are_codes):
    log = log_with()
    seconds = np.random.default_rng(1).lognormal(3, 0.5, ROWS) * (3 - 2 * log["correct"])
    cells = [f"k{n // 4}" if are_codes else n for n in seconds.astype(int).tolist()]
    assert audit(log | {"handling": cells}).dependence is None


def test_shocks_are_still_found_beside_a_step():
    shocks = np.random.default_rng(2).normal(0, 0.6, 120)[NUMBER]
    alone = audit(log_with(shocks, pages=NUMBER)).dependence.design_effect
    beside = audit(log_with(shocks - 2.5 * (NUMBER >= 80), pages=NUMBER)).dependence.design_effect
    assert 2 < alone / 2 < beside < 3 * alone


@pytest.mark.parametrize(("name", "is_dated"), [("x", True), ("session", False)])
def test_numbers_in_the_order_of_time_stay_clusters(name, is_dated):
    lasting = replace(CONVERSATIONS, clusters=in_blocks(200), correlation=0.1, lasting=0.95)
    log = pl.DataFrame(lasting.log(np.random.default_rng(0))).rename({"account": name})
    log = log if is_dated else log.drop("ts")
    named = audit(log, cluster=name).dependence.design_effect
    assert audit(log).dependence.design_effect == pytest.approx(named)


def test_shocks_by_day_do_not_widen_an_earlier_month_that_has_none():
    logs = [Clustered(by_day, one).log(np.random.default_rng(0)) for one in (0, 0.05)]
    calm, rough = (pl.DataFrame(log) for log in logs)
    is_late = pl.col("ts").dt.month() == 12
    result = audit(pl.concat([calm.filter(~is_late), rough.filter(is_late)]), month="2026-12")
    before, now = result.periods
    assert before.effective_decisions == before.n
    assert now.effective_decisions < now.n / 3


def test_each_month_keeps_its_own_design_effect():
    """Shocks that make an event commoner on some days cost its decisions less evidence."""
    random = np.random.default_rng(0)
    day, p = random.integers(0, 92, 3 * ROWS), random.uniform(0.1, 0.9, 3 * ROWS).round(2)
    is_november = (day >= 31) & (day < 61)
    shock = random.normal(0, 0.08, 92)[day] * ~is_november
    outcome = random.random(len(p)) < p + shock
    log = {"ts": np.datetime64("2026-10-01") + day, "probability": p, "outcome": outcome}
    result, alone = audit(log, month="2026-12"), audit(log, month="2026-11")
    assert result.dependence.event_design_effect > 2 * result.dependence.design_effect
    assert result.periods[1].accuracy_interval == pytest.approx(alone.accuracy_interval)
    without_october = audit(pl.DataFrame(log).filter(day >= 31), month="2026-12")
    for december in (result.periods[-1], without_october.periods[-1]):
        assert december.accuracy_interval == pytest.approx(result.accuracy_interval)


def test_a_large_change_that_may_be_chance_is_not_called_none():
    def months(errors):
        correct = [at >= wrong for wrong in (7, errors) for at in range(100)]
        time = ["2026-11-05"] * 100 + ["2026-12-05"] * 100
        log = {"ts": time, "confidence": [0.9] * 200, "correct": correct}
        return changes_sentence(audit(log, month="2026-12", threshold=0.85), Wording("en"))

    assert "7.0% to 13" in months(13)
    assert "cannot tell it from chance" in months(13)
    assert months(8).startswith("Nothing changed")
