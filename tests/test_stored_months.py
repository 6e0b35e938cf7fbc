"""Months that come from an earlier audit's folder. tests/format-1 is one of schema version 1."""

import json
import shutil
from dataclasses import fields, make_dataclass
from pathlib import Path

import pytest
from support import ROOT, make_log

from calibreport import InputError, audit
from calibreport.analysis.over_time.periods import Period
from calibreport.archive import months
from calibreport.grades import Verdict

STORED = json.loads((ROOT / "tests" / "format-1" / "audit.json").read_bytes())
NOVEMBER = STORED["periods"][-1]


@pytest.fixture(autouse=True)
def kept(own_folder):
    shutil.copytree(ROOT / "tests" / "format-1", "reports/kept")


def december(**options):
    log = make_log(start="2026-12-01", days=31)
    return audit(log, name="kept", month="2026-12", **options)


def store(**changes):
    Path("reports/kept/audit.json").write_text(json.dumps(STORED | changes))


def test_every_field_of_version_1_is_read():
    result = december()
    assert result.to_dict()["periods"][0] == NOVEMBER | {"source": "audit"}
    assert result.periods[0].verdict is Verdict.WELL_CALIBRATED
    assert result.comparison.before == "2026-11"


def test_the_routing_figures_are_those_of_todays_threshold():
    names = ("coverage", "approved", "error_rate", "error_interval", "implied_error_rate")
    row = next(row for row in STORED["routing"]["thresholds"] if row["threshold"] == 0.9)
    month = december(threshold=0.9).to_dict()["periods"][0]
    assert [month[name] for name in names] == [row[name] for name in names]
    untabulated = december(threshold=0.9037).periods[0]
    assert [untabulated[name] for name in names] == [None, 0, None, None, None]
    assert untabulated.ece == NOVEMBER["ece"]


def test_a_certificate_holds_only_for_its_own_target():
    store(periods=[NOVEMBER | {"certified_threshold": 0.97}])
    assert december().comparison.certificate.threshold == 0.97
    assert december(target_error=0.01).comparison.certificate is None


@pytest.mark.parametrize("options", [{"bins": 5}, {"timezone": "Asia/Tokyo"}, {"weight": "id"}])
def test_a_month_that_measures_something_else_is_left_out(options):
    assert december(**options).periods[0].source == "log"


def test_a_field_that_the_reader_lacks_is_an_error_and_not_a_lost_history(monkeypatch):
    grown = make_dataclass("Period", [*(field.name for field in fields(Period)), "new"])
    monkeypatch.setattr(months, "Period", grown)
    with pytest.raises(TypeError, match="new"):
        december()


def test_a_later_schema_asks_for_an_upgrade():
    store(schema_version=99)
    with pytest.raises(InputError, match=r"kept.*later calibreport.*Upgrade"):
        december()


@pytest.mark.parametrize(
    "damage",
    [
        {"schema_version": None},
        {"periods": []},
        {"periods": [NOVEMBER | {"n": "many"}]},
        {"periods": [NOVEMBER | {"ece_interval": [0.1]}]},
        {"periods": [NOVEMBER | {"verdict": "fine"}]},
        {"periods": [NOVEMBER | {"noise": [0.1]}]},
        {"periods": [NOVEMBER | {"effective_decisions": 0}]},
        {"routing": {"thresholds": 3}},
        {"origin": {"mode": "confidence", "columns": 3}},
    ],
)
def test_a_damaged_month_is_passed_over(damage):
    store(**damage)
    assert [month.period for month in december().periods] == ["2026-12"]
