"""From a Tally to results: the same every time, and only with the options that it was read with."""

from dataclasses import astuple, replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from pytest import approx
from support import groups, make_log

from calibreport import InputError, Parameters, assess, audit, read_log
from calibreport.analysis.budget import FALSE_ALARMS
from calibreport.analysis.weighting.dependence import Dependence
from calibreport.assessment import results_of
from calibreport.tally import BY_STATED

LOG = make_log().with_columns(w=2.0, other=pl.col("confidence") / 2)
EVENTS = {"probability": "confidence", "outcome": "correct"}


def test_history_and_the_date_come_only_from_the_arguments():
    november = audit(LOG, month="2026-11").periods
    parameters = Parameters.of({"month": "2026-12"})
    tally = read_log(parameters, LOG.filter(pl.col("ts").dt.month() == 12))
    alone = results_of(tally, parameters, [], date(2031, 5, 6))
    assert (alone.comparison, alone.today) == (None, date(2031, 5, 6))
    assert "today" not in alone.to_dict()
    compared = results_of(tally, parameters, november, alone.today)
    assert compared.comparison == audit(LOG, month="2026-12").comparison


@pytest.mark.parametrize(
    ("one", "other", "named"),
    [
        ({}, {"threshold": 0.95}, "threshold"),
        ({}, {"bins": 20}, "bins"),
        (EVENTS, EVENTS | {"top_label": True}, "top_label"),
        ({"confidence": "confidence"}, EVENTS, "probability|confidence"),
        ({"confidence": "confidence"}, {"confidence": "other"}, "confidence"),
        ({}, {"weight": "w"}, "weight"),
        ({}, {"count": "w"}, "count"),
        ({}, {"route_on": "other"}, "route_on"),
        ({}, {"by": "queue"}, "by"),
        ({}, {"labels": "labels.csv"}, "labels"),
        ({}, {"month": "2026-12"}, "month"),
        ({"month": "2026-11"}, {"month": "2026-12"}, "month"),
        ({}, {"where": "queue=billing"}, "where"),
        ({}, {"timezone": "Asia/Tokyo"}, "timezone"),
    ],
)
def test_other_options_need_another_reading(one, other, named):
    LOG.select("id", "correct").write_csv("labels.csv")
    for read, assessed in ((one, other), (other, one)):
        tally = read_log(Parameters.of(read), LOG)
        with pytest.raises(InputError, match=f"({named}).*read the log again"):
            assess(tally, Parameters.of(assessed))


@pytest.mark.parametrize("narrower", [{"since": "2026-12-10"}, {"until": "2026-12-10"}])
def test_a_part_of_the_period_needs_another_reading(narrower):
    tally = read_log(Parameters.of({"month": "2026-12"}), LOG)
    with pytest.raises(InputError, match=r"since|until"):
        assess(tally, Parameters.of(narrower))


def test_options_that_did_not_shape_the_reading_may_change():
    tally = read_log(Parameters.of({}), LOG)
    options = {"threshold": 0.85, "target_error": 0.2, "max_rejected": 0.5, "lang": "es"}
    assert assess(tally, Parameters.of(options)).to_dict() == audit(LOG, **options).to_dict()


def test_the_last_digits_of_the_engines_sums_change_nothing():
    # The isotonic map jumps between two confidences that differ only in their last bit.
    noisy = np.nextafter(0.7, 1)
    data = groups((0.6, 300, 700), (0.7, 800, 1_200), (noisy, 350, 50), (0.9, 950, 50))
    result = audit(*data)
    cells = result.tally.by_stated
    for error in (-3e-13, 3e-13):
        summed = replace(cells, stated=cells.stated * (1 + error))
        tally = replace(result.tally, tables={**result.tally.tables, BY_STATED: summed})
        again = assess(tally, result.parameters)
        assert again.remedy == result.remedy
        assert again.routing == result.routing


def test_one_place_scales_the_evidence_behind_every_figure(monkeypatch):
    options = {"by": "queue", "month": "2026-12", "count": "copies", "target_error": 0.2}
    log = make_log(3_000, overconfidence=0.1).with_columns(pl.col("confidence").round(1))
    plain = audit(log.with_columns(copies=1), **options)
    found = [Dependence("copies", 4, 4)]
    monkeypatch.setattr("calibreport.analysis.weighting.find_dependences", lambda *_: found)
    copied = audit(log.with_columns(copies=4), **options)

    def doubts(result):
        parts = [result, *result.segments, *result.periods, *result.weeks]
        return [
            *(end for part in parts for end in (*part.ece_interval, *part.accuracy_interval)),
            *result.routing.error_interval,
            *result.slope_interval,
            result.routing.certified_threshold,
            result.noise_floor,
            result.spiegelhalter_z,
            result.periods[-1].effective_decisions,
        ]

    assert doubts(copied) == approx(doubts(plain))


def test_the_false_alarms_add_up_to_five_percent():
    assert sum(astuple(FALSE_ALARMS)) == approx(0.05)
