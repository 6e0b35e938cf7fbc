"""The command line: options, config, exit statuses and messages."""

import json
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import COMMAND, audited, make_log, posix_only, refusal, report_folders, run, run_here

from calibreport import InputError, Parameters, audit
from calibreport.cli.arguments import parse_arguments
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
        (["log.csv", "--timezone", "localtime"], ["'localtime'", "Europe/Madrid"]),
        ([], ["No log given"]),
    ],
)
def test_bad_input_is_one_clear_message(log, arguments, expected):
    with pytest.raises(InputError) as error:
        run_here("check", *arguments)
    message = str(error.value)
    assert len(message.partition("Going by the values")[0].splitlines()) == 1
    assert all(part in message for part in expected)


def test_the_kernel_refuses_in_the_same_words_and_nothing_is_written(log):
    with pytest.raises(InputError) as error:
        audit(log, month="2020-01")
    assert refusal("audit", log, "--month", "2020-01") == f"calibreport: {error.value}\n"
    assert "No log given" in refusal("audit")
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
        ({"timezone": "localtime"}, "IANA"),
        ({"timezone": "posixrules"}, "IANA"),
        ({"timezone": "right/UTC"}, "IANA"),
        ({"timezone": "posix/Europe/Madrid"}, "IANA"),
        ({"timezone": "Factory"}, "IANA"),
        ({"scale": "ln"}, "or log"),
        ({"repeats": "drop"}, "keep, merge"),
        ({"positive": " "}, "not blank"),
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


def test_check_audit_and_python_agree_and_check_writes_nothing(log, capsys):
    run_here("check", log, "--by", "queue", "--json")
    checked = json.loads(capsys.readouterr().out)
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
    [(5_000, 0, [0, 0, 0]), (20, 0, [0, 0, 1]), (20_000, 0.07, [0, 1, 1]), (5_000, 0.2, [1, 1, 1])],
)
def test_each_gate_level_trips_on_those_before_it(rows, overconfidence, statuses):
    make_log(rows, overconfidence=overconfidence).write_csv("log.csv")
    levels = ("misleading", "needs_attention", "inconclusive")
    found = [run_here("check", "log.csv", "--fail-on", level) for level in levels]
    assert found == statuses


def test_a_critical_finding_trips_the_gate_and_the_report_is_still_written():
    result = run("demo", "--fail-on", "misleading")
    assert (result.returncode, len(report_folders())) == (1, 1)
    assert "Not for the decisions that skip review" in result.stdout.splitlines()[0]
    assert "there is at least one critical finding" in result.stderr


def test_init_writes_a_config_for_the_monthly_job():
    last = shift_month(f"{today('UTC'):%Y-%m}", -1)
    make_log(start=f"{last}-01", days=28).write_csv("tickets.csv")
    assert run_here("init", "tickets.csv", "--threshold", "0.9") == 0
    text = Path("calibreport.toml").read_text()
    assert tomllib.loads(text)["confidence"] == "confidence"
    assert "'queue'" in text
    with pytest.raises(InputError, match="exists"):
        run_here("init", "tickets.csv")

    written = audited("audit", "--month", "last", "--format", "html")
    assert (written.json["period"], written.json["routing"]["threshold"]) == (last, 0.9)
    assert (
        json.loads((written.folder / "parameters.json").read_bytes())["parameters"]["month"] == last
    )


def test_help_loads_nothing_heavy(capsys):
    script = (
        "import sys; from calibreport.cli import arguments, main;"
        "arguments.build_parser().format_help(); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stdout.split()
    assert "argparse" in loaded
    assert not {"numpy", "polars", "jinja2", "papermill"} & set(loaded)
    commands = ("audit", "check", "compare", "rerun", "sample", "mistakes", "index", "init", "demo")
    for command in commands:
        with pytest.raises(SystemExit, match="0"):
            parse_arguments([command, "--help"])
        assert f"calibreport {command}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "words",
    [
        "check --confidence a --confidence b",
        "check --threshold=0.8 --by queue --threshold 0.9",
        "audit --format html --format pdf",
        "rerun folder --config a.toml --config b.toml",
        "sample --out a.csv --size 5 --size 6",
        "sample --size 5 --out a.csv --out b.csv",
        "index --export a --export b",
        "demo --write-log a.csv --write-log b.csv",
    ],
)
def test_a_flag_that_takes_one_value_is_refused_two(words):
    flag, last = words.split()[-2:]
    with pytest.raises(InputError, match=f"Keep either {flag} .+ or {flag} '?{last}"):
        parse_arguments(words.split())


def test_other_ways_to_say_two_things(log):
    assert "--confidence 'a' or" in refusal("check", log, "--confidence", "a", "--confidence", "b")
    assert "contradict" in refusal("check", log, "--top-label", "--no-top-label")
    assert "one value for team" in refusal("audit", log, "--extra", "team=a", "--extra", "team=b")
    Path("calibreport.toml").write_text("target-error = 0.1\ntarget_error = 0.2")
    assert "set twice" in refusal("check", log)


def test_saying_the_same_twice_is_harmless():
    words = "check --threshold 0.9 --threshold 90% --top-label --top-label --id a --id b --id a"
    given = vars(parse_arguments(words.split()))
    parameters = Parameters.of({name: given[name] for name in ("threshold", "top_label", "id")})
    assert (parameters.threshold, parameters.top_label, parameters.id) == (0.9, True, ("a", "b"))


def run_unread(*arguments, unread):
    """Runs the command with some of its streams in a pipe whose reader has already left."""
    reader, writer = os.pipe()
    os.close(reader)
    streams = {name: writer if name in unread else subprocess.PIPE for name in ("stdout", "stderr")}
    try:
        return subprocess.run([*COMMAND, *arguments], text=True, **streams)
    finally:
        os.close(writer)


@posix_only
@pytest.mark.parametrize(
    ("words", "unread", "status"),
    [
        ("check log.csv --fail-on misleading", "stdout", 1),
        ("check log.csv --fail-on misleading --json", "stdout stderr", 1),
        ("audit log.csv --fail-on misleading --format html", "stdout stderr", 1),
        ("check log.csv", "stdout", 0),
        ("check nowhere.csv", "stderr", 2),
        ("check --treshold 1", "stderr", 2),
        ("--help", "stdout", 0),
    ],
)
def test_a_reader_that_leaves_changes_no_status(words, unread, status):
    make_log(5_000, overconfidence=0.2).write_csv("log.csv")
    result = run_unread(*words.split(), unread=unread)
    assert result.returncode == status
    assert result.stderr in (
        None,
        "",
        "calibreport: --fail-on misleading tripped: the verdict is misleading.\n",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
def test_closed_and_full_streams():
    make_log(5_000, overconfidence=0.2).write_csv("log.csv")

    def redirected(command, redirection):
        words = [*COMMAND, command, "log.csv", "--fail-on", "misleading", "--json"]
        script = f"{shlex.join(words)} {redirection}"
        return subprocess.run(script, shell=True, capture_output=True, text=True)

    assert redirected("audit", "<&- >&- 2>&-").returncode == 1
    assert len(report_folders()) == 1
    for redirection in ("2>&-", "2>/dev/full"):
        result = redirected("check", redirection)
        assert (result.returncode, json.loads(result.stdout)["verdict"]) == (1, "misleading")
    lost = redirected("check", ">/dev/full")
    assert (lost.returncode, "No space left" in lost.stderr) == (3, True)
