"""The command line: options, config, exit statuses and messages."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from support import ROOT, audited, make_log, refusal, report_folders, run

from calibreport import InputError, Parameters, audit
from calibreport.dates import shift_month, today


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["nowhere.csv"], ["nowhere.csv"]),
        (
            ["log.csv", "--confidence", "score"],
            ["'score'", "'queue', 'confidence'", "--confidence"],
        ),
        (["log.csv", "--month", "2020-01"], ["2026-11-01 to 2026-12-31"]),
        (["log.csv", "--where", "queue=spain"], ["'España'"]),
        ([], ["No log given"]),
    ],
)
def test_bad_input_is_one_clear_message(log, arguments, expected):
    message = refusal("audit", *arguments)
    assert len(message.splitlines()) == 1
    assert all(part in message for part in expected)
    assert not report_folders()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"treshold": 0.9}, "'threshold'"),
        ({"threshold": 85}, "--threshold must be a number from 0 to 1"),
        ({"bins": 10**9}, "1 to 1000"),
        ({"month": "2026-13"}, "2026-12"),
        ({"month": "last", "since": "2026-01-01"}, "together"),
        ({"since": "2026-02-01", "until": "2026-01-01"}, "swap"),
        ({"timezone": "Madrid"}, "Europe/Madrid"),
        ({"error_cost": 3}, "both"),
        ({"lang": "xx"}, "en, es"),
        ({"where": "queue"}, "NAME=VALUE"),
    ],
)
def test_bad_options(options, expected):
    with pytest.raises(InputError, match=expected):
        audit([0.9], [1], **options)


def test_typos_name_the_nearest_option(log):
    assert "--threshold" in refusal("check", log, "--treshold", "0.9")
    Path("calibreport.toml").write_text("treshold = 0.9")
    assert "'threshold'" in refusal("audit", log)


def test_flags_override_the_file_whose_paths_are_its_own(log):
    Path("project").mkdir()
    Path("project/settings.toml").write_text(
        'log = "../log.csv"\nmonth = "2026-11"\ntarget-error = 0.2\nthreshold = 0.7'
    )
    written = audited(
        "audit", "--config", "project/settings.toml", "--threshold", "90%", "--since", "2026-12-01"
    )
    assert (written.json["routing"]["threshold"], written.json["routing"]["target_error"]) == (
        0.9,
        0.2,
    )
    assert written.json["period"] == "2026-12-01_2026-12-31"
    assert written.folder.parent == Path("project/reports").absolute()


def test_check_audit_and_python_agree_and_check_writes_nothing(log):
    checked = json.loads(run("check", log, "--by", "queue", "--json").stdout)
    assert list(Path().iterdir()) == [Path("log.csv")]
    written = audited("audit", log, "--by", "queue")
    assert (
        checked
        == audit(log, by="queue").to_dict()
        == json.loads((written.folder / "audit.json").read_bytes())
    )
    assert checked | {"files": written.json["files"]} == written.json


def test_standard_input(log):
    written = audited("audit", "-", input=log.read_text(encoding="utf-8"), encoding="utf-8")
    assert written.json["ece"] == audit(log).ece
    assert "Name a log" in refusal("rerun", written.folder)


@pytest.mark.parametrize(
    ("rows", "overconfidence", "statuses"),
    [(5_000, 0, "000"), (20, 0, "001"), (20_000, 0.07, "011"), (5_000, 0.2, "111")],
)
def test_each_gate_level_trips_on_those_before_it(rows, overconfidence, statuses):
    make_log(rows, overconfidence=overconfidence).write_csv("log.csv")
    levels = ("misleading", "needs_attention", "inconclusive")
    assert (
        "".join(str(run("check", "log.csv", "--fail-on", level).returncode) for level in levels)
        == statuses
    )


def test_a_critical_finding_trips_the_gate_and_the_report_is_still_written():
    result = run("demo", "--fail-on", "misleading")
    assert (result.returncode, "Well calibrated" in result.stdout, len(report_folders())) == (
        1,
        True,
        1,
    )


def test_init_writes_a_config_for_the_monthly_job():
    last = shift_month(f"{today('UTC'):%Y-%m}", -1)
    make_log(start=f"{last}-01", days=28).write_csv("tickets.csv")
    assert run("init", "tickets.csv", "--threshold", "0.9").returncode == 0
    text = Path("calibreport.toml").read_text()
    assert tomllib.loads(text)["confidence"] == "confidence"
    assert "'queue'" in text
    assert "exists" in refusal("init", "tickets.csv")

    written = audited("audit", "--month", "last")
    assert (written.json["period"], written.json["routing"]["threshold"]) == (last, 0.9)
    assert (
        json.loads((written.folder / "parameters.json").read_bytes())["parameters"]["month"] == last
    )


def test_help_loads_nothing_heavy():
    script = "import sys; from calibreport.cli.main import _parser; _parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "argparse" in loaded
    assert not {"numpy", "polars", "jinja2", "papermill"} & set(loaded)
    for command in ("audit", "check", "rerun", "sample", "index", "init", "demo"):
        assert f"calibreport {command}" in run(command, "--help").stdout


def test_the_notebook_lists_every_parameter_with_its_default():
    cells = nbformat.read(ROOT / "notebooks" / "audit.ipynb", as_version=4).cells
    declared = {}
    exec(
        next(cell.source for cell in cells if "parameters" in cell.metadata.get("tags", [])),
        {},
        declared,
    )
    assert declared == Parameters().to_dict() | {"saved_tally": None}
